"""`Collector`: the source of a report section, of warnings and of side outputs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.task_context import TaskContext
from tsafta.runtime.stage import Stage


class Summary(NamedTuple):
    """What a collector adds to `report.json`.

    Attributes:
        section: The value under the collector's name, or None for no section.
        warnings: Messages for the user.
    """

    section: Any = None
    warnings: Sequence[str] = ()


class Collector:
    """Observes each batch after the last step, and summarizes the run. It changes no record.

    A step that reports is also a `Collector`. Its counters then include what it added to
    `Batch.counters` while it ran.
    """

    name: ClassVar[str]

    def __init__(self, context: RunContext) -> None:
        self.context = context

    @property
    def is_enabled(self) -> bool:
        """False if the settings leave the collector nothing to do."""
        return True

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        """Count the outcomes of one batch, and write any side output or intermediate file.

        Returns:
            Counters, which are summed over the run. A key is a scalar or a tuple of scalars.
        """
        return Counter()

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        """Yield stages that merge the intermediate files of all batches."""
        return iter(())

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        """Build the report section from the summed `counters`. This runs once, on the driver."""
        return Summary()
