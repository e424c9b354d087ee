"""`Pipeline`, and its division into as few passes over the data as its steps allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tsafta.core.collector import Collector
from tsafta.core.corpus_step import Aggregation, CorpusStep
from tsafta.core.step import Step


@dataclass(frozen=True)
class Pipeline:
    """The steps of one run, in order.

    Attributes:
        read_steps: Run directly after parsing. No later step sees the records that they remove.
        steps: Score, edit and remove.
        output_steps: Run in the pass that writes, so they may change `fields` and `original`.
        collectors: Observe the result. They include the steps that are collectors.
        is_exhaustive: Whether steps also check the records that an earlier step has removed.
        mask_strings: Removes from field names what the steps keep out of the output.
    """

    read_steps: Sequence[Step[Any]] = ()
    steps: Sequence[Step[Any]] = ()
    output_steps: Sequence[Step[Any]] = ()
    collectors: Sequence[Collector] = ()
    is_exhaustive: bool = False
    mask_strings: Callable[[list[str]], list[str]] = list

    @property
    def all_steps(self) -> list[Step[Any]]:
        return [*self.read_steps, *self.steps, *self.output_steps]


@dataclass
class PassPlan:
    """The steps of one pass, and the aggregations that must be complete before it starts."""

    aggregations: list[Aggregation[Any]] = field(default_factory=list)
    steps: list[Step[Any]] = field(default_factory=list)


def plan_passes(steps: Sequence[Step[Any]]) -> list[PassPlan]:
    """Start a new pass at each step that needs a new aggregation and cannot share a pass.

    Returns:
        At least two passes, because default ids need the record counts of the first.
    """
    passes = [PassPlan()]
    for step in steps:
        if step.needs_record_ids and len(passes) == 1:
            passes.append(PassPlan())
        if isinstance(step, CorpusStep) and step.aggregation not in passes[-1].aggregations:
            if not (step.can_share_pass and passes[-1].aggregations):
                passes.append(PassPlan())
            passes[-1].aggregations.append(step.aggregation)
        passes[-1].steps.append(step)
    return passes if len(passes) > 1 else [*passes, PassPlan()]
