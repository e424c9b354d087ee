"""`train dialect`: a model for `dialect.model`, from rows of `{text, variety}`."""

import io
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from tsafta.arrow.columns import as_strings
from tsafta.arrow.strings import to_large_string
from tsafta.dialect.fine_tuning import fine_tune_model
from tsafta.dialect.model import LINEAR_FILE, OTHER_LABEL, load_model
from tsafta.dialect.tuning_settings import TuningSettings
from tsafta.dialect.varieties import get_variety_label
from tsafta.errors import UsageError
from tsafta.io.reader import ReadSettings
from tsafta.jobs.labelled import read_labelled_batches
from tsafta.jobs.options import PathLike, build_read_settings
from tsafta.jobs.save import check_output_is_not_input, check_replaceable_model, save_file
from tsafta.pii.training_text import is_personal_label

MAX_LABEL_BYTES = 10 << 20  # per variety; the model's capacity is reached with less


def train_dialect(
    inputs: Any,
    *,
    out: PathLike,
    variety: str | None = None,
    from_scratch: bool = False,
    transformer: TuningSettings | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Train a dialect model, and write it to `out`.

    Args:
        inputs: Rows with `text` and `variety`, in any form that `clean` accepts.
        out: The model file or, with `transformer`, the model directory.
        variety: The variety of the rows that have no `variety`.
        from_scratch: Whether to omit the weights and labels of the built-in model.
        transformer: If given, an encoder is also fine-tuned, with these settings.
        **reading: The settings of `read`, such as `text_field`.

    Returns:
        The number of training rows by variety, the number of skipped rows and, with
        `transformer`, the number of optimizer steps.

    Raises:
        UsageError: The rows are insufficient, an extra is missing, or `out` is not replaceable.
    """
    if transformer:
        from tsafta.dialect.transformer import fine_tune_encoder

    _check_output_path(Path(out), is_directory=bool(transformer))
    inputs = check_output_is_not_input(out, inputs)
    texts, labels, record_count = _read_examples(inputs, variety, build_read_settings(reading))
    row_counts = Counter(sorted(labels))
    if not row_counts.keys() - {OTHER_LABEL}:
        raise UsageError("The input has no row with both a text and a variety to learn.")
    if len(row_counts) < 2 and (transformer or from_scratch):
        raise UsageError(
            f"All rows are {labels[0]}. Add rows of the varieties to distinguish it from."
        )
    model = fine_tune_model(texts, labels, None if from_scratch else load_model(None))
    for label in row_counts:
        if label != OTHER_LABEL and not model.get_vocabulary(label):
            raise UsageError(f"The rows of {label} have no words to learn from.")
    model.save(buffer := io.BytesIO())
    summary = {
        "model": os.fspath(out),
        "rows": dict(row_counts),
        "skipped": record_count - len(texts),
    }
    if not transformer:
        save_file(out, buffer.getvalue())
        return summary

    output_directory = Path(out).absolute()
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    # Stage on the same file system, so that an existing model is intact until training succeeds.
    with tempfile.TemporaryDirectory(dir=output_directory.parent) as temporary_directory:
        staging_path = Path(temporary_directory, "model")
        step_count = fine_tune_encoder(texts, labels, transformer, staging_path)
        (staging_path / LINEAR_FILE).write_bytes(buffer.getvalue())
        for path in staging_path.iterdir():  # safetensors creates its file with mode 0600
            shutil.copymode(staging_path / LINEAR_FILE, path)
        shutil.copytree(
            staging_path, output_directory, copy_function=os.replace, dirs_exist_ok=True
        )
    return summary | {"steps": step_count}


def _read_examples(
    inputs: Any, variety: str | None, settings: ReadSettings
) -> tuple[list[str], list[str], int]:
    """Return the texts that have a variety, their labels, and the number of records read."""
    texts, labels, record_count = [], [], 0
    sizes: Counter[str] = Counter()
    for batch in read_labelled_batches(inputs, settings, "variety"):
        record_count += len(batch)
        column = batch.get_raw_column("variety")
        if column is None and not variety and batch.kept_mask.any():
            raise UsageError(
                f"Rows of {batch.file_names[0]} have no `variety` field. Add it, or give --variety."
            )
        names = to_large_string([None] * len(batch)) if column is None else as_strings(column)
        names = pc.utf8_trim_whitespace(names).fill_null("").to_pylist()
        label_by_name = {name: get_variety_label(name or variety or "") for name in set(names)}
        if any(is_personal_label(name or variety or "") for name in label_by_name):
            raise UsageError(
                "A `variety` value contains personal data, which the model would store. "
                "Use the name of a variety, such as ary."
            )
        for text, name in zip(batch.text.array.to_pylist(), names, strict=True):
            if (label := label_by_name[name]) and text.strip() and sizes[label] < MAX_LABEL_BYTES:
                texts.append(text)
                labels.append(label)
                sizes[label] += len(text.encode())
    return texts, labels, record_count


def _check_output_path(out: Path, is_directory: bool) -> None:
    if out.exists() and out.is_dir() != is_directory:
        kind = "a directory" if is_directory else "a file"
        raise UsageError(f"{out} exists, but this model must be {kind}. Change --out.")
    check_replaceable_model(out, "dialect", lambda path: load_model(os.fspath(path)))
