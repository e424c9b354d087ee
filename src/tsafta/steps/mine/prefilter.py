"""The `prefilter` step: cheaply remove the pages that clearly contain none of the dialect."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_strings
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS, Step
from tsafta.dialect.forms import FOLDING
from tsafta.dialect.passages import to_probability
from tsafta.dialect.prefilter import find_candidate_spans, score_by_lexicon
from tsafta.dialect.varieties import load_variety
from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.provenance.record_fields import find_field
from tsafta.provenance.urls import get_record_urls, split_urls
from tsafta.steps.mine.dialect import Dialect, build_detector, clear_removed_texts
from tsafta.text.tokenizer import scan_texts

LABEL_FIELDS = ("language", "lang", "metadata.language")
HINT_FACTOR = 0.5  # scales `min_evidence` for a page with a hint, and for a short text
# A short text cannot accumulate evidence, so it is removed only if its total is clearly negative.
MAX_SHORT_TEXT_WORDS = 40
MIN_SHORT_TEXT_TOTAL = -5.0
# Most long pages have a span that reaches `min_evidence` by chance. Unless the best span has
# `DECISIVE_FACTOR` times that, the classifier scores the spans alone, and one of them must reach
# `SPAN_THRESHOLD_RATIO` times `dialect.threshold`.
DECISIVE_FACTOR = 4
SPAN_THRESHOLD_RATIO = 0.4

PASSED, NO_WORDS, LOW_EVIDENCE, LOW_SPAN_SCORE = range(4)
OUTCOME_DETAILS = (
    "",
    "no word in the dialect's scripts",
    "too few words like the dialect's",
    "the score of the words most like the dialect's",
)

OFF_TARGET = Code("off_target", "Has almost no words like the dialect's.", is_reviewable=True)
EVIDENCE_RULE = Rule(
    "dialect_evidence",
    "min_evidence",
    "min",
    OFF_TARGET.name,
    "the summed log ratios of the page's most dialect-like span of words",
    default=14.0,
    bounds=(0, None),
    title="Evidence of the dialect",
    axis_max=80,
)


class Decisions(NamedTuple):
    """The result of `PageScorer`, with one item for each record."""

    outcomes: Array  # `PASSED`, or the cause of the removal
    values: FloatArray  # the `value` and `limit` of the finding
    limits: FloatArray
    evidence: FloatArray  # divided by `HINT_FACTOR` where it applies, so that one limit fits all


class PageScorer:
    """Decides which pages pass the prefilter, under the settings in `context`."""

    def __init__(self, context: RunContext) -> None:
        self._detector = replace(build_detector(context), uncertain=0.5)  # no transformer
        self._min_evidence = EVIDENCE_RULE.get_limit(context.settings[Prefilter.name])
        self._min_span_score = SPAN_THRESHOLD_RATIO * context.settings[Dialect.name].threshold

        variety = load_variety(self._detector.dialect)
        labels = "|".join(map(re.escape, [self._detector.dialect, *variety.label_hints]))
        self._label_pattern = rf"^\s*(?:{labels})\b"
        # A hint such as `.ma` must end the host. Any other may occur in the host or the path.
        suffixes = [f"{re.escape(hint)}$" for hint in variety.url_hints if hint.startswith(".")]
        substrings = [re.escape(hint) for hint in variety.url_hints if not hint.startswith(".")]
        self._url_pattern = "|".join(map(re.escape, variety.url_hints))
        self._host_pattern = "|".join(suffixes + substrings)
        self._path_pattern = "|".join(substrings)

    def score_pages(self, batch: Batch) -> Decisions:
        """Score every record of `batch`, without changing it."""
        texts = batch.text.array
        scan = scan_texts(texts, FOLDING)
        word_counts, totals, span_scores = score_by_lexicon(self._detector, scan)
        is_short = (word_counts > 0) & (word_counts <= MAX_SHORT_TEXT_WORDS)
        factors = np.where(is_short | self._has_hint(batch), HINT_FACTOR, 1)
        limits = self._min_evidence * factors
        is_passed = (span_scores >= limits) | (is_short & (totals >= MIN_SHORT_TEXT_TOTAL))
        outcomes = np.where(is_passed, PASSED, np.where(word_counts > 0, LOW_EVIDENCE, NO_WORDS))
        values = span_scores.copy()

        is_long = word_counts > MAX_SHORT_TEXT_WORDS
        borderline = np.flatnonzero(is_passed & is_long & (span_scores < DECISIVE_FACTOR * limits))
        if len(borderline):
            rows, excerpts = find_candidate_spans(self._detector, texts, scan, borderline, limits)
            log_odds = self._detector.score_excerpts(excerpts, word_counts[rows])
            scores = np.zeros(len(batch))
            np.maximum.at(scores, rows, to_probability(log_odds).round(SCORE_DECIMALS))
            failed = borderline[scores[borderline] < self._min_span_score]
            outcomes[failed] = LOW_SPAN_SCORE
            values[failed], limits[failed] = scores[failed], self._min_span_score
        return Decisions(outcomes, values, limits, span_scores / factors)

    def _has_hint(self, batch: Batch) -> BoolArray:
        """Return a mask of the records whose language label or URL suggests the dialect."""
        has_hint = np.zeros(len(batch), bool)
        for name in LABEL_FIELDS:
            if (column := find_field(batch, name)) is not None:
                labels = pc.replace_substring(as_strings(column), "_", "-")
                has_hint |= _match_pattern(labels, self._label_pattern)
        for urls in get_record_urls(batch) if self._url_pattern else ():
            # Parsing is slow, and few URLs contain a hint at all.
            rows = np.flatnonzero(_match_pattern(urls, self._url_pattern))
            hosts, paths = split_urls(urls.take(rows))
            has_hint[rows] |= _match_pattern(hosts, self._host_pattern)
            if self._path_pattern:
                has_hint[rows] |= _match_pattern(paths, self._path_pattern)
        return has_hint


class Prefilter(Step[Settings]):
    """Removes the records that `PageScorer` rejects."""

    name = "prefilter"
    rules = (EVIDENCE_RULE,)
    reasons = (OFF_TARGET,)

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.scorer = PageScorer(context)

    def apply(self, batch: Batch) -> None:
        decisions = batch.get_attachment(Decisions) or self.scorer.score_pages(batch)
        batch.scores[EVIDENCE_RULE.score] = decisions.evidence
        rows = np.flatnonzero(batch.kept_mask & (decisions.outcomes != PASSED))
        details = to_large_string(OUTCOME_DETAILS).take(decisions.outcomes[rows])
        batch.remove(rows, OFF_TARGET.name, decisions.values[rows], decisions.limits[rows], details)
        clear_removed_texts(batch, rows)


def _match_pattern(values: pa.Array, pattern: str) -> BoolArray:
    return np.asarray(pc.match_substring_regex(values, pattern, ignore_case=True).fill_null(False))
