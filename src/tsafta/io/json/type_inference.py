"""Lossless type inference for JSON fields.

A shape is a type name, a list with the shape of the items, or a dict with the shape of each key.
The shapes of all shards are merged; where they conflict, the values stay JSON text.
"""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    JSON_TYPE,
    STRING_TYPES,
    as_json,
    as_text,
    convert_json_nulls,
    decode_dictionary,
    is_list,
    to_json_column,
)
from tsafta.arrow.json_members import JsonObjects, split_json_members
from tsafta.arrow.json_strings import unquote_json_strings
from tsafta.arrow.strings import get_buffers
from tsafta.io.turn_fields import CONTENT_KEYS

Shape = str | list[Any] | dict[str, Any]

# Objects with more keys are treated as maps. As struct columns they would take quadratic memory.
MAX_STRUCT_KEYS = 100
MAX_TYPE_DEPTH = 12
# The exclusive upper bound of each integer shape. A float64 represents an "int" exactly.
INTEGER_BOUNDS = {"int": 2**53, "long": 2**63, "huge": 10**38}
ARROW_TYPES = {
    "null": pa.string(),  # many tools cannot use a null-typed column
    "bool": pa.bool_(),
    "int": pa.int64(),
    "long": pa.int64(),
    "huge": pa.decimal128(38, 0),
    "float": pa.float64(),
    "string": pa.string(),
    "json": pa.string(),
}
MAX_INT64_DIGITS = 18
MAX_DECIMAL_DIGITS = 38
# Over 17 significant digits, or an exponent of 300 or more.
EXCEEDS_FLOAT64 = r"^-?[0.]*[1-9](\.?\d){16,}\.?[1-9]|[eE][+-]?0*([3-9]\d\d|[1-9]\d{3})"
# The keys of a message whose value is a string in one record, and an array or object in another.
TEXT_KEYS = (*CONTENT_KEYS, "arguments")
JSON_TYPES_BY_FIRST_BYTE = {'"': "string", "t": "bool", "f": "bool", "[": "list", "{": "object"}


def infer_shape(column: pa.Array, depth: int = 0) -> Shape:
    """Infer the shape of a column's values as JSON. Most Arrow types need no conversion."""
    data_type = column.type
    if column.null_count == len(column):
        return "null"
    if pa.types.is_dictionary(data_type):
        return infer_shape(column.dictionary.take(column.indices.unique()), depth)
    if data_type in STRING_TYPES or pa.types.is_timestamp(data_type):
        return "string"
    if pa.types.is_integer(data_type):
        return _infer_integer_shape(*pc.min_max(column).as_py().values())
    if data_type in (pa.float32(), pa.float64()) and pc.all(pc.is_finite(column)).as_py():
        return "float"
    if depth < MAX_TYPE_DEPTH and is_list(data_type):
        return [infer_shape(column.flatten(), depth + 1)]
    if depth < MAX_TYPE_DEPTH and pa.types.is_struct(data_type):
        members = zip(data_type, column.flatten(), strict=True)
        return {field.name: infer_shape(member, depth + 1) for field, member in members}
    return _infer_json_shape(column.storage if data_type == JSON_TYPE else as_json(column), depth)


def merge_shapes(left: Shape, right: Shape) -> Shape:
    """Return the narrowest shape that represents both without loss; "json" if there is none."""
    if left == "null" or right == "null":
        return right if left == "null" else left
    if isinstance(left, list) and isinstance(right, list):
        return [merge_shapes(left[0], right[0])]
    if isinstance(left, dict) and isinstance(right, dict) and len(left | right) <= MAX_STRUCT_KEYS:
        return {
            key: merge_shapes(left.get(key, "null"), right.get(key, "null")) for key in left | right
        }
    if isinstance(left, str) and isinstance(right, str):
        if {left, right} <= INTEGER_BOUNDS.keys():
            return max(left, right, key=INTEGER_BOUNDS.__getitem__)
        if {left, right} == {"int", "float"}:
            return "float"
        if left == right:
            return left
    return "json"


def limit_shape_width(shape: Shape) -> Shape:
    """Return "json" for a shape whose nested objects have too many leaf columns in total."""
    return shape if _count_leaf_columns(shape) <= 2 * MAX_STRUCT_KEYS else "json"


