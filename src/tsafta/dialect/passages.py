"""Segment texts into monolingual passages, and score each passage for one dialect."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices, sum_by_row
from tsafta.dialect.model import MARKER_WEIGHT, DialectModel, load_model
from tsafta.dialect.varieties import (
    compute_marker_votes,
    expand_word_forms,
    is_known_variety,
    is_listed,
)
from tsafta.dialect.words import Words, count_informative_words, find_words, is_informative
from tsafta.native.dtypes import Array, BoolArray, ByteArray, FloatArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned

# The cost of a change of label inside a sentence, between sentences, and between lines.
TRANSITION_COSTS = (14.0, 10.0, 8.0)
# Dialects share most words, so any long text in one has a span that scores higher in another. A
# transition between two dialects therefore costs more, and a word of another dialect adds as much
# to a page's penalty as `DIALECT_WORD_WEIGHT` words of a standard language.
DIALECT_TRANSITION_FACTOR = 2.0
DIALECT_WORD_WEIGHT = 40
BIAS_PER_WORD = 0.25  # the fraction of the model's biases in each emission score
MAX_MARKER_VARIETIES = 5  # a word of more varieties is a marker of none
# Penalties, in log odds, for a passage inside another language.
SHORT_PENALTY = 3.0  # falls linearly to 0 at `FULL_PASSAGE_WORDS`
FULL_PASSAGE_WORDS = 20
UNMARKED_PENALTY = 2.0
# A whole text of at most `MAX_NAME_WORDS` words without a marker may be a proper name.
MAX_NAME_WORDS = 4
NAME_PENALTY = 1.5


class Passages(NamedTuple):
    """The segmentation of a column of texts."""

    words: Words
    evidence: FloatArray  # [distinct word, label]
    is_marker: BoolArray  # [distinct word]
    offsets: OffsetArray  # the passages of each text
    word_offsets: OffsetArray  # the words of each passage
    # One item for each passage.
    log_odds: FloatArray  # that it is in the dialect
    page_log_odds: FloatArray  # the same, minus the penalty for the rest of its page
    competing_labels: IndexArray  # the most probable label other than the dialect

    def find_best_passages(self) -> IndexArray:
        """Return each text's passage with the highest `page_log_odds`, or -1 if it has no words."""
        order = np.lexsort((-self.page_log_odds, get_row_indices(self.offsets)))
        return np.where(np.diff(self.offsets) > 0, np.append(order, -1)[self.offsets[:-1]], -1)

    def select_dialect_passages(self, threshold: float) -> BoolArray:
        """Return a mask of the passages that reach `threshold`, and of each text's best one."""
        mask = to_probability(self.log_odds) >= threshold
        best_passages = self.find_best_passages()
        mask[best_passages[best_passages >= 0]] = True
        return mask


