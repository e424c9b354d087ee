"""The `labels` step, and the two internal steps that find each record's label before any filter.

`Batch.remove` turns a removal into a flag where a label overrides it. A labelled record therefore
gets every edit, and is part of the corpus that the boilerplate search and `spam` see.
"""

import hashlib
from collections import Counter
from typing import Annotated, Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text, find_name
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.labels import ACCEPTED_IN_REVIEW, LABEL_SCORE, REJECTED_IN_REVIEW, Label
from tsafta.core.record_ids import get_record_ids
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.steps.clean.auto_privacy import AutoPrivacy
from tsafta.steps.clean.privacy import Privacy, PrivacySettings
from tsafta.steps.labels.files import APPLIED_LABELS_FILE, read_labels
from tsafta.steps.labels.matching import (
    NO_LABEL,
    compute_checksum,
    mask_record_texts,
    match_ids,
    match_sites,
)
from tsafta.text.masks import MASK_PATTERN

ID_MATCH_SCORE = "id_label_index"  # in `Batch.scores`; an index in the table of labels
CHECKSUM_SCORE = "label_checksum"
MATCH_DIRECTORY = "label-matches"  # in the work directory
MAX_IDS_IN_WARNING = 3


class LabelsSettings(Settings):
    files: Annotated[
        tuple[str, ...],
        about("Files of labels, which override the filters. Of two labels, the later one counts."),
    ] = ()


class _LabelsDigest(Settings):
    """Makes the score cache's key depend on the labels, which change what later steps see."""

    digest: str


class _LabelStep(Step[Any]):
    """Reads the labels on the driver."""

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        if self.is_enabled:
            self.labels = read_labels(context.settings[Labels.name].files)
            self.privacy = AutoPrivacy(PrivacySettings(), context)

    @property
    def is_enabled(self) -> bool:
        context = self.context
        return Labels.name in context.selected_steps and bool(context.settings[Labels.name].files)


class MatchPersonalIds(_LabelStep):
    """Matches the ids that are personal data. The pipeline replaces them after the first pass."""

    name = "match_personal_ids"
    is_internal = True

    def apply(self, batch: Batch) -> None:
        matches = batch.scores[ID_MATCH_SCORE] = np.full(len(batch), NO_LABEL)
        id_name = find_name("id", batch.fields.column_names)
        if id_name is not None and id_name in batch.personal_key_masks:
            rows = np.flatnonzero(batch.personal_key_masks[id_name] & batch.readable_mask)
            ids = to_large_string(as_text(batch.fields[id_name])).take(rows)
            matches[rows] = match_ids(self.labels, batch, rows, ids, self.privacy)


class MatchLabels(_LabelStep):
    """Gives each record the label of its output id or, without one, that of its site."""

    name = "match_labels"
    is_internal = True
    needs_record_ids = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        if self.is_enabled:
            content = msgspec.json.encode(self.labels.to_pydict())
            self.settings = _LabelsDigest(digest=hashlib.sha256(content).hexdigest())

    def apply(self, batch: Batch) -> None:
        rows, matches = np.flatnonzero(batch.readable_mask), batch.scores[ID_MATCH_SCORE]
        id_columns = [to_large_string(as_text(get_record_ids(batch, rows)))]
        # A review masks the ids, even those of a run that did not.
        if pc.any(pc.match_substring_regex(self.labels["id"], MASK_PATTERN.pattern)).as_py():
            id_columns.append(to_large_string(self.privacy.mask_strings(id_columns[0].to_pylist())))
        for ids in id_columns:
            new_matches = match_ids(self.labels, batch, rows, ids, self.privacy)
            matches[rows] = np.maximum(matches[rows], new_matches)

        matched_rows = np.flatnonzero(matches != NO_LABEL)
        checksums = batch.scores[CHECKSUM_SCORE] = np.zeros(len(batch), np.int64)
        texts = mask_record_texts(batch, matched_rows, self.privacy)
        checksums[matched_rows] = list(map(compute_checksum, texts))
        id_labels = self._encode_labels(Label.ACCEPTED)[matches]
        site_labels = self._encode_labels(Label.SITE_ACCEPTED)[match_sites(self.labels, batch)]
        batch.scores[LABEL_SCORE] = np.where(id_labels, id_labels, site_labels)

    def _encode_labels(self, accepted: Label) -> Any:
        """Return the `Label` of each row of the table, and a last element for `NO_LABEL`."""
        values = pc.if_else(self.labels["keep"], accepted.value, Label.REJECTED.value)
        return np.append(values.fill_null(Label.NONE.value), Label.NONE.value).astype(np.uint8)


