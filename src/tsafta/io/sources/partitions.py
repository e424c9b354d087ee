"""Hive partitioning: a directory named `key=value` gives a field to each record under it."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, convert_json_nulls, find_name, to_json_column
from tsafta.io.reader import ParsedRows
from tsafta.io.sources.remote import HTTP_SCHEMES

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PARTITION = re.compile(r"(?<=/)(\w[\w %.-]*)=([^/]*)(?=/)")


def parse_partitions(url: str) -> dict[str, str | None]:
    """Return the percent-decoded partition keys and values in a path; none for an HTTP URL."""
    path = "" if url.startswith(HTTP_SCHEMES) else url.encode(errors="backslashreplace").decode()
    return {
        unquote(key): None if value == NULL_PARTITION else unquote(value)
        for key, value in _PARTITION.findall(path)
    }


def add_partition_fields(rows: ParsedRows, url: str, text_fields: Sequence[str]) -> ParsedRows:
    """Add a file's partition values to its records, as strings. A record's own value is kept.

    Args:
        rows: Records parsed from the file.
        url: The file's path or URL.
        text_fields: A partition key that is one of these gets the prefix `input_`.
    """
    if not rows.count or not (partitions := parse_partitions(url)):
        return rows
    columns = dict(zip(rows.fields.column_names, rows.fields.columns, strict=True))
    for key, value in partitions.items():
        name = f"input_{key}" if key in text_fields else key
        values = pa.repeat(pa.scalar(value, pa.large_string()), rows.count)
        if (existing_name := find_name(name, columns)) is None:
            columns[name] = values
        elif (
            existing_values := convert_json_nulls(as_json(columns[existing_name]))
        ).null_count and value:
            columns[existing_name] = to_json_column(pc.coalesce(existing_values, as_json(values)))
    return ParsedRows(pa.table(columns), rows.count, rows.unreadable)
