"""Language identification for pairs, and the tests for swapped and for copied sides."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.alignment.unshared_words import WordOverlap
from tsafta.langid import Identifier, Spans
from tsafta.langid.targets import LanguageTargets
from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.text.tokenizer import Scan

HIGH_PROBABILITY = 0.8
MEDIUM_PROBABILITY = 0.5
MIN_COPIED_RATIO = 0.75  # of a side's lowercase words that also occur on the other side
MIN_COPIED_WORDS = 2  # lowercase words, for two equal sides


class SidePrediction(NamedTuple):
    """The identifier's output for one side of some pairs.

    Attributes:
        expected_scores: The probability of this side's language.
        opposite_scores: The probability of the other side's language.
        is_confident: Whether any one language has a high probability.
        labels: The best label.
    """

    expected_scores: FloatArray
    opposite_scores: FloatArray
    is_confident: BoolArray
    labels: Array

    def select_rows(self, selected_mask: BoolArray) -> "SidePrediction":
        """Return the predictions of the selected rows."""
        return SidePrediction._make(values[selected_mask] for values in self)


class SideIdentifier(NamedTuple):
    """Identifies one side, given its language and that of the other side."""

    identifier: Identifier
    expected: LanguageTargets
    opposite: LanguageTargets

    def predict_spans(self, texts: pa.LargeStringArray, scan: Scan, spans: Spans) -> SidePrediction:
        """Predict the language of each span."""
        predictions = self.identifier.predict_languages(texts, scan, spans, self.expected.prior)
        scores, unsupported_masks = [], []
        for targets in (self.expected, self.opposite):
            is_target = targets.mask_targets(predictions.labels)
            scores.append(predictions.sum_probabilities(is_target).astype(float))
            unsupported_masks.append(targets.match_unsupported(predictions, texts, scan, spans))
        expected_scores, opposite_scores = scores
        may_be_expected, may_be_opposite = unsupported_masks
        # If the identifier lacks a language, accept text in its script that is in no other one.
        is_unknown = predictions.known_probability < MEDIUM_PROBABILITY
        is_unknown &= self.expected.untrained_script_mask[predictions.scripts]
        expected_scores[(is_unknown | may_be_expected) & (opposite_scores < HIGH_PROBABILITY)] = 1
        may_be_opposite = may_be_opposite & (expected_scores < MEDIUM_PROBABILITY)
        opposite_scores[may_be_opposite] = MEDIUM_PROBABILITY
        labels, label_indices = predictions.get_best_labels()
        is_confident = predictions.scores[:, 0] >= HIGH_PROBABILITY
        best_labels = np.array(labels, object)[label_indices]
        return SidePrediction(expected_scores, opposite_scores, is_confident, best_labels)


def detect_swapped_sides(
    predictions: list[SidePrediction], overlaps: list[WordOverlap]
) -> BoolArray:
    """Return the pairs in which both sides score higher for the other side's language."""
    source, target = predictions
    opposite_scores = np.array([source.opposite_scores, target.opposite_scores])
    both_prefer_opposite = (opposite_scores > [source.expected_scores, target.expected_scores]).all(
        0
    )
    is_either_likely = opposite_scores.max(axis=0) >= MEDIUM_PROBABILITY
    are_sentences = (overlaps[0].unshared_counts > 0) & (overlaps[1].unshared_counts > 0)
    are_headlines = opposite_scores.min(axis=0) >= HIGH_PROBABILITY
    return both_prefer_opposite & is_either_likely & (are_sentences | are_headlines)


def detect_copied_sides(
    equal_mask: BoolArray,
    predictions: list[SidePrediction],
    overlaps: list[WordOverlap],
    min_words: int,
    min_score: float,
) -> BoolArray:
    """Return the pairs in which one side copies a sentence of the other.

    A name, a title or a term may be equal in both languages, and is not a copy.
    """
    target, target_words = predictions[1], overlaps[1]
    is_headline = (target_words.word_counts > min_words) & (
        target.opposite_scores >= MEDIUM_PROBABILITY
    )
    copied_mask = equal_mask & ((target_words.lowercase_counts >= MIN_COPIED_WORDS) | is_headline)
    for side, words in enumerate(overlaps):
        min_shared_counts = np.maximum(min_words, MIN_COPIED_RATIO * words.lowercase_counts)
        copied_mask |= (
            (predictions[side].expected_scores < min_score)
            & (words.shared_counts >= min_shared_counts)
            & (overlaps[1 - side].unshared_counts <= words.shared_counts)
        )
    return copied_mask
