"""The Dask executor."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed
from loky import cpu_count

from tsafta.errors import TsaftaError, UsageError
from tsafta.runtime.executors import ProgressCallback, Task

MAX_RETRIES = 2
WORKER_START_TIMEOUT_SECONDS = 300


class DaskExecutor:
    """Runs tasks on a Dask cluster. A cluster that it starts gets workers on demand."""

    def __init__(self, workers: int, cluster: Any) -> None:
        """`cluster` is a scheduler's address, a `Client` or None."""
        self._max_workers = workers or cpu_count()
        self._local_cluster = None
        with ExitStack() as stack:
            if cluster is None:
                # Unlike Dask's `spawn`, loky's start method does not run the user's script again.
                start_method = {"distributed.worker.multiprocessing-method": "loky"}
                stack.enter_context(dask.config.set(start_method))
                cluster = self._local_cluster = LocalCluster(
                    n_workers=0,
                    threads_per_worker=1,
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # any free HTTP port
                    silence_logs=logging.CRITICAL,
                )
                stack.callback(_close_local_cluster, cluster)
            if not isinstance(cluster, Client):
                try:
                    cluster = Client(cluster, set_as_default=False)
                except (OSError, ValueError) as error:
                    raise UsageError(
                        f"Cannot connect to a Dask scheduler at {cluster}: {error}"
                    ) from None
                stack.callback(cluster.close)
            self._client, self._resources = cluster, stack.pop_all()

    def run(self, task: Task, items: Sequence[Any], on_progress: ProgressCallback) -> list[Any]:
        self._add_workers(min(self._max_workers, len(items)))
        # Pickle the arguments, so that Dask does not traverse them as task graphs.
        task_future = self._client.submit(bytes, cloudpickle.dumps(task), pure=False)
        pickled_items = [cloudpickle.dumps(item) for item in items]
        futures = self._client.map(
            _run_pickled_task, pickled_items, task=task_future, pure=False, retries=MAX_RETRIES
        )
        try:
            for completed_count, future in enumerate(
                as_completed(futures, loop=self._client.loop), 1
            ):
                future.result()
                on_progress(completed_count)
            return list(self._client.gather(futures))
        except KilledWorker as error:
            raise TsaftaError("Dask's workers died repeatedly, possibly out of memory.") from error
        finally:
            self._client.cancel(futures)

    def close(self) -> None:
        self._resources.close()

    def _add_workers(self, worker_count: int) -> None:
        if self._local_cluster is not None and worker_count > len(self._local_cluster.worker_spec):
            self._local_cluster.scale(worker_count)
            self._client.wait_for_workers(worker_count, timeout=WORKER_START_TIMEOUT_SECONDS)


def _close_local_cluster(cluster: LocalCluster) -> None:
    """A worker that is slow to exit must not fail a finished run.

    After its timeout, Dask calls `kill`, which loky's process lacks. The worker still exits.
    """
    with suppress(AttributeError, TimeoutError):
        cluster.close()


def _run_pickled_task(item: bytes, task: bytes) -> Any:
    return cloudpickle.loads(task)(cloudpickle.loads(item))
