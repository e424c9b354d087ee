"""Score cache: skip the rows whose cached scores decide the outcome.

Each pass stores one table for each shard in the run's `.measurements/` directory. It holds scores
and flags, and nothing from which a text could be recovered. `--reuse` reads the tables of a
previous run. The column names are part of the stored format.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.core.batch import Batch
from tsafta.core.step import Step
from tsafta.errors import UsageError
from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.runtime.storage import Storage

CACHE_DIRECTORY = ".measurements"
PASSED_COLUMN = "{step}/clear"  # the step neither edited the record nor made a finding
EDITED_COLUMN = "{step}/edited"
SCORE_COLUMN = "{step}/measure/{name}"
ANNOTATION_COLUMN = "{step}/field/{name}"
OUTCOME_COLUMN = "fate"  # `kept`, or the reason code


@dataclass(frozen=True)
class PreviousRun:
    """The part of a previous run's score cache that is valid for the current run.

    Attributes:
        storage: Its cache directory.
        pass_count: Its number of passes.
        identical_steps: The leading steps that have the same settings in both runs.
        limits: The previous limits, by setting, of each step that changed in nothing else.
    """

    storage: Storage
    pass_count: int
    identical_steps: frozenset[str]
    limits: Mapping[str, Mapping[str, float]]


class ScoreCache:
    """The cache of one batch during one pass: what the previous run stored, and what to store."""

    def __init__(
        self, batch: Batch, storage: Storage, pass_index: int, previous_run: PreviousRun | None
    ) -> None:
        self._batch, self._previous_run = batch, previous_run
        self._storage, self._pass_index = storage, pass_index
        self._new_columns: dict[str, pa.Array] = {}
        self._cached_columns: dict[str, pa.Array] = {}
        # The records whose text may differ from the one that was scored.
        self._stale_mask = np.zeros(len(batch), bool)
        if previous_run:
            self._cached_columns = self._load_columns(previous_run.storage, previous_run.pass_count)
            for columns in (self._cached_columns, self._load_columns(storage, pass_index)):
                for name, values in columns.items():
                    step_name = name.partition("/")[0]
                    if name == EDITED_COLUMN.format(step=step_name):
                        self._mark_stale(step_name, np.asarray(values))

    def apply_step(self, step: Step[Any]) -> None:
        """Apply `step` to the rows that the cache does not decide."""
        batch = self._batch
        decided_mask = self._find_decided_rows(step)
        # Selecting rows copies their texts, which pays off only if most rows are skipped.
        if 2 * np.count_nonzero(decided_mask) <= len(batch):
            step.apply(batch)
            return
        decided_mask[0] &= not decided_mask.all()  # a step never gets an empty batch
        rows = np.flatnonzero(~decided_mask)
        subset = batch.select_rows(rows)
        step.apply(subset)
        batch.merge_rows(subset, rows)
        for name, scores in subset.scores.items():
            column = SCORE_COLUMN.format(step=step.name, name=name)
            cached_scores = np.asarray(self._cached_columns[column])
            # A step that builds its scores from a list may return integers for some batches only.
            batch.scores[name] = cached_scores.astype(np.result_type(cached_scores, scores))
            batch.scores[name][rows] = scores
        for name, (values, target) in subset.annotations.items():
            column = ANNOTATION_COLUMN.format(step=step.name, name=name)
            batch.annotate(name, _merge_values(self._cached_columns[column], rows, values), target)

    def record_step(self, step: Step[Any], before: "BatchSnapshot") -> None:
        """Add what `step` did since `before` to the columns to store."""
        batch = self._batch
        edited_mask = batch.count_edits() != before.edit_counts
        if edited_mask.any():
            self._new_columns[EDITED_COLUMN.format(step=step.name)] = pa.array(edited_mask)
            self._mark_stale(step.name, edited_mask)
        if not step.is_cacheable:
            return
        passed_mask = batch.active_mask & ~edited_mask
        for findings in batch.findings[before.finding_count :]:
            passed_mask[findings["row"].to_numpy()] = False
        self._new_columns[PASSED_COLUMN.format(step=step.name)] = pa.array(passed_mask)
        for name, scores in batch.scores.items():
            if scores is not before.scores.get(name):
                self._new_columns[SCORE_COLUMN.format(step=step.name, name=name)] = pa.array(scores)
        # The annotation of any other record may quote its text, which is not masked yet. `take`
        # copies only the selected values, whereas `if_else` keeps the bytes under a null.
        passed_rows = pa.array(np.arange(len(batch)), mask=~passed_mask)
        for name, annotation in batch.annotations.items():
            if annotation is not before.annotations.get(name):
                column = ANNOTATION_COLUMN.format(step=step.name, name=name)
                self._new_columns[column] = annotation.values.take(passed_rows)

    def swap_outcomes(self, outcomes: pa.Array) -> pa.Array | None:
        """Store each record's outcome, and return the outcomes of the previous run, if any."""
        self._new_columns[OUTCOME_COLUMN] = outcomes
        return self._cached_columns.get(OUTCOME_COLUMN)

    def save_columns(self) -> None:
        """Write this pass's table."""
        if self._new_columns:
            table = pa.table(dict(sorted(self._new_columns.items())))
            name = f"{self._batch.shard_index}-{self._pass_index}"
            self._storage.write_compressed_table(name, table)

    def _load_columns(self, storage: Storage, pass_count: int) -> dict[str, pa.Array]:
        columns: dict[str, pa.Array] = {}
        for pass_index in range(pass_count):
            if storage.exists(path := f"{self._batch.shard_index}-{pass_index}"):
                table = storage.read_table(path)
                if len(table) != len(self._batch):
                    raise UsageError(
                        f"The input has changed since the run in --reuse: a shard had "
                        f"{len(table):,} records and now has {len(self._batch):,}."
                    )
                columns |= {name: combine_chunks(table[name]) for name in table.column_names}
        return columns

    def _mark_stale(self, step_name: str, edited_mask: BoolArray) -> None:
        if self._previous_run and step_name not in self._previous_run.identical_steps:
            self._stale_mask |= edited_mask

    def _find_decided_rows(self, step: Step[Any]) -> BoolArray:
        """Return the rows that `step` left unchanged before, and will leave unchanged again."""
        passed = self._cached_columns.get(PASSED_COLUMN.format(step=step.name))
        if passed is None or not self._previous_run or step.name not in self._previous_run.limits:
            return np.zeros(len(self._batch), bool)
        decided_mask = self._batch.active_mask & np.asarray(passed) & ~self._stale_mask
        for rule in step.rules:
            limit = rule.get_limit(step.settings)
            previous_limit = self._previous_run.limits[step.name].get(rule.setting or "", limit)
            if limit == previous_limit:
                continue
            cached = self._cached_columns.get(SCORE_COLUMN.format(step=step.name, name=rule.score))
            scores = np.full(len(self._batch), np.nan) if cached is None else np.asarray(cached)
            # A row that fails only the previous limit was exempt, and may be annotated differently.
            decided_mask &= ~np.isnan(scores) & ~rule.find_failures(scores, previous_limit)
            decided_mask &= ~rule.find_failures(scores, limit)
        return decided_mask


class BatchSnapshot:
    """The state of a batch before a step, from which `record_step` derives the step's effects."""

    def __init__(self, batch: Batch) -> None:
        self.edit_counts = batch.count_edits()
        self.finding_count = len(batch.findings)
        self.scores = dict(batch.scores)
        self.annotations = dict(batch.annotations)


def get_limits(step: Step[Any]) -> dict[str, float]:
    """Return, by setting, the limits that can change without invalidating the step's scores."""
    rules = step.rules if step.is_cacheable else ()
    return {rule.setting: rule.get_limit(step.settings) for rule in rules if rule.setting}


def _merge_values(cached: pa.Array, rows: IndexArray, values: pa.Array) -> pa.Array:
    """Like `replace_rows`, but for every Arrow type that a step may annotate with."""
    indices = np.arange(len(cached))
    indices[rows] = len(cached) + np.arange(len(rows))
    return pa.concat_arrays([cached, values.cast(cached.type)]).take(indices)
