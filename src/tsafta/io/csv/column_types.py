"""The base class of the CSV and TSV writers, with the column types that `datasets` can parse."""

from typing import Any

import pyarrow as pa

from tsafta.arrow.columns import (
    JSON_TYPE,
    as_json,
    combine_chunks,
    convert_json_nulls,
    decode_dictionary,
)
from tsafta.io.schemas import get_field_shape
from tsafta.io.writer import TextWriter

# By shape: the type of a column without empty cells, and with them. `datasets` parses with
# pandas, whose int64 and bool have no null. Every other column is a string.
COLUMN_TYPES = {
    "bool": ("bool", "string"),
    "int": ("int64", "float64"),
    "long": ("int64", "string"),
    "float": ("float64", "float64"),
}


class DelimitedWriter(TextWriter):
    """Tracks which columns have empty cells, which determines their dataset card type."""

    needs_schema = True

    def format_header(self, names: list[str]) -> list[str]:
        """Return the column names as a parser reads them from the header row."""
        raise NotImplementedError

    def describe_table(self, table: pa.Table) -> pa.Schema:
        fields = super().describe_table(table)
        return pa.schema(field.with_nullable(_has_nulls(table[field.name])) for field in fields)

    def list_features(self, file_schemas: list[pa.Schema]) -> list[dict[str, Any]]:
        schema = self.unify_schemas(file_schemas)
        names = self.format_header(schema.names)
        if "" in names or len(set(names)) < len(names):  # pandas renames such columns
            return []
        required = set(schema.names).intersection(
            *({field.name for field in file if not field.nullable} for file in file_schemas)
        )
        return [
            {"name": name, "dtype": _get_column_type(field, field.name not in required)}
            for name, field in zip(names, schema, strict=True)
        ]


def _has_nulls(column: pa.ChunkedArray) -> bool:
    values = decode_dictionary(combine_chunks(column))
    return (
        convert_json_nulls(as_json(values)) if values.type == JSON_TYPE else values
    ).null_count > 0


def _get_column_type(field: pa.Field, is_nullable: bool) -> str:
    shape = get_field_shape(field)
    is_typed = isinstance(shape, str) and shape in COLUMN_TYPES
    return COLUMN_TYPES[str(shape)][is_nullable] if is_typed else "string"
