"""The representation of record fields as Arrow columns, for every input format.

A field that is read from JSON stays JSON text, in a column of `JSON_TYPE`, so a huge integer, a
date or a field of mixed types is written unchanged. In such a column, null means that the record
lacks the field, and the text `null` is a JSON null.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.json_scalars import concat_strings, encode_json_scalars, to_string_scalar
from tsafta.arrow.json_strings import quote_json_strings, unquote_json_strings
from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array

JSON_TYPE = pa.opaque(pa.large_string(), "json", "tsafta")
STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())

# Markers: the field metadata of an output column.
OPTIONAL_MARKER = {
    b"optional": b""
}  # as in a JSON column, null means that the record lacks the field
PLAIN_MARKER = {
    b"plain": b""
}  # an id or a text: where its types are mixed, strings get no JSON quotes
ADDED_MARKER = {b"added": b""}  # added by tsafta: its dictionary encoding is not part of its type


def has_marker(field: pa.Field, marker: dict[bytes, bytes]) -> bool:
    """Return whether `field` has `marker`, one of the `*_MARKER` constants."""
    return marker.keys() <= (field.metadata or {}).keys()


def to_json_column(texts: Any) -> pa.Array:
    """Wrap strings that each hold one JSON value as a column of `JSON_TYPE`."""
    return pa.ExtensionArray.from_storage(JSON_TYPE, to_large_string(texts))


def combine_chunks(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return `column` as one array, without a copy if it has one chunk."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def decode_dictionary(column: pa.Array) -> pa.Array:
    """Return `column` without dictionary encoding."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def take_rows(column: pa.Array, rows: Any) -> pa.Array:
    """Like `take` for ascending `rows`, but for every type, and without a copy for all rows."""
    if isinstance(rows, np.ndarray) and len(rows) == len(column):
        return column
    try:
        return column.take(rows)
    except pa.ArrowNotImplementedError:  # view types and run-end encoding
        indices, null = pa.array(rows).to_pylist(), pa.nulls(1, column.type)
        parts = [null if index is None else column[index : index + 1] for index in indices]
        return pa.concat_arrays([column[:0], *parts])


def replace_rows(column: pa.Array, rows: Array, values: pa.Array) -> pa.Array:
    """Return a copy of `column` with `values` in `rows`, which are in ascending order."""
    if not len(rows):
        return column
    mask = np.zeros(len(column), bool)
    mask[rows] = True
    return pc.replace_with_mask(column, mask, values)


def as_strings(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """Return the string values of a column, and null for all other values."""
    column = decode_dictionary(combine_chunks(column))
    if column.type == JSON_TYPE:
        return unquote_json_strings(column.storage)
    return (
        to_large_string(column)
        if column.type in STRING_TYPES
        else pa.nulls(len(column), pa.large_string())
    )


def as_json(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """Return each value as JSON text. Nulls stay null."""
    column = combine_chunks(column)
    data_type = column.type
    if data_type == JSON_TYPE:
        return column.storage
    if data_type in STRING_TYPES:
        return quote_json_strings(to_large_string(column))
    if pa.types.is_dictionary(data_type):
        return as_json(column.dictionary).take(column.indices)
    if pa.types.is_run_end_encoded(data_type):
        return as_json(pc.run_end_decode(column))
    if isinstance(data_type, pa.JsonType):
        texts = column.storage.to_pylist()
        return to_large_string([None if text is None else _compact_json(text) for text in texts])
    if isinstance(data_type, pa.BaseExtensionType) and data_type != pa.uuid():
        return as_json(column.storage)
    if pa.types.is_struct(data_type):
        return _encode_structs(column)
    if pa.types.is_map(data_type):
        return _encode_maps(column)
    if is_list(data_type):
        return _join_list_items("[]", as_json(column.flatten()), column)
    return encode_json_scalars(column)


def as_text(column: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """Return each string as it is, and each other value as JSON text."""
    column = decode_dictionary(combine_chunks(column))
    if column.type in STRING_TYPES:
        return to_large_string(column)
    values = convert_json_nulls(as_json(column))
    texts = unquote_json_strings(values)
    return texts if texts.null_count == values.null_count else pc.coalesce(texts, values)


def convert_json_nulls(values: pa.LargeStringArray) -> pa.LargeStringArray:
    """Replace the JSON text `null` by an Arrow null."""
    is_null = pc.equal(values, to_string_scalar("null"))
    return pc.if_else(is_null, None, values) if is_null.true_count else values


def is_list(data_type: pa.DataType) -> bool:
    """Return whether `data_type` is any of Arrow's list types, except a map."""
    return hasattr(data_type, "value_field") and not pa.types.is_map(data_type)


def concat_fields(tables: Sequence[pa.Table], counts: Sequence[int]) -> pa.Table:
    """Concatenate tables of `counts` rows. A field whose types differ becomes JSON."""
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.column_names):
        parts = [
            combine_chunks(table[name]) if name in table.column_names else pa.nulls(count)
            for table, count in zip(tables, counts, strict=True)
        ]
        data_types = {part.type for part in parts} - {pa.null()} or {pa.null()}
        if len(data_types) > 1:
            parts, data_types = [to_json_column(as_json(part)) for part in parts], {JSON_TYPE}
        data_type = data_types.pop()
        columns[name] = pa.concat_arrays(
            [part if part.type == data_type else pa.nulls(len(part), data_type) for part in parts]
        )
    return pa.table(columns)


def find_name(target_name: str, names: Iterable[str]) -> str | None:
    """Return the name that equals `target_name`, or else matches it ignoring case and padding."""
    names = list(names)
    if target_name in names:
        return target_name
    return next((name for name in names if name.strip().casefold() == target_name.casefold()), None)


def encode_json_key(name: str) -> str:
    """Return `name` as a JSON object key, with its colon."""
    return json.dumps(name, ensure_ascii=False) + ":"


def _encode_structs(column: pa.StructArray) -> pa.LargeStringArray:
    parts: list[Any] = [pc.if_else(column.is_valid(), to_string_scalar("{"), None)]
    for index, field in enumerate(column.type):
        values = as_json(column.field(index)).fill_null("null")
        parts += [("," if index else "") + encode_json_key(field.name), values]
    return concat_strings(*parts, "}")


def _encode_maps(column: pa.MapArray) -> pa.LargeStringArray:
    """Encode maps as objects if the keys are strings, and otherwise as lists of pairs."""
    lists = pa.ListArray.from_arrays(
        column.offsets.to_numpy(), column.values, mask=column.is_null()
    )
    keys, items = (as_json(part).fill_null("null") for part in lists.flatten().flatten())
    if column.type.key_type in STRING_TYPES:
        return _join_list_items("{}", concat_strings(keys, ":", items), lists)
    return _join_list_items("[]", concat_strings("[", keys, ",", items, "]"), lists)


def _join_list_items(brackets: str, items: pa.Array, lists: pa.Array) -> pa.LargeStringArray:
    lengths: Array = np.asarray(pc.list_value_length(lists).fill_null(0))
    grouped = pa.LargeListArray.from_arrays(
        compute_offsets(lengths), items.fill_null("null"), mask=lists.is_null()
    )
    return concat_strings(brackets[0], pc.binary_join(grouped, to_string_scalar(",")), brackets[1])


def _compact_json(text: str) -> str:
    """Put JSON on one line. Parquet does not validate JSON columns: invalid text is quoted."""
    try:
        return msgspec.json.format(text, indent=-1)
    except (ValueError, RecursionError):
        return json.dumps(text, ensure_ascii=False)
