"""`SiteSampling`: selects the records to remove so that no site exceeds a share of the text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import find_run_offsets, get_row_indices
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, IndexArray
from tsafta.runtime.stage import Stage
from tsafta.spam.record_sites import find_record_sites
from tsafta.spam.sites import hash_sites
from tsafta.text.characters import Folding

RECORDS_SHUFFLE = "site-cap-records"  # by site
EXCESS_SHUFFLE = "site-cap-excess"  # by shard
SIZES_DIRECTORY = "site-cap-sizes"
NO_SITE = 0


class ExcessRecords(NamedTuple):
    """The records of a batch to remove, and the share that each one's site had of the corpus."""

    rows: IndexArray
    shares: Array


@dataclass(frozen=True)
class SiteSampling:
    """An `Aggregation` that samples a site's records by the hash of their text."""

    max_share: float
    folding: Folding

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        sites = find_record_sites(batch)[1]
        has_site = np.asarray(sites.is_valid())
        lengths = pc.utf8_length(batch.text.array).to_numpy()
        columns = {
            "key": hash_sites(sites.fill_null("")) | np.uint64(1),
            "priority": batch.text.scan(self.folding).keys,
            "row": np.arange(len(batch)),
            "characters": lengths,
        }
        records = pa.table(columns).filter(batch.kept_mask & has_site)
        # One more row holds the total of the records that have no site.
        other_size = int(lengths[batch.kept_mask & ~has_site].sum())
        others = {"key": [NO_SITE], "priority": [0], "row": [0], "characters": [other_size]}
        records = pa.concat_tables([records, pa.table(others, schema=records.schema)])
        task.write_shuffle(RECORDS_SHUFFLE, batch.shard_index, records)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        title, partitions = "Sampling large sites", task.plan_partitions(RECORDS_SHUFFLE)
        yield Stage(SIZES_DIRECTORY, title, partial(self._write_largest_sizes, task), partitions)
        paths = (f"{SIZES_DIRECTORY}/{index}" for index in range(len(partitions)))
        parts = [task.storage.read_table(path)["size"].to_numpy() for path in paths]
        total_size = sum(int(part[0]) for part in parts)
        site_sizes = np.concatenate([part[1:] for part in parts])
        max_size = compute_max_site_size(site_sizes, total_size, self.max_share)
        function = partial(_select_excess_records, task, max_size, total_size)
        yield Stage(
            EXCESS_SHUFFLE, title, function, partitions, consumed_shuffles=(RECORDS_SHUFFLE,)
        )

    def load_result(self, batch: Batch, task: TaskContext) -> ExcessRecords:
        table = task.read_shard_shuffle(EXCESS_SHUFFLE, batch.shard_index).sort_by("row")
        return ExcessRecords(table["row"].to_numpy(), table["share"].to_numpy())

    def _write_largest_sizes(self, task: TaskContext, task_index: int, buckets: range) -> None:
        """Store the partition's total, then the size of each site that can reach `max_share`."""
        table = pa.concat_tables(task.read_shuffle(RECORDS_SHUFFLE, buckets))
        keys, site_indices = np.unique(table["key"].to_numpy(), return_inverse=True)
        sizes = np.bincount(site_indices, table["characters"].to_numpy()).astype(np.int64)
        largest = np.sort(sizes[keys != NO_SITE])[-math.ceil(1 / self.max_share) :]
        result = pa.table({"size": np.append(sizes.sum(), largest)})
        task.storage.write_table(f"{SIZES_DIRECTORY}/{task_index}", result)


def compute_max_site_size(site_sizes: Array, total_size: int, max_share: float) -> float:
    """Return the largest size limit under which no site exceeds `max_share` of what remains.

    Args:
        site_sizes: Includes the sizes of the `ceil(1 / max_share)` largest sites.
        total_size: The size of the corpus.
        max_share: Above 0.

    Returns:
        The limit, or infinity if only an empty corpus would satisfy `max_share`.
    """
    uncapped_size = total_size
    for capped_count, size in enumerate([*sorted(site_sizes.tolist(), reverse=True), 0]):
        uncapped_share = 1 - capped_count * max_share
        if uncapped_size == 0 or uncapped_share <= 0:
            break
        if size <= (max_size := max_share * uncapped_size / uncapped_share) * (1 + 1e-12):
            return max(max_size, size)
        uncapped_size -= size
    return math.inf


def _select_excess_records(
    task: TaskContext, max_size: float, total_size: int, task_index: int, buckets: range
) -> None:
    table = pa.concat_tables(task.read_shuffle(RECORDS_SHUFFLE, buckets))
    table = table.filter(table["key"].to_numpy() != NO_SITE)
    table = table.sort_by([(name, "ascending") for name in ("key", "priority", "sender", "row")])
    offsets = find_run_offsets(table["key"].to_numpy())
    site_indices = get_row_indices(offsets)
    cumulative_sizes = np.append(0, table["characters"].to_numpy().cumsum())
    is_excess = cumulative_sizes[1:] - cumulative_sizes[offsets[site_indices]] > max_size
    is_excess[offsets[:-1]] = False  # every site keeps a record
    shares = np.diff(cumulative_sizes[offsets])[site_indices] / max(total_size, 1)
    excess = pa.table({"row": table["row"], "share": shares}).filter(is_excess)
    task.write_shuffle(EXCESS_SHUFFLE, task_index, excess, table["sender"].to_numpy()[is_excess])
