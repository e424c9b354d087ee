"""Recall and false positives of `--exclude` on sentences inserted into news articles."""

import random
from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_on_texts, write_records
from benchmarks.harness.tables import Table
from tsafta.languages.segmentation import segment_with_icu

DATASETS = ("language-train", "news", "thai-government")
# No sentence of these sources comes from the articles, so a match is a false positive.
UNRELATED_SOURCES = ("sib200", "oldi-seed", "common-voice", "afriqa", "wisesight")
MIN_SENTENCE_WORDS = 6
CORPORA = [
    *((label, f"news/{label}") for label in ("hau_Latn", "yor_Latn", "swh_Latn", "amh_Ethi")),
    ("tha_Thai", "thai-government"),
]


def count_words(text: str) -> int:
    return sum(segment[0].isalnum() for segment in segment_with_icu(text))


def insert_sentence(rng: random.Random, article: str, sentence: str) -> str:
    """Insert `sentence` at a space, in upper case and with altered spacing and punctuation."""
    offset = article.rfind(" ", 0, rng.randrange(len(article) + 1)) + 1
    altered = sentence.upper().replace(",", " ,").replace(" ", "  ")
    return f"{article[:offset]}“{altered}” {article[offset:]}"


def run_benchmark(context: Context) -> Iterator[Table]:
    rng, rows = random.Random(0), []
    for label, name in context.select_cases(CORPORA):
        records = context.read_records(f"language-train/{label}")
        excluded = [record for record in records if record["source"] in UNRELATED_SOURCES]
        exclude_path = write_records(context.work_directory / f"{label}.jsonl", excluded)
        sentences = [record["text"] for record in excluded]
        sentences = [text for text in sentences if count_words(text) >= MIN_SENTENCE_WORDS]
        articles = context.read_texts(f"documents/{name}")
        contaminated = [insert_sentence(rng, text, rng.choice(sentences)) for text in articles]
        row = {"lang": label, "excluded_sentences": len(excluded), "articles": len(articles)}
        for column, texts in (("true_positives", contaminated), ("false_positives", articles)):
            outputs = run_on_texts(tsafta.clean, texts, label, only="leakage", exclude=exclude_path)
            row[column] = sum(not is_kept(record) for record in outputs)
        rows.append(row)
    yield Table("inserted sentences", rows)