class Labels(_LabelStep, Collector):
    """Removes the rejected records, and stores the labels for later runs."""

    name = "labels"
    Settings = LabelsSettings
    reasons = (REJECTED_IN_REVIEW, ACCEPTED_IN_REVIEW)

    def apply(self, batch: Batch) -> None:
        rejected_mask = batch.scores[LABEL_SCORE] & Label.REJECTED.value > 0
        batch.remove(rejected_mask, REJECTED_IN_REVIEW.name, detail="by its id or its site")

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        if len(rows := np.flatnonzero(batch.scores[ID_MATCH_SCORE] != NO_LABEL)):
            columns = {
                "label_index": batch.scores[ID_MATCH_SCORE][rows],
                "id": to_large_string(as_text(get_record_ids(batch, rows))),
                "checksum": batch.scores[CHECKSUM_SCORE][rows],
            }
            name = task.format_part_name(batch.shard_index)
            task.storage.write_table(f"{MATCH_DIRECTORY}/{name}", pa.table(columns))
        labels = batch.scores[LABEL_SCORE]
        restored_mask = labels & Label.RESTORED.value > 0
        accepted_mask = labels & Label.ACCEPTED.value > 0
        return Counter(
            restored=int(np.sum(restored_mask & batch.kept_mask)),
            rejected=int(np.count_nonzero(labels & Label.REJECTED.value)),
            accepted_but_removed=int(np.sum(accepted_mask & ~batch.kept_mask)),
        )

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        storage = task.storage / MATCH_DIRECTORY
        names = sorted(name for name in storage.list_sizes() if name.startswith("part-"))
        matches = [row for name in names for row in storage.read_table(name).to_pylist()]
        labels = self.labels.to_pylist()
        matched_ids = {row["id"] for row in matches}
        matched_ids |= {labels[row["label_index"]]["id"] for row in matches}
        self._save_labels(labels, matches, task)

        missing = [row for row in labels if row["id"] and row["id"] not in matched_ids]
        if task.earlier_record_count:
            missing = []  # they name the records of earlier batches
        missing_ids = list(dict.fromkeys(row["id"] for row in missing if row["keep"] is not None))
        section = {name: counters[name] for name in ("restored", "rejected")}
        warnings = []
        if missing_ids:
            warnings.append(
                f"{len(missing_ids):,} labels match no record, because no record has their id or "
                f"its text has changed: {', '.join(missing_ids[:MAX_IDS_IN_WARNING])}."
            )
        if count := counters["accepted_but_removed"]:
            warnings.append(
                f"{count:,} records that a label keeps were still removed: labels do not override "
                "duplicates, empty sides, `sources` or `leakage`."
            )
        return Summary(section | {"unmatched": len(missing_ids)}, warnings)

    def _save_labels(
        self, labels: list[dict[str, Any]], matches: list[dict[str, Any]], task: TaskContext
    ) -> None:
        """Write the labels without texts or personal ids, and with the checksum of each match."""
        matched_indices = {row["label_index"] for row in matches}
        matched_keys = {(row["id"], key) for row in matches for key in (row["checksum"], None)}
        # A later batch or run may have the records of the others.
        pending = [
            row
            for index, row in enumerate(labels)
            if index not in matched_indices and row["text"] is None
            if (row["id"], row["checksum"]) not in matched_keys
        ]
        keys = [row["id"] or row["site"] or "" for row in pending]
        is_masked = Privacy.name in self.context.selected_steps
        masked_keys = self.privacy.mask_strings(keys) if is_masked else keys
        rows = [
            {name: row[name] for name in ("id", "site", "checksum") if row[name] is not None}
            | {"keep": row["keep"]}
            for row, key, masked_key in zip(pending, keys, masked_keys, strict=True)
            if key == masked_key
        ]
        for match in matches:
            keep = labels[match["label_index"]]["keep"]
            rows.append({"id": match["id"], "checksum": match["checksum"], "keep": keep})
        task.output.write(APPLIED_LABELS_FILE, msgspec.json.Encoder().encode_lines(rows))


MATCH_STEPS = (MatchPersonalIds, MatchLabels)  # the first of a job's `steps`
