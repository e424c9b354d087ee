"""Shared helpers for reader tests."""

import json

from support import read_jsonl

import tsafta
from tsafta.arrow.columns import as_json
from tsafta.io.reader import ReadSettings
from tsafta.io.registry import open_reader
from tsafta.io.sources.discovery import find_sources


def save_file(directory, name, content):
    path = directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def open_test_reader(inputs, **settings):
    (source,) = find_sources(inputs)
    return open_reader(source, ReadSettings(**settings))


def parse_records(reader, chunks):
    """Return each record as a dict, and each unreadable record as its raw line."""
    records = []
    for rows in map(reader.parse_chunk, chunks):
        columns = {
            name: as_json(rows.fields[name]).to_pylist() for name in rows.fields.column_names
        }
        for row in range(rows.count):
            values = {
                name: json.loads(column[row]) for name, column in columns.items() if column[row]
            }
            records.append(rows.unreadable[row].raw if row in rows.unreadable else values)
    return records


def read_records(inputs, chunk_size=1 << 20, **settings):
    reader = open_test_reader(inputs, **settings)
    return parse_records(reader, reader.iter_chunks(chunk_size))


def run_read(directory, inputs, shard_bytes=8 << 20, **options):
    """Run the `read` step of the pipeline. Return the kept and removed records and the report."""
    output_directory = directory / "out"
    settings = {"run.shard_bytes": shard_bytes, **options.pop("set", {})}
    options = {"only": "read", "workers": 1, "overwrite": True, "set": settings, **options}
    report = tsafta.clean(inputs, "hau", out=output_directory, **options)
    return read_jsonl(output_directory / "kept"), read_jsonl(output_directory / "removed"), report


def list_texts(records):
    return [record["text"] for record in records]
