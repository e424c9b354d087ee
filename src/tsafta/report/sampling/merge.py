"""Tree reduction of the shards' samples, so that the driver reads a bounded number of files."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.core.catalog import Catalog
from tsafta.report.sampling.groups import Group, select_bottom_k
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

# In the work directory, with one file for each shard.
SAMPLE_DIRECTORY = "report-samples"
REPRESENTATIVE_DIRECTORY = "report-representatives"
MAX_FILES_PER_TASK = 64
MAX_ROWS_PER_ID = 5  # the translations to show of one source; two detect a repeated id

Reducer = Callable[[pa.Table], pa.Table]


def build_merge_stages(storage: Storage, shard_count: int, catalog: Catalog) -> Iterator[Stage]:
    """Yield merge rounds until at most `MAX_FILES_PER_TASK` files of each kind remain."""
    if shard_count > MAX_FILES_PER_TASK:
        select_samples = partial(_select_samples, catalog)
        yield from _build_rounds(storage, SAMPLE_DIRECTORY, shard_count, select_samples)
        samples = _load_last_round(storage, SAMPLE_DIRECTORY, shard_count, select_samples)
        reducer = _build_representative_reducer(samples)
        yield from _build_rounds(storage, REPRESENTATIVE_DIRECTORY, shard_count, reducer)


def load_samples(storage: Storage, shard_count: int, catalog: Catalog) -> tuple[pa.Table, pa.Table]:
    """Return the sampled records, and the representatives of the duplicates among them."""
    select_samples = partial(_select_samples, catalog)
    samples = _load_last_round(storage, SAMPLE_DIRECTORY, shard_count, select_samples)
    reducer = _build_representative_reducer(samples)
    return samples, _load_last_round(storage, REPRESENTATIVE_DIRECTORY, shard_count, reducer)


def _build_rounds(
    storage: Storage, directory: str, file_count: int, reducer: Reducer
) -> Iterator[Stage]:
    while file_count > MAX_FILES_PER_TASK:
        file_ranges = [
            range(start, min(start + MAX_FILES_PER_TASK, file_count))
            for start in range(0, file_count, MAX_FILES_PER_TASK)
        ]
        merge_files = partial(_merge_files, storage, directory, reducer)
        yield Stage(directory, "Sampling examples", merge_files, file_ranges)
        directory, file_count = f"{directory}-merged", len(file_ranges)


def _load_last_round(
    storage: Storage, directory: str, file_count: int, reducer: Reducer
) -> pa.Table:
    while file_count > MAX_FILES_PER_TASK:
        directory, file_count = f"{directory}-merged", ceil(file_count / MAX_FILES_PER_TASK)
    return reducer(_read_files(storage, directory, range(file_count)))


def _merge_files(
    storage: Storage, directory: str, reducer: Reducer, task_index: int, file_indices: range
) -> None:
    table = reducer(_read_files(storage, directory, file_indices))
    storage.write_table(f"{directory}-merged/{task_index}", table)


def _read_files(storage: Storage, directory: str, file_indices: range) -> pa.Table:
    return pa.concat_tables(storage.read_table(f"{directory}/{index}") for index in file_indices)


def _select_samples(catalog: Catalog, table: pa.Table) -> pa.Table:
    """Keep the bottom k of each group. Rows of equal priority stay in input order."""
    groups = pc.dictionary_encode(combine_chunks(table["group"]))
    group_names, group_ids = groups.dictionary.to_pylist(), groups.indices.to_numpy()
    priorities = table["priority"].to_numpy()
    selections = [np.empty(0, np.int64)]
    for name in sorted(group_names):
        rows = np.flatnonzero(group_ids == group_names.index(name))
        selections.append(select_bottom_k(Group(name, rows, priorities[rows]), catalog).rows)
    rows = np.concatenate(selections)
    # Filter first: `take` would concatenate the texts of all files into one array.
    selected_mask = np.zeros(len(table), bool)
    selected_mask[rows] = True
    return table.filter(selected_mask).take(np.cumsum(selected_mask)[rows] - 1)


def _build_representative_reducer(samples: pa.Table) -> Reducer:
    columns = [combine_chunks(samples[name]) for name in ("duplicate_of", "conflict_key")]
    return partial(_select_by_id, pa.concat_arrays(columns).drop_null().unique())


def _select_by_id(ids: pa.Array, table: pa.Table) -> pa.Table:
    """Keep the first `MAX_ROWS_PER_ID` rows that have each of `ids`."""
    id_indices = pc.index_in(table["id"], ids).fill_null(-1).to_numpy()
    rows = np.flatnonzero(id_indices >= 0)
    rows = rows[np.argsort(id_indices[rows], kind="stable")]
    ranks_within_id = np.arange(len(rows)) - np.searchsorted(id_indices[rows], id_indices[rows])
    selected_mask = np.zeros(len(table), bool)
    selected_mask[rows[ranks_within_id < MAX_ROWS_PER_ID]] = True
    return table.filter(selected_mask)
