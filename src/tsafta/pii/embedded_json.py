"""Mask JSON documents inside a text, such as the arguments of a tool call, and keep them valid."""

import json
import re

from tsafta.text.json_documents import find_json_documents
from tsafta.text.masks import MASK_PATTERN
from tsafta.text.snippets import Editor

# A string literal, or a number or keyword.
SCALAR = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*"|[^\s"\[\]{},:]++')
# The content of a string literal that may be a serialized object or array. Valid in `re` and RE2.
ESCAPED_DOCUMENT = r'[\[{](?:\\[nrt]| )*\\"'
# An escape that is escaped again. Until it is decoded, it can hide personal data.
NESTED_ESCAPE = r"\\\\[nrtu]"


def mask_json_documents(mask_prose: Editor, text: str) -> tuple[str, int]:
    """Apply `mask_prose` to each JSON document in `text`, at any depth, then to the whole text.

    Returns:
        The masked text, and the `PiiKind` bits of the masks.
    """
    kinds = 0

    def mask_scalar(scalar: re.Match[str]) -> str:
        nonlocal kinds
        if not re.search(ESCAPED_DOCUMENT, scalar[0]):
            return scalar[0]
        masked, nested_kinds = mask_json_literal(mask_prose, scalar[0][1:-1])
        kinds |= nested_kinds
        return f'"{masked}"'

    parts, previous_end = [], 0
    for start, end in find_json_documents(text):
        masked, document_kinds = mask_prose(SCALAR.sub(mask_scalar, text[start:end]))
        parts += [text[previous_end:start], quote_masks(masked)]
        previous_end, kinds = end, kinds | document_kinds
    masked, prose_kinds = mask_prose("".join(parts) + text[previous_end:])
    return masked, kinds | prose_kinds


def quote_masks(document: str) -> str:
    """Convert each number of a JSON `document` that a mask has replaced to a string.

    An array without any string stays unquoted, because it may be the content of a string literal.
    """
    return SCALAR.sub(_quote_mask, document) if '"' in document else document


def mask_json_literal(mask_prose: Editor, literal: str) -> tuple[str, int]:
    """Apply `mask_json_documents` to the decoded value of a string `literal` without its quotes."""
    content = json.loads(f'"{literal}"', strict=False)
    # A lone surrogate stays an escape, because UTF-8 cannot encode it.
    content = content.encode(errors="backslashreplace").decode()
    masked, kinds = mask_json_documents(mask_prose, content)
    return json.dumps(masked, ensure_ascii=False)[1:-1] if kinds else literal, kinds


def _quote_mask(scalar: re.Match[str]) -> str:
    is_bare_mask = not scalar[0].startswith('"') and MASK_PATTERN.search(scalar[0])
    return f'"{scalar[0]}"' if is_bare_mask else scalar[0]
