"""Reads the record files of a finished run, with the values that were written to them."""

import io
import re
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc
from xopen import xopen

from tsafta.io.csv.writer import FORMULA
from tsafta.io.json.lines_reader import JsonLinesReader
from tsafta.io.reader import ParsedRows, Reader, ReadSettings
from tsafta.io.registry import open_reader
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.source import Source
from tsafta.runtime.storage import Storage

CHUNK_BYTES = 64 << 20  # more than most part files
# `--format lines` also writes files whose extension is a language code.
RECORD_FILE = re.compile(
    r"(kept|removed)/(.+/)?part-\d+\.(jsonl|parquet|csv|tsv|sqlite)(\.gz|\.zst)?"
)


def list_part_files(files: list[str], partition: str) -> list[str]:
    """Return the record files of `partition` among the `files` of a report."""
    return [name for name in files if (m := RECORD_FILE.fullmatch(name)) and m[1] == partition]


def find_part_source(run: Storage, name: str) -> Source:
    """Return the file `name` of a run as an input."""
    path = run.get_path(name)
    return find_sources(path if run.is_local else run.filesystem.unstrip_protocol(path))[0]


def open_part_reader(source: Source) -> Reader:
    """Open a part file. `open_reader` alone can take a single JSON record for a document."""
    create_reader = JsonLinesReader if ".jsonl" in PurePath(source.name).suffixes else open_reader
    return create_reader(source, ReadSettings())


def read_part_file(run: Storage, name: str) -> list[ParsedRows]:
    """Parse the file `name` of a run."""
    match = RECORD_FILE.fullmatch(name)
    if match and match[3] in ("csv", "tsv"):
        table = _read_delimited_file(run.read(name), is_csv=match[3] == "csv")
        return [ParsedRows(table, len(table))]
    reader = open_part_reader(find_part_source(run, name))
    if name.endswith(".jsonl"):  # it holds complete UTF-8 lines of one shard, so it is one chunk
        return [reader.parse_chunk(run.read(name))]
    return [rows for rows in map(reader.parse_chunk, reader.iter_chunks(CHUNK_BYTES)) if rows.count]


def _read_delimited_file(content: bytes, is_csv: bool) -> pa.Table:
    """Parse the writers' known dialect. The readers of inputs would have to guess it."""
    from pyarrow import csv

    with xopen(io.BytesIO(content), "rb", threads=0) as stream:
        buffer = pa.py_buffer(stream.read())
    read_options = csv.ReadOptions(use_threads=False, block_size=len(buffer) + 1)
    parse_options = csv.ParseOptions(delimiter="\t", quote_char=False)
    if is_csv:
        parse_options = csv.ParseOptions(newlines_in_values=True)
    names = csv.open_csv(buffer, read_options, parse_options).schema.names
    types = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()))
    table = csv.read_csv(buffer, read_options, parse_options, types)
    return pa.table(list(map(_unescape_formulas, table.columns)), names) if is_csv else table


def _unescape_formulas(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_escaped = pc.and_(pc.starts_with(cells, "'"), pc.match_substring_regex(cells, FORMULA))
    return pc.if_else(is_escaped, pc.utf8_slice_codeunits(cells, 1), cells)
