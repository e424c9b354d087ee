"""The search for shifted rows: which target translates each source, where scores are low."""

from typing import NamedTuple

import numpy as np

from tsafta.alignment.offset_path import find_best_path
from tsafta.alignment.pair_sides import SOURCE, TARGET
from tsafta.alignment.row_scorer import RowScorer
from tsafta.native.dtypes import Array, BoolArray, FloatArray, IndexArray

# Distances, in rows.
MAX_OFFSET = 200
MAX_NEAR_OFFSET = 10  # these offsets are always tried; the others only if a probe suggests them
CLUSTER_RADIUS, MIN_CLUSTER_SIZE = 2, 3  # the search starts from this many negative scores
CLUSTER_MARGIN = 8
DENSE_RADIUS, MIN_DENSE_COUNT = 7, 9  # the same for the probes
MIN_PROBE_COUNT, MAX_PROBE_STRIDE = 100, 8
PROBE_RADIUS = 2  # in probes
MAX_DRIFT = 2  # a change of offset that a lost or a split line explains
MAX_MERGE_GAP, MERGE_MARGIN_ROWS = 4, 2

# Scores, in log odds.
MIN_ROW_GAIN, MAX_ROW_GAIN = -4.0, 5.0  # so that a shifted span requires several rows
MIN_PROBE_GAIN = 8.0
OWN_ROW_BONUS = 1.0
SPAN_COST, DRIFT_COST, RETURN_COST = 13.0, 6.0, 1.0  # of the transitions between offsets
MERGE_COST = 1.0

OWN_ROW_STATE, UNMATCHED_STATE = range(2)


class RowMatches(NamedTuple):
    """For each row, the texts that form its true pair.

    Attributes:
        span_offsets: The offset of the shifted span that covers the row, or 0.
        target_offsets: How many rows below the source its translation starts.
        source_counts: The number of consecutive sources in the pair: 1 or 2. It is 0 for a row
            of a shifted span whose source has no translation, or is the second of a merge.
        target_counts: The number of consecutive targets in the pair: 1 or 2.
    """

    span_offsets: Array
    target_offsets: Array
    source_counts: Array
    target_counts: Array


def create_identity_matches(row_count: int) -> RowMatches:
    """Return the matches of rows that are not shifted."""
    return RowMatches(*np.zeros((2, row_count), np.int16), *np.ones((2, row_count), np.int8))


def match_rows(scorer: RowScorer, scores: FloatArray) -> RowMatches:
    """Search for shifted spans among the rows of `scorer`, whose own `scores` are known."""
    matches = create_identity_matches(len(scores))
    cluster_mask = _sum_windows(scores < 0, CLUSTER_RADIUS) >= MIN_CLUSTER_SIZE
    rows = np.flatnonzero((_sum_windows(cluster_mask, CLUSTER_MARGIN) > 0) & scorer.complete_mask)
    if not len(rows):
        return matches
    near_offsets = np.arange(-MAX_NEAR_OFFSET, MAX_NEAR_OFFSET + 1)
    offsets = np.union1d(near_offsets, _probe_offsets(scorer, scores))
    offsets = np.concatenate([[0, 0], offsets[offsets != 0]])  # by state
    gains = scorer.score_offsets(rows, offsets).clip(MIN_ROW_GAIN, MAX_ROW_GAIN)
    gains[:, OWN_ROW_STATE] += OWN_ROW_BONUS
    gains[:, UNMATCHED_STATE] = 0
    path = find_best_path(gains, _build_transition_costs(offsets))
    if not offsets[path].any():
        return matches

    matches.target_offsets[rows] = offsets[path]
    matched_mask = scorer.has_texts(np.arange(len(scores)) + matches.target_offsets)
    matched_mask[rows[path == UNMATCHED_STATE]] = False
    match_gains = np.full(len(scores), np.inf)
    match_gains[rows] = gains[np.arange(len(rows)), path]
    _resolve_conflicts(matched_mask, matches.target_offsets, match_gains)
    _merge_at_edges(scorer, matches, matched_mask)
    _mark_spans(matches, matched_mask)
    return matches


def _sum_windows(values: Array, radius: int) -> FloatArray:
    """Return the sum over the rows within `radius` of each row."""
    padded = np.zeros((len(values) + 2 * radius + 1, *values.shape[1:]))
    padded[radius + 1 : radius + 1 + len(values)] = values
    sums = padded.cumsum(axis=0)
    return sums[2 * radius + 1 :] - sums[: len(values)]


