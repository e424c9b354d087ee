"""Differential tests of the CSV and JSON parsers, and the CSV writer, against `csv` and `json`."""

import csv
import io
import json
from itertools import pairwise

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from reading import read_records

from tsafta.io.csv.parser import Dialect, split_cells
from tsafta.io.writer import OutputSettings
from tsafta.io.writers import open_writer

CELLS = st.text('aɗ ",;\t\r\n', max_size=8)
SEPARATORS = st.sampled_from(",;\t")
CHUNK_SIZES = st.sampled_from([1, 17, 1 << 20])
STRINGS = st.text('aɗ😀 "\\/,:[]{}\n\0\u2028', max_size=8)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | STRINGS,
    lambda items: st.lists(items, max_size=3) | st.dictionaries(STRINGS, items, max_size=3),
    max_leaves=6,
)
# With a `text` field, a single object is a record and not a table.
RECORDS = st.lists(
    st.builds(
        lambda text, fields: {"text": text} | fields,
        STRINGS,
        st.dictionaries(STRINGS, JSON_VALUES, max_size=3),
    ),
    min_size=1,
    max_size=5,
)


def list_rows(cells):
    values = cells.values.to_pylist()
    return [values[start:end] for start, end in pairwise(cells.row_offsets)]


def trim_rows(rows):
    """Drop trailing blank cells and blank rows, as `split_cells` does."""
    for row in rows:
        while row and not row[-1].strip(" "):
            row.pop()
    return list(filter(None, rows))


@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=5),
    separator=SEPARATORS,
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_split_cells_valid_csv_matches_csv_module(rows, separator, quoting):
    csv.writer(file := io.StringIO(newline=""), delimiter=separator, quoting=quoting).writerows(
        rows
    )
    file.seek(0)
    expected = trim_rows(list(csv.reader(file, delimiter=separator)))
    dialect = Dialect(ord(separator), 3, may_have_stray_quotes=False)
    assert list_rows(split_cells(file.getvalue().encode(), dialect)) == expected


@given(text=st.text('aɗ ",\t\n', max_size=40))
def test_split_cells_without_quoting_matches_csv_module(text):
    expected = trim_rows(list(csv.reader(io.StringIO(text), quoting=csv.QUOTE_NONE)))
    assert list_rows(split_cells(text.encode(), Dialect(ord(","), has_quoting=False))) == expected


@given(lines=st.lists(CELLS, max_size=6), separator=SEPARATORS, split_index=st.integers(0, 6))
def test_split_cells_malformed_input_keeps_letters_for_any_chunking(lines, separator, split_index):
    encoded = [f"{line}\n".encode() for line in lines]
    text, dialect = b"".join(encoded), Dialect(ord(separator), 2)
    rows = list_rows(split_cells(text, dialect))
    assert sum(cell.count("a") for row in rows for cell in row) == text.count(b"a")
    head = split_cells(b"".join(encoded[:split_index]), dialect, is_final=False)
    assert list_rows(head) + list_rows(split_cells(text[head.end :], dialect)) == rows


@given(texts=st.lists(st.none() | CELLS.map("a".__add__), min_size=1, max_size=5))
def test_csv_writer_any_text_matches_csv_module(texts):
    table = pa.table({'a,"b"': pa.array(texts, pa.large_string()), "n": [-1] * len(texts)})
    open_writer(OutputSettings(format="csv")).write(table, file := io.BytesIO())
    rows = list(csv.reader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline="")))
    assert rows == [table.column_names, *([text or "", "-1"] for text in texts)]


@given(records=RECORDS, ensure_ascii=st.booleans(), chunk_size=CHUNK_SIZES)
def test_json_lines_reader_any_records_match_json_module(records, ensure_ascii, chunk_size):
    lines = [json.dumps(record, ensure_ascii=ensure_ascii) for record in records]
    assert read_records(io.StringIO("\n".join(lines)), chunk_size) == list(map(json.loads, lines))


@given(
    records=RECORDS,
    indent=st.sampled_from([None, 0, 2, "\t"]),
    ensure_ascii=st.booleans(),
    is_wrapped=st.booleans(),
    chunk_size=CHUNK_SIZES,
)
def test_json_document_reader_any_array_matches_json_module(
    records, indent, ensure_ascii, is_wrapped, chunk_size
):
    array = json.dumps(records, indent=indent, ensure_ascii=ensure_ascii)
    document = f'{{"version": 1, "data": {array}}}' if is_wrapped else array
    assert read_records(io.StringIO(document), chunk_size) == json.loads(array)
