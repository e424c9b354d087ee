"""The `alignment` step: a target must translate the source in its row."""

import math
from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np

from tsafta.alignment.pair_sides import select_complete_pairs
from tsafta.alignment.search import ShiftedSpan
from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array
from tsafta.steps.audit.repair import UNMATCHED_SCORE
from tsafta.steps.ranking import rank_counts

PRIOR_BOUNDS = (0.04, 0.3)  # the estimated misalignment rate is clipped to this range
MAX_LOG_ODDS = 50
MAX_REPORTED_SPANS = 100
MISALIGNED = Code("misaligned", "The target translates another sentence.", is_reviewable=True)
PROBABILITY_RULE = Rule(
    "misalignment",
    "certainty",
    "max",
    MISALIGNED.name,
    "the probability that a pair is misaligned",
    default=0.6,
    bounds=(0, 1),
    exclusive_bounds=(True, True),
    title="Probability of misalignment",
)


class AlignmentSettings(Settings):
    path_fields = ("model",)

    model: Annotated[
        str | None,
        about("A sentence-transformers model, by name or directory, as a signal for `pair_score`."),
    ] = None
    embed: Annotated[
        Literal["uncertain", "all"], about("The pairs that `model` is applied to.")
    ] = "uncertain"
    batch_size: Annotated[int, about("The number of texts in one call of `model`.", ge=1)] = 64


class Alignment(CorpusStep[AlignmentSettings, PairAnalysis], Collector):
    """Removes shifted spans and single misaligned pairs, and reports the spans."""

    name = "alignment"
    Settings = AlignmentSettings
    rules = (PROBABILITY_RULE,)
    reasons = (MISALIGNED,)

    def __init__(self, settings: AlignmentSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        alignment, complete_mask = result.alignment, select_complete_pairs(batch)
        assert alignment is not None
        scores, pending_mask = alignment.scores.round(2), complete_mask.copy()
        if (unmatched_mask := batch.scores.get(UNMATCHED_SCORE)) is not None:
            detail = "in a realigned span, this source has no translation or joined the row above"
            batch.remove(unmatched_mask, MISALIGNED.name, detail=detail)
            pending_mask &= ~unmatched_mask
        for span in alignment.shifted_spans:
            start = span.first_record - batch.first_record
            rows: Array = np.arange(max(start, 0), min(start + span.row_count, len(batch)))
            rows = rows[pending_mask[rows]]
            batch.remove(rows, MISALIGNED.name, detail=_describe_span(span))
            pending_mask[rows] = False
            key = span.first_record, span.offset, span.file_name, span.record_number
            batch.counters[key] += len(rows)

        # By Bayes' rule, the log odds of misalignment are the prior's minus the score.
        prior_log_odds = _to_log_odds(np.clip(alignment.misalignment_rate, *PRIOR_BOUNDS))
        certainty = PROBABILITY_RULE.get_limit(self.settings)
        limit = round(prior_log_odds - _to_log_odds(certainty), 2)
        limits = np.maximum(limit, alignment.min_scores)
        failed_mask = pending_mask & (scores < limits)
        log_odds = np.where(complete_mask, scores, np.nan) - prior_log_odds
        probabilities = 1 / (1 + np.exp(log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))
        batch.scores[PROBABILITY_RULE.score] = probabilities
        detail = "a side matches the row above or below far better"
        batch.remove(failed_mask & (limits > limit), MISALIGNED.name, detail=detail)
        rows = np.flatnonzero(failed_mask & (limits == limit))
        detail = "the words, names and lengths of the sides do not correspond"
        batch.remove(
            rows, MISALIGNED.name, probabilities[rows].round(SCORE_DECIMALS), certainty, detail
        )

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        spans = [
            ShiftedSpan(first_record, pair_count, offset, file_name, record_number)
            for (first_record, offset, file_name, record_number), pair_count in rank_counts(
                counters
            )
        ]
        entries = [
            {
                "file": span.file_name,
                "record": span.record_number,
                "by": span.offset,
                "pairs": span.row_count,
            }
            for span in sorted(spans[:MAX_REPORTED_SPANS], key=lambda span: span.first_record)
        ]
        section = {"slid_stretches": len(spans), "slid_pairs": counters.total(), "slides": entries}
        if not spans:
            return Summary(section)
        warning = f"Rows are shifted: {_describe_span(spans[0])}."
        if not self.context.settings["run"].repair:
            warning += " To realign and keep them, run again with --repair."
        if len(spans) > 1:
            warning += f" The report lists {len(spans) - 1:,} more shifted spans."
        return Summary(section, [warning])


def _to_log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


def _describe_span(span: ShiftedSpan) -> str:
    distance = "1 row" if abs(span.offset) == 1 else f"{abs(span.offset)} rows"
    return (
        f"from record {span.record_number} of {span.file_name}, for {span.row_count:,} records, "
        f"each translation is {distance} {'below' if span.offset > 0 else 'above'} its source"
    )
