"""The Spark executor."""

import os
import sys
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException

from tsafta.errors import TsaftaError, UsageError
from tsafta.runtime.executors import ProgressCallback, Task

MAX_ATTEMPTS = 3  # the default of Spark's local mode is 1
PROGRESS_INTERVAL_SECONDS = 0.5
OWNER_KEY = "spark.tsafta.owner"
LOOPBACK_SETTINGS = [
    ("spark.driver.host", "127.0.0.1"),
    ("spark.driver.bindAddress", "127.0.0.1"),
    ("spark.ui.enabled", "false"),
]


class SparkExecutor:
    """Runs each stage as one Spark job, with one partition per task."""

    def __init__(self, workers: int, cluster: Any) -> None:
        """`cluster` is a master's address, a `SparkSession`, a `SparkContext` or None."""
        if cluster is not None and not isinstance(cluster, str):
            self._context, self._owns_context = getattr(cluster, "sparkContext", cluster), False
            return
        conf = SparkConf().setAppName("tsafta").set("spark.ui.showConsoleProgress", "false")
        conf.set("spark.log.level", "OFF")  # a failure reaches the user as one message
        if cluster:
            conf.setMaster(cluster)
        elif "PYSPARK_GATEWAY_PORT" not in os.environ:  # else spark-submit has chosen the master
            conf.setMaster(f"local[{workers or '*'},{MAX_ATTEMPTS}]").setAll(LOOPBACK_SETTINGS)
        if conf.get("spark.master", "").startswith("local"):
            os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        # `getOrCreate` ignores `conf` if a context is running, which is then the user's.
        owner_id = uuid.uuid4().hex
        conf.set(OWNER_KEY, owner_id)
        try:
            self._context = SparkContext.getOrCreate(conf)
        except (PySparkException, Py4JError, OSError) as error:
            raise UsageError(
                f"Spark did not start (it needs Java 17): {_extract_error_line(error)}"
            ) from None
        self._owns_context = self._context.getConf().get(OWNER_KEY) == owner_id
        if cluster and not self._owns_context and self._context.master != cluster:
            raise UsageError(
                f"run.address is {cluster}, but this process already has a SparkContext on "
                f"{self._context.master}. Stop that context, or omit run.address to use it."
            )

    def run(self, task: Task, items: Sequence[Any], on_progress: ProgressCallback) -> list[Any]:
        job_group = f"tsafta-{uuid.uuid4().hex}"

        def collect_results() -> list[Any]:
            self._context.setJobGroup(job_group, "tsafta", interruptOnCancel=True)
            return (
                self._context.parallelize(items, len(items)).map(partial(_run_task, task)).collect()
            )

        with ThreadPoolExecutor(1) as thread_pool:
            job = thread_pool.submit(collect_results)
            try:
                while not wait([job], timeout=PROGRESS_INTERVAL_SECONDS).done:
                    on_progress(self._count_completed_tasks(job_group))
                results = job.result()
            except Py4JError as error:
                raise TsaftaError(f"The Spark job failed. {_extract_error_line(error)}") from error
            finally:
                with suppress(Py4JError, OSError):
                    self._context.cancelJobGroup(job_group)
        for result in results:
            if isinstance(result, TsaftaError):
                raise result
        return results

    def close(self) -> None:
        if self._owns_context:
            with suppress(Py4JError, OSError):
                self._context.stop()

    def _count_completed_tasks(self, job_group: str) -> int:
        tracker = self._context.statusTracker()
        jobs = filter(None, map(tracker.getJobInfo, tracker.getJobIdsForGroup(job_group)))
        stages = [tracker.getStageInfo(stage) for job in jobs for stage in job.stageIds]
        return sum(stage.numCompletedTasks for stage in stages if stage)


def _run_task(task: Task, item: Any) -> Any:
    """Return a `TsaftaError` as a value: a retry would fail, and Spark would wrap it."""
    try:
        return task(item)
    except TsaftaError as error:
        return error


def _extract_error_line(error: Exception) -> str:
    """Return the line with the root cause from a mixed Java and Python stack trace."""
    lines = [line for line in str(error).splitlines() if line[:1].strip()]
    causes = [line for line in lines if "Error" in line or "Exception" in line]
    return (causes or lines or [repr(error)])[-1].removeprefix("Caused by: ").lstrip(": ")
