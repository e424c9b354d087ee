"""Findings: the evidence for each removal and flag, as an Arrow table."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import IndexArray


class Highlight(NamedTuple):
    """A word or phrase that caused a finding. The report marks its occurrences in the text."""

    text_index: int  # in `Batch.texts`
    term: str


HIGHLIGHTS_TYPE = pa.list_(pa.struct({"text_index": pa.int32(), "term": pa.string()}))
FINDING_SCHEMA = pa.schema(
    {
        "row": pa.int64(),
        "code": pa.string(),
        "value": pa.float64(),
        "limit": pa.float64(),
        "detail": pa.string(),
        "removes": pa.bool_(),
        "highlights": HIGHLIGHTS_TYPE,  # not written to the output
    }
)


def build_findings(rows: IndexArray, highlights: Any = None, **evidence: Any) -> pa.Table:
    """Build one finding for each of `rows`.

    Args:
        rows: Row indices in the batch.
        highlights: For each row a list of `Highlight`, or an Arrow array of `HIGHLIGHTS_TYPE`.
        **evidence: Every other column of `FINDING_SCHEMA`, as a scalar or one value for each row.
    """
    columns = {"row": pa.array(rows, pa.int64())}
    for name, values in evidence.items():
        data_type = FINDING_SCHEMA.field(name).type
        if values is None or np.isscalar(values):
            columns[name] = pa.repeat(pa.scalar(values).cast(data_type), len(rows))
        else:
            columns[name] = pa.array(values).cast(data_type)
    if highlights is None:
        highlights = pa.nulls(len(rows), HIGHLIGHTS_TYPE)
    columns["highlights"] = pa.array(highlights, HIGHLIGHTS_TYPE)
    return pa.table(columns, schema=FINDING_SCHEMA)
