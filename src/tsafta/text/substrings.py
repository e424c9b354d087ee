"""Substring prefilter: finds candidate matches several times faster than a full search.

It hashes the low byte of each of a string's last code points, which is enough to distinguish the
letters of one alphabet. It has false positives but no false negatives.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point
from tsafta.text.tokenizer import MULTIPLIER

MAX_SUFFIX_LENGTH = 8  # characters
SLOT_BITS = 18


class SubstringPrefilter:
    """Finds the spans of a column in which one of `strings` may end."""

    def __init__(self, strings: Iterable[str], ignored_character: str) -> None:
        """Index `strings`. `ignored_character` may occur anywhere within a match."""
        self._ignored_code_point = ord(ignored_character)
        # Indexed by the last two low bytes: a bit for each length of a suffix that ends in them.
        self._suffix_lengths = np.zeros((256, 256), np.uint8)
        self._suffix_slots = np.zeros(1 << SLOT_BITS, bool)
        for string in strings:
            low_bytes = bytes(ord(character) & 0xFF for character in string[-MAX_SUFFIX_LENGTH:])
            self._suffix_lengths[
                low_bytes[-2] if low_bytes[1:] else slice(None), low_bytes[-1]
            ] |= 1 << len(low_bytes) - 1
            self._suffix_slots[int.from_bytes(low_bytes) * MULTIPLIER % 2**64 >> 64 - SLOT_BITS] = (
                True
            )

    def find_candidate_spans(self, texts: pa.LargeStringArray, context_size: int) -> Array:
        """Find the spans that extend `context_size` bytes to both sides of each candidate's end.

        Returns:
            Alternating start and end offsets into the column's data. Overlapping spans are merged.
        """
        data, offsets = get_buffers(texts)
        bounds = np.empty(2 * (len(texts) + (offsets[-1] - offsets[0]) // context_size), np.int64)
        tables = self._suffix_lengths.ravel(), self._suffix_slots
        return bounds[
            : _find_match_spans(
                data, offsets, *tables, self._ignored_code_point, context_size, bounds
            )
        ]


@compile_kernel
def _find_match_spans(
    data: Array,
    offsets: Array,
    suffix_lengths: Array,
    slots: Array,
    ignored_code_point: int,
    context_size: int,
    bounds: Array,
) -> int:
    count = 0
    for row in range(len(offsets) - 1):
        offset, end, first_bound, window = offsets[row], offsets[row + 1], count, to_unsigned(0)
        while offset < end:
            code_point, size = decode_code_point(data, offset)
            offset += size
            if code_point == ignored_code_point:
                continue
            window = window << to_unsigned(8) | to_unsigned(code_point & 0xFF)
            if not suffix_lengths[window & to_unsigned(0xFFFF)]:
                continue
            is_match = False
            for length in range(MAX_SUFFIX_LENGTH):
                suffix = window & ~to_unsigned(0) >> to_unsigned(56 - 8 * length)
                slot = suffix * to_unsigned(MULTIPLIER) >> to_unsigned(64 - SLOT_BITS)
                is_match |= slots[slot] & (
                    suffix_lengths[window & to_unsigned(0xFFFF)] >> length & 1 > 0
                )
            if is_match:
                if count == first_bound or offset - context_size > bounds[count - 1]:
                    bounds[count] = max(offset - context_size, offsets[row])
                    count += 2
                bounds[count - 1] = min(offset + context_size, end)
    return count
