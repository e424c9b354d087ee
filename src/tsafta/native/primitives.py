"""Small compiled functions that many kernels call."""

from typing import Any

import numpy as np

from tsafta.native.dtypes import Array, BoolArray, ByteArray
from tsafta.native.intrinsics import count_trailing_zeros, prefetch_address
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned

COUNT_BLOCK_SIZE = 1 << 15  # bytes; the count of one block fits in a uint16


@compile_helper
def decode_code_point(data: ByteArray, offset: int) -> tuple[int, int]:
    """Return the code point that starts at `offset` in valid UTF-8, and its size in bytes."""
    first = to_signed(data[to_unsigned(offset)])
    if first < 0x80:
        return first, 1
    second = to_signed(data[to_unsigned(offset + 1)]) & 0x3F
    if first < 0xE0:
        return (first & 0x1F) << 6 | second, 2
    third = to_signed(data[to_unsigned(offset + 2)]) & 0x3F
    if first < 0xF0:
        return (first & 0x0F) << 12 | second << 6 | third, 3
    fourth = to_signed(data[to_unsigned(offset + 3)]) & 0x3F
    return (first & 0x07) << 18 | second << 12 | third << 6 | fourth, 4


@compile_helper
def load_uint64(data: ByteArray, offset: int) -> Any:
    """Read 8 bytes as a little-endian integer. LLVM compiles the loop to one unaligned load."""
    value = to_unsigned(0)
    for index in range(8):
        byte = to_unsigned(data[to_unsigned(offset) + to_unsigned(index)])
        value |= byte << to_unsigned(8 * index)
    return value


@compile_helper
def find_byte_pair(data: ByteArray, offset: int, end: int, pair_table: BoolArray) -> int:
    """Find the first pair of adjacent bytes in `data[offset:end]` that is set in `pair_table`.

    Args:
        pair_table: Indexed by `first_byte | second_byte << 8`; see `build_byte_pair_table`.

    Returns:
        The offset of the pair, or `max(offset, end - 1)` if there is none.
    """
    while offset + 8 <= end:  # 7 overlapping pairs per load, with one branch
        chunk, match_bits = load_uint64(data, offset), to_unsigned(0)
        for index in range(7):
            pair = chunk >> to_unsigned(8 * index) & to_unsigned(0xFFFF)
            match_bits |= to_unsigned(pair_table[pair]) << to_unsigned(index)
        if match_bits:
            return offset + to_signed(count_trailing_zeros(match_bits))
        offset += 7
    while offset + 1 < end:
        if pair_table[to_unsigned(data[offset]) | to_unsigned(data[offset + 1]) << to_unsigned(8)]:
            break
        offset += 1
    return offset


@compile_helper
def copy_bytes(
    source: ByteArray, source_offset: int, target: ByteArray, target_offset: int, count: int
) -> int:
    """Copy `count` bytes from `source` to `target`, and return `count`."""
    for index in range(count):
        target[to_unsigned(target_offset + index)] = source[to_unsigned(source_offset + index)]
    return count


@compile_helper
def prefetch_row(array: Array, row: int, byte_offset: int) -> None:
    """Prefetch the cache line that is `byte_offset` bytes into `array[row]`."""
    prefetch_address(to_signed(array.ctypes.data) + to_signed(row) * array.strides[0] + byte_offset)


@compile_helper
def mix_bits(value: Any) -> Any:
    """Finalize a uint64 hash (xorshift, multiply, xorshift), so that its bits avalanche."""
    value = (value ^ (value >> to_unsigned(32))) * to_unsigned(0xD6E8FEB86659FD93)
    return value ^ (value >> to_unsigned(32))


@compile_kernel
def count_bytes_in_range(data: ByteArray, min_value: int, max_value: int) -> int:
    """Count the bytes from `min_value` to `max_value` inclusive, without a temporary mask."""
    count, base, width = 0, np.uint8(min_value), np.uint8(max_value - min_value)
    for start in range(0, len(data), COUNT_BLOCK_SIZE):
        block_count = np.uint16(0)  # a narrow accumulator gives more SIMD lanes
        for offset in range(start, min(start + COUNT_BLOCK_SIZE, len(data))):
            is_in_range = np.uint8(data[to_unsigned(offset)] - base) <= width
            block_count = np.uint16(block_count + is_in_range)
        count += to_signed(block_count)
    return count
