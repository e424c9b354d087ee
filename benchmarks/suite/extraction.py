"""Accuracy of main-text extraction from HTML pages."""

import json
import unicodedata
from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table, score_predictions

DATASETS = ("html", "html-expected")


def normalize_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def extract_text(context: Context, file_name: str) -> str:
    path = context.data_directory / "files/html" / file_name
    output_directory = context.work_directory / "output"
    tsafta.clean(path, "eng", out=output_directory, only="read", workers=1, overwrite=True)
    (output_path,) = output_directory.glob("kept/*")
    return json.loads(output_path.read_bytes())["text"]


def run_benchmark(context: Context) -> Iterator[Table]:
    expected, predicted = [], []
    for page in context.read_records("files/html-expected.jsonl"):
        text = normalize_text(extract_text(context, page["file"]))
        expected += [True] * len(page["with"]) + [False] * len(page["without"])
        predicted += [normalize_text(snippet) in text for snippet in page["with"] + page["without"]]
    yield Table("snippets", [{"snippets": len(expected), **score_predictions(expected, predicted)}])
