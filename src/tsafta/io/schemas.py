"""Schema unification: one schema for all files of a directory, from the shards' schemas."""

import json
from collections.abc import Sequence
from functools import reduce
from typing import Any

import pyarrow as pa

from tsafta.arrow.columns import JSON_TYPE, combine_chunks
from tsafta.io.json.type_inference import (
    Shape,
    infer_shape,
    limit_shape_width,
    merge_shapes,
    to_arrow_type,
)

SHAPE_KEY = b"shape"
CASTABLE_SHAPES = ("null", "bool", "int", "long", "float", "string")


def describe_table(table: pa.Table) -> pa.Schema:
    """Return the schema of `table`, with shapes as metadata and without all-absent fields."""
    return pa.schema(
        _attach_shape(field, infer_shape(combine_chunks(column)))
        for field, column in zip(table.schema, table.columns, strict=True)
        if field.type != JSON_TYPE or column.null_count < len(column)
    )


def unify_schemas(schemas: list[pa.Schema]) -> pa.Schema:
    """Merge shard schemas. A field whose type differs becomes JSON, with the merged shape."""
    names: list[str] = []
    variants: dict[str, list[pa.Field]] = {}
    for schema in schemas:
        insert_index = len(names)
        for field in reversed(schema):  # a new field is inserted before its successor
            if field.name in variants:
                insert_index = names.index(field.name)
            else:
                names.insert(insert_index, field.name)
            variants.setdefault(field.name, []).append(field)
    return pa.schema(_unify_fields(variants[name]) for name in names)


def get_field_shape(field: pa.Field) -> Shape:
    """Return the shape that `describe_table` or `unify_schemas` stored in a field."""
    return json.loads(field.metadata[SHAPE_KEY])


def build_features(
    schema: pa.Schema, file_schemas: Sequence[pa.Schema] = ()
) -> list[dict[str, Any]]:
    """List the fields of JSON Lines files, in the form of a Hugging Face dataset card.

    Args:
        schema: The result of `unify_schemas(file_schemas)`.
        file_schemas: The schema of each file.
    """
    shapes = [{field.name: get_field_shape(field) for field in file} for file in file_schemas]
    return _list_struct_features({field.name: get_field_shape(field) for field in schema}, shapes)


def _unify_fields(fields: list[pa.Field]) -> pa.Field:
    non_null_fields = [field for field in fields if field.type != pa.null()] or fields
    data_types = {
        field.type
        for field in non_null_fields
        if (field.type, get_field_shape(field)) != (JSON_TYPE, "null")
    }
    field = non_null_fields[0].with_type(data_types.pop() if len(data_types) == 1 else JSON_TYPE)
    return _attach_shape(
        field, limit_shape_width(reduce(merge_shapes, map(get_field_shape, fields)))
    )


def _attach_shape(field: pa.Field, shape: Shape) -> pa.Field:
    return field.with_metadata((field.metadata or {}) | {SHAPE_KEY: json.dumps(shape)})


def _list_struct_features(shape: dict[str, Any], file_shapes: list[Any]) -> list[dict[str, Any]]:
    structs = [file_shape for file_shape in file_shapes if isinstance(file_shape, dict)]
    return [
        {
            "name": key,
            **_build_feature(member_shape, [struct[key] for struct in structs if key in struct]),
        }
        for key, member_shape in shape.items()
    ]


def _build_feature(shape: Shape, file_shapes: list[Any]) -> dict[str, Any]:
    if isinstance(shape, list):
        items = [file_shape[0] for file_shape in file_shapes if isinstance(file_shape, list)]
        return {"list": _build_feature(shape[0], items)}
    if isinstance(shape, dict) and shape:
        return {"struct": _list_struct_features(shape, file_shapes)}
    if shape in ("json", {}):
        # Every version of `datasets` casts a file's scalars to strings; `json` needs 4.7.
        is_castable = file_shapes and all(
            member_shape in CASTABLE_SHAPES for member_shape in file_shapes
        )
        return {"dtype": "string" if is_castable else "json"}
    # Arrow's JSON reader, which `datasets` uses, parses an integer beyond int64 as a float.
    return {"dtype": "float64" if shape in ("float", "huge") else str(to_arrow_type(shape))}


def has_json_feature(feature: Any) -> bool:
    """Return whether a feature, or a list of them, has the `json` type at any depth."""
    if isinstance(feature, list):
        return any(map(has_json_feature, feature))
    nested = feature.get("list") or feature.get("struct") or []
    return feature.get("dtype") == "json" or has_json_feature(nested)
