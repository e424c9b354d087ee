"""Distributed selection of the kept pairs with the highest scores, from a histogram."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.step import SCORE_DECIMALS
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, BoolArray
from tsafta.runtime.stage import Stage

MAX_BIN = 10**SCORE_DECIMALS  # each possible score has its own bin
HISTOGRAMS_DIRECTORY = "score-histograms"
CUTOFF_FILE = "score-cutoff"


class Selection(NamedTuple):
    """The result for one batch.

    Attributes:
        selected_mask: The kept pairs that are among the best.
        min_score: The lowest selected score in the corpus.
        pair_count: The number of selected pairs in the corpus.
    """

    selected_mask: BoolArray
    min_score: float
    pair_count: int


class _Cutoff(NamedTuple):
    score_bin: int
    pair_count: int
    tie_counts: list[int]  # by shard: how many pairs in that bin are selected


@dataclass(frozen=True)
class BestPairSearch:
    """An `Aggregation`. Of pairs with equal scores, it selects the first in input order.

    Attributes:
        size: A count, or below 1 a fraction of the kept pairs.
    """

    size: float

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        counts = np.bincount(_to_bins(batch)[batch.kept_mask], minlength=MAX_BIN + 1)
        path = f"{HISTOGRAMS_DIRECTORY}/{batch.shard_index}"
        task.storage.write_table(path, pa.table({"count": counts}))

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        yield Stage("score-cutoff", "Ranking", self._find_cutoff, [task])

    def load_result(self, batch: Batch, task: TaskContext) -> Selection:
        cutoff = msgspec.json.decode(task.storage.read(CUTOFF_FILE), type=_Cutoff)
        bins = np.where(batch.kept_mask, _to_bins(batch), -1)
        selected_mask = bins > cutoff.score_bin
        tied_rows = np.flatnonzero(bins == cutoff.score_bin)
        selected_mask[tied_rows[: cutoff.tie_counts[batch.shard_index]]] = True
        return Selection(selected_mask, cutoff.score_bin / MAX_BIN, cutoff.pair_count)

    def _find_cutoff(self, _: int, task: TaskContext) -> None:
        def read_histograms() -> Iterator[Array]:
            for index in range(task.shard_count):
                yield task.storage.read_table(f"{HISTOGRAMS_DIRECTORY}/{index}")["count"].to_numpy()

        counts = sum(read_histograms(), np.zeros(MAX_BIN + 1, np.int64))
        total = int(counts.sum())
        pair_count = min(max(round(self.size * total), 1) if self.size < 1 else self.size, total)
        score_bin = MAX_BIN - int(np.searchsorted(counts[::-1].cumsum(), pair_count))
        remaining_count, tie_counts = int(pair_count - counts[score_bin + 1 :].sum()), []
        for histogram in read_histograms():
            tie_counts.append(min(int(histogram[score_bin]), remaining_count))
            remaining_count -= tie_counts[-1]
        cutoff = _Cutoff(score_bin, int(pair_count), tie_counts)
        task.storage.write(CUTOFF_FILE, msgspec.json.encode(cutoff))


def _to_bins(batch: Batch) -> Array:
    return np.rint(batch.scores["pair_score"] * MAX_BIN).astype(np.int64)
