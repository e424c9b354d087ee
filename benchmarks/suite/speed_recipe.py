"""Speed of `clean` on real Hausa, Arabic and Thai pages (--earlier, --datatrove)."""

from collections.abc import Iterator

from benchmarks.baselines.drivers import run_recipe
from benchmarks.harness.comparison import compare_tools, write_input
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table

DATASETS = ("pages",)
LABELS = ["hau_Latn", "arb_Arab", "tha_Thai"]


def run_benchmark(context: Context) -> Iterator[Table]:
    peers = {"FineWeb-2 recipe": run_recipe} if context.datatrove else {}
    for label in context.select_cases(LABELS):
        pages = context.read_records(f"documents/pages/{label}")
        # datatrove assigns whole files to workers.
        files = [pages[index :: context.workers] for index in range(context.workers)]
        yield Table(label, compare_tools(context, write_input(context, files), [label], peers))
