"""Stratified estimates of each step's precision, from the answers of a review."""

from collections.abc import Mapping, Sequence
from math import sqrt
from typing import NamedTuple

from tsafta.report.review.items import Decision, Item
from tsafta.report.review.questions import Answer
from tsafta.report.review.sample import ReviewSample

Z_95 = 1.96  # the normal quantile of a two-sided 95% interval
DECIMALS = 4
TOXICITY_STEP = "toxicity"  # it is judged by `Answer.toxic`, not by `Answer.is_accepted`


class Judgment(NamedTuple):
    """An item and its answer."""

    item: Item
    answer: Answer


class Precision(NamedTuple):
    """An entry of `precision` in `tsafta review --json`, whose keys are these field names.

    Attributes:
        records: The number of records that got the decision.
        judged: The number of answers.
        right: The number of answers that agree with the decision.
        low: The lower bound of the 95% interval.
        high: The upper bound.
    """

    step: str
    action: str
    records: int
    judged: int
    right: int
    precision: float | None
    low: float
    high: float


class _Stratum(NamedTuple):
    size: int
    agreements: list[bool]  # one for each answer


def list_judgments(items: Sequence[Item], answers: Mapping[str, str]) -> list[Judgment]:
    """Pair the items with their answers, and omit those that have none or `unsure`."""
    return [
        Judgment(item, answer)
        for item in items
        if (answer := item.question.find_answer(answers.get(item.key)))
    ]


def estimate_precisions(
    sample: ReviewSample, items: Sequence[Item], judgments: Sequence[Judgment]
) -> list[Precision]:
    """Estimate the precision of every decision among `items`, in the order of the steps."""
    agreements: dict[Decision, dict[str, list[bool]]] = {}
    for item in items:
        for decision in item.decisions:
            agreements.setdefault(decision, {})[item.stratum] = []
    for item, answer in judgments:
        for decision in item.decisions:
            agreements[decision][item.stratum].append(_is_agreement(decision, answer))
    step_indices = {step: index for index, step in enumerate(sample.steps)}
    precisions = []
    for decision in sorted(
        agreements, key=lambda key: (step_indices.get(key.step, len(step_indices)), key.action)
    ):
        strata = [
            _Stratum(sample.stratum_sizes.get(name, len(values)), values)
            for name, values in agreements[decision].items()
        ]
        precisions.append(_estimate_precision(decision, strata))
    return precisions


def compute_wilson_interval(proportion: float, sample_size: float) -> tuple[float, float]:
    """Return the 95% Wilson score interval of a binomial proportion."""
    center = proportion + Z_95**2 / (2 * sample_size)
    variance = proportion * (1 - proportion) / sample_size
    half_width = Z_95 * sqrt(variance + Z_95**2 / (4 * sample_size**2))
    denominator = 1 + Z_95**2 / sample_size
    return max((center - half_width) / denominator, 0), min((center + half_width) / denominator, 1)


def _is_agreement(decision: Decision, answer: Answer) -> bool:
    if decision.step == TOXICITY_STEP:
        return bool(answer.toxic)
    return answer.is_accepted != (decision.action == "removed")


def _estimate_precision(decision: Decision, strata: list[_Stratum]) -> Precision:
    """Weight each stratum by its size. One without answers can have any precision from 0 to 1."""
    record_count = sum(stratum.size for stratum in strata)
    answered = [stratum for stratum in strata if stratum.agreements and stratum.size]
    if not answered:
        return Precision(*decision, record_count, judged=0, right=0, precision=None, low=0, high=1)
    covered_count = sum(stratum.size for stratum in answered)
    precision = sum(size * sum(values) / len(values) for size, values in answered) / covered_count
    # Kish's effective sample size: unequal weights increase the variance.
    effective_size = covered_count**2 / sum(size**2 / len(values) for size, values in answered)
    low, high = compute_wilson_interval(precision, effective_size)
    coverage = covered_count / record_count
    return Precision(
        *decision,
        record_count,
        judged=sum(len(stratum.agreements) for stratum in answered),
        right=sum(sum(stratum.agreements) for stratum in answered),
        precision=round(precision, DECIMALS),
        low=round(low * coverage, DECIMALS),
        high=round(high * coverage + 1 - coverage, DECIMALS),
    )
