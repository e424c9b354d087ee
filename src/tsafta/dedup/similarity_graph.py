"""Edges between all records that have an equal or a similar text, for `split`.

A split needs higher recall than `clean`, so the LSH bands are narrower: a pair at the threshold
collides in about 12 of them. Narrow bands also give many false positives, which would chain the
corpus into one component, so every edge is verified by exact similarity.

The texts of an LSH bucket are compared pairwise in a comparison block. An oversized bucket is
divided into many blocks, differently in each band, so a bucket of n texts takes O(n) comparisons.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import find_run_offsets, get_row_indices
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.dedup.arrays import find_repeated_keys, get_item_ranks, hash_integers
from tsafta.dedup.components import write_edges
from tsafta.dedup.jaccard import build_shingle_sets, find_similar_pairs
from tsafta.dedup.minhash import (
    choose_band_width,
    compute_band_keys,
    compute_shingles,
    compute_signatures,
)
from tsafta.dedup.passages import compute_letter_keys
from tsafta.native.dtypes import Array, HashArray, IndexArray
from tsafta.runtime.shuffle import get_hash_buckets
from tsafta.runtime.stage import Stage
from tsafta.text.characters import Folding

STAGE_TITLE = "Finding near duplicates"
MAX_MISS_RATE = 1e-5  # for pairs at the threshold
# Lowers the threshold, so that a tool with another tokenizer finds no near duplicate either.
THRESHOLD_FACTOR = 0.9
BLOCK_SIZE = 64
# The texts of an oversized bucket have a common template, so the shortest are the most similar to
# all others. These anchors are in each of its blocks.
ANCHOR_COUNT = 2
MAX_BUCKET_SIZE = 64 * BLOCK_SIZE  # a larger bucket is subdivided, to bound an anchor's blocks
MAX_OVERSIZED_BUCKETS = 8  # for each text that is not an anchor
TEXT_INDEX_BITS = 8  # a text id is the record's index, followed by the index in `Batch.texts`

KEYS_SHUFFLE = "graph-keys"
EQUAL_SHUFFLE = "graph-equal-texts"
BLOCKS_SHUFFLE = "graph-blocks"  # by shard
SETS_SHUFFLE = "graph-sets"  # by block


@dataclass(frozen=True)
class SimilarityGraph:
    """Writes the edges for `build_component_stages`."""

    folding: Folding
    threshold: float

    def map_batch(self, batch: Batch, task: TaskContext) -> HashArray:
        """Write the batch's keys, and return a hash of each record's texts."""
        tables, record_keys = [], np.zeros(len(batch), np.uint64)
        band_width = choose_band_width(self.threshold, MAX_MISS_RATE)
        for text_index, text in enumerate(batch.texts):
            text_ids = (np.arange(len(batch), dtype=np.uint32) << TEXT_INDEX_BITS) + text_index
            dialogue = text.get_dialogue()  # a shared system prompt must not connect chats
            scan = dialogue.scan(self.folding)
            keys = compute_letter_keys(dialogue.array, self.folding)
            keys = np.where(keys, keys, scan.keys)  # for a text without letters, such as emoji
            record_keys += keys
            # A size of 0 marks the key of a whole text, whose matches need no verification.
            rows = np.flatnonzero(batch.kept_mask & (keys > 0))
            tables.append(_build_key_table(keys[rows], text_ids[rows], np.zeros(len(rows))))
            hashes, offsets = compute_shingles(scan.word_hashes, scan.word_offsets)
            band_keys = compute_band_keys(compute_signatures(hashes, offsets), band_width)
            sizes = np.minimum(np.diff(offsets), np.iinfo(np.uint16).max)
            rows = np.flatnonzero(batch.kept_mask & (sizes > 0))
            keys, rows = band_keys[rows].ravel(), np.repeat(rows, band_keys.shape[1])
            tables.append(_build_key_table(keys, text_ids[rows], sizes[rows]))
        table = pa.concat_tables(tables).combine_chunks()
        task.write_shuffle(KEYS_SHUFFLE, batch.shard_index, table)
        return record_keys

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        """Yield the stages that form blocks, collect their shingle sets and compare them."""
        partitions, shards = task.plan_partitions(KEYS_SHUFFLE), range(task.shard_count)
        yield Stage(BLOCKS_SHUFFLE, STAGE_TITLE, partial(_group_keys, task), partitions)
        yield Stage(SETS_SHUFFLE, STAGE_TITLE, partial(self._write_sets, task), shards)
        partitions = task.plan_partitions(SETS_SHUFFLE, EQUAL_SHUFFLE)
        yield Stage("graph-edges", STAGE_TITLE, partial(self._verify_edges, task), partitions)

    def _write_sets(self, task: TaskContext, shard_index: int, _: int) -> None:
        """Send each text's shingle set to its blocks."""
        text_ids, blocks = _select_blocks(task.read_shard_shuffle(BLOCKS_SHUFFLE, shard_index))
        batch, tables = task.load_batch(shard_index), []
        for text_index, text in enumerate(batch.texts):
            mask = text_ids % (1 << TEXT_INDEX_BITS) == text_index
            records, inverse = np.unique(text_ids[mask] >> TEXT_INDEX_BITS, return_inverse=True)
            scan = text.select_rows(records - batch.first_record).get_dialogue().scan(self.folding)
            shingles = compute_shingles(scan.word_hashes, scan.word_offsets)
            values, offsets = build_shingle_sets(*shingles)
            sets = pa.LargeListArray.from_arrays(offsets, values).take(inverse)
            columns = {"block": blocks[mask], "record": records[inverse], "set": sets}
            tables.append(pa.table(columns))
        table = pa.concat_tables(tables)
        buckets = get_hash_buckets(table["block"].to_numpy())
        task.write_shuffle(SETS_SHUFFLE, shard_index, table, buckets)

    def _verify_edges(self, task: TaskContext, task_index: int, buckets: range) -> None:
        table = pa.concat_tables(task.read_shuffle(SETS_SHUFFLE, buckets)).sort_by("block")
        records, offsets = table["record"].to_numpy(), find_run_offsets(table["block"].to_numpy())
        threshold = THRESHOLD_FACTOR * self.threshold
        left_rows, right_rows = find_similar_pairs(combine_chunks(table["set"]), offsets, threshold)
        equal_texts = pa.concat_tables(task.read_shuffle(EQUAL_SHUFFLE, buckets))
        left = np.concatenate([records[left_rows], equal_texts["record"].to_numpy()])
        right = np.concatenate([records[right_rows], equal_texts["first_record"].to_numpy()])
        write_edges(task, task_index, np.maximum(left, right), np.minimum(left, right))


