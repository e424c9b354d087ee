"""The records of a finished run, as references for the batch that `--append` adds to it.

They are read from the run's output files, so they are masked, and no index of texts is stored.
Each file of kept records is an additional shard of the duplicate search, before the new shards.
"""

import copy
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.alignment.pair_duplicates import PairDuplicateSearch
from tsafta.arrow.columns import as_text, combine_chunks
from tsafta.arrow.ragged import compute_offsets
from tsafta.core.batch import Batch
from tsafta.core.corpus_step import Aggregation, CorpusStep
from tsafta.core.record_ids import get_record_ids
from tsafta.core.record_languages import LABEL_FIELD
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.core.text_column import TextColumn
from tsafta.dedup.duplicate_search import DuplicateSearch
from tsafta.dedup.line_search import LineSearch
from tsafta.io.text_field import TextFields
from tsafta.native.dtypes import OffsetArray
from tsafta.pipeline.batch_reader import make_batch
from tsafta.pipeline.checkpoints import RECORDS_DIRECTORY, CheckpointLoader, save_checkpoint
from tsafta.pipeline.id_resolution import EARLIER_IDS_DIRECTORY
from tsafta.pipeline.part_files import read_part_file
from tsafta.pipeline.planner import Pipeline
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

CHECKPOINT_DIRECTORY = "earlier"
STAGE_TITLE = "Reading the run"
PART_NUMBER = re.compile(r"part-(\d+)")


@dataclass(frozen=True)
class EarlierBatches:
    """A finished run, to which the current run appends.

    Attributes:
        storage: Its directory.
        report: Its report.
        kept_files: The paths of its kept records.
        removed_files: The paths of its removed records.
        text_fields: The fields of `kept_files` that hold the texts.
    """

    storage: Storage
    report: dict[str, Any]
    kept_files: list[str]
    removed_files: list[str]
    text_fields: TextFields

    @property
    def file_count(self) -> int:
        return len(self.kept_files) + len(self.removed_files)

    def prepare_run(
        self, pipeline: Pipeline, task: TaskContext, scheduler: Scheduler
    ) -> TaskContext:
        """Read the records, and make the steps of `pipeline` use them.

        Returns:
            A replacement for `task`.
        """
        names = map(posixpath.basename, self.report["files"])
        part_numbers = [int(match[1]) for match in map(PART_NUMBER.match, names) if match]
        task = replace(
            task,
            first_part_number=max(part_numbers, default=-1) + 1,
            earlier_record_count=self.report["read"],
            reference_shard_count=len(self.kept_files),
        )
        files = [(name, self.text_fields) for name in self.kept_files]
        files += [(name, ()) for name in self.removed_files]
        has_labels = any(entry["step"] == LABEL_FIELD for entry in self.report["funnel"])
        store_file = partial(_store_file, self.storage, task.storage, has_labels)
        counts = scheduler.run_stage(Stage("earlier-records", STAGE_TITLE, store_file, files))
        offsets = compute_offsets(np.array(counts[: len(self.kept_files)], np.int64))
        privacy = next((step for step in pipeline.output_steps if step.name == "privacy"), None)
        for step in pipeline.steps:
            if not isinstance(step, CorpusStep):
                continue
            if isinstance(step.aggregation, DuplicateSearch | PairDuplicateSearch):
                step.aggregation = ReferenceSearch(step.aggregation, offsets, privacy)
            elif isinstance(step.aggregation, LineSearch):
                entries = self.report.get(step.name, {}).get("lines", ())
                line_counts = {entry["line"]: entry["cut"] for entry in entries}
                step.aggregation.known_lines.merge_index(self.storage, line_counts, task)
        return task

    def map_references(
        self, aggregations: Sequence[Aggregation[Any]], task: TaskContext, scheduler: Scheduler
    ) -> None:
        """Map the reference shards. Call it directly before the pass that maps the new shards."""
        for index, search in enumerate(aggregations):
            if isinstance(search, ReferenceSearch):
                name = f"references-{type(search.search).__name__}-{index}"
                map_shard = partial(search.map_reference, task)
                shards = range(len(self.kept_files))
                scheduler.run_stage(Stage(name, STAGE_TITLE, map_shard, shards))


