"""The shuffle: rows that the tasks of one stage write for the tasks of the next.

A writer stores one file per shuffle, sorted by bucket, and a reader takes its buckets from every
file. That needs (writers x readers) reads, so the files of many writers are first merged.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import Array, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

HASH_BUCKET_COUNT = 1 << 16
MIN_BUCKET_GROUPS_PER_SHARD = 4  # unless that exceeds `HASH_BUCKET_COUNT`
PARTITION_BYTES = 24 << 20
BLOCK_BYTES = 1 << 17  # the granularity of a read, which bounds the bytes read for other tasks
MAX_FILES_PER_READ = 128  # the fan-in of one task
BUCKET_COLUMN = "slot"
WRITER_COLUMN = "sender"
BLOCK_INDEX_KEY = b"first_slots"  # schema metadata: the first bucket of each block
LAYOUT_FILE = "layout"


def get_hash_buckets(hashes: Array) -> Array:
    """Return the bucket of each 64-bit hash, which is its highest 16 bits."""
    return np.ascontiguousarray(hashes).view(np.uint16)[3::4]


class Layout(msgspec.Struct):
    """The files of a shuffle: one for each group of writers and range of buckets.

    Attributes:
        size: The total size in bytes.
        groups: The group indices. Before the first merge, each writer is a group.
        merge_count: The number of merge rounds.
        bounds: The boundaries between the bucket ranges. Empty before the first merge.
    """

    size: int
    groups: list[int]
    merge_count: int = msgspec.field(default=0, name="merges")
    bounds: list[int] = []

    def get_file_name(self, group: int, range_index: int) -> str:
        """Return a file's path inside the shuffle's directory."""
        if self.merge_count:
            return f"merge-{self.merge_count}/{group}-{range_index}"
        return f"sent/{group}"


@dataclass(frozen=True)
class Shuffle:
    """The shuffles of one run, each in a directory of `storage` that has the shuffle's name."""

    storage: Storage
    shard_count: int

    def write_rows(
        self, shuffle_name: str, task_index: int, table: pa.Table, buckets: Array | None = None
    ) -> None:
        """Write one task's rows.

        Args:
            shuffle_name: The name under which a later stage reads the rows.
            task_index: The index of the writing task.
            table: The rows.
            buckets: For each row, a shard index or a result of `get_hash_buckets`. By default,
                the bucket of the hash in the column `key`.
        """
        table = _drop_column(table, WRITER_COLUMN)
        if buckets is not None:
            table = table.append_column(BUCKET_COLUMN, pa.array(buckets))
        self._write_sorted_file(f"{shuffle_name}/sent/{task_index}", table)

    def read_rows(self, shuffle_name: str, buckets: range) -> Iterator[pa.Table]:
        """Yield the rows in `buckets`, with the writer's index in the column `sender`.

        The rows of one bucket are in the order of their writers.
        """
        layout = self._load_layout(shuffle_name)
        for table in self._read_files(shuffle_name, layout, layout.groups, buckets):
            yield _drop_column(table, BUCKET_COLUMN)

    def has_rows(self, shuffle_name: str) -> bool:
        """Return whether any task has written to the shuffle."""
        return bool(self._load_layout(shuffle_name).groups)

    def delete_rows(self, shuffle_name: str) -> None:
        """Delete the rows, but not the layout, from which a resumed run plans the same tasks."""
        for name in (self.storage / shuffle_name).list_sizes().keys() - {LAYOUT_FILE}:
            self.storage.delete(f"{shuffle_name}/{name}")

    def plan_partitions(self, *shuffle_names: str, min_count: int) -> list[range]:
        """Split the hash buckets into `min_count` or more ranges of about `PARTITION_BYTES`."""
        size = sum(self._load_layout(name).size for name in shuffle_names)
        partition_count = max(math.ceil(size / PARTITION_BYTES), min_count)
        return _split_buckets(HASH_BUCKET_COUNT, partition_count, self._granularity)

    def build_merge_stages(self) -> Iterator[Stage]:
        """Yield the stages that merge the shuffles written since the last call.

        Each stage must have finished before the next is requested.
        """
        for shuffle_name in sorted(self.storage.list_sizes()):
            if self.storage.exists(f"{shuffle_name}/{LAYOUT_FILE}"):
                continue
            layout = self._load_layout(shuffle_name)
            if not layout.groups:  # SeaweedFS lists the empty directories of a previous run
                continue
            while len(layout.groups) > MAX_FILES_PER_READ:
                groups = range(math.ceil(len(layout.groups) / MAX_FILES_PER_READ))
                range_count = math.ceil(layout.size / len(groups) / PARTITION_BYTES)
                ranges = self._plan_merged_ranges(shuffle_name, layout, range_count)
                bounds = [buckets.start for buckets in ranges[1:]]
                merged = Layout(layout.size, list(groups), layout.merge_count + 1, bounds)
                task = partial(self._merge_files, shuffle_name, layout, merged)
                items = list(product(groups, enumerate(ranges)))
                yield Stage(f"merge-{shuffle_name}-{merged.merge_count}", "Sorting", task, items)
                layout = merged
            self.storage.write(f"{shuffle_name}/{LAYOUT_FILE}", msgspec.json.encode(layout))

    @property
    def _granularity(self) -> int:
        """The number of adjacent hash buckets that sort as one. Fewer groups sort faster."""
        group_bits = (MIN_BUCKET_GROUPS_PER_SHARD * self.shard_count).bit_length()
        return max(HASH_BUCKET_COUNT >> group_bits, 1)

    def _merge_files(
        self,
        shuffle_name: str,
        source: Layout,
        target: Layout,
        _: int,
        item: tuple[int, tuple[int, range]],
    ) -> None:
        group, (range_index, buckets) = item
        # Groups of equal size, or the files of the larger ones would exceed `PARTITION_BYTES`.
        start = len(source.groups) * group // len(target.groups)
        stop = len(source.groups) * (group + 1) // len(target.groups)
        tables = self._read_files(shuffle_name, source, source.groups[start:stop], buckets)
        # `combine_chunks` frees the input chunks before the sort copies the rows again.
        table = pa.concat_tables(tables, promote_options="default").combine_chunks()
        self._write_sorted_file(f"{shuffle_name}/{target.get_file_name(group, range_index)}", table)

    def _load_layout(self, shuffle_name: str) -> Layout:
        if self.storage.exists(path := f"{shuffle_name}/{LAYOUT_FILE}"):
            return msgspec.json.decode(self.storage.read(path), type=Layout)
        sizes = (self.storage / f"{shuffle_name}/sent").list_sizes()
        writers = sorted(int(name) for name in sizes if name.isdigit())
        return Layout(sum(sizes[str(writer)] for writer in writers), writers)

    def _plan_merged_ranges(self, shuffle_name: str, layout: Layout, count: int) -> list[range]:
        first_path = f"{shuffle_name}/{layout.get_file_name(layout.groups[0], 0)}"
        with self.storage.open_table(first_path) as file:
            is_hashed = _get_buckets(file.schema.empty_table()).dtype == np.uint16
        if is_hashed:
            return _split_buckets(HASH_BUCKET_COUNT, count, self._granularity)
        return _split_buckets(self.shard_count, count)

    def _write_sorted_file(self, path: str, table: pa.Table) -> None:
        table = _sort_by_bucket(table, self._granularity).combine_chunks()
        block_rows = max(1, BLOCK_BYTES * table.num_rows // max(table.nbytes, BLOCK_BYTES))
        index = {BLOCK_INDEX_KEY: msgspec.json.encode(_get_buckets(table)[::block_rows].tolist())}
        self.storage.write_table(path, table.replace_schema_metadata(index), block_rows)

    def _read_files(
        self, shuffle_name: str, layout: Layout, groups: Sequence[int], buckets: range
    ) -> Iterator[pa.Table]:
        first_range = bisect_left(layout.bounds, buckets.start + 1)
        last_range = bisect_left(layout.bounds, buckets.stop)
        for group, range_index in product(groups, range(first_range, last_range + 1)):
            path = f"{shuffle_name}/{layout.get_file_name(group, range_index)}"
            table = self._read_buckets(path, buckets)
            if not layout.merge_count:
                writers = pa.array(np.full(len(table), group, np.int32))
                table = table.append_column(WRITER_COLUMN, writers)
            yield table

    def _read_buckets(self, path: str, buckets: range) -> pa.Table:
        """Read the rows in `buckets` from one file, by binary search in its block index."""
        with self.storage.open_table(path) as file:
            first_buckets = msgspec.json.decode(file.schema.metadata[BLOCK_INDEX_KEY])
            start = max(bisect_left(first_buckets, buckets.start) - 1, 0)
            stop = bisect_left(first_buckets, buckets.stop)
            blocks = [file.get_batch(block_index) for block_index in range(start, stop)]
            table = pa.Table.from_batches(blocks, file.schema.remove_metadata())
        if not blocks:
            return table
        # Only the first and the last block can hold rows of other buckets.
        leading_count = np.count_nonzero(_get_buckets(blocks[0]) < buckets.start)
        trailing_count = np.count_nonzero(_get_buckets(blocks[-1]) > buckets[-1])
        return table[leading_count : len(table) - trailing_count]


def _get_buckets(table: pa.Table | pa.RecordBatch) -> Array:
    if BUCKET_COLUMN in table.column_names:
        return table[BUCKET_COLUMN].to_numpy()
    return get_hash_buckets(table["key"].to_numpy())


def _drop_column(table: pa.Table, column_name: str) -> pa.Table:
    return table.select([name for name in table.column_names if name != column_name])


def _sort_by_bucket(table: pa.Table, granularity: int) -> pa.Table:
    """Stable counting sort. Integer columns are scattered directly, without an index array."""
    buckets = _get_buckets(table)
    # Hash buckets are read in multiples of `granularity`, so their low bits need no sorting.
    shift = granularity.bit_length() - 1 if buckets.dtype == np.uint16 else 0
    sort_keys = np.right_shift(buckets, shift, dtype=np.uint32, casting="unsafe")
    offsets = np.zeros(int(sort_keys.max(initial=0)) + 2, np.int64)
    _compute_key_offsets(sort_keys, offsets)

    def sort_values(values: Array) -> Array:
        bits = values.view(f"u{values.itemsize}")  # limits the signatures that Numba compiles
        bits.flags.writeable = False
        sorted_bits = np.empty_like(bits)
        _scatter_values(sort_keys, offsets.copy(), bits, sorted_bits)
        return sorted_bits.view(values.dtype)

    if all(pa.types.is_integer(column.type) and not column.null_count for column in table):
        return pa.table([sort_values(column.to_numpy()) for column in table], schema=table.schema)
    return table.take(sort_values(np.arange(len(table))))


@compile_kernel
def _compute_key_offsets(sort_keys: Array, offsets: OffsetArray) -> None:
    """Fill the zeroed `offsets` with the exclusive prefix sum of the histogram of `sort_keys`."""
    for key in sort_keys:
        offsets[key + 1] += 1
    for key in range(1, len(offsets)):
        offsets[key] += offsets[key - 1]


@compile_kernel
def _scatter_values(sort_keys: Array, cursors: OffsetArray, values: Array, output: Array) -> None:
    """Write each value at its key's cursor, and advance that cursor."""
    for row in range(len(sort_keys)):
        output[to_unsigned(cursors[sort_keys[row]])] = values[row]
        cursors[sort_keys[row]] += 1


def _split_buckets(bucket_count: int, range_count: int, granularity: int = 1) -> list[range]:
    """Return up to `range_count` ranges of similar size, aligned to `granularity`."""
    unit_count = bucket_count // granularity
    range_count = min(range_count, unit_count)
    bounds = [unit_count * index // range_count * granularity for index in range(range_count + 1)]
    return [range(start, stop) for start, stop in pairwise(bounds)]
