"""Locate JSON objects and arrays in a text."""

import json
import re
from collections.abc import Iterator

# A document starts a line or follows a tag such as `<tool_call>`. Valid in `re` and RE2.
DOCUMENT_START = r'(?:^|[\n>]) *(\{\s*"|\[\s*["\[{0-9])'
# A parse error takes linear time, so their number in one text is limited.
MAX_PARSE_ERRORS = 20
_DECODER = json.JSONDecoder(parse_int=str)  # `int` rejects very long numbers


def find_json_documents(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end offset of each valid, outermost object or array."""
    end = error_count = 0
    for opening in re.finditer(DOCUMENT_START, text):
        if (start := opening.start(1)) < end:
            continue
        try:
            end = _DECODER.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            if (error_count := error_count + 1) == MAX_PARSE_ERRORS:
                return
        else:
            yield start, end


def is_json_document(text: str) -> bool:
    """Return whether `text` is one JSON object or array, apart from surrounding whitespace."""
    text = text.strip()
    return next(find_json_documents(text), None) == (0, len(text))
