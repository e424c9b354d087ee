"""Number words that are learned from the corpus, for a language that has no list of them.

A stem is the word for a figure if it occurs in most pairs where only the other side has that
figure, and seldom elsewhere. Such a word can confirm a number, but never contradicts one.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.native.dtypes import Array, BoolArray, HashArray, IndexArray

MIN_EXAMPLES = 3
MIN_RECALL = 0.5  # the fraction of a figure's pairs that have the stem
MIN_PRECISION = 0.3  # the fraction of the stem's pairs that have the figure


def learn_number_words(sample: pa.Table, side: str) -> list[int]:
    """Return a key for each association of a figure with a stem of `side`."""
    rows, stems, keys = _list_associations(sample, side)
    keys, first_indices, counts = np.unique(keys, return_index=True, return_counts=True)
    _, figures, figure_counts = np.unique(
        sample[f"{side}_lacked_figure"].to_numpy(), return_inverse=True, return_counts=True
    )
    stem_counts = np.bincount(combine_chunks(sample[f"{side}_stems"]).flatten().to_numpy())
    is_learned = (
        (counts >= MIN_EXAMPLES)
        & (counts >= MIN_RECALL * figure_counts[figures[rows[first_indices]]])
        & (counts >= MIN_PRECISION * stem_counts[stems[first_indices]])
    )
    return list(keys[is_learned].tolist())


def find_spelled_figures(features: pa.Table, side: str, learned_keys: list[int]) -> BoolArray:
    """Return the pairs in which `side` has a learned word for the figure that it lacks."""
    rows, _, keys = _list_associations(features, side)
    spelled_mask = np.zeros(len(features), bool)
    spelled_mask[rows[np.isin(keys, np.array(learned_keys, np.uint64))]] = True
    return spelled_mask


def _list_associations(features: pa.Table, side: str) -> tuple[IndexArray, Array, HashArray]:
    """Return the row, the stem and the key of each stem in a text that lacks a figure."""
    figures = features[f"{side}_lacked_figure"].to_numpy()
    rows = np.flatnonzero(figures)
    stem_lists = combine_chunks(features[f"{side}_stems"].take(rows))
    rows = np.repeat(rows, pc.list_value_length(stem_lists).to_numpy())
    stems = stem_lists.flatten().to_numpy()
    return rows, stems, figures[rows] + stems
