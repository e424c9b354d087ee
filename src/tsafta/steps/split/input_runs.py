"""The finished runs that the inputs of `split` belong to, and the batch of each input."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from tsafta.pipeline.manifest import REPORT
from tsafta.runtime.storage import Storage

RUN_FILE = re.compile(
    r"(?P<directory>.*)/(?P<name>(?:kept|sentences|train|dev|test)/"
    r"(?:(?P<label>[\w-]+)/)?part-(?P<number>\d+)\.[\w.]+)"
)
PART_NUMBER = re.compile(r"part-(\d+)\.")
REPORT_KEYS = {"tsafta", "job", "files", "funnel", "inputs", "settings"}


class InputFile(NamedTuple):
    """What the report of its run states about one input.

    Attributes:
        run: The directory of the run; None if the input belongs to no run.
        batch_index: 0 for the first batch of any run, then the order of the appended batches.
        label: The language of its directory, if the run is partitioned by language.
        origin_names: The names of the inputs of its batch.
    """

    run: str | None = None
    batch_index: int = 0
    label: str | None = None
    origin_names: tuple[str, ...] = ()


class InputRuns(NamedTuple):
    """An `InputFile` for each input, and the reports of their runs by directory."""

    files: list[InputFile]
    reports: dict[str, dict[str, Any]]


def find_input_runs(urls: Sequence[str]) -> InputRuns:
    """Read the report of each run that lists one of `urls` among its files."""
    matches = list(map(RUN_FILE.fullmatch, urls))
    directories = dict.fromkeys(match["directory"] for match in matches if match)
    reports = {name: report for name in directories if (report := _read_report(name))}
    # In order of time, so that a later append to any of the runs changes no earlier index.
    appended = sorted(
        (batch["started"], directory, index)
        for directory, report in reports.items()
        for index, batch in enumerate(report.get("batches", ()))
        if index
    )
    batch_indices = {batch[1:]: index for index, batch in enumerate(appended, 1)}
    file_names = {directory: set(report["files"]) for directory, report in reports.items()}
    batches = {directory: _list_batches(report) for directory, report in reports.items()}
    files = []
    for match in matches:
        if not match or match["name"] not in file_names.get(run := match["directory"], ()):
            files.append(InputFile())
            continue
        part_number = int(match["number"])
        index = max(i for i, (first, _) in enumerate(batches[run]) if first <= part_number)
        batch_index = batch_indices.get((run, index), 0)
        files.append(InputFile(run, batch_index, match["label"], batches[run][index][1]))
    return InputRuns(files, {file.run: reports[file.run] for file in files if file.run})


def is_masked(report: dict[str, Any]) -> bool:
    """Return whether all records of a run or a split have been through the `privacy` step."""
    if report["job"] == "split":
        return report["split"].get("masked", False)
    return any(stage["step"] == "privacy" for stage in report["funnel"])


def _read_report(directory: str) -> dict[str, Any] | None:
    try:
        report = msgspec.json.decode(Storage.from_url(directory).read(REPORT), type=dict)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError):
        return None
    return report if report.keys() >= REPORT_KEYS else None


def _list_batches(report: dict[str, Any]) -> list[tuple[float, tuple[str, ...]]]:
    """Return the first part number and the input names of each batch of a run."""
    names = tuple(entry["name"] for entry in report["inputs"])
    batches: list[tuple[float, tuple[str, ...]]] = []
    offset = 0
    for batch in report.get("batches") or [{"inputs": len(names), "files": []}]:
        numbers = (int(match[1]) for match in map(PART_NUMBER.search, batch["files"]) if match)
        first_number = min(numbers, default=float("inf")) if batches else 0
        batches.append((first_number, names[offset : offset + batch["inputs"]]))
        offset += batch["inputs"]
    return batches
