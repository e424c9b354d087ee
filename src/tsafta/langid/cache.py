"""A cache index for recent words, so that a word is scored once and not at every occurrence."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import numpy as np

from tsafta.native.dtypes import Array, ByteArray, HashArray, IndexArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import load_uint64, mix_bits

HASH, ENTRY = range(2)  # the columns of the hash table; ENTRY is the entry plus 1, or 0 if empty


class WordCache:
    """Maps word hashes to entries below `capacity`. When it is full, it evicts every word.

    The caller stores the cached values, in arrays indexed by entry.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._size = 0
        self._table = np.zeros((2 << (capacity - 1).bit_length(), 2), np.uint64)
        self._lock = Lock()

    @contextmanager
    def reserve_entries(self, hashes: HashArray) -> Iterator[tuple[IndexArray, IndexArray]]:
        """Look up or insert words, and hold the lock until the `with` block ends.

        Yields:
            The entry of each word, and the indices of the cache misses. The misses have
            consecutive entries, and the block must store their values.
        """
        with self._lock:
            if self._size + len(hashes) > self.capacity:
                self._table[:] = self._size = 0
            entries, misses = np.empty((2, len(hashes)), np.int64)
            # If the block raises, the cache stays marked as full, so the next call clears it.
            size, self._size = self._size, self.capacity
            miss_count = _insert_hashes(self._table, size, hashes, entries, misses)
            yield entries, misses[:miss_count]
            self._size = size + miss_count


def hash_spellings(data: ByteArray, starts: Array, sizes: Array) -> HashArray:
    """Hash the exact bytes of words. `Scan.word_hashes` folds spellings that score differently."""
    hashes = np.empty(len(starts), np.uint64)
    _hash_bytes(data, starts, sizes, hashes)
    return hashes


@compile_kernel
def _hash_bytes(data: ByteArray, starts: Array, sizes: Array, hashes: HashArray) -> None:
    """Hash 8 bytes at a time, seeded with the size."""
    for word in range(len(starts)):
        offset, end, state = starts[word], starts[word] + sizes[word], to_unsigned(sizes[word])
        while offset + 8 < end:
            state = mix_bits(mix_bits(state) ^ load_uint64(data, offset))
            offset += 8
        tail = to_unsigned(0)
        if end >= 8:  # load the last 8 bytes, and shift out those before `offset`
            tail = load_uint64(data, end - 8) >> to_unsigned(8 * (8 - (end - offset)))
        else:
            for index in range(offset, end):
                tail |= to_unsigned(data[index]) << to_unsigned(8 * (index - offset))
        hashes[word] = mix_bits(mix_bits(mix_bits(state) ^ tail))


@compile_kernel
def _insert_hashes(
    table: Array, size: int, hashes: HashArray, entries: IndexArray, misses: IndexArray
) -> int:
    """Open addressing with linear probing. Return the number of misses."""
    mask = to_unsigned(len(table) - 1)
    # The first probe is a separate, branchless loop, so that its CPU cache misses overlap.
    for word in range(len(hashes)):
        slot = hashes[word] & mask
        entries[word] = to_signed(table[slot, ENTRY]) * (table[slot, HASH] == hashes[word]) - 1
    miss_count = 0
    for word in range(len(hashes)):
        if entries[word] < 0:
            slot = hashes[word] & mask
            while table[slot, ENTRY] and table[slot, HASH] != hashes[word]:
                slot = (slot + to_unsigned(1)) & mask
            if not table[slot, ENTRY]:
                misses[miss_count] = word
                miss_count += 1
                table[slot, HASH] = hashes[word]
                table[slot, ENTRY] = size + miss_count
            entries[word] = to_signed(table[slot, ENTRY]) - 1
    return miss_count
