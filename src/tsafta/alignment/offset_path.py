"""The Viterbi algorithm over row offsets."""

import numpy as np

from tsafta.native.dtypes import Array, FloatArray, IndexArray
from tsafta.native.kernel import compile_kernel


def find_best_path(gains: FloatArray, transition_costs: FloatArray) -> IndexArray:
    """Return the sequence of states with the highest sum of gains minus costs.

    Args:
        gains: Indexed by [row, state].
        transition_costs: Indexed by [state, previous state]. The path starts from state 0.
    """
    totals, previous_states = np.zeros(gains.shape), np.zeros(gains.shape, np.int32)
    totals[0] = gains[0] - transition_costs[:, 0]
    path = np.zeros(len(gains), np.int64)
    _fill_path(gains, transition_costs, totals, previous_states, path)
    return path


@compile_kernel
def _fill_path(
    gains: FloatArray,
    transition_costs: FloatArray,
    totals: FloatArray,
    previous_states: Array,
    path: IndexArray,
) -> None:
    row_count, state_count = gains.shape
    for row in range(1, row_count):
        for state in range(state_count):
            best_total, best_state = -np.inf, 0
            for previous in range(state_count):
                total = totals[row - 1, previous] - transition_costs[state, previous]
                if total > best_total:
                    best_total, best_state = total, previous
            totals[row, state] = best_total + gains[row, state]
            previous_states[row, state] = best_state
    last_row = row_count - 1
    for state in range(state_count):
        if totals[last_row, state] > totals[last_row, path[last_row]]:
            path[last_row] = state
    for row in range(last_row, 0, -1):
        path[row - 1] = previous_states[row, path[row]]
