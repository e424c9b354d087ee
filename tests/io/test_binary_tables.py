"""Arrow, Parquet and workbook files as other programs write them, and the limits on their size."""

import datetime
import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import list_texts, open_test_reader, read_records, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.decoded_size import ExpansionGuard
from tsafta.io.parquet import sizes

LONG_TEXT = "a" * 900_000
ROW_COUNT = 20_000


def build_repeated_text(row_count=ROW_COUNT, text=LONG_TEXT):
    return pa.DictionaryArray.from_arrays(np.zeros(row_count, np.int32), [text])


def build_repeated_view():
    _, view, data = pa.array([LONG_TEXT], pa.string_view()).buffers()
    views = pa.py_buffer(view.to_pybytes()[:16] * ROW_COUNT)
    return pa.Array.from_buffers(pa.string_view(), ROW_COUNT, [None, views, data])


def write_arrow(directory, table):
    with pa.ipc.new_file(directory / "in.arrow", table.schema) as writer:
        writer.write_table(table)
    return directory / "in.arrow"


def write_parquet(directory, table, **options):
    pq.write_table(table, directory / "in.parquet", compression="zstd", **options)
    return directory / "in.parquet"


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def write_xlsx(directory, rows, shared_text="text"):
    types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relationship = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
    members = {
        "xl/workbook.xml": '<workbook xmlns:r="r"><sheets><sheet name="a" r:id="a"/></sheets></workbook>',
        "_rels/.rels": relationship.format(types, "officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relationship.format(types, "worksheet", "worksheets/a.xml"),
        "xl/worksheets/a.xml": f"\ufeff<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst><si><t>text</t></si><si><t>{shared_text}</t></si></sst>",
    }
    return write_zip(directory / "in.xlsx", members)


def write_ods(directory, rows):
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f'<office:document-content><table:table table:name="a">{rows}</table:table></office:document-content>',
    }
    return write_zip(directory / "in.ods", members)


def build_ods_row(text, row_count=1, column_count=1):
    value_type = 'office:value-type="string"' if text else ""
    return (
        f'<table:table-row table:number-rows-repeated="{row_count}">'
        f'<table:table-cell {value_type} table:number-columns-repeated="{column_count}">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row>"
    )


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
@pytest.mark.parametrize("method", ["write_ipc", "write_ipc_stream"])
def test_arrow_file_from_polars_gives_all_values(tmp_path, method, compression):
    records = [{"text": text, "topic": "noma", "meta": {"tags": [text]}} for text in HAUSA]
    frame = pl.DataFrame(records).with_columns(pl.col("topic").cast(pl.Categorical))
    getattr(frame, method)(tmp_path / "in.arrow", compression=compression)
    assert read_records(tmp_path / "in.arrow", chunk_size=1000) == records
    content = (tmp_path / "in.arrow").read_bytes()
    assert read_records(save_file(tmp_path, "in.arrow.gz", gzip.compress(content))) == records
    assert read_records(io.BytesIO(content)) == records


def test_arrow_views_are_chunked_by_their_own_size(tmp_path):
    texts = [f"{index:0500}" for index in range(4000)]
    pl.DataFrame({"text": texts, "tags": [[text] for text in texts]}).write_ipc(
        tmp_path / "a.arrow"
    )
    chunks = list(open_test_reader(tmp_path / "a.arrow").iter_chunks(1 << 20))
    assert len(chunks) == 4
    assert sum(chunk.get_total_buffer_size() for chunk in chunks) < 5 << 20


UNION_CODES = pa.array([0, 1], pa.int8())


