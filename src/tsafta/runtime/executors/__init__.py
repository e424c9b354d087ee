"""Executors map a function over items. They are the only code that differs between engines."""

import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any, Protocol

from tsafta.errors import UsageError, build_missing_extra_error

DEFAULT_SHARD_BYTES = 12 << 20  # input per task

Task = Callable[[Any], Any]
ProgressCallback = Callable[[int], None]  # called with the number of completed items


class Executor(Protocol):
    """The interface of an engine."""

    def run(self, task: Task, items: Sequence[Any], on_progress: ProgressCallback) -> list[Any]:
        """Return the result of `task` for each of `items`, in order."""

    def close(self) -> None:
        """Stop the processes and clusters that this executor started."""


def get_engine_name(engine: Any) -> Any:
    """Return the engine name for a `SparkSession` or a Dask `Client`; else `engine` itself."""
    package = type(engine).__module__.partition(".")[0]
    return {"pyspark": "spark", "distributed": "dask"}.get(package, engine)


def open_executor(name: str, workers: int, cluster: Any) -> Executor:
    """Create an executor, and import only its engine.

    Args:
        name: `local`, `spark` or `dask`.
        workers: The number of worker processes, or 0 for one per core.
        cluster: An address, a session or a client; or None to start a cluster on this machine.

    Raises:
        UsageError: The engine is not installed, is unreachable or is Spark Connect.
    """
    if name == "local":
        from tsafta.runtime.executors.local import LocalExecutor

        return LocalExecutor(workers)
    if name == "spark" and _is_spark_connect(cluster):
        raise UsageError(
            "engine cannot use Spark Connect (a remote session, an sc:// address or SPARK_REMOTE), "
            "which has no RDD API. Pass a classic SparkSession, or set run.address to the master, "
            "as in spark://host:7077, with SPARK_REMOTE unset."
        )
    if not find_spec("pyspark" if name == "spark" else "distributed"):
        raise build_missing_extra_error(name, f"--engine {name}")
    if name == "spark":
        from tsafta.runtime.executors.spark import SparkExecutor

        return SparkExecutor(workers, cluster)
    from tsafta.runtime.executors.dask import DaskExecutor

    return DaskExecutor(workers, cluster)


def _is_spark_connect(cluster: Any) -> bool:
    """Detect Spark Connect without importing pyspark, whose Connect-only build lacks py4j."""
    if cluster is not None and not isinstance(cluster, str):
        return type(cluster).__module__.startswith("pyspark.sql.connect")
    variables = {"SPARK_REMOTE", "SPARK_CONNECT_MODE_ENABLED"}
    return (cluster or "").startswith("sc://") or not variables.isdisjoint(os.environ)
