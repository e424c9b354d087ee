"""The SQLite reader. Databases are opened read-only."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from tsafta.arrow.columns import find_name, to_json_column
from tsafta.errors import UsageError, suggest_choice
from tsafta.io import limits
from tsafta.io.arrow_tables import TableReader
from tsafta.io.reader import ReadSettings, group_by_weight
from tsafta.io.sources.in_memory import encode_json_value
from tsafta.io.sources.source import Source


class _Text(bytes):
    """A TEXT value as stored: SQLite does not check that it is UTF-8."""


_ARROW_TYPES = {
    _Text: pa.large_binary(),
    bytes: pa.large_binary(),
    int: pa.int64(),
    float: pa.float64(),
}


class SqliteReader(TableReader):
    """Reads the table or view that `read.table` names, or else the only one with rows."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        with _open_database(source) as database:
            self.table = self._choose_table(database)

    @classmethod
    def list_table_names(cls, source: Source, settings: ReadSettings) -> list[str]:
        with _open_database(source) as database:
            return _list_nonempty_tables(database)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        with _open_database(self.source) as database:
            rows = _select_rows(database, self.table)
            names = [column[0] for column in rows.description]
            limits.check_field_count(len(names), self.source.name)
            for group in group_by_weight(
                ((row, _estimate_row_size(row)) for row in rows), chunk_size
            ):
                yield pa.table(
                    [_build_column(values) for values in zip(*group, strict=True)], names
                )

    def _choose_table(self, database: sqlite3.Connection) -> str:
        file_name, requested_table = self.source.name, self.settings.table
        names = [*_list_names(database, "table"), *_list_names(database, "view")]
        if not names:
            raise UsageError(f"{file_name} has no table or view.")
        if requested_table:
            if match := find_name(requested_table, names):
                return match
            raise UsageError(
                f"{file_name} has no table {requested_table!r}. "
                + suggest_choice(requested_table, names)
            )
        candidates = _list_nonempty_tables(database) or names[:1]
        if len(candidates) == 1:
            return candidates[0]
        raise UsageError(
            f"{file_name} has several tables: {', '.join(candidates)}. Name one with --table."
        )


@contextmanager
def _open_database(source: Source) -> Iterator[sqlite3.Connection]:
    with source.wrap_read_errors(sqlite3.Error):
        # The WAL and journal are next to a symlink's target.
        path = source.get_local_path().resolve()
        # In WAL mode a read-only connection creates sidecar files, unless `immutable` is set.
        is_immutable = not any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
        uri = f"{path.as_uri()}?mode=ro&immutable={is_immutable:d}"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limits.MAX_RECORD_BYTES)
            database.text_factory = _Text
            yield database


def _list_names(database: sqlite3.Connection, object_type: str) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = ? AND name NOT GLOB 'sqlite_*' ORDER BY 1"
    return [name.decode(errors="replace") for (name,) in database.execute(query, [object_type])]


def _list_nonempty_tables(database: sqlite3.Connection) -> list[str]:
    """Return the tables that have rows or, if there are none, the views that have rows."""
    for object_type in ("table", "view"):
        names = _list_names(database, object_type)
        if nonempty := [name for name in names if _select_rows(database, name).fetchone()]:
            return nonempty
    return []


def _select_rows(database: sqlite3.Connection, table: str) -> sqlite3.Cursor:
    quoted = table.replace('"', '""')
    return database.execute(f'SELECT * FROM "{quoted}" NOT INDEXED')  # in rowid order


def _estimate_row_size(row: Sequence[Any]) -> int:
    return sum([len(value) if isinstance(value, bytes) else 8 for value in row])


def _build_column(values: Sequence[Any]) -> pa.Array:
    """Build an Arrow column; a JSON column if SQLite's dynamic typing mixes value types."""
    value_types = set(map(type, values)) - {type(None)}
    if len(value_types) > 1 and not value_types <= {_Text, bytes}:
        decoded = [
            value.decode(errors="replace") if type(value) is _Text else value for value in values
        ]
        return to_json_column(list(map(encode_json_value, decoded)))
    column = pa.array(values, _ARROW_TYPES[next(iter(value_types))] if value_types else pa.null())
    return column.view(pa.large_string()) if _Text in value_types else column
