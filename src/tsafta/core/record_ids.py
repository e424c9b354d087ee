"""Record ids: a record's own, or else its file name and record number."""

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, take_rows, to_json_column
from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.native.dtypes import IndexArray


def get_record_ids(batch: Batch, rows: IndexArray) -> pa.Array:
    """Return the id of each of `rows`. A missing, null or empty id gets the default."""
    id_column = batch.get_raw_column("id")
    if id_column is None:
        return build_default_ids(batch, rows).cast(pa.string())
    ids = take_rows(id_column, rows)
    json_ids = as_json(ids)
    is_missing = pc.or_(pc.is_in(json_ids, to_large_string(["null", '""'])), json_ids.is_null())
    if not is_missing.true_count:
        return ids
    return to_json_column(pc.if_else(is_missing, as_json(build_default_ids(batch, rows)), json_ids))


def build_default_ids(batch: Batch, rows: IndexArray) -> pa.LargeStringArray:
    """Return `<file>:<record number>` for each of `rows`."""
    assert batch.record_numbers is not None
    file_names = to_large_string(batch.get_output_files()).take(batch.file_index[rows])
    return concat_strings(file_names, ":", to_large_string(pa.array(batch.record_numbers[rows])))
