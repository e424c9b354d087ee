"""The driver: runs the passes of a pipeline, and the stages between them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from tsafta.arrow.columns import find_name
from tsafta.arrow.ragged import compute_offsets
from tsafta.core.collector import Summary
from tsafta.core.task_context import TaskContext
from tsafta.io.writer import Writer
from tsafta.pipeline.checkpoints import CheckpointLoader, list_text_directories
from tsafta.pipeline.counters import sum_counters
from tsafta.pipeline.id_resolution import IdResolver
from tsafta.pipeline.output import OutputWriter
from tsafta.pipeline.pass_runner import PassRunner, ShardSummary
from tsafta.pipeline.planner import Pipeline, plan_passes
from tsafta.pipeline.score_cache import PreviousRun
from tsafta.pipeline.shards import Shard
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage
from tsafta.text.aliases import assign_aliases

if TYPE_CHECKING:
    from tsafta.pipeline.earlier_batches import EarlierBatches

# A shuffle cannot use the memory that a pass has freed, and a large one would add to it. Below
# this number of shards, the page faults after a release cost more than the memory is worth.
MIN_SHARDS_TO_RELEASE_MEMORY = 16


@dataclass
class RunTotals:
    """The counts of a run, from which the report is built."""

    pass_count: int
    file_record_counts: Counter[int] = field(default_factory=Counter)  # by input index
    remaining: Counter[str] = field(default_factory=Counter)  # kept records after each step
    reasons: Counter[str] = field(default_factory=Counter)
    edits: Counter[str] = field(default_factory=Counter)  # of kept records
    flags: Counter[str] = field(default_factory=Counter)  # of kept records
    outcome_changes: Counter[tuple[str, str]] = field(default_factory=Counter)  # under `--reuse`
    warnings: list[str] = field(default_factory=list)
    written: dict[str, Any] = field(default_factory=dict)  # the result of the output check
    summaries: dict[str, Summary] = field(default_factory=dict)  # by collector name

    def add_shard(self, summary: ShardSummary) -> None:
        """Add the counts of one task."""
        self.file_record_counts.update(dict(summary.file_record_counts))
        self.remaining.update(summary.remaining)
        self.reasons.update(summary.reasons)
        self.edits.update(summary.edits)
        self.flags.update(summary.flags)
        self.outcome_changes.update(dict(summary.outcome_changes))
        self.warnings += summary.warnings


def run_pipeline(
    pipeline: Pipeline,
    shards: list[Shard],
    writer: Writer,
    scheduler: Scheduler,
    output_type: type[OutputWriter] = OutputWriter,
    previous_run: PreviousRun | None = None,
    earlier: "EarlierBatches | None" = None,
) -> RunTotals:
    """Take every shard through `pipeline`, and write the records to the staging directory.

    Args:
        pipeline: The steps and collectors.
        shards: The input.
        writer: The output format.
        scheduler: Runs the stages, and skips the tasks that an interrupted run had completed.
        output_type: Assigns records to output directories.
        previous_run: The score cache of `--reuse`.
        earlier: The run that `--append` adds to.

    Returns:
        The counts for the report.
    """
    task = TaskContext(scheduler.storage, len(shards))
    if earlier:
        task = earlier.prepare_run(pipeline, task, scheduler)
    plans = plan_passes(pipeline.steps)
    totals = RunTotals(len(plans))
    keeps_removed_text = writer.settings.removed == "full"

    def run_pass(pass_index: int, **options: Any) -> list[ShardSummary]:
        plan = plans[pass_index]
        for aggregation in plan.aggregations if shards else ():
            _run_stages(aggregation.build_stages(task), task, scheduler)
        runner = PassRunner(
            task, pipeline, pass_index, plan, previous_run, keeps_removed_text, **options
        )
        if earlier:
            earlier.map_references(runner.next_aggregations, task, scheduler)
        results = _run_stage(_build_pass_stage(runner, shards), task, scheduler)
        summaries = msgspec.convert(results, list[ShardSummary])
        for summary in summaries:
            totals.add_shard(summary)
        return summaries

    input_summaries = run_pass(0, next_aggregations=plans[1].aggregations)
    field_names = [*dict.fromkeys(name for s in input_summaries for name in s.field_names)]
    loader = _create_loader(task, input_summaries)
    task = replace(task, checkpoint_loader=loader, record_offsets=loader.record_offsets)
    if output_type.resolves_ids and (earlier or _needs_id_resolution(input_summaries)):
        input_indices = [[index for index, _ in s.file_record_counts] for s in input_summaries]
        earlier_counts = (earlier.file_count, len(earlier.report["inputs"])) if earlier else ()
        resolver = IdResolver(task, tuple(field_names), *earlier_counts)
        _run_stages(resolver.build_stages(input_indices), task, scheduler)

    for pass_index in range(1, len(plans) - 1):
        run_pass(pass_index, next_aggregations=plans[pass_index + 1].aggregations)
        task = replace(task, checkpoint_loader=replace(loader, pass_count=pass_index + 1))

    aliases = assign_aliases(field_names, pipeline.mask_strings(field_names))
    output = output_type(writer, task, tuple(aliases.get(name, name) for name in field_names))
    output_summaries = run_pass(len(plans) - 1, output=output, field_aliases=aliases)
    totals.written = output.finalize_output([s.output_parts for s in output_summaries], scheduler)
    totals.summaries = _summarize_run(pipeline, len(plans), task, scheduler)
    return totals


def _build_pass_stage(runner: PassRunner, shards: list[Shard]) -> Stage:
    name, shard_indices = f"pass-{runner.pass_index + 1}", range(len(shards))
    if runner.pass_index == 0:
        return Stage(name, "Reading", runner.process_input, shards)
    if runner.output is None:
        return Stage(name, "Cleaning", runner.process_checkpoint, shard_indices)
    consumed = list_text_directories(runner.pass_index)
    return Stage(name, "Writing", runner.process_checkpoint, shard_indices, consumed)


def _run_stages(stages: Iterable[Stage], task: TaskContext, scheduler: Scheduler) -> None:
    for stage in stages:
        _run_stage(_set_memory_policy(stage, task), task, scheduler)


def _set_memory_policy(stage: Stage, task: TaskContext) -> Stage:
    return replace(stage, releases_memory=task.shard_count >= MIN_SHARDS_TO_RELEASE_MEMORY)


def _run_stage(stage: Stage, task: TaskContext, scheduler: Scheduler) -> list[Any]:
    """Run a stage, then delete the shuffles that it consumed and merge those that it wrote."""
    results = scheduler.run_stage(stage)
    for shuffle_name in stage.consumed_shuffles:
        task.shuffle.delete_rows(shuffle_name)
    # Merge only once: in a resumed run, the shuffle of a later stage may be partly written.
    if not task.storage.exists(marker := f"merged/{stage.name}"):
        for merge_stage in task.shuffle.build_merge_stages():
            scheduler.run_stage(_set_memory_policy(merge_stage, task))
        task.storage.write(marker, b"")
    return results


def _create_loader(task: TaskContext, summaries: list[ShardSummary]) -> CheckpointLoader:
    """Derive each shard's position, in the run and in its first input, from the first pass."""
    file_counts: Counter[int] = Counter()
    file_offsets, shard_sizes = [], []
    for summary in summaries:
        file_offsets.append(file_counts[summary.file_record_counts[0][0]])
        file_counts.update(dict(summary.file_record_counts))
        shard_sizes.append(sum(count for _, count in summary.file_record_counts))
    record_offsets = compute_offsets(np.array(shard_sizes, np.int64))
    return CheckpointLoader(task.storage, 1, record_offsets, np.array(file_offsets, np.int64))


def _needs_id_resolution(summaries: list[ShardSummary]) -> bool:
    """Default ids are unique, so only the inputs' own ids can collide."""
    input_indices = {index for summary in summaries for index, _ in summary.file_record_counts}
    has_input_ids = any(find_name("id", summary.field_names) for summary in summaries)
    can_collide = has_input_ids and len(input_indices) > 1
    return can_collide or any(summary.has_personal_ids for summary in summaries)


def _summarize_run(
    pipeline: Pipeline, pass_count: int, task: TaskContext, scheduler: Scheduler
) -> dict[str, Summary]:
    names = [
        f"{pass_index}-{shard_index}"
        for pass_index in range(pass_count)
        for shard_index in range(task.shard_count)
    ]
    counters, summaries = sum_counters(names, scheduler), {}
    for collector in pipeline.collectors:
        if task.shard_count:
            _run_stages(collector.build_stages(task), task, scheduler)
        summaries[collector.name] = collector.summarize_run(counters[collector.name], task)
    return summaries
