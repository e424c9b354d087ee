"""The choice of a split: by a group's hash, or from the linked records of earlier batches."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tsafta.dedup.arrays import hash_integers
from tsafta.native.dtypes import Array, HashArray, IndexArray

TRAIN, DEV, TEST = range(3)  # indices in `SPLIT_NAMES`
SET_ASIDE, UNASSIGNED = 3, 4
SPLIT_BITS = np.array([1, 2, 4, 0, 0], np.uint8)  # by the five values above
MIN_SPLIT_CAPACITY = 10  # a group of this size can be assigned to a split of any size
MANTISSA_BITS = 53


class Links(NamedTuple):
    """Hyperedges: the `records` that have equal `ids` must not be in different splits."""

    ids: IndexArray  # from 0
    records: IndexArray

    def filter_members(self, mask: Array) -> "Links":
        """Return the memberships in `mask`."""
        return Links(self.ids[mask], self.records[mask])


@dataclass(frozen=True)
class SplitRule:
    """The fractions and the seed of a split."""

    dev: float
    test: float
    seed: int

    def assign_groups(self, keys: HashArray, sizes: Array, record_count: int) -> Array:
        """Return the split of each record, from the key and the size of its group."""
        salt = np.frombuffer(hashlib.sha256(str(self.seed).encode()).digest(), "<u8")[0]
        uniforms = (hash_integers(keys ^ salt) >> np.uint64(64 - MANTISSA_BITS)) / 2**MANTISSA_BITS
        # Test and dev take opposite ends of [0, 1), so resizing either leaves the other unchanged.
        splits = np.select([uniforms < self.test, uniforms >= 1 - self.dev], [TEST, DEV], TRAIN)
        # A group that is larger than its whole split is assigned to train.
        fractions = np.array([1, self.dev, self.test])
        splits[sizes > np.maximum(fractions * record_count, MIN_SPLIT_CAPACITY)[splits]] = TRAIN
        return splits.astype(np.uint8)

    def assign_batch(self, earlier_splits: Array, keys: HashArray, links: Links) -> Array:
        """Return `earlier_splits`, followed by the splits of an appended batch.

        A new record follows the records that it is linked to, and is `SET_ASIDE` if they are in
        two splits. A group of new records without such a link is assigned by its hash.

        Args:
            earlier_splits: The split of each record of the earlier batches.
            keys: The hash of each new record.
            links: The links that have a new record.
        """
        start = len(earlier_splits)
        splits = np.concatenate([earlier_splits, np.full(len(keys), UNASSIGNED, np.uint8)])
        _propagate_splits(splits, links)
        links = links.filter_members(splits[links.records] == UNASSIGNED)
        components = find_components(len(keys), Links(links.ids, links.records - start))
        group_keys = keys.copy()
        np.minimum.at(group_keys, components, keys)
        sizes = np.bincount(components)[components]
        hashed_splits = self.assign_groups(group_keys[components], sizes, len(splits))
        splits[start:] = np.where(splits[start:] == UNASSIGNED, hashed_splits, splits[start:])
        return splits


def find_components(node_count: int, links: Links) -> IndexArray:
    """Return the lowest node of each node's connected component, by hooking and pointer jumping."""
    roots = np.arange(node_count)
    while True:
        minimums = np.full(links.ids.max(initial=0) + 1, node_count)
        np.minimum.at(minimums, links.ids, member_roots := roots[links.records])
        if np.array_equal(minimums[links.ids], member_roots):
            return roots
        np.minimum.at(roots, member_roots, minimums[links.ids])
        while not np.array_equal(roots, parents := roots[roots]):
            roots = parents


def _propagate_splits(splits: Array, links: Links) -> None:
    """Assign, in place, every `UNASSIGNED` record that a path connects to an assigned one."""
    link_bits = np.zeros(links.ids.max(initial=0) + 1, np.uint8)
    member_count = -1
    while member_count != (member_count := len(links.ids)):
        # One split at a time, so that two linked records never take different splits at once.
        for split in (TRAIN, DEV, TEST):
            member_splits = splits[links.records]
            np.bitwise_or.at(link_bits, links.ids, SPLIT_BITS[member_splits])
            links = links.filter_members(member_splits == UNASSIGNED)
            reached = links.filter_members(link_bits[links.ids] > 0)
            records, indices = np.unique(reached.records, return_inverse=True)
            bits = np.zeros(len(records), np.uint8)
            np.bitwise_or.at(bits, indices, link_bits[reached.ids])
            splits[records[bits == SPLIT_BITS[split]]] = split
            splits[records[bits & (bits - 1) > 0]] = SET_ASIDE
        np.bitwise_or.at(link_bits, links.ids, SPLIT_BITS[splits[links.records]])
        links = links.filter_members(splits[links.records] == UNASSIGNED)
