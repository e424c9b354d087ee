"""Fit `FEATURE_WEIGHTS` of `tsafta.alignment.model` on NTREX, and print them.

    python scripts/train_alignment_weights.py DATA

The model is a logistic regression of true pairs against pairs with the previous row's target, in
corpora of several sizes.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.linear_model import LogisticRegression
from xopen import xopen

from tsafta.alignment.length_ratio import fit_length_ratio, measure_lengths
from tsafta.alignment.model import train_alignment_model
from tsafta.alignment.search import build_term_columns, to_pair_sides
from tsafta.arrow.strings import to_large_string
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import Array

CORPUS_SLICES = [slice(None), slice(300), *(slice(row, row + 30) for row in range(300, 600, 30))]


def compute_features(records: list[dict]) -> list[Array]:
    """Return the feature matrices of the true pairs and of the misaligned pairs."""
    columns = {}
    for field in ("source", "target"):
        text = TextColumn(field, to_large_string([record[field] for record in records]))
        columns |= build_term_columns(text, text.scan().keys)
        columns[f"{field}_length"] = measure_lengths(text.array)
    sides, rows = to_pair_sides(pa.table(columns)), np.arange(len(records))
    model = train_alignment_model(sides, fit_length_ratio(sides[0].lengths, sides[1].lengths))
    encoded_sides = model.encode_stems(sides)
    return [
        np.column_stack(model.compute_features(encoded_sides, rows, target_rows))
        for target_rows in (rows, np.roll(rows, 1))
    ]


def main(data_directory: Path) -> None:
    matrices = []
    for path in sorted(data_directory.glob("pairs/ntrex/*.jsonl.zst")):
        with xopen(path, "rb", threads=0) as file:
            records = [json.loads(line) for line in file]
        matrices += [compute_features(records[rows]) for rows in CORPUS_SLICES]
    positives, negatives = map(np.vstack, zip(*matrices, strict=True))
    is_aligned = np.repeat([True, False], len(positives))
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-8)
    regression.fit(np.vstack([positives, negatives]), is_aligned)
    print("FEATURE_WEIGHTS =", tuple(regression.coef_[0].round(3).tolist()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
