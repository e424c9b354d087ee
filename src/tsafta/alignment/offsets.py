"""Scores of consecutive rows, and detection of texts that match another row better."""

from typing import NamedTuple

import numpy as np

from tsafta.alignment.row_scorer import RowScorer
from tsafta.alignment.shifts import MAX_OFFSET, RowMatches, create_identity_matches, match_rows
from tsafta.native.dtypes import BoolArray, FloatArray, HashArray

# Shifts are searched in blocks at fixed record indices, so that sharding has no effect.
BLOCK_ROWS = 2048
CONTEXT_ROWS = MAX_OFFSET + 100  # of a block, in each direction

# Scores, in log odds.
LOW_SCORE = 1.5
# By how much an adjacent row must match better. The margin is lower if both rows have the same
# target, as when a spreadsheet cell was filled down.
NEIGHBOUR_MARGIN, REPEATED_TARGET_MARGIN = 5.0, 2.0


class RowAlignment(NamedTuple):
    """One value for each row.

    Attributes:
        scores: The log odds that the row's target translates its source.
        min_scores: The score that the row needs, given how well its texts match the adjacent rows.
        matches: The true pairs of shifted rows.
    """

    scores: FloatArray
    min_scores: FloatArray
    matches: RowMatches


def list_blocks(start: int, end: int) -> range:
    """Return the first record of each block that overlaps the records from `start` to `end`."""
    return range(start - start % BLOCK_ROWS, end, BLOCK_ROWS)


def align_rows(
    scorer: RowScorer, content_keys: list[HashArray], block_starts: range
) -> RowAlignment:
    """Score consecutive rows, and search for shifts where the scores are low.

    Args:
        scorer: Covers the blocks and their context.
        content_keys: Hashes of the sources and of the targets, to detect repeated texts.
        block_starts: The first row of each block.
    """
    complete_mask, row_count = scorer.complete_mask, len(scorer.complete_mask)
    rows = np.arange(row_count)
    scores = np.where(complete_mask, scorer.model.score_pairs(scorer.sides, rows, rows), 0)
    min_scores = np.full(row_count, -np.inf)
    low_rows = np.flatnonzero(complete_mask & (scores < LOW_SCORE))
    rival_scores = np.maximum.reduce(
        [
            scorer.score_offsets(source_rows, np.array([offset]))[:, 0]
            for offset in (-1, 1)
            for source_rows in (low_rows, low_rows - offset)
        ]
    )
    min_scores[low_rows] = np.where(rival_scores > 0, rival_scores - NEIGHBOUR_MARGIN, -np.inf)
    _adjust_for_repeats(scores, min_scores, *(keys[1:] == keys[:-1] for keys in content_keys))

    matches = create_identity_matches(row_count)
    for block_start in block_starts:
        start, end = max(block_start - CONTEXT_ROWS, 0), block_start + BLOCK_ROWS + CONTEXT_ROWS
        block_matches = match_rows(scorer.slice_rows(start, end), scores[start:end])
        for values, block_values in zip(matches, block_matches, strict=True):
            values[block_start:][:BLOCK_ROWS] = block_values[block_start - start :][:BLOCK_ROWS]
    return RowAlignment(scores, min_scores, matches)


def _adjust_for_repeats(
    scores: FloatArray, min_scores: FloatArray, same_source: BoolArray, same_target: BoolArray
) -> None:
    """Update `min_scores`: a target rarely translates two sources, but a source may have two."""
    first_rows = np.flatnonzero(same_target & ~same_source)
    for rows, other_rows in ((first_rows, first_rows + 1), (first_rows + 1, first_rows)):
        other_scores = scores[other_rows]
        required = np.where(other_scores > 0, other_scores - REPEATED_TARGET_MARGIN, -np.inf)
        min_scores[rows] = np.maximum(min_scores[rows], required.clip(max=0))
    min_scores[1:][same_source] = min_scores[:-1][same_source] = -np.inf
