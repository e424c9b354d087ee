"""Find the spans of a text that are more probable after repair under a decoding hypothesis."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tsafta.text.repair.hypotheses import DecodingHypothesis
from tsafta.text.repair.likelihood import compute_negative_log_likelihood

# All values are in nats.
# The cost of a transition between undamaged and damaged text. It extends a span over weak runs.
TRANSITION_COST = 6.0
# The gain that a span needs if another span of the text reaches `DecodingHypothesis.min_gain`.
MIN_SPAN_GAIN = 3.0
# The penalty for damage that starts or ends within a word.
MID_WORD_PENALTY = 12.0
# The penalty for damage that leaves other non-ASCII characters of the text intact.
PARTIAL_DAMAGE_PENALTY = 4.0


class ScoredRun(NamedTuple):
    """A match of a hypothesis's `run_pattern`, with its repair."""

    start: int
    end: int
    repaired: str
    gain: float  # the increase in log-likelihood


def find_damaged_runs(
    text: str, hypothesis: DecodingHypothesis, prior_bonus: float = 0.0
) -> list[ScoredRun]:
    """Return the runs to repair, in order; none if the evidence is insufficient.

    Args:
        text: The text to analyze.
        hypothesis: The kind of damage to look for.
        prior_bonus: Evidence from outside the text, in nats.
    """
    chains = list(_iter_chains(text, hypothesis))
    spans = [
        (gain, span)
        for chain in chains
        for span in _decode_spans(chain)
        if (gain := sum_gains(span)) >= MIN_SPAN_GAIN
        and hypothesis.is_plausible_span(text[span[0].start : span[-1].end])
    ]
    runs = [run for _, span in spans for run in span]
    # Multiple-comparison correction: among many chance matches, one is likely to score well.
    chance_matches = sum(map(len, chains)) - len(runs)
    min_gain = hypothesis.min_gain + 3 * math.log1p(chance_matches) - prior_bonus
    if runs and not apply_repairs(text, [run._replace(repaired="") for run in runs]).isascii():
        min_gain += PARTIAL_DAMAGE_PENALTY
    return runs if any(gain >= min_gain for gain, _ in spans) else []


def iter_scored_runs(text: str, hypothesis: DecodingHypothesis) -> Iterator[ScoredRun]:
    """Yield every run of `hypothesis` in `text`, with its repair and its gain."""
    padded = f" {text} "
    previous_run = None
    for match, next_match in itertools.pairwise(
        itertools.chain(hypothesis.run_pattern.finditer(text), [None])
    ):
        assert match
        start, end = match.span()
        # The bigram between two adjacent runs is counted once, with the second run.
        before = (
            previous_run.repaired[-1:]
            if previous_run and previous_run.end == start
            else padded[start]
        )
        after = "" if next_match and next_match.start() == end else padded[end + 1]
        yield (
            previous_run := ScoredRun(
                start, end, *_score_run(hypothesis, match[0], padded[start], before, after)
            )
        )


def sum_gains(runs: list[ScoredRun]) -> float:
    """Return the total log-likelihood gain of `runs`."""
    return sum(run.gain for run in runs)


def apply_repairs(text: str, runs: list[ScoredRun]) -> str:
    """Return `text` with each of `runs` replaced by its repair."""
    parts, previous_end = [], 0
    for run in runs:
        parts += [text[previous_end : run.start], run.repaired]
        previous_end = run.end
    return "".join([*parts, text[previous_end:]])


@lru_cache(1 << 15)
def _score_run(
    hypothesis: DecodingHypothesis, run: str, before: str, repaired_before: str, after: str
) -> tuple[str, float]:
    repaired = hypothesis.repair_run(run)
    original_cost = compute_negative_log_likelihood(before + run + after)
    gain = original_cost - compute_negative_log_likelihood(repaired_before + repaired + after)
    unchanged_neighbors = (before if before == repaired_before else "") + after
    gain -= MID_WORD_PENALTY * any(
        character.isalpha() and not character.isascii() for character in unchanged_neighbors
    )
    return repaired, gain - hypothesis.compute_penalty(before, run, after)


def _iter_chains(text: str, hypothesis: DecodingHypothesis) -> Iterator[list[ScoredRun]]:
    """Group runs between which there is no character that this damage would have changed."""
    chain: list[ScoredRun] = []
    for run in iter_scored_runs(text, hypothesis):
        if chain and not hypothesis.gap_pattern.fullmatch(text, chain[-1].end, run.start):
            yield chain
            chain = []
        chain.append(run)
    if chain:
        yield chain


def _decode_spans(chain: list[ScoredRun]) -> list[list[ScoredRun]]:
    """Return the damaged spans by Viterbi decoding with two states, undamaged and damaged."""
    margins, margin = [], 0.0  # the score of the best path to "damaged" minus that to "undamaged"
    for run in chain:
        margin = max(-TRANSITION_COST, min(TRANSITION_COST, margin)) + run.gain
        margins.append(margin)
    spans: list[list[ScoredRun]] = [[]]
    is_damaged = margin > 0
    for run, margin in zip(reversed(chain), reversed(margins), strict=True):
        is_damaged = margin > -TRANSITION_COST if is_damaged else margin > TRANSITION_COST
        if is_damaged:
            spans[-1].append(run)
        elif spans[-1]:
            spans.append([])
    return [span[::-1] for span in reversed(spans) if span]
