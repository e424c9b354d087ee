import json
import os
import subprocess
import sys

import pytest
from support import HAUSA, ROOT, clean_records, read_jsonl, run_command, write_jsonl

import tsafta

ENGLISH = (
    "The committee is expected to publish its report on the new market before the end of the year."
)


def test_clean_example_file_exercises_every_default_step(tmp_path):
    process = run_command(
        "clean", ROOT / "examples/hausa-dirty.jsonl", "--lang", "hau", "--out", tmp_path
    )
    assert process.returncode == 0, process.stderr
    kept, removed = read_jsonl(tmp_path / "kept"), read_jsonl(tmp_path / "removed")
    assert {record["id"]: record["edits"] for record in kept} == {
        "well": ["boilerplate"],
        "market": ["boilerplate", "mojibake"],
        "school": ["boilerplate", "markup"],
        "clinic": ["email", "phone"],
        "fish": [],
    }
    assert {record["id"]: record["reason"] for record in removed} == {
        "well-copy": "exact_duplicate",
        "clinic-repost": "near_duplicate",
        "english": "wrong_language",
        "menu": "low_quality",
        "hausa-dirty.jsonl:10": "unreadable",
    }
    report = json.loads((tmp_path / "report.json").read_text("utf-8"))
    assert (report["read"], report["kept"], report["removed"]) == (10, 5, 5)
    assert all(entry["step"] in process.stdout for entry in report["funnel"])
    assert "Kept 5 of 10 records" in process.stdout


def test_clean_most_records_removed_warns_with_detected_language(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", [ENGLISH, ENGLISH, HAUSA[0]])
    process = run_command("clean", source, "--lang", "ha", "--out", tmp_path / "out")
    assert process.returncode == 0
    assert "wrong_language" in process.stderr
    assert "eng_Latn (English)" in process.stderr


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        (["absent.jsonl", "--lang", "ha"], "absent.jsonl"),
        (["in.jsonl", "--lang", "Hauza"], "Hauza"),
        (["in.jsonl", "--lnag", "ha"], "--lang"),
    ],
)
def test_clean_invalid_argument_exits_2_without_traceback(tmp_path, arguments, expected_text):
    write_jsonl(tmp_path / "in.jsonl", HAUSA)
    process = run_command("clean", *arguments, "--out", "out", cwd=tmp_path)
    assert process.returncode == 2
    assert expected_text in process.stderr
    assert "Traceback" not in process.stderr
    assert not (tmp_path / "out").exists()


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tsafta", "clean", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--lang" in process.stdout
    assert not {"numpy", "numba", "pyarrow"} & set(process.stderr.split())


def test_only_omitting_configured_step_warns(tmp_path):
    _, _, report = clean_records(tmp_path, HAUSA, keyword="kifi", only="noise")
    assert [warning for warning in report["warnings"] if "keywords" in warning]
    assert not clean_records(tmp_path, HAUSA, only="noise")[2]["warnings"]


def test_clean_pandas_missing_values_become_nulls(tmp_path):
    pandas = pytest.importorskip("pandas")
    tsafta.clean([{"text": HAUSA[0], "day": pandas.NaT, "n": pandas.NA}], "hau", out=tmp_path)
    [record] = read_jsonl(tmp_path / "kept")
    assert (record["day"], record["n"]) == (None, None)


def test_output_under_legacy_code_page_is_utf8(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", HAUSA)
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = run_command(
        "clean", source, "--lang", "ha", "--out", tmp_path / "ƙasa", env=environment
    )
    assert process.returncode == 0, process.stderr
    assert "ƙasa" in process.stdout
