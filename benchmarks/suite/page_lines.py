"""What the `boilerplate` and `quality` steps edit and remove in whole pages, news and Wikipedia."""

from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_on_texts
from benchmarks.harness.tables import Table

DATASETS = ("pages", "news", "arabic-wikipedia", "egyptian-wikipedia")
EDIT_CODES = ("boilerplate", "teaser", "edit_link", "email_placeholder")


def run_benchmark(context: Context) -> Iterator[Table]:
    rows = []
    for name in DATASETS:
        path = f"documents/{name}"
        files = [f"{path}/{label}" for label in context.list_files(path)] or [path]
        texts = [text for file in files for text in context.read_texts(file)]
        records = run_on_texts(tsafta.clean, texts, "hau", only="boilerplate,quality")
        edits = [code for record in records for code in record.get("edits") or ()]
        counts = {"records": len(records), "removed": sum(not is_kept(row) for row in records)}
        rows.append({"dataset": name, **counts, **{code: edits.count(code) for code in EDIT_CODES}})
    yield Table("records edited and removed", rows)
