"""The licences of the records in the splits."""

from collections import Counter
from typing import Any

from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.task_context import TaskContext
from tsafta.provenance.accounting import UNLISTED_FINEWEB2, LicenceAccounting
from tsafta.provenance.rights import PURPOSES
from tsafta.steps.split.input_runs import find_input_runs


class SplitLicences(Collector):
    """Reports the records' own licences, as the `sources` step of their run has set them."""

    name = "sources"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        files, reports = find_input_runs(context.urls)
        # A run does not write the licence of FineWeb-2 to its records.
        fineweb_runs = {
            run
            for run, report in reports.items()
            for source in report.get("sources", {}).get("by_source", ())
            if source["name"] == UNLISTED_FINEWEB2.name
        }
        named_files = zip(context.file_names, files, strict=True)
        indices = {name: 0 for name, file in named_files if file.run in fineweb_runs}
        settings = [report["settings"].get("sources", {}) for report in reports.values()]
        purposes = tuple(name for name in PURPOSES if any(s.get(name) for s in settings))
        self.accounting = LicenceAccounting(
            context.file_names, [UNLISTED_FINEWEB2], indices, purposes
        )

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        return self.accounting.count_records(batch)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        return Summary(self.accounting.build_section(counters))
