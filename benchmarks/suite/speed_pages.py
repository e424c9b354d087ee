"""Speed of `clean` on real web pages, all languages in one run (--earlier, --dolma)."""

from collections.abc import Iterator

from benchmarks.baselines.drivers import run_dolma
from benchmarks.harness.comparison import compare_tools, write_input
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table

DATASETS = ("pages",)


def run_benchmark(context: Context) -> Iterator[Table]:
    labels = context.list_files("documents/pages")
    files = (
        [page | {"source": "hplt"} for page in context.read_records(f"documents/pages/{label}")]
        for label in labels
    )
    peers = {"Dolma, tagging only": run_dolma} if context.dolma else {}
    rows = compare_tools(context, write_input(context, files), labels, peers)
    yield Table(f"{len(labels)} languages", rows)
