"""The distributed search for each duplicate's cluster representative.

Records with an equal key (of the whole text, or of a MinHash band) are connected by edges. The
connected components only partition the computation: `DuplicateResolver` decides in input order, by
exact similarity with a kept record.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import as_json, as_text, combine_chunks, replace_rows, to_json_column
from tsafta.core.batch import Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.core.record_languages import RecordLanguages
from tsafta.core.task_context import TaskContext
from tsafta.dedup.components import (
    build_component_stages,
    get_record_buckets,
    load_components,
    write_edges,
)
from tsafta.dedup.counting_filter import PAYLOAD_BITS, select_repeated_keys
from tsafta.dedup.minhash import compute_lsh_keys, compute_shingles
from tsafta.dedup.resolver import DuplicateResolver
from tsafta.native.dtypes import Array, BoolArray, FloatArray, HashArray, IndexArray, OffsetArray
from tsafta.runtime.stage import Stage
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan, scan_texts

KEYS_SHUFFLE = "duplicate-keys"
MEMBERS_SHUFFLE = "duplicate-members"  # by component
RESULTS_SHUFFLE = "duplicate-results"  # by shard
# Keys are most of a run's shuffle volume, so each has its row in its low bits. In a larger shard,
# the column `row_high` has the remaining bits.
ROW_BITS = PAYLOAD_BITS
ROW_MASK = np.uint64((1 << ROW_BITS) - 1)


class Duplicates(NamedTuple):
    """For each record of a batch, its relation to its cluster's representative."""

    is_exact: BoolArray
    similarity: FloatArray  # 0 for a representative
    cluster_sizes: Array
    representative_ids: pa.Array  # null for a representative


@dataclass(frozen=True)
class DuplicateSearch:
    """An `Aggregation` that finds exact and near duplicates among the kept records."""

    languages: RecordLanguages
    threshold: float | None  # None finds only exact duplicates
    key_fields: tuple[str, ...] = ()  # duplicates must have equal values in these fields
    min_words: int = 0  # a shorter text is never a duplicate

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        rows = np.arange(len(batch))
        scan = self.languages.hash_words(batch.text.get_dialogue(), batch, rows)
        scan = self._salt_hashes(scan, batch, rows)
        hashes, offsets = _get_shingles(scan, self.threshold)
        keys = np.column_stack([scan.keys, compute_lsh_keys(hashes, offsets, self.threshold)])
        keys &= ~ROW_MASK
        keys |= (rows.astype(np.uint64) & ROW_MASK)[:, None]
        is_eligible = batch.kept_mask & (scan.word_counts >= self.min_words)
        selected_mask = np.repeat(is_eligible[:, None], keys.shape[1], axis=1)
        selected_mask[np.diff(offsets) == 0, 1:] = False  # no shingles, so no band keys
        columns = {"key": keys[selected_mask]}
        if len(batch) >> ROW_BITS:
            high_bits = np.repeat(rows >> ROW_BITS, selected_mask.sum(axis=1))
            columns["row_high"] = high_bits.astype(np.uint16)
        task.write_shuffle(KEYS_SHUFFLE, batch.shard_index, pa.table(columns))

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        title, shards = "Finding duplicates", range(task.shard_count)
        yield Stage(
            "duplicate-edges",
            title,
            partial(_link_equal_keys, task),
            task.plan_partitions(KEYS_SHUFFLE),
            consumed_shuffles=(KEYS_SHUFFLE,),
        )
        yield from build_component_stages(task, title)
        yield Stage(MEMBERS_SHUFFLE, title, partial(self._write_members, task), shards)
        yield Stage(
            RESULTS_SHUFFLE,
            title,
            partial(self._resolve_duplicates, task),
            task.plan_partitions(MEMBERS_SHUFFLE),
            consumed_shuffles=(MEMBERS_SHUFFLE,),
        )

    def load_result(self, batch: Batch, task: TaskContext) -> Duplicates:
        results = task.read_shard_shuffle(RESULTS_SHUFFLE, batch.shard_index).sort_by("record")
        rows = results["record"].to_numpy() - batch.first_record

        def scatter_column(name: str, default: float) -> Array:
            values = np.full(len(batch), default)
            values[rows] = results[name].to_numpy()
            return values

        ids = combine_chunks(results["representative_id"])
        return Duplicates(
            scatter_column("is_exact", False),
            scatter_column("similarity", 0.0),
            scatter_column("cluster_size", 1),
            to_json_column(replace_rows(pa.nulls(len(batch), ids.type), rows, ids)),
        )

    def _salt_hashes(self, scan: Scan, batch: Batch, rows: IndexArray) -> Scan:
        """Salt the `scan` of `rows`, so that only records with equal `key_fields` can match."""
        for name in self.key_fields:
            if (column := batch.get_raw_column(name)) is not None:
                values = as_text(column).take(rows).to_pylist()
                salts = np.array([_hash_field(name, value) for value in values], np.uint64)
                word_hashes = scan.word_hashes ^ np.repeat(salts, scan.word_counts)
                scan = scan._replace(keys=scan.keys ^ salts, word_hashes=word_hashes)
        return scan

    def _write_members(self, task: TaskContext, shard_index: int, _: int) -> None:
        """Send the id, key and shingles of each connected record to its component's bucket."""
        batch = task.load_batch(shard_index)
        components = np.full(len(batch), -1)
        connected_rows, component_ids = load_components(task, shard_index)
        components[connected_rows] = component_ids
        rows = np.flatnonzero((components >= 0) & batch.kept_mask)
        scan = self.languages.hash_words(batch.text.select_rows(rows).get_dialogue(), batch, rows)
        scan = self._salt_hashes(scan, batch, rows)
        columns = {"record": rows + batch.first_record, "id": as_json(get_record_ids(batch, rows))}
        columns |= _build_member_columns(scan, self.threshold)
        buckets = get_record_buckets(components[rows])
        task.write_shuffle(MEMBERS_SHUFFLE, shard_index, pa.table(columns), buckets)

    def _resolve_duplicates(self, task: TaskContext, task_index: int, buckets: range) -> None:
        resolver = DuplicateResolver(self.threshold)
        id_tables: list[pa.Table] = []
        # A component's records arrive in input order, one table at a time. `take` copies the ids,
        # so that the shingles of the duplicates do not stay in memory.
        for members in task.read_shuffle(MEMBERS_SHUFFLE, buckets):
            if members.num_rows or not id_tables:
                resolver.add_members(members)
                id_tables.append(members.select(["record", "id"]).take(np.arange(len(members))))
        ids = pa.concat_tables(id_tables)
        representatives, similarities, is_exact = resolver.get_resolution()
        is_kept = representatives == np.arange(len(representatives))
        results = {
            "record": ids["record"],
            "representative_id": ids["id"].take(pa.array(representatives, mask=is_kept)),
            "similarity": similarities,
            "is_exact": is_exact,
            "cluster_size": np.bincount(representatives, minlength=len(representatives)),
        }
        shard_indices = task.get_shard_indices(ids["record"].to_numpy())
        task.write_shuffle(RESULTS_SHUFFLE, task_index, pa.table(results), shard_indices)


