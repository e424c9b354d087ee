"""Distributed search for duplicate pairs, and for sources that have several translations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.alignment.near_keys import compute_near_keys
from tsafta.alignment.pair_sides import combine_keys, get_text_keys, select_complete_pairs
from tsafta.arrow.columns import as_json, combine_chunks, replace_rows, to_json_column
from tsafta.core.batch import Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.core.task_context import TaskContext
from tsafta.dedup.arrays import find_repeated_keys
from tsafta.native.dtypes import Array, BoolArray
from tsafta.runtime.shuffle import get_hash_buckets
from tsafta.runtime.stage import Stage
from tsafta.text.characters import Folding

KEYS_SHUFFLE = "pair-keys"  # by the hash of the source
DUPLICATES_SHUFFLE = "pair-duplicates"  # by the representative's shard
IDS_SHUFFLE = "pair-representative-ids"  # by the duplicate's shard
COUNTS_SHUFFLE = "pair-counts"  # by the representative's shard


class PairClusters(NamedTuple):
    """One value for each pair of a batch.

    Attributes:
        is_duplicate: Whether the pair equals an earlier kept pair, its representative.
        is_exact: Whether it also has the punctuation of that pair.
        representative_ids: For a duplicate, the id of that pair. Otherwise null.
        cluster_sizes: For a representative, 1 plus the number of its duplicates.
        translation_counts: For a representative, the number of kept pairs with its source.
    """

    is_duplicate: BoolArray
    is_exact: BoolArray
    representative_ids: pa.Array
    cluster_sizes: Array
    translation_counts: Array


@dataclass(frozen=True)
class PairDuplicateSearch:
    """An `Aggregation` that groups the pairs by source."""

    foldings: tuple[Folding, ...]
    ignores_punctuation: bool

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        rows = np.flatnonzero(select_complete_pairs(batch))
        source_keys, target_keys = (keys[rows] for keys in get_text_keys(batch, self.foldings))
        exact_keys = combine_keys(source_keys, target_keys)
        if self.ignores_punctuation:
            source_keys, target_keys = (
                compute_near_keys(text.array, folding)[rows]
                for text, folding in zip(batch.texts, self.foldings, strict=True)
            )
        columns = {
            "exact_key": exact_keys,
            "source_key": source_keys,
            "pair_key": combine_keys(source_keys, target_keys),
            "is_kept": batch.kept_mask[rows],
            "row": rows.astype(np.int32),
        }
        buckets = get_hash_buckets(source_keys)
        task.write_shuffle(KEYS_SHUFFLE, batch.shard_index, pa.table(columns), buckets)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        title, partitions = "Finding duplicates", task.plan_partitions(KEYS_SHUFFLE)
        yield Stage("pair-clusters", title, partial(_resolve_clusters, task), partitions)
        yield Stage("pair-ids", title, partial(_lookup_ids, task), range(task.shard_count))

    def load_result(self, batch: Batch, task: TaskContext) -> PairClusters:
        counts = task.read_shard_shuffle(COUNTS_SHUFFLE, batch.shard_index)
        rows = counts["record"].to_numpy() - batch.first_record
        cluster_sizes, translation_counts = np.ones((2, len(batch)), np.int64)
        cluster_sizes[rows] = counts["cluster_size"]
        translation_counts[rows] = counts["translation_count"]

        duplicates = task.read_shard_shuffle(IDS_SHUFFLE, batch.shard_index).sort_by("record")
        rows = duplicates["record"].to_numpy() - batch.first_record
        ids = combine_chunks(duplicates["representative_id"])
        ids = replace_rows(pa.nulls(len(batch), ids.type), rows, ids)
        is_duplicate = np.asarray(ids.is_valid())
        is_exact = np.zeros(len(batch), bool)
        is_exact[rows] = duplicates["is_exact"]
        return PairClusters(
            is_duplicate,
            is_exact,
            to_json_column(ids),
            cluster_sizes,
            translation_counts,
        )


def _resolve_clusters(task: TaskContext, task_index: int, buckets: range) -> None:
    table = pa.concat_tables(task.read_shuffle(KEYS_SHUFFLE, buckets))
    table = table.filter(find_repeated_keys(table["source_key"].to_numpy()))
    records = task.record_offsets[table["sender"].to_numpy()] + table["row"].to_numpy()
    # Kept pairs sort first, so that a cluster's first element is its representative.
    order = np.lexsort((records, ~table["is_kept"].to_numpy()))
    records = records[order]
    source_keys, pair_keys, exact_keys, is_kept = (
        table[name].to_numpy()[order] for name in ("source_key", "pair_key", "exact_key", "is_kept")
    )
    _, first_indices, clusters = np.unique(pair_keys, return_index=True, return_inverse=True)
    representatives = first_indices[clusters]
    is_duplicate = is_kept[representatives] & (records > records[representatives])
    representatives = representatives[is_duplicate]
    duplicates = {
        "record": records[is_duplicate],
        "representative": records[representatives],
        "is_exact": exact_keys[is_duplicate] == exact_keys[representatives],
    }
    shard_indices = task.get_shard_indices(duplicates["representative"])
    task.write_shuffle(DUPLICATES_SHUFFLE, task_index, pa.table(duplicates), shard_indices)

    kept_indices = first_indices[is_kept[first_indices]]
    _, sources, sizes = np.unique(
        source_keys[kept_indices], return_inverse=True, return_counts=True
    )
    counts = {
        "record": records[kept_indices],
        "cluster_size": 1 + np.bincount(representatives, minlength=len(records))[kept_indices],
        "translation_count": sizes[sources],
    }
    shard_indices = task.get_shard_indices(counts["record"])
    task.write_shuffle(COUNTS_SHUFFLE, task_index, pa.table(counts), shard_indices)


def _lookup_ids(task: TaskContext, shard_index: int, _: int) -> None:
    """Send the ids of a shard's representatives to their duplicates."""
    duplicates = task.read_shard_shuffle(DUPLICATES_SHUFFLE, shard_index)
    rows = duplicates["representative"].to_numpy() - task.record_offsets[shard_index]
    ids = pa.array([], pa.large_string())
    if len(rows):
        ids = as_json(get_record_ids(task.load_batch(shard_index), rows))
    table = duplicates.select(["record", "is_exact"]).append_column("representative_id", ids)
    shard_indices = task.get_shard_indices(duplicates["record"].to_numpy())
    task.write_shuffle(IDS_SHUFFLE, shard_index, table, shard_indices)
