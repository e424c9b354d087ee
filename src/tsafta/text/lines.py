"""Split texts into lines, and join them again without some lines."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import compute_offsets, get_row_indices, sum_by_row
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array


def split_into_lines(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return all lines of all texts, with the same indices as in the texts' scan."""
    return pc.split_pattern(texts, "\n").values


def remove_lines(
    lines: pa.LargeStringArray, offsets: Array, removed_mask: Array
) -> pa.LargeStringArray:
    """Join `lines` into texts, without the removed lines and the empty lines that they orphan.

    Args:
        lines: The result of `split_into_lines`.
        offsets: Text i consists of `lines[offsets[i]:offsets[i + 1]]`.
        removed_mask: True for each line to remove.
    """
    is_empty = pc.equal(pc.binary_length(lines), 0).to_numpy(zero_copy_only=False)
    kept_mask = ~removed_mask & ~is_empty
    rows, line_indices = get_row_indices(offsets), np.arange(len(lines))
    # Keep an empty line if the preceding non-empty line and some later line of its text are kept.
    last_non_empty = np.maximum.accumulate(np.where(is_empty, 0, line_indices))
    kept_offsets = compute_offsets(kept_mask)
    kept_mask |= is_empty & kept_mask[last_non_empty] & (last_non_empty >= offsets[rows])
    kept_mask &= kept_offsets[offsets[rows + 1]] > kept_offsets[line_indices]
    kept_lines = pa.LargeListArray.from_arrays(
        compute_offsets(sum_by_row(kept_mask, offsets)), lines.filter(kept_mask)
    )
    return to_large_string(pc.binary_join(kept_lines, pa.scalar("\n", pa.large_string())))
