"""Accuracy and calibration of `identify` on sentences."""

import unicodedata
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import f1_score

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table

DATASETS = ("language-dev",)
CALIBRATION_BIN_COUNT = 10
ASCII_SUBSTITUTES = str.maketrans("ɓɗƙƴɛɔŋ", "bdkyeon")


def remove_diacritics(text: str) -> str:
    decomposed = unicodedata.normalize("NFD", text.translate(ASCII_SUBSTITUTES))
    return "".join(character for character in decomposed if not "\u0300" <= character <= "\u036f")


def score_identification(texts: list[str], expected: list[str]) -> dict:
    """Return the macro F1 over the labels in `expected`, and the expected calibration error."""
    results, labels = tsafta.identify(texts), sorted(set(expected))
    predicted = [result.language for result in results]
    confidences = np.array([result.language_score for result in results])
    bins = np.minimum(confidences * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    bin_errors = np.bincount(bins, confidences - (np.array(predicted) == expected))
    return {
        "labels": len(labels),
        "macro_f1": float(f1_score(expected, predicted, labels=labels, average="macro")),
        "calibration_error": float(np.abs(bin_errors).sum() / len(texts)),
    }


def run_benchmark(context: Context) -> Iterator[Table]:
    records = context.read_records("language-dev")
    formal = [record for record in records if record["source"] == "sib200"]
    informal = [record for record in records if record["source"] != "sib200"]
    rows = []
    for name, subset, transform in (
        ("SIB-200", formal, str),
        ("other sources", informal, str),
        ("other sources, upper case", informal, str.upper),
        ("other sources, no diacritics", informal, remove_diacritics),
        ("all", records, str),
    ):
        if subset:  # --limit can exclude a source
            texts = [transform(record["text"]) for record in subset]
            expected = [record["lang"] for record in subset]
            rows.append({"sentences": name, **score_identification(texts, expected)})
    yield Table("sentences", rows)
