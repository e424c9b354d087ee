"""Quoting and unquoting of JSON strings for entire columns.

Converting through Python's `str` costs 6 ns per byte on Arabic or Yoruba, which is a third of the
time budget of `clean`. A JSON library still parses the records, and validates every escape
sequence before it is decoded here.
"""

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.native.dtypes import BoolArray, ByteArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import count_bytes_in_range

QUOTE, BACKSLASH, LETTER_U, SPACE = b'"\\u '
HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
UNICODE_ESCAPE_LENGTH = 6  # \uXXXX
HIGH_SURROGATE_START, LOW_SURROGATE_START = 0xD800, 0xDC00
BLOCK_BYTES = 32  # one vector register

# By byte, the character after the backslash of its escape sequence; 0 if it needs none.
ESCAPE_TABLE = np.zeros(256, np.uint8)
ESCAPE_TABLE[:SPACE] = LETTER_U
ESCAPE_TABLE[list(b'"\\\n\r\t')] = list(b'"\\nrt')
# By the character after a backslash, the byte that the sequence denotes.
UNESCAPE_TABLE = np.arange(256, dtype=np.uint8)
UNESCAPE_TABLE[list(b"bfnrt")] = list(b"\b\f\n\r\t")


def quote_json_strings(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return each text as a JSON string. Nulls stay null."""
    data, offsets = get_buffers(texts)
    control_count = count_bytes_in_range(data[offsets[0] : offsets[-1]], 0, SPACE - 1)
    # A control character needs up to 6 bytes, any other byte up to 2, and each text 2 quotes.
    capacity = 2 * int(offsets[-1] - offsets[0]) + 4 * control_count + 2 * len(texts)
    output, output_offsets = np.empty(capacity, np.uint8), np.zeros(len(offsets), np.int64)
    _quote_strings(data, offsets, output, output_offsets)
    return from_buffers(output[: output_offsets[-1]], output_offsets, _get_valid_mask(texts))


def unquote_json_strings(values: pa.LargeStringArray) -> pa.LargeStringArray:
    """Decode the strings in a column of valid JSON values. Other values become null."""
    data, offsets = get_buffers(values)
    output = np.empty(int(offsets[-1] - offsets[0]), np.uint8)
    output_offsets, string_mask = np.zeros(len(offsets), np.int64), _get_valid_mask(values)
    _unquote_strings(data, offsets, output, output_offsets, string_mask)
    return from_buffers(output[: output_offsets[-1]], output_offsets, string_mask)


def _get_valid_mask(column: pa.Array) -> BoolArray:
    return column.is_valid().to_numpy(zero_copy_only=False, writable=True)


@compile_helper
def _copy_unescaped_bytes(
    data: ByteArray, offset: int, end: int, output: ByteArray, output_size: int
) -> int:
    """Copy bytes up to the first that JSON escapes, and return their number."""
    count = 0
    while offset + count + BLOCK_BYTES <= end:  # the branchless inner loop is vectorized
        needs_escape = False
        for index in range(BLOCK_BYTES):
            byte = data[to_unsigned(offset + count + index)]
            output[to_unsigned(output_size + count + index)] = byte
            needs_escape |= (byte < SPACE) | (byte == QUOTE) | (byte == BACKSLASH)
        if needs_escape:
            break
        count += BLOCK_BYTES
    while offset + count < end and not ESCAPE_TABLE[data[to_unsigned(offset + count)]]:
        output[to_unsigned(output_size + count)] = data[to_unsigned(offset + count)]
        count += 1
    return count


@compile_kernel
def _quote_strings(
    data: ByteArray, offsets: OffsetArray, output: ByteArray, output_offsets: OffsetArray
) -> None:
    """Alternate between copying a span that needs no escape and writing one escape sequence."""
    output_size = 0
    for row in range(len(offsets) - 1):
        offset, end = offsets[row], offsets[row + 1]
        output[output_size] = QUOTE
        output_size += 1
        while True:
            count = _copy_unescaped_bytes(data, offset, end, output, output_size)
            offset += count
            output_size += count
            if offset == end:
                break
            byte = data[offset]
            offset += 1
            output[output_size], output[output_size + 1] = BACKSLASH, ESCAPE_TABLE[byte]
            output_size += 2
            if ESCAPE_TABLE[byte] == LETTER_U:
                output[output_size] = output[output_size + 1] = HEX_DIGITS[0]
                output[output_size + 2] = HEX_DIGITS[byte >> 4]
                output[output_size + 3] = HEX_DIGITS[byte & 0xF]
                output_size += 4
        output[output_size] = QUOTE
        output_offsets[row + 1] = output_size = output_size + 1


@compile_helper
def _parse_code_unit(data: ByteArray, offset: int) -> int:
    """Return the UTF-16 code unit of the `\\uXXXX` sequence at `offset`."""
    code_unit = 0
    for index in range(2, UNICODE_ESCAPE_LENGTH):
        digit = to_signed(data[to_unsigned(offset + index)])
        # Letters of either case have bit 6 set, and their low 4 bits count from 1.
        code_unit = (code_unit << 4) | ((digit & 0xF) + 9 * (digit >> 6))
    return code_unit


@compile_helper
def _encode_code_point(code_point: int, output: ByteArray, offset: int) -> int:
    """Write `code_point` as UTF-8 at `offset`, and return its length in bytes."""
    if code_point < 0x80:
        output[offset] = code_point
        return 1
    length = 2 if code_point < 0x800 else 3 if code_point < 0x10000 else 4
    lead_prefix = (0xFF00 >> length) & 0xFF
    output[offset] = lead_prefix | (code_point >> 6 * (length - 1))
    for index in range(1, length):
        output[offset + index] = 0x80 | ((code_point >> 6 * (length - 1 - index)) & 0x3F)
    return length


@compile_kernel
def _unquote_strings(
    data: ByteArray,
    offsets: OffsetArray,
    output: ByteArray,
    output_offsets: OffsetArray,
    string_mask: BoolArray,
) -> None:
    """Decode the rows in `string_mask`, and clear the mask where a value is not a string."""
    output_size = 0
    for row in range(len(offsets) - 1):
        offset, end = offsets[row] + 1, offsets[row + 1] - 1  # inside the quotes
        string_mask[row] &= offset <= end and data[offset - 1] == QUOTE
        while string_mask[row] and offset < end:
            if data[to_unsigned(offset)] != BACKSLASH:
                count = max(_copy_unescaped_bytes(data, offset, end, output, output_size), 1)
                offset += count
                output_size += count
            elif data[offset + 1] != LETTER_U:
                output[output_size] = UNESCAPE_TABLE[data[offset + 1]]
                offset += 2
                output_size += 1
            else:
                code_point = _parse_code_unit(data, offset)
                offset += UNICODE_ESCAPE_LENGTH
                if HIGH_SURROGATE_START <= code_point < LOW_SURROGATE_START:
                    high_bits = (code_point - HIGH_SURROGATE_START) << 10
                    low_bits = _parse_code_unit(data, offset) - LOW_SURROGATE_START
                    code_point = 0x10000 + high_bits + low_bits
                    offset += UNICODE_ESCAPE_LENGTH
                output_size += _encode_code_point(code_point, output, output_size)
        output_offsets[row + 1] = output_size
