"""The rules and codes of a list of steps, indexed by name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

from tsafta.core.rules import Code, Rule

READ_STEP = "read"  # the first entry of every funnel
UNREADABLE = Code("unreadable", "The line could not be decoded or parsed.")
MISSING_TEXT = Code("missing_text", "The record has no text.")
RENAMED_ID = Code("renamed_id", "An earlier input has the same id, so this one gets a suffix.")
RENAMED_REFERENCE = Code("renamed_reference", "A field such as `parent_id` follows a renamed id.")


class StepDeclarations(Protocol):
    """The class attributes of `Step` that a catalog is built from."""

    name: ClassVar[str]
    is_internal: ClassVar[bool]
    rules: ClassVar[Sequence[Rule]]
    reasons: ClassVar[Sequence[Code]]
    edits: ClassVar[Sequence[Code]]


class StepCode(NamedTuple):
    """A code, and the name of the step that declares it."""

    step: str
    code: Code


class StepRule(NamedTuple):
    """A rule, and the name of the step that declares it."""

    step: str
    rule: Rule


@dataclass(frozen=True)
class Catalog:
    """What the report, the review and the manual know about a job's steps, in step order.

    Attributes:
        reasons: By reason code.
        edits: By edit code.
        rules: By the name of the score.
    """

    reasons: dict[str, StepCode] = field(default_factory=dict)
    edits: dict[str, StepCode] = field(default_factory=dict)
    rules: dict[str, StepRule] = field(default_factory=dict)


def build_catalog(step_types: Iterable[type[StepDeclarations]]) -> Catalog:
    """Index the declarations of steps. The first step that declares a name owns it.

    The first step with a rule for a reason owns that reason, even if an earlier step flags with it.
    The codes of internal steps belong to `read`, because those steps are not in the funnel.
    """
    catalog = Catalog(
        {code.name: StepCode(READ_STEP, code) for code in (UNREADABLE, MISSING_TEXT)},
        {code.name: StepCode(READ_STEP, code) for code in (RENAMED_ID, RENAMED_REFERENCE)},
    )
    for step_type in step_types:
        step_name = READ_STEP if step_type.is_internal else step_type.name
        ruled_reasons = {declaration.rule.reason for declaration in catalog.rules.values()}
        for reason in {rule.reason for rule in step_type.rules} - ruled_reasons:
            catalog.reasons.pop(reason, None)
        for code in (*step_type.reasons, *map(_derive_reason, step_type.rules)):
            catalog.reasons.setdefault(code.name, StepCode(step_name, code))
        for code in step_type.edits:
            catalog.edits.setdefault(code.name, StepCode(step_name, code))
        for rule in step_type.rules:
            catalog.rules.setdefault(rule.score, StepRule(step_name, rule))
    return catalog


def _derive_reason(rule: Rule) -> Code:
    extent = "Too low" if rule.direction == "min" else "Too high"
    return Code(rule.reason, f"{extent}: {rule.description.rstrip('.')}.", is_reviewable=True)
