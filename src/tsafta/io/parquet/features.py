"""The fields of a Parquet file, in the form of a Hugging Face dataset card."""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

# Arrow's names of types, where `datasets` has others.
DTYPE_NAMES = {
    "large_string": "string",
    "halffloat": "float16",
    "float": "float32",
    "double": "float64",
    "date32[day]": "date32",
}


def read_features(content: bytes) -> list[dict[str, Any]]:
    """Return the features of the Parquet file `content`."""
    return _list_features(pq.read_schema(pa.BufferReader(content)))


def _list_features(fields: Any) -> list[dict[str, Any]]:
    return [{"name": field.name, **_build_feature(field.type)} for field in fields]


def _build_feature(data_type: pa.DataType) -> dict[str, Any]:
    if pa.types.is_struct(data_type):
        return {"struct": _list_features(data_type)}
    if pa.types.is_dictionary(data_type):
        return _build_feature(data_type.value_type)
    if isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return {"list": _build_feature(data_type.value_type)}
    return {"dtype": DTYPE_NAMES.get(str(data_type), str(data_type))}
