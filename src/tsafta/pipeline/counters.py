"""The steps' counters for the report, summed by a tree reduction to bound the driver's work."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

StepCounters = defaultdict[str, Counter[Any]]  # by step name
COUNTER_DIRECTORY = "tallies"
MAX_FILES_PER_TASK = 256
MAX_KEYS_PER_STEP = 20_000  # beyond this, the keys with the lowest counts are dropped


def create_counters() -> StepCounters:
    """Return counters in which every step starts empty."""
    return defaultdict(Counter)


def save_counters(counters: StepCounters, storage: Storage, name: str) -> None:
    """Write `counters` to the work directory, under a `name` that `sum_counters` accepts."""
    entries = []
    for step_name, counter in counters.items():
        is_too_large = len(counter) > MAX_KEYS_PER_STEP
        counts = counter.most_common(MAX_KEYS_PER_STEP) if is_too_large else counter.items()
        entries += [(step_name, key, np.asarray(count).item()) for key, count in counts]
    storage.write(f"{COUNTER_DIRECTORY}/{name}", msgspec.msgpack.encode(entries))


def sum_counters(names: Sequence[str], scheduler: Scheduler, level: int = 1) -> StepCounters:
    """Return the sum of the counters saved under `names`. `level` is the depth in the reduction."""
    if len(names) <= MAX_FILES_PER_TASK:
        return _load_sum(scheduler.storage, names)
    starts = range(0, len(names), MAX_FILES_PER_TASK)
    groups = [names[start : start + MAX_FILES_PER_TASK] for start in starts]
    task = partial(_save_sum, scheduler.storage, level)
    scheduler.run_stage(Stage(f"sum-{level}", "Adding up", task, groups))
    sum_names = [f"sum-{level}-{task_index}" for task_index in range(len(groups))]
    return sum_counters(sum_names, scheduler, level + 1)


def _save_sum(storage: Storage, level: int, task_index: int, names: Sequence[str]) -> None:
    save_counters(_load_sum(storage, names), storage, f"sum-{level}-{task_index}")


def _load_sum(storage: Storage, names: Sequence[str]) -> StepCounters:
    counters = create_counters()
    for content in (storage / COUNTER_DIRECTORY).read_many(names):
        for step_name, key, count in msgspec.msgpack.decode(content):
            counters[step_name][_restore_tuples(key)] += count
    return counters


def _restore_tuples(key: Any) -> Any:
    """MessagePack decodes a tuple as a list, which is not hashable."""
    return tuple(map(_restore_tuples, key)) if isinstance(key, list) else key
