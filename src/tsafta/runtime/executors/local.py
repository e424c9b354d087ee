"""The executor for the cores of this machine."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

from tsafta.errors import TsaftaError
from tsafta.runtime.executors import ProgressCallback, Task
from tsafta.runtime.process import configure_process, freeze_imported_objects

PARENT_POLL_SECONDS = 0.1

# Prestarted pools, by the requested worker count. A pool is listed once per process.
_early_pools: dict[int, list[Any]] = {}


class LocalExecutor:
    """Runs tasks in this process and in `workers - 1` others, so one task starts no process.

    The processes come from loky, which needs no `if __name__ == "__main__"` in the user's script.
    """

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._pools = _early_pools.pop(workers, [])

    def run(self, task: Task, items: Sequence[Any], on_progress: ProgressCallback) -> list[Any]:
        pending_indices: SimpleQueue[int] = SimpleQueue()
        for index in range(len(items)):
            pending_indices.put(index)
        results: dict[int, Any] = {}
        errors: list[BaseException] = []

        def process_items(run_task: Callable[[Any], Any]) -> None:
            try:
                with suppress(Empty):
                    while not errors:
                        index = pending_indices.get_nowait()
                        results[index] = run_task(items[index])
                        on_progress(len(results))
            except BaseException as error:
                errors.append(error)

        if len(items) > 1:
            _add_processes(self._pools, min(_count_extra_processes(self.workers), len(items) - 1))
        submitter_threads = [
            threading.Thread(
                target=process_items, args=[partial(_call_in_pool, pool, task)], daemon=True
            )
            for pool in self._pools[: max(len(items) - 1, 0)]
        ]
        for thread in submitter_threads:
            thread.start()
        process_items(task)
        for thread in submitter_threads:
            if not errors:
                thread.join()
        if errors:
            raise errors[0]
        return [results[index] for index in range(len(items))]

    def close(self) -> None:
        _shutdown_pools(self._pools)


@contextmanager
def start_workers_early(workers: int, module_name: str, task_count: int) -> Iterator[None]:
    """Start workers for the executor that the block opens, so that imports run concurrently.

    Args:
        workers: The worker count with which the executor will be opened.
        module_name: The module that each worker imports.
        task_count: An estimate that limits the number of workers. The executor adds more on demand.
    """
    try:
        pools = _early_pools[workers] = []
        _add_processes(pools, min(_count_extra_processes(workers), task_count - 1), module_name)
        yield
    finally:
        _shutdown_pools(_early_pools.pop(workers, []))


def _call_in_pool(pool: Any, task: Task, item: Any) -> Any:
    from loky import BrokenProcessPool

    try:
        return pool.submit(_run_in_worker, task, item).result()
    except BrokenProcessPool as error:
        raise TsaftaError(
            "A worker process died, perhaps for lack of memory. "
            "The same command resumes the run; fewer --workers need less memory."
        ) from error


def _import_module(module_name: str) -> None:
    import_module(module_name)
    freeze_imported_objects()


def _run_in_worker(task: Task, item: Any) -> Any:
    freeze_imported_objects()  # loky runs the garbage collector once per second
    return task(item)


def _count_extra_processes(workers: int) -> int:
    if workers:
        return workers - 1
    import loky

    return loky.cpu_count() - 1


def _add_processes(pools: list[Any], process_count: int, module_name: str = __name__) -> None:
    """Extend `pools` to `process_count` entries. A loky pool starts all its processes at once."""
    missing_count = process_count - len(pools)
    if missing_count <= 0:
        return
    with _defer_signals():
        import loky

        # Where psutil is installed, loky would replace a worker that has loaded models as leaking.
        pool = loky.ProcessPoolExecutor(
            missing_count,
            initializer=_initialize_worker,
            initargs=[os.getpid()],
            env={"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"},
        )
        pools += [pool] * missing_count
        with _mask_sigint():  # the first task starts the processes, which inherit the mask
            for _ in range(missing_count):
                pool.submit(_import_module, module_name)


def _shutdown_pools(pools: list[Any]) -> None:
    with _defer_signals():
        for pool in set(pools):
            pool.shutdown(kill_workers=True)


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Handle SIGINT and SIGTERM after the block: an exception would leave loky's state corrupt.

    A signal mask is not enough, since any other thread can receive the signal.
    """
    if threading.current_thread() is not threading.main_thread():  # only it runs handlers
        yield
        return
    pending_signals: list[int] = []
    handlers = {
        signal_number: signal.signal(
            signal_number, lambda received, _: pending_signals.append(received)
        )
        for signal_number in (signal.SIGINT, signal.SIGTERM)
        if callable(signal.getsignal(signal_number))
    }
    try:
        yield
    finally:
        for signal_number, handler in handlers.items():
            signal.signal(signal_number, handler)
        if pending_signals:
            signal.raise_signal(pending_signals[0])


@contextmanager
def _mask_sigint() -> Iterator[None]:
    """Block SIGINT, which would print a traceback in a worker that does not ignore it yet."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # starting it inside the block would clear the mask
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _initialize_worker(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    configure_process()
    if os.name == "posix":  # on Windows, the parent process is a venv's launcher
        threading.Thread(target=exit_with_parent, daemon=True).start()
