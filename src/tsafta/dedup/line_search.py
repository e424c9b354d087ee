"""The distributed count of the distinct articles that contain each recurring line.

The first stage counts occurrences, which eliminates most lines. For each remaining line, a sample
of its documents is sketched, so that the duplicates of one article count once.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import (
    compute_offsets,
    find_run_offsets,
    get_row_indices,
    is_in,
    sum_by_row,
)
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.dedup.arrays import get_item_ranks
from tsafta.dedup.known_lines import KnownLines
from tsafta.dedup.sketches import SKETCH_DTYPE, compute_sketches, count_articles
from tsafta.native.dtypes import Array, BoolArray, FloatArray, IndexArray, OffsetArray
from tsafta.runtime.stage import Stage
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan, scan_texts

# Above this record count, `min_documents` grows with the cube root of the corpus size: among a
# million documents, three have a common line by chance.
BASE_CORPUS_SIZE = 1000
# Articles are counted up to this multiple of the minimum count, in a sample twice as large.
MAX_LINE_WEIGHT = 10
# A line of this length in a short document may be a footer that makes different posts near
# duplicates. It does not recur by chance, so its minimum count does not grow with the corpus.
MIN_LONG_FOOTER_WORDS = 15
MAX_SHORT_DOCUMENT_WORDS = 300

LINES_DIRECTORY = "lines"
COUNTS_SHUFFLE = "line-counts"
FREQUENT_SHUFFLE = "frequent-lines"
SKETCHES_SHUFFLE = "line-sketches"
ARTICLES_SHUFFLE = "line-articles"


class RecurringLines(NamedTuple):
    """All lines of the records that have at least one recurring line.

    Attributes:
        rows: Those records.
        offsets: The range of each record's lines.
        weights: Each line's article count divided by the minimum count, or 0 if that is below 1.
        word_counts: The length of each line.
    """

    rows: IndexArray
    offsets: OffsetArray
    weights: FloatArray
    word_counts: Array


@dataclass(frozen=True)
class LineSearch:
    """An `Aggregation` that finds the lines that recur in distinct articles."""

    min_documents: int
    folding: Folding
    known_lines: KnownLines
    span_patterns: tuple[str, ...] = ()  # lines of code and formulas are not counted

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        scan = batch.text.get_prose(self.span_patterns).scan(self.folding)
        rows, is_content = get_row_indices(scan.line_offsets), scan.line_keys != 0
        # A text's only line is never boilerplate.
        selected_mask = (batch.kept_mask & (sum_by_row(is_content, scan.line_offsets) > 1))[rows]
        columns = {
            "key": scan.line_keys,
            "word_count": np.diff(scan.line_word_offsets),
            "row": rows,
            "document_key": scan.keys[rows],
        }
        lines = pa.table(columns).filter(selected_mask)
        task.storage.write_table(f"{LINES_DIRECTORY}/{batch.shard_index}", lines)
        keys, counts = np.unique(scan.line_keys[selected_mask & is_content], return_counts=True)
        is_footer = is_in(
            keys, scan.line_keys[selected_mask & _select_possible_footers(scan, rows)]
        )
        table = pa.table({"key": keys, "count": counts.astype(np.int32), "is_footer": is_footer})
        task.write_shuffle(COUNTS_SHUFFLE, batch.shard_index, table)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        title, min_count = "Counting lines", self._get_min_count(task)
        function = partial(_find_frequent_lines, task, min_count, self.min_documents)
        yield Stage(FREQUENT_SHUFFLE, title, function, task.plan_partitions(COUNTS_SHUFFLE))
        # The first post counts 1, so `min_documents` posts under one footer reach `min_count`.
        post_weight = math.ceil((min_count - 1) / (self.min_documents - 1))
        function = partial(_write_sketches, task, min_count, post_weight, self.folding)
        yield Stage(SKETCHES_SHUFFLE, title, function, range(task.shard_count))
        function = partial(_count_line_articles, task, min_count)
        yield Stage(ARTICLES_SHUFFLE, title, function, task.plan_partitions(SKETCHES_SHUFFLE))

    def load_result(self, batch: Batch, task: TaskContext) -> RecurringLines:
        counts = task.read_shard_shuffle(ARTICLES_SHUFFLE, batch.shard_index)
        lines = task.storage.read_table(f"{LINES_DIRECTORY}/{batch.shard_index}")
        indices = pc.index_in(lines["key"], combine_chunks(counts["key"]))
        article_counts = counts["article_count"].take(indices).fill_null(0).to_numpy()
        self.known_lines.save_lines(batch, lines, article_counts, task)
        min_count, line_rows = self._get_min_count(task), lines["row"].to_numpy()
        if task.earlier_record_count:
            known_counts = self.known_lines.load_article_counts(batch, lines, task)
            # A known line stays boilerplate, although `min_count` has grown with the corpus.
            total_counts = np.maximum(known_counts + article_counts, min_count)
            article_counts = np.where(known_counts > 0, total_counts, article_counts)
        weights = article_counts / min_count
        selected_mask = is_in(line_rows, line_rows[weights > 0])
        line_counts = np.bincount(line_rows[selected_mask], minlength=len(batch))
        rows = np.flatnonzero(line_counts)
        word_counts = lines["word_count"].to_numpy()[selected_mask]
        offsets = compute_offsets(line_counts[rows])
        return RecurringLines(rows, offsets, weights[selected_mask], word_counts)

    def _get_min_count(self, task: TaskContext) -> int:
        record_count = task.earlier_record_count + task.record_count
        growth_factor = max(record_count / BASE_CORPUS_SIZE, 1) ** (1 / 3)
        return int(self.min_documents * growth_factor)


def _select_possible_footers(scan: Scan, rows: IndexArray) -> BoolArray:
    """Return a mask of the long lines of short documents, except each document's first line."""
    footer_mask = np.diff(scan.line_word_offsets) >= MIN_LONG_FOOTER_WORDS
    footer_mask[scan.line_offsets[:-1]] = False
    return footer_mask & (scan.word_counts <= MAX_SHORT_DOCUMENT_WORDS)[rows]


