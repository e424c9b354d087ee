import datetime
import gzip
import sqlite3
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather
from reading import list_texts, open_test_reader, read_records, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io.reader import estimate_chunk_weight

TABLE = pa.table(
    {
        "text": HAUSA,
        "day": [datetime.date(2024, 3, 5)] * 8,
        "score": pa.array(range(8), pa.uint8()),
        "topic": pa.array(["noma", "kasuwa"] * 4).dictionary_encode(),
        "meta": [{"tags": ["a"], "body": text} for text in HAUSA],
    }
)


def write_parquet(directory, table, **options):
    pq.write_table(table, directory / "in.parquet", **options)
    return directory / "in.parquet"


def test_parquet_reader_parts_and_chunks_keep_types(tmp_path):
    reader = open_test_reader(write_parquet(tmp_path, TABLE, row_group_size=2))
    parts = reader.plan_parts(1000)
    assert len(parts) > 1
    for chunks in (map(reader.read_part, parts), reader.iter_chunks(500)):
        table = pa.concat_tables(reader.parse_chunk(chunk).fields for chunk in chunks)
        assert table.schema.types == pq.read_schema(tmp_path / "in.parquet").types
        assert table.to_pylist() == TABLE.to_pylist()


@pytest.mark.parametrize("texts", [["a"] * 50_000, ["a" * 10_000] * 1000])
def test_parquet_reader_large_row_group_is_chunked(tmp_path, texts):
    reader = open_test_reader(write_parquet(tmp_path, pa.table({"text": texts})))
    assert reader.plan_parts(1 << 18) is None
    assert max(map(estimate_chunk_weight, reader.iter_chunks(1 << 18))) < 1 << 19


def test_parquet_reader_binary_text_and_duplicate_names_are_converted(tmp_path):
    table = pa.table([["ɗaya".encode(), b"caf\xe9"], [1, 2], [3, 4]], ["text", "n", "n"])
    assert read_records(write_parquet(tmp_path, table)) == [
        {"text": "ɗaya", "n": 1, "n_2": 3},
        "caf\\xe9",
    ]


def test_parquet_reader_nested_text_field_is_read(tmp_path):
    kept, _, _ = run_read(tmp_path, write_parquet(tmp_path, TABLE), text_field="meta.body")
    assert [record["meta.body"] for record in kept] == HAUSA


def test_parquet_reader_empty_table_reads_zero_records(tmp_path):
    assert run_read(tmp_path, write_parquet(tmp_path, TABLE[:0]))[2]["read"] == 0


@pytest.mark.parametrize("shard_bytes", [300, 1 << 20])
def test_read_compressed_parquet_and_feather_returns_all_rows(tmp_path, shard_bytes):
    compressed_path = save_file(
        tmp_path,
        "a.parquet.gz",
        gzip.compress(write_parquet(tmp_path, TABLE, row_group_size=1).read_bytes()),
    )
    feather.write_feather(TABLE, tmp_path / "b.feather", chunksize=3)
    assert (
        list_texts(run_read(tmp_path, [compressed_path, tmp_path / "b.feather"], shard_bytes)[0])
        == HAUSA * 2
    )


def create_database(directory, script):
    path = directory / "data" / "my #1?.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_sqlite_reader_special_names_and_mixed_types_are_read(tmp_path):
    path = create_database(
        tmp_path,
        """PRAGMA journal_mode = WAL; CREATE TABLE empty (a); CREATE TABLE "a ""b""; --" (text, year);
        INSERT INTO "a ""b""; --" VALUES ('ɗaya', 2020), (CAST(x'e9' AS TEXT), 1), (x'6162', 'bara'), (NULL, 0.5);""",
    )
    before = path.read_bytes()
    expected = [
        {"text": "ɗaya", "year": 2020},
        "\\xe9",
        {"text": "ab", "year": "bara"},
        {"year": 0.5},
    ]
    assert read_records(path) == read_records(path, chunk_size=1) == expected
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_sqlite_reader_several_tables_requires_table_setting(tmp_path):
    path = create_database(
        tmp_path,
        "CREATE TABLE kano AS SELECT 'a' text; CREATE TABLE zaria AS SELECT 'b' text; CREATE VIEW both AS SELECT * FROM kano UNION SELECT * FROM zaria",
    )
    assert list_texts(read_records(path, table="Zaria")) == ["b"]
    assert list_texts(read_records(path, table="both")) == ["a", "b"]
    with pytest.raises(UsageError, match=r"kano, zaria.*--table"):
        read_records(path)
    with pytest.raises(UsageError, match="no table"):
        read_records(path, table="kano; DROP TABLE kano")


def test_sqlite_reader_open_wal_returns_latest_rows(tmp_path):
    path = create_database(tmp_path, "PRAGMA journal_mode = WAL; CREATE TABLE pages (text)")
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO pages VALUES ('a')")
        assert read_records(path) == [{"text": "a"}]
