"""Ragged arrays: a flat array of items, in which row i is `items[offsets[i] : offsets[i + 1]]`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import Array, BoolArray, IndexArray, OffsetArray


def compute_offsets(lengths: Array) -> OffsetArray:
    """Return the `len(lengths) + 1` offsets of rows with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def get_row_indices(offsets: OffsetArray) -> IndexArray:
    """Return, for each item, the index of its row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def sum_by_row(items: Array, offsets: OffsetArray) -> Array:
    """Return the sum of the integer or boolean `items` of each row."""
    prefix_sums = compute_offsets(items)
    return prefix_sums[offsets[1:]] - prefix_sums[offsets[:-1]]


def select_row_items(rows: IndexArray, offsets: OffsetArray) -> tuple[IndexArray, OffsetArray]:
    """Return the indices of the items of `rows`, and the offsets of `rows` in that selection."""
    lengths = offsets[rows + 1] - offsets[rows]
    selected_offsets = compute_offsets(lengths)
    return np.repeat(offsets[rows] - selected_offsets[:-1], lengths) + np.arange(
        selected_offsets[-1]
    ), selected_offsets


def splice_rows(
    items: Array, offsets: OffsetArray, rows: IndexArray, new_items: Array, new_offsets: OffsetArray
) -> Array:
    """Return `items` with each of the ascending `rows` replaced by a row of `new_items`."""
    kept_starts = [0, *offsets[rows + 1].tolist()]
    kept_ends = [*offsets[rows].tolist(), len(items)]
    bounds = [*new_offsets.tolist(), len(new_items)]
    parts = []
    for index, (start, end) in enumerate(zip(kept_starts, kept_ends, strict=True)):
        parts += [items[start:end], new_items[bounds[index] : bounds[index + 1]]]
    return np.concatenate(parts)


def find_run_offsets(values: Array) -> OffsetArray:
    """Return the offsets of the runs of equal consecutive values."""
    starts = np.flatnonzero(values[1:] != values[:-1]) + 1
    return np.concatenate([[0], starts, [len(values)]]) if len(values) else np.zeros(1, np.int64)


def is_in(values: Array, value_set: Array) -> BoolArray:
    """Like `np.isin`, but with a hash table, which is many times faster on 64-bit hashes."""
    return pc.is_in(pa.array(values), pa.array(value_set)).to_numpy(zero_copy_only=False)