def _build_key_table(keys: HashArray, text_ids: Array, sizes: Array) -> pa.Table:
    return pa.table({"key": keys, "text_id": text_ids, "size": sizes.astype(np.uint16)})


def _group_keys(task: TaskContext, task_index: int, buckets: range) -> None:
    """Connect the equal texts, and assign the texts with an equal band key to blocks."""
    table = pa.concat_tables(task.read_shuffle(KEYS_SHUFFLE, buckets))
    table = table.filter(find_repeated_keys(table["key"].to_numpy()))
    keys, sizes = table["key"].to_numpy(), table["size"].to_numpy()
    shard_starts = task.record_offsets[table["sender"].to_numpy()]
    text_ids = (shard_starts << TEXT_INDEX_BITS) + table["text_id"].to_numpy()
    order = np.lexsort((text_ids, sizes, keys))
    keys, text_ids, is_text_key = keys[order], text_ids[order], sizes[order] == 0

    records, offsets = text_ids[is_text_key] >> TEXT_INDEX_BITS, find_run_offsets(keys[is_text_key])
    first_records = records[offsets[get_row_indices(offsets)]]
    edges = pa.table({"record": records, "first_record": first_records})
    task.write_shuffle(EQUAL_SHUFFLE, task_index, edges, get_hash_buckets(hash_integers(records)))
    blocks = _assign_blocks(*_split_buckets(keys[~is_text_key], text_ids[~is_text_key]))
    shard_indices = task.get_shard_indices(blocks["text_id"].to_numpy() >> TEXT_INDEX_BITS)
    task.write_shuffle(BLOCKS_SHUFFLE, task_index, blocks, shard_indices)