@pytest.mark.parametrize("row_count", [0, 2])
@pytest.mark.parametrize(
    "column",
    [
        pa.nulls(2),
        pa.array([None, ["a"]], pa.list_(pa.string_view(), 1)),
        pa.array([[("a", "b")], None], pa.map_(pa.string_view(), pa.string_view())),
        pa.array([[], None], pa.list_(pa.string_view())),
        pa.array([None, None], pa.dictionary(pa.int8(), pa.string())),
        pa.array([b"x" * 16, None], pa.uuid()),
        pa.UnionArray.from_sparse(UNION_CODES, [pa.array(["a", "b"]), pa.array([1, 2])]),
        pa.UnionArray.from_dense(
            UNION_CODES, pa.array([0, 0], pa.int32()), [pa.array(["a"]), pa.array([1])]
        ),
    ],
    ids=lambda column: str(column.type),
)
def test_arrow_any_type_keeps_its_values(tmp_path, column, row_count):
    batch = pa.record_batch({"a": column})[:row_count]
    with pa.ipc.new_file(tmp_path / "in.arrow", batch.schema) as writer:
        writer.write_batch(batch)
    chunks = open_test_reader(tmp_path / "in.arrow").iter_chunks(1)
    assert [row for chunk in chunks for row in chunk.to_pylist()] == batch.to_pylist()


def test_parquet_int96_dates_do_not_overflow(tmp_path):
    dates = [datetime.datetime(9999, 12, 31, 23, 59, 59, 999999), datetime.datetime(1, 1, 1)]
    table = pa.table({"text": HAUSA[:2], "until": dates})
    path = write_parquet(tmp_path, table, use_deprecated_int96_timestamps=True, store_schema=False)
    assert [record["until"] for record in read_records(path)] == [
        date.isoformat() for date in dates
    ]


def test_xlsx_error_cells_keep_their_text(tmp_path):
    errors = ["#N/A", "#DIV/0!", "#NAME?"]
    rows = "".join(f'<row><c t="e"><v>{error}</v></c></row>' for error in errors)
    assert (
        list_texts(read_records(write_xlsx(tmp_path, f'<row><c t="s"><v>0</v></c></row>{rows}')))
        == errors
    )


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "xlsx", "ods", "sqlite", "warc", "pq.gz"])
def test_binary_format_empty_file_is_refused(tmp_path, suffix):
    with pytest.raises(UsageError, match=f"in.{suffix} is empty"):
        open_test_reader(save_file(tmp_path, f"in.{suffix}", b""))


REPEATED_COLUMNS = {
    "dictionary": build_repeated_text,
    "list of dictionary": lambda: pa.ListArray.from_arrays([0, ROW_COUNT], build_repeated_text()),
    "struct of dictionary": lambda: pa.StructArray.from_arrays([build_repeated_text()], ["a"]),
    "dictionary of list of dictionary": lambda: pa.DictionaryArray.from_arrays(
        np.zeros(200, np.int32), pa.ListArray.from_arrays([0, 100], build_repeated_text(100))
    ),
    "view": build_repeated_view,
    "run ends": lambda: pa.RunEndEncodedArray.from_arrays([ROW_COUNT], [LONG_TEXT]),
    "list view": lambda: pa.ListViewArray.from_arrays(
        [0] * ROW_COUNT, [1] * ROW_COUNT, pa.array([LONG_TEXT])
    ),
    "row count": lambda: pa.RunEndEncodedArray.from_arrays([2**31 - 1], [1]),
}


@pytest.mark.parametrize("name", REPEATED_COLUMNS)
def test_arrow_repeated_values_are_refused_before_decoding(tmp_path, name):
    path = write_arrow(tmp_path, pa.table({"text": REPEATED_COLUMNS[name]()}))
    with pytest.raises(UsageError, match=r"over 1 GB and over 200 times its size, the limit"):
        next(open_test_reader(path).iter_chunks(1 << 20))


@pytest.mark.parametrize("store_schema", [False, True])
@pytest.mark.parametrize("name", list(REPEATED_COLUMNS)[:3])
def test_parquet_repeated_values_are_refused_before_decoding(tmp_path, name, store_schema):
    table = pa.table({"text": REPEATED_COLUMNS[name]()})
    reader = open_test_reader(write_parquet(tmp_path, table, store_schema=store_schema))
    for read_file in (lambda: next(reader.iter_chunks(1 << 20)), lambda: reader.read_part([0])):
        with pytest.raises(UsageError, match="the limit"):
            read_file()


def test_arrow_row_of_repeated_values_meets_the_record_limit(tmp_path):
    column = pa.ListArray.from_arrays([0, 200], build_repeated_text(200))
    with pytest.raises(UsageError, match="a record of over 128 MB"):
        read_records(write_arrow(tmp_path, pa.table({"text": column})))


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 100},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
def test_parquet_unscanned_repeats_count_towards_the_limit(tmp_path, monkeypatch, options):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 1 << 20)
    path = write_parquet(tmp_path, pa.table({"text": ["a" * 10_000] * 500}), **options)
    with pytest.raises(UsageError, match="the limit"):
        read_records(path)


