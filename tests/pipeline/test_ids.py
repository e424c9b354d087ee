"""Ids that are personal data or collide across inputs, and the fields that refer to them."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pairs import PAIRS, audit_files
from support import HAUSA, clean_records, generate_prose, read_jsonl, read_output_bytes, write_jsonl

import tsafta
from tsafta.runtime.scheduler import Scheduler

SELECTED_STEPS = "exact_duplicates,privacy"


def clean_inputs(directory, inputs, output_name="out", **options):
    paths = [write_jsonl(directory / f"{index}.jsonl", rows) for index, rows in enumerate(inputs)]
    options = {"only": SELECTED_STEPS, "workers": 1} | options
    return tsafta.clean(paths, "hau", out=directory / output_name, **options)


@pytest.mark.parametrize(
    "personal_id",
    [
        "+2348035550142",
        "2348035550142",
        2348035550142,
        "0803 555 0142",
        "0803-555-0142",
        "sms_+2348035550142_7",
        "binta@example.org",
    ],
)
def test_clean_personal_id_is_replaced_and_references_join(tmp_path, personal_id):
    records = [
        {"id": "a", "text": HAUSA[1], "parent_id": personal_id},
        {"id": personal_id, "text": HAUSA[0]},
        {"id": personal_id, "text": HAUSA[2], "thread_id": personal_id},
        {"id": "b", "text": HAUSA[0], "parent_id": "+2348035550199"},
    ]
    options = {"only": SELECTED_STEPS, "set": {"run.shard_bytes": 200}}
    kept, (removed,), report = clean_records(tmp_path, records, **options)
    assert [record["id"] for record in kept] == ["a", "in.jsonl:2", "in.jsonl:3"]
    assert kept[0]["parent_id"] == kept[2]["thread_id"] == removed["duplicate_of"] == "in.jsonl:2"
    assert removed["parent_id"] == "<PHONE>"
    assert [record["edits"] for record in kept] == [["masked_field"]] * 3
    assert report["privacy"]["masked_fields"] == {"id": 2, "parent_id": 2, "thread_id": 1}


def test_clean_ordinary_ids_are_unchanged(tmp_path):
    ids = ["0244555014", "4532015112830366", 1709633400123, "2024-03-05-17", "a/b.jsonl:12"]
    records = [{"id": value, "text": text} for value, text in zip(ids, HAUSA, strict=False)]
    kept, _, report = clean_records(tmp_path, records, only=SELECTED_STEPS)
    assert [record["id"] for record in kept] == ids
    assert report["privacy"]["masked_fields"] == {}


def test_clean_keep_fields_leaves_a_personal_id(tmp_path):
    records = [{"id": "+2348035550142", "text": HAUSA[0]}]
    kept, _, _ = clean_records(tmp_path, records, set={"privacy.keep_fields": ["id"]})
    assert kept[0]["id"] == "+2348035550142"


def test_clean_colliding_id_gets_a_suffix_and_keeps_its_original(tmp_path):
    first = [{"id": 1, "text": HAUSA[0]}]
    second = [
        {"id": 1, "text": HAUSA[1]},
        {"id": 2, "text": HAUSA[2], "parent_id": 1, "user_id": 1},
        {"id": 3, "text": HAUSA[1]},
    ]
    report = clean_inputs(tmp_path, [first, second])
    kept, (removed,) = (read_jsonl(tmp_path / "out" / name) for name in ("kept", "removed"))
    assert [(row["id"], row.get("input_id")) for row in kept] == [(1, None), ("1~2", 1), (2, None)]
    assert (kept[2]["parent_id"], kept[2]["user_id"], removed["duplicate_of"]) == ("1~2", 1, "1~2")
    assert report["edits"] == {"renamed_id": 1, "renamed_reference": 1}


@pytest.mark.parametrize("stage_name", ["id-keys", "id-changes", "id-columns"])
def test_clean_repeated_tasks_rename_once(tmp_path, monkeypatch, stage_name):
    run_stage = Scheduler.run_stage

    def run_tasks_twice(scheduler, stage):
        if stage.name == stage_name:
            for index, item in enumerate(stage.items):
                stage.task(index, item)
        return run_stage(scheduler, stage)

    monkeypatch.setattr(Scheduler, "run_stage", run_tasks_twice)
    clean_inputs(tmp_path, [[{"id": "a", "text": text}] for text in HAUSA[:2]])
    kept = read_jsonl(tmp_path / "out/kept")
    assert [(row["id"], row.get("input_id")) for row in kept] == [("a", None), ("a~2", "a")]


def test_clean_merged_earlier_runs_have_unique_ids(tmp_path):
    for name, texts in (("first", HAUSA[:2]), ("second", HAUSA[2:4])):
        clean_records(tmp_path / name, texts, only=SELECTED_STEPS)
    inputs = [tmp_path / name / "out" for name in ("first", "second")]
    tsafta.clean(inputs, "hau", out=tmp_path / "merged", only=SELECTED_STEPS, workers=1)
    ids = [record["id"] for record in read_jsonl(tmp_path / "merged/kept")]
    assert ids == ["in.jsonl:1", "in.jsonl:2", "in.jsonl:1~2", "in.jsonl:2~2"]


def test_clean_parquet_references_join_after_renaming(tmp_path):
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for path, texts in zip(paths, (HAUSA[:2], HAUSA[2:4]), strict=True):
        pq.write_table(pa.table({"id": [1, 2], "parent_id": [None, 1], "text": texts}), path)
    options = {
        "only": SELECTED_STEPS,
        "format": "parquet",
        "set": {"run.shard_bytes": 100},
        "workers": 1,
    }
    tsafta.clean(paths, "hau", out=tmp_path / "out", **options)
    table = pq.read_table(tmp_path / "out/kept")
    assert table["id"].to_pylist() == ["1", "2", "1~2", "2~2"]
    assert table["parent_id"].to_pylist() == [None, "1", None, "1~2"]


def test_clean_unused_dictionary_ids_are_not_written(tmp_path):
    ids = pa.DictionaryArray.from_arrays([0], ["a", "binta@example.org"])
    pq.write_table(pa.table({"id": ids, "text": HAUSA[:1]}), tmp_path / "in.parquet")
    options = {"only": SELECTED_STEPS, "format": "parquet", "workers": 1}
    tsafta.clean(tmp_path / "in.parquet", "hau", out=tmp_path / "out", **options)
    assert pq.read_table(tmp_path / "out/kept")["id"].chunk(0).dictionary.to_pylist() == ["a"]


def test_audit_colliding_ids_are_unique(tmp_path):
    paths = [
        write_jsonl(tmp_path / f"{index}.jsonl", [{"id": "a", "source": source, "target": target}])
        for index, (source, target) in enumerate([PAIRS[0], PAIRS[1], PAIRS[1]])
    ]
    kept, (removed,), _ = audit_files(tmp_path / "out", paths, only="duplicates")
    assert [record["id"] for record in kept] == ["a", "a~2"]
    assert (removed["id"], removed["duplicate_of"]) == ("a~3", "a~2")


@pytest.mark.parametrize("seed", range(3))
def test_clean_merged_inputs_have_unique_ids_on_any_sharding(tmp_path, seed):
    rng = random.Random(seed)
    # These include ids that already have a suffix, and default ids of the input without ids.
    pool = ["a", "b", "a~2", "a~3", "b~~2", "~", "3.jsonl:1", "3.jsonl:2", *range(8)]
    inputs = []
    for _ in range(3):
        ids = rng.sample(pool, 12)
        inputs.append(
            [{"id": i, "parent_id": rng.choice(ids), "text": generate_prose(rng, 9)} for i in ids]
        )
    inputs.append([{"text": generate_prose(rng, 9)} for _ in range(2)])
    clean_inputs(tmp_path, inputs)
    clean_inputs(tmp_path, inputs, "sharded", set={"run.shard_bytes": 500})
    kept = read_jsonl(tmp_path / "out/kept")
    assert read_jsonl(tmp_path / "sharded/kept") == kept
    assert len({str(record["id"]) for record in kept}) == 38
    text_by_id = {record["id"]: record["text"] for record in kept}
    for index, rows in enumerate(inputs[:3]):
        expected = {row["id"]: row["text"] for row in rows}
        for row, record in zip(rows, kept[12 * index :], strict=False):
            assert record.get("input_id", record["id"]) == row["id"]
            assert text_by_id[record["parent_id"]] == expected[row["parent_id"]]


def test_clean_renamed_ids_match_on_any_worker_count(tmp_path):
    rng = random.Random(0)
    inputs = [
        [{"id": i, "text": generate_prose(rng, 1 + i)} for i in (*range(20), 0)] for _ in range(2)
    ]
    inputs[1].append({"id": "x", "text": inputs[1][5]["text"]})
    for workers in (1, 2):
        options = {"workers": workers, "set": {"run.shard_bytes": 800}}
        clean_inputs(tmp_path, inputs, f"out-{workers}", **options)
    assert read_output_bytes(tmp_path / "out-1") == read_output_bytes(tmp_path / "out-2")
