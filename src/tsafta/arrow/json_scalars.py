"""Lossless JSON encoding of columns of numbers, times, bytes and other scalars."""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string

FRACTION_DIGITS_BY_UNIT = {"s": 0, "ms": 3, "us": 6, "ns": 9}
# JSON has no infinity, so it is written as a string. NaN means a missing value, and becomes null.
INFINITIES = {float("inf"): "Infinity", float("-inf"): "-Infinity"}


def encode_json_scalars(column: pa.Array) -> pa.LargeStringArray:
    """Return each value as JSON text. Times use ISO 8601, and bytes use Base64."""
    data_type = column.type
    if (
        pa.types.is_integer(data_type)
        or pa.types.is_boolean(data_type)
        or pa.types.is_decimal(data_type)
    ):
        return to_large_string(column)
    if pa.types.is_floating(data_type):
        return _encode_floats(column)
    if pa.types.is_timestamp(data_type):
        return concat_strings('"', *_format_timestamps(column), '"')
    if pa.types.is_date(data_type) or pa.types.is_time(data_type):
        return concat_strings('"', to_large_string(column), '"')
    if pa.types.is_duration(data_type):
        counts = column.view(pa.int64()).fill_null(0).to_pylist()
        values = [
            _format_duration(count, FRACTION_DIGITS_BY_UNIT[data_type.unit]) for count in counts
        ]
    else:
        values = column.to_pylist()
    return pc.if_else(column.is_valid(), _encode_values(values), None)


def concat_strings(*parts: str | pa.Array) -> pa.LargeStringArray:
    """Concatenate columns and constants row by row. A row is null if any part is null."""
    return pc.binary_join_element_wise(
        *(to_string_scalar(part) if isinstance(part, str) else part for part in (*parts, ""))
    )


def to_string_scalar(text: str) -> pa.Scalar:
    """Return `text` as a `large_string` scalar, which compute functions match with columns."""
    return pa.scalar(text, pa.large_string())


def _encode_values(values: list[Any]) -> pa.LargeStringArray:
    lines = pa.array([msgspec.json.Encoder().encode_lines(values)], pa.large_binary())
    return pc.split_pattern(lines, "\n").values.view(pa.large_string())[:-1]


def _encode_floats(column: pa.Array) -> pa.LargeStringArray:
    """Keep the `.0` of an integral value, so that readers infer one type for the column."""
    if column.type == pa.float16():
        column = column.cast(pa.float32())
    encoded = column.dictionary_encode()
    numbers = encoded.dictionary
    if numbers.type == pa.float32():  # via its shortest decimal form, so that 0.1 stays 0.1
        numbers = to_large_string(numbers).cast(pa.float64())
    values = numbers.to_numpy().tolist()
    if pc.is_inf(numbers).true_count:
        values = [INFINITIES.get(value, value) for value in values]
    return _encode_values(values).take(encoded.indices)


def _format_timestamps(column: pa.Array) -> list[pa.Array]:
    """Return a column of local times and, if there is a time zone, one of UTC offsets."""
    digits = FRACTION_DIGITS_BY_UNIT[column.type.unit]
    try:
        local = pc.local_timestamp(column) if column.type.tz else column
    except pa.ArrowInvalid:  # unknown time zone: write the same instant in UTC
        local = column.view(pa.timestamp(column.type.unit))
    local_times = pc.replace_substring(to_large_string(local), " ", "T", max_replacements=1)
    if pc.starts_with(local_times, "<").true_count:  # Arrow cannot format this year, but NumPy can
        formatted = np.datetime_as_string(local.to_numpy(zero_copy_only=False))
        local_times = pc.if_else(local_times.is_valid(), to_large_string(formatted.tolist()), None)
    if digits:
        local_times = pc.replace_substring(local_times, "." + "0" * digits, "")
    if not column.type.tz:
        return [local_times]
    utc_offsets = pc.subtract(local.view(pa.int64()), column.view(pa.int64())).dictionary_encode()
    offsets = [
        _format_utc_offset(count // 10**digits) for count in utc_offsets.dictionary.to_pylist()
    ]
    return [local_times, to_large_string(offsets).take(utc_offsets.indices)]


def _format_utc_offset(seconds: int) -> str:
    minutes, extra_seconds = divmod(abs(seconds), 60)
    formatted = f"{'-' if seconds < 0 else '+'}{minutes // 60:02}:{minutes % 60:02}"
    return f"{formatted}:{extra_seconds:02}" if extra_seconds else formatted


def _format_duration(count: int, digits: int) -> str:
    seconds, fraction = divmod(abs(count), 10**digits)
    decimal = f"{seconds}.{fraction:0{digits}}".rstrip("0").rstrip(".")
    return f"{'-' if count < 0 else ''}PT{decimal}S"
