"""`train language`: a model for `language.model`, from rows of `{text, lang}`."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_strings
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.io.reader import ReadSettings
from tsafta.jobs.labelled import read_labelled_batches
from tsafta.jobs.options import build_read_settings
from tsafta.jobs.save import check_output_is_not_input, check_replaceable_model, save_file
from tsafta.langid import UNKNOWN
from tsafta.langid.built_in import MIN_TRAINING_WORDS
from tsafta.langid.features import get_script_group
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model, add_languages, write_model
from tsafta.langid.table import UNITS_PER_NAT, Weights
from tsafta.langid.training import build_vocabulary, fit_weights
from tsafta.languages import codes
from tsafta.languages.profile import find_profile
from tsafta.text.characters import load_character_table

# Per label. The model's capacity is reached with far less, and training memory is linear in it.
MAX_LABEL_BYTES = 20 << 20
MIN_SCRIPT_RATIO = 0.25  # of the words of a label without a script, for a script to get a column
# The bonus for a small sample, in nats per word. See `_add_small_sample_bonus`.
TYPICAL_WORD_COUNT = 40_000  # the training size of a built-in language
BONUS_SLOPE, MAX_BONUS = 0.45, 2


def train_language(
    inputs: Any,
    *,
    out: str | Path,
    lang: str | None = None,
    base: str | Path | None = BUILT_IN_MODEL_PATH,
    **reading: Any,
) -> dict[str, int]:
    """Train a language model, and write it to `out`.

    Args:
        inputs: Rows with `text` and `lang`, in any form that `clean` accepts.
        out: The model file.
        lang: The language of the rows that have no `lang`.
        base: A model whose languages are included, or None to start from scratch.
        **reading: The settings of `read`, such as `text_field`.

    Returns:
        The number of training words for each new label.

    Raises:
        UsageError: A language is unknown or has too little text, or `out` is not replaceable.
    """
    if lang:
        codes.check_not_reserved(lang)
    check_replaceable_model(Path(out), "language", Model)
    inputs = check_output_is_not_input(out, inputs)
    texts = _read_texts_by_label(inputs, lang, build_read_settings(reading))
    languages = [weights for label in sorted(texts) for weights in _fit_label(label, texts[label])]
    base_model = Model(Path(base)) if base else None
    base_tables = base_model.tables if base_model else {}
    thin_labels = set(base_model.thin_labels if base_model else ())
    thin_labels -= {language.label for language in languages}
    # `write_model` overwrites a sibling named *.part, which beside `out` may be a user's file.
    with tempfile.TemporaryDirectory() as temporary_directory:
        model_path = Path(temporary_directory, "model")
        write_model(model_path, add_languages(base_tables, languages), thin_labels)
        save_file(out, model_path.read_bytes())
    return {language.label: language.word_count for language in languages}


def _read_texts_by_label(
    inputs: Any, lang: str | None, settings: ReadSettings
) -> dict[str, list[pa.Array]]:
    texts: dict[str, list[pa.Array]] = defaultdict(list)
    sizes: dict[str, int] = defaultdict(int)
    for batch in read_labelled_batches(inputs, settings, "lang"):
        column = batch.get_raw_column("lang")
        names = to_large_string([None] * len(batch)) if column is None else as_strings(column)
        names = pc.utf8_trim_whitespace(names.filter(batch.kept_mask)).fill_null("")
        rows = pa.table({"name": names, "text": batch.text.array.filter(batch.kept_mask)})
        groups = rows.group_by("name", use_threads=False).aggregate([("text", "list")])
        for name, group in zip(groups["name"].to_pylist(), groups["text_list"], strict=True):
            if not (name := name or lang):
                raise UsageError(
                    f"Rows of {batch.file_names[0]} have no `lang` field. Add it, or give --lang."
                )
            if sizes[label := _resolve_label(name)] < MAX_LABEL_BYTES:
                texts[label].append(pa.concat_arrays([group.values]))
                sizes[label] += group.values.nbytes
    if not texts:
        raise UsageError("The input has no text to learn from.")
    return texts


def _resolve_label(name: str) -> str:
    """Resolve a language as `--lang` does, but also accept a code that is not in ISO 639."""
    try:
        return find_profile(name).label
    except UsageError:
        code, script = codes.split_script(name)
        if not re.fullmatch("[a-z]{3}", code := code.lower()) or code == UNKNOWN:
            raise
        return f"{code}_{script}" if script else code


def _fit_label(label: str, texts: list[pa.Array]) -> list[Weights]:
    """Fit a column for the label's script or, if it has none, for each frequent script."""
    vocabulary = build_vocabulary(pa.concat_arrays(texts))
    script_names = load_character_table().script_names
    counts = np.bincount(vocabulary.features.scripts, vocabulary.counts, len(script_names))
    counts[0] = 0  # numbers
    code, _, script = label.partition("_")
    frequent_groups = np.flatnonzero(counts >= min(counts.max(), MIN_SCRIPT_RATIO * counts.sum()))
    scripts = [script] if script else [script_names[group] for group in frequent_groups]
    word_count = int(max(counts[get_script_group(name)] for name in scripts))
    if word_count < MIN_TRAINING_WORDS:
        raise UsageError(
            f"{label} has {word_count} words{' in that script' if script else ''}. It needs at"
            f" least {MIN_TRAINING_WORDS}; a few hundred sentences work well."
        )
    return [_add_small_sample_bonus(fit_weights(f"{code}_{name}", vocabulary)) for name in scripts]


def _add_small_sample_bonus(language: Weights) -> Weights:
    """Lower the word cost, or a relative with more training data would win this language's text."""
    bonus = np.clip(BONUS_SLOPE * np.log(TYPICAL_WORD_COUNT / language.word_count), 0, MAX_BONUS)
    return language._replace(word_cost=language.word_cost - round(UNITS_PER_NAT * bonus))
