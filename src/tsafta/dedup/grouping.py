"""The size and the minimum key of each connected component of the similarity graph."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.dedup.components import build_component_stages, get_record_buckets, load_components
from tsafta.dedup.similarity_graph import STAGE_TITLE, SimilarityGraph
from tsafta.native.dtypes import Array, HashArray
from tsafta.runtime.stage import Stage

KEYS_DIRECTORY = "record-keys"
PARTIALS_SHUFFLE = "group-partials"  # by component
TOTALS_SHUFFLE = "group-totals"  # by shard


class Groups(NamedTuple):
    """The group of each record of a batch.

    Attributes:
        keys: The minimum hash of the group's records. It does not depend on the input order.
        sizes: The number of records in the group.
        record_count: The number of records in the run.
    """

    keys: HashArray
    sizes: Array
    record_count: int


@dataclass(frozen=True)
class Grouping:
    """An `Aggregation` that groups the records that are connected by similar texts."""

    graph: SimilarityGraph

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        table = pa.table({"key": self.graph.map_batch(batch, task)})
        task.storage.write_table(f"{KEYS_DIRECTORY}/{batch.shard_index}", table)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        yield from self.graph.build_stages(task)
        yield from build_component_stages(task, STAGE_TITLE)
        shards = range(task.shard_count)
        yield Stage(PARTIALS_SHUFFLE, STAGE_TITLE, partial(_write_partials, task), shards)
        partitions = task.plan_partitions(PARTIALS_SHUFFLE)
        yield Stage(TOTALS_SHUFFLE, STAGE_TITLE, partial(_write_totals, task), partitions)

    def load_result(self, batch: Batch, task: TaskContext) -> Groups:
        rows, components = load_components(task, batch.shard_index)
        totals = task.read_shard_shuffle(TOTALS_SHUFFLE, batch.shard_index).sort_by("component")
        indices = np.searchsorted(totals["component"].to_numpy(), components)
        keys, sizes = _load_keys(task, batch.shard_index).copy(), np.ones(len(batch), np.int64)
        keys[rows] = totals["key"].to_numpy()[indices]
        sizes[rows] = totals["size"].to_numpy()[indices]
        return Groups(keys, sizes, task.record_count)


def _load_keys(task: TaskContext, shard_index: int) -> HashArray:
    return task.storage.read_table(f"{KEYS_DIRECTORY}/{shard_index}")["key"].to_numpy()


def _write_partials(task: TaskContext, shard_index: int, _: int) -> None:
    rows, components = load_components(task, shard_index)
    keys, sizes = _load_keys(task, shard_index)[rows], np.ones(len(rows), np.int64)
    partials = _aggregate_groups(pa.table({"component": components, "key": keys, "size": sizes}))
    buckets = get_record_buckets(partials["component"].to_numpy())
    task.write_shuffle(PARTIALS_SHUFFLE, shard_index, partials, buckets)


def _write_totals(task: TaskContext, task_index: int, buckets: range) -> None:
    partials = pa.concat_tables(task.read_shuffle(PARTIALS_SHUFFLE, buckets))
    totals = _aggregate_groups(partials)
    indices = np.searchsorted(totals["component"].to_numpy(), partials["component"].to_numpy())
    senders = partials["sender"].to_numpy()
    task.write_shuffle(TOTALS_SHUFFLE, task_index, totals.take(indices), senders)


def _aggregate_groups(table: pa.Table) -> pa.Table:
    """Return each `component` in ascending order, with its minimum `key` and its total `size`."""
    components, indices = np.unique(table["component"].to_numpy(), return_inverse=True)
    keys = np.full(len(components), np.iinfo(np.uint64).max)
    sizes = np.zeros(len(components), np.int64)
    np.minimum.at(keys, indices, table["key"].to_numpy())
    np.add.at(sizes, indices, table["size"].to_numpy())
    return pa.table({"component": components, "key": keys, "size": sizes})