def _probe_offsets(scorer: RowScorer, scores: FloatArray) -> Array:
    """Try every offset on a sample of the rows among which most scores are low."""
    dense_mask = _sum_windows(scores <= 0, DENSE_RADIUS) >= MIN_DENSE_COUNT
    rows = np.flatnonzero(dense_mask & scorer.complete_mask)
    if not len(rows):
        return rows
    rows = rows[:: min(1 + len(rows) // MIN_PROBE_COUNT, MAX_PROBE_STRIDE)]
    offsets = np.arange(-MAX_OFFSET, MAX_OFFSET + 1)
    gains = scorer.score_offsets(rows, offsets).clip(MIN_ROW_GAIN / 2, MAX_ROW_GAIN)
    sums = _sum_windows(gains, PROBE_RADIUS)
    best_offsets = offsets[sums.argmax(axis=1)[sums.max(axis=1) >= MIN_PROBE_GAIN]]
    drifts = np.arange(-MAX_DRIFT, MAX_DRIFT + 1)
    return np.intersect1d(best_offsets[:, None] + drifts, offsets)


def _build_transition_costs(offsets: Array) -> FloatArray:
    """Return the costs by [state, previous state]. A long offset has more rivals by chance."""
    costs = np.repeat(SPAN_COST + np.log1p(abs(offsets))[:, None], len(offsets), axis=1)
    costs[(abs(offsets[:, None] - offsets) <= MAX_DRIFT) & (offsets != 0)] = DRIFT_COST
    costs[offsets == 0] = RETURN_COST
    np.fill_diagonal(costs, 0)
    return costs


def _resolve_conflicts(matched_mask: BoolArray, offsets: Array, gains: FloatArray) -> None:
    """Update `matched_mask`, so that each target belongs only to its best source."""
    rows = np.flatnonzero(matched_mask)
    rows = rows[np.argsort(-gains[rows], kind="stable")]
    _, first_indices = np.unique(rows + offsets[rows], return_index=True)
    matched_mask[np.delete(rows, first_indices)] = False


def _merge_at_edges(scorer: RowScorer, matches: RowMatches, matched_mask: BoolArray) -> None:
    """Where the offset changes by one, test whether two texts translate one."""
    matched_rows = np.flatnonzero(matched_mask)
    offsets = matches.target_offsets[matched_rows]
    is_edge = (abs(np.diff(offsets)) == 1) & (np.diff(matched_rows) <= MAX_MERGE_GAP)
    previous_end = 0
    for index in np.flatnonzero(is_edge):
        start = max(matched_rows[index] - MERGE_MARGIN_ROWS, previous_end)
        end = min(matched_rows[index + 1] + 1 + MERGE_MARGIN_ROWS, len(matched_mask))
        rows, edge_offsets = np.arange(start, end), offsets[index : index + 2]
        is_isolated = np.isin(matches.target_offsets[rows[matched_mask[rows]]], edge_offsets).all()
        if is_isolated and len(rows) > 1:
            _merge_at_edge(scorer, matches, matched_mask, rows, edge_offsets)
            previous_end = end


def _merge_at_edge(
    scorer: RowScorer,
    matches: RowMatches,
    matched_mask: BoolArray,
    rows: IndexArray,
    offsets: Array,
) -> None:
    """Apply the best merge within `rows`, if it scores higher than leaving one text out."""
    merged_side = TARGET if offsets[1] > offsets[0] else SOURCE
    source_count = 2 if merged_side == SOURCE else 1
    scores = scorer.score_offsets(rows, offsets).clip(min=MIN_ROW_GAIN)
    # The total of the rows before an index at the first offset, and from it on at the second.
    prefix_sums = np.append(0, scores[:, 0].cumsum())
    suffix_sums = np.append(scores[::-1, 1].cumsum()[::-1], 0)
    indices = np.arange(len(rows) + 1 - source_count)
    merge_scores = scorer.score_merges(rows[indices], offsets[0], merged_side)
    totals = prefix_sums[indices] + merge_scores + suffix_sums[indices + source_count]
    unmerged_total = (
        prefix_sums[: len(rows) + 2 - source_count] + suffix_sums[source_count - 1 :]
    ).max()
    best_index = totals.argmax()
    if merge_scores[best_index] <= 0 or totals[best_index] <= unmerged_total + MERGE_COST:
        return
    row = rows[best_index]
    matches.target_offsets[rows] = np.where(rows <= row, *offsets)
    matched_mask[rows] = scorer.has_texts(rows + matches.target_offsets[rows])
    matched_mask[row + 1 : row + source_count] = False
    matches.source_counts[row], matches.target_counts[row] = source_count, 3 - source_count
    matches.span_offsets[row : row + source_count] = offsets[0] or offsets[1]


def _mark_spans(matches: RowMatches, matched_mask: BoolArray) -> None:
    """Mark the shifted rows, and the unmatched rows between their sources and their targets."""
    matches.target_offsets[~matched_mask] = 0
    rows = np.flatnonzero(matches.target_offsets)
    offsets = matches.target_offsets[rows]
    for run in np.split(rows, 1 + np.flatnonzero(np.diff(offsets) | (np.diff(rows) > MAX_OFFSET))):
        if len(run):
            offset = int(matches.target_offsets[run[0]])
            last_offset = offset + int(matches.target_counts[run[-1]]) - 1
            covered = slice(run[0] + min(offset, 0), run[-1] + max(last_offset, 0) + 1)
            matches.span_offsets[covered][~matched_mask[covered]] = offset
    matches.span_offsets[rows] = offsets
    matches.source_counts[~matched_mask & (matches.span_offsets != 0)] = 0
