"""The recurring lines of a run, stored so that `--append` deletes them from later batches.

A line is stored as the hash of its masked text, so a guess of the masked data cannot be checked.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, FloatArray, HashArray, IndexArray
from tsafta.runtime.storage import Storage
from tsafta.text.characters import Folding
from tsafta.text.lines import split_into_lines
from tsafta.text.tokenizer import scan_texts

INDEX_DIRECTORY = ".measurements/lines"  # in the run directory, with one file for each shard
MERGED_FILE = "known-lines"  # in the work directory


@dataclass(frozen=True)
class KnownLines:
    """Writes and reads the index. `mask_lines` is `Masker.mask_column`."""

    folding: Folding
    mask_lines: Callable[[pa.LargeStringArray], Sequence[pa.Array]] = field(compare=False)

    def save_lines(
        self, batch: Batch, lines: pa.Table, article_counts: Array, task: TaskContext
    ) -> None:
        """Store each distinct line whose article count is positive.

        Args:
            batch: The shard.
            lines: The `key` and `row` of every line of some of its records.
            article_counts: One for each of `lines`.
            task: Has the staging directory.
        """
        if not len(indices := np.flatnonzero(article_counts)):
            return
        _, first_indices = np.unique(lines["key"].to_numpy()[indices], return_index=True)
        indices = indices[first_indices]
        keys = self._hash_lines(_take_lines(batch, lines["row"].to_numpy(), indices))
        path = f"{INDEX_DIRECTORY}/{task.format_part_name(batch.shard_index)}"
        task.output.write_table(path, _build_index(keys, article_counts[indices]))

    def merge_index(self, run: Storage, reported_counts: dict[str, int], task: TaskContext) -> None:
        """Prepare `load_article_counts` for a batch that is appended to `run`.

        Args:
            run: The directory of the finished run.
            reported_counts: The lines in its report. They replace the index if it has none.
            task: Has the work directory.
        """
        index = run / INDEX_DIRECTORY
        if not (tables := list(map(index.read_table, index.list_files()))):
            keys = self._hash_lines(to_large_string(list(reported_counts)))
            tables = [_build_index(keys, np.array(list(reported_counts.values())))]
            if reported_counts:
                task.output.write_table(f"{INDEX_DIRECTORY}/reported", tables[0])
        merged = pa.concat_tables(tables)
        keys, counts = merged["key"].to_numpy(), merged["article_count"].to_numpy()
        task.storage.write_table(MERGED_FILE, _build_index(keys, counts))

    def load_article_counts(self, batch: Batch, lines: pa.Table, task: TaskContext) -> FloatArray:
        """Return the article count that each of `lines` had in an earlier batch, or 0."""
        index = task.storage.read_table(MERGED_FILE)
        if not (len(index) and len(lines)):
            return np.zeros(len(lines))
        texts = _take_lines(batch, lines["row"].to_numpy(), np.arange(len(lines)))
        indices = pc.index_in(self._hash_lines(texts), combine_chunks(index["key"]))
        counts = index["article_count"].take(indices).fill_null(0).to_numpy()
        return np.where(lines["key"].to_numpy() != 0, counts, 0)

    def _hash_lines(self, lines: pa.LargeStringArray) -> HashArray:
        return scan_texts(self.mask_lines(lines)[0], self.folding).keys


def _take_lines(batch: Batch, line_rows: IndexArray, indices: IndexArray) -> pa.LargeStringArray:
    """Return the texts of the lines at `indices`. `line_rows` has the row of each line, sorted."""
    rows, row_indices = np.unique(line_rows[indices], return_inverse=True)
    starts, ends = (np.searchsorted(line_rows, rows, side) for side in ("left", "right"))
    shifts = compute_offsets(ends - starts)[:-1] - starts
    return split_into_lines(batch.text.take_rows(rows)).take(indices + shifts[row_indices])


def _build_index(keys: HashArray, article_counts: Array) -> pa.Table:
    """Return each distinct key with its highest count, sorted so that no row reveals its origin."""
    distinct_keys, indices = np.unique(keys, return_inverse=True)
    counts = np.zeros(len(distinct_keys))
    np.maximum.at(counts, indices, article_counts)
    return pa.table({"key": distinct_keys, "article_count": counts})
