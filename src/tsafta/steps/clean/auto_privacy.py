"""The `privacy` step of `clean`, which under `--lang auto` uses each record's own countries."""

from copy import copy
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks, concat_fields, decode_dictionary, take_rows
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.record_languages import get_labels, group_rows
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import IndexArray
from tsafta.pii.masker import Masker
from tsafta.pii.phones import Countries
from tsafta.runtime.process import release_freed_memory
from tsafta.steps.clean.privacy import Privacy, PrivacySettings


class AutoPrivacy(Privacy):
    """With target languages, this is `Privacy`.

    Under `--lang auto`, `masker` has every country as a main country. It masks all text of unknown
    language, such as that of the report.
    """

    def __init__(self, settings: PrivacySettings, context: RunContext) -> None:
        super().__init__(settings, context)
        if context.is_auto:
            countries = self.masker.countries.all_countries
            self.masker = Masker(Countries(countries, countries))

    def mask_strings(self, texts: list[str]) -> list[str]:
        texts = super().mask_strings(texts)
        if not self.context.is_auto:
            return texts
        # A string with a space may be a line of a record. Others are names, paths and ids.
        masked = self.masker.mask_column(pa.array(texts, pa.large_string())).texts.to_pylist()
        return [new if " " in old else old for old, new in zip(texts, masked, strict=True)]

    def apply(self, batch: Batch) -> None:
        if not self.context.is_auto or not len(batch):
            super().apply(batch)
            return
        release_freed_memory()  # the subsets are a second copy of the batch
        groups = group_rows(get_labels(batch), self._get_masker)
        subsets = [_select_records(batch, rows) for rows in groups.values()]
        for masker, subset in zip(groups, subsets, strict=True):
            step = copy(self)
            step.masker = masker
            Privacy.apply(step, subset)
        _merge_records(batch, subsets, list(groups.values()))
        batch.findings[:] = map(self._mask_findings, batch.findings)

    def _get_masker(self, label: str) -> Masker:
        profiles = self.context.languages.get_profiles(label)
        countries = [profile.countries for profile in profiles if profile.countries]
        return Masker.from_countries(countries) if countries else self.masker


def _select_records(batch: Batch, rows: IndexArray) -> Batch:
    """Return a batch with everything that `Privacy` reads of `rows`, except their findings."""
    texts = []
    for text in batch.texts:
        texts.append(TextColumn(text.name, text.original.take(rows), turn_fields=text.turn_fields))
        texts[-1].array = text.take_rows(rows)
    fields = {
        name: take_rows(combine_chunks(batch.fields[name]), rows)
        for name in batch.fields.column_names
    }
    subset = replace(
        batch,
        file_index=batch.file_index[rows],
        fields=pa.table(fields),
        texts=texts,
        personal_key_masks={name: mask[rows] for name, mask in batch.personal_key_masks.items()},
        findings=[],
        edits={},
        annotations={
            name: annotation._replace(values=take_rows(annotation.values, rows))
            for name, annotation in batch.annotations.items()
        },
    )
    subset.kept_mask = batch.kept_mask[rows]
    return subset


def _merge_records(batch: Batch, subsets: list[Batch], row_groups: list[IndexArray]) -> None:
    """Replace the values of `batch` by those of `subsets`, which together hold all its records."""
    order, counts = np.argsort(np.concatenate(row_groups)), list(map(len, subsets))

    def merge_columns(columns: list[pa.Array]) -> pa.Array:
        tables = [pa.table({"values": decode_dictionary(column)}) for column in columns]
        # Given a NumPy array, `take_rows` would assume ascending rows.
        return take_rows(combine_chunks(concat_fields(tables, counts)[0]), pa.array(order))

    for index, text in enumerate(batch.texts):
        parts = [subset.texts[index] for subset in subsets]
        edited_mask = np.concatenate([part.edit_counts for part in parts])[order]
        text.replace_column(np.flatnonzero(edited_mask), merge_columns([p.array for p in parts]))
        text.original = merge_columns([part.original for part in parts])
        text.name, text.turn_fields = parts[0].name, parts[0].turn_fields
    batch.fields = pa.table(
        {
            name: merge_columns([combine_chunks(subset.fields[name]) for subset in subsets])
            for name in subsets[0].fields.column_names
        }
    )
    for name, (_, target) in batch.annotations.items():
        batch.annotate(name, merge_columns([s.annotations[name].values for s in subsets]), target)
    for subset, rows in zip(subsets, row_groups, strict=True):
        for code, mask in subset.edits.items():
            batch.note_edit(rows[mask], code)
