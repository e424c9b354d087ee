"""Delta Lake: which Parquet files belong to a table's latest version, by its transaction log."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn
from urllib.parse import unquote

from tsafta.errors import UsageError
from tsafta.io.sources.remote import redact_url
from tsafta.io.sources.source import Source

LOG_DIRECTORY = "_delta_log"
_COMMIT = re.compile(rf"/{LOG_DIRECTORY}/(\d{{20}})\.json$")
_CHECKPOINT = re.compile(rf"/{LOG_DIRECTORY}/(\d{{20}})\.checkpoint(?:\.\d+\.(\d+))?\.parquet$")
_ACTIONS = ("add", "remove", "metaData", "sidecar")


def list_active_files(table_url: str, log_files: Sequence[Source]) -> set[str]:
    """Replay a table's log.

    Args:
        table_url: The table's directory.
        log_files: The files in its `_delta_log` directory.

    Returns:
        The URLs of the data files of the latest version.

    Raises:
        UsageError: The log is incomplete, or the data files alone do not give the table's rows.
    """
    active: dict[str, dict[str, Any]] = {}
    configuration: dict[str, str] = {}
    for source in _select_log_files(table_url, log_files):
        with source.wrap_read_errors(ValueError, KeyError, TypeError, AttributeError):
            actions = list(_read_actions(source))
            # A commit is unordered, and it may remove a path and add it again.
            for action in actions:
                if action.get("remove") and not _CHECKPOINT.search(source.url):
                    active.pop(unquote(action["remove"]["path"]), None)
            for action in actions:
                if action.get("add"):
                    active[unquote(action["add"]["path"])] = action["add"]
                if action.get("metaData"):
                    configuration = dict(action["metaData"].get("configuration") or {})
                if action.get("sidecar"):
                    _reject_table(table_url, "a checkpoint with sidecar files")
    if any(add.get("deletionVector") for add in active.values()):
        _reject_table(table_url, "deletion vectors")
    if configuration.get("delta.columnMapping.mode", "none") != "none":
        _reject_table(table_url, "column mapping")
    if any(re.match(r"(\w+:)?/", path) for path in active):
        _reject_table(table_url, "data files with absolute paths")
    return {f"{table_url}/{path}" for path in active}


def _select_log_files(table_url: str, log_files: Sequence[Source]) -> list[Source]:
    """Return the parts of the last complete checkpoint, and the commits after it in order."""
    commits: dict[int, Source] = {}
    checkpoints: dict[tuple[int, int], list[Source]] = defaultdict(list)
    for source in log_files:
        if match := _COMMIT.search(source.url):
            commits[int(match[1])] = source
        elif match := _CHECKPOINT.search(source.url):
            checkpoints[int(match[1]), int(match[2] or 1)].append(source)
    complete = [key for key, parts in checkpoints.items() if len(parts) == key[1]]
    checkpoint = max(complete, default=(-1, 0))
    versions = sorted(version for version in commits if version > checkpoint[0])
    if not (complete or versions) or (versions and versions[-1] != checkpoint[0] + len(versions)):
        _reject_table(table_url, "a log with missing commits")
    return checkpoints[checkpoint] + [commits[version] for version in versions]


def _read_actions(source: Source) -> Iterator[dict[str, Any]]:
    if source.url.endswith(".json"):
        with source.open() as file:
            yield from map(json.loads, filter(bytes.strip, file.read().splitlines()))
        return
    import pyarrow.parquet as pq

    with source.open_seekable() as file:
        for batch in pq.ParquetFile(file).iter_batches(columns=_ACTIONS, use_threads=False):
            yield from batch.to_pylist()


def _reject_table(table_url: str, feature: str) -> NoReturn:
    raise UsageError(
        f"{redact_url(table_url)} is a Delta table with {feature}, which tsafta cannot read. "
        "Export it to Parquet with Spark or the deltalake package."
    )
