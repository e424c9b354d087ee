"""The `privacy` step: mask personal data in every value of every record, kept or removed."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, as_text, combine_chunks, find_name, replace_rows
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import Array, BoolArray, IndexArray
from tsafta.pii.field_names import Role, classify_field
from tsafta.pii.fields import mask_field, mask_nested_names
from tsafta.pii.keys import find_personal_keys
from tsafta.pii.masker import Masker
from tsafta.pii.names import NameMasker
from tsafta.pii.normalization import PiiKind
from tsafta.pii.phones import Countries
from tsafta.pii.unparsed_lines import mask_unparsed_line
from tsafta.steps.clean.encoding import build_encoding_hint, repair_column
from tsafta.steps.clean.noise import NoiseSettings
from tsafta.text.markup_mentions import find_literal_rows
from tsafta.text.noise import remove_noise
from tsafta.text.protected_spans import find_rows_with_spans
from tsafta.text.turns import split_turns

# These hold output ids, from which the pipeline has already removed personal data.
ID_ANNOTATIONS = ("id", "duplicate_of")
FIELD_EDIT = "masked_field"
EVIDENCE_COLUMNS = ("detail", "highlights")  # the columns of a finding that can quote a text


class PrivacySettings(Settings):
    keep_fields: Annotated[
        tuple[str, ...],
        about("Fields to exempt from masking. Personal data in them is written out."),
    ] = ()

    def is_exempt(self, field_name: str) -> bool:
        """Return whether `keep_fields` contains `field_name`, in any letter case."""
        return find_name(field_name, self.keep_fields) is not None


class Privacy(Step[PrivacySettings], Collector):
    """Masks texts, fields, field names, annotations and the evidence of findings."""

    name = "privacy"
    Settings = PrivacySettings
    edits = (
        Code("email", "E-mail addresses are masked."),
        Code("phone", "Phone numbers are masked."),
        Code("ip", "IP addresses are masked."),
        Code("card", "Card numbers are masked."),
        Code("iban", "Bank accounts are masked."),
        Code("id", "Identity numbers are masked."),
        Code(FIELD_EDIT, "Personal data is masked in a field other than the text."),
    )

    def __init__(self, settings: PrivacySettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.name_masker = build_name_masker(context)
        self.masker = self.name_masker.masker

    def mask_strings(self, texts: list[str]) -> list[str]:
        """Mask field names or report strings. See `NameMasker.mask_strings`."""
        return self.name_masker.mask_strings(texts)

    def apply(self, batch: Batch) -> None:
        for text in batch.texts:
            if not self.settings.is_exempt(text.name):
                self._mask_cleaned_texts(batch, text)
                self._mask_removed_texts(batch, text)
            text.name = batch.field_aliases.get(text.name, text.name)
            text.turn_fields = tuple(batch.field_aliases.get(n, n) for n in text.turn_fields)
        self._mask_fields(batch)
        self._mask_annotations(batch)
        batch.findings[:] = map(self._mask_findings, batch.findings)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        """Report, for each field, the number of kept and removed records in which it was masked."""
        counts = sorted((+counters).items(), key=lambda item: (-item[1], item[0]))
        return Summary({"masked_fields": dict(counts)})

    def _mask_annotations(self, batch: Batch) -> None:
        written_masks = {"kept": batch.kept_mask, "removed": ~batch.kept_mask}
        for name, (values, target) in batch.annotations.items():
            if name in ID_ANNOTATIONS or self.settings.is_exempt(name):
                continue
            masked = mask_field(self.masker, pa.field(name, values.type), values)
            if name == "raw":
                masked = self.mask_unparsed_lines(masked)
            batch.annotate(name, masked, target)
            is_changed = _find_changed_rows(values, masked) & written_masks.get(target, True)
            _record_masked_field(batch, name, is_changed)

    def _mask_findings(self, findings: pa.Table) -> pa.Table:
        for name in EVIDENCE_COLUMNS:
            if findings[name].null_count < len(findings):
                field = findings.field(name)
                masked = mask_field(self.masker, field, combine_chunks(findings[name]))
                findings = findings.set_column(findings.column_names.index(name), field, masked)
        return findings

    def _mask_fields(self, batch: Batch) -> None:
        id_name = find_name("id", batch.fields.column_names)
        for index, field in enumerate(batch.fields.schema):
            values = masked = combine_chunks(batch.fields[index])
            if field.name != id_name and not self.settings.is_exempt(field.name):
                masked = mask_nested_names(self.masker, mask_field(self.masker, field, values))
            elif pa.types.is_dictionary(field.type):
                # Parquet stores unused dictionary values too, such as another shard's ids.
                masked = values.dictionary_decode().dictionary_encode().cast(field.type)
            is_changed = _find_changed_rows(values, masked)
            is_changed |= batch.personal_key_masks.get(field.name, False)
            name = batch.field_aliases.get(field.name, field.name)
            if name != field.name:
                is_changed |= np.asarray(values.is_valid())
            _record_masked_field(batch, name, is_changed)
            field = field.with_name(name).with_type(masked.type)
            batch.fields = batch.fields.set_column(index, field, masked)

    def mask_unparsed_lines(self, lines: pa.Array) -> pa.Array:
        """Mask the numbers in unreadable lines that only a field name would have identified."""
        return to_large_string([line and mask_unparsed_line(line) for line in lines.to_pylist()])

    def _mask_cleaned_texts(self, batch: Batch, text: TextColumn) -> None:
        turns = text.split_turns()
        masked, kinds = self.masker.mask_column(turns.texts)
        # Protected spans and mentions keep their markup, which can hide personal data.
        rows = find_rows_with_spans(masked, self.context.span_patterns)
        if self.context.settings.get("noise", NoiseSettings()).mentions == "keep":
            rows = np.union1d(rows, find_literal_rows(masked))
        if len(rows):
            rows, remasked, hidden_kinds = self._mask_cleaned_copies(masked, rows)
            masked = replace_rows(masked, rows, remasked)
            kinds[rows] |= hidden_kinds
        masked, kinds = turns.join(masked), turns.merge_bits(kinds)
        if text.turn_fields:
            masked, answer_kinds = self.masker.mask_answers(masked)
            kinds |= answer_kinds
        text.replace_column(np.flatnonzero(kinds), masked)
        kinds[~batch.kept_mask] = 0
        for name, kind in PiiKind.__members__.items():
            if (has_kind := kinds & kind.value > 0).any():
                batch.note_edit(has_kind, name.lower())

    def _mask_cleaned_copies(
        self, texts: pa.LargeStringArray, rows: IndexArray
    ) -> tuple[IndexArray, pa.Array, Array]:
        """Return the `rows` in which `remove_noise` reveals data, their masked texts and kinds."""
        masked, kinds = self.masker.mask_column(remove_noise(texts.take(rows)).texts)
        return rows[kinds > 0], masked.filter(kinds > 0), kinds[kinds > 0]

    def _mask_removed_texts(self, batch: Batch, text: TextColumn) -> None:
        """Mask `text.original`, because removed records are written with their input text."""
        rows = np.flatnonzero(~batch.kept_mask & np.asarray(text.original.is_valid()))
        turns = split_turns(text.original.take(rows), bool(text.turn_fields))
        masked, _, is_masked = self.mask_original_texts(turns.texts)
        masked, is_masked = turns.join(masked), turns.merge_bits(is_masked)
        masked, answer_kinds = self.masker.mask_answers(masked)
        is_masked |= answer_kinds > 0
        text.original = replace_rows(text.original, rows[is_masked], masked.filter(is_masked))

    def mask_original_texts(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.Array, pa.Array, BoolArray]:
        """Mask texts that no step has cleaned.

        Returns:
            The masked texts, the masked texts after cleaning, and a mask of the texts that contain
            personal data.
        """
        masked, kinds = self.masker.mask_column(texts)
        # Mojibake or tags can hide personal data. Where they do, the cleaned text replaces the
        # input.
        hint = build_encoding_hint(self.context.profiles)
        cleaned = remove_noise(repair_column(masked, hint)).texts
        rows = np.flatnonzero(pc.not_equal(cleaned, masked).fill_null(False))
        remasked, hidden_kinds = self.masker.mask_column(cleaned.take(rows))
        rows, remasked = rows[hidden_kinds > 0], remasked.filter(hidden_kinds > 0)
        kinds[rows] |= hidden_kinds[hidden_kinds > 0]
        return (
            replace_rows(masked, rows, remasked),
            replace_rows(cleaned, rows, remasked),
            kinds > 0,
        )


class MarkPersonalKeys(Step[Settings]):
    """Marks the file names, ids and foreign keys that the pipeline must replace.

    This part of `privacy` runs before any step refers to a record by its id.
    """

    name = "mark_personal_keys"
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.name_masker = build_name_masker(context)

    @property
    def is_enabled(self) -> bool:
        return Privacy.name in self.context.selected_steps

    def apply(self, batch: Batch) -> None:
        aliases = self.name_masker.file_aliases
        batch.file_aliases = {name: aliases[name] for name in batch.file_names if name in aliases}
        privacy_settings: PrivacySettings = self.context.settings[Privacy.name]
        for name in batch.fields.column_names:
            if classify_field(name) is Role.KEY and not privacy_settings.is_exempt(name):
                keys = as_text(batch.fields[name])
                if (is_personal := find_personal_keys(self.name_masker.masker, keys)).any():
                    batch.personal_key_masks[name] = is_personal


def build_name_masker(context: RunContext) -> NameMasker:
    """Build the masker for the inputs of a run and the countries of its target languages.

    Under `--lang auto` it has every country, and none as a main country.
    """
    if context.is_auto:
        from phonenumbers import SUPPORTED_REGIONS

        masker = Masker(Countries(tuple(sorted(SUPPORTED_REGIONS)), ()))
    else:
        masker = Masker.from_countries(profile.countries for profile in context.profiles)
    return NameMasker(masker, context.file_names)


def _find_changed_rows(values: pa.Array, masked: pa.Array) -> BoolArray:
    if masked is values or masked.equals(values):
        return np.zeros(len(values), bool)
    original_json, masked_json = (as_json(column).fill_null("null") for column in (values, masked))
    return pc.not_equal(original_json, masked_json).to_numpy(zero_copy_only=False, writable=True)


def _record_masked_field(batch: Batch, name: str, is_changed: BoolArray) -> None:
    if is_changed.any():
        batch.note_edit(is_changed, FIELD_EDIT)
        batch.counters[name] += int(is_changed.sum())
