"""Declarations of thresholds and of the codes that explain removals and edits."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from tsafta.native.dtypes import Array, BoolArray

Action = Literal["flag", "remove"]  # what a finding does to its record


@dataclass(frozen=True)
class Code:
    """A reason code or an edit code, as it occurs in the output.

    Attributes:
        name: The code, such as `too_short`.
        description: One sentence for the report and the manual.
        is_reviewable: Whether a speaker of the language can judge if the decision was correct.
    """

    name: str
    description: str
    is_reviewable: bool = False


@dataclass(frozen=True)
class Rule:
    """A threshold on a score.

    The setting, the finding, the histogram, the review's forecast and `--reuse` all derive from
    this declaration.

    Attributes:
        score: The key in `Batch.scores`. NaN means that a record has no score.
        setting: The setting that holds the limit, or None if the limit is always `default`.
        direction: `min` if scores below the limit fail, `max` if scores above it fail.
        reason: The reason code of a record that fails.
        description: What the score measures. It is the `detail` of the finding.
        default: The default limit. With it, the rule adds `setting` to the step's settings.
        bounds: The lowest and highest valid limit.
        exclusive_bounds: For each of `bounds`, whether the bound itself is invalid.
        title: The title of the histogram. The default derives from `score`.
        axis_max: The upper end of the histogram's axis.
        is_logarithmic: Whether the axis is logarithmic, from 1, instead of linear, from 0.
        condition: A boolean key in `Batch.scores`. Where it is false, a record is exempt.
        fails_at_limit: Whether a score that equals the limit fails.
        other_reasons: More reason codes that the step gives to records that fail.
    """

    score: str
    setting: str | None
    direction: Literal["min", "max"]
    reason: str
    description: str
    _: KW_ONLY
    default: float | None = None
    bounds: tuple[float | None, float | None] = (None, None)
    exclusive_bounds: tuple[bool, bool] = (False, False)
    title: str = ""
    axis_max: float = 1.0
    is_logarithmic: bool = False
    condition: str | None = None
    fails_at_limit: bool = False
    other_reasons: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.direction not in ("min", "max"):
            raise ValueError(f"direction must be 'min' or 'max', got {self.direction!r}.")
        if self.setting is None and self.default is None:
            raise ValueError(f"The rule on {self.score!r} needs a setting or a default.")

    def get_limit(self, settings: Any) -> float:
        """Return the limit under a step's settings."""
        return getattr(settings, self.setting) if self.setting else self.default  # type: ignore[return-value]

    def find_failures(self, scores: Array, limit: float | Array) -> BoolArray:
        """Return a mask of the scores that fail `limit`. NaN never fails."""
        if self.direction == "min":
            return (np.less_equal if self.fails_at_limit else np.less)(scores, limit)
        return (np.greater_equal if self.fails_at_limit else np.greater)(scores, limit)