@dataclass(frozen=True)
class DialectDetector:
    """Detects one dialect. It is cheap to pickle, because each process loads the model itself.

    Attributes:
        dialect: The model's label for the dialect.
        model_name: The path of a model, or None for the built-in one.
        markers: The user's marker words, in addition to the built-in ones.
        uncertain: A transformer rescores the probabilities between this and 1 minus this.
    """

    dialect: str
    model_name: str | None = None
    markers: tuple[str, ...] = ()
    uncertain: float = 0.2

    @property
    def model(self) -> DialectModel:
        return load_model(self.model_name)

    @cached_property
    def label_index(self) -> int:
        """The index of `dialect` in the model's labels."""
        return self.model.labels.index(self.dialect)

    @cached_property
    def has_transformer(self) -> bool:
        return bool(self.model_name and Path(self.model_name, "config.json").is_file())

    @cached_property
    def dialect_mask(self) -> BoolArray:
        """By label: True for this dialect and related ones, False for standard languages."""
        labels = self.model.labels
        return np.array([label == self.dialect or is_known_variety(label) for label in labels])

    def compute_evidence(self, forms: pa.LargeStringArray) -> tuple[FloatArray, BoolArray]:
        """Return the evidence as [form, label], and a mask of the markers of the dialect."""
        model = self.model
        votes = compute_marker_votes(forms, model.labels)
        evidence = model.compute_evidence(forms, votes)
        # The model was not trained with the user's markers, and may assign them to another label.
        is_marker = is_listed(forms, expand_word_forms(" ".join(self.markers)))
        evidence[is_marker, self.label_index] = evidence[is_marker].max(axis=1) + MARKER_WEIGHT
        voted_rows = np.flatnonzero(votes[:, self.label_index])
        is_marker[voted_rows] |= (votes[voted_rows] > 0).sum(axis=1) <= MAX_MARKER_VARIETIES
        # A pattern also matches words that the model knows to be standard.
        is_marker[is_marker] = self.compute_log_ratios(evidence[is_marker]) > 0
        return evidence, is_marker

    def compute_log_ratios(self, evidence: FloatArray) -> FloatArray:
        """Return each word's evidence for the dialect minus that for the best standard language."""
        return evidence[:, self.label_index] - evidence[:, ~self.dialect_mask].max(axis=1)

    def segment_texts(self, texts: pa.LargeStringArray) -> Passages:
        """Split each text into passages, and score them."""
        words = find_words(texts)
        evidence, is_marker = self.compute_evidence(words.forms)
        word_offsets = self._find_boundaries(words, evidence)
        offsets = np.searchsorted(word_offsets, words.offsets)
        word_counts = count_informative_words(words, word_offsets)
        label_log_odds = self.model.compute_log_odds(words, evidence, word_offsets)
        log_odds = np.where(word_counts > 0, label_log_odds[:, self.label_index], -np.inf)
        label_log_odds[:, self.label_index] = -np.inf
        competing_labels = label_log_odds.argmax(axis=1)

        word_weights = np.where(self.dialect_mask[competing_labels], DIALECT_WORD_WEIGHT, 1)
        foreign_weights = word_counts * word_weights * (log_odds < 0)
        page_weights = sum_by_row(foreign_weights, offsets)[get_row_indices(offsets)]
        is_unmarked = self._is_unmarked(words, is_marker, word_offsets)
        penalties = _compute_penalties(word_counts, page_weights - foreign_weights, is_unmarked)
        passages = Passages(
            words=words,
            evidence=evidence,
            is_marker=is_marker,
            offsets=offsets,
            word_offsets=word_offsets,
            log_odds=log_odds,
            page_log_odds=log_odds - penalties,
            competing_labels=competing_labels,
        )
        if self.has_transformer:
            self._rescore_with_transformer(texts, passages)
        return passages

    def score_excerpts(self, excerpts: pa.LargeStringArray, page_word_counts: Array) -> FloatArray:
        """Return each excerpt's best page log odds, if the rest of its page is not in a dialect."""
        passages = self.segment_texts(excerpts)
        words, rows = passages.words, get_row_indices(passages.offsets)
        penalties = _compute_penalties(
            count_informative_words(words, passages.word_offsets),
            np.maximum(page_word_counts - np.diff(words.offsets), 0)[rows],
            self._is_unmarked(words, passages.is_marker, passages.word_offsets),
        )
        log_odds = np.full(len(excerpts), -np.inf)
        np.maximum.at(log_odds, rows, passages.log_odds - penalties)
        return log_odds

    def _is_unmarked(self, words: Words, is_marker: BoolArray, offsets: OffsetArray) -> BoolArray:
        # For a dialect without a list of markers, their absence is no evidence.
        return (sum_by_row(is_marker[words.ids], offsets) == 0) & is_known_variety(self.dialect)

    def _find_boundaries(self, words: Words, evidence: FloatArray) -> OffsetArray:
        """Return the word offsets of the passages."""
        is_dialect, label_count = self.dialect_mask, len(self.dialect_mask)
        factors = np.where(np.outer(is_dialect, is_dialect), DIALECT_TRANSITION_FACTOR, 1)
        transition_costs = np.multiply.outer(TRANSITION_COSTS, factors * (1 - np.eye(label_count)))
        states = np.empty(len(words.ids), np.uint8)
        _decode_states(
            words.offsets,
            np.where(is_informative(words), words.ids, -1),
            words.breaks,
            evidence + np.float32(BIAS_PER_WORD) * self.model.biases,
            transition_costs.astype(np.float32),
            np.empty((np.diff(words.offsets).max(initial=0), label_count), np.uint8),
            np.empty((2, label_count)),
            states,
        )
        return np.union1d(np.flatnonzero(states[1:] != states[:-1]) + 1, words.offsets)

    def _rescore_with_transformer(self, texts: pa.LargeStringArray, passages: Passages) -> None:
        """Replace uncertain log odds, in place, by the mean of the two models' log odds."""
        from tsafta.dialect.transformer import predict_log_odds, read_labels

        directory = str(self.model_name)
        if self.dialect not in read_labels(directory):
            return  # the linear model inherited this label from the built-in model
        margins = np.abs(to_probability(passages.page_log_odds) - 0.5)
        uncertain = np.flatnonzero(margins < 0.5 - self.uncertain)
        if not len(uncertain):
            return
        excerpts = extract_spans(texts, passages.words, uncertain, passages.word_offsets)
        transformer_log_odds = predict_log_odds(directory, excerpts, self.dialect)
        correction = (transformer_log_odds - passages.log_odds[uncertain]) / 2
        passages.log_odds[uncertain] += correction
        passages.page_log_odds[uncertain] += correction


