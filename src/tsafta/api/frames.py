"""Adapters between a caller's table type and Arrow. A library is imported only if it is used."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.errors import UsageError

# Links each output record to its input row. The suffix keeps `privacy` from masking the number.
ROW_FIELD = "__tsafta_row_id"


class ArrowAdapter:
    """Converts an Arrow table. The base class of the other adapters."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def to_input(self) -> Any:
        """Return the records for a job, with `ROW_FIELD`."""
        table = self.to_arrow()
        return table.append_column(ROW_FIELD, pa.array(np.arange(len(table))))

    def to_arrow(self) -> pa.Table:
        return pa.table(self.frame)

    def from_output(self, table: pa.Table, rows: pa.Array) -> Any:
        """Convert output records, which came from the input's `rows`, to the input's type."""
        return table


class PolarsAdapter(ArrowAdapter):
    def to_arrow(self) -> pa.Table:
        return self.frame.lazy().collect().to_arrow()

    def from_output(self, table: pa.Table, rows: pa.Array) -> Any:
        import polars

        frame = polars.DataFrame(table)
        return frame.lazy() if isinstance(self.frame, polars.LazyFrame) else frame


class PandasAdapter(ArrowAdapter):
    """Keeps the index, and each dtype that can hold the output's values."""

    def to_input(self) -> Any:
        return self.frame.reset_index(drop=True).assign(**{ROW_FIELD: np.arange(len(self.frame))})

    def from_output(self, table: pa.Table, rows: pa.Array) -> Any:
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        frame.index = self.frame.index[rows.to_numpy()]
        for name, dtype in self.frame.dtypes.items():
            if name in frame and dtype != frame[name].dtype:
                with suppress(TypeError, ValueError):
                    converted = frame[name].astype(dtype)
                    # A categorical dtype turns an edited value into NaN.
                    if converted.isna().equals(frame[name].isna()):
                        frame[name] = converted
        return frame


class DatasetAdapter(ArrowAdapter):
    """Keeps the features of a Hugging Face dataset, such as `ClassLabel`."""

    def to_arrow(self) -> pa.Table:
        return self.frame.with_format("arrow")[:]

    def from_output(self, table: pa.Table, rows: pa.Array) -> Any:
        import datasets

        features = datasets.Features.from_arrow_schema(table.schema.remove_metadata())
        for field in self.frame.features.arrow_schema:
            if field.name in features and table.schema.field(field.name).type == field.type:
                features[field.name] = self.frame.features[field.name]
        return datasets.Dataset(table, info=datasets.DatasetInfo(features=features))


class RecordsAdapter(ArrowAdapter):
    """Converts a list of dicts or of strings."""

    def to_input(self) -> Any:
        return [
            {**(record if isinstance(record, Mapping) else {"text": record}), ROW_FIELD: row}
            for row, record in enumerate(self.frame)
        ]

    def from_output(self, table: pa.Table, rows: pa.Array) -> Any:
        return table.to_pylist()


def create_adapter(frame: Any) -> ArrowAdapter:
    """Choose the adapter for `frame` by duck typing.

    Raises:
        UsageError: `frame` is not a supported table.
    """
    if isinstance(frame, list):
        return RecordsAdapter(frame)
    if hasattr(frame, "itertuples"):
        return PandasAdapter(frame)
    if hasattr(frame, "collect_schema"):
        return PolarsAdapter(frame)
    if hasattr(frame, "features") and hasattr(frame, "num_rows"):
        return DatasetAdapter(frame)
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return ArrowAdapter(frame)
    raise UsageError(
        "frame must be a pandas or Polars frame, an Arrow table, one split of a Hugging Face "
        f"dataset or a list of dicts, got {type(frame).__name__}."
    )
