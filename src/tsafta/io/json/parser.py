"""Conversion of JSON lines to columns of raw JSON values, which keep their input bytes."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.io import limits

Record = dict[str, msgspec.Raw]
JSON_ERRORS = (ValueError, RecursionError)
NESTING_ERROR = f"nested over {limits.MAX_NESTING_DEPTH} levels deep, the limit"
_decode_object = msgspec.json.Decoder(Record).decode
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*"|([\[\]{}])')


def decode_record(line: bytes, max_field_count: int = limits.MAX_FIELD_COUNT) -> Record:
    """Split a JSON object into its raw values.

    Falls back to the `json` module for NaN, lone surrogates and unescaped control characters.

    Raises:
        ValueError: `line` is not a JSON object in UTF-8, or has over `max_field_count` fields.
        RecursionError: The nesting exceeds the decoder's limit.
    """
    text = line.decode()
    try:
        record = _decode_object(line)
    except msgspec.DecodeError:
        value = json.loads(text.strip("\ufeff\0"), strict=False, parse_constant=lambda _: None)
        record = _decode_object(
            re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False))
        )
    if len(record) > max_field_count:
        raise ValueError(f"over {max_field_count:,} fields, the limit")
    return record


def parse_uniform_lines(lines: Sequence[bytes]) -> dict[str, pa.Array] | None:
    """Parse lines of valid UTF-8 with a struct decoder for the first line's keys (fast path).

    Returns:
        The columns by name, or None if a line is invalid or has another key.
    """
    try:
        names = tuple(decode_record(lines[0]))
        records = list(map(_build_struct_decoder(names), lines))
    except JSON_ERRORS:
        return None
    return {
        name: _build_column(map(attrgetter(f"f{index}"), records))
        for index, name in enumerate(names)
    }


def build_columns(records: Sequence[Record], file_name: str) -> dict[str, pa.Array]:
    """Transpose records with any keys into columns. An absent field is null."""
    names = dict.fromkeys(chain.from_iterable(records))
    limits.check_field_count(len(names), file_name)
    return {name: _build_column([record.get(name, b"") for record in records]) for name in names}


def find_too_deep_rows(columns: Iterable[pa.Array]) -> set[int]:
    """Return the rows with a value that is nested deeper than `MAX_NESTING_DEPTH`."""
    rows = set()
    for values in columns:
        data, offsets = get_buffers(values)
        if len(data) > 2 * limits.MAX_NESTING_DEPTH:
            long_rows = np.flatnonzero(np.diff(offsets) > 2 * limits.MAX_NESTING_DEPTH)
            for row in long_rows[data[offsets[long_rows]] != ord('"')].tolist():
                if _is_too_deep(values[row].as_py()):
                    rows.add(row)
    return rows


@lru_cache(maxsize=64)
def _build_struct_decoder(names: tuple[str, ...]) -> Callable[[bytes], Any]:
    """Build a decoder to a struct, which is twice as fast as one to a dict.

    Raises:
        ValueError: One of `names` needs an escape.
    """
    keys_by_attribute = {f"f{index}": name for index, name in enumerate(names)}
    fields = [(field, msgspec.Raw, msgspec.Raw()) for field in keys_by_attribute]
    struct = msgspec.defstruct(
        "Line", fields, rename=keys_by_attribute, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(struct).decode


def _build_column(values: Iterable[Any]) -> pa.Array:
    """Concatenate raw values into a string array. An empty value becomes null."""
    values = list(values)
    lengths = np.fromiter(map(len, values), np.int64, len(values))
    return from_buffers(
        np.frombuffer(b"".join(values), np.uint8), compute_offsets(lengths), lengths > 0
    )


def _is_too_deep(value: str) -> bool:
    if value.count("[") + value.count("{") <= limits.MAX_NESTING_DEPTH:
        return False
    depth_changes = (
        1 if bracket in "[{" else -1 for bracket in _STRING_OR_BRACKET.findall(value) if bracket
    )
    return any(depth > limits.MAX_NESTING_DEPTH for depth in accumulate(depth_changes))
