"""A counting filter with saturating 2-bit counters, which discards most keys that occur once."""

from typing import Any

import numpy as np

from tsafta.native.dtypes import ByteArray, HashArray, IndexArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import prefetch_row

PAYLOAD_BITS = 16  # the low bits of a key, which the filter ignores
PREFETCH_DISTANCE = 32  # in keys


def select_repeated_keys(key_arrays: list[HashArray]) -> list[IndexArray]:
    """Return, for each array, the indices of the keys that may occur more than once in all arrays.

    The result has false positives, but no false negatives.
    """
    counters = np.zeros(2 << sum(map(len, key_arrays)).bit_length(), np.uint8)
    for keys in key_arrays:
        _increment_counters(keys, counters)
    selections = []
    for keys in key_arrays:
        indices = np.empty(len(keys) + 1, np.int64)
        selections.append(indices[: _collect_saturated(keys, counters, indices)])
    return selections


@compile_helper
def _locate_counter(key: Any, counters: ByteArray) -> tuple[int, int]:
    """Return the index of a key's byte, which has 4 counters, and its counter's low bit."""
    key >>= to_unsigned(PAYLOAD_BITS)
    byte_index = (key >> to_unsigned(2)) & to_unsigned(len(counters) - 1)
    return byte_index, 1 << 2 * to_signed(key & to_unsigned(3))


@compile_helper
def _prefetch_counter(keys: HashArray, index: int, counters: ByteArray) -> None:
    later_key = keys[min(index + PREFETCH_DISTANCE, len(keys) - 1)]
    prefetch_row(counters, _locate_counter(later_key, counters)[0], 0)


@compile_kernel
def _increment_counters(keys: HashArray, counters: ByteArray) -> None:
    """Set the low bit at a key's first occurrence, and the high bit at its second."""
    for index in range(len(keys)):
        _prefetch_counter(keys, index, counters)
        byte_index, low_bit = _locate_counter(keys[index], counters)
        counters[byte_index] |= (counters[byte_index] & low_bit) << 1 | low_bit


@compile_kernel
def _collect_saturated(keys: HashArray, counters: ByteArray, indices: IndexArray) -> int:
    """Write the indices of the keys whose high bit is set, branchless, and return their count."""
    count = 0
    for index in range(len(keys)):
        _prefetch_counter(keys, index, counters)
        byte_index, low_bit = _locate_counter(keys[index], counters)
        indices[count] = index
        count += (counters[byte_index] & low_bit << 1) != 0
    return count
