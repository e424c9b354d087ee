import csv
import io
import json
import random
from decimal import Decimal
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import HAUSA, build_batch, clean_records, generate_prose, write_jsonl

import tsafta
from tsafta.arrow.columns import to_json_column
from tsafta.errors import TsaftaError
from tsafta.io.json.lines_writer import encode_json_lines
from tsafta.io.writer import OutputSettings
from tsafta.io.writers import open_writer
from tsafta.pipeline import output
from tsafta.pipeline.records import build_kept_records, build_removed_records

FORMATS = ["jsonl", "csv", "parquet"]


def build_numbered_batch(texts, **fields):
    batch = build_batch(texts, **fields)
    batch.record_numbers = 1 + np.arange(len(texts))
    return batch


def to_records(table):
    return [json.loads(line) for line in bytes(encode_json_lines(table)).splitlines()]


def clean_many_files(directory, output_format):
    """Only the last file has an edit, a late field and a fraction."""
    rng = random.Random(1)
    records = [{"id": index, "text": generate_prose(rng, 30), "size": 1} for index in range(12)]
    records[-1] |= {"text": f"<p>{HAUSA[0]}</p>", "size": 0.5, "late": {"tags": ["a"]}}
    source, out = write_jsonl(directory / "in.jsonl", records), directory / "out"
    options = {"only": "noise", "workers": 1, "set": {"run.shard_bytes": 1000}}
    return out, tsafta.clean(source, "hau", out=out, format=output_format, **options)


def test_kept_records_conflicting_input_value_moves_to_input_field():
    input_values = to_json_column(['"ha"', '"h\\u0061u_Latn"', "null", None, "5"])
    input_language = to_json_column(['"Hausa"', None, None, None, None])
    batch = build_numbered_batch(
        ["a"] * 5,
        language=input_values,
        input_language=input_language,
        edits=to_json_column(["[]"] * 5),
    )
    batch.annotate("language", ["hau_Latn"] * 5)
    records = to_records(build_kept_records(batch))
    assert {record["language"] for record in records} == {"hau_Latn"}
    assert [record.get("input_language") for record in records] == ["ha", None, None, None, 5]
    assert records[0]["input_input_language"] == "Hausa"
    assert not any("input_edits" in record for record in records)


@pytest.mark.parametrize("code_count", [0, 1, 32, 33, 64, 65, 200])
def test_kept_records_any_number_of_codes_lists_every_flag_and_edit(code_count):
    codes = [f"code_{index:03}" for index in range(code_count)]
    masks = np.random.default_rng(code_count).random((code_count, 20)) < 0.3
    masks[:, 0], masks[:, 1] = True, False
    batch = build_numbered_batch(["a"] * 20)
    for code, mask in zip(codes, masks, strict=True):
        batch.flag(mask, code)
        batch.note_edit(mask, code)
    expected = [list(compress(codes, row_mask)) for row_mask in masks.T]
    records = to_records(build_kept_records(batch))
    assert [record["flags"] for record in records] == expected
    assert [record["edits"] for record in records] == expected


def test_removed_records_ids_only_writes_location_and_selected_texts():
    batch = build_numbered_batch(["a", "b", "c"], url=["x", "y", "z"])
    batch.remove([0, 2], "too_short", 1, 5)
    first, second = to_records(build_removed_records(batch, ids_only=True))
    assert first == {
        "id": "in.jsonl:1",
        "reason": "too_short",
        "findings": [{"code": "too_short", "value": 1, "limit": 5, "detail": None}],
        "location": {"file": "in.jsonl", "record": 1},
    }
    batch.write_text_mask = np.array([False, True, True])
    full_record = second | {"text": "c", "url": "z"}
    assert to_records(build_removed_records(batch, ids_only=True)) == [first, full_record]


