"""The `repetition` step: removes pairs in which one side is a loop."""

import numpy as np

from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS

MIN_LOOP_WORDS = 4
# A loop is a translation if the other side repeats at least this fraction as many words.
MIN_MATCHING_RATIO = 0.4
MIN_REPETITIVE_RATIO = 0.3
REPETITION = Code("repetition", "One side repeats a word or phrase in a loop.", is_reviewable=True)
LOOP_RULE = Rule(
    "loop_ratio",
    "max_loop",
    "max",
    REPETITION.name,
    "the fraction of a side's words that repeat in a loop",
    default=0.25,
    bounds=(0, 1),
    title="Words in a loop",
)


class Repetition(CorpusStep[Settings, PairAnalysis]):
    """Checks both sides, because either may be the translation."""

    name = "repetition"
    rules = (LOOP_RULE,)
    reasons = (REPETITION,)

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        limit, sides, side_ratios = LOOP_RULE.get_limit(self.settings), result.word_counts, []
        for text, counts, other_counts in zip(batch.texts, sides, sides[::-1], strict=True):
            ratios = counts.loop_words / (counts.words + counts.names + counts.numbers).clip(min=1)
            other_token_counts = other_counts.words + other_counts.names + other_counts.numbers
            # Any long text repeats some words, so those count only as a fraction of it.
            other_ratios = other_counts.repeated_words / other_token_counts.clip(min=1)
            is_translated = (other_counts.loop_words >= MIN_MATCHING_RATIO * counts.loop_words) | (
                other_ratios >= np.maximum(MIN_MATCHING_RATIO * ratios, MIN_REPETITIVE_RATIO)
            )
            ratios[is_translated | (counts.loop_words < MIN_LOOP_WORDS)] = 0
            rows = np.flatnonzero(LOOP_RULE.find_failures(ratios, limit))
            detail = f"the fraction of the {text.name} that repeats in a loop"
            batch.remove(rows, REPETITION.name, ratios[rows].round(SCORE_DECIMALS), limit, detail)
            side_ratios.append(ratios)
        batch.scores[LOOP_RULE.score] = np.maximum(*side_ratios)
