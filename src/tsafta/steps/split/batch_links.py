"""The similarity graph of each batch of an appended run, as it was before any later batch.

The graph of an oversized bucket depends on all of its texts, so a single graph of all batches could
gain or lose an edge between two old records.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import find_run_offsets
from tsafta.core.task_context import TaskContext
from tsafta.dedup.arrays import find_repeated_keys, hash_integers
from tsafta.dedup.jaccard import _are_similar
from tsafta.dedup.similarity_graph import (
    KEYS_SHUFFLE,
    SETS_SHUFFLE,
    STAGE_TITLE,
    TEXT_INDEX_BITS,
    THRESHOLD_FACTOR,
    SimilarityGraph,
)
from tsafta.native.dtypes import Array, BoolArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel
from tsafta.runtime.stage import Stage
from tsafta.steps.split.split_rule import Links

FIELD_KEYS_SHUFFLE = "graph-field-keys"  # the hashes of `--group-by`, as rows of `KEYS_SHUFFLE`
LINKS_DIRECTORY = "links-{start}"


@dataclass(frozen=True, eq=False)
class BatchTask(TaskContext):
    """A view of the run for the batch of the records from `start` to `stop`.

    All batches share `KEYS_SHUFFLE`. The view has only the keys that a record of its batch has, and
    no later record. Every other shuffle is private to the batch.
    """

    start: int = 0
    stop: int = 0

    def write_shuffle(
        self, shuffle_name: str, task_index: int, table: pa.Table, buckets: Array | None = None
    ) -> None:
        super().write_shuffle(self.qualify_name(shuffle_name), task_index, table, buckets)

    def read_shuffle(self, shuffle_name: str, buckets: range) -> Iterator[pa.Table]:
        if shuffle_name != KEYS_SHUFFLE:
            return super().read_shuffle(self.qualify_name(shuffle_name), buckets)
        names = (KEYS_SHUFFLE, FIELD_KEYS_SHUFFLE)
        tables = [table for name in names for table in self.shuffle.read_rows(name, buckets)]
        table = pa.concat_tables(tables)
        if self.stop < self.record_count:
            table = table.filter(self.get_records(table) < self.stop)
        if self.start:
            keys = table["key"].to_numpy()
            table = table.filter(np.isin(keys, keys[self.get_records(table) >= self.start]))
        return iter([table])

    def plan_partitions(self, *shuffle_names: str) -> list[range]:
        return super().plan_partitions(*map(self.qualify_name, shuffle_names))

    def qualify_name(self, name: str) -> str:
        """Return the name of a shuffle or a stage of this batch."""
        return f"{name}-{self.start}" if self.start and name != KEYS_SHUFFLE else name

    def get_records(self, keys: pa.Table) -> IndexArray:
        """Return the record index of each row of `KEYS_SHUFFLE`."""
        rows = keys["text_id"].to_numpy() >> TEXT_INDEX_BITS
        return self.record_offsets[keys["sender"].to_numpy()] + rows

    def write_links(self, name: str, keys: Array, records: IndexArray) -> None:
        """Store that the `records` with equal `keys` are linked."""
        table = pa.table({"key": keys, "record": records})
        self.storage.write_table(f"{LINKS_DIRECTORY.format(start=self.start)}/{name}", table)

    def load_links(self) -> Links:
        """Return what all tasks passed to `write_links`."""
        storage = self.storage / LINKS_DIRECTORY.format(start=self.start)
        table = pa.concat_tables(map(storage.read_table, sorted(storage.list_sizes())))
        ids = np.unique(table["key"].to_numpy(), return_inverse=True)[1]
        return Links(ids, table["record"].to_numpy())


class LinkSearch(SimilarityGraph):
    """Finds every link of an appended batch's records.

    A spanning forest is not enough, because a record that is set aside no longer connects others.
    """

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        assert isinstance(task, BatchTask)
        for stage in super().build_stages(task):
            yield replace(stage, name=task.qualify_name(stage.name))
        name, partitions = task.qualify_name("equal-links"), task.plan_partitions(KEYS_SHUFFLE)
        yield Stage(name, STAGE_TITLE, partial(_link_equal_keys, task), partitions)

    def _verify_edges(self, task: TaskContext, task_index: int, buckets: range) -> None:
        assert isinstance(task, BatchTask)
        table = pa.concat_tables(task.read_shuffle(SETS_SHUFFLE, buckets)).sort_by("block")
        records, sets = table["record"].to_numpy(), combine_chunks(table["set"])
        pairs = _list_similar_pairs(
            sets.values.to_numpy(zero_copy_only=False, writable=True),
            sets.offsets.to_numpy(zero_copy_only=False, writable=True),
            find_run_offsets(table["block"].to_numpy()),
            records >= task.start,
            THRESHOLD_FACTOR * self.threshold,
        )
        left, right = np.unique(np.sort(records[pairs].reshape(-1, 2)), axis=0).T.copy()
        keys = hash_integers(hash_integers(left) + right.view(np.uint64))
        task.write_links(f"similar-{task_index}", np.tile(keys, 2), np.concatenate([left, right]))


def _link_equal_keys(task: BatchTask, task_index: int, buckets: range) -> None:
    table = pa.concat_tables(task.read_shuffle(KEYS_SHUFFLE, buckets))
    table = table.filter(table["size"].to_numpy() == 0)
    table = table.filter(find_repeated_keys(table["key"].to_numpy()))
    task.write_links(f"equal-{task_index}", table["key"].to_numpy(), task.get_records(table))


@compile_kernel
def _list_similar_pairs(
    values: Array,
    offsets: OffsetArray,
    block_offsets: OffsetArray,
    new_mask: BoolArray,
    threshold: float,
) -> IndexArray:
    """Return both rows of each similar pair in a block that has a row in `new_mask`, flattened."""
    rows = [0 for _ in range(0)]
    for block in range(len(block_offsets) - 1):
        for row in range(block_offsets[block], block_offsets[block + 1]):
            row_set = values[offsets[row] : offsets[row + 1]]
            for other in range(block_offsets[block], row):
                if (new_mask[row] or new_mask[other]) and _are_similar(
                    row_set, values[offsets[other] : offsets[other + 1]], threshold
                ):
                    rows.append(row)
                    rows.append(other)
    return np.array(rows)
