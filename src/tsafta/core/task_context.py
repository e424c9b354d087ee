"""`TaskContext`: a task's access to the work files, checkpoints and shuffles of its run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.native.dtypes import Array, IndexArray, OffsetArray
from tsafta.runtime.shuffle import Shuffle
from tsafta.runtime.storage import Storage

STAGING_DIRECTORY = "staged"
MIN_PARTITIONS = 4  # so that a few cores share a stage, if the input has as many shards


@dataclass(frozen=True, eq=False)
class TaskContext:
    """It is pickled to the workers with every task.

    Attributes:
        storage: The work directory, which is deleted when the run finishes.
        shard_count: The number of shards.
        checkpoint_loader: Loads a shard as the last complete pass left it. None in the first pass.
        record_offsets: The index of each shard's first record, then the total. Empty in the first
            pass.
        first_part_number: Under `--append`, the number of the first shard's output files.
        earlier_record_count: Under `--append`, the number of records that earlier batches read.
        reference_shard_count: Under `--append`, the shards that a duplicate search adds.
        first_new_record: In such a search, the records before this index are references.
    """

    storage: Storage
    shard_count: int
    checkpoint_loader: Callable[[int], Batch] | None = None
    record_offsets: OffsetArray = field(default_factory=lambda: np.empty(0, np.int64))
    first_part_number: int = 0
    earlier_record_count: int = 0
    reference_shard_count: int = 0
    first_new_record: int = 0

    @property
    def output(self) -> Storage:
        """The staging directory. Its files move to the run directory when the run finishes."""
        return self.storage / STAGING_DIRECTORY

    @property
    def shuffle(self) -> Shuffle:
        return Shuffle(self.storage / "shuffle", self.reference_shard_count + self.shard_count)

    @property
    def record_count(self) -> int:
        """The number of records in the run. It is known after the first pass."""
        return int(self.record_offsets[-1])

    def load_batch(self, shard_index: int) -> Batch:
        """Load a shard's records as the last complete pass left them."""
        assert self.checkpoint_loader is not None
        return self.checkpoint_loader(shard_index)

    def format_part_name(self, shard_index: int) -> str:
        """Return the stem of a shard's output files. The names sort in shard order."""
        width = max(5, len(str(self.first_part_number + self.shard_count)))
        return f"part-{self.first_part_number + shard_index:0{width}}"

    def get_shard_indices(self, record_indices: Array) -> IndexArray:
        """Return the shard that holds each record."""
        return np.searchsorted(self.record_offsets, record_indices, side="right") - 1

    def write_shuffle(
        self, shuffle_name: str, task_index: int, table: pa.Table, buckets: Array | None = None
    ) -> None:
        """Write rows for the tasks of a later stage. See `Shuffle.write_rows`."""
        self.shuffle.write_rows(shuffle_name, task_index, table, buckets)

    def read_shuffle(self, shuffle_name: str, buckets: range) -> Iterator[pa.Table]:
        """Yield the rows in a range of buckets. See `Shuffle.read_rows`."""
        return self.shuffle.read_rows(shuffle_name, buckets)

    def read_shard_shuffle(self, shuffle_name: str, shard_index: int) -> pa.Table:
        """Return the rows that were written with a shard's index as their bucket."""
        buckets = range(shard_index, shard_index + 1)
        return pa.concat_tables(self.read_shuffle(shuffle_name, buckets))

    def plan_partitions(self, *shuffle_names: str) -> list[range]:
        """Split the hash buckets into ranges whose rows each fit in one task's memory."""
        min_count = min(self.shard_count, MIN_PARTITIONS)
        return self.shuffle.plan_partitions(*shuffle_names, min_count=min_count)
