"""`inspect`: statistics of a corpus before it is cleaned."""

import os
import shlex
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, combine_chunks
from tsafta.arrow.json_scalars import concat_strings
from tsafta.config.loader import Assignments, validate_settings
from tsafta.dedup.duplicate_search import find_duplicates
from tsafta.io.pairs.fields import PairReadSettings
from tsafta.jobs.options import collect_overrides
from tsafta.jobs.sample import CorpusSample, take_sample
from tsafta.langid import DEFAULT_MODEL, UNKNOWN, get_language_code, get_text_spans, load_identifier
from tsafta.langid.targets import build_prior
from tsafta.languages.profile import Profile, find_profile, merge_all_foldings
from tsafta.native.dtypes import Array
from tsafta.pii.fields import mask_field
from tsafta.pii.masker import Masker
from tsafta.pii.normalization import PiiKind
from tsafta.steps.clean.duplicates import NearDuplicates
from tsafta.steps.clean.encoding import build_encoding_hint, repair_column
from tsafta.text.characters import load_character_table
from tsafta.text.noise import remove_noise
from tsafta.text.tokenizer import Scan, scan_texts
from tsafta.text.whitespace import Edit

DEFAULT_SAMPLE_MB = 16
APOSTROPHES = "'’‘ʻʼ`´"
PERCENTILES = {"min": 0, "p10": 10, "median": 50, "p90": 90, "max": 100}
# A language's code pages and countries are used if it has at least this fraction of the texts.
MIN_LANGUAGE_RATIO = 0.1
MAX_COMMAND_INPUTS = 8  # the suggested command has a placeholder for more


def inspect(
    inputs: Any,
    *,
    sample_mb: float = DEFAULT_SAMPLE_MB,
    set: Assignments | None = None,
    **read_options: str | None,
) -> dict[str, Any]:
    """Compute statistics of a corpus of documents or pairs. No file is written.

    Args:
        inputs: Any input that `clean` or `audit` accepts.
        sample_mb: The number of megabytes to sample, if the input is larger.
        set: Overrides of the `read` settings.
        **read_options: `text_field`, `source_field`, `target_field`, `table` or `encoding`.

    Returns:
        The output of `tsafta inspect --json`.

    Raises:
        UsageError: A setting is invalid, or an input cannot be read.
    """
    options = {f"read.{key}": value for key, value in read_options.items()}
    overrides = collect_overrides(None, set, options)
    read_settings = validate_settings({"read": PairReadSettings}, overrides)["read"]
    sample = take_sample(inputs, read_settings, sample_mb)
    raw_texts, reason_counts = sample.texts, Counter[str]()
    for batch in sample.batches:
        reason_counts.update(batch.get_reasons().to_pylist())

    # Encoding repair needs the languages, and the repaired texts can change the predictions.
    labels = _predict_labels(raw_texts, scan_texts(raw_texts))
    repaired_texts = repair_column(raw_texts, build_encoding_hint(_find_main_profiles(labels)))
    repaired_mask = np.asarray(pc.not_equal(raw_texts, repaired_texts))
    texts, noise_edits = remove_noise(repaired_texts)
    scan = scan_texts(texts)
    if repaired_mask.any() or noise_edits.any():
        labels = _predict_labels(texts, scan)

    masker = Masker.from_countries(profile.countries for profile in _find_main_profiles(labels))
    pii_edits = masker.mask_column(texts).edits
    label_by_field, record_texts = _group_by_field_and_record(sample, labels, texts)
    text_columns = sample.batches[0].texts if sample.batches else []
    column_labels = _detect_parallel_files(sample, labels) or [
        label_by_field[column.name] for column in text_columns
    ]
    threshold = NearDuplicates.Settings().threshold
    exact_mask, near_mask = find_duplicates(record_texts, merge_all_foldings(), threshold)
    return {
        "sample": sample.metadata,
        "records": sample.metadata["records"],
        "unreadable": reason_counts["unreadable"],
        "missing_text": reason_counts["missing_text"],
        "texts": len(texts),
        "empty": pc.equal(pc.binary_length(texts), 0).true_count,
        "fields": label_by_field,
        "languages": _count_labels(labels),
        "scripts": _count_words_by_script(scan),
        "words": _summarize_distribution(scan.word_counts),
        "characters": _summarize_distribution(pc.utf8_length(texts).to_numpy()),
        "mojibake": int(repaired_mask.sum()),
        "lost_characters": pc.match_substring(repaired_texts, "\ufffd").true_count,
        "markup": int(np.count_nonzero(noise_edits & Edit.MARKUP.value)),
        "apostrophes": _count_apostrophes(texts),
        "duplicates": {"exact": int(exact_mask.sum()), "near": int(near_mask.sum())},
        "personal_data": {
            name.lower(): int(np.count_nonzero(pii_edits & kind.value))
            for name, kind in PiiKind.__members__.items()
        },
        "personal_fields": _find_personal_fields(sample, masker),
        "next": _suggest_command(inputs, column_labels, labels, overrides.get("read", {})),
    }


def _find_personal_fields(sample: CorpusSample, masker: Masker) -> list[str]:
    """Return the fields, other than the text and the id, in which `privacy` would mask a value."""
    names = [
        field.name
        for batch in sample.batches
        for field, column in zip(
            batch.fields.schema, map(combine_chunks, batch.fields), strict=True
        )
        if field.name.casefold() != "id"
        and not as_json(mask_field(masker, field, column)).equals(as_json(column))
    ]
    return list(dict.fromkeys(names))


