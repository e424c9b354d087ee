"""Prefilter for the repairs that are not mojibake: one pass that finds their marker byte pairs."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import BoolArray, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel
from tsafta.native.primitives import find_byte_pair
from tsafta.text.repair.legacy_fonts import LegacyFont
from tsafta.text.snippets import extract_snippets

# Each kind of marker has its own first byte.
MARKER_PAIRS = (b"\\u", b"\\U", b"\\x", b"\xef\x9c", b"\xef\xa2", b"(c")
ESCAPE_BYTE, PRIVATE_USE_BYTE, GLYPH_NUMBER_BYTE = b"\\\xef("
LETTERS_AFTER_KEY = b"aeiouwyAEIOUWY"
INITIAL_CAPACITY = 4096  # markers


class MarkedRows(NamedTuple):
    """For each kind of damage, the ascending indices of the texts that may have it."""

    escapes: IndexArray
    private_use: IndexArray
    glyph_numbers: IndexArray
    legacy_font: IndexArray


def find_marked_rows(texts: pa.LargeStringArray, fonts: Sequence[LegacyFont]) -> MarkedRows:
    """Select the texts that have a marker, or a word that was typed for one of `fonts`."""
    data, offsets = get_buffers(texts)
    keys = "".join(font.keys for font in fonts).encode()
    markers = np.empty((INITIAL_CAPACITY, 4), np.int64)
    while (count := _find_markers(data, offsets, _build_pair_table(keys), markers)) > len(markers):
        markers = np.empty((count, 4), np.int64)
    rows, first_bytes, bounds = markers[:count, 0], markers[:count, 1], markers[:count, 2:]
    is_key = np.isin(first_bytes, list(keys))
    words = extract_snippets(texts, bounds[is_key].ravel()).dictionary_encode()
    font_mask = np.zeros(len(texts), bool)
    for font in fonts:
        is_evidence = font.match_evidence(words.dictionary)[words.indices.to_numpy()]
        font_rows = np.unique(rows[is_key][is_evidence])
        font_mask[font_rows[font.match_language(texts.take(font_rows))]] = True
    return MarkedRows(
        np.unique(rows[first_bytes == ESCAPE_BYTE]),
        np.unique(rows[first_bytes == PRIVATE_USE_BYTE]),
        np.unique(rows[first_bytes == GLYPH_NUMBER_BYTE]),
        np.flatnonzero(font_mask),
    )


@cache
def _build_pair_table(keys: bytes) -> BoolArray:
    table = np.zeros((256, 256), bool)
    for first, second in map(tuple, MARKER_PAIRS):
        table[first, second] = True
    for key in keys:
        table[key, list(LETTERS_AFTER_KEY)] = True
    return table.ravel("F")


@compile_helper
def _is_ascii_letter(byte: int) -> bool:
    return 0x61 <= byte | 0x20 <= 0x7A


@compile_kernel
def _find_markers(
    data: ByteArray, offsets: OffsetArray, pair_table: BoolArray, markers: IndexArray
) -> int:
    """Write each marker's row, first byte and the bounds of the ASCII letters around it.

    Returns:
        The number of markers, even if it exceeds the capacity of `markers`.
    """
    count = 0
    for row in range(len(offsets) - 1):
        offset, end = offsets[row], offsets[row + 1]
        while True:
            start = offset = find_byte_pair(data, offset, end, pair_table)
            if offset + 1 >= end:
                break
            first_byte = data[offset]
            offset += 1
            if _is_ascii_letter(first_byte):
                while start > offsets[row] and _is_ascii_letter(data[start - 1]):
                    start -= 1
                while offset < end and _is_ascii_letter(data[offset]):
                    offset += 1
            if count < len(markers):
                markers[count, 0], markers[count, 1] = row, first_byte
                markers[count, 2], markers[count, 3] = start, offset
            count += 1
    return count
