"""The axis of a histogram, on which distances from a limit are measured too."""

from typing import Any, NamedTuple

import numpy as np

from tsafta.core.rules import Rule
from tsafta.native.dtypes import Array, IndexArray

BIN_COUNT = 40
BIN_EDGE_TOLERANCE = 1e-4  # in bins; larger than the rounding error of float32
NEAR_MARGIN = 0.2  # a passing score is near its limit within this fraction of the axis


class Axis(NamedTuple):
    """A linear axis from 0, or a logarithmic axis from 1.

    Attributes:
        maximum: The upper end.
        is_logarithmic: Whether the scale is logarithmic.
        is_left_closed: Whether a value on the edge between two bins belongs to the upper bin.
    """

    maximum: float
    is_logarithmic: bool
    is_left_closed: bool = True

    @classmethod
    def from_rule(cls, rule: Rule) -> "Axis":
        """Build the axis on which a score at the limit is binned with scores of equal outcome."""
        is_left_closed = (rule.direction == "min") != rule.fails_at_limit
        return cls(rule.axis_max, rule.is_logarithmic, is_left_closed)

    def normalize_values(self, values: Any) -> Any:
        """Map a scalar or an array to positions: 0 at the start of the axis, 1 at its end."""
        if self.is_logarithmic:
            logarithms = np.log2(np.maximum(values, 1), dtype=np.float32)
            return logarithms / np.float32(np.log2(self.maximum))
        return values / self.maximum

    def assign_bins(self, values: Array) -> IndexArray:
        """Return the bin of each value. The outermost bins include values outside the axis."""
        tolerance = BIN_EDGE_TOLERANCE if self.is_left_closed else -BIN_EDGE_TOLERANCE
        positions = self.normalize_values(values) * BIN_COUNT + tolerance
        return positions.clip(0, BIN_COUNT - 1).astype(np.int64)


LENGTH_AXIS = Axis(100_000, is_logarithmic=True)  # in characters


def compute_margins(rule: Rule, scores: Any, limit: float) -> Any:
    """Return the distance of `scores` from `limit`, as a fraction of the rule's axis.

    A margin is positive where the score passes, and negative where it fails.
    """
    axis = Axis.from_rule(rule)
    distances = axis.normalize_values(scores) - axis.normalize_values(limit)
    return distances if rule.direction == "min" else -distances
