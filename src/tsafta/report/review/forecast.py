"""Suggested limits, with a forecast of how many records each would keep or remove."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import ceil, log10
from typing import NamedTuple

import numpy as np

from tsafta.core.catalog import Catalog, StepRule
from tsafta.core.labels import ACCEPTED_IN_REVIEW
from tsafta.core.rules import Rule
from tsafta.native.dtypes import Array
from tsafta.report.review.items import KEPT_DECISION
from tsafta.report.review.precision import TOXICITY_STEP, Judgment
from tsafta.report.review.sample import ReviewSample
from tsafta.report.sampling.axis import NEAR_MARGIN, compute_margins
from tsafta.report.sampling.examples import Example

FALSE_REMOVAL_COST = 2  # relative to the cost of keeping a bad record
MIN_NET_CORRECTIONS = 4  # a limit must correct this many more judged decisions than it breaks


class Suggestion(NamedTuple):
    """An entry of `suggestions` in `tsafta review --json`, whose keys are these field names.

    Attributes:
        right: The number of judged decisions that the suggested limit would correct.
        wrong: The number that it would make incorrect.
        records: The estimated number of records in the run whose outcome would change.
    """

    setting: str
    current: float
    suggested: float
    keeps_more: bool
    right: int
    wrong: int
    records: int

    @property
    def assignment(self) -> str:
        """The value for `--set`."""
        return f"{self.setting}={self.suggested:g}"


class _Observation(NamedTuple):
    score: float
    is_passing: bool
    is_accepted: bool
    weight: float  # the number of records that the answer represents


class _ScoredExample(NamedTuple):
    score: float
    is_passing: bool


def suggest_limits(
    sample: ReviewSample, catalog: Catalog, judgments: Sequence[Judgment]
) -> list[Suggestion]:
    """Suggest a limit for each rule that has a setting and that the answers contradict."""
    judgments = [
        judgment
        for judgment in judgments
        if KEPT_DECISION in judgment.item.decisions or not judgment.item.example.is_kept
    ]
    answer_counts = Counter(item.stratum for item, _ in judgments)
    weights = {name: sample.stratum_sizes[name] / count for name, count in answer_counts.items()}
    suggestions = []
    for score_name, limit in sample.limits.items():
        step_rule = catalog.rules.get(score_name)
        if step_rule and step_rule.rule.setting:
            observations = list(_iter_observations(step_rule, limit, judgments, weights))
            if suggestion := _suggest_limit(sample, step_rule, limit, observations):
                suggestions.append(suggestion)
    return suggestions


def estimate_changes(sample: ReviewSample, rule: Rule, limit: float, new_limit: float) -> int:
    """Estimate how many records `new_limit` would decide differently from `limit`.

    This needs no answers, so it uses the whole sample. It is exact for strata that are complete.
    """
    record_count = 0.0
    for stratum, examples in sample.examples.items():
        if stratum.startswith("edited/"):  # these overlap the other strata
            continue
        for example in examples:
            scored = _score_example(example, rule, limit)
            is_labelled = any(f.code == ACCEPTED_IN_REVIEW.name for f in example.findings)
            if scored and not is_labelled:
                would_fail = rule.find_failures(np.array(scored.score), new_limit)
                if would_fail == scored.is_passing:
                    record_count += sample.stratum_sizes[stratum] / len(examples)
    return round(record_count)


def list_candidate_limits(rule: Rule, limit: float) -> Array:
    """List the valid limits to try, nearest to `limit` first. They have two significant digits."""
    top_exponent = ceil(log10(rule.axis_max)) - 2
    is_count = isinstance(limit, int) and rule.axis_max > 1
    lowest_exponent = min(0, top_exponent) if rule.is_logarithmic else top_exponent
    scales = 10.0 ** np.arange(lowest_exponent, top_exponent + 1)
    candidates = np.unique(np.outer(scales, np.arange(1, 100)).round(2 - lowest_exponent))
    minimum, maximum = rule.bounds
    valid_mask = candidates != limit
    if is_count:
        valid_mask &= candidates % 1 == 0
    if minimum is not None:
        valid_mask &= candidates >= minimum
    if maximum is not None:
        valid_mask &= candidates <= maximum
    # Too few records were sampled beyond `NEAR_MARGIN` to forecast what a stricter limit removes.
    candidates = candidates[valid_mask & (compute_margins(rule, candidates, limit) <= NEAR_MARGIN)]
    return candidates[np.argsort(abs(candidates - limit), kind="stable")]


def _iter_observations(
    step_rule: StepRule, limit: float, judgments: Sequence[Judgment], weights: Mapping[str, float]
) -> Iterator[_Observation]:
    """Yield the judged records whose outcome depends on this rule alone."""
    step_name, rule = step_rule
    for item, answer in judgments:
        if scored := _score_example(item.example, rule, limit):
            is_accepted = not answer.toxic if step_name == TOXICITY_STEP else answer.is_accepted
            yield _Observation(*scored, is_accepted, weights[item.stratum])


def _score_example(example: Example, rule: Rule, limit: float) -> _ScoredExample | None:
    """Return None unless the outcome of `example` depends on `rule` alone."""
    # An example has no score where the rule's condition exempts it.
    if (score := example.scores.get(rule.score)) is None:
        return None
    reasons = (rule.reason, *rule.other_reasons)
    codes = [f.code for f in example.findings if f.removes or f.code in reasons]
    # Stored scores are rounded, so one that equals the limit can have either outcome.
    is_failing = bool(rule.find_failures(np.array(score), limit))
    is_consistent = score == limit or is_failing == bool(codes)
    if is_consistent and len(codes) <= 1 and all(code in reasons for code in codes):
        return _ScoredExample(score, not codes)
    return None


def _suggest_limit(
    sample: ReviewSample, step_rule: StepRule, limit: float, observations: list[_Observation]
) -> Suggestion | None:
    """Return the candidate that reduces the weighted cost most, if any reduces it."""
    step_name, rule = step_rule
    candidates = list_candidate_limits(rule, limit)
    if len(observations) < MIN_NET_CORRECTIONS or not len(candidates):
        return None
    scores, passing_mask, accepted_mask, weights = map(np.array, zip(*observations, strict=True))
    # These matrices have a row for each candidate and a column for each observation.
    would_pass = ~rule.find_failures(scores, candidates[:, None])
    changed = would_pass != passing_mask
    corrected = changed & (would_pass == accepted_mask)
    broken = changed & (would_pass != accepted_mask)
    net_corrections = corrected.astype(int) - broken
    gains = net_corrections @ (weights * np.where(accepted_mask, FALSE_REMOVAL_COST, 1))
    gains[net_corrections.sum(axis=1) < MIN_NET_CORRECTIONS] = 0
    best_index = gains.round(6).argmax()  # of equal gains, the candidate nearest to `limit`
    if gains[best_index] <= 0:
        return None
    return Suggestion(
        setting=f"{step_name}.{rule.setting}",
        current=float(limit),
        suggested=float(candidates[best_index]),
        keeps_more=bool(compute_margins(rule, candidates[best_index], limit) < 0),
        right=int(corrected[best_index].sum()),
        wrong=int(broken[best_index].sum()),
        records=estimate_changes(sample, rule, limit, candidates[best_index]),
    )
