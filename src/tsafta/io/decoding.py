"""Transcoding to UTF-8, the only encoding that the parsers of text formats accept."""

import codecs
import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import webencodings

from tsafta.arrow.strings import get_buffers
from tsafta.errors import UsageError
from tsafta.text.utf8 import is_valid_utf8

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@cache
def find_encoding(name: str | None) -> webencodings.Encoding:
    """Look up an encoding by its WHATWG label or Python codec name. None means UTF-8.

    Raises:
        UsageError: `name` is not a text encoding.
    """
    name = name or "utf-8"
    try:
        if not (encoding := webencodings.lookup(name)):
            b"a".decode(name, "replace")  # raises for non-text codecs, such as zip
            codec = codecs.lookup(name)
            encoding = webencodings.Encoding(codec.name.removesuffix("-sig"), codec)
    except (LookupError, ValueError) as error:
        raise UsageError(
            f"--encoding {name} is not a text encoding. Valid examples: cp1256, utf-16."
        ) from error
    return encoding


def transcode_to_utf8(blocks: Iterator[bytes], encoding_name: str | None) -> Iterator[bytes]:
    """Transcode `blocks` to UTF-8. A BOM overrides `encoding_name`.

    UTF-8 input is not validated here, so that an invalid line invalidates only its own record.
    """
    first_block = next(blocks, b"")
    if is_utf8(first_block, encoding_name):
        yield first_block.removeprefix(codecs.BOM_UTF8)
        yield from blocks
        return
    decoder = webencodings.IncrementalDecoder(find_encoding(encoding_name))
    yield decoder.decode(first_block).encode(errors="replace")
    yield from (decoder.decode(block).encode(errors="replace") for block in blocks)
    yield decoder.decode(b"", final=True).encode(errors="replace")


def is_utf8(head: bytes, encoding_name: str | None) -> bool:
    """Return whether the BOM in `head`, or else `encoding_name`, selects UTF-8."""
    return webencodings.decode(head[:4], find_encoding(encoding_name))[1].name == "utf-8"


def check_is_utf8(sample: bytes, file_name: str) -> None:
    """Reject a file whose `sample` is in another encoding. A few corrupt lines are tolerated.

    Raises:
        UsageError: `sample` has the NUL bytes of UTF-16, or more legacy-encoded than UTF-8 lines.
    """
    utf16_newline_count = sample.count(b"\n\0") + sample.count(b"\0\n")
    if b"\0" in sample[:2] or 0 < sample.count(b"\n") <= utf16_newline_count:
        raise UsageError(
            f"{file_name} is not UTF-8 text. If it is UTF-16, pass --encoding utf-16le."
        )
    if is_valid_utf8(sample):
        return
    lines = [line for line in sample.decode(errors="surrogateescape").split("\n") if line.strip()]
    legacy_line_count = utf8_line_count = 0
    for line in lines:
        invalid_count = len(_ESCAPED_BYTE.findall(line))
        multibyte_count = len(line) - len(line.encode("ascii", "ignore")) - invalid_count
        legacy_line_count += invalid_count > multibyte_count
        utf8_line_count += multibyte_count > invalid_count
    min_legacy_lines = min(len(lines), max(2, len(lines) // 100))
    if legacy_line_count > utf8_line_count and legacy_line_count >= min_legacy_lines:
        raise UsageError(
            f"{file_name} is not UTF-8. Name its encoding with --encoding, "
            "such as cp1252 (Western), cp1251 (Cyrillic), cp1256 (Arabic) or cp874 (Thai)."
        )


def find_invalid_utf8_rows(texts: pa.Array) -> list[int]:
    """Return the indices of the strings in an unvalidated column that are not valid UTF-8."""
    if _is_valid_array(texts):
        return []
    data, offsets = get_buffers(texts.cast(pa.large_string()))
    rows = np.flatnonzero(texts.is_valid().to_numpy(zero_copy_only=False)).tolist()
    return [row for row in rows if not is_valid_utf8(data[offsets[row] : offsets[row + 1]])]


def _is_valid_array(values: pa.Array) -> bool:
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
