"""Result tables, and the metrics that fill them. An undefined metric is None."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Table(NamedTuple):
    """Rows of JSON values, keyed by column name. A row may omit a column."""

    title: str
    rows: list[dict]


def format_table(table: Table) -> str:
    """Format `table` as Markdown with aligned columns."""
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    lines = [columns, *([_format_cell(row.get(name)) for name in columns] for row in table.rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, cells, widths))} |" for cells in lines)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) <= 1 else f"{value:.2f}"
    return "" if value is None else str(value)


def compute_ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None


def compute_mean(values: Sequence[float]) -> float | None:
    return compute_ratio(sum(values), len(values))


def score_predictions(expected: Sequence[bool], predicted: Sequence[bool]) -> dict:
    """Return the recall, false positive rate and precision of binary predictions."""
    expected_mask, predicted_mask = np.array(expected, bool), np.array(predicted, bool)
    return {
        "recall": compute_mean(predicted_mask[expected_mask]),
        "false_positive_rate": compute_mean(predicted_mask[~expected_mask]),
        "precision": compute_mean(expected_mask[predicted_mask]),
    }