@dataclass(frozen=True)
class ReferenceSearch:
    """An `Aggregation` that runs `search` over the reference shards and then the new shards.

    Attributes:
        search: A duplicate search.
        offsets: The index of each reference shard's first record, then the total.
        privacy: The step that masked the references. New texts are compared as it will write them.
    """

    search: Aggregation[Any]
    offsets: OffsetArray = field(compare=False)
    privacy: Step[Any] | None = field(compare=False)

    def map_reference(self, task: TaskContext, shard_index: int, _: int) -> None:
        """Map one reference shard. This is a `Stage` task."""
        self.search.map_batch(self._load_batch(task, shard_index), self._extend_task(task))

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        self.search.map_batch(self._mask_batch(self._shift_batch(batch)), self._extend_task(task))

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        return self.search.build_stages(self._extend_task(task))

    def load_result(self, batch: Batch, task: TaskContext) -> Any:
        return self.search.load_result(self._shift_batch(batch), self._extend_task(task))

    def _extend_task(self, task: TaskContext) -> TaskContext:
        record_count = int(self.offsets[-1])
        return TaskContext(
            task.storage,
            task.reference_shard_count + task.shard_count,
            partial(self._load_batch, task),
            np.concatenate([self.offsets[:-1], record_count + task.record_offsets]),
            first_new_record=record_count,
        )

    def _load_batch(self, task: TaskContext, shard_index: int) -> Batch:
        if shard_index < task.reference_shard_count:
            return _load_reference(task.storage, self.offsets, shard_index)
        batch = task.load_batch(shard_index - task.reference_shard_count)
        return self._mask_batch(self._shift_batch(batch))

    def _shift_batch(self, batch: Batch) -> Batch:
        """Return a shallow copy of a new shard, with its position after the references."""
        shifted = copy.copy(batch)
        shifted.shard_index += len(self.offsets) - 1
        shifted.first_record += int(self.offsets[-1])
        return shifted

    def _mask_batch(self, batch: Batch) -> Batch:
        if self.privacy:
            batch.texts = [
                TextColumn(text.name, text.array, turn_fields=text.turn_fields)
                for text in batch.texts
            ]
            batch.scores = {}  # it caches hashes of the unmasked texts
            self.privacy.apply(Batch(0, [], batch.file_index, pa.table({}), batch.texts))
        return batch


def find_earlier_texts(ids: list[str], work: Storage) -> dict[str, list[str]]:
    """Return the texts of the earlier kept records that have one of `ids`, after `prepare_run`."""
    texts_by_id: dict[str, list[str]] = {}
    value_set = pa.array(ids, pa.large_string())
    names = (work / CHECKPOINT_DIRECTORY / RECORDS_DIRECTORY).list_files()
    for index in range(len(names) if ids else 0):
        shard_ids = combine_chunks(work.read_table(f"{EARLIER_IDS_DIRECTORY}/{index}")["id"])
        if len(rows := np.flatnonzero(pc.is_in(shard_ids, value_set))):
            batch = _load_reference(work, np.zeros(index + 1, np.int64), index)
            columns = [text.take_rows(rows).to_pylist() for text in batch.texts]
            for record_id, *texts in zip(shard_ids.take(rows).to_pylist(), *columns, strict=True):
                texts_by_id.setdefault(record_id, texts)
    return texts_by_id


def _store_file(
    run: Storage, work: Storage, has_labels: bool, index: int, file: tuple[str, TextFields]
) -> int:
    """Store a file's ids, and its records if it has text fields. Return its record count."""
    name, text_fields = file
    chunks = [(0, rows) for rows in read_part_file(run, name)]
    batch = make_batch(index, [name], chunks, text_fields)
    batch.record_numbers = np.arange(1, len(batch) + 1)
    ids = as_text(get_record_ids(batch, np.arange(len(batch))))
    work.write_table(f"{EARLIER_IDS_DIRECTORY}/{index}", pa.table({"id": ids}))
    if text_fields:
        if has_labels and (labels := batch.get_raw_column(LABEL_FIELD)) is not None:
            batch.annotate(LABEL_FIELD, as_text(labels))  # it selects each record's folding
        save_checkpoint(batch, work / CHECKPOINT_DIRECTORY, 0)
    return len(batch)


def _load_reference(work: Storage, offsets: OffsetArray, shard_index: int) -> Batch:
    loader = CheckpointLoader(work / CHECKPOINT_DIRECTORY, 1, offsets, np.zeros_like(offsets))
    return loader(shard_index)