def find_duplicates(
    texts: pa.LargeStringArray, folding: Folding, threshold: float
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the exact and of the near duplicates among texts that fit in memory."""
    representatives, is_exact = _resolve_in_memory(texts, folding, threshold)
    return is_exact, (representatives != np.arange(len(texts))) & ~is_exact


def find_representatives(
    texts: pa.LargeStringArray, folding: Folding, threshold: float
) -> IndexArray:
    """Return the index of each text's cluster representative; its own index if it is kept."""
    return _resolve_in_memory(texts, folding, threshold)[0]


def _resolve_in_memory(
    texts: pa.LargeStringArray, folding: Folding, threshold: float
) -> tuple[IndexArray, BoolArray]:
    resolver = DuplicateResolver(threshold)
    resolver.add_members(pa.table(_build_member_columns(scan_texts(texts, folding), threshold)))
    representatives, _, is_exact = resolver.get_resolution()
    return representatives, is_exact


def _hash_field(name: str, value: str | None) -> int:
    """Return 0 for a null, which therefore equals a field that is absent from a whole batch."""
    if value is None:
        return 0
    return int.from_bytes(hashlib.blake2b(f"{name}={value}".encode(), digest_size=8).digest())


def _get_shingles(scan: Scan, threshold: float | None) -> tuple[HashArray, OffsetArray]:
    if threshold is None:
        return np.empty(0, np.uint64), np.zeros(len(scan.keys) + 1, np.int64)
    return compute_shingles(scan.word_hashes, scan.word_offsets)


def _build_member_columns(scan: Scan, threshold: float | None) -> dict[str, Any]:
    hashes, offsets = _get_shingles(scan, threshold)
    return {"key": scan.keys, "shingles": pa.LargeListArray.from_arrays(offsets, hashes)}


def _link_equal_keys(task: TaskContext, task_index: int, buckets: range) -> None:
    """Write an edge from each record to the first record that has the same key."""
    table = _drop_unique_keys(list(task.read_shuffle(KEYS_SHUFFLE, buckets)))
    packed_keys = table["key"].to_numpy()
    rows = (packed_keys & ROW_MASK).view(np.int64)
    records = task.record_offsets[table["sender"].to_numpy()] + rows
    if "row_high" in table.column_names:
        records += table["row_high"].fill_null(0).to_numpy().astype(np.int64) << ROW_BITS
    keys = pa.array(packed_keys >> ROW_BITS).dictionary_encode()
    key_indices = keys.indices.to_numpy()
    first_records = np.full(len(keys.dictionary), task.record_count)
    np.minimum.at(first_records, key_indices, records)
    is_later = records != first_records[key_indices]
    if task.first_new_record:  # references need no comparison with each other
        is_later &= np.bincount(key_indices, records >= task.first_new_record)[key_indices] > 0
    write_edges(task, task_index, records[is_later], first_records[key_indices[is_later]])


def _drop_unique_keys(tables: list[pa.Table]) -> pa.Table:
    selections = select_repeated_keys([table["key"].to_numpy() for table in tables])
    return pa.concat_tables(map(pa.Table.take, tables, selections), promote_options="default")