def _split_buckets(keys: HashArray, text_ids: IndexArray) -> tuple[HashArray, IndexArray]:
    """Rehash the sorted `keys`, so that a bucket has at most about `MAX_BUCKET_SIZE` texts."""
    offsets = find_run_offsets(keys)
    part_counts = -(-np.diff(offsets) // MAX_BUCKET_SIZE)[get_row_indices(offsets)]
    keys = hash_integers(keys + _choose_parts(keys, text_ids, part_counts).view(np.uint64))
    order = np.argsort(keys, kind="stable")
    return keys[order], text_ids[order]


def _choose_parts(keys: HashArray, text_ids: IndexArray, part_counts: IndexArray) -> IndexArray:
    """Return a pseudorandom index below `part_counts` for each text."""
    hashes = hash_integers(text_ids.view(np.uint64) ^ keys)
    return (hashes % part_counts.view(np.uint64)).view(np.int64)


def _assign_blocks(keys: HashArray, text_ids: IndexArray) -> pa.Table:
    """Assign texts to blocks. Within each bucket, the texts must be sorted by size.

    Returns:
        Rows of `text_id`, `block` and `bucket_size`. The size is 0 for a mandatory assignment: an
        anchor, or a text whose bucket is a single block.
    """
    offsets = find_run_offsets(keys)
    sizes, buckets = np.diff(offsets), get_row_indices(offsets)
    block_counts = -(-sizes // BLOCK_SIZE)
    is_anchor = (get_item_ranks(offsets) < ANCHOR_COUNT) & (block_counts[buckets] > 1)
    rows = np.repeat(np.arange(len(keys)), np.where(is_anchor, block_counts[buckets], 1))
    keys, text_ids, buckets, is_anchor = keys[rows], text_ids[rows], buckets[rows], is_anchor[rows]
    random_indices = _choose_parts(keys, text_ids, block_counts[buckets])
    block_indices = np.where(is_anchor, get_item_ranks(find_run_offsets(rows)), random_indices)
    # The id of a single block is the hash of its members, so equal blocks of other bands match it.
    member_hashes = np.zeros(len(sizes), np.uint64)
    np.add.at(member_hashes, buckets, hash_integers(text_ids))
    is_oversized = block_counts[buckets] > 1
    oversized_blocks = hash_integers(keys + block_indices.view(np.uint64))
    blocks = np.where(is_oversized, oversized_blocks, member_hashes[buckets])
    bucket_sizes = np.where(is_oversized & ~is_anchor, sizes[buckets], 0).astype(np.uint32)
    return pa.table({"text_id": text_ids, "block": blocks, "bucket_size": bucket_sizes})


def _select_blocks(assignments: pa.Table) -> tuple[IndexArray, HashArray]:
    """Drop repeated assignments, and all but each text's smallest oversized buckets."""
    text_ids, blocks, sizes = (
        assignments[name].to_numpy() for name in ("text_id", "block", "bucket_size")
    )
    order = np.lexsort((blocks, sizes, text_ids))
    text_ids, blocks, sizes = text_ids[order], blocks[order], sizes[order]
    selected_mask = np.zeros(len(text_ids), bool)
    selected_mask[find_run_offsets(blocks + text_ids.view(np.uint64))[:-1]] = True
    optional_rows = np.flatnonzero(selected_mask & (sizes > 0))
    ranks = get_item_ranks(find_run_offsets(text_ids[optional_rows]))
    selected_mask[optional_rows[ranks >= MAX_OVERSIZED_BUCKETS]] = False
    return text_ids[selected_mask], blocks[selected_mask]
