"""Texts that each encoding repair changes, and the CPU time of the repairs and of key folding."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table, compute_ratio
from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import find_profile
from tsafta.steps.clean.encoding import build_encoding_hint
from tsafta.text.repair.columns import repair_texts
from tsafta.text.tokenizer import scan_texts
from tsafta.text.variants import fold_variants

DATASETS = ("pages", "news", "web")
HOOKED_WORD = re.compile(r"\w*[ƙɗƘƊ]\w*")
LEGACY_KEYS = str.maketrans("ƙɗɓƘƊƁ", "qxvQXV")


def measure_seconds(function: Callable, columns: list) -> float:
    function(columns[0])  # loads the tables and kernels
    start = time.process_time()
    for column in columns:
        function(column)
    return time.process_time() - start


def run_benchmark(context: Context) -> Iterator[Table]:
    hint = build_encoding_hint([find_profile("hau")])

    def repair_column(column):
        return repair_texts(column, hint, np.ones(len(column), bool))

    rows, columns_by_corpus = [], {}
    for corpus in context.select_cases(list(DATASETS)):
        columns_by_corpus[corpus] = columns = [
            to_large_string(context.read_texts(f"documents/{corpus}/{label}"))
            for label in context.list_files(f"documents/{corpus}")
        ]
        counts: Counter[str] = Counter()
        for column in columns:
            rows_by_edit = repair_column(column).rows_by_edit
            counts.update({edit: len(edited) for edit, edited in rows_by_edit.items()})
        rows.append({"corpus": corpus, "texts": sum(map(len, columns)), **counts})
    yield Table("texts changed, by edit", rows)

    articles = context.read_texts("documents/news/hau_Latn")
    sentences = [part for text in articles for part in re.split(r"(?<=[.!?]) |\n", text)]
    rows = []
    for unit, texts in (("article", articles), ("sentence", sentences)):
        originals = [text for text in texts if HOOKED_WORD.search(text)]
        typed = to_large_string([text.translate(LEGACY_KEYS) for text in originals])
        word_count = restored_count = 0
        for original, text in zip(originals, repair_column(typed).texts.to_pylist(), strict=True):
            expected = Counter(HOOKED_WORD.findall(original))
            word_count += expected.total()
            restored_count += (expected & Counter(HOOKED_WORD.findall(text))).total()
        ratio = compute_ratio(restored_count, word_count)
        rows.append({"unit": unit, "words": word_count, "restored": ratio})
    yield Table("Hausa news, retyped with q, x and v", rows)

    functions = {"tokenizer": scan_texts, "its folding": fold_variants, "repairs": repair_column}
    yield Table(
        "CPU time on pages",
        [
            {"work": name, "seconds": measure_seconds(function, columns_by_corpus["pages"])}
            for name, function in functions.items()
        ],
    )
