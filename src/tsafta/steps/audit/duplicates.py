"""The `duplicates` step: keeps the first of equal pairs, and flags conflicting translations."""

from typing import Annotated

import numpy as np

from tsafta.alignment.pair_duplicates import PairClusters, PairDuplicateSearch
from tsafta.alignment.pair_sides import get_foldings
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code
from tsafta.steps.clean.duplicates import EXACT_DUPLICATE

CONFLICTING_TARGETS = Code("conflicting_targets", "The source has several different translations.")
NEAR_DUPLICATE = Code("near_duplicate", "Nearly the same as a kept record.", is_reviewable=True)


class PairDuplicateSettings(Settings):
    near: Annotated[bool, about("Also remove pairs that differ only in punctuation.")] = True


class PairDuplicates(CorpusStep[PairDuplicateSettings, PairClusters]):
    """Runs after all other checks, so that a cluster's representative is a kept pair."""

    name = "duplicates"
    Settings = PairDuplicateSettings
    reasons = (CONFLICTING_TARGETS, EXACT_DUPLICATE, NEAR_DUPLICATE)

    def __init__(self, settings: PairDuplicateSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairDuplicateSearch(get_foldings(context), settings.near)

    def apply_result(self, batch: Batch, result: PairClusters) -> None:
        detail = "both sides equal a kept pair, ignoring case, whitespace and spelling variants"
        batch.remove(result.is_exact, EXACT_DUPLICATE.name, detail=detail)
        detail = "both sides equal a kept pair, except for punctuation"
        batch.remove(result.is_duplicate & ~result.is_exact, NEAR_DUPLICATE.name, detail=detail)
        batch.annotate("duplicate_of", result.representative_ids, on="removed")
        batch.annotate("cluster_size", result.cluster_sizes)
        rows = np.flatnonzero(result.translation_counts > 1)
        detail = "the number of different translations of this source that were kept"
        batch.flag(rows, CONFLICTING_TARGETS.name, result.translation_counts[rows], 1, detail)
