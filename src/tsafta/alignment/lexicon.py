"""A bilingual lexicon of stems, learned from co-occurrence counts in a sample of pairs.

The lexicon is cross-validated, so that no pair is scored with its own counts. Texts are assigned to
folds by a hash of their words, which puts duplicates in one fold, and each fold's lexicon is
learned from the other folds.
"""

import math
from typing import NamedTuple

import numpy as np

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.native.dtypes import Array, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned

FOLD_COUNT = 8
ALL_FOLDS = FOLD_COUNT  # the index of the sum over the folds
MAX_TRANSLATIONS = 3  # for each stem
MIN_COOCCURRENCES = 2
MIN_CHI_SQUARE = 4.0
STRENGTH_SCALE = 1e6  # association strengths are compared as integers


class Lexicon(NamedTuple):
    """Arrays indexed by [stem, fold, rank], with the strongest translation first.

    Attributes:
        translations: The id of a stem of the other language, or 0.
        presence_weights: The log-likelihood ratio for alignment if the translation is present.
        absence_weights: The log-likelihood ratio against alignment if it is absent.
    """

    translations: Array
    presence_weights: Array
    absence_weights: Array


class StemLists(NamedTuple):
    """The stem ids of each text. Ids start at 1, and 0 is a stem that is too rare to learn."""

    offsets: OffsetArray
    stems: Array


class _InvertedIndex(NamedTuple):
    """For each stem, the rows that contain it."""

    offsets: OffsetArray
    rows: IndexArray


class _TrainingCounts(NamedTuple):
    """For each fold, counts over the other folds."""

    pairs: Array  # [fold]
    stems: Array  # [stem, fold]
    other_stems: Array  # [stem of the other language, fold]


def train_lexicon(texts: StemLists, other_texts: StemLists, folds: Array) -> Lexicon:
    """Learn the translations of the stems in `texts`, given the fold of each pair."""
    fold_counts, other_fold_counts = (_count_by_fold(side, folds) for side in (texts, other_texts))
    counts = _TrainingCounts(
        len(folds) - np.bincount(folds, minlength=FOLD_COUNT),
        fold_counts.sum(axis=1, keepdims=True) - fold_counts,
        other_fold_counts.sum(axis=1, keepdims=True) - other_fold_counts,
    )
    rows = get_row_indices(texts.offsets)[np.argsort(texts.stems, kind="stable")]
    index = _InvertedIndex(compute_offsets(fold_counts.sum(axis=1)), rows)
    shape = (len(fold_counts), FOLD_COUNT, MAX_TRANSLATIONS)
    lexicon = Lexicon(np.zeros(shape, np.uint16), *np.zeros((2, *shape), np.float32))
    _fill_lexicon(index, other_texts, folds, counts, lexicon)
    return lexicon


def _count_by_fold(texts: StemLists, folds: Array) -> Array:
    """Return the document frequencies, indexed by [stem, fold]."""
    cells = texts.stems.astype(np.int64) * FOLD_COUNT + np.repeat(folds, np.diff(texts.offsets))
    stem_count = int(texts.stems.max(initial=0)) + 1
    return np.bincount(cells, minlength=stem_count * FOLD_COUNT).reshape(-1, FOLD_COUNT)


@compile_kernel
def _fill_lexicon(
    index: _InvertedIndex,
    other_texts: StemLists,
    folds: Array,
    counts: _TrainingCounts,
    lexicon: Lexicon,
) -> None:
    """Keep, by insertion sort, each stem's strongest associations that pass a chi-square test."""
    row_offsets, rows = index
    other_offsets, other_stems = other_texts
    pair_counts, stem_counts, other_stem_counts = counts
    translations, presence_weights, absence_weights = lexicon
    cooccurrences = np.zeros((len(other_stem_counts), FOLD_COUNT + 1), np.int32)
    candidates = np.zeros(len(other_stem_counts) + 1, np.int32)
    strengths = np.zeros((FOLD_COUNT, MAX_TRANSLATIONS + 1), np.int32)
    for stem in range(1, len(stem_counts)):
        candidate_count = 0
        for posting in range(row_offsets[stem], row_offsets[stem + 1]):
            row = rows[posting]
            for position in range(other_offsets[row], other_offsets[row + 1]):
                other = other_stems[to_unsigned(position)]
                candidates[to_unsigned(candidate_count)] = other
                candidate_count += cooccurrences[other, ALL_FOLDS] == 0
                cooccurrences[other, ALL_FOLDS] += 1
                cooccurrences[other, folds[to_unsigned(row)]] += 1

        for candidate_index in range(candidate_count):
            other = to_unsigned(candidates[candidate_index])
            is_frequent = other != 0 and cooccurrences[other, ALL_FOLDS] >= MIN_COOCCURRENCES
            for fold in range(FOLD_COUNT if is_frequent else 0):
                joint_count = cooccurrences[other, ALL_FOLDS] - cooccurrences[other, fold]
                count, other_count = stem_counts[stem, fold], other_stem_counts[other, fold]
                total = pair_counts[fold]
                excess = joint_count * total - count * other_count
                if joint_count < MIN_COOCCURRENCES or excess <= 0:
                    continue
                variance = float(count * other_count) * (total - count) * (total - other_count)
                if float(excess) * excess * total < MIN_CHI_SQUARE * variance:
                    continue
                # The smoothed probability of `other` in a pair without and with `stem`.
                base_rate = (other_count - joint_count + 0.5) / (total - count + 1)
                joint_rate = (joint_count - 0.5 + base_rate) / (count + 1)
                specificity = math.sqrt(joint_count / other_count)
                strength = int(STRENGTH_SCALE * (joint_rate - base_rate) * specificity)
                rank = MAX_TRANSLATIONS
                while rank and strength > strengths[fold, rank - 1]:
                    rank -= 1
                if rank == MAX_TRANSLATIONS:
                    continue
                for lower in range(MAX_TRANSLATIONS - 1, rank, -1):
                    strengths[fold, lower] = strengths[fold, lower - 1]
                    translations[stem, fold, lower] = translations[stem, fold, lower - 1]
                    presence_weights[stem, fold, lower] = presence_weights[stem, fold, lower - 1]
                    absence_weights[stem, fold, lower] = absence_weights[stem, fold, lower - 1]
                strengths[fold, rank] = strength
                translations[stem, fold, rank] = other
                presence_weights[stem, fold, rank] = math.log(joint_rate / base_rate)
                absence_weights[stem, fold, rank] = math.log((1 - base_rate) / (1 - joint_rate))
            for fold in range(FOLD_COUNT + 1):
                cooccurrences[other, fold] = 0
        for fold in range(FOLD_COUNT):
            for rank in range(MAX_TRANSLATIONS):
                strengths[fold, rank] = 0