@pytest.mark.parametrize("dictionary_bytes", [1 << 10, 1 << 20])
def test_parquet_scanned_columns_are_read_unchanged(tmp_path, monkeypatch, dictionary_bytes):
    monkeypatch.setattr(sizes, "MAX_BATCH_BYTES", 1 << 16)
    records = [
        {"text": f"{index}", "tags": ["a"] * (index % 3), "meta": {"a": None, "b": HAUSA[0]}}
        for index in range(7000)
    ]
    table = pa.Table.from_pylist(records)
    table = table.append_column("map", pa.array([[("a", "b")]] * 7000, pa.map_("string", "string")))
    path = write_parquet(tmp_path, table, dictionary_pagesize_limit=dictionary_bytes)
    assert read_records(path) == [record | {"map": {"a": "b"}} for record in records]


def test_parquet_one_long_value_among_short_ones_is_read(tmp_path):
    texts = [LONG_TEXT, *["b"] * ROW_COUNT]
    assert list_texts(read_records(write_parquet(tmp_path, pa.table({"text": texts})))) == texts


@given(st.lists(st.none() | st.lists(st.none() | st.text("aƙ", max_size=20))), st.integers(0, 3))
def test_measure_batch_any_layout_gives_the_decoded_size(rows, offset):
    plain = pa.array(rows, pa.list_(pa.string()))
    values = plain.values
    expected = [len("".join(filter(None, row or [])).encode()) for row in rows[offset:]]
    for layout in (
        values,
        values.dictionary_encode(),
        values.cast(pa.string_view()),
        pa.compute.run_end_encode(values),
    ):
        batch = pa.record_batch({"a": pa.ListArray.from_arrays(plain.offsets, layout)})[offset:]
        prefix_sum = ExpansionGuard("a", 0).measure_batch(batch)
        # Each column counts one byte more for each row.
        assert (np.diff(prefix_sum(np.arange(len(batch) + 1))) - 1).tolist() == expected


@pytest.mark.parametrize(
    "rows",
    [
        '<row><c t="s"><v>1</v></c></row>' * ROW_COUNT,
        '<row><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row>',
    ],
    ids=["shared string", "distant cells"],
)
def test_xlsx_large_in_memory_is_refused(tmp_path, rows):
    with pytest.raises(UsageError, match="1 GB, the limit"):
        open_test_reader(write_xlsx(tmp_path, rows, LONG_TEXT))


def test_xlsx_long_string_and_distant_formatted_cell_are_read(tmp_path):
    rows = '<row><c t="s"><v>0</v></c></row>' * 2000 + '<row><c t="s"><v>1</v></c></row>'
    path = write_xlsx(tmp_path, f'{rows}<row><c r="XFD1048576" s="1"/></row>', f"ƙ{LONG_TEXT}")
    assert list_texts(read_records(path))[-1] == f"ƙ{LONG_TEXT}"


@pytest.mark.parametrize(
    "rows",
    [
        build_ods_row(LONG_TEXT, row_count=ROW_COUNT),
        build_ods_row(LONG_TEXT, column_count=2000),
        build_ods_row("a", 1_000_000, 1000),
        build_ods_row('<text:s text:c="2000000000"/>'),
        build_ods_row("a") + build_ods_row("", 1_000_000) + build_ods_row("a", 1, 1000),
    ],
    ids=["rows", "columns", "cells", "spaces", "gap"],
)
def test_ods_large_in_memory_is_refused(tmp_path, rows):
    with pytest.raises(UsageError, match="1 GB, the limit"):
        open_test_reader(write_ods(tmp_path, rows))


def test_ods_trailing_empty_cells_are_not_counted(tmp_path):
    rows = build_ods_row("text") + build_ods_row(HAUSA[0], 2) + build_ods_row("", 1048573, 16384)
    assert list_texts(read_records(write_ods(tmp_path, rows))) == [HAUSA[0]] * 2
