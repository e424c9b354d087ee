"""Vectorized UTF-8 validation. Arrow and Python take 1.3 ns per byte or more outside ASCII."""

from typing import Any

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned


def is_valid_utf8(utf8: bytes | Array) -> bool:
    """Return whether `utf8` is well-formed UTF-8."""
    data = np.frombuffer(utf8, np.uint8)
    data.flags.writeable = False
    return not _has_invalid_sequence(data)


@compile_helper
def _is_invalid_byte(third_last: Any, second_last: Any, last: Any, byte: Any) -> bool:
    """Apply Table 3-7 of the Unicode Standard without branches, so that LLVM vectorizes it."""
    expects_continuation = (last >= 0xC0) | (second_last >= 0xE0) | (third_last >= 0xF0)
    is_overlong = (last & 0xFE == 0xC0) | (last == 0xE0) & (byte < 0xA0)
    is_overlong |= (last == 0xF0) & (byte < 0x90)
    is_surrogate = (last == 0xED) & (byte >= 0xA0)
    is_out_of_range = (last > 0xF4) | (last == 0xF4) & (byte >= 0x90)
    return (
        (expects_continuation != (byte & 0xC0 == 0x80))
        | is_overlong
        | is_surrogate
        | is_out_of_range
    )


@compile_helper
def _get_byte_or_zero(data: Array, offset: int) -> Any:
    return data[offset] if 0 <= offset < len(data) else np.uint8(0)


@compile_kernel
def _has_invalid_sequence(data: Array) -> bool:
    is_invalid = False
    for offset in range(len(data) - 3):
        is_invalid |= _is_invalid_byte(
            data[to_unsigned(offset)],
            data[to_unsigned(offset + 1)],
            data[to_unsigned(offset + 2)],
            data[to_unsigned(offset + 3)],
        )
    for offset in (-3, -2, -1, len(data) - 3):  # the first three bytes, and truncation
        is_invalid |= _is_invalid_byte(
            _get_byte_or_zero(data, offset),
            _get_byte_or_zero(data, offset + 1),
            _get_byte_or_zero(data, offset + 2),
            _get_byte_or_zero(data, offset + 3),
        )
    return is_invalid
