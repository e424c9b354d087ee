"""The decoded size of Arrow data, in which dictionaries, views and run ends repeat values."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import is_list
from tsafta.io import limits
from tsafta.native.dtypes import Array

# Maps each index to the decoded bytes of all values before it. Floats, which cannot overflow.
PrefixSum: TypeAlias = Callable[[Array], Array]
VIEW_TYPES = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
OFFSET_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


class ExpansionGuard:
    """Measures the batches of one file without decoding them, and enforces the size limit."""

    def __init__(self, file_name: str, stored_bytes: int) -> None:
        self.file_name = file_name
        self.stored_bytes = stored_bytes
        self.decoded_bytes = 0.0

    def measure_batch(self, batch: pa.RecordBatch) -> PrefixSum:
        """Add a batch to the file's total, and return the prefix sum of its row sizes.

        Raises:
            UsageError: The total exceeds the expansion limit.
        """
        prefix_sum = self._measure_columns(batch.columns)
        self.decoded_bytes += prefix_sum(np.array([batch.num_rows]))[0]
        self.check_size(self.decoded_bytes)
        return prefix_sum

    def check_size(self, decoded_bytes: float) -> None:
        """Raise `UsageError` if `decoded_bytes` exceeds the expansion limit of this file."""
        limits.check_expansion(decoded_bytes, self.stored_bytes, self.file_name)

    def _measure_columns(self, columns: list[pa.Array]) -> PrefixSum:
        prefix_sums = [self._measure_array(column) for column in columns]
        return lambda indices: sum(
            (prefix_sum(indices) for prefix_sum in prefix_sums), indices * 1.0
        )

    def _measure_array(self, array: pa.Array) -> PrefixSum:
        data_type = array.type
        if not len(array):  # it may have no buffers, and Arrow's accessors then crash
            return lambda indices: indices * 0.0
        if isinstance(data_type, pa.BaseExtensionType):
            return self._measure_array(array.storage)
        if pa.types.is_struct(data_type):
            return self._measure_columns([array.field(i) for i in range(data_type.num_fields)])
        if pa.types.is_run_end_encoded(data_type):
            return self._measure_runs(array)
        if pa.types.is_fixed_size_list(data_type):
            items, length = self._measure_array(array.values), data_type.list_size
            start = items(np.array([array.offset * length]))
            return lambda indices: items((indices + array.offset) * length) - start
        if (sizes := self._measure_values(array)) is None:
            width = 1 if pa.types.is_null(data_type) else max(data_type.bit_width // 8, 1)
            return lambda indices: indices * float(width)
        if array.null_count:
            sizes = np.where(np.asarray(array.is_valid()), sizes, 0)
        totals = np.concatenate([[0], np.cumsum(sizes, dtype=np.float64)])
        self.check_size(totals[-1])  # a cast also copies the child values that no row refers to
        return lambda indices: totals.take(indices, mode="clip")

    def _measure_values(self, array: pa.Array) -> Array | None:
        """Return the decoded bytes of each value; None for a fixed-width type."""
        data_type = array.type
        if data_type in OFFSET_TYPES:
            return np.asarray(pc.binary_length(array).fill_null(0))
        if data_type in VIEW_TYPES:  # a view is 16 bytes, and starts with its length
            views = np.frombuffer(array.buffers()[1], "i4", 4 * (array.offset + len(array)))
            return views[4 * array.offset :: 4]
        if pa.types.is_dictionary(data_type):
            return self._measure_ranges(array.dictionary, _to_indices(array.indices), 1)
        if pa.types.is_list_view(data_type) or pa.types.is_large_list_view(data_type):
            starts, lengths = _to_indices(array.offsets), _to_indices(array.sizes)
            return self._measure_ranges(array.values, starts, lengths)
        if is_list(data_type) or pa.types.is_map(data_type):
            offsets = _to_indices(array.offsets)
            return self._measure_ranges(array.values, offsets[:-1], np.diff(offsets))
        if pa.types.is_union(data_type):
            is_dense = data_type.mode == "dense"
            rows = _to_indices(array.offsets) if is_dense else np.arange(len(array))
            return sum(
                self._measure_ranges(array.field(i), rows, _to_indices(array.type_codes) == code)
                for i, code in enumerate(data_type.type_codes)
            ) + np.zeros(len(array))
        return None

    def _measure_ranges(self, array: pa.Array, starts: Array, lengths: Array | int) -> Array:
        prefix_sum = self._measure_array(array)
        return prefix_sum(starts + lengths) - prefix_sum(starts)

    def _measure_runs(self, array: pa.RunEndEncodedArray) -> PrefixSum:
        starts = np.concatenate([[0], _to_indices(array.run_ends)])
        sizes = np.append(self._measure_ranges(array.values, np.arange(len(starts) - 1), 1), 0)
        totals = np.concatenate([[0], np.cumsum(sizes[:-1] * np.diff(starts))])

        def sum_before(indices: Array) -> Array:
            runs = np.searchsorted(starts, indices, "right") - 1
            return totals[runs] + (indices - starts[runs]) * sizes[runs]

        return lambda indices: sum_before(indices + array.offset) - sum_before(array.offset)


def replace_view_types(data_type: pa.DataType) -> pa.DataType:
    """Replace string and binary view types with offset-based types, at any depth.

    Arrow cannot take rows from views, and a slice of them is stored with all of its buffers.
    """
    if pa.types.is_dictionary(data_type):
        value_type = replace_view_types(data_type.value_type)
        return pa.dictionary(data_type.index_type, value_type, data_type.ordered)
    fields = [data_type.field(index) for index in range(data_type.num_fields)]
    replaced = [field.with_type(replace_view_types(field.type)) for field in fields]
    if replaced == fields:
        return VIEW_TYPES.get(data_type, data_type) if not fields else data_type
    if pa.types.is_struct(data_type):
        return pa.struct(replaced)
    if pa.types.is_map(data_type):
        return pa.map_(*replaced[0].type)
    if pa.types.is_fixed_size_list(data_type):
        return pa.list_(replaced[0], data_type.list_size)
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        return pa.large_list(replaced[0])
    return data_type


def _to_indices(array: pa.Array) -> Array:
    return np.asarray(array.fill_null(0), np.int64)