def to_probability(log_odds: FloatArray) -> FloatArray:
    """Apply the logistic function, in a form that cannot overflow."""
    return (1 + np.tanh(log_odds / 2)) / 2


def extract_spans(
    texts: pa.LargeStringArray, words: Words, span_indices: IndexArray, offsets: OffsetArray
) -> list[str]:
    """Return the text of selected spans of words.

    Args:
        texts: A column of texts.
        words: The result of `find_words(texts)`.
        span_indices: The spans to extract, in ascending order.
        offsets: The word offsets of all spans.
    """
    first_words, last_words = offsets[span_indices], offsets[span_indices + 1] - 1
    span_rows = np.searchsorted(words.offsets, first_words, side="right") - 1
    rows, text_indices = np.unique(span_rows, return_inverse=True)
    strings = texts.take(rows).to_pylist()
    bounds = zip(text_indices, words.starts[first_words], words.ends[last_words], strict=True)
    return [strings[index][start:end] for index, start, end in bounds]


def _compute_penalties(
    word_counts: Array, context_weights: Array, is_unmarked: BoolArray
) -> FloatArray:
    """Correct for multiple comparisons: a long page has many spans that may score high by chance.

    Args:
        word_counts: The informative words of each passage.
        context_weights: The weighted count of the words in other languages on its page.
        is_unmarked: Whether it lacks a marker.
    """
    embedded_penalties = (
        np.log1p(context_weights / DIALECT_WORD_WEIGHT / (word_counts + 1))
        + SHORT_PENALTY * np.maximum(1 - word_counts / FULL_PASSAGE_WORDS, 0)
        + UNMARKED_PENALTY * is_unmarked
    )
    may_be_name = is_unmarked & (word_counts <= MAX_NAME_WORDS)
    return np.where(context_weights > 0, embedded_penalties, NAME_PENALTY * may_be_name)


@compile_kernel
def _decode_states(
    offsets: OffsetArray,
    word_ids: Array,
    breaks: ByteArray,
    emission_scores: FloatArray,
    transition_costs: FloatArray,
    backpointers: ByteArray,
    scores: FloatArray,
    states: ByteArray,
) -> None:
    """Viterbi decoding into `states`. A word with the id -1 has no emission score.

    A state is entered only from itself or from the best previous state, which is nearly always
    exact, and linear in the number of labels. `backpointers` and `scores` are scratch buffers.
    """
    label_count = emission_scores.shape[1]
    for row in range(len(offsets) - 1):
        start, word_count = offsets[row], offsets[row + 1] - offsets[row]
        for label in range(label_count):
            scores[0, label] = 0
        best = 0
        for index in range(word_count):
            previous, current = index & 1, 1 - (index & 1)
            word_id, boundary, source = word_ids[start + index], breaks[start + index], best
            for label in range(label_count):
                switch_score = scores[previous, source] - transition_costs[boundary, source, label]
                stay_score = scores[previous, label]
                backpointers[index, label] = source if switch_score > stay_score else label
                emission = emission_scores[to_unsigned(word_id), label] if word_id >= 0 else 0
                scores[current, label] = max(switch_score, stay_score) + emission
            for label in range(label_count):
                if scores[current, label] > scores[current, best]:
                    best = label
        for index in range(word_count - 1, -1, -1):
            states[start + index] = best
            best = backpointers[index, best]
