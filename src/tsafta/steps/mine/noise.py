"""The `noise` step of `mine`, which skips the pages that `prefilter` will remove in any case."""

import numpy as np

from tsafta.arrow.strings import get_buffers
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.labels import LABEL_SCORE
from tsafta.native.dtypes import BoolArray
from tsafta.steps.clean.noise import Noise, NoiseSettings
from tsafta.steps.mine.prefilter import OFF_TARGET, PASSED, PageScorer, Prefilter
from tsafta.text.markup_spans import measure_markup_density

# More tags, entities and zero-width spaces than this, close together, can hide a passage from the
# prefilter. In a text of at most `MAX_SHORT_TEXT_SIZE` bytes, a single one can.
MAX_HARMLESS_MARKUP_DENSITY = 5
MAX_SHORT_TEXT_SIZE = 1000


class SparingNoise(Noise):
    """Cleans the pages with dense markup, runs the prefilter, and cleans the pages that pass.

    The `prefilter` step reuses the decisions, which are attached to the batch.
    """

    edits = Noise.edits
    is_cacheable = False  # the result depends on the settings of `prefilter`

    def __init__(self, settings: NoiseSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.scorer = PageScorer(context) if Prefilter.name in context.selected_steps else None

    def apply(self, batch: Batch) -> None:
        if self.scorer is None or batch.action_overrides.get(OFF_TARGET.name) == "flag":
            super().apply(batch)
            return
        texts = batch.text.array
        is_long = np.diff(get_buffers(texts)[1]) > MAX_SHORT_TEXT_SIZE
        densities = measure_markup_density(texts, or_breaks=True)
        has_dense_markup = densities > MAX_HARMLESS_MARKUP_DENSITY * is_long
        self._clean_rows(batch, has_dense_markup)
        decisions = self.scorer.score_pages(batch)
        batch.attach_result(decisions)
        is_labelled = batch.scores.get(LABEL_SCORE, 0) > 0  # a label can override the prefilter
        self._clean_rows(batch, ((decisions.outcomes == PASSED) | is_labelled) & ~has_dense_markup)

    def _clean_rows(self, batch: Batch, selected_mask: BoolArray) -> None:
        rows = np.flatnonzero(selected_mask)
        subset = batch.select_rows(rows)
        super().apply(subset)
        batch.merge_rows(subset, rows)