def _find_frequent_lines(
    task: TaskContext, min_count: int, min_footer_count: int, task_index: int, buckets: range
) -> None:
    """Send each shard the keys of its lines that occur often enough in the corpus."""
    table = pa.concat_tables(task.read_shuffle(COUNTS_SHUFFLE, buckets))
    _, line_indices = np.unique(table["key"].to_numpy(), return_inverse=True)
    is_footer = np.bincount(line_indices, table["is_footer"].to_numpy()) > 0
    counts = np.bincount(line_indices, table["count"].to_numpy())
    is_frequent = (counts >= np.where(is_footer, min_footer_count, min_count))[line_indices]
    keys, senders = table.select(["key"]).filter(is_frequent), table["sender"].to_numpy()
    task.write_shuffle(FREQUENT_SHUFFLE, task_index, keys, senders[is_frequent])


def _write_sketches(
    task: TaskContext, min_count: int, post_weight: int, folding: Folding, shard_index: int, _: int
) -> None:
    frequent_keys = task.read_shard_shuffle(FREQUENT_SHUFFLE, shard_index)["key"].to_numpy()
    lines = task.storage.read_table(f"{LINES_DIRECTORY}/{shard_index}")
    lines = lines.filter(is_in(lines["key"].to_numpy(), frequent_keys))
    lines = _sample_documents(lines, min_count)
    rows, row_indices = np.unique(lines["row"].to_numpy(), return_inverse=True)
    sketches = np.empty(0, SKETCH_DTYPE)
    if len(rows):
        texts = task.load_batch(shard_index).text.take_rows(rows)
        sketches = compute_sketches(texts, scan_texts(texts, folding), frequent_keys, post_weight)
    size = SKETCH_DTYPE.itemsize
    column = pa.array(sketches[row_indices].view(f"V{size}"), pa.binary(size))
    table = lines.select(["key", "document_key"]).append_column("sketch", column)
    task.write_shuffle(SKETCHES_SHUFFLE, shard_index, table)


def _count_line_articles(
    task: TaskContext, min_count: int, task_index: int, buckets: range
) -> None:
    table = pa.concat_tables(task.read_shuffle(SKETCHES_SHUFFLE, buckets))
    sample = _sample_documents(table, min_count)
    sample_keys, column = sample["key"].to_numpy(), combine_chunks(sample["sketch"])
    offsets = find_run_offsets(sample_keys)
    sketches = np.frombuffer(column.buffers()[1] or b"", SKETCH_DTYPE, len(column))
    counts = count_articles(sketches, offsets, MAX_LINE_WEIGHT * min_count)

    keys, senders = table["key"].to_numpy(), table["sender"].to_numpy()
    counts = counts[np.searchsorted(sample_keys[offsets[:-1]], keys)]
    is_recurring = counts >= min_count
    results = pa.table({"key": keys, "article_count": counts}).filter(is_recurring)
    task.write_shuffle(ARTICLES_SHUFFLE, task_index, results, senders[is_recurring])


def _sample_documents(lines: pa.Table, min_count: int) -> pa.Table:
    """Take a bottom-k sample of each line's documents, which does not depend on the sharding."""
    lines = lines.sort_by([("key", "ascending"), ("document_key", "ascending")])
    keys, documents = lines["key"].to_numpy(), lines["document_key"].to_numpy()
    is_distinct = np.ones(len(keys), bool)
    is_distinct[1:] = (keys[1:] != keys[:-1]) | (documents[1:] != documents[:-1])
    indices = np.flatnonzero(is_distinct)
    ranks = get_item_ranks(find_run_offsets(keys[indices]))
    return lines.take(indices[ranks < 2 * MAX_LINE_WEIGHT * min_count])
