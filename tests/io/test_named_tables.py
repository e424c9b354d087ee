"""Files that hold several named tables: JSON objects, workbooks and SQLite databases."""

import json
import sqlite3
from contextlib import closing

import pytest
from reading import list_texts, open_test_reader, read_records, run_read, save_file
from support import HAUSA
from workbooks import build_workbook

from tsafta.errors import UsageError
from tsafta.io.pairs.readers import read_all_texts
from tsafta.io.sources.discovery import find_sources
from tsafta.languages.profile import find_profile

SPLITS = {"train": [{"text": text} for text in HAUSA[:2]], "test": [{"text": HAUSA[2]}]}


def create_database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("repeat_count", [1, 600])
def test_json_several_lists_requires_table(tmp_path, indent, repeat_count):
    splits = {name: records * repeat_count for name, records in SPLITS.items()}
    path = save_file(tmp_path, "in.json", json.dumps({"version": 1, **splits}, indent=indent))
    with pytest.raises(UsageError, match=r"in\.json has several lists: train, test\..*--table"):
        read_records(path)
    assert read_records(path, table="train") == splits["train"]
    assert read_records(path, table="TEST") == splits["test"]
    with pytest.raises(UsageError, match="Did you mean test"):
        read_records(path, table="tests")


def test_json_secondary_lists_are_named_and_selectable(tmp_path):
    content = {"train": SPLITS["train"] * 2, "dev": [HAUSA[3]], "extra": {"test": SPLITS["test"]}}
    path = save_file(tmp_path, "in.json", json.dumps(content))
    kept, _, report = run_read(tmp_path, path)
    assert list_texts(kept) == HAUSA[:2] * 2
    assert "not dev, extra.test" in " ".join(report["warnings"])
    assert read_records(path, table="dev") == [{"text": HAUSA[3]}]
    assert read_records(path, table="extra.test") == SPLITS["test"]


@pytest.mark.parametrize(
    "metadata",
    [{"test": []}, {"shape": [2, 1]}, {"schema": {"fields": [{"name": "text"}], "key": ["text"]}}],
)
def test_json_single_list_reads_without_warning(tmp_path, metadata):
    reader = open_test_reader(
        save_file(tmp_path, "in.json", json.dumps({**metadata, "data": SPLITS["train"]}))
    )
    assert sum(reader.parse_chunk(chunk).count for chunk in reader.iter_chunks(1 << 20)) == 2
    assert reader.warnings == []


def test_json_record_with_text_and_lists_stays_one_record(tmp_path):
    record = {"text": "Sannu", **SPLITS}
    assert read_records(save_file(tmp_path, "in.json", json.dumps(record))) == [record]


@pytest.mark.parametrize("prefix", ["", "CREATE TABLE unused (text);"])
def test_sqlite_only_view_has_rows_reads_view(tmp_path, prefix):
    path = create_database(tmp_path / "in.db", f"{prefix} CREATE VIEW pages AS SELECT 'a' text")
    assert read_records(path) == [{"text": "a"}]


def test_sqlite_symlink_reads_and_hashes_wal(tmp_path):
    path = create_database(tmp_path / "a.db", "PRAGMA journal_mode = WAL; CREATE TABLE t (text)")
    (link := tmp_path / "link.db").symlink_to(path)
    inputs = []
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        for row_count in (1, 2):
            writer.execute("INSERT INTO t VALUES ('a')")
            kept, _, report = run_read(tmp_path, link)
            assert list_texts(kept) == ["a"] * row_count
            inputs += report["inputs"]
    assert inputs[0]["sha256"] == inputs[1]["sha256"]
    assert inputs[0]["wal_sha256"] != inputs[1]["wal_sha256"]


@pytest.fixture(params=["json", "nested json", "xlsx", "sqlite"])
def multi_table_path(request, tmp_path):
    """A file with `HAUSA[:2]` in one table, `HAUSA[2]` in another, and an empty third table."""
    if request.param == "json":
        return save_file(tmp_path, "bench.json", json.dumps({**SPLITS, "dev": []}))
    if request.param == "nested json":
        content = {"train": SPLITS["train"] * 2, "extra": {"test": [HAUSA[2]], "dev": []}}
        return save_file(tmp_path, "bench.json", json.dumps(content))
    if request.param == "xlsx":
        sheets = {
            name: [["text"], *([text] for text in list_texts(records))]
            for name, records in SPLITS.items()
        }
        return save_file(tmp_path, "bench.xlsx", build_workbook(**sheets, dev=[]))
    with closing(sqlite3.connect(tmp_path / "bench.db")) as connection, connection:
        for name, records in {**SPLITS, "dev": []}.items():
            connection.execute(f"CREATE TABLE {name} (text)")
            connection.executemany(f"INSERT INTO {name} VALUES (:text)", records)
    return tmp_path / "bench.db"


def test_read_all_texts_multi_table_file_yields_every_table(multi_table_path):
    languages = find_profile("eng"), find_profile("hau")
    columns = read_all_texts(*find_sources(multi_table_path), None, languages)
    assert {text for column in columns for text in column.drop_null().to_pylist()} == {*HAUSA[:3]}


def test_exclude_multi_table_file_removes_all_tables(tmp_path, multi_table_path):
    corpus = [{"text": text} for text in HAUSA[:4]]
    kept, removed, _ = run_read(tmp_path, corpus, only="leakage", exclude=[multi_table_path])
    assert list_texts(kept) == [HAUSA[3]]
    assert [record["reason"] for record in removed] == ["contaminated"] * 3
