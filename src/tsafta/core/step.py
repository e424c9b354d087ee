"""`Step`, and its two per-record forms: `Filter` and `Transform`."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import Array, BoolArray

SettingsType = TypeVar("SettingsType", bound=Settings)

SCORE_DECIMALS = 4  # in findings


class Step(Generic[SettingsType]):
    """An operation on the batches of a run.

    A step is constructed once and then pickled to the workers with every task. Validate the
    settings in `__init__`, and load large data through a cached function.

    Attributes:
        name: The name in the funnel, and the section of the settings.
        Settings: The class of that section. Rules that have a `default` add their settings to it.
        rules: The step's thresholds.
        reasons: The reason codes of its findings. A rule's reason needs no entry.
        edits: The codes of its edits.
        is_internal: An internal step has no settings, is not in the funnel and cannot be skipped.
        is_cacheable: The result for a record depends on its texts alone, and a record that passes
            every rule gets no finding from another limit. `--reuse` can then skip that record.
        needs_record_ids: The step cannot run in the first pass, where ids are not final.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[Any]] = Settings
    rules: ClassVar[Sequence[Rule]] = ()
    reasons: ClassVar[Sequence[Code]] = ()
    edits: ClassVar[Sequence[Code]] = ()
    is_internal: ClassVar[bool] = False
    is_cacheable: ClassVar[bool] = False
    needs_record_ids: ClassVar[bool] = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.rules:
            cls.Settings = _add_rule_settings(cls)

    def __init__(self, settings: SettingsType, context: RunContext) -> None:
        self.settings = settings
        self.context = context

    @property
    def is_enabled(self) -> bool:
        """False if the settings leave the step nothing to do. The pipeline then omits it."""
        return True

    def apply(self, batch: Batch) -> None:
        """Score, edit, flag and remove records.

        The result for a record must not depend on the other records of `batch`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define apply(batch).")


class Filter(Step[SettingsType]):
    """A step that scores each text and removes the records that fail one of its `rules`.

    A record with several texts is judged by its worst score.
    """

    is_cacheable = True

    def compute_scores(self, texts: TextColumn) -> Mapping[str, Array]:
        """Score a column of texts.

        Returns:
            For the `score` and the `condition` of each rule, one value for each text.
        """
        raise NotImplementedError(f"{type(self).__name__} must define compute_scores(texts).")

    def describe_failures(self, rule: Rule, texts: TextColumn, rows: Array) -> Any:
        """Return the `detail` for the `rows` that fail `rule`: one string, or one for each row."""
        return rule.description

    def apply(self, batch: Batch) -> None:
        scores_by_text = [self.compute_scores(texts) for texts in batch.texts]
        minimum_scores = {rule.score for rule in self.rules if rule.direction == "min"}
        for name in scores_by_text[0]:
            select_worst = np.fmin if name in minimum_scores else np.fmax
            batch.scores[name] = reduce(select_worst, (np.asarray(s[name]) for s in scores_by_text))
        for rule in self.rules:
            self._apply_rule(batch, rule)

    def _apply_rule(self, batch: Batch, rule: Rule) -> None:
        scores, limit = batch.scores.get(rule.score), rule.get_limit(self.settings)
        if scores is None or scores.shape != (len(batch),):
            raise ValueError(
                f"{type(self).__name__}.compute_scores must return {rule.score!r} with one value "
                f"for each of the {len(batch)} texts."
            )
        failed_mask = rule.find_failures(scores, limit) & batch.active_mask
        if rule.condition:
            failed_mask &= batch.scores[rule.condition].astype(bool)
        if len(rows := np.flatnonzero(failed_mask)):
            values = scores[rows].astype(float).round(SCORE_DECIMALS)
            detail = self.describe_failures(rule, batch.text, rows)
            batch.remove(rows, rule.reason, values, limit, detail)


class TextEdits(NamedTuple):
    """The result of a `Transform`.

    Attributes:
        texts: Every text of the column, edited or not, as an Arrow array or a list.
        masks: For each edit code, the rows that got that edit. By default, each row that differs
            gets the step's name as its code.
    """

    texts: Any
    masks: Mapping[str, BoolArray] | None = None


class Transform(Step[SettingsType]):
    """A step that rewrites each text, and records its edits."""

    is_cacheable = True

    def transform_texts(self, texts: TextColumn) -> TextEdits:
        """Rewrite a column of texts."""
        raise NotImplementedError(f"{type(self).__name__} must define transform_texts(texts).")

    def apply(self, batch: Batch) -> None:
        for texts in batch.texts:
            turns = texts.split_turns()
            result = self.transform_texts(
                TextColumn(texts.name, turns.texts) if texts.turn_fields else texts
            )
            column: pa.LargeStringArray = to_large_string(result.texts)
            if len(column) != len(turns.texts) or column.null_count:
                raise ValueError(
                    f"{type(self).__name__}.transform_texts must return {len(turns.texts)} "
                    f"strings, got {len(column) - column.null_count}."
                )
            masks = result.masks
            if masks is None:
                masks = {self.name: np.asarray(pc.not_equal(column, turns.texts))}
            masks = {code: turns.merge_bits(np.asarray(mask, bool)) for code, mask in masks.items()}
            edited_mask = reduce(np.logical_or, masks.values(), np.zeros(len(batch), bool))
            texts.replace_column(np.flatnonzero(edited_mask), turns.join(column))
            for code, mask in masks.items():
                batch.note_edit(mask & batch.active_mask, code)


def _add_rule_settings(step_type: type[Step[Any]]) -> type[Settings]:
    """Return the step's settings class, extended by a field for each rule that has a default."""
    base = step_type.Settings
    fields: list[Any] = []
    for rule in step_type.rules:
        if rule.setting is None or rule.setting in base.__struct_fields__:
            continue
        if rule.default is None:
            raise TypeError(
                f"{step_type.__name__}: the rule on {rule.score!r} needs a default, "
                f"because {base.__name__} has no field {rule.setting!r}."
            )
        constraints = _describe_setting(rule)
        # A count has an integer default and an axis past 1. `default=0` on a ratio stays a float.
        is_count = isinstance(rule.default, int) and rule.axis_max > 1
        fields.append(
            (rule.setting, Annotated[int if is_count else float, constraints], rule.default)
        )
    if not fields:
        return base
    extended = msgspec.defstruct("Settings", fields, bases=(base,), module=step_type.__module__)
    extended.__qualname__ = f"{step_type.__qualname__}.Settings"  # pickle finds it by this name
    return extended  # type: ignore[return-value]


def _describe_setting(rule: Rule) -> msgspec.Meta:
    comparison = "below" if rule.direction == "min" else "above"
    if rule.fails_at_limit:
        comparison = f"at or {comparison}"
    description = (
        f"Gives `{rule.reason}` if `{rule.score}` is {comparison} this ({rule.description})."
    )
    keys = ("gt" if rule.exclusive_bounds[0] else "ge", "lt" if rule.exclusive_bounds[1] else "le")
    return about(description, **dict(zip(keys, rule.bounds, strict=True)))
