"""The unit of work that the scheduler runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Stage:
    """Idempotent tasks that may run in any order, on any worker, and more than once.

    Attributes:
        name: Unique in a run. It names the directory of the completion markers.
        title: The label of the progress bar.
        task: Called as `task(task_index, item)`. It writes work files, and may return a small
            result of built-in types.
        items: One for each task.
        consumed_directories: After a task, the file named by its index is deleted from these.
        consumed_shuffles: After the last task, the rows of these shuffles are deleted.
        releases_memory: Whether each worker returns its freed memory to the operating system
            before its first task.
    """

    name: str
    title: str
    task: Callable[[int, Any], Any]
    items: Sequence[Any]
    consumed_directories: tuple[str, ...] = ()
    consumed_shuffles: tuple[str, ...] = ()
    releases_memory: bool = False
