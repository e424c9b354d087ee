"""The `length` step: removes pairs with an unusual length ratio, or a side of page code."""

from collections import Counter
from typing import Annotated, Any

import numpy as np

from tsafta.alignment.length_tolerance import TRUNCATION_FACTOR, adjust_tolerances
from tsafta.alignment.page_code import measure_page_code
from tsafta.alignment.pair_sides import select_complete_pairs
from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.alignment.word_counts import WordCounts
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import BoolArray

MAX_FACTOR_MULTIPLE = 2  # the tolerated factor is at most this multiple of `least_factor`
LENGTH_RATIO = Code("length_ratio", "One side is far too long for the other.", is_reviewable=True)
MARKUP = Code("markup", "A side is mostly tags or page code.", is_reviewable=True)
DEVIATION_RULE = Rule(
    "length_deviation",
    None,
    "max",
    LENGTH_RATIO.name,
    "the error of the log length ratio, divided by its tolerance",
    default=1.0,
    title="Length deviation, relative to its limit",
    axis_max=2,
)


class LengthSettings(Settings):
    deviations: Annotated[
        float, about("How many standard deviations a pair's ratio may be from the median.", gt=0)
    ] = 4.5
    least_factor: Annotated[
        float, about("A ratio within this factor of the median always passes.", ge=1)
    ] = 1.7
    max_markup: Annotated[
        float, about("The maximum fraction of a side that is tags or page code.", ge=0, le=1)
    ] = 0.5


class Length(CorpusStep[LengthSettings, PairAnalysis], Collector):
    """Compares each pair with the corpus's length ratio, and reports that ratio."""

    name = "length"
    Settings = LengthSettings
    rules = (DEVIATION_RULE,)
    reasons = (LENGTH_RATIO, MARKUP)

    def __init__(self, settings: LengthSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        complete_mask = select_complete_pairs(batch)
        self._check_page_code(batch, complete_mask)
        self._check_ratio(batch, complete_mask, result)
        # Every batch counts the same key, which passes the ratio to `summarize_run`.
        batch.counters[tuple(round(parameter, 3) for parameter in result.length_ratio)] += 1

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        sections = ({"ratio": expected, "spread": spread} for expected, spread in counters)
        return Summary(next(sections, None))

    def _check_page_code(self, batch: Batch, complete_mask: BoolArray) -> None:
        limit = self.settings.max_markup
        for text in batch.texts:
            ratios = measure_page_code(text.array)
            rows = np.flatnonzero(complete_mask & (ratios > limit))
            detail = f"the fraction of the {text.name} that is tags or page code"
            batch.remove(rows, MARKUP.name, ratios[rows].round(SCORE_DECIMALS), limit, detail)

    def _check_ratio(self, batch: Batch, complete_mask: BoolArray, analysis: PairAnalysis) -> None:
        ratio, lengths = analysis.length_ratio, analysis.lengths
        errors, min_factor = ratio.compute_errors(*lengths), self.settings.least_factor
        tolerances = self.settings.deviations * ratio.compute_spreads(*lengths)
        tolerances = tolerances.clip(np.log(min_factor), np.log(MAX_FACTOR_MULTIPLE * min_factor))
        # The other pairs pass even the tightest adjusted tolerance.
        rows = np.flatnonzero(complete_mask & (abs(errors) > tolerances * TRUNCATION_FACTOR))
        tolerances[rows] = adjust_tolerances(
            tolerances[rows],
            errors[rows],
            [text.array.take(rows) for text in batch.texts],
            [side_lengths[rows] for side_lengths in lengths],
            [WordCounts._make(values[rows] for values in side) for side in analysis.word_counts],
        )
        deviations = np.where(complete_mask, abs(errors) / tolerances, np.nan)
        batch.scores[DEVIATION_RULE.score] = deviations
        for sign, problem in ((-1, "too short"), (1, "too long")):
            rows = np.flatnonzero(complete_mask & (sign * errors > tolerances))
            values = (ratio.expected * np.exp(errors[rows])).round(SCORE_DECIMALS)
            limits = (ratio.expected * np.exp(sign * tolerances[rows])).round(SCORE_DECIMALS)
            detail = (
                f"the target is {problem}: the usual ratio to the source is {ratio.expected:.2f}"
            )
            batch.remove(rows, LENGTH_RATIO.name, values, limits, detail)
