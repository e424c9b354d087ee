"""Greedy deduplication in input order: a record is a duplicate only of a kept record."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.dedup.minhash import compute_lsh_keys
from tsafta.native.dtypes import Array, BoolArray, FloatArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import prefetch_row

# The most recent kept records of each band that a record is compared with. Thousands of pages with
# one template collide in some bands, but a page and its duplicate also collide in rarer ones.
MAX_CANDIDATES_PER_BAND = 16
NULL = -1

# The columns of `_State.entries`.
KEY, MEMBER, NEXT = range(3)
# The columns of `_State.members`. LAST_QUERY is the last member that was compared with this one.
REPRESENTATIVE, IS_EXACT, SHINGLES_START, SHINGLES_END, LAST_QUERY = range(5)


class Resolution(NamedTuple):
    """One value for each member.

    Attributes:
        representatives: The index of the kept member that it duplicates, or its own if it is kept.
        similarities: The Jaccard similarity with that member, or 0 if it is kept.
        is_exact: Whether its key equals that of an earlier member.
    """

    representatives: IndexArray
    similarities: FloatArray
    is_exact: BoolArray


class _State(NamedTuple):
    """Growable arrays.

    Attributes:
        sizes: The used lengths of `members`, `entries` and `shingles`.
        members: One row for each member.
        similarities: See `Resolution`.
        entries: The nodes of a chained hash table from text keys and band keys to members.
        heads: The first entry of each chain. The length is a power of 2.
        shingles: The distinct shingles of the kept members.
    """

    sizes: IndexArray
    members: IndexArray
    similarities: FloatArray
    entries: IndexArray
    heads: IndexArray
    shingles: Array


class DuplicateResolver:
    """Resolves members incrementally. It stores the shingles of the kept members only."""

    def __init__(self, threshold: float | None) -> None:
        """A `threshold` of None detects only exact duplicates."""
        self.threshold = threshold
        self._state = _State(
            sizes=np.zeros(3, np.int64),
            members=np.empty((0, LAST_QUERY + 1), np.int64),
            similarities=np.empty(0),
            entries=np.empty((0, NEXT + 1), np.int64),
            heads=np.empty(0, np.int64),
            shingles=np.empty(0, np.int64),
        )

    def add_members(self, table: pa.Table) -> None:
        """Resolve the next members, given their columns `key` and `shingles`."""
        shingles = combine_chunks(table["shingles"])
        hashes, offsets = _to_int64(shingles.flatten()), _to_int64(shingles.offsets)
        offsets -= offsets[0]
        band_keys = compute_lsh_keys(hashes.view(np.uint64), offsets, self.threshold).view(np.int64)
        self._ensure_capacity(table.num_rows, table.num_rows + band_keys.size, len(hashes))
        max_shingles = int(np.diff(offsets).max(initial=0))
        hash_set = np.empty(4 << max_shingles.bit_length(), np.int64)
        keys, threshold = _to_int64(combine_chunks(table["key"])), self.threshold or 1.0
        _resolve_members(keys, band_keys, hashes, offsets, threshold, self._state, hash_set)

    def get_resolution(self) -> Resolution:
        """Return the decisions for all members so far."""
        members = self._state.members[: self._state.sizes[0]]
        similarities = self._state.similarities[: len(members)]
        return Resolution(members[:, REPRESENTATIVE].copy(), similarities, members[:, IS_EXACT] > 0)

    def _ensure_capacity(self, new_members: int, new_entries: int, new_shingles: int) -> None:
        state = self._state
        member_count, entry_count, shingle_count = state.sizes.tolist()
        entries, heads = _resize_array(state.entries, entry_count, new_entries), state.heads
        if len(heads) < len(entries):
            heads = np.full(1 << len(entries).bit_length(), NULL)
            _rebuild_chains(heads, entries, entry_count)
        self._state = _State(
            state.sizes,
            _resize_array(state.members, member_count, new_members),
            _resize_array(state.similarities, member_count, new_members),
            entries,
            heads,
            _resize_array(state.shingles, shingle_count, new_shingles),
        )


def _to_int64(values: pa.Array) -> Array:
    return values.to_numpy(zero_copy_only=False, writable=True).view(np.int64)


def _resize_array(array: Array, used_count: int, extra_count: int) -> Array:
    """Return `array`, or a copy with amortized doubling if `extra_count` more rows do not fit."""
    if used_count + extra_count <= len(array):
        return array
    resized = np.empty((2 * used_count + extra_count, *array.shape[1:]), array.dtype)
    resized[:used_count] = array[:used_count]
    return resized


@compile_helper
def _link_entry(heads: IndexArray, entries: IndexArray, entry: int) -> None:
    slot = entries[entry, KEY] & (len(heads) - 1)
    entries[entry, NEXT], heads[slot] = heads[slot], entry


@compile_kernel
def _rebuild_chains(heads: IndexArray, entries: IndexArray, entry_count: int) -> None:
    for entry in range(entry_count):
        _link_entry(heads, entries, entry)


@compile_helper
def _find_entry(entries: IndexArray, entry: int, key: int) -> int:
    """Follow a chain from `entry` to the first node with `key`, or to NULL."""
    while entry != NULL and entries[entry, KEY] != key:
        entry = entries[entry, NEXT]
    return entry


@compile_helper
def _find_slot(hash_set: Array, mask: int, shingle: int) -> int:
    """Return the slot of `shingle`, or the free slot for it, by linear probing."""
    slot = (shingle >> 8) & mask
    while hash_set[to_unsigned(slot)] != 0 and hash_set[to_unsigned(slot)] != shingle:
        slot = (slot + 1) & mask
    return to_signed(slot)


@compile_helper
def _compute_similarity(
    hash_set: Array, mask: int, size: int, shingles: Array, start: int, end: int, threshold: float
) -> float:
    """Compare a set with `shingles[start:end]`. Return 0 once `threshold` is out of reach."""
    other_size = max_overlap = end - start
    min_overlap = threshold * (size + other_size) / (1 + threshold) - 1
    for index in range(start, end):
        if min(max_overlap, size) < min_overlap:
            return 0.0
        slot = _find_slot(hash_set, mask, shingles[to_unsigned(index)])
        max_overlap -= hash_set[to_unsigned(slot)] == 0
    return max_overlap / (size + other_size - max_overlap)


@compile_kernel
def _resolve_members(
    keys: Array,
    band_keys: Array,
    hashes: Array,
    offsets: OffsetArray,
    threshold: float,
    state: _State,
    hash_set: Array,
) -> None:
    """Look up LSH candidates for each row, verify them by exact similarity, and index the row."""
    sizes, members, similarities, entries, heads, shingles = state
    member, entry_count, shingle_count = sizes[0], sizes[1], sizes[2]
    head_mask = len(heads) - 1
    for row in range(len(keys)):
        for band in range(band_keys.shape[1]):
            prefetch_row(heads, band_keys[min(row + 1, len(keys) - 1), band] & head_mask, 0)
            prefetch_row(entries, heads[band_keys[row, band] & head_mask], 0)
        members[member, LAST_QUERY] = NULL
        entry = _find_entry(entries, heads[keys[row] & head_mask], keys[row])
        members[member, IS_EXACT] = entry != NULL
        if entry != NULL:
            members[member, REPRESENTATIVE] = members[entries[entry, MEMBER], REPRESENTATIVE]
            similarities[member] = similarities[entries[entry, MEMBER]] or 1.0
            member += 1
            continue

        # Append the distinct shingles. They are committed only if the member is kept.
        mask, shingles_end = 3, shingle_count
        while mask < 3 * (offsets[row + 1] - offsets[row]):
            mask = 2 * mask + 1
        for slot in range(mask + 1):
            hash_set[slot] = 0
        for index in range(offsets[row], offsets[row + 1]):
            shingle = hashes[to_unsigned(index)] | 1  # 0 is a free slot
            slot = _find_slot(hash_set, mask, shingle)
            if hash_set[to_unsigned(slot)] == 0:
                hash_set[to_unsigned(slot)] = shingles[to_unsigned(shingles_end)] = shingle
                shingles_end += 1
        size = shingles_end - shingle_count
        band_count = band_keys.shape[1] if size else 0

        representative, best_similarity = member, 0.0
        for band in range(band_count):
            entry = heads[band_keys[row, band] & head_mask]
            for _ in range(MAX_CANDIDATES_PER_BAND):
                entry = _find_entry(entries, entry, band_keys[row, band])
                if entry == NULL:
                    break
                candidate, entry = entries[entry, MEMBER], entries[entry, NEXT]
                if members[candidate, LAST_QUERY] == member:
                    continue
                members[candidate, LAST_QUERY] = member
                start, end = members[candidate, SHINGLES_START], members[candidate, SHINGLES_END]
                jaccard = _compute_similarity(hash_set, mask, size, shingles, start, end, threshold)
                if jaccard >= threshold and jaccard > best_similarity:
                    representative, best_similarity = candidate, jaccard

        members[member, REPRESENTATIVE], similarities[member] = representative, best_similarity
        is_kept = representative == member
        if is_kept:
            members[member, SHINGLES_START] = shingle_count
            members[member, SHINGLES_END] = shingle_count = shingles_end
        # Index the text key (band -1) of every member, but the band keys of kept members only.
        for band in range(-1, band_count if is_kept else 0):
            entries[entry_count, KEY] = keys[row] if band < 0 else band_keys[row, band]
            entries[entry_count, MEMBER] = member
            _link_entry(heads, entries, entry_count)
            entry_count += 1
        member += 1
    sizes[0], sizes[1], sizes[2] = member, entry_count, shingle_count
