"""Detect text in another language when the identifier lacks the target, or knows it thinly."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from tsafta.langid.prediction import Predictions, mask_labels
from tsafta.langid.relatives import get_confusion_rates
from tsafta.languages.codes import list_macrolanguage_members
from tsafta.native.dtypes import BoolArray, FloatArray

# Languages that commonly occur in text crawled for smaller ones, and so have a higher prior.
LINGUA_FRANCAS = frozenset((
    "arb", "deu", "eng", "fra", "hau", "hin", "ind", "ita", "nld", "por", "rus", "spa", "swh",
    "tur",
))  # fmt: skip
# Thresholds on `Predictions.fit`. The probability is no evidence here: it is also near 1 for the
# nearest known relative of the target language.
MIN_FIT_LINGUA_FRANCA = 0.39
MIN_FIT = 0.56
MIN_FIT_THIN = 0.75  # the smoothed model of a thin label fits its relatives well


def detect_other_language(
    predictions: Predictions, confusable_codes: frozenset[str], thin_labels: frozenset[str]
) -> BoolArray:
    """Return a mask of the rows that are confidently in a language that the identifier knows.

    Args:
        predictions: Predictions of an identifier that measures `fit`.
        confusable_codes: Predicted languages that are never reported, because text in the target
            language gets the same prediction.
        thin_labels: Predicted labels that need a higher fit.
    """
    labels, predicted = predictions.labels, predictions.languages[:, 0]
    is_confident = predictions.fit >= _get_min_fits(labels, thin_labels)[predicted]
    return is_confident & ~mask_labels(labels, confusable_codes)[predicted]


@lru_cache(4)
def _get_min_fits(labels: tuple[str, ...], thin_labels: frozenset[str]) -> FloatArray:
    min_fits = np.array([MIN_FIT_THIN if label in thin_labels else MIN_FIT for label in labels])
    return np.where(mask_labels(labels, LINGUA_FRANCAS), MIN_FIT_LINGUA_FRANCA, min_fits)


def find_confusable_codes(target_codes: Iterable[str]) -> frozenset[str]:
    """Return `target_codes`, their measured relatives and their macrolanguages' members."""
    return frozenset(
        other
        for code in target_codes
        for other in (code, *get_confusion_rates([code]), *list_macrolanguage_members(code))
    )
