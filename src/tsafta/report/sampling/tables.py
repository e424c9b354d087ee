"""The Arrow tables in which a shard stores its sampled records. Their texts are not yet masked."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text, combine_chunks
from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.core.batch import Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.native.dtypes import Array, BoolArray, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.report.sampling.groups import Group, get_cluster_sizes
from tsafta.steps.labels.matching import find_record_sites
from tsafta.text.snippets import extract_snippets

MAX_TEXT_LENGTH = 20_000  # in characters; longer texts are truncated
SCORE_PREFIX = "score/"  # of the columns that hold scores


def build_sample_table(
    batch: Batch,
    groups: Sequence[Group],
    findings: pa.Table,
    scores: Mapping[str, Array],
    conflict_keys: pa.Array,
) -> pa.Table:
    """Build one row for each member of each group, with everything that an example shows.

    The column `final-N` holds text N of a kept record, and `original-N` holds it as it was read,
    for a record that is removed or is the example of an edit.
    """
    rows = np.concatenate([group.rows for group in groups])
    group_indices = np.repeat(np.arange(len(groups)), [len(group.rows) for group in groups])
    edit_mask = np.array([group.name.startswith("edited/") for group in groups])[group_indices]
    distinct_rows, inverse_indices = np.unique(rows, return_inverse=True)
    kept_mask = batch.kept_mask[rows]
    columns = {
        "group": pa.array([group.name for group in groups]).take(group_indices),
        "priority": np.concatenate([group.priorities for group in groups]),
        "record_index": batch.first_record + rows,
        "id": as_text(get_record_ids(batch, distinct_rows)).take(inverse_indices),
        "site": find_record_sites(batch, distinct_rows).take(inverse_indices),
        "conflict_key": conflict_keys.take(rows),
        "is_kept": kept_mask,
        "cluster_size": get_cluster_sizes(batch)[rows],
        "findings": _list_findings(findings, distinct_rows, len(batch)).take(inverse_indices),
        "edits": _list_edits(batch, rows),
        **{SCORE_PREFIX + name: values[rows] for name, values in scores.items()},
    }
    for index, text in enumerate(batch.texts):
        columns[f"final-{index}"] = _take_truncated(text.array, rows, kept_mask)
        columns[f"original-{index}"] = _take_truncated(text.original, rows, ~kept_mask | edit_mask)
    for name in ("raw", "duplicate_of", "language"):
        if name in batch.annotations:
            columns[name] = _truncate_texts(as_text(batch.annotations[name].values.take(rows)))
        else:
            columns[name] = pa.nulls(len(rows), pa.large_string())
    for name in ("spans", "markers"):
        if name in batch.annotations:
            columns[name] = batch.annotations[name].values.take(rows)
    return pa.table(columns)


def build_representative_table(batch: Batch, conflict_keys: pa.Array) -> pa.Table:
    """List the kept records that the example of any shard may refer to.

    A record that has duplicates is listed by its id, and a conflicting pair by its conflict key.
    """
    representative_rows = np.flatnonzero(batch.kept_mask & (get_cluster_sizes(batch) > 1))
    ids = to_large_string(as_text(get_record_ids(batch, representative_rows)))
    rows = np.append(representative_rows, np.flatnonzero(conflict_keys.is_valid()))
    texts = {
        f"final-{index}": _truncate_texts(text.array.take(rows))
        for index, text in enumerate(batch.texts)
    }
    return pa.table({"id": pa.concat_arrays([ids, conflict_keys.drop_null()]), **texts})


def _take_truncated(
    texts: pa.LargeStringArray, rows: IndexArray, selected_mask: BoolArray
) -> pa.LargeStringArray:
    """Take `rows`, with nulls outside `selected_mask`.

    A huge text can be in several groups, so it is truncated before it is repeated.
    """
    distinct_rows = np.unique(rows[selected_mask])
    indices = pa.array(distinct_rows.searchsorted(rows), mask=~selected_mask)
    return _truncate_texts(texts.take(distinct_rows)).take(indices)


def _truncate_texts(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    data, offsets = get_buffers(texts)
    if np.diff(offsets).max(initial=0) <= MAX_TEXT_LENGTH:
        return texts
    bounds = np.repeat(offsets, 2)[1:-1]
    _truncate_bounds(data, bounds)
    return pc.if_else(texts.is_valid(), extract_snippets(texts, bounds), None)


@compile_kernel
def _truncate_bounds(data: ByteArray, bounds: OffsetArray) -> None:
    """Limit each (start, end) pair in `bounds` to `MAX_TEXT_LENGTH` characters, in place.

    Each iteration advances one byte for each missing character, and counts the UTF-8 lead bytes
    in a loop that vectorizes. Arrow's slicing decodes one character at a time.
    """
    for index in range(0, len(bounds), 2):
        offset, end, missing_count = bounds[index], bounds[index + 1], MAX_TEXT_LENGTH
        while missing_count and offset + missing_count < end:
            character_count = 0
            for byte_offset in range(offset + 1, offset + missing_count + 1):
                character_count += data[to_unsigned(byte_offset)] & 0xC0 != 0x80
            offset, missing_count = offset + missing_count, missing_count - character_count
        bounds[index + 1] = end if missing_count else offset


def _list_findings(findings: pa.Table, rows: IndexArray, row_count: int) -> pa.Array:
    """Return a list of findings for each of `rows`, which are distinct and ascending."""
    selected_mask = np.zeros(row_count, bool)
    selected_mask[rows] = True
    finding_rows = findings["row"].to_numpy()
    indices = np.flatnonzero(selected_mask[finding_rows])
    indices = indices[np.argsort(finding_rows[indices], kind="stable")]
    counts = np.bincount(np.searchsorted(rows, finding_rows[indices]), minlength=len(rows))
    structs = findings.drop_columns("row").take(indices).to_struct_array()
    return pa.ListArray.from_arrays(compute_offsets(counts), combine_chunks(structs))


def _list_edits(batch: Batch, rows: IndexArray) -> pa.Array:
    """Return a sorted list of edit codes for each of `rows`."""
    codes = sorted(batch.edits)
    edit_matrix = np.zeros((len(rows), len(codes)), bool)
    for index, code in enumerate(codes):
        edit_matrix[:, index] = batch.edits[code][rows]
    values = pa.array(codes, pa.string()).take(np.nonzero(edit_matrix)[1])
    return pa.ListArray.from_arrays(compute_offsets(edit_matrix.sum(axis=1)), values)
