"""The corpus aggregation of `--repair`: the texts that replace those of shifted rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.alignment.pair_sides import SOURCE, TARGET
from tsafta.alignment.search import load_alignment
from tsafta.alignment.statistics import PairStatistics
from tsafta.arrow.json_scalars import concat_strings
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, BoolArray, IndexArray
from tsafta.runtime.stage import Stage

WORK_DIRECTORY = "realignment"


class RealignedPairs(NamedTuple):
    """The changes to one batch.

    Attributes:
        rows: The rows that get a new pair.
        texts: Their new sources and targets.
        unmatched_mask: The rows of shifted spans that are left without a pair.
    """

    rows: IndexArray
    texts: list[pa.LargeStringArray]
    unmatched_mask: BoolArray


@dataclass(frozen=True)
class Realignment:
    """An `Aggregation` that runs `statistics` in its own directory, before the checks do."""

    statistics: PairStatistics

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        scores = dict(batch.scores)
        self.statistics.map_batch(batch, _enter_work_directory(task))
        batch.scores = scores  # the cached text keys would outlive the texts

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        for stage in self.statistics.build_stages(_enter_work_directory(task)):
            yield replace(stage, name=f"{WORK_DIRECTORY}-{stage.name}")

    def load_result(self, batch: Batch, task: TaskContext) -> RealignedPairs:
        matches = load_alignment(_enter_work_directory(task), batch.shard_index).matches
        is_shifted, is_unmatched = matches.span_offsets != 0, matches.source_counts == 0
        rows = np.flatnonzero(is_shifted & ~is_unmatched)
        records = batch.first_record + rows
        texts = [
            _join_texts(task, SOURCE, records, matches.source_counts[rows]),
            _join_texts(
                task, TARGET, records + matches.target_offsets[rows], matches.target_counts[rows]
            ),
        ]
        return RealignedPairs(rows, texts, is_unmatched)


def _enter_work_directory(task: TaskContext) -> TaskContext:
    return replace(task, storage=task.storage / WORK_DIRECTORY)


def _join_texts(
    task: TaskContext, side: int, records: IndexArray, counts: Array
) -> pa.LargeStringArray:
    """Return the text of each record, followed by the next record's where its count is 2."""
    last_records = records + counts - 1
    needed_records = np.union1d(records, last_records)
    shard_indices = task.get_shard_indices(needed_records)
    chunks = [pa.array([], pa.large_string())]
    for index in np.unique(shard_indices).tolist():
        rows = needed_records[shard_indices == index] - task.record_offsets[index]
        chunks.append(task.load_batch(index).texts[side].take_rows(rows))
    texts = pa.concat_arrays(chunks)
    first, last = (texts.take(needed_records.searchsorted(r)) for r in (records, last_records))
    return pc.if_else(counts == 1, first, concat_strings(first, " ", last))