def test_parquet_output_typed_columns_keep_their_types(tmp_path):
    input_values = {
        "id": pa.array([1, 2], pa.uint16()),
        "at": pa.array([1, 2], pa.timestamp("ns", "Africa/Lagos")),
        "price": pa.array([Decimal("1.50"), None]),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "language": pa.array([7, 8], pa.int8()),
    }
    pq.write_table(pa.table({"text": HAUSA[:2], **input_values}), tmp_path / "in.parquet")
    tsafta.clean(tmp_path / "in.parquet", "hau", out=tmp_path / "out", format="parquet", workers=1)
    input_values["input_language"] = input_values.pop("language")
    table = pq.read_table(tmp_path / "out/kept")
    assert table.select(input_values).equals(pa.table(input_values))
    assert table["language"].type == table["text"].type == pa.string()
    assert table["edits"].type == pa.list_(pa.string())


def test_parquet_output_many_files_share_one_schema(tmp_path):
    out, _ = clean_many_files(tmp_path, "parquet")
    first, *others = (pq.read_table(path) for path in sorted(out.glob("kept/*")))
    assert others
    table = pa.concat_tables([first, *others])
    assert table.column_names == ["id", "text", "size", "late", "edits", "flags"]
    assert table["id"].to_pylist() == list(range(12))
    assert table["late"].to_pylist()[-2:] == [None, {"tags": ["a"]}]


def test_csv_output_many_files_share_one_header(tmp_path):
    out, _ = clean_many_files(tmp_path, "csv")
    rows = []
    for path in sorted(out.glob("kept/*")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows += csv.DictReader(file)
    assert [row["late"] for row in rows] == [""] * 11 + ['{"tags": ["a"]}']


def test_parquet_output_mixed_ids_and_texts_have_no_json_quotes(tmp_path):
    records = [{"id": 7, "text": 5}, {"text": "gajere"}]
    clean_records(tmp_path, records, format="parquet", only="quality")
    removed = pq.read_table(tmp_path / "out/removed", columns=["id", "text"])
    assert removed.to_pydict() == {"id": ["7", "in.jsonl:2"], "text": ["5", "gajere"]}


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_kept_directory_late_field_loads_in_datasets(tmp_path, output_format):
    datasets = pytest.importorskip("datasets")
    out, _ = clean_many_files(tmp_path, output_format)
    loaded = datasets.load_dataset(str(out / "kept"), split="train", cache_dir=tmp_path / "cache")
    assert len(loaded) == 12
    assert (loaded[-1]["edits"], loaded[-1]["late"]) == (["markup"], {"tags": ["a"]})


def test_jsonl_output_late_field_declares_types_for_datasets(tmp_path):
    out, _ = clean_many_files(tmp_path, "jsonl")
    content = (out / output.DATASETS_TYPES_PATH).read_bytes()
    assert json.loads(content)["dataset_info"]["features"][2:5] == [
        {"name": "size", "dtype": "float64"},
        {"name": "late", "struct": [{"name": "tags", "list": {"dtype": "string"}}]},
        {"name": "edits", "list": {"dtype": "string"}},
    ]
    clean_records(tmp_path, HAUSA, only="noise")
    assert [path.name for path in (out / "kept").iterdir()] == ["part-00000.jsonl"]


@pytest.mark.parametrize("output_format", FORMATS)
@pytest.mark.parametrize("fault", ["record lost", "field lost", "truncated"])
def test_output_check_corrupt_file_is_not_published(tmp_path, monkeypatch, output_format, fault):
    writer_type = type(open_writer(OutputSettings(format=output_format)))
    write = writer_type.write

    def write_corrupt_file(self, table, file, schema=None):
        changed = {"record lost": table[1:], "field lost": table.drop_columns("text")}
        write(self, changed.get(fault, table), buffer := io.BytesIO())
        file.write(buffer.getvalue()[: -40 if fault == "truncated" else None])

    monkeypatch.setattr(writer_type, "write", write_corrupt_file)
    with pytest.raises(TsaftaError, match="check of the output failed"):
        clean_records(tmp_path, HAUSA, format=output_format, only="noise")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".tsafta"]
