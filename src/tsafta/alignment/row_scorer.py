"""`RowScorer`: the alignment model, bound to a range of consecutive rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tsafta.alignment.model import AlignmentModel, PairSide
from tsafta.alignment.terms import Terms
from tsafta.arrow.ragged import compute_offsets
from tsafta.native.dtypes import Array, BoolArray, FloatArray, IndexArray, OffsetArray


@dataclass(frozen=True)
class RowScorer:
    """Scores any source against any target.

    Attributes:
        model: The model of the corpus.
        sides: The result of `AlignmentModel.encode_stems`.
        complete_mask: The rows of the range that have both texts.
        first_row: The index in `sides` of the range's row 0.
    """

    model: AlignmentModel
    sides: list[PairSide]
    complete_mask: BoolArray
    first_row: int = 0

    def slice_rows(self, start: int, end: int) -> Self:
        """Return a scorer for which only the rows from `start` to `end` exist."""
        complete_mask = self.complete_mask[start:end]
        return replace(self, complete_mask=complete_mask, first_row=self.first_row + start)

    def has_texts(self, rows: IndexArray) -> BoolArray:
        """Return which of `rows` are within the range, and complete."""
        is_in_range = (rows >= 0) & (rows < len(self.complete_mask))
        return is_in_range & self.complete_mask.take(rows, mode="clip")

    def score_offsets(self, rows: IndexArray, offsets: Array) -> FloatArray:
        """Return the log odds by [row, offset]; minus infinity where a text is missing."""
        target_rows = rows[:, None] + offsets
        valid_mask = self.has_texts(rows)[:, None] & self.has_texts(target_rows)
        source_rows = np.repeat(rows, valid_mask.sum(axis=1))
        scores = np.full(target_rows.shape, -np.inf)
        scores[valid_mask] = self.model.score_pairs(
            self.sides, self.first_row + source_rows, self.first_row + target_rows[valid_mask]
        )
        return scores

    def score_merges(self, rows: IndexArray, offset: int, merged_side: int) -> FloatArray:
        """Like `score_offsets`, but the text on `merged_side` is joined with the next row's."""
        side_rows = [rows, rows + offset]
        valid_mask = self.has_texts(rows) & self.has_texts(rows + offset)
        valid_mask &= self.has_texts(side_rows[merged_side] + 1)
        sides = [
            _join_rows(
                side, self.first_row + side_rows[index][valid_mask], 1 + (index == merged_side)
            )
            for index, side in enumerate(self.sides)
        ]
        scores, indices = np.full(len(rows), -np.inf), np.arange(valid_mask.sum())
        scores[valid_mask] = self.model.score_pairs(sides, indices, indices)
        return scores


def _join_rows(side: PairSide, rows: IndexArray, row_count: int) -> PairSide:
    """Return, for each of `rows`, the concatenation of the `row_count` texts that start there."""

    def join_values(offsets: OffsetArray, values: Array) -> tuple[OffsetArray, Array]:
        parts = [values[offsets[row] : offsets[row + row_count]] for row in rows]
        sizes = offsets[rows + row_count] - offsets[rows]
        return compute_offsets(sizes), np.concatenate([values[:0], *parts])

    terms = Terms(*join_values(*side.terms[:2]), *join_values(*side.terms[2:]))
    lengths = side.lengths[rows[:, None] + np.arange(row_count)].sum(axis=1)
    return PairSide(terms, side.folds[rows], lengths)
