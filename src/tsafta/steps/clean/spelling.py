"""The `spelling` step: normalizes script and spelling, so that duplicates match across both."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.ragged import get_row_indices, sum_by_row
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError
from tsafta.langid import DEFAULT_MODEL, UNKNOWN, Spans, get_language_code, load_identifier
from tsafta.langid.features import get_script_group
from tsafta.langid.targets import build_prior
from tsafta.languages.profile import list_profiles
from tsafta.languages.transliteration import (
    STANDARD,
    SpellingRules,
    find_script,
    has_standard_spelling,
    list_scripts,
    load_spelling_rules,
)
from tsafta.native.dtypes import BoolArray, IndexArray

MIN_LINE_PROBABILITY = 0.5  # that a line in another script is in the language of its text

TRANSLITERATED = Code(
    "transliterated", "The text is converted to another script.", is_reviewable=True
)
STANDARDIZED = Code(
    "spelling", "Letters and apostrophes get their standard spelling.", is_reviewable=True
)


class SpellingSettings(Settings):
    script: Annotated[
        str | None, about("Transliterate into this script, such as Latn or Cyrl for Uzbek.")
    ] = None
    standard: Annotated[bool, about("Use the standard spelling, such as Uzbek oʻ, gʻ and ʼ.")] = (
        False
    )


class Spelling(Step[SpellingSettings], Collector):
    """Applies the spelling rules of each record's language.

    Attributes:
        codes: The codes of the target languages; under `--lang auto`, those that have a profile.
        model: The language model that identifies single lines.
        scripts: By language code, the script to transliterate into.
        standardized_codes: The languages whose spelling is standardized.
    """

    name = "spelling"
    Settings = SpellingSettings
    edits = (TRANSLITERATED, STANDARDIZED)

    def __init__(self, settings: SpellingSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        profiles = context.profiles or list_profiles(context.user_profile)
        self.codes = list(dict.fromkeys(profile.code for profile in profiles))
        language_settings = context.settings.get("language")
        self.model = language_settings.model if language_settings else DEFAULT_MODEL
        self.scripts: dict[str, str] = {}
        if settings.script:
            # If no language has rules, `find_script` raises the error for the first one.
            codes = [code for code in self.codes if list_scripts(code)] or self.codes
            if context.is_auto:
                codes = [code for code in codes if _has_script(code, settings.script)] or codes
            self.scripts = {code: find_script(code, settings.script) for code in codes}
        self.standardized_codes = [
            code for code in self.codes if settings.standard and has_standard_spelling(code)
        ]
        if settings.standard and not self.standardized_codes:
            raise UsageError(f"spelling.standard has no rules for {' or '.join(self.codes)}.")

    @property
    def is_enabled(self) -> bool:
        return bool(self.scripts or self.standardized_codes)

    def apply(self, batch: Batch) -> None:
        for code, script in self.scripts.items():
            label = f"{code}_{script}"
            language_mask = self._select_language(batch, code)
            selected_mask = language_mask & ~_has_label_prefix(batch, label)
            _apply_rules(batch, selected_mask, load_spelling_rules(code, script), TRANSLITERATED)
            self._transliterate_lines(batch, language_mask & ~selected_mask, code, script)
            _set_label(batch, selected_mask & _has_label_prefix(batch, f"{code}_"), label)
        for code in self.standardized_codes:
            rules = load_spelling_rules(code, STANDARD)
            _apply_rules(batch, self._select_language(batch, code), rules, STANDARDIZED)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        labels = {profile.label for profile in self.context.profiles}
        warnings = [
            f"--lang {code}_{script} removes text in other scripts before spelling.script can "
            f"transliterate it. Give --lang {code} to keep that text."
            for code, script in self.scripts.items()
            if [label for label in labels if label.startswith(code)] == [f"{code}_{script}"]
        ]
        return Summary(warnings=warnings)

    def _transliterate_lines(
        self, batch: Batch, selected_mask: BoolArray, code: str, script: str
    ) -> None:
        """In texts that are mostly in `script`, convert the lines that are in another script.

        The language identifier must confirm each line, so foreign quotations are not changed.
        """
        if not selected_mask.any():
            return
        texts, scan = batch.text.array, batch.text.scan(self.context.folding)
        rows, word_offsets = get_row_indices(scan.line_offsets), scan.line_word_offsets
        is_letter_word = scan.word_scripts > 0
        is_other_script = is_letter_word & (scan.word_scripts != get_script_group(script))
        is_other_line = 2 * sum_by_row(is_other_script, word_offsets) > sum_by_row(
            is_letter_word, word_offsets
        )
        lines = np.flatnonzero(is_other_line & selected_mask[rows])
        if not len(lines):
            return
        spans = Spans(rows[lines], word_offsets[lines], word_offsets[lines + 1])
        identifier = load_identifier(self.model)
        prior = build_prior(self.context.languages.get_profiles(code))
        predictions = identifier.predict_languages(texts, scan, spans, prior)
        is_language = [get_language_code(label) == code for label in predictions.labels]
        lines = lines[predictions.sum_probabilities(is_language) >= MIN_LINE_PROBABILITY]
        rules = load_spelling_rules(code, script)
        lines_by_row = {row: texts[row].as_py().split("\n") for row in set(rows[lines].tolist())}
        for row, index in zip(rows[lines], lines - scan.line_offsets[rows[lines]], strict=True):
            lines_by_row[row][index] = rules.apply(lines_by_row[row][index])
        changed_rows = np.unique(rows[lines])
        converted_texts = ["\n".join(lines_by_row[row]) for row in changed_rows]
        _store_changes(batch, changed_rows, converted_texts, TRANSLITERATED)

    def _select_language(self, batch: Batch, code: str) -> BoolArray:
        """Return the kept records in `code`, including unlabelled ones if it is the only target."""
        selected_mask = _has_label_prefix(batch, f"{code}_")
        if self.codes == [code]:
            is_unlabelled = "language" not in batch.annotations
            selected_mask = selected_mask | _has_label_prefix(batch, UNKNOWN) | is_unlabelled
        return batch.kept_mask & selected_mask


def _has_script(code: str, script: str) -> bool:
    try:
        find_script(code, script)
    except UsageError:
        return False
    return True


def _has_label_prefix(batch: Batch, prefix: str) -> BoolArray:
    if "language" not in batch.annotations:
        return np.zeros(len(batch), bool)
    labels = batch.annotations["language"].values.cast(pa.string())
    return np.asarray(pc.starts_with(labels, prefix).fill_null(False))


def _set_label(batch: Batch, selected_mask: BoolArray, label: str) -> None:
    if len(rows := np.flatnonzero(selected_mask)):
        labels, target = batch.annotations["language"]
        new_labels = pa.repeat(label, len(rows)).cast(labels.type)
        batch.annotate("language", replace_rows(labels, rows, new_labels), target)


def _apply_rules(batch: Batch, selected_mask: BoolArray, rules: SpellingRules, edit: Code) -> None:
    rows = np.flatnonzero(selected_mask)
    texts = batch.text.array.take(rows).to_pylist()
    _store_changes(batch, rows, [rules.apply(text) for text in texts], edit)


def _store_changes(batch: Batch, rows: IndexArray, new_texts: list[str], edit: Code) -> None:
    texts, converted_texts = batch.text.array.take(rows), to_large_string(new_texts)
    changed_mask = np.asarray(pc.not_equal(texts, converted_texts))
    batch.rewrite(rows[changed_mask], converted_texts.filter(changed_mask))
    batch.note_edit(rows[changed_mask], edit.name)
