"""The `encoding` step: repairs encoding damage, and removes texts that lost many characters."""

import codecs
import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.findings import Highlight
from tsafta.core.record_languages import group_rows
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.errors import UsageError
from tsafta.langid import get_text_spans, load_identifier
from tsafta.languages.legacy_fonts import load_legacy_font
from tsafta.languages.profile import Profile, list_profiles
from tsafta.native.dtypes import IndexArray
from tsafta.text.noise import remove_noise
from tsafta.text.repair.columns import RepairedColumn, repair_texts
from tsafta.text.repair.hypotheses import LEGACY_SCRIPTS
from tsafta.text.repair.mojibake import EncodingHint
from tsafta.text.tokenizer import scan_texts

MOJIBAKE = Code("mojibake", "Text that was decoded incorrectly is repaired.", is_reviewable=True)
ESCAPES = Code("escapes", "Literal escape sequences are decoded.", is_reviewable=True)
PRIVATE_USE = Code(
    "private_use", "Private-use glyphs of PDF fonts become Thai marks.", is_reviewable=True
)
MIXED_SCRIPT = Code(
    "mixed_script",
    "Words that mix Latin and Cyrillic look-alikes get one script.",
    is_reviewable=True,
)
LEGACY_FONT = Code(
    "legacy_font", "Letters typed for a legacy font get their Unicode form.", is_reviewable=True
)
DAMAGED_ENCODING = Code(
    "damaged_encoding", "Letters were already lost in the input.", is_reviewable=True
)

# A decoder writes U+FFFD for invalid bytes. Next to a letter it is a lost letter, which has the
# lower limit. The ratios are per character of the text.
REPLACEMENT_CHARACTER = "\ufffd"
# A PDF extractor writes this for a glyph without a Unicode value. It counts as one U+FFFD.
GLYPH_NUMBER_PATTERN = re.compile(r"\(cid:\d+\)")
MIN_LOST_COUNT = 3
MAX_LOST_RATIO = 0.01
MAX_LOST_LETTER_RATIO = 0.001
NEIGHBOURS_PATTERN = re.compile(f"{REPLACEMENT_CHARACTER}(?<=(.).)(?=(.))", re.DOTALL)


class Encoding(Step[Settings]):
    """Repairs each text under the legacy encodings and scripts of its target languages."""

    name = "encoding"
    reasons = (DAMAGED_ENCODING,)
    edits = (ESCAPES, MOJIBAKE, PRIVATE_USE, MIXED_SCRIPT, LEGACY_FONT)
    is_cacheable = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.hints = [build_encoding_hint(profiles) for profiles in context.target_languages]
        if context.is_auto:
            hint = build_encoding_hint(list_profiles(context.user_profile))
            self.hints = [hint._replace(scripts=(*hint.scripts, *LEGACY_SCRIPTS.values()))]

    def apply(self, batch: Batch) -> None:
        for text_index, (column, hint) in enumerate(zip(batch.texts, self.hints, strict=True)):
            repaired = repair_texts(column.array, hint, batch.active_mask)
            if self.context.is_auto:
                repaired = self._repair_by_language(column.array, repaired)
            if len(rows := np.unique(np.concatenate(list(repaired.rows_by_edit.values())))):
                column.replace_column(rows, repaired.texts)
            for edit in self.edits:
                batch.note_edit(repaired.rows_by_edit[edit.name], edit.name)
            rows = repaired.lossy_rows
            texts = column.array.take(rows).to_pylist()
            indices = [
                index
                for index, text in enumerate(texts)
                if REPLACEMENT_CHARACTER in text or GLYPH_NUMBER_PATTERN.search(text)
            ]
            if indices:
                damaged_texts = [texts[index] for index in indices]
                _check_lost_characters(batch, text_index, rows[indices], damaged_texts)

    def _repair_by_language(
        self, originals: pa.LargeStringArray, trial: RepairedColumn
    ) -> RepairedColumn:
        """Repeat the repairs that depend on a hint, under the profile of each text's language.

        Args:
            originals: The texts before any repair.
            trial: Their repair under the hints of all languages, which makes them identifiable.
        """
        rows = np.union1d(trial.rows_by_edit[MOJIBAKE.name], trial.rows_by_edit[LEGACY_FONT.name])
        if not len(rows):
            return trial
        labels = _predict_labels(trial.texts.take(rows), self.context.settings["language"].model)
        groups = group_rows(
            labels, lambda label: build_encoding_hint(self.context.languages.get_profiles(label))
        )
        rows_by_edit = {edit: np.setdiff1d(old, rows) for edit, old in trial.rows_by_edit.items()}
        lossy_rows, parts = np.setdiff1d(trial.lossy_rows, rows), []
        for hint, indices in groups.items():
            group = rows[indices]
            repaired = repair_texts(originals.take(group), hint, np.ones(len(group), bool))
            parts.append(repaired.texts)
            lossy_rows = np.union1d(lossy_rows, group[repaired.lossy_rows])
            for edit, edited_rows in repaired.rows_by_edit.items():
                rows_by_edit[edit] = np.union1d(rows_by_edit[edit], group[edited_rows])
        texts = pa.concat_arrays(parts).take(np.argsort(np.concatenate(list(groups.values()))))
        return RepairedColumn(replace_rows(trial.texts, rows, texts), rows_by_edit, lossy_rows)


