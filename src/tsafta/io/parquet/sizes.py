"""Memory-safe batch sizes for a Parquet row group.

The footer counts a repeated value once, so its sizes do not bound the memory of a batch.
"""

from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsafta.io import limits
from tsafta.io.decoded_size import ExpansionGuard

MAX_BATCH_BYTES = 256 << 20
MAX_BATCH_ROWS = 2048
MIN_UNSCANNED_BATCH_ROWS = 64
VALUE_BYTES = 8  # of a number, or of a string's offset


def compute_max_batch_rows(
    stream: IO[bytes], metadata: pq.FileMetaData, group: int, guard: ExpansionGuard
) -> int:
    """Return how many rows of a row group decode to about `MAX_BATCH_BYTES` at most.

    Args:
        stream: The open file, from which dictionaries and their indices may be read.
        metadata: The file's footer.
        group: The index of the row group.
        guard: Counts the scanned columns of all row groups.

    Raises:
        UsageError: The row group exceeds the expansion limit, or a row the record limit.
    """
    row_group = metadata.row_group(group)
    row_count = max(row_group.num_rows, 1)
    guard.check_size(max(row_group.total_byte_size, row_count))
    row_bytes = 1.0
    for index in range(row_group.num_columns):
        chunk, column = row_group.column(index), metadata.schema.column(index)
        stored_bytes, value_count = chunk.total_uncompressed_size, chunk.num_values
        mean_bytes = max(stored_bytes, value_count * max(column.length, VALUE_BYTES)) / row_count
        limits.check_record_size(int(mean_bytes), guard.file_name)
        if column.max_repetition_level:
            guard.check_size(value_count * VALUE_BYTES)
        is_prefix_encoded = "DELTA_BYTE_ARRAY" in chunk.encodings
        has_dictionary = any(name.endswith("_DICTIONARY") for name in chunk.encodings)
        worst_case_bytes = stored_bytes * value_count
        if column.physical_type != "BYTE_ARRAY" or not (has_dictionary or is_prefix_encoded):
            row_bytes += mean_bytes
        elif worst_case_bytes <= MAX_BATCH_BYTES:
            row_bytes += worst_case_bytes / row_count
        elif is_prefix_encoded or column.logical_type.type == "JSON":
            # Arrow cannot read these as dictionaries.
            row_bytes += min(stored_bytes, MAX_BATCH_BYTES / MIN_UNSCANNED_BATCH_ROWS)
        elif (
            value_count == row_count <= MAX_BATCH_ROWS
            and worst_case_bytes <= limits.MAX_EXPANSION_RATIO * guard.stored_bytes
        ):
            # With so few rows the dictionary is the entire column; a scan would read it twice.
            row_bytes += stored_bytes
        else:
            file = pq.ParquetFile(
                stream,
                metadata=metadata,
                read_dictionary=[index],
                buffer_size=1 << 20,
                pre_buffer=False,
            )
            row_bytes += _scan_largest_row(file, group, index, guard)
    return int(np.clip(MAX_BATCH_BYTES // row_bytes, 1, MAX_BATCH_ROWS))


def _scan_largest_row(file: pq.ParquetFile, group: int, column: int, guard: ExpansionGuard) -> int:
    """Return the decoded size of the largest row in a column's dictionary-encoded pages."""
    largest, dictionary_length = 0, None
    for batch in file.reader.iter_batches(MAX_BATCH_ROWS, [group], [column], use_threads=False):
        offsets = guard.measure_batch(batch)(np.arange(batch.num_rows + 1))
        largest = max(largest, int(np.diff(offsets).max(initial=0)))
        limits.check_record_size(largest, guard.file_name)
        length = _get_dictionary_length(batch.column(0))
        if dictionary_length and length > dictionary_length:
            break  # the writer fell back to plain pages, whose values Arrow appends
        dictionary_length = length
    return largest


def _get_dictionary_length(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return len(array.dictionary)
    if not array.type.num_fields:
        return 0
    is_struct = pa.types.is_struct(array.type)
    return _get_dictionary_length(array.field(0) if is_struct else array.values)
