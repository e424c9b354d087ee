"""String columns in the layout that kernels read, and zero-copy access to their buffers."""

from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import BoolArray, ByteArray, OffsetArray


def to_large_string(texts: Any) -> pa.LargeStringArray:
    """Convert a list or any Arrow column to `large_string`, the layout that kernels read."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    if isinstance(texts, pa.Array):
        return texts.cast(pa.large_string())
    return pa.array(texts, pa.large_string())


def get_buffers(texts: pa.LargeStringArray) -> tuple[ByteArray, OffsetArray]:
    """Return read-only views of a column's UTF-8 data and of its offsets into that data."""
    _, offsets, data = texts.buffers()
    utf8 = np.frombuffer(data or b"", np.uint8)
    starts = np.frombuffer(offsets or bytes(8), np.int64, len(texts) + 1, 8 * texts.offset)
    # Numba compiles a kernel again for each mix of writable and read-only arguments.
    utf8.flags.writeable = starts.flags.writeable = False
    return utf8, starts


def from_buffers(
    data: ByteArray, offsets: OffsetArray, valid: BoolArray | None = None
) -> pa.LargeStringArray:
    """Wrap UTF-8 data and offsets as a column without copying. Null where `valid` is false."""
    bitmap = None if valid is None or valid.all() else pa.array(valid).buffers()[1]
    return pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data), bitmap
    )
