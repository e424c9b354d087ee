"""CPU time and duplicates of `--append` with 1% more text, beside cleaning both inputs."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import write_records
from benchmarks.harness.splicing import generate_spliced_texts, take_records
from benchmarks.harness.tables import Table

DATASETS = ("news",)
NEW_RATIO = 0.01


def measure_seconds(inputs: Any, out: Path, **options: Any) -> float:
    start_time = time.process_time()
    tsafta.clean(inputs, "hau", out=out, workers=1, **options)
    return time.process_time() - start_time


def read_duplicates(out: Path, ids: set[str]) -> set[tuple[str, str]]:
    lines = (line for path in out.glob("removed/*") for line in path.read_bytes().splitlines())
    rows = (row for row in map(json.loads, lines) if row["id"] in ids and row.get("duplicate_of"))
    return {(row["id"], row["duplicate_of"]) for row in rows}


def run_benchmark(context: Context) -> Iterator[Table]:
    directory = context.work_directory
    texts = generate_spliced_texts(context.read_texts("documents/news/hau_Latn"))
    old = write_records(directory / "old.jsonl", take_records(texts, context.megabytes))
    records = take_records(texts, context.megabytes * NEW_RATIO)
    new_records = [record | {"id": f"new-{record['id']}"} for record in records]
    new = write_records(directory / "new.jsonl", new_records)
    measure_seconds(new, directory / "warm-up")
    measure_seconds(new, directory / "warm-up", append=True)
    measure_seconds(old, directory / "appended")
    append_seconds = measure_seconds(new, directory / "appended", append=True)
    joint_seconds = measure_seconds([old, new], directory / "joint")
    ids = {record["id"] for record in new_records}
    found, expected = (read_duplicates(directory / name, ids) for name in ("appended", "joint"))
    row = {
        "run MB": context.megabytes,
        "append s": append_seconds,
        "both s": joint_seconds,
        "ratio": append_seconds / joint_seconds,
        "duplicates: append": len(found),
        "both": len(expected),
        "equal": len(found & expected),
    }
    yield Table("append", [row])
