"""Selection of the boilerplate among the recurring lines of a document, by their position."""

import numpy as np

from tsafta.arrow.ragged import compute_offsets, get_row_indices, select_row_items, sum_by_row
from tsafta.dedup.line_search import MAX_LINE_WEIGHT, RecurringLines
from tsafta.dedup.sketches import MAX_FOOTER_WORDS, MIN_PROSE_WORDS
from tsafta.native.dtypes import BoolArray
from tsafta.text.tokenizer import Scan

# The minimum weight of a line inside the body; above or below the body it is 1. Inside, a line that
# a few articles have in common is a heading, a verse or a quotation.
MIN_INNER_SHORT_LINE_WEIGHT = 3
MIN_INNER_PROSE_WEIGHT = MAX_LINE_WEIGHT

MIN_VERSE_WORDS = 2
MAX_VERSE_WORDS = 14
MIN_VERSE_FRACTION = 0.8  # of the words on a document's unique lines
# A shorter line that many documents repeat is a button, such as "Add to cart".
MIN_FREQUENT_REFRAIN_WORDS = 4


def select_boilerplate(lines: RecurringLines, scan: Scan) -> BoolArray:
    """Return a mask of the `lines` to delete, given the `scan` of their batch."""
    weights, word_counts, offsets = lines.weights, lines.word_counts, lines.offsets
    rows = get_row_indices(offsets)
    is_unique, is_prose = weights < 1, word_counts >= MIN_PROSE_WORDS
    has_no_unique_prose = (sum_by_row(is_unique & is_prose, offsets) == 0)[rows]
    # The body is a document's unique prose. Without any, as in a poem, it is all unique lines.
    is_body = is_unique & (is_prose | (word_counts > 0) & has_no_unique_prose)
    body_counts = compute_offsets(is_body)
    has_body_above = body_counts[:-1] > body_counts[offsets[rows]]
    has_body_below = body_counts[offsets[rows + 1]] > body_counts[1:]
    min_inner_weights = np.where(is_prose, MIN_INNER_PROSE_WEIGHT, MIN_INNER_SHORT_LINE_WEIGHT)
    selected_mask = weights >= np.where(has_body_above & has_body_below, min_inner_weights, 1)
    # An article without unique prose is the source that other documents quote. It keeps its prose.
    selected_prose_words = sum_by_row(word_counts * (selected_mask & is_prose), offsets)
    is_quoted_source = has_no_unique_prose & (selected_prose_words > MAX_FOOTER_WORDS)[rows]
    return selected_mask & ~(is_prose & is_quoted_source) & ~_select_refrains(lines, scan)


def _select_refrains(lines: RecurringLines, scan: Scan) -> BoolArray:
    """Return a mask of the recurring lines that a document in verse repeats after other lines."""
    weights, word_counts, offsets = lines.weights, lines.word_counts, lines.offsets
    rows, line_indices = (
        get_row_indices(offsets),
        select_row_items(lines.rows, scan.line_offsets)[0],
    )
    unique_words = word_counts * (weights < 1)
    is_verse = (word_counts >= MIN_VERSE_WORDS) & (word_counts <= MAX_VERSE_WORDS)
    verse_words = sum_by_row(unique_words * is_verse, offsets)
    is_song = verse_words > MIN_VERSE_FRACTION * sum_by_row(unique_words, offsets)
    is_label = (word_counts < MIN_FREQUENT_REFRAIN_WORDS) & (weights >= MIN_INNER_SHORT_LINE_WEIGHT)
    candidates = np.flatnonzero(is_song[rows] & (weights >= 1) & ~is_label)
    keys = scan.line_keys[line_indices[candidates]] + rows[candidates].astype(np.uint64)
    _, first_indices, groups = np.unique(keys, return_index=True, return_inverse=True)
    # Some occurrence must have a unique line between itself and the first occurrence.
    words_above = compute_offsets(unique_words)[candidates]
    is_repeated = np.bincount(groups, words_above > words_above[first_indices][groups]) > 0
    refrain_mask = np.zeros(len(weights), bool)
    refrain_mask[candidates] = is_repeated[groups]
    return refrain_mask
