"""`Batch`: the records of one shard as columns, and the operations that steps apply to them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks, find_name
from tsafta.arrow.strings import to_large_string
from tsafta.core.findings import FINDING_SCHEMA, build_findings
from tsafta.core.labels import ACCEPTED_IN_REVIEW, LABEL_SCORE, Label, get_overriding_labels
from tsafta.core.rules import Action
from tsafta.core.text_column import TextColumn
from tsafta.io.json.type_inference import to_native_column
from tsafta.native.dtypes import Array, BoolArray, IndexArray

# A boolean mask over the batch, or row indices in ascending order.
RowSelection = Array | Sequence[int]
# `all` is like `both`, but also applies where a removed record is written as its id alone.
AnnotationTarget = Literal["kept", "removed", "both", "all"]
Attachment = TypeVar("Attachment")


class Annotation(NamedTuple):
    """A field that a step adds to the output, with one value for each record."""

    values: pa.Array
    target: AnnotationTarget


class OutcomeChanges(NamedTuple):
    """An attachment under `--reuse`: the rows whose outcome, `kept` or a reason, has changed."""

    rows: IndexArray
    before: pa.Array
    now: pa.Array


def to_row_indices(rows: RowSelection) -> IndexArray:
    """Convert a mask or a sequence of row indices to an index array."""
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)


@dataclass
class Batch:
    """Every record of a shard, in input order. Removed records stay in it, with their findings.

    Attributes:
        shard_index: The index of the shard in the run.
        file_names: The names of the shard's inputs.
        file_index: For each record, the index of its input in `file_names`.
        fields: The records' own fields. A text's column holds only the values that are not strings.
        texts: The texts that steps work on: one column for documents, two for pairs.
        record_numbers: Each record's 1-based number in its input. None in the first pass.
        first_record: The index of the first record in the whole run.
        file_aliases: Replacements for input names that hold personal data.
        field_aliases: Replacements for field names that hold personal data. Set in the last pass.
        action_overrides: By reason code, the action that replaces the one that a step asks for.
        kept_mask: The records that no step has removed.
        readable_mask: The records that were parsed and have their texts.
        active_mask: The records that the running step must judge. Findings on others are dropped.
        write_text_mask: Removed records to write in full, even if `output.removed` is `ids`.
        retain_text_mask: Removed records whose text the report needs, under the same setting.
        personal_key_masks: By field name, the records whose id or reference is personal data.
        findings: Tables of `FINDING_SCHEMA`, in the order of their creation.
        edits: By edit code, the records that got that edit.
        annotations: The fields that steps have added, by name.
        scores: Numeric or boolean columns that steps computed. They are not written to the output.
        counters: The running step's counters for the report. See `Collector`.
    """

    shard_index: int
    file_names: list[str]
    file_index: Array
    fields: pa.Table
    texts: list[TextColumn]
    record_numbers: IndexArray | None = None
    first_record: int = 0
    file_aliases: Mapping[str, str] = field(default_factory=dict)
    field_aliases: Mapping[str, str] = field(default_factory=dict)
    action_overrides: Mapping[str, Action] = field(default_factory=dict)
    kept_mask: BoolArray = field(init=False)
    readable_mask: BoolArray = field(init=False)
    active_mask: BoolArray = field(init=False)
    write_text_mask: BoolArray = field(init=False)
    retain_text_mask: BoolArray = field(init=False)
    personal_key_masks: dict[str, BoolArray] = field(default_factory=dict)
    findings: list[pa.Table] = field(default_factory=list)
    edits: dict[str, BoolArray] = field(default_factory=dict)
    annotations: dict[str, Annotation] = field(default_factory=dict)
    scores: dict[str, Array] = field(default_factory=dict)
    counters: Counter[Any] = field(default_factory=Counter)
    _attachments: dict[type, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.kept_mask, self.readable_mask, self.active_mask = np.ones((3, len(self)), bool)
        self.write_text_mask, self.retain_text_mask = np.zeros((2, len(self)), bool)

    def __len__(self) -> int:
        return len(self.file_index)

    @property
    def text(self) -> TextColumn:
        """The first of `texts`."""
        return self.texts[0]

    def column(self, name: str) -> pa.Array | None:
        """Return one of the records' own fields as a plain Arrow array.

        Args:
            name: The field's name, in any letter case.

        Returns:
            The values in their natural Arrow type, or as strings if their types are mixed. For a
            text field, the texts as read. None if no record of the batch has the field.
        """
        if text_name := find_name(name, (text.name for text in self.texts)):
            return next(text.original for text in self.texts if text.name == text_name)
        values = self.get_raw_column(name)
        return None if values is None else to_native_column(values)

    def get_raw_column(self, name: str) -> pa.Array | None:
        """Like `column`, but a field that was read from JSON stays unparsed, in `JSON_TYPE`."""
        field_name = find_name(name, self.fields.column_names)
        return None if field_name is None else combine_chunks(self.fields[field_name])

    def remove(
        self,
        rows: RowSelection,
        code: str,
        value: Any = None,
        limit: Any = None,
        detail: Any = None,
        highlights: Any = None,
    ) -> None:
        """Remove records, and store the evidence. With `--flag` or a label, they may stay.

        Args:
            rows: A mask over the batch, or row indices in ascending order.
            code: The reason code.
            value: The measured value: a scalar, or one value for each selected row.
            limit: The limit that `value` failed, in the same form.
            detail: The explanation in words, in the same form.
            highlights: For each selected row, a list of `Highlight` for the report.
        """
        self._add_findings(
            "remove", rows, code, highlights, value=value, limit=limit, detail=detail
        )

    def flag(
        self,
        rows: RowSelection,
        code: str,
        value: Any = None,
        limit: Any = None,
        detail: Any = None,
        highlights: Any = None,
    ) -> None:
        """Store a finding, but keep the records. The arguments are those of `remove`."""
        self._add_findings("flag", rows, code, highlights, value=value, limit=limit, detail=detail)

    def rewrite(self, rows: RowSelection, texts: Any, text: TextColumn | None = None) -> None:
        """Replace the texts of `rows` in the column `text`. Name the change with `note_edit`."""
        if len(rows := to_row_indices(rows)):
            (self.text if text is None else text).replace_rows(rows, to_large_string(texts))

    def note_edit(self, rows: RowSelection, code: str) -> None:
        """Add `code` to the `edits` of `rows`."""
        self.edits.setdefault(code, np.zeros(len(self), bool))[to_row_indices(rows)] = True

    def annotate(self, name: str, values: Any, on: AnnotationTarget = "kept") -> None:
        """Add a field to the output, with one value for each record.

        Call it for every batch, with the same Arrow type, so that all files have one schema.
        """
        values = values if isinstance(values, pa.Array) else pa.array(values)
        self.annotations[name] = Annotation(values, on)

    def attach_result(self, result: object) -> None:
        """Store an intermediate result, by its type, for later steps of the same pass."""
        self._attachments[type(result)] = result

    def get_attachment(self, result_type: type[Attachment]) -> Attachment | None:
        """Return the result of that type that `attach_result` stored, if there is one."""
        return self._attachments.get(result_type)

    def get_output_files(self) -> list[str]:
        """Return `file_names` as they are written in default ids and locations."""
        return [self.file_aliases.get(name, name) for name in self.file_names]

    def count_edits(self) -> Array:
        """Return how often each record's texts were replaced in the current pass."""
        return np.sum([text.edit_counts for text in self.texts], axis=0)

    def select_rows(self, rows: IndexArray) -> "Batch":
        """Return a batch with the texts of `rows`, and without fields. See `merge_rows`."""
        texts = [text.select_rows(rows) for text in self.texts]
        subset = Batch(
            self.shard_index, self.file_names, self.file_index[rows], pa.table({}), texts
        )
        subset.kept_mask, subset.active_mask = self.kept_mask[rows], self.active_mask[rows]
        subset.counters, subset.action_overrides = self.counters, self.action_overrides
        if LABEL_SCORE in self.scores:
            subset.scores[LABEL_SCORE] = self.scores[LABEL_SCORE][rows]
        return subset

    def merge_rows(self, subset: "Batch", rows: IndexArray) -> None:
        """Copy the findings and edits of `subset`, which `select_rows(rows)` returned."""
        self.kept_mask[rows] = subset.kept_mask
        if LABEL_SCORE in self.scores:
            self.scores[LABEL_SCORE][rows] = subset.scores.pop(LABEL_SCORE)
        for findings in subset.findings:
            self.findings.append(findings.set_column(0, "row", [rows[findings["row"].to_numpy()]]))
        for code, mask in subset.edits.items():
            self.note_edit(rows[mask], code)
        for text, subset_text in zip(self.texts, subset.texts, strict=True):
            edited_rows = np.flatnonzero(subset_text.edit_counts)
            self.rewrite(rows[edited_rows], subset_text.take_rows(edited_rows), text)

    def get_findings(self) -> pa.Table:
        """Return all findings as one table, in the order of their creation."""
        return pa.concat_tables([FINDING_SCHEMA.empty_table(), *self.findings]).combine_chunks()

    def get_reasons(self) -> pa.Array:
        """Return, for each removed record in order, the code of the finding that removed it."""
        findings = self.get_findings()
        removals = findings.filter(findings["removes"])
        _, first_indices = np.unique(removals["row"].to_numpy(), return_index=True)
        return combine_chunks(removals["code"]).take(first_indices)

    def get_finding_masks(self) -> dict[str, BoolArray]:
        """Return, by code, the records that have a finding with that code."""
        findings = self.get_findings()
        masks = {}
        for code in pc.unique(findings["code"]).to_pylist():
            masks[code] = np.zeros(len(self), bool)
            masks[code][findings["row"].filter(pc.equal(findings["code"], code)).to_numpy()] = True
        return masks

    def _add_findings(
        self, action: Action, rows: RowSelection, code: str, highlights: Any, **evidence: Any
    ) -> None:
        if not len(rows := to_row_indices(rows)):
            return
        is_removal = self.action_overrides.get(code, action) == "remove"
        active_mask, labels = self.active_mask[rows], self.scores.get(LABEL_SCORE)
        removal_mask = np.full(len(rows), is_removal)
        if labels is not None:
            removal_mask &= labels[rows] & get_overriding_labels(code).value == 0
        findings = build_findings(rows, highlights, code=code, removes=removal_mask, **evidence)
        self.findings.append(findings.filter(active_mask))
        self.kept_mask[rows[active_mask & removal_mask]] = False
        if is_removal and labels is not None:
            overridden_rows = rows[active_mask & ~removal_mask]
            is_new = labels[overridden_rows] & (Label.REJECTED | Label.RESTORED).value == 0
            labels[overridden_rows[is_new]] |= Label.RESTORED.value
            self.flag(overridden_rows[is_new], ACCEPTED_IN_REVIEW.name)
