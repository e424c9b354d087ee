"""The `leakage` step for pairs: removes a pair if either side overlaps a test set."""

from tsafta.alignment.pair_sides import select_complete_pairs
from tsafta.core.batch import Batch
from tsafta.native.dtypes import BoolArray
from tsafta.steps.clean.leakage import Leakage


class PairLeakage(Leakage):
    """Like `Leakage`, but skips the pairs that have an empty side."""

    def select_records(self, batch: Batch) -> BoolArray:
        return select_complete_pairs(batch)
