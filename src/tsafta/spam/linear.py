"""Linear models over hashed features: three outputs share one table lookup per feature."""

from typing import NamedTuple

import numpy as np

from tsafta.arrow.ragged import compute_offsets, find_run_offsets, get_row_indices
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.spam.text_features import HashedFeatures

OUTPUT_COUNT = 3
# Added to a row's feature count in the normalisation, so that a short row scores nearer to 0.
PRIOR_FEATURE_COUNT = 30
EPOCH_COUNT = 3


class LinearTable(NamedTuple):
    """An entry is a fingerprint byte (0 if empty) and one signed byte per output.

    The high bits of a feature's hash select the entry. The fingerprint makes an unknown feature,
    and so an unknown language, score 0 instead of another feature's weight.
    """

    entries: Array
    scales: Array


class LinearScores(NamedTuple):
    logits: Array  # [row, output]
    coverage: Array  # the fraction of a row's features that the table holds


def apply_linear_table(table: LinearTable, features: HashedFeatures) -> LinearScores:
    sums = np.zeros((len(features.offsets) - 1, OUTPUT_COUNT + 1), np.int64)
    _sum_weights(table.entries, features.hashes, features.offsets, sums)
    counts = np.diff(features.offsets)
    logits = sums[:, 1:] * table.scales / np.sqrt(counts + PRIOR_FEATURE_COUNT)[:, None]
    return LinearScores(logits, sums[:, 0] / np.maximum(counts, 1))


def count_feature_groups(features: HashedFeatures, groups: Array) -> tuple[Array, Array]:
    """The distinct hashes in ascending order, and the number of groups in which each occurs.

    Args:
        features: Of all rows.
        groups: For each row, an integer such as the index of its site; negative to skip the row.
    """
    owners = groups[get_row_indices(features.offsets)]
    pairs = (features.hashes.astype(np.uint64) << to_unsigned(32) | owners.astype(np.uint32))[
        owners >= 0
    ]
    pairs.sort()
    hashes = (pairs[find_run_offsets(pairs)[:-1]] >> to_unsigned(32)).astype(np.uint32)
    offsets = find_run_offsets(hashes)
    return hashes[offsets[:-1]], np.diff(offsets)


class LinearTrainer:
    """Fits the outputs of a `LinearTable` one at a time, by logistic regression with AdaGrad."""

    def __init__(self, features: HashedFeatures, vocabulary: Array, entry_count: int) -> None:
        """Of the hashes in `vocabulary` that select one entry, the earliest gets it."""
        self._entry_count = entry_count
        slots, first_indices = np.unique(self.find_slots(vocabulary), return_index=True)
        self._entries = np.zeros((entry_count, OUTPUT_COUNT + 1), np.uint8)
        self._entries[slots, 0] = _get_fingerprints(vocabulary[first_indices])
        self._scales = np.zeros(OUTPUT_COUNT)
        slots = self.find_slots(features.hashes)
        is_known = self._entries[slots, 0] == _get_fingerprints(features.hashes)
        self._slots, self._offsets = slots[is_known], compute_offsets(is_known)[features.offsets]
        self._norms = 1 / np.sqrt(np.diff(features.offsets) + PRIOR_FEATURE_COUNT)

    def find_slots(self, hashes: Array) -> Array:
        return hashes // np.uint32((1 << 32) // self._entry_count)

    def fit_output(
        self,
        output: int,
        targets: Array,
        row_weights: Array,
        base_logits: Array,
        learning_rate: float = 0.4,
        slot_mask: Array | None = None,
    ) -> None:
        """Fit weights whose score, added to `base_logits`, predicts `targets` (0 to 1).

        Rows with a weight of 0 are skipped. Entries where `slot_mask` is false keep a weight of 0.
        """
        random, rows = np.random.default_rng(0), np.flatnonzero(row_weights)
        order = np.concatenate([random.permutation(rows) for _ in range(EPOCH_COUNT)])
        state = np.zeros((self._entry_count, 2), np.float32)
        state[:, 1] = 1e-5 if slot_mask is None else np.where(slot_mask, 1e-5, np.inf)
        columns = np.column_stack([targets, row_weights, base_logits, self._norms])
        _run_adagrad(self._slots, self._offsets, order, columns, learning_rate, state)
        self._scales[output] = scale = max(float(np.abs(state[:, 0]).max()), 1e-6) / 127
        self._entries[:, output + 1] = np.rint(state[:, 0] / scale).astype(np.int8).view(np.uint8)

    def build_table(self) -> LinearTable:
        return LinearTable(self._entries.view("<u4").ravel().copy(), self._scales.copy())


def _get_fingerprints(hashes: Array) -> Array:
    return np.maximum(hashes.astype(np.uint8), 1)


@compile_kernel
def _sum_weights(entries: Array, hashes: Array, offsets: Array, sums: Array) -> None:
    entry_count = to_unsigned(len(entries))
    for row in range(len(offsets) - 1):
        known = first = second = third = 0
        for index in range(offsets[row], offsets[row + 1]):
            value = to_unsigned(hashes[to_unsigned(index)])
            entry = to_signed(entries[value * entry_count >> to_unsigned(32)])
            is_known = to_signed(entry & 0xFF == max(to_signed(value) & 0xFF, 1))
            entry &= -is_known
            known += is_known
            first += entry << 48 >> 56
            second += entry << 40 >> 56
            third += entry << 32 >> 56
        sums[row, 0], sums[row, 1], sums[row, 2], sums[row, 3] = known, first, second, third


@compile_kernel
def _run_adagrad(
    slots: Array, offsets: Array, order: Array, columns: Array, learning_rate: float, state: Array
) -> None:
    """`state` holds each slot's weight and its sum of squared gradients."""
    for row in order:
        target, row_weight = columns[row, 0], columns[row, 1]
        base_logit, norm = columns[row, 2], columns[row, 3]
        total = 0.0
        for index in range(offsets[row], offsets[row + 1]):
            total += state[slots[index], 0]
        error = 1 / (1 + np.exp(-total * norm - base_logit)) - target
        gradient = np.float32(error * row_weight * norm)
        step = np.float32(learning_rate) * gradient
        for index in range(offsets[row], offsets[row + 1]):
            slot = slots[index]
            state[slot, 1] += gradient * gradient
            state[slot, 0] -= step / np.sqrt(state[slot, 1])
