"""Decide from `Predictions` which texts are in a target language, and which label each gets."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.langid.prediction import UNKNOWN, Predictions
from tsafta.langid.sampling import Spans
from tsafta.langid.targets import LanguageTargets
from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.text.tokenizer import Scan

SCORE_DECIMALS = 4
# Bounds on the probability that a text is in any known language. Between them the prediction is
# ambiguous, and a removal requires twice `min_words`.
MAX_UNKNOWN_PROBABILITY = 0.01
MIN_KNOWN_PROBABILITY = 0.9


class IdentifiedTexts(NamedTuple):
    """The arguments and the result of `Identifier.predict_languages`."""

    texts: pa.LargeStringArray
    scan: Scan
    spans: Spans
    predictions: Predictions


class Decision(NamedTuple):
    """The outcome for each text. A text in none of the three masks is too short to identify.

    Attributes:
        labels: The dictionary of `label_indices`.
        label_indices: The label to report.
        scores: The probability of a target language.
        identified_mask: The text is in a target language.
        unconfirmed_mask: It is in the script of a target that the identifier cannot confirm, and
            not clearly in another language.
        failed_mask: It is in another language, or in none.
    """

    labels: list[str]
    label_indices: Array
    scores: FloatArray
    identified_mask: BoolArray
    unconfirmed_mask: BoolArray
    failed_mask: BoolArray


def decide_languages(
    identified: IdentifiedTexts, targets: LanguageTargets, min_score: float, min_words: int
) -> Decision:
    """Compare predictions with `targets`.

    Args:
        identified: Texts that were identified with `targets.prior`.
        targets: The languages to keep.
        min_score: The lowest probability of a target language that passes. With 0, no text fails.
        min_words: A text with fewer words does not fail.
    """
    texts, scan, spans, predictions = identified
    is_target = targets.mask_targets(predictions.labels)
    scores = predictions.sum_probabilities(is_target).astype(float).round(SCORE_DECIMALS)
    passed_mask = (scores >= min_score) & (scores > 0)
    short_mask = mask_short_texts(identified, min_words)
    undecided_mask = ~passed_mask & ~short_mask
    # Hausa in Arabic script matches no known language, whereas Arabic does.
    in_untrained_script = targets.untrained_script_mask[predictions.scripts] & (
        predictions.known_probability < MAX_UNKNOWN_PROBABILITY
    )
    unconfirmed_mask = undecided_mask & (
        targets.match_unsupported(predictions, texts, scan, spans) | in_untrained_script
    )
    failed_mask = undecided_mask & ~unconfirmed_mask & (min_score > 0)

    labels, label_indices = predictions.get_best_labels()
    unknown_index = labels.index(UNKNOWN)  # the labels `und_<Script>` follow it
    identified_mask = passed_mask & ~(short_mask & (label_indices == unknown_index))
    # An identified text gets its best target, even if a related language scores higher.
    rows = np.flatnonzero(identified_mask)
    ranked_labels = predictions.languages[rows]
    best_ranks = is_target[ranked_labels].argmax(axis=1)
    label_indices[rows] = ranked_labels[np.arange(len(rows)), best_ranks]
    label_indices[short_mask & ~identified_mask] = unknown_index
    scripts = predictions.scripts[unconfirmed_mask].astype(int)
    label_indices[unconfirmed_mask] = unknown_index + scripts
    return Decision(labels, label_indices, scores, identified_mask, unconfirmed_mask, failed_mask)


def mask_short_texts(identified: IdentifiedTexts, min_words: int) -> BoolArray:
    """Return the texts with fewer than `min_words` words, or twice that if they are ambiguous."""
    _, _, spans, predictions = identified
    # A text that has only numbers and URLs is measured in those tokens.
    word_counts, token_counts = predictions.word_counts, spans.ends - spans.starts
    lengths = np.where(word_counts > 0, word_counts, token_counts)
    known = predictions.known_probability
    is_ambiguous = (known > MAX_UNKNOWN_PROBABILITY) & (known < MIN_KNOWN_PROBABILITY)
    return lengths < min_words * (1 + is_ambiguous)
