import os
import sys
import time
from contextlib import closing

import psutil
import pytest
from support import run_command

from tsafta.cli import prestart
from tsafta.runtime.executors import local


def test_executor_worker_with_large_model_is_not_replaced():
    caller = os.getpid()

    def run_task(megabytes):
        if os.getpid() != caller:
            sys.model = b"x" * (megabytes << 20)
        time.sleep(1.1 if megabytes else 0.3)  # loky checks a worker's memory once per second
        return os.getpid()

    executor = local.LocalExecutor(2)
    try:
        runs = [executor.run(run_task, [size] * 2, lambda _: None) for size in (0, 400, 0)]
    finally:
        executor.close()
    assert len({pid for run in runs for pid in run} - {caller}) == 1


def test_executor_more_workers_than_tasks_starts_one_process_per_extra_task():
    def count_workers():
        return sum(
            "LokyProcess" in " ".join(child.cmdline()) for child in psutil.Process().children()
        )

    initial_count = count_workers()
    with closing(local.LocalExecutor(64)) as executor:
        for task_count, expected in [(1, 0), (2, 1), (3, 2), (2, 2)]:
            assert executor.run(abs, range(task_count), lambda _: None) == [*range(task_count)]
            assert count_workers() - initial_count == expected


def test_early_start_more_workers_than_tasks_starts_one_process_per_extra_task():
    with local.start_workers_early(64, "tabnanny", 2):
        assert len(local._early_pools[64]) == 1


def test_executor_after_prestart_reuses_prestarted_workers():
    def run_task(_):
        time.sleep(0.1)
        return os.getpid(), "tabnanny" in sys.modules

    with local.start_workers_early(2, "tabnanny", 2), closing(local.LocalExecutor(2)) as executor:
        is_loaded_by_pid = dict(executor.run(run_task, range(2), lambda _: None))
    assert [loaded for pid, loaded in is_loaded_by_pid.items() if pid != os.getpid()] == [True]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(0, "tsafta.jobs.clean", 2)]),
        ({"workers": 3, "set": ["quality.min_words=9"]}, [(3, "tsafta.jobs.clean", 2)]),
        ({"set": ["run.workers=1"]}, []),
        ({"engine": "spark"}, []),
        ({"limit": 10}, []),
        ({"inputs": [__file__, "-", "s3://bucket/*.jsonl"]}, []),
    ],
)
def test_prestart_workers_only_large_local_job_starts_processes(
    tmp_path, monkeypatch, options, expected
):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(prestart.MIN_INPUT_BYTES)
    calls = []
    monkeypatch.setattr(prestart, "start_workers_early", lambda *call: calls.append(call))
    defaults = dict.fromkeys(["config", "set", "engine", "limit", "workers"])
    prestart.prestart_workers("clean", defaults | {"inputs": [tmp_path / "large"]} | options)
    assert calls == expected


def test_command_usage_error_after_prestart_prints_one_line(tmp_path):
    with (tmp_path / "large.txt").open("wb") as file:
        file.truncate(prestart.MIN_INPUT_BYTES)
    call = "clean", "large.txt", "--lang", "Hauza", "--out", "out", "--workers", 2
    result = run_command(*call, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
