"""The aggregation of `split`: groups the records, and assigns them batch by batch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.dedup.grouping import Grouping
from tsafta.dedup.similarity_graph import STAGE_TITLE, TEXT_INDEX_BITS
from tsafta.native.dtypes import Array
from tsafta.runtime.stage import Stage
from tsafta.steps.split.batch_links import FIELD_KEYS_SHUFFLE, BatchTask, LinkSearch
from tsafta.steps.split.group_fields import get_group_values, hash_group_values
from tsafta.steps.split.input_runs import InputFile
from tsafta.steps.split.split_rule import SET_ASIDE, Links, SplitRule, find_components

# Each has a file for each shard.
COUNTS_DIRECTORY = "batch-counts"
GROUPS_DIRECTORY = "first-groups"
ASSIGNMENTS_DIRECTORY = "assignments"


class Assignment(NamedTuple):
    """Each record's index in `SPLIT_NAMES` or else `SET_ASIDE`, and the size of its group."""

    split_indices: Array
    group_sizes: Array


@dataclass(frozen=True)
class SplitSearch:
    """An `Aggregation` whose result for a record does not depend on any later batch.

    Attributes:
        grouping: Groups the records of the first batch.
        rule: The fractions and the seed.
        group_by: The fields whose equal values link records.
        files: The inputs by name. They are read in the order of their batches.
    """

    grouping: Grouping
    rule: SplitRule
    group_by: tuple[str, ...]
    files: Mapping[str, InputFile]

    @property
    def batch_count(self) -> int:
        return 1 + max((file.batch_index for file in self.files.values()), default=0)

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        self.grouping.map_batch(batch, task)
        if self.group_by:
            table = pa.concat_tables(self._build_field_keys(batch, name) for name in self.group_by)
            task.write_shuffle(FIELD_KEYS_SHUFFLE, batch.shard_index, table)
        if (batch_count := self.batch_count) > 1:
            indices = np.array([self.files[name].batch_index for name in batch.file_names])
            counts = np.bincount(indices[batch.file_index], minlength=batch_count).tolist()
            task.storage.write(
                f"{COUNTS_DIRECTORY}/{batch.shard_index}", msgspec.json.encode(counts)
            )

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        first, *appended = tasks = self._divide_task(task)
        yield from self.grouping.build_stages(first)
        if self.batch_count == 1:
            return
        graph, shards = self.grouping.graph, range(task.shard_count)
        for batch_task in appended:
            yield from LinkSearch(graph.folding, graph.threshold).build_stages(batch_task)
        yield Stage(GROUPS_DIRECTORY, STAGE_TITLE, partial(self._write_groups, task), shards)
        yield Stage(ASSIGNMENTS_DIRECTORY, STAGE_TITLE, self._assign_batches, [tasks])

    def load_result(self, batch: Batch, task: TaskContext) -> Assignment:
        if self.batch_count > 1:
            table = task.storage.read_table(f"{ASSIGNMENTS_DIRECTORY}/{batch.shard_index}")
            return Assignment(table["split"].to_numpy(), table["size"].to_numpy())
        groups = self.grouping.load_result(batch, task)
        return Assignment(self.rule.assign_groups(*groups), groups.sizes)

    def _build_field_keys(self, batch: Batch, name: str) -> pa.Table:
        values = get_group_values(batch, name, self.files)
        rows = np.flatnonzero(batch.kept_mask & np.asarray(values.is_valid()))
        keys = hash_group_values(name, values.take(rows))
        text_ids = rows.astype(np.uint32) << TEXT_INDEX_BITS
        return pa.table({"key": keys, "text_id": text_ids, "size": np.zeros(len(rows), np.uint16)})

    def _divide_task(self, task: TaskContext) -> list[BatchTask]:
        """Return a view for each batch that has records."""
        stops = [task.record_count]
        if self.batch_count > 1:
            names = list(map(str, range(task.shard_count)))
            contents = (task.storage / COUNTS_DIRECTORY).read_many(names)
            counts = np.sum(list(map(msgspec.json.decode, contents)), axis=0)
            stops = counts[counts > 0].cumsum().tolist() or stops
        bounds = pairwise([0, *stops])
        return [BatchTask(**vars(task), start=start, stop=stop) for start, stop in bounds]

    def _write_groups(self, task: TaskContext, shard_index: int, _: int) -> None:
        """Store the groups of the first batch. Each later record is a group of its own."""
        groups = self.grouping.load_result(task.load_batch(shard_index), task)
        table = pa.table({"key": groups.keys, "size": groups.sizes})
        task.storage.write_table(f"{GROUPS_DIRECTORY}/{shard_index}", table)

    def _assign_batches(self, _: int, tasks: list[BatchTask]) -> None:
        first, *appended = tasks
        names = (f"{GROUPS_DIRECTORY}/{index}" for index in range(first.shard_count))
        groups = pa.concat_tables(map(first.storage.read_table, names))
        keys, sizes = groups["key"].to_numpy(), groups["size"].to_numpy()
        splits = self.rule.assign_groups(keys[: first.stop], sizes[: first.stop], first.stop)
        components = np.arange(len(keys))
        components[: first.stop] = np.unique(keys[: first.stop], return_inverse=True)[1]
        for task in appended:
            links = task.load_links()
            splits = self.rule.assign_batch(splits, keys[task.start : task.stop], links)
            links = links.filter_members(splits[links.records] != SET_ASIDE)
            merged = find_components(len(keys), Links(links.ids, components[links.records]))
            components = merged[components]
        table = pa.table({"split": splits, "size": np.bincount(components)[components]})
        for index, (start, stop) in enumerate(pairwise(first.record_offsets.tolist())):
            first.storage.write_table(f"{ASSIGNMENTS_DIRECTORY}/{index}", table[start:stop])
