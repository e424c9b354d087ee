"""The Parquet writer."""

from collections.abc import Sequence
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from tsafta.arrow.columns import (
    ADDED_MARKER,
    JSON_TYPE,
    PLAIN_MARKER,
    as_json,
    combine_chunks,
    decode_dictionary,
    has_marker,
)
from tsafta.io.json.type_inference import cast_json_values
from tsafta.io.schemas import get_field_shape
from tsafta.io.writer import Writer


class ParquetWriter(Writer):
    """Writes files with one schema and page checksums. JSON fields get their inferred types."""

    needs_schema = True

    @property
    def suffix(self) -> str:
        return ".parquet"

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        schema = schema or self.describe_table(table)
        columns = {
            field.name: _cast_column(
                field,
                combine_chunks(table[field.name])
                if field.name in table.column_names
                else pa.nulls(len(table)),
            )
            for field in schema
        }
        compression = self.settings.compression
        pq.write_table(
            pa.table(columns),
            file,
            compression="snappy" if compression == "none" else compression,
            compression_level=None if compression == "none" else 1,
            write_page_checksum=True,
        )

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        table = file.read(use_threads=False)
        if missing := [name for name in required_fields if name not in table.column_names]:
            raise ValueError(f"no column {missing[0]!r}")
        return len(table)


def _cast_column(field: pa.Field, values: pa.Array) -> pa.Array:
    """Cast a shard's values to the type that `field` has in the unified schema."""
    if field.type != JSON_TYPE:
        if values.type != field.type:  # only an all-null column can differ
            values = pa.nulls(len(values), field.type)
        if has_marker(field, ADDED_MARKER):
            values = decode_dictionary(values)
        if _is_parquet_type(values.type):
            return values
    is_text = has_marker(field, PLAIN_MARKER)
    return cast_json_values(as_json(values), get_field_shape(field), is_text)


def _is_parquet_type(data_type: pa.DataType) -> bool:
    """Return whether Parquet can store a type. Unions and intervals are among those it cannot."""
    try:
        pq.write_table(pa.table({"values": pa.nulls(1, data_type)}), pa.MockOutputStream())
    except pa.ArrowException:
        return False
    return True
