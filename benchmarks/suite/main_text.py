"""Word F1 and speed of main-text extraction on held-out sites, beside trafilatura if installed."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from statistics import mean

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table
from scripts.train_main_text_model import is_held_out, split_words
from tsafta.io.web.main_text import extract_main_text

DATASETS = ("html-main-text",)


def compute_word_f1(text: str, expected_text: str) -> float:
    words, expected_words = Counter(split_words(text)), Counter(split_words(expected_text))
    word_count = words.total() + expected_words.total()
    return 2 * (words & expected_words).total() / word_count if word_count else 1.0


def list_extractors() -> dict[str, Callable[[str], str | None]]:
    extractors = {
        "tsafta": lambda html: extract_main_text(HTMLTree.parse(html)),
        "resiliparse": lambda html: extract_plain_text(
            html, main_content=True, list_bullets=False, alt_texts=False, comments=False
        ),
    }
    if find_spec("trafilatura"):
        extract = import_module("trafilatura").extract
        extractors["trafilatura"] = extract
        extractors["trafilatura, no comments"] = lambda html: extract(html, include_comments=False)
    return extractors


def run_benchmark(context: Context) -> Iterator[Table]:
    pages = context.read_records("files/html-main-text.jsonl.zst")
    pages = [page for page in pages if is_held_out(page["url"])]
    rows = []
    for name, extract in list_extractors().items():
        extract(pages[0]["html"])  # loads models and kernels
        start = time.process_time()
        texts = [extract(page["html"]) or "" for page in pages]
        cpu_seconds = time.process_time() - start
        scores: dict[str, list[float]] = {"all": []}
        for page, text in zip(pages, texts, strict=True):
            for group in ("all", page["page_type"]):
                scores.setdefault(group, []).append(compute_word_f1(text, page["text"]))
        rows.append(
            {"extractor": name, "pages": len(pages), "cpu_ms": 1000 * cpu_seconds / len(pages)}
            | {f"f1_{group}": mean(values) for group, values in sorted(scores.items())}
        )
    yield Table("held-out sites", rows)
