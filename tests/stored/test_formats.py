"""Files as earlier versions wrote them, from model-written text. Add samples; never rewrite one."""

import json
from pathlib import Path

import numpy as np
import pytest
from dialects import generate_post, mine_records
from support import HAUSA, clean_records

import tsafta
from tsafta.errors import UsageError

STORED_DIRECTORY = Path(__file__).parent


def rewrite_archive(name, directory, modify_arrays):
    with np.load(STORED_DIRECTORY / name) as stored, (directory / name).open("wb") as file:
        np.savez(file, **modify_arrays(dict(stored)))
    return directory / name


def test_profile_stored_format_1_loads(tmp_path):
    options = {"config": STORED_DIRECTORY / "profile-1.toml", "only": "quality"}
    kept, _, report = clean_records(tmp_path, ["Sannu da zuwa", "Sannu"], None, **options)
    assert [record["text"] for record in kept] == ["Sannu da zuwa"]
    assert report["settings"]["profile"]["code"] == "hau"


def test_language_model_stored_format_1_loads():
    texts = [HAUSA[0], "The teachers said that the children are buying rice."]
    results = tsafta.identify(texts, model=str(STORED_DIRECTORY / "language-1.model"))
    assert [result.language for result in results] == ["hau_Latn", "eng_Latn"]


def test_toxicity_model_stored_format_1_loads(tmp_path):
    options = {"set": {"toxicity.model": STORED_DIRECTORY / "toxicity-1.model"}, "only": "toxicity"}
    kept, _, _ = clean_records(tmp_path, ["Sannu da zuwa blorg", "Sannu da zuwa"], **options)
    assert [record["flags"] for record in kept] == [["toxic"], []]


def test_dialect_model_stored_format_1_loads(tmp_path):
    texts = [generate_post("upland", 1000), generate_post("coast", 1000)]
    options = {"set": {"dialect.model": STORED_DIRECTORY / "dialect-1.model"}}
    kept, _, _ = mine_records(tmp_path, texts, "upland", **options)
    assert [record["text"] for record in kept] == texts[:1]


def test_run_stored_format_1_is_reused_repeated_and_published(tmp_path):
    source, run = STORED_DIRECTORY / "run-1.jsonl", STORED_DIRECTORY / "run-1"
    options = {"config": run / "report.json", "reuse": run, "set": "quality.min_words=3"}
    report = tsafta.clean(source, out=tmp_path, **options)
    assert report["moved"] == [{"before": "too_short", "now": "kept", "records": 1}]
    assert tsafta.publish(run, "owner/name", dry_run=True)["records"] == 3


def test_stored_file_newer_format_is_refused(tmp_path):
    message = "has format 2, and this tsafta reads up to format 1. Upgrade tsafta.$"
    (tmp_path / "new.toml").write_text('[profile]\nformat = 2\ncode = "hau"\ntones = true\n')
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, HAUSA, config=tmp_path / "new.toml")

    header = np.frombuffer(json.dumps({"format": "tsafta-language-3"}).encode(), np.uint8)
    language = rewrite_archive("language-1.model", tmp_path, lambda old: old | {"header": header})
    with pytest.raises(UsageError, match="has format 3, and this tsafta reads up to format 2"):
        clean_records(tmp_path, HAUSA, set={"language.model": language})

    toxicity = rewrite_archive("toxicity-1.model", tmp_path, lambda _: {"format": 2})
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, HAUSA, set={"toxicity.model": toxicity})

    dialect = rewrite_archive("dialect-1.model", tmp_path, lambda old: old | {"format": 2})
    with pytest.raises(UsageError, match=message):
        mine_records(tmp_path, HAUSA, "upland", set={"dialect.model": dialect})
