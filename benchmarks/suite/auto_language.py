"""`--lang auto` on a mixed crawl: labels, files, time and memory, beside a run for one language."""

import json
import sys
from collections.abc import Iterator

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table
from benchmarks.harness.timer import time_command

DATASETS = ("pages", "news")
LANGUAGES = ["auto", "hau"]


def run_benchmark(context: Context) -> Iterator[Table]:
    inputs = [context.data_directory / "documents" / name for name in DATASETS]
    rows = []
    for language in context.select_cases(LANGUAGES):
        out = context.work_directory / language
        options = ["--lang", language, "--workers", 1, "--out", out]
        timing = time_command([sys.executable, "-m", "tsafta", "clean", *inputs, *options])
        report = json.loads((out / "report.json").read_bytes())
        rows.append(
            {
                "--lang": language,
                "read": report["read"],
                "kept": report["kept"],
                "labels": len(report["language"]["kept"]),
                "kept files": report["written"]["kept"]["files"],
                "CPU seconds": timing.cpu_seconds,
                "peak MB": timing.peak_megabytes,
            }
        )
    yield Table("mixed crawl", rows)
