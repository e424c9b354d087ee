"""The steps of `--repair`. They precede the checks, so a repaired pair must pass every one."""

from collections import Counter

import numpy as np

from tsafta.alignment.realignment import RealignedPairs, Realignment
from tsafta.alignment.statistics import PairStatistics
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.steps.audit.language import SWAPPED, PairLanguage

SWAPPED_EDIT = Code("swapped", "The source and the target were exchanged.")
REALIGNED_EDIT = Code("realigned", "The source was paired with the translation in another row.")
UNMATCHED_SCORE = "is_unmatched"  # the `alignment` step removes these rows


class SwapSides(Step[Settings]):
    """Exchanges the sides of the pairs that the `language` step would remove as swapped."""

    name = "swap_sides"
    edits = (SWAPPED_EDIT,)
    is_internal = True

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["run"].repair

    def apply(self, batch: Batch) -> None:
        trial = batch.select_rows(np.arange(len(batch)))
        trial.counters = Counter()
        PairLanguage(self.context.settings[PairLanguage.name], self.context).apply(trial)
        rows = np.flatnonzero(trial.get_finding_masks().get(SWAPPED.name, []))
        exchanged_texts = [text.take_rows(rows) for text in reversed(batch.texts)]
        for text, values in zip(batch.texts, exchanged_texts, strict=True):
            batch.rewrite(rows, values, text)
        batch.note_edit(rows, SWAPPED_EDIT.name)


class Realign(CorpusStep[Settings, RealignedPairs]):
    """Moves each shifted translation to the row of its source."""

    name = "realign"
    edits = (REALIGNED_EDIT,)
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = Realignment(PairStatistics.from_context(context))

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["run"].repair and "alignment" in self.context.selected_steps

    def apply_result(self, batch: Batch, result: RealignedPairs) -> None:
        for text, values in zip(batch.texts, result.texts, strict=True):
            batch.rewrite(result.rows, values, text)
        batch.note_edit(result.rows, REALIGNED_EDIT.name)
        batch.scores[UNMATCHED_SCORE] = result.unmatched_mask
