"""In-memory input, serialized as a stream of JSON Lines or Arrow IPC.

Data frames and datasets are recognized by duck typing, so their libraries are not imported.
"""

import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
import pyarrow as pa

from tsafta.errors import UsageError
from tsafta.io.sources.streams import BLOCK_BYTES

BATCH_ROWS = 1024


def encode_json_value(value: Any) -> bytes:
    """Encode any Python value as JSON."""
    try:
        return _ENCODER.encode(value)
    except (UnicodeEncodeError, TypeError):  # a lone surrogate, or a key such as None
        return json.dumps(value, default=str, skipkeys=True).encode()


def is_table(data: Any) -> bool:
    """Return whether `data` is a mapping, a data frame or an Arrow object with a schema."""
    return isinstance(data, Mapping) or is_frame(data) or hasattr(data, "schema")


def is_frame(data: Any) -> bool:
    """Return whether `data` is a Polars, pandas, Hugging Face or Arrow table, never a record."""
    attributes = ("collect_schema", "itertuples", "with_format", "num_rows")
    return any(hasattr(data, attribute) for attribute in attributes)


def serialize_table(data: Any) -> Iterator[bytes]:
    """Serialize a table as Arrow IPC, or as JSON Lines if its values have no Arrow type."""
    if isinstance(data, Mapping) and len(data) == 1 and is_frame(*data.values()):
        (data,) = data.values()  # a dataset's only split
    if isinstance(data, Mapping):
        return serialize_records(_convert_mapping(data))
    if hasattr(data, "with_format"):  # Hugging Face; a streamed dataset may not know its types
        if not hasattr(data, "num_rows"):
            return serialize_records(data)
        tables = data.with_format("arrow").iter(BATCH_ROWS)
        return _serialize_batches(batch for table in tables for batch in table.to_batches())
    if hasattr(data, "collect_schema"):  # Polars
        data = data.lazy().collect().to_arrow()
    elif hasattr(data, "itertuples"):  # pandas
        data = data.reset_index(drop=not any(data.index.names))
        try:
            data = pa.Table.from_pandas(data, preserve_index=False)
        except (pa.ArrowException, ValueError, OverflowError):
            return serialize_records(
                data.astype(object).where(data.notna(), None).to_dict("records")
            )
    return _serialize_batches(pa.RecordBatchReader.from_stream(data))


def serialize_records(records: Iterable[Any]) -> Iterator[bytes]:
    """Serialize records as JSON Lines. A string is a text, and a 2-tuple is a pair."""
    block = bytearray()
    for record in records:
        # pandas represents a missing text as the float NaN.
        if record is None or isinstance(record, str | float | pa.StringScalar):
            record = {"text": record}
        elif isinstance(record, tuple) and hasattr(record, "_asdict"):
            record = record._asdict()
        elif isinstance(record, tuple | list) and len(record) == 2:
            record = {"source": record[0], "target": record[1]}
        try:
            block += encode_json_value(record) + b"\n"
        except (RecursionError, ValueError) as error:
            raise UsageError(
                "A record has a circular reference, or is nested too deeply."
            ) from error
        if len(block) >= BLOCK_BYTES // 16:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _convert_mapping(mapping: Mapping[str, Any]) -> Iterable[Any]:
    """Interpret a mapping as columns if all its values are lists, and otherwise as one record."""
    values = list(mapping.values())
    if any(hasattr(value, "with_format") for value in values):
        raise UsageError(f"Choose one split of the dataset: {', '.join(mapping)}.")
    if not all(isinstance(value, list | tuple) for value in values):
        return [mapping]
    if len(set(map(len, values))) > 1:
        raise UsageError("The columns of the input differ in length.")
    return (dict(zip(mapping, row, strict=True)) for row in zip(*values, strict=True))


def _serialize_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    sink, writer = io.BytesIO(), None
    for batch in batches:
        writer = writer or pa.ipc.new_stream(sink, batch.schema)
        for start in range(0, batch.num_rows, BATCH_ROWS):
            writer.write_batch(batch[start : start + BATCH_ROWS])
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()


def _convert_to_builtin(value: Any) -> Any:
    """Convert a value that msgspec cannot encode to one that it can."""
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    for method in ("tolist", "as_py", "isoformat"):  # NumPy, Arrow, pandas
        if hasattr(value, method):
            return getattr(value, method)()
    return str(value)


_ENCODER = msgspec.json.Encoder(enc_hook=_convert_to_builtin, decimal_format="number")
