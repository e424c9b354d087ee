"""Runs stages, and skips the tasks that an interrupted run had completed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import msgspec

from tsafta.runtime.executors import Executor
from tsafta.runtime.process import release_freed_memory
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

# Called with a stage's title, its number of completed tasks and its total number of tasks.
StageProgressCallback = Callable[[str, int, int], None]
MARKER_DIRECTORY = "done"
# Spark's driver accepts 1 GB of results per job, and Dask's scheduler keeps each task in memory.
MAX_TASKS_PER_SUBMISSION = 50_000


@dataclass(frozen=True)
class Scheduler:
    """Submits the tasks of a stage to an executor, and stores a completion marker for each.

    Attributes:
        executor: Runs the tasks.
        storage: The work directory.
        progress: The progress callback.
        preloaded_objects: Unpickled on a worker before each stage, to define the classes it uses.
    """

    executor: Executor
    storage: Storage
    progress: StageProgressCallback
    preloaded_objects: tuple[object, ...] = ()

    def run_stage(self, stage: Stage) -> list[Any]:
        """Run the tasks that have no completion marker, and return all results in task order."""
        markers, task_count = _get_marker_storage(self.storage, stage), len(stage.items)
        marker_names = [name for name in markers.list_sizes() if name.isdigit()]
        results = dict(zip(map(int, marker_names), markers.read_many(marker_names), strict=True))
        pending_indices = [index for index in range(task_count) if index not in results]

        def report_progress(completed_count: int) -> None:
            self.progress(stage.title, len(results) + completed_count, task_count)

        task = partial(_run_task, self.preloaded_objects, replace(stage, items=()), self.storage)
        for start in range(0, len(pending_indices), MAX_TASKS_PER_SUBMISSION):
            report_progress(0)
            indices = pending_indices[start : start + MAX_TASKS_PER_SUBMISSION]
            items = [(index, stage.items[index]) for index in indices]
            results |= zip(indices, self.executor.run(task, items, report_progress), strict=True)
        return [msgspec.msgpack.decode(results[index]) for index in range(task_count)]


def _get_marker_storage(storage: Storage, stage: Stage) -> Storage:
    return storage / f"{MARKER_DIRECTORY}/{stage.name}"


def _run_task(
    _preloaded: tuple[object, ...], stage: Stage, storage: Storage, indexed_item: tuple[int, Any]
) -> bytes:
    """Run one task on a worker. `_preloaded` comes first, so it is unpickled before `stage`."""
    (task_index, item), markers = indexed_item, _get_marker_storage(storage, stage)
    if stage.releases_memory:
        _release_memory_once(markers.root)
    try:
        result = msgspec.msgpack.encode(stage.task(task_index, item))
    except FileNotFoundError:
        # A cluster may run a task twice, and the first attempt has then deleted its input files.
        if not markers.exists(str(task_index)):
            raise
        return markers.read(str(task_index))
    markers.write(str(task_index), result)  # last, so it implies that the task's files exist
    for directory in stage.consumed_directories:
        storage.delete(f"{directory}/{task_index}")
    return result


@lru_cache(1)
def _release_memory_once(stage_path: str) -> None:
    release_freed_memory()
