"""A search for rare patterns, which runs the regular expression only on rows with a rare byte."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import IndexArray

CHUNK_SIZE = 1 << 17  # bytes; the temporary arrays stay in the processor's cache


def find_matching_rows(texts: pa.LargeStringArray, indicators: bytes, pattern: str) -> IndexArray:
    """Return the rows that match the RE2 `pattern`. A match must have one of `indicators`."""
    data, offsets = get_buffers(texts)
    candidate_mask = np.zeros(len(texts), bool)
    for start in range(offsets[0], offsets[-1], CHUNK_SIZE):
        chunk = data[start : min(start + CHUNK_SIZE, offsets[-1])]
        is_indicator = chunk == indicators[0]
        for indicator in indicators[1:]:
            is_indicator |= chunk == indicator
        positions = start + np.flatnonzero(is_indicator)
        candidate_mask[np.searchsorted(offsets, positions, side="right") - 1] = True
    if not len(rows := np.flatnonzero(candidate_mask)):
        return rows
    return rows[np.asarray(pc.match_substring_regex(texts.take(rows), pattern))]
