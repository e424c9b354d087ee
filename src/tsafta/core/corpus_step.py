"""`CorpusStep`: a step that needs a result over the whole corpus before it can decide."""

from collections.abc import Iterator
from typing import ClassVar, Generic, Protocol, TypeVar

from tsafta.core.batch import Batch
from tsafta.core.step import SettingsType, Step
from tsafta.core.task_context import TaskContext
from tsafta.runtime.stage import Stage

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Aggregation(Protocol[Result_co]):
    """A map-reduce computation over every batch of a run.

    Consecutive steps whose aggregations compare equal share one, and one pass over the data.
    """

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        """Write what the stages need from one batch, as the preceding steps have left it."""

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        """Yield the reduce stages. Each has finished before the next is requested."""

    def load_result(self, batch: Batch, task: TaskContext) -> Result_co:
        """Read the part of the result that concerns one batch."""


class CorpusStep(Step[SettingsType], Generic[SettingsType, Result]):
    """A step that decides from the result of an `Aggregation`.

    Attributes:
        aggregation: Set it in `__init__`.
        can_share_pass: Whether `aggregation` may map the batches as they were before the preceding
            `CorpusStep`. The step then runs in that step's pass, and adds none.
    """

    aggregation: Aggregation[Result]
    can_share_pass: ClassVar[bool] = False

    def apply_result(self, batch: Batch, result: Result) -> None:
        """Score, edit, flag and remove records. The pipeline calls this instead of `apply`."""
        raise NotImplementedError(f"{type(self).__name__} must define apply_result(batch, result).")