def to_arrow_type(shape: Shape) -> pa.DataType:
    """Return the Arrow type for a shape."""
    if isinstance(shape, list):
        return pa.list_(to_arrow_type(shape[0]))
    if isinstance(shape, dict) and shape:
        return pa.struct({key: to_arrow_type(member) for key, member in shape.items()})
    return ARROW_TYPES[shape or "json"]  # type: ignore[index]  # Parquet has no struct without fields


def cast_json_values(values: pa.LargeStringArray, shape: Shape, is_text: bool = False) -> pa.Array:
    """Convert JSON values of `shape` to a column of the corresponding Arrow type.

    Args:
        values: The JSON texts.
        shape: Their shape. Values of mixed types stay JSON text.
        is_text: Whether a string among mixed types is decoded, as it always is under `TEXT_KEYS`.
    """
    values = convert_json_nulls(values)
    if shape == "json" and is_text:
        return as_text(to_json_column(values)).cast(pa.string())
    if isinstance(shape, list):
        items, offsets = split_json_members(values)
        return pa.ListArray.from_arrays(
            offsets, cast_json_values(items, shape[0], is_text), mask=values.is_null()
        )
    if isinstance(shape, dict) and shape:
        objects = JsonObjects(values)
        members = [
            cast_json_values(objects[key], member, key in TEXT_KEYS)
            for key, member in shape.items()
        ]
        return pa.StructArray.from_arrays(members, list(shape), mask=values.is_null())
    return (unquote_json_strings(values) if shape == "string" else values).cast(
        to_arrow_type(shape)
    )


def to_native_column(column: pa.Array) -> pa.Array:
    """Return a field in a plain Arrow type. JSON values of mixed types become strings."""
    if column.type != JSON_TYPE:
        return decode_dictionary(column)
    shape = limit_shape_width(infer_shape(column))
    if shape == "json":
        return as_text(column)
    return cast_json_values(column.storage, shape, is_text=True)


def _count_leaf_columns(shape: Shape) -> int:
    members = shape.values() if isinstance(shape, dict) else shape
    return 1 if isinstance(shape, str) else sum(map(_count_leaf_columns, members))


def _infer_json_shape(values: pa.LargeStringArray, depth: int) -> Shape:
    values = convert_json_nulls(values)
    values = values.drop_null() if values.null_count else values
    if not len(values):
        return "null"
    data, offsets = get_buffers(values)
    first_bytes = np.flatnonzero(np.bincount(data[offsets[:-1]]))
    json_type, *other_types = {
        JSON_TYPES_BY_FIRST_BYTE.get(chr(byte), "number") for byte in first_bytes
    }
    if other_types or (json_type in ("list", "object") and depth >= MAX_TYPE_DEPTH):
        return "json"
    if json_type == "number":
        return _infer_number_shape(values)
    if json_type == "list":
        return [_infer_json_shape(split_json_members(values)[0], depth + 1)]
    if json_type == "object":
        objects = JsonObjects(values)
        if len(objects.keys) > MAX_STRUCT_KEYS:
            return "json"
        return {key: _infer_json_shape(objects[key], depth + 1) for key in objects.keys}
    return json_type


def _infer_number_shape(values: pa.LargeStringArray) -> Shape:
    digits = pc.ascii_ltrim(values, "-")
    is_integer = pc.ascii_is_decimal(digits)
    shapes: list[Shape] = []
    if is_integer.true_count:
        max_digit_count = pc.max(pc.binary_length(digits.filter(is_integer))).as_py()
        if max_digit_count > MAX_DECIMAL_DIGITS:
            return "json"
        numbers = values.filter(is_integer).cast(
            ARROW_TYPES["huge" if max_digit_count > MAX_INT64_DIGITS else "int"]
        )
        shapes.append(_infer_integer_shape(*map(int, pc.min_max(numbers).as_py().values())))
    if is_integer.false_count:
        fractions = values.filter(pc.invert(is_integer)).unique()
        loses_precision = pc.match_substring_regex(fractions, EXCEEDS_FLOAT64).true_count
        shapes.append("json" if loses_precision else "float")
    return reduce(merge_shapes, shapes)


def _infer_integer_shape(minimum: int, maximum: int) -> Shape:
    return next(
        name for name, bound in INTEGER_BOUNDS.items() if -bound <= minimum and maximum < bound
    )
