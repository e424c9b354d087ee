"""Inference for gradient-boosted trees, stored as complete binary trees."""

from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_unsigned

DEPTH = 4


class TreeEnsemble(NamedTuple):
    """Arrays by [tree, node]. The root is node 1, and node n has the children 2n and 2n + 1."""

    columns: Array
    values: Array  # an inner node's threshold, above which a row goes right; a leaf's logit


def apply_trees(trees: TreeEnsemble, inputs: Array) -> Array:
    """The logit for each row of `inputs`."""
    logits = np.zeros(len(inputs))
    _sum_leaves(trees.columns, trees.values, np.ascontiguousarray(inputs, np.float32), logits)
    return logits


@compile_kernel
def _sum_leaves(columns: Array, values: Array, inputs: Array, logits: Array) -> None:
    for row in range(len(inputs)):
        total = 0.0
        for tree in range(len(columns)):
            node = to_unsigned(1)
            for _ in range(DEPTH):
                node += node + to_unsigned(inputs[row, columns[tree, node]] > values[tree, node])
            total += values[tree, node]
        logits[row] = total
