"""Train a `Classifier`: logistic regression on features scaled by IDF and log-count ratio."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices
from tsafta.errors import build_missing_extra_error
from tsafta.native.dtypes import Array
from tsafta.text.classifier import Classifier, compute_feature_values
from tsafta.text.ngrams import FEATURE_SLOT_COUNT, extract_features
from tsafta.text.tokenizer import scan_texts

try:
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression
except ImportError:
    raise build_missing_extra_error("train", "Training this model") from None

SMOOTHING = 0.3  # additive smoothing of the feature counts
MIN_LOG_RATIO = 0.3  # keeps a feature that is equally frequent in all classes
INVERSE_REGULARIZATION = 3.0  # scikit-learn's C, for a mean L2 norm of 1
FOLD_COUNT = 10
MAX_HELD_OUT_COUNT = 10_000


def fit_classifier(
    task: str, labels: Sequence[str], texts: pa.LargeStringArray, targets: Array
) -> tuple[Classifier, Array, Array]:
    """Fit a classifier, and cross-validate it.

    Args:
        task: The kind of model, which `Classifier.load` checks.
        labels: The class names. Each must have at least one text.
        texts: The training texts.
        targets: For each text, its index in `labels`.

    Returns:
        The model fitted on all texts, the indices of the cross-validated rows, and their
        out-of-fold probabilities. Duplicates of a text are in the same fold.
    """
    chunks = [
        sparse.csr_matrix(
            (np.ones(len(features), bool), features, offsets),
            (len(offsets) - 1, FEATURE_SLOT_COUNT),
        )
        for features, offsets in extract_features(texts)
    ]
    matrix = sparse.vstack(chunks, "csr")
    fold_by_row = scan_texts(texts).keys % FOLD_COUNT
    is_evaluated = np.zeros(len(texts), bool)
    probabilities = np.zeros((len(texts), len(labels)))
    for fold in np.unique(fold_by_row):
        is_held_out = fold_by_row == fold
        if is_evaluated.sum() < MAX_HELD_OUT_COUNT and len(np.unique(targets[~is_held_out])) == len(
            labels
        ):
            model = _fit_model(task, labels, matrix[~is_held_out], targets[~is_held_out])
            probabilities[is_held_out] = model.predict_from_features(
                matrix[is_held_out].indices, matrix[is_held_out].indptr
            )
            is_evaluated |= is_held_out
    return (
        _fit_model(task, labels, matrix, targets),
        np.flatnonzero(is_evaluated),
        probabilities[is_evaluated],
    )


def _fit_model(task: str, labels: Sequence[str], matrix: Any, targets: Array) -> Classifier:
    document_counts = np.array(
        [matrix[targets == label].getnnz(axis=0) for label in range(len(labels))]
    )
    # Drop features that occur in only one text, unless all features do.
    slots = np.flatnonzero(document_counts.sum(axis=0) >= min(document_counts.sum(axis=0).max(), 2))
    document_counts, matrix = document_counts[:, slots], matrix[:, slots]
    log_rates = np.log(
        (document_counts + SMOOTHING) / (document_counts + SMOOTHING).sum(axis=1, keepdims=True)
    )
    inverse_frequency = 1 + np.log(len(targets) / np.maximum(document_counts.sum(axis=0), 1))
    scales = (inverse_frequency * (np.ptp(log_rates, axis=0) + MIN_LOG_RATIO)).astype(np.float32)

    values = compute_feature_values(
        scales[matrix.indices], get_row_indices(matrix.indptr), len(targets)
    )
    mean_norm = np.sqrt(np.sum(values**2) / len(targets)) or 1
    inputs = sparse.csr_matrix((values / mean_norm, matrix.indices, matrix.indptr), matrix.shape)
    # Equivalent to the parameter `C`, which scikit-learn 1.10 deprecates for a name that 1.9 lacks.
    sample_weights = np.full(len(targets), float(INVERSE_REGULARIZATION))
    fitted = LogisticRegression(solver="newton-cg").fit(
        inputs, targets, sample_weight=sample_weights
    )
    weights, biases = fitted.coef_ / mean_norm, fitted.intercept_
    if len(labels) == 2:  # scikit-learn returns only the log-odds of the second label
        weights, biases = np.vstack([0 * weights, weights]), np.append(0, biases)
    return Classifier(task, tuple(labels), slots, scales, weights.astype(np.float32), biases)
