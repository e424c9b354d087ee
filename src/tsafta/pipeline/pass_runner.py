"""The task of one pass: load a shard, apply the pass's steps, then checkpoint or write it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.core.batch import Batch
from tsafta.core.corpus_step import Aggregation, CorpusStep
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.pipeline.batch_reader import read_shard
from tsafta.pipeline.checkpoints import save_checkpoint
from tsafta.pipeline.counters import StepCounters, create_counters, save_counters
from tsafta.pipeline.id_resolution import has_personal_ids
from tsafta.pipeline.output import OutputWriter
from tsafta.pipeline.planner import PassPlan, Pipeline
from tsafta.pipeline.reuse import record_outcome_changes
from tsafta.pipeline.score_cache import CACHE_DIRECTORY, BatchSnapshot, PreviousRun, ScoreCache
from tsafta.pipeline.shards import Shard


class ShardSummary(msgspec.Struct):
    """The result of one task. The driver sums these."""

    remaining: dict[str, int] = {}  # kept records after each step
    # From the first pass.
    file_record_counts: list[tuple[int, int]] = []  # by input index
    field_names: list[str] = []
    warnings: list[str] = []
    has_personal_ids: bool = False
    # From the last pass.
    reasons: dict[str, int] = {}
    edits: dict[str, int] = {}
    flags: dict[str, int] = {}
    outcome_changes: list[tuple[tuple[str, str], int]] = []
    output_parts: Any = None


@dataclass(frozen=True)
class PassRunner:
    """Runs one pass on any shard.

    Attributes:
        task: The run's work files.
        pipeline: All steps of the run.
        pass_index: The index of this pass, from 0.
        plan: The steps of this pass.
        previous_run: The score cache of `--reuse`.
        keeps_removed_text: Whether removed records are written in full, and not as their ids.
        next_aggregations: What the next pass needs.
        output: In the last pass, the writer of the records.
        field_aliases: In the last pass, replacements for field names that hold personal data.
    """

    task: TaskContext
    pipeline: Pipeline
    pass_index: int
    plan: PassPlan
    previous_run: PreviousRun | None
    keeps_removed_text: bool
    next_aggregations: Sequence[Aggregation[Any]] = ()
    output: OutputWriter | None = None
    field_aliases: Mapping[str, str] = field(default_factory=dict)

    def process_input(self, shard_index: int, shard: Shard) -> ShardSummary:
        """Run the first pass, which parses the input."""
        batch = read_shard(shard_index, shard, self.task.storage)
        input_indices = dict.fromkeys(split.input_index for split in shard)
        counts = np.bincount(batch.file_index, minlength=len(input_indices)).tolist()
        readers = [split.reader for split in shard if not split.spool_path]
        summary = ShardSummary(
            file_record_counts=list(zip(input_indices, counts, strict=True)),
            field_names=batch.fields.column_names,
            warnings=[warning for reader in readers for warning in reader.warnings],
        )
        for step in self.pipeline.read_steps:
            batch.action_overrides = step.context.action_overrides
            step.apply(batch)
        batch.readable_mask = batch.kept_mask.copy()
        summary.remaining["read"] = int(batch.kept_mask.sum())
        summary.has_personal_ids = has_personal_ids(batch)
        return self._process_batch(batch, summary)

    def process_checkpoint(self, shard_index: int, _: object) -> ShardSummary:
        """Run a later pass."""
        batch = self.task.load_batch(shard_index)
        batch.field_aliases = self.field_aliases
        return self._process_batch(batch, ShardSummary())

    def _process_batch(self, batch: Batch, summary: ShardSummary) -> ShardSummary:
        # The stored cache describes one list of inputs, so an appended batch does not add to it.
        is_appended = self.task.first_part_number > 0
        cache_storage = (self.task.storage if is_appended else self.task.output) / CACHE_DIRECTORY
        cache = ScoreCache(batch, cache_storage, self.pass_index, self.previous_run)
        counters, aggregations = create_counters(), self.plan.aggregations
        results = [aggregation.load_result(batch, self.task) for aggregation in aggregations]
        for step in self.plan.steps:
            self._prepare_step(batch, step, counters)
            snapshot = BatchSnapshot(batch)
            if isinstance(step, CorpusStep):
                step.apply_result(batch, results[aggregations.index(step.aggregation)])
            else:
                cache.apply_step(step)
            cache.record_step(step, snapshot)
            summary.remaining[step.name] = int(batch.kept_mask.sum())
        if self.output:
            self._apply_output_steps(batch, self.pipeline.output_steps, summary, counters)
            summary.output_parts = self.output.write_batch(batch)
            summary.outcome_changes = list(record_outcome_changes(batch, cache, self.task).items())
            for collector in self.pipeline.collectors:
                counters[collector.name].update(collector.collect_batch(batch, self.task))
            _count_outcomes(batch, summary)
        else:
            self._save_batch(batch)
        cache.save_columns()
        save_counters(counters, self.task.storage, f"{self.pass_index}-{batch.shard_index}")
        return summary

    def _apply_output_steps(
        self,
        batch: Batch,
        steps: Sequence[Step[Any]],
        summary: ShardSummary,
        counters: StepCounters,
    ) -> None:
        for step in steps:
            self._prepare_step(batch, step, counters)
            step.apply(batch)
            summary.remaining[step.name] = int(batch.kept_mask.sum())
        self._update_active_mask(batch)

    def _prepare_step(self, batch: Batch, step: Step[Any], counters: StepCounters) -> None:
        self._update_active_mask(batch)
        batch.counters = counters[step.name]
        batch.action_overrides = step.context.action_overrides

    def _update_active_mask(self, batch: Batch) -> None:
        mask = batch.readable_mask if self.pipeline.is_exhaustive else batch.kept_mask
        batch.active_mask = mask.copy()

    def _save_batch(self, batch: Batch) -> None:
        self._update_active_mask(batch)
        for aggregation in self.next_aggregations:
            aggregation.map_batch(batch, self.task)
        if not self.keeps_removed_text:
            _drop_unused_texts(batch)
        save_checkpoint(batch, self.task.storage, self.pass_index)


def _count_outcomes(batch: Batch, summary: ShardSummary) -> None:
    reason_counts = pc.value_counts(batch.get_reasons()).to_pylist()
    summary.reasons = {entry["values"]: entry["counts"] for entry in reason_counts}
    summary.edits, summary.flags = (
        {code: int(mask[batch.kept_mask].sum()) for code, mask in masks.items()}
        for masks in (batch.edits, batch.get_finding_masks())
    )


def _drop_unused_texts(batch: Batch) -> None:
    """Keep the text of records that are written as ids alone out of the work files."""
    unused_mask = ~(batch.active_mask | batch.write_text_mask | batch.retain_text_mask)
    if unused_mask.any():
        for text in batch.texts:
            text.original = text.original.take(pa.array(np.arange(len(batch)), mask=unused_mask))
