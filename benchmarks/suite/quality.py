"""Accuracy of the `quality` step on web pages with human labels, cross-validated by language."""

from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import has_finding, is_kept, run_on_texts
from benchmarks.harness.tables import Table, score_predictions
from scripts.train_quality_model import compute_text_signals, fit_weights
from tsafta.quality import scoring

DATASETS = ("web-judged",)


def run_cross_validation(pages: list[dict]) -> list[dict]:
    """Run the step on each language's `pages`, with weights fitted on the other languages."""
    signals = compute_text_signals([page["text"] for page in pages])
    labels = np.array([page["lang"] for page in pages])
    low_quality_mask = np.array([page["artifacts"] for page in pages])
    outputs = {}
    for label in np.unique(labels).tolist():
        train_mask, indices = labels != label, np.flatnonzero(labels == label)
        weights, bias = fit_weights(signals[train_mask], low_quality_mask[train_mask])
        named_weights = dict(zip(scoring.SIGNALS, weights, strict=True))
        texts = [pages[index]["text"] for index in indices]
        # `load_model` returns a cached dict, and a run with one worker stays in this process.
        with patch.dict(scoring.load_model(), bias=bias, weights=named_weights):
            records = run_on_texts(tsafta.clean, texts, label, only="quality")
        # Removed records have no `quality_score` field, so the AUC uses the model's logits.
        for index, record in zip(indices, records, strict=True):
            outputs[index] = record | {"logit": signals[index] @ weights + bias}
    return [outputs[index] for index in range(len(pages))]


def run_benchmark(context: Context) -> Iterator[Table]:
    pages = context.read_records("documents/web-judged")
    records = run_cross_validation(pages)
    low_quality_mask = [page["artifacts"] for page in pages]
    auc = roc_auc_score(low_quality_mask, [record["logit"] for record in records])
    quality_scores = score_predictions(low_quality_mask, [not is_kept(row) for row in records])
    flagged_mask = [has_finding(record, "adult") for record in records]
    adult_scores = score_predictions([page["porn"] for page in pages], flagged_mask)
    rows = [
        {"label": "low quality", **quality_scores, "auc": float(auc)},
        {"label": "adult", **adult_scores},
    ]
    yield Table("human labels", rows)