def _predict_labels(texts: pa.LargeStringArray, model: str) -> pa.Array:
    texts = remove_noise(texts).texts
    scan = scan_texts(texts)
    predictions = load_identifier(model).predict_languages(texts, scan, get_text_spans(scan))
    labels, label_indices = predictions.get_best_labels()
    return pa.array(labels).take(label_indices)


def build_encoding_hint(profiles: Iterable[Profile]) -> EncodingHint:
    """Combine the legacy encodings, the scripts and the legacy fonts of `profiles`.

    Raises:
        UsageError: A profile names an unknown encoding.
    """
    encodings: list[str] = []
    scripts: list[str] = []
    fonts = []
    for profile in profiles:
        if font := load_legacy_font(profile.code):
            fonts.append(font)
        scripts += profile.scripts
        for name in profile.legacy_encodings:
            try:
                b"a".decode(name, "ignore")  # unlike `codecs.lookup`, this rejects binary codecs
            except LookupError:
                raise UsageError(f"In [profile]: unknown legacy encoding {name!r}.") from None
            encodings.append(codecs.lookup(name).name.replace("-", "_"))
    return EncodingHint(tuple(encodings), tuple(scripts), tuple(fonts))


def repair_column(texts: pa.LargeStringArray, hint: EncodingHint) -> pa.LargeStringArray:
    """Repair the encoding damage in every text of a column."""
    return repair_texts(texts, hint, np.ones(len(texts), bool)).texts


def _check_lost_characters(
    batch: Batch, text_index: int, rows: IndexArray, texts: list[str]
) -> None:
    """Remove the `rows` that exceed a limit, and flag the others that have lost a letter."""
    glyph_numbers = [GLYPH_NUMBER_PATTERN.search(text) for text in texts]
    terms = np.array([match[0] if match else REPLACEMENT_CHARACTER for match in glyph_numbers])
    names = ["(cid:N)" if match else "U+FFFD" for match in glyph_numbers]
    texts = [GLYPH_NUMBER_PATTERN.sub(REPLACEMENT_CHARACTER, text) for text in texts]
    lengths = np.array([len(text) for text in texts])
    lost_counts = np.array([text.count(REPLACEMENT_CHARACTER) for text in texts])
    letter_counts = np.array([_count_lost_letters(text) for text in texts])
    exceeds_limit = (lost_counts >= MIN_LOST_COUNT) & (lost_counts / lengths > MAX_LOST_RATIO)
    removed_mask = exceeds_limit | (
        (letter_counts >= MIN_LOST_COUNT) & (letter_counts / lengths > MAX_LOST_LETTER_RATIO)
    )
    flagged_mask = ~removed_mask & (letter_counts > 0)
    counts = np.where(exceeds_limit, lost_counts, letter_counts)
    limits = np.where(exceeds_limit, MAX_LOST_RATIO, MAX_LOST_LETTER_RATIO)
    location = f" in {batch.texts[text_index].name}" if len(batch.texts) > 1 else ""
    details = np.array(
        [f"{count} {name}{location}" for count, name in zip(counts.tolist(), names, strict=True)]
    )
    for add_finding, mask in ((batch.remove, removed_mask), (batch.flag, flagged_mask)):
        ratios = (counts / lengths)[mask]
        highlights = [[Highlight(text_index, term)] for term in terms[mask].tolist()]
        code = DAMAGED_ENCODING.name
        add_finding(rows[mask], code, ratios, limits[mask], details[mask], highlights)


def _count_lost_letters(text: str) -> int:
    """Count the U+FFFD that are adjacent to a letter or a combining mark."""
    return sum(
        any(unicodedata.category(neighbour)[0] in "LM" for neighbour in match.groups())
        for match in NEIGHBOURS_PATTERN.finditer(f" {text} ")
    )
