"""The `copied_words` step: removes pairs in which a long passage is copied, not translated."""

import numpy as np

from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Rule
from tsafta.core.step import SCORE_DECIMALS
from tsafta.steps.audit.language import UNTRANSLATED

MIN_COPIED_WORDS = 5
MAX_CORPUS_RATIO = 0.15  # above it, the languages share so many words that a copy can be correct
COPY_RULE = Rule(
    "copied_ratio",
    "max_copied",
    "max",
    UNTRANSLATED.name,
    "the fraction of the source's words, without names, in one passage that the target copies",
    default=0.35,
    bounds=(0, 1),
    title="Words in a copied passage",
)


class CopiedWords(CorpusStep[Settings, PairAnalysis]):
    """Finds the partly untranslated pairs, which a language identifier accepts."""

    name = "copied_words"
    rules = (COPY_RULE,)
    reasons = (UNTRANSLATED,)

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        source, limit = result.word_counts[0], COPY_RULE.get_limit(self.settings)
        is_scored = (source.copied_run >= MIN_COPIED_WORDS) & (
            result.copied_ratio <= MAX_CORPUS_RATIO
        )
        ratios = np.where(is_scored, source.copied_run / source.words.clip(min=1), 0)
        batch.scores[COPY_RULE.score] = ratios
        failed_mask = COPY_RULE.find_failures(ratios, limit)
        if (found_mask := batch.get_finding_masks().get(UNTRANSLATED.name)) is not None:
            failed_mask &= ~found_mask
        values = ratios[failed_mask].round(SCORE_DECIMALS)
        batch.remove(failed_mask, UNTRANSLATED.name, values, limit, COPY_RULE.description)
