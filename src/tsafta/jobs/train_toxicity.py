"""`train toxicity`: a model for `toxicity.model`, from rows of `{text, toxic}`."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json
from tsafta.errors import UsageError
from tsafta.io.reader import ReadSettings
from tsafta.jobs.labelled import read_labelled_batches
from tsafta.jobs.options import PathLike, build_read_settings
from tsafta.jobs.save import check_output_is_not_input, check_replaceable_model, save_file
from tsafta.native.dtypes import Array, BoolArray
from tsafta.steps.clean.toxicity import LABELS, TASK
from tsafta.text.classifier import Classifier

UNLABELLED = -1
LABEL_VALUES = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "y", "toxic"), 1),
    **dict.fromkeys(("false", "0", "0.0", "no", "n", "clean", "non-toxic", "not toxic"), 0),
    **dict.fromkeys(("", "null", "nan"), UNLABELLED),
}


def train_toxicity(inputs: Any, *, out: PathLike, **reading: Any) -> dict[str, Any]:
    """Train a toxicity model, and write it to `out`.

    Args:
        inputs: Rows with `text` and `toxic`, in any form that `clean` accepts.
        out: The model file.
        **reading: The settings of `read`, such as `text_field` and `encoding`.

    Returns:
        Row counts, and the accuracy, precision and recall on held-out rows.

    Raises:
        UsageError: The rows lack one of the two classes, or `out` is not replaceable.
    """
    from tsafta.text.classifier_training import fit_classifier

    check_replaceable_model(Path(out), "toxicity", _load_model)
    inputs = check_output_is_not_input(out, inputs)
    texts, labels, record_count = _read_examples(inputs, build_read_settings(reading))
    toxic_count = int(labels.sum())
    if not 0 < toxic_count < len(labels):
        raise UsageError(
            f"Training needs both toxic and clean rows. Found {toxic_count} toxic and "
            f"{len(labels) - toxic_count} clean."
        )
    model, held_out_rows, probabilities = fit_classifier(TASK, LABELS, texts, labels)
    model.save(buffer := io.BytesIO())
    save_file(out, buffer.getvalue())

    expected, predicted = labels[held_out_rows] == 1, probabilities[:, 1] > 0.5
    return {
        "model": os.fspath(out),
        "rows": len(labels),
        "toxic": toxic_count,
        "skipped": record_count - len(labels),
        "held_out": len(held_out_rows),
        "accuracy": _compute_rate(expected == predicted),
        "precision": _compute_rate(expected[predicted]),
        "recall": _compute_rate(predicted[expected]),
    }


def _read_examples(inputs: Any, settings: ReadSettings) -> tuple[pa.LargeStringArray, Array, int]:
    """Return the texts that have a label, their labels, and the number of records read."""
    texts, labels, record_count = [pa.array([], pa.large_string())], [np.zeros(0, int)], 0
    for batch in read_labelled_batches(inputs, settings, "toxic"):
        record_count += len(batch)
        if not batch.kept_mask.any():
            continue
        if (column := batch.get_raw_column("toxic")) is None:
            fields = ", ".join(batch.fields.column_names)
            raise UsageError(f"{batch.file_names[0]} has no field named toxic. It has: {fields}.")
        values = pc.fill_null(as_json(column), "").to_pylist()
        batch_labels = np.array([_parse_label(value, batch.file_names[0]) for value in values])
        has_text = pc.utf8_length(pc.utf8_trim_whitespace(batch.text.array)).to_numpy() > 0
        is_usable = has_text & (batch_labels != UNLABELLED)
        texts.append(batch.text.array.filter(is_usable))
        labels.append(batch_labels[is_usable])
    return pa.concat_arrays(texts), np.concatenate(labels), record_count


def _parse_label(value: str, file_name: str) -> int:
    if (label := LABEL_VALUES.get(value.strip('" ').lower())) is None:
        raise UsageError(
            f"In {file_name}, toxic is {value[:40]}. It must be true or false, or 1 or 0."
        )
    return label


def _load_model(path: Path) -> Classifier:
    return Classifier.load(io.BytesIO(path.read_bytes()), TASK)


def _compute_rate(mask: BoolArray) -> float | None:
    return round(float(mask.mean()), 4) if len(mask) else None
