"""Sort-based set operations and hashing on NumPy arrays."""

import numpy as np

from tsafta.arrow.ragged import get_row_indices, is_in
from tsafta.dedup.minhash import MULTIPLIER
from tsafta.native.dtypes import Array, BoolArray, HashArray, IndexArray, OffsetArray

MIXING_ROUNDS = 3
MIXING_SHIFT = np.uint64(31)


def sort_unique(values: Array) -> Array:
    """Return the distinct `values` in ascending order."""
    ordered = np.sort(values)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def find_repeated_keys(keys: HashArray) -> BoolArray:
    """Return a mask of the `keys` that occur more than once."""
    ordered = np.sort(keys)
    return is_in(keys, ordered[1:][ordered[1:] == ordered[:-1]])


def get_item_ranks(offsets: OffsetArray) -> IndexArray:
    """Return the index of each item within its row of a ragged array."""
    return np.arange(offsets[-1]) - offsets[get_row_indices(offsets)]


def hash_integers(values: Array) -> HashArray:
    """Apply an xorshift-multiply mixer, which decorrelates even consecutive integers."""
    hashes = values.astype(np.uint64) + np.uint64(MULTIPLIER)
    for _ in range(MIXING_ROUNDS):
        hashes = (hashes ^ hashes >> MIXING_SHIFT) * np.uint64(MULTIPLIER)
    return hashes ^ hashes >> MIXING_SHIFT
