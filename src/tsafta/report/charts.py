"""The geometry and labels of the histograms in `report.html`."""

from collections.abc import Sequence
from itertools import pairwise
from math import floor, log10, sqrt
from typing import Any, NamedTuple

from tsafta.core.catalog import StepRule
from tsafta.report.html import format_number
from tsafta.report.sampling.axis import BIN_COUNT, Axis

LINEAR_TICK_INTERVALS = 4


class Bar(NamedTuple):
    """One bin of a histogram."""

    height: float  # from 0 to 1
    kept_count: int
    removed_count: int
    exempt_count: int  # records to which the rule does not apply
    range_label: str


class Chart(NamedTuple):
    """A histogram. A position on its axis is a fraction from 0 to 1."""

    title: str
    bars: list[Bar]
    ticks: list[tuple[float, str]]  # position and label
    limit: float | None = None
    limit_position: float = 0
    direction: str = "min"  # see `Rule`
    setting: str | None = None

    @property
    def record_count(self) -> int:
        return sum(bar.kept_count + bar.removed_count + bar.exempt_count for bar in self.bars)


def build_chart(
    title: str,
    axis: Axis,
    kept_counts: Sequence[int],
    removed_counts: Sequence[int],
    exempt_counts: Sequence[int] = (0,) * BIN_COUNT,
) -> Chart:
    """Lay out a histogram. Heights are square roots, so that small counts stay visible."""
    if axis.is_logarithmic:
        edges = [round(axis.maximum ** (index / BIN_COUNT)) for index in range(BIN_COUNT + 1)]
        ticks = [10.0**exponent for exponent in range(floor(log10(axis.maximum)) + 1)]
    else:
        edges = [axis.maximum * index / BIN_COUNT for index in range(BIN_COUNT + 1)]
        ticks = edges[:: BIN_COUNT // LINEAR_TICK_INTERVALS]
    labels = [f"{format_number(low)} to {format_number(high)}" for low, high in pairwise(edges)]
    if axis.maximum > 1:
        labels[-1] = f"{format_number(edges[-2])} or more"
    bins = list(zip(kept_counts, removed_counts, exempt_counts, strict=True))
    max_count = max(map(sum, bins)) or 1
    bars = [
        Bar(sqrt(sum(counts) / max_count), *counts, label)
        for counts, label in zip(bins, labels, strict=True)
    ]
    return Chart(
        title, bars, [(float(axis.normalize_values(tick)), _format_tick(tick)) for tick in ticks]
    )


def build_rule_chart(step_rule: StepRule, histogram: dict[str, Any]) -> Chart:
    """Lay out an entry of `evidence.measures` in `report.json`, with the limit of its rule."""
    step_name, rule = step_rule
    axis, limit = Axis.from_rule(rule), histogram["limit"]
    title = rule.title or rule.score.replace("_", " ").capitalize()
    exempt_counts = histogram.get("exempt", [0] * BIN_COUNT)  # older runs have none
    return build_chart(
        title, axis, histogram["kept"], histogram["removed"], exempt_counts
    )._replace(
        limit=limit,
        limit_position=min(max(float(axis.normalize_values(limit)), 0), 1),
        direction=rule.direction,
        setting=rule.setting and f"{step_name}.{rule.setting}",
    )


def _format_tick(value: float) -> str:
    return format_number(value) if value < 1000 else f"{value / 1000:g}k"
