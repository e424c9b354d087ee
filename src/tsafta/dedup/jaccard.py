"""Exact Jaccard similarity between all the sets of a comparison block."""

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices
from tsafta.dedup.arrays import sort_unique
from tsafta.native.dtypes import Array, HashArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned

ROUNDING_TOLERANCE = 1e-9


def build_shingle_sets(hashes: HashArray, offsets: OffsetArray) -> tuple[Array, OffsetArray]:
    """Return each text's distinct shingles as sorted 32-bit values, and their offsets."""
    # One sort serves all texts: the row is in the high half of each key.
    shift = np.uint64(32)
    keys = sort_unique(get_row_indices(offsets).view(np.uint64) << shift | hashes >> shift)
    rows = np.arange(len(offsets), dtype=np.uint64)
    return keys.astype(np.uint32), np.searchsorted(keys, rows << shift)


def find_similar_pairs(
    sets: pa.LargeListArray, block_offsets: OffsetArray, threshold: float
) -> tuple[IndexArray, IndexArray]:
    """Connect the sets of each block whose Jaccard similarity is at least `threshold`.

    Returns:
        The endpoints of edges that have the same connected components as all similar pairs.
    """
    values = sets.values.to_numpy(zero_copy_only=False, writable=True)
    offsets = sets.offsets.to_numpy(zero_copy_only=False, writable=True)
    labels = np.arange(len(sets))
    _label_components(values, offsets, block_offsets, threshold, labels)
    rows = np.flatnonzero(labels != np.arange(len(sets)))
    return rows, labels[rows]


@compile_helper
def _are_similar(left: Array, right: Array, threshold: float) -> bool:
    """Intersect two sorted sets by merging, and stop as soon as the outcome is certain."""
    exact_overlap = threshold * (len(left) + len(right)) / (1 + threshold)
    min_overlap = int(np.ceil(exact_overlap - ROUNDING_TOLERANCE))
    max_left_misses, max_right_misses = len(left) - min_overlap, len(right) - min_overlap
    left_index = right_index = overlap = 0
    while overlap < min_overlap:
        if left_index - overlap > max_left_misses or right_index - overlap > max_right_misses:
            return False
        left_value, right_value = left[to_unsigned(left_index)], right[to_unsigned(right_index)]
        overlap += left_value == right_value
        left_index += left_value <= right_value
        right_index += left_value >= right_value
    return True


@compile_kernel
def _label_components(
    values: Array,
    offsets: OffsetArray,
    block_offsets: OffsetArray,
    threshold: float,
    labels: IndexArray,
) -> None:
    """Merge the labels of similar rows. Rows that already have one label are not compared."""
    for block in range(len(block_offsets) - 1):
        first_row = block_offsets[block]
        for row in range(first_row + 1, block_offsets[block + 1]):
            row_set = values[offsets[row] : offsets[row + 1]]
            for other in range(first_row, row):
                old_label, new_label = labels[row], labels[other]
                if old_label != new_label and _are_similar(
                    row_set, values[offsets[other] : offsets[other + 1]], threshold
                ):
                    for member in range(first_row, row + 1):
                        if labels[member] == old_label:
                            labels[member] = new_label
