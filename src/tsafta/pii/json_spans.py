"""Locate the string literals in a column of JSON texts."""

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned

QUOTE, BACKSLASH = b'"\\'


def find_string_bounds(values: pa.LargeStringArray) -> IndexArray:
    """Return the start and end offset of each string and key, for `extract_snippets`."""
    data, offsets = get_buffers(values)
    bounds = np.empty(offsets[-1] - offsets[0], np.int64)  # unused pages stay unmapped
    return bounds[: _find_strings(data, offsets, bounds)]


@compile_kernel
def _find_strings(data: ByteArray, offsets: OffsetArray, bounds: IndexArray) -> int:
    """Scan for unescaped quotes, fill `bounds`, and return the number of bounds."""
    count = 0
    for row in range(len(offsets) - 1):
        offset, end = offsets[row], offsets[row + 1]
        if end - offset > 1 and data[offset] == QUOTE and data[end - 1] == QUOTE:
            bounds[count], bounds[count + 1] = offset + 1, end - 1
            count += 2
            continue
        while offset < end:
            byte = data[to_unsigned(offset)]
            if byte == QUOTE:
                # Both bounds exclude the quote. `count` is even at an opening quote.
                bounds[count] = offset + 1 - count % 2
                count += 1
            offset += 2 if byte == BACKSLASH else 1
        count -= count % 2  # drop an unterminated string
    return count
