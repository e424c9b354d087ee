"""A user's own model: a linear correction of the shipped model's logits, fitted to their labels."""

import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.errors import UsageError, build_format_error
from tsafta.native.dtypes import Array
from tsafta.spam.linear import OUTPUT_COUNT, LinearTable, LinearTrainer, count_feature_groups
from tsafta.spam.model import REASONS, load_shipped_model
from tsafta.spam.pooling import KEEP, decide_pages, sum_by_site
from tsafta.spam.scoring import MIN_WORD_COUNT, NO_POOL, score_pages
from tsafta.spam.text_features import extract_text_features
from tsafta.text.tokenizer import Scan

FORMAT_VERSION = 1
TASK = "spam"
NATIVE = "native"
LABELS = (NATIVE, *REASONS)
ENTRY_COUNT = 1 << 19
FOLD_COUNT = 5
# Without a minimum, a few dozen labelled rows could not overrule a confident shipped model.
MIN_CLASS_WEIGHT = 200
NATIVE_COST = 4  # of removing a native page, relative to keeping a spam page
LEARNING_RATE = 0.3


class CustomFit(NamedTuple):
    model: LinearTable
    rows: Array  # the indices of the rows that were long enough to use
    expected_reasons: Array  # for those rows, an index into REASONS, or KEEP
    shipped_reasons: Array  # the decisions without the user's model
    held_out_reasons: Array  # the decisions with it, cross-validated by site


def fit_custom_model(
    texts: pa.LargeStringArray,
    words: Scan,
    labels: Sequence[str],
    urls: pa.Array | None = None,
    languages: pa.Array | None = None,
) -> CustomFit:
    """Fit a model for the `custom_model` parameter of `score_pages`.

    Args:
        texts: The labelled texts. Those under `MIN_WORD_COUNT` words are not used.
        words: Their scan.
        labels: For each text, one of `LABELS`.
        urls: As for `score_pages`. They keep the pages of a site in one cross-validation fold.
        languages: As for `score_pages`.

    Raises:
        UsageError: A label is unknown, or the usable rows lack native pages or spam.
    """
    if len(labels) != len(texts):
        raise UsageError(f"labels has {len(labels)} rows and texts has {len(texts)}.")
    if unknown := sorted(map(repr, set(labels) - set(LABELS))):
        raise UsageError(f"The label {unknown[0][:40]} must be one of: {', '.join(LABELS)}.")
    shipped = score_pages(texts, words, urls, languages)
    rows = np.flatnonzero(words.word_counts >= MIN_WORD_COUNT)
    expected = np.array([LABELS.index(label) - 1 for label in labels], np.int8)[rows]
    native_count = int((expected == KEEP).sum())
    if not 0 < native_count < len(rows):
        raise UsageError(
            f"Training needs both native and spam rows of at least {MIN_WORD_COUNT} words. "
            f"Found {native_count} native and {len(rows) - native_count} spam."
        )
    features, _ = extract_text_features(
        texts, words, rows, load_shipped_model().lexicon.english_table
    )

    text_logits = score_pages(texts, words).logits[rows]

    def fit_table(training_mask: Array) -> LinearTable:
        groups = np.where(training_mask, np.arange(len(rows)), -1)
        hashes, row_counts = count_feature_groups(features, groups)
        vocabulary = hashes[np.argsort(-row_counts, kind="stable")][: (row_counts > 1).sum()]
        trainer = LinearTrainer(features, vocabulary, ENTRY_COUNT)
        for reason in range(len(REASONS)):
            # A spam page of another kind is no negative: gambling pages are often translated.
            is_positive = training_mask & (expected == reason)
            is_negative = training_mask & (expected == KEEP)
            weights = _compute_weights(is_positive) + NATIVE_COST * _compute_weights(is_negative)
            base_logits = text_logits[:, reason]
            trainer.fit_output(reason, is_positive, weights, base_logits, LEARNING_RATE)
        return trainer.build_table()

    group_keys = np.where(shipped.pool_keys == NO_POOL, words.keys, shipped.pool_keys)[rows]
    folds = np.unique(group_keys, return_inverse=True)[1] % FOLD_COUNT
    held_out = np.full(len(rows), KEEP, np.int8)
    for fold in np.unique(folds):
        selected_mask = np.zeros(len(texts), bool)
        selected_mask[rows[folds == fold]] = True
        scores = score_pages(texts, words, urls, languages, selected_mask, fit_table(folds != fold))
        held_out[folds == fold] = decide_pages(scores, sum_by_site(scores)).reasons[selected_mask]
    shipped_reasons = decide_pages(shipped, sum_by_site(shipped)).reasons[rows]
    return CustomFit(fit_table(np.ones(len(rows), bool)), rows, expected, shipped_reasons, held_out)


def _compute_weights(class_mask: Array) -> Array:
    return class_mask * max(1, MIN_CLASS_WEIGHT / max(class_mask.sum(), 1))


def save_custom_model(model: LinearTable, file: IO[bytes]) -> None:
    np.savez_compressed(
        file, allow_pickle=False, format=FORMAT_VERSION, task=TASK, **model._asdict()
    )


def load_custom_model(file: IO[bytes]) -> LinearTable:
    """Read what `save_custom_model` wrote.

    Raises:
        ValueError: The file is no spam model, or has a newer format. The message starts with "it",
            to follow the file's name.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            stored = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
        version, task = int(stored["format"]), str(stored["task"])
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError):
        raise ValueError(f"it is not a model from `tsafta train {TASK}`") from None
    if task != TASK:
        raise ValueError(f"it is a {task} model, not a {TASK} model")
    if version > FORMAT_VERSION:
        raise build_format_error("it", version, FORMAT_VERSION)
    layout = {name: (array.shape, array.dtype) for name, array in stored.items()}
    if layout.get("entries") != ((ENTRY_COUNT,), np.uint32) or (
        layout.get("scales") != ((OUTPUT_COUNT,), np.float64)
    ):
        raise ValueError("it is damaged: its weights are missing or have the wrong shape")
    return LinearTable(stored["entries"], stored["scales"])
