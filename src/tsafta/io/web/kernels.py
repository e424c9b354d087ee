"""Kernels of main-text extraction: passes over the element tree, and decision tree inference."""

import numpy as np

from tsafta.native.kernel import compile_kernel, to_unsigned

MAX_TREE_DEPTH = 5


@compile_kernel
def compute_block_ranges(parents: np.ndarray, elements: np.ndarray) -> np.ndarray:
    """Return the first block and the end block of each element's subtree, as two rows."""
    ranges = np.zeros((2, len(parents)), np.int64)
    for block in range(len(elements)):
        element = elements[block]
        while ranges[1, element] == 0:
            ranges[0, element], ranges[1, element] = block, block + 1
            element = parents[element]
        ranges[1, elements[block]] = block + 1
    for element in range(len(parents) - 1, 0, -1):
        ranges[1, parents[element]] = max(ranges[1, parents[element]], ranges[1, element])
    return ranges


@compile_kernel
def inherit_values(parents: np.ndarray, values: np.ndarray) -> None:
    """Replace each negative value in an element's row by that of its parent, top down."""
    for element in range(1, len(parents)):
        for column in range(values.shape[1]):
            if values[element, column] < 0:
                values[element, column] = values[parents[element], column]


@compile_kernel
def hash_paths(parents: np.ndarray, tag_codes: np.ndarray) -> np.ndarray:
    """Hash the sequence of tags from the root to each element."""
    hashes = np.zeros(len(parents), np.int64)
    for element in range(1, len(parents)):
        hashes[element] = (hashes[parents[element]] * 1021 + tag_codes[element] + 1) % (2**50 - 27)
    return hashes


@compile_kernel
def sum_trees(
    features: np.ndarray,
    roots: np.ndarray,
    split_features: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    """Sum the leaf values for each column of `features`.

    A leaf is its own child, so every block takes `MAX_TREE_DEPTH` steps without a branch.
    """
    block_count = features.shape[1]
    sums = np.zeros(block_count, np.float64)
    nodes = np.zeros(block_count, np.uint32)
    for root in roots:
        for block in range(block_count):
            nodes[block] = root
        for _ in range(MAX_TREE_DEPTH):
            for block in range(block_count):
                node = nodes[block]
                is_right = features[split_features[node], block] > thresholds[node]
                nodes[block] = children[node, to_unsigned(is_right)]
        for block in range(block_count):
            sums[block] += values[nodes[block]]
    return sums
