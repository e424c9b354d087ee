"""The largest sites of a corpus, each with two example records, for the report.

They are known before the last pass, so that pass counts outcomes for `MAX_SITES` sites only.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import find_run_offsets
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, IndexArray
from tsafta.spam.sites import hash_sites

MAX_SITES = 100
SIZES_SHUFFLE = "site-sizes"
RECORDS_DIRECTORY = "site-records"
RANKINGS_DIRECTORY = "site-rankings"
RANKING_FILE = "site-ranking"
# A site's examples are its records with the lowest and the highest score. Each is the minimum of
# a priority; an unscored record has the highest priority in both.
EXAMPLE_KINDS = ("lowest", "highest")
ROW_BITS = 32  # a position is a shard index above a row index, so it sorts in input order


def write_site_sizes(
    batch: Batch, sites: pa.Array, scored_rows: IndexArray, scores: Array, task: TaskContext
) -> None:
    """Store the site and the length as read of each record that has a site.

    Args:
        batch: The records.
        sites: For each record, its site or null.
        scored_rows: The records that have a spam score.
        scores: For each of those, its score.
        task: The run's work files.
    """
    rows = np.flatnonzero(sites.is_valid())
    lengths = np.zeros(len(batch), np.int64)
    if len(rows):
        lengths[:] = pc.utf8_length(batch.text.original).fill_null(0)
    columns = {"site": sites.take(rows), "characters": lengths[rows]}
    records = pa.table({"row": rows, **columns})
    task.storage.write_table(f"{RECORDS_DIRECTORY}/{batch.shard_index}", records)
    for kind, sign in zip(EXAMPLE_KINDS, (1, -1), strict=True):
        priorities = np.full(len(batch), np.inf, np.float32)
        priorities[scored_rows] = sign * scores
        columns[f"{kind}_priority"] = priorities[rows]
        columns[f"{kind}_position"] = rows + (batch.shard_index << ROW_BITS)
    sizes = _combine_sites(pa.table(columns))
    sizes = sizes.append_column("key", pa.array(hash_sites(combine_chunks(sizes["site"]))))
    task.write_shuffle(SIZES_SHUFFLE, batch.shard_index, sizes)


def rank_partition(task: TaskContext, task_index: int, buckets: range) -> None:
    """Store the largest sites in a range of hash buckets."""
    sizes = _combine_sites(pa.concat_tables(task.read_shuffle(SIZES_SHUFFLE, buckets)))
    task.storage.write_table(f"{RANKINGS_DIRECTORY}/{task_index}", _take_largest(sizes))


def merge_rankings(task: TaskContext, partition_count: int) -> None:
    """Store the largest sites of all partitions in `RANKING_FILE`."""
    paths = (f"{RANKINGS_DIRECTORY}/{index}" for index in range(partition_count))
    ranking = _take_largest(pa.concat_tables(map(task.storage.read_table, paths)))
    task.storage.write_table(RANKING_FILE, ranking)


def load_ranked_records(task: TaskContext, shard_index: int) -> pa.Table:
    """Return the `row`, `characters`, site `rank` and `is_example` of records on ranked sites."""
    ranking = task.storage.read_table(RANKING_FILE)
    records = task.storage.read_table(f"{RECORDS_DIRECTORY}/{shard_index}")
    ranks = pc.index_in(records["site"], combine_chunks(ranking["site"]))
    example_positions = [ranking[f"{kind}_position"].to_numpy() for kind in EXAMPLE_KINDS]
    is_example = np.isin(records["row"].to_numpy() + (shard_index << ROW_BITS), example_positions)
    records = records.append_column("rank", ranks).append_column("is_example", [is_example])
    return records.filter(ranks.is_valid())


def load_ranked_sites(task: TaskContext) -> tuple[list[str], list[int]]:
    """Return the sites by rank, and the indices of the shards that hold their examples."""
    ranking = task.storage.read_table(RANKING_FILE)
    positions = np.array([ranking[f"{kind}_position"].to_numpy() for kind in EXAMPLE_KINDS])
    return ranking["site"].to_pylist(), np.unique(positions >> ROW_BITS).tolist()


def _combine_sites(table: pa.Table) -> pa.Table:
    """Reduce the rows of each site to one."""
    sites = combine_chunks(table["site"]).dictionary_encode()
    site_indices = sites.indices.to_numpy()
    characters = np.bincount(site_indices, table["characters"].to_numpy()).astype(np.int64)
    columns = {"site": sites.dictionary, "characters": characters}
    for kind in EXAMPLE_KINDS:
        priorities = table[f"{kind}_priority"].to_numpy()
        positions = table[f"{kind}_position"].to_numpy()
        order = np.lexsort((positions, priorities, site_indices))
        rows = order[find_run_offsets(site_indices[order])[:-1]]
        columns |= {f"{kind}_priority": priorities[rows], f"{kind}_position": positions[rows]}
    return pa.table(columns)


def _take_largest(sizes: pa.Table) -> pa.Table:
    order = pc.sort_indices(sizes, [("characters", "descending"), ("site", "ascending")])
    return sizes.take(order[:MAX_SITES])