def _predict_labels(texts: pa.LargeStringArray, scan: Scan) -> pa.Array:
    predictions = load_identifier(DEFAULT_MODEL).predict_languages(
        texts, scan, get_text_spans(scan), build_prior([])
    )
    labels, label_indices = predictions.get_best_labels()
    return pa.array(labels).take(label_indices)


def _count_labels(labels: pa.Array) -> dict[str, int]:
    """Count the labels, most frequent first."""
    counts = [(entry["values"], entry["counts"]) for entry in labels.value_counts().to_pylist()]
    return dict(sorted(counts, key=lambda item: (-item[1], item[0])))


def _count_known_labels(labels: pa.Array) -> dict[str, int]:
    counts = _count_labels(labels)
    return {label: count for label, count in counts.items() if get_language_code(label) != UNKNOWN}


def _find_main_label(labels: pa.Array) -> str | None:
    return next(iter(_count_known_labels(labels)), None)


def _find_main_profiles(labels: pa.Array) -> list[Profile]:
    """Return the most frequent language, and each other one with `MIN_LANGUAGE_RATIO`."""
    counts = _count_known_labels(labels)
    min_count = MIN_LANGUAGE_RATIO * sum(counts.values())
    return [
        find_profile(label)
        for rank, (label, count) in enumerate(counts.items())
        if rank == 0 or count >= min_count
    ]


def _group_by_field_and_record(
    sample: CorpusSample, labels: pa.Array, texts: pa.LargeStringArray
) -> tuple[dict[str, str | None], pa.LargeStringArray]:
    """Return each text field's main label, and each record's concatenated texts.

    `labels` and `texts` are in the order of `sample.texts`.
    """
    labels_by_field: dict[str, list[pa.Array]] = {}
    record_texts, start = [texts[:0]], 0
    for batch in sample.batches:
        record_count, parts = int(batch.kept_mask.sum()), []
        for column in batch.texts:
            labels_by_field.setdefault(column.name, []).append(labels[start : start + record_count])
            parts += [texts[start : start + record_count], "\n"]
            start += record_count
        record_texts.append(concat_strings(*parts))
    main_labels = {
        name: _find_main_label(pa.concat_arrays(arrays)) for name, arrays in labels_by_field.items()
    }
    return main_labels, pa.concat_arrays(record_texts)


def _detect_parallel_files(sample: CorpusSample, labels: pa.Array) -> list[str | None]:
    """Return both labels if the input is two line-aligned text files in different languages."""
    if not sample.metadata["of_files"] == sample.plain_text_file_count == len(sample.batches) == 2:
        return []
    source_batch, target_batch = sample.batches
    if sample.metadata["taken"] == "whole" and len(source_batch) != len(target_batch):
        return []
    source_count = int(source_batch.kept_mask.sum())
    main_labels = [_find_main_label(labels[:source_count]), _find_main_label(labels[source_count:])]
    codes = {get_language_code(label) for label in main_labels if label}
    return main_labels if len(codes) == 2 else []


def _count_words_by_script(scan: Scan) -> dict[str, int]:
    script_names = load_character_table().script_names
    word_counts = np.bincount(scan.word_scripts).tolist()
    counts = Counter(dict(zip(script_names[1:], word_counts[1:], strict=False)))  # 0 is no script
    return dict((+counts).most_common())


def _summarize_distribution(sizes: Array) -> dict[str, int]:
    values = np.percentile(sizes if len(sizes) else [0], list(PERCENTILES.values()), method="lower")
    return {"total": int(sizes.sum()), **dict(zip(PERCENTILES, values.tolist(), strict=True))}


def _count_apostrophes(texts: pa.LargeStringArray) -> dict[str, int]:
    """Count, for each apostrophe character, the texts that have it inside a word."""
    counts = Counter[str]()
    for apostrophe in APOSTROPHES:
        candidates = texts.filter(pc.match_substring_regex(texts, apostrophe))
        pattern = rf"[\pL\pM]{apostrophe}\pL"
        counts[apostrophe] = pc.match_substring_regex(candidates, pattern).true_count
    return dict((+counts).most_common())


def _suggest_command(
    inputs: Any, column_labels: list[str | None], labels: pa.Array, read_overrides: dict[str, Any]
) -> str:
    """Return the `clean` or `audit` command line for the input."""
    paths = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(paths) > MAX_COMMAND_INPUTS or not all(
        isinstance(path, str | os.PathLike) for path in paths
    ):
        paths = ["INPUT"]
    if len(column_labels) > 1:
        command = "audit"
        options = ["--source-lang", column_labels[0] or "LANG"]
        options += ["--target-lang", column_labels[1] or "LANG"]
    else:
        command, main_label = "clean", _find_main_label(labels) or "LANG"
        code = get_language_code(main_label)
        # A code without a script keeps every script in which the language was found.
        script_count = sum(
            get_language_code(label) == code for label in _count_known_labels(labels)
        )
        options = ["--lang", code if script_count > 1 else main_label]
    for key, value in read_overrides.items():
        if key == "text_unit":  # it has no option of its own
            options += ["--set", f"read.{key}={value}"]
        else:
            options += [f"--{key.replace('_', '-')}", str(value)]
    return shlex.join(["tsafta", command, *map(os.fspath, paths), *options, "--out", "corpus"])
