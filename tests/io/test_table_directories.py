"""Directories that Spark, Hive and Delta Lake write, and files that a directory's input omits."""

import json

import fsspec
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from reading import run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io.sources.discovery import find_sources


def list_names(inputs):
    return [source.name for source in find_sources(inputs)]


@pytest.mark.parametrize("file_format", ["parquet", "csv", "arrow"])
def test_partitions_written_by_arrow_become_fields(tmp_path, file_format):
    table = pa.table(
        {"text": HAUSA[:3], "license": ["CC BY/4.0", "a=ƙ%", None], "shard": ["007"] * 3}
    )
    options = {"partitioning": ["license", "shard"], "partitioning_flavor": "hive"}
    ds.write_dataset(table, tmp_path / "in", format=file_format, **options)
    kept, _, _ = run_read(tmp_path, tmp_path / "in")
    actual = {record["text"]: (record.get("license"), record["shard"]) for record in kept}
    assert actual == {row["text"]: (row["license"], "007") for row in table.to_pylist()}


def test_partitions_explicit_file_fills_missing_values(tmp_path):
    lines = '{"text": "a", "license": "MIT"}\n{"text": "b"}\n'
    path = save_file(tmp_path, "license=CC0-1.0/text=raw/batch/a.jsonl", lines)
    kept, _, _ = run_read(tmp_path, path)
    assert [(record["text"], record["license"], record["input_text"]) for record in kept] == [
        ("a", "MIT", "raw"),
        ("b", "CC0-1.0", "raw"),
    ]


@pytest.mark.parametrize(
    "name", ["notice.txt", "Authors.md", "readme.jsonl", "robots.txt", "_temporary/0/part.parquet"]
)
def test_find_sources_skipped_readable_file_is_named(tmp_path, name):
    save_file(tmp_path, name, "a")
    with pytest.raises(UsageError, match=name):
        find_sources(tmp_path)
    save_file(tmp_path, "a.txt", "a")
    (source,) = find_sources(tmp_path)
    assert source.name == "a.txt"
    assert name in source.warnings[0]
    assert len(find_sources(tmp_path / name)) == 1


def write_commit(directory, version, *actions):
    save_file(directory, f"_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


@pytest.fixture
def delta_table(tmp_path):
    for name in ("old", "new b", "same", "uncommitted", "_change_data/cdc"):
        save_file(tmp_path, f"{name}.parquet", "PAR1")
    write_commit(tmp_path, 0, {"add": {"path": "old.parquet"}}, {"add": {"path": "same.parquet"}})
    write_commit(
        tmp_path,
        1,
        {"add": {"path": "new%20b.parquet"}},
        {"add": {"path": "same.parquet"}},
        {"remove": {"path": "same.parquet"}},
        {"remove": {"path": "old.parquet"}},
    )
    return tmp_path


@pytest.mark.parametrize("pattern", ["", "/*.parquet", "/**/*.parquet"])
def test_delta_table_gives_the_latest_version(delta_table, pattern):
    assert list_names(f"{delta_table}{pattern}") == ["new b.parquet", "same.parquet"]
    assert "old.parquet" in find_sources(f"{delta_table}{pattern}")[0].warnings[0]


@pytest.mark.parametrize("pattern", ["", "/*.parquet"])
def test_delta_table_in_an_object_store_gives_the_latest_version(delta_table, pattern):
    url = f"memory://{delta_table.name}"
    fsspec.filesystem("memory").put(str(delta_table), url, recursive=True)
    assert list_names(url + pattern) == ["new b.parquet", "same.parquet"]


def test_delta_table_named_file_is_read_with_a_warning(delta_table):
    (source,) = find_sources(delta_table / "old.parquet")
    assert "may hold deleted rows" in source.warnings[0]


def test_delta_table_expired_commits_need_a_checkpoint(delta_table):
    (delta_table / f"_delta_log/{0:020}.json").unlink()
    with pytest.raises(UsageError, match="missing commits"):
        find_sources(delta_table)
    checkpoint = pa.table({"add": [{"path": "old.parquet"}, {"path": "uncommitted.parquet"}, None]})
    pq.write_table(checkpoint, delta_table / f"_delta_log/{0:020}.checkpoint.parquet")
    assert list_names(delta_table) == ["new b.parquet", "same.parquet", "uncommitted.parquet"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (
            {"add": {"path": "same.parquet", "deletionVector": {"cardinality": 1}}},
            "deletion vectors",
        ),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "column mapping"),
        ({"add": {"path": "s3://bucket/a.parquet"}}, "absolute paths"),
        ([], "Cannot read"),
    ],
)
def test_delta_table_unsupported_feature_is_refused(delta_table, action, message):
    write_commit(delta_table, 2, action)
    with pytest.raises(UsageError, match=message):
        find_sources(delta_table)
