"""Start the workers of a large job early, so that their imports overlap with the command's."""

import math
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from tsafta.runtime.executors import DEFAULT_SHARD_BYTES
from tsafta.runtime.executors.local import start_workers_early

MIN_INPUT_BYTES = 16 << 20


def prestart_workers(job_name: str, arguments: dict[str, Any]) -> AbstractContextManager[None]:
    """Start workers, unless the input is small or unread settings could change their number."""
    worker_count = arguments["workers"] or 0
    sets_run = any("run." in assignment for assignment in arguments["set"] or ())
    if sets_run or worker_count < 0 or any(map(arguments.get, ("config", "engine", "limit"))):
        return nullcontext()
    input_bytes = sum(map(_get_file_size, arguments["inputs"]))
    if input_bytes < MIN_INPUT_BYTES:
        return nullcontext()
    shard_count = math.ceil(input_bytes / DEFAULT_SHARD_BYTES)
    return start_workers_early(worker_count, f"tsafta.jobs.{job_name}", shard_count)


def _get_file_size(name: str) -> int:
    try:
        return Path(name).stat().st_size
    except OSError:  # a pattern or a URL
        return 0
