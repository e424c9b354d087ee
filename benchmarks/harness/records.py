"""Write benchmark inputs, and run a tsafta job on records in memory."""

import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from xopen import xopen


def write_records(path: Path, records: Iterable[dict]) -> Path:
    """Write JSON Lines, compressed according to the suffix of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with xopen(path, "wt", encoding="utf-8", threads=0) as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return path


def run_job(
    job: Callable, records: list[dict], *languages: str, **options: object
) -> tuple[list[dict], dict]:
    """Run `job` with one worker.

    Returns:
        The output records in input order, and the report. Each record has its input index as
        `id` and its output directory (`kept`, `removed`, `train`, ...) as `partition`. A record
        that the job did not write has only `id`, and None as `partition`.
    """
    inputs = [record | {"id": index} for index, record in enumerate(records)]
    outputs = [{"id": index, "partition": None} for index in range(len(records))]
    with tempfile.TemporaryDirectory() as directory:
        report = job(inputs, *languages, out=directory, workers=1, **options)
        for path in Path(directory).glob("[!.]*/*.jsonl"):
            for record in map(json.loads, path.read_bytes().splitlines()):
                outputs[record["id"]] = record | {"partition": path.parent.name}
    return outputs, report


def run_on_texts(job: Callable, texts: list[str], language: str, **options: object) -> list[dict]:
    """Return the output records of `run_job` for documents that have only a text."""
    return run_job(job, [{"text": text} for text in texts], language, **options)[0]


def is_kept(record: dict) -> bool:
    return record["partition"] == "kept"


def has_finding(record: dict, code: str) -> bool:
    """Return whether `code` is a flag of a kept record or a finding of a removed one."""
    if is_kept(record):
        return code in record["flags"]
    return any(finding["code"] == code for finding in record["findings"])
