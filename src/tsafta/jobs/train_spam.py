"""`train spam`: a model for `spam.model`, from rows of `{text, spam}` or the labels of a review."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.errors import UsageError
from tsafta.io.reader import ReadSettings
from tsafta.jobs.labelled import read_labelled_batches
from tsafta.jobs.options import PathLike, build_read_settings
from tsafta.jobs.save import check_output_is_not_input, check_replaceable_model, save_file
from tsafta.native.dtypes import BoolArray
from tsafta.spam import KEEP, REASONS
from tsafta.spam.custom import (
    LABELS,
    NATIVE,
    fit_custom_model,
    load_custom_model,
    save_custom_model,
)
from tsafta.spam.record_sites import find_record_sites
from tsafta.steps.labels.files import VERSION_FIELD
from tsafta.text.tokenizer import scan_texts

LABEL_FIELD = "spam"
LABEL_VALUES = {
    **{label: label for label in LABELS},
    **dict.fromkeys(("false", "0", "no"), NATIVE),
    "": "",
}


def train_spam(inputs: Any, *, out: PathLike, **reading: Any) -> dict[str, Any]:
    """Train a correction of the built-in spam model, and write it to `out`.

    Args:
        inputs: Rows with `text`, `spam` and optionally `url`, in any form that `clean` accepts.
            `spam` is `native`, `machine_translated`, `gambling` or `adult`. The `labels.jsonl` of
            a review is accepted too.
        out: The model file.
        **reading: The settings of `read`, such as `text_field` and `encoding`.

    Returns:
        Row counts, and the fractions of spam and of native rows that are removed: without the
        model, and with it under cross-validation by site.

    Raises:
        UsageError: A label is invalid, the rows lack native text or spam, or `out` is not
            replaceable.
    """
    check_replaceable_model(Path(out), "spam", _load_model)
    inputs = check_output_is_not_input(out, inputs)
    texts, urls, labels, record_count = _read_examples(inputs, build_read_settings(reading))
    fit = fit_custom_model(texts, scan_texts(texts), labels, urls)
    save_custom_model(fit.model, buffer := io.BytesIO())
    save_file(out, buffer.getvalue())

    is_spam = fit.expected_reasons != KEEP
    removed_before, removed = fit.shipped_reasons != KEEP, fit.held_out_reasons != KEEP
    return {
        "model": os.fspath(out),
        "rows": len(fit.rows),
        "spam": int(is_spam.sum()),
        "skipped": record_count - len(fit.rows),
        "spam_removed_before": _compute_rate(removed_before[is_spam]),
        "spam_removed": _compute_rate(removed[is_spam]),
        "native_removed_before": _compute_rate(removed_before[~is_spam]),
        "native_removed": _compute_rate(removed[~is_spam]),
    }


def _read_examples(
    inputs: Any, settings: ReadSettings
) -> tuple[pa.LargeStringArray, pa.LargeStringArray, list[str], int]:
    """Return the texts, URLs and labels of the labelled rows, and the number of records read."""
    texts, urls = [to_large_string([])], [to_large_string([])]
    labels: list[str] = []
    record_count = 0
    for batch in read_labelled_batches(inputs, settings, LABEL_FIELD):
        record_count += len(batch)
        if batch.kept_mask.any():
            batch_labels = np.array(_parse_labels(batch))
            is_labelled = batch.kept_mask & (batch_labels != "")
            texts.append(batch.text.array.filter(is_labelled))
            urls.append(find_record_sites(batch)[0].filter(is_labelled))
            labels += batch_labels[is_labelled].tolist()
    return pa.concat_arrays(texts), pa.concat_arrays(urls), labels, record_count


def _parse_labels(batch: Batch) -> list[str]:
    """Return one of `LABELS` for each record, or "" if it has no label."""
    file_name, names = batch.file_names[0], (LABEL_FIELD, VERSION_FIELD)
    if all(batch.get_raw_column(name) is None for name in names):
        fields = ", ".join(batch.fields.column_names)
        raise UsageError(f"{file_name} has no field named {LABEL_FIELD}. It has: {fields}.")
    labels = []
    columns = (_get_strings(batch, name) for name in (*names, "question", "answer", "decision"))
    for value, version, question, answer, decision in zip(*columns, strict=True):
        if version and not value and question == "text":
            labels.append(_convert_answer(answer, decision))
        elif value in LABEL_VALUES:
            labels.append(LABEL_VALUES[value])
        else:
            raise UsageError(
                f"In {file_name}, {LABEL_FIELD} is {value[:40]!r}. "
                f"It must be one of: {', '.join(LABELS)}."
            )
    return labels


def _convert_answer(answer: str, decision: str) -> str:
    """Junk includes menus and lists, so it is a label only if the run removed it as spam."""
    if answer == "good":
        return NATIVE
    label = decision if answer == "junk" else answer
    return label if label in REASONS else ""


def _get_strings(batch: Batch, name: str) -> list[str]:
    if (column := batch.get_raw_column(name)) is None:
        return [""] * len(batch)
    return pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column))).fill_null("").to_pylist()


def _load_model(path: Path) -> object:
    return load_custom_model(io.BytesIO(path.read_bytes()))


def _compute_rate(mask: BoolArray) -> float:
    return round(float(mask.mean()), 4)
