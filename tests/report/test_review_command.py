"""The command that a review gives to apply its answers."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from page_runs import run_pairs
from support import HAUSA, clean_records, read_jsonl, run_command, write_jsonl

import tsafta
from tsafta.jobs.review import load_session
from tsafta.jobs.train_language import train_language


def reject_first_item(run_directory):
    session = load_session(run_directory)
    session.save_answer(session.items[0].key, "other_language")
    return session.compute_results()["command"]


def run_shell_command(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(command, shell=True, check=True, cwd="/", env=os.environ | {"PATH": path})


def test_command_with_relative_paths_and_user_step_runs_from_any_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "data/-a b.jsonl", HAUSA[:4])
    write_jsonl(tmp_path / "test.jsonl", HAUSA[:1])
    step = Path(__file__).parents[2] / "examples/shouting.py"
    tsafta.clean("data/*.jsonl", "hau", out="out", exclude="test.jsonl", step=step, workers=1)
    command = reject_first_item(Path("out"))
    assert f"  {command}\n" in run_command("review", "out", "--results").stdout
    run_shell_command(command)
    reasons = sorted(record["reason"] for record in read_jsonl(tmp_path / "out/removed"))
    assert reasons == ["contaminated", "rejected_in_review"]


def test_command_of_audit_applies_answer(tmp_path):
    run_shell_command(reject_first_item(out := run_pairs(tmp_path)))
    assert [record["reason"] for record in read_jsonl(out / "removed")].count(
        "rejected_in_review"
    ) == 1


@pytest.mark.parametrize("kind", ["memory", "personal name", "appended"])
def test_command_with_unstored_inputs_has_placeholder(tmp_path, kind):
    name = "amina@example.org .jsonl" if kind == "personal name" else "in.jsonl"
    inputs = HAUSA[:1] if kind == "memory" else write_jsonl(tmp_path / name, HAUSA[:1])
    tsafta.clean(inputs, "hau", out=tmp_path / "out", workers=1)
    if kind == "appended":
        batch = write_jsonl(tmp_path / "batch.jsonl", HAUSA[1:2])
        tsafta.clean(batch, out=tmp_path / "out", append=True, workers=1)
    arguments = shlex.split(reject_first_item(tmp_path / "out"))
    assert arguments[:4] == ["tsafta", "clean", "INPUT", "--config"]
    assert "--reuse" not in arguments


def test_train_language_with_site_answer_ignores_its_row(tmp_path):
    clean_records(tmp_path, [{"text": text, "url": "https://a.com/"} for text in HAUSA])
    session = load_session(tmp_path / "out")
    session.save_site_answer(session.items[0].key, "good")
    for item in session.items:
        session.save_answer(item.key, item.question.answers[0].name)
    assert list(train_language(session.labels.path, out=tmp_path / "model", base=None)) == [
        "hau_Latn"
    ]
