"""Read models of format 1: a NumPy archive of compressed arrays, with one table for each script."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.langid.table import CONSTANT_COUNT, Table
from tsafta.native.dtypes import Array, ByteArray


def read_header(path: Path) -> dict[str, Any]:
    """Return the JSON header of the archive."""
    with path.open("rb") as file, np.load(file) as archive:
        return json.loads(archive["header"].tobytes())


def read_tables(path: Path) -> dict[str, list[Table]]:
    """Decompress all tables. See `Model.tables`."""
    header, tables = read_header(path), {}
    with path.open("rb") as file, np.load(file) as archive:
        for script, labels in header["columns"].items():
            bucket_sizes, entries, dense_rows = (
                _decompress_array(archive[name], header["sizes"][name], dtype)
                for name, dtype in (
                    (f"{script}.buckets", np.uint16),
                    (f"{script}.entries", np.uint32),
                    (f"{script}.shared", np.int8),
                )
            )
            constants = np.array(header["constants"][script], np.int32)
            arrays = (
                np.pad(constants, ((0, CONSTANT_COUNT - len(constants)), (0, 0))),
                np.pad(bucket_sizes.cumsum(dtype=np.uint32), (1, 0)),
                entries,
                dense_rows.reshape(-1, constants.shape[1]),
            )
            for array in arrays:  # as if memory-mapped, or Numba would compile its kernel again
                array.flags.writeable = False
            tables[script] = [Table(tuple(labels), *arrays)]
    return tables


def _decompress_array(data: ByteArray, size: int, dtype: type) -> Array:
    """Invert zstd and a byte shuffle (all first bytes, then all second bytes)."""
    values: Array = np.empty(size, dtype)
    planes = np.frombuffer(pa.decompress(data, values.nbytes, "zstd"), np.uint8)
    for index, plane in enumerate(planes.reshape(values.itemsize, -1)):
        values.view(np.uint8)[index :: values.itemsize] = plane
    return values
