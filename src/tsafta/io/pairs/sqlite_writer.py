"""The SQLite writer: each part file is a database with the table `pairs`."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import IO, Any

import pyarrow as pa

from tsafta.arrow.columns import as_text, combine_chunks
from tsafta.io.json.type_inference import to_native_column
from tsafta.io.schemas import get_field_shape
from tsafta.io.writer import TextWriter

TABLE_NAME = "pairs"
COLUMN_TYPES = {"int": "INTEGER", "float": "REAL"}  # by shape; other columns are TEXT


class SqliteWriter(TextWriter):
    """Writes lists and objects as JSON text."""

    extension = ".sqlite"
    needs_schema = True

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        fields = schema or self.describe_table(table)
        types = [COLUMN_TYPES.get(str(get_field_shape(field)), "TEXT") for field in fields]
        definitions = map("{} {}".format, _quote_names(fields.names), types)
        columns = [_to_values(table, *column) for column in zip(fields.names, types, strict=True)]
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE {TABLE_NAME} ({', '.join(definitions)})")
            statement = f"INSERT INTO {TABLE_NAME} VALUES ({', '.join('?' * len(columns))})"
            database.executemany(statement, zip(*columns, strict=True))
            database.commit()
            self.write_text(file, database.serialize())

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int:
        with closing(sqlite3.connect(":memory:")) as database:
            database.deserialize(self.decompress_content(content))
            return database.execute(f"SELECT count(*) FROM {TABLE_NAME}").fetchone()[0]


def _to_values(table: pa.Table, name: str, column_type: str) -> list[Any]:
    if name not in table.column_names:
        return [None] * len(table)
    convert = as_text if column_type == "TEXT" else to_native_column
    return convert(combine_chunks(table[name])).to_pylist()


def _quote_names(names: list[str]) -> list[str]:
    """Quote column names. SQLite ignores their case, so a repeated name gets underscores."""
    names_by_key: dict[bytes, str] = {}
    for name in names:
        unique_name = name.replace("\0", "")
        while unique_name.encode().lower() in names_by_key:
            unique_name += "_"
        names_by_key[unique_name.encode().lower()] = unique_name
    return ['"' + name.replace('"', '""') + '"' for name in names_by_key.values()]
