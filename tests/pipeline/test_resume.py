import errno
import os
import random
import signal
import subprocess
import sys
import time
from itertools import count

import psutil
import pytest
from support import read_output_bytes, write_dirty_corpus

import tsafta
from tsafta.errors import UsageError
from tsafta.runtime.storage import Storage

SMALL_SHARDS = "run.shard_bytes=12000"


class SimulatedCrash(BaseException):
    pass


def run_clean(source, out, **options):
    return tsafta.clean(source, "hau", out=out, **{"workers": 1, "set": SMALL_SHARDS, **options})


def inject_failure(monkeypatch, operation_index, error=SimulatedCrash):
    """Raise `error` from file operation `operation_index` on. Return the operation counter."""
    operation_counter = count()

    def wrap_method(method):
        def call_method(*arguments):
            if next(operation_counter) >= operation_index:
                raise error
            return method(*arguments)

        return call_method

    for name in ("create_file", "delete"):
        monkeypatch.setattr(Storage, name, wrap_method(getattr(Storage, name)))
    return operation_counter


def interrupt_run(source, out, operation_index, **options):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SimulatedCrash):
        inject_failure(patch, operation_index)
        run_clean(source, out, **options)


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    """The input, and the output, report and file operation count of an uninterrupted run."""
    directory = tmp_path_factory.mktemp("reference")
    source = write_dirty_corpus(directory / "in.jsonl", 100)
    with pytest.MonkeyPatch.context() as patch:
        operation_counter = inject_failure(patch, sys.maxsize)
        report = run_clean(source, directory / "out")
    return source, read_output_bytes(directory / "out"), report, next(operation_counter)


def test_resume_interrupted_at_any_write_matches_uninterrupted_run(tmp_path, reference_run):
    source, expected, report, operation_count = reference_run
    for operation_index in [
        *random.Random(0).sample(range(operation_count), 14),
        *range(operation_count - 12, operation_count, 2),
    ]:
        out = tmp_path / f"{operation_index}-{time.monotonic_ns()}"
        interrupt_run(source, out, operation_index)
        if (out / "report.json").exists():  # written only after the output is complete
            assert not list((out / ".tsafta").glob("records/*"))
        else:
            resumed = run_clean(source, out)
            assert (resumed["funnel"], resumed["language"]) == (
                report["funnel"],
                report["language"],
            )
            assert not (out / ".tsafta").exists()
        assert read_output_bytes(out) == expected


def test_resume_completed_tasks_are_skipped(tmp_path, reference_run, monkeypatch):
    source, _, _, operation_count = reference_run
    interrupt_run(source, tmp_path, operation_count * 8 // 10)
    operation_counter = inject_failure(monkeypatch, sys.maxsize)
    run_clean(source, tmp_path)
    assert next(operation_counter) < operation_count * 0.3


def test_overwrite_interrupted_run_keeps_previous_output(tmp_path, reference_run):
    source, expected, _, operation_count = reference_run
    run_clean(source, tmp_path)
    interrupt_run(source, tmp_path, operation_count // 3, skip="noise", overwrite=True)
    assert read_output_bytes(tmp_path) == expected
    assert (tmp_path / "report.json").exists()


@pytest.mark.parametrize("change", ["input", "settings", "lexicon"])
def test_resume_changed_input_or_settings_is_refused(tmp_path, change):
    source, lexicon = write_dirty_corpus(tmp_path / "in.jsonl", 100), tmp_path / "terms.txt"
    lexicon.write_text("kifi")
    options = {"set": [SMALL_SHARDS, f"toxicity.lexicon={lexicon}"]}
    interrupt_run(source, tmp_path / "out", 40, **options)
    if change == "input":
        source.write_bytes(source.read_bytes().replace(b"kifi", b"gero"))
    elif change == "lexicon":
        lexicon.write_text("gona")
    else:
        options["skip"] = "quality"
    with pytest.raises(UsageError, match="unfinished run of other input or settings"):
        run_clean(source, tmp_path / "out", **options)
    run_clean(source, tmp_path / "out", overwrite=True, **options)
    run_clean(source, tmp_path / "fresh", **options)
    assert read_output_bytes(tmp_path / "out") == read_output_bytes(tmp_path / "fresh")


def test_resume_after_full_disk_matches_uninterrupted_run(tmp_path, reference_run):
    source, expected, _, operation_count = reference_run
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="No space"):
        inject_failure(
            patch, operation_count // 2, OSError(errno.ENOSPC, "No space left on device")
        )
        run_clean(source, tmp_path)
    run_clean(source, tmp_path)
    assert read_output_bytes(tmp_path) == expected


@pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")
@pytest.mark.parametrize(
    ("termination", "exit_status"),
    [("ctrl-c", 130), ("terminate", 143), ("worker dies", 1), ("kill", -9)],
)
def test_command_terminated_by_signal_exits_cleanly_and_resumes(
    tmp_path, reference_run, termination, exit_status
):
    source, _, report, _ = reference_run
    shards = "run.shard_bytes=1500"
    command = [sys.executable, "-m", "tsafta", "clean", source, "--lang", "hau", "--out", tmp_path]
    process = psutil.Popen(
        [*command, "--workers", "2", "--set", shards],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while not list(tmp_path.glob(".tsafta/done/pass-1/?")):
        assert process.poll() is None
        time.sleep(0.01)
    children = process.children(recursive=True)
    if termination == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    elif termination in ("terminate", "kill"):
        getattr(process, termination)()
    else:
        next(child for child in children if "LokyProcess" in " ".join(child.cmdline())).kill()
    errors = process.communicate(timeout=120)[1]  # ends when no process holds the pipe

    assert process.returncode == exit_status
    assert "Traceback" not in errors
    assert termination == "kill" or "resumes" in errors
    assert not (tmp_path / "report.json").exists()
    assert run_clean(source, tmp_path, set=shards)["funnel"] == report["funnel"]
