"""Inputs that name their text differently are written with one text field."""

import json

import pytest
from reading import run_read, save_file
from support import HAUSA, read_jsonl

import tsafta
from tsafta.io.text_field import map_output_fields
from tsafta.pipeline.batch_reader import read_batches


def save_jsonl(directory, name, *records):
    return save_file(directory, name, "".join(json.dumps(record) + "\n" for record in records))


def drop_added_fields(records):
    added = ("id", "edits", "flags")
    return [{name: record[name] for name in record if name not in added} for record in records]


@pytest.mark.parametrize("limit", [None, 9])
def test_clean_different_names_writes_text(tmp_path, limit):
    paths = [
        save_jsonl(tmp_path, "a.jsonl", {"text": HAUSA[0], "content": "news"}),
        save_file(tmp_path, "b.csv", f'topic,content\nnoma,"{HAUSA[1]}"\n'),
        save_jsonl(tmp_path, "c.jsonl", {"Text": HAUSA[2]}),
    ]
    kept, _, report = run_read(tmp_path, paths, limit=limit)
    assert drop_added_fields(kept) == [
        {"text": HAUSA[0], "content": "news"},
        {"text": HAUSA[1], "topic": "noma"},
        {"text": HAUSA[2]},
    ]
    assert "content was written as text" in " ".join(report["warnings"])
    assert [batch.text.name for batch in read_batches(paths)] == ["text"] * 3


def test_clean_name_collision_keeps_every_value(tmp_path):
    paths = [
        save_jsonl(tmp_path, "a.jsonl", {"body": HAUSA[0], "text": "x", "input_text": "y"}),
        save_jsonl(tmp_path, "b.jsonl", {"Body": HAUSA[1], "text": 7}),
    ]
    assert drop_added_fields(run_read(tmp_path, paths, text_field="body")[0]) == [
        {"text": HAUSA[0], "input_input_text": "x", "input_text": "y"},
        {"text": HAUSA[1], "input_text": 7},
    ]


def test_clean_same_name_and_empty_file_keeps_name(tmp_path):
    paths = [save_jsonl(tmp_path, f"{index}.jsonl", {"content": HAUSA[index]}) for index in (0, 1)]
    kept = run_read(tmp_path, [*paths, save_file(tmp_path, "empty.jsonl", "")])[0]
    assert drop_added_fields(kept) == [{"content": text} for text in HAUSA[:2]]


def test_split_different_pair_names_writes_source_and_target(tmp_path):
    sources = ["The farmers say that the rain came early.", "The students went back to school."]
    nested = {"translation": {"en": sources[1], "ha": HAUSA[1]}}
    paths = [
        save_jsonl(tmp_path, "a.jsonl", {"en": sources[0], "ha": HAUSA[0], "source": "radio"}),
        save_jsonl(tmp_path, "b.jsonl", nested),
    ]
    out = tmp_path / "out"
    tsafta.split(paths, out=out, dev=0, test=0, source_lang="eng", target_lang="hau", workers=1)
    assert read_jsonl(out / "train") == [
        {"source": sources[0], "target": HAUSA[0], "input_source": "radio"},
        {"source": sources[1], "target": HAUSA[1], **nested},
    ]


def test_map_output_fields_opposite_directions_renames_nothing():
    assert map_output_fields([("en", "ha"), ("ha", "en")]) == {}
