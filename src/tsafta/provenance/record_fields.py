"""Read provenance fields, such as `url` and `license`, from the records of a batch."""

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.io.text_field import get_nested_field

LICENCE_FIELDS = ("license", "licence")
EMPTY_VALUES = ["", "[]", "{}"]


def find_field(batch: Batch, name: str) -> pa.Array | None:
    """Return the input field `name`, or None. A name such as `metadata.url` is a nested field."""
    column = batch.get_raw_column(name)
    return get_nested_field(batch.fields, name) if column is None else column


def get_field_text(batch: Batch, name: str) -> pa.Array:
    """Return the input field `name` as trimmed strings, with null for missing and empty values.

    The spellings in `LICENCE_FIELDS` are treated as one field.
    """
    values = pa.nulls(len(batch), pa.large_string())
    for spelling in LICENCE_FIELDS if name.lower() in LICENCE_FIELDS else (name,):
        if (column := find_field(batch, spelling)) is not None:
            texts = pc.utf8_trim_whitespace(as_text(column))
            is_empty = pc.is_in(texts, to_large_string(EMPTY_VALUES))
            values = pc.coalesce(values, pc.if_else(is_empty, None, texts))
    return values
