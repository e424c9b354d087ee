"""`SitePooling`: scores pages while their scan exists, and pools the scores by site."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, IndexArray
from tsafta.runtime.stage import Stage
from tsafta.spam import site_ranking
from tsafta.spam.custom import load_custom_model
from tsafta.spam.linear import LinearTable
from tsafta.spam.pooling import Decisions, SiteSums, decide_pages, merge_site_sums, sum_by_site
from tsafta.spam.record_sites import find_record_sites, find_trusted_records
from tsafta.spam.scoring import PageScores, score_pages
from tsafta.text.characters import Folding

SCORES_DIRECTORY = "spam-scores"
SHARD_SUMS_SHUFFLE = "spam-shard-sums"  # by pool key
CORPUS_SUMS_SHUFFLE = "spam-corpus-sums"  # by shard


class ScoredPages(NamedTuple):
    """The records of a batch that the model scored, with one row for each in both results."""

    rows: IndexArray
    scores: PageScores
    decisions: Decisions


@dataclass(frozen=True)
class SitePooling:
    """An `Aggregation` whose sums are integers, so that it does not depend on the sharding.

    Attributes:
        folding: That of the other steps, so that their scan is reused.
        span_patterns: The protected spans that the job adds, which are not scored.
        language: The label of every record, or None to use the `language` annotation.
        trusted_domains: The path of a list of domains whose records are not scored.
        start_time: The start of the run, by which that list is cached.
        model_bytes: The content of a user's model. A remote worker cannot read its file.
    """

    folding: Folding
    span_patterns: tuple[str, ...]
    language: str | None
    trusted_domains: str | None
    start_time: float
    model_bytes: bytes | None = field(repr=False)

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        urls, sites = find_record_sites(batch)
        selected_mask = batch.kept_mask
        if self.trusted_domains:
            trusted_mask = find_trusted_records(batch, urls, self.trusted_domains, self.start_time)
            selected_mask = selected_mask & ~trusted_mask
        prose = batch.text.get_prose(self.span_patterns)
        scores = score_pages(
            prose.array,
            prose.scan(self.folding),
            urls,
            self._get_languages(batch),
            selected_mask,
            parse_custom_model(self.model_bytes) if self.model_bytes else None,
            sites=sites,
        )
        max_logits = scores.logits.max(axis=1)
        rows = np.flatnonzero(scores.is_scored)
        scores = PageScores(*(column[rows] for column in scores))
        columns = {name: _to_arrow(column) for name, column in scores._asdict().items()}
        table = pa.table({"row": rows, **columns})
        task.storage.write_table(f"{SCORES_DIRECTORY}/{batch.shard_index}", table)
        task.write_shuffle(SHARD_SUMS_SHUFFLE, batch.shard_index, _to_table(sum_by_site(scores)))
        site_ranking.write_site_sizes(batch, sites, rows, max_logits[rows], task)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        shuffle_names = (SHARD_SUMS_SHUFFLE, site_ranking.SIZES_SHUFFLE)
        partitions = task.plan_partitions(*shuffle_names)
        function = partial(_reduce_partition, task)
        title = "Scoring sites"
        yield Stage(
            CORPUS_SUMS_SHUFFLE, title, function, partitions, consumed_shuffles=shuffle_names
        )
        site_ranking.merge_rankings(task, len(partitions))

    def load_result(self, batch: Batch, task: TaskContext) -> ScoredPages:
        table = task.storage.read_table(f"{SCORES_DIRECTORY}/{batch.shard_index}")
        scores = PageScores(*(_to_numpy(table[name]) for name in PageScores._fields))
        sums = _from_table(task.read_shard_shuffle(CORPUS_SUMS_SHUFFLE, batch.shard_index))
        decisions = decide_pages(scores, merge_site_sums([sums]))
        return ScoredPages(table["row"].to_numpy(), scores, decisions)

    def _get_languages(self, batch: Batch) -> pa.Array | None:
        if self.language:
            return pa.repeat(self.language, len(batch))
        annotation = batch.annotations.get("language")
        return None if annotation is None else annotation.values


@lru_cache(maxsize=1)
def parse_custom_model(content: bytes) -> LinearTable:
    """Like `load_custom_model`, but for the content of a file, and cached."""
    return load_custom_model(io.BytesIO(content))


def _reduce_partition(task: TaskContext, task_index: int, buckets: range) -> None:
    """Send each shard the corpus totals of its pools, and rank the sites of the partition."""
    table = pa.concat_tables(task.read_shuffle(SHARD_SUMS_SHUFFLE, buckets))
    shard_sums = _from_table(table)
    sums = merge_site_sums([shard_sums])
    totals = sums.totals[np.searchsorted(sums.keys, shard_sums.keys)]
    results = _to_table(SiteSums(shard_sums.keys, totals))
    task.write_shuffle(CORPUS_SUMS_SHUFFLE, task_index, results, table["sender"].to_numpy())
    site_ranking.rank_partition(task, task_index, buckets)


def _to_table(sums: SiteSums) -> pa.Table:
    return pa.table({"key": sums.keys, "totals": _to_arrow(sums.totals)})


def _from_table(table: pa.Table) -> SiteSums:
    return SiteSums(table["key"].to_numpy(), _to_numpy(table["totals"]))


def _to_arrow(values: Array) -> pa.Array:
    """Convert a vector to a column, and a matrix to a column of fixed-size lists."""
    items = pa.array(values.ravel())
    return items if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(items, values.shape[1])


def _to_numpy(column: pa.ChunkedArray) -> Array:
    values = combine_chunks(column)
    if pa.types.is_fixed_size_list(values.type):
        return values.flatten().to_numpy().reshape(-1, values.type.list_size)
    return values.to_numpy(zero_copy_only=False)
