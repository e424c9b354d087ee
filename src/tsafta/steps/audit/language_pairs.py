"""Steps for a run with several language pairs."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.alignment.language_pairs import (
    GROUP_SCORE,
    GroupedAggregation,
    merge_groups,
    split_groups,
)
from tsafta.arrow.columns import as_strings
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import Aggregation, CorpusStep
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.io.pairs.language_fields import find_language_index, get_language_fields
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.languages.profile import Profile

UNLISTED_LANGUAGE = Code("unlisted_language", "The row names no language of this run.")


class AssignLanguages(Step[Settings]):
    """Reads the languages of each row. It runs as part of `read`."""

    name = "assign_languages"
    reasons = (UNLISTED_LANGUAGE,)
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.field_names = get_language_fields(context.settings["read"], context.target_languages)

    @property
    def is_enabled(self) -> bool:
        return any(self.field_names)

    def apply(self, batch: Batch) -> None:
        keys = np.zeros(len(batch), np.int64)
        batch.active_mask = batch.kept_mask.copy()
        sides = zip(PAIR_SIDES, self.field_names, self.context.target_languages, strict=True)
        for side, field_name, profiles in sides:
            if field_name:
                column = batch.get_raw_column(field_name)
                tags = as_strings(pa.nulls(len(batch), pa.string()) if column is None else column)
                encoded = tags.fill_null("").dictionary_encode()
                by_tag = [find_language_index(t, profiles) for t in encoded.dictionary.to_pylist()]
                indices = np.array(by_tag, np.int64)[encoded.indices.to_numpy()]
                detail = f"the {side} language is missing, unknown or not in --{side}-lang"
                batch.remove(indices < 0, UNLISTED_LANGUAGE.name, detail=detail)
                keys = keys * len(profiles) + indices.clip(min=0)
        batch.scores[GROUP_SCORE] = keys


def get_group_languages(context: RunContext, key: int) -> tuple[Profile, Profile]:
    """Return the languages for a value of `GROUP_SCORE`."""
    sources, targets = context.target_languages
    return sources[key // len(targets)], targets[key % len(targets)]


class GroupedStep(Step[Any], Collector):
    """Applies a copy of a step to each language pair, under the name of that step."""

    def __init__(self, step: Step[Any], context: RunContext) -> None:
        super().__init__(step.settings, context)
        self.step = step
        vars(self).update(name=step.name, is_internal=step.is_internal)

    def create_step(self, key: int) -> Any:
        """Construct the step for the languages of one group."""
        source, target = get_group_languages(self.context, key)
        context = replace(self.context, target_languages=((source,), (target,)))
        return type(self.step)(self.settings, context)

    def apply(self, batch: Batch) -> None:
        groups = split_groups(batch)
        for key, group in groups.items():
            self.create_step(key).apply(group.batch)
        merge_groups(batch, list(groups.values()))

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        """Return the section for all groups, and the warnings about each language."""
        source_count, target_count = map(len, self.context.target_languages)
        keys = [*range(target_count), *range(0, source_count * target_count, target_count)]
        summaries = [self.create_step(key).summarize_run(counters, task) for key in keys]
        return Summary(summaries[0].section, [w for summary in summaries for w in summary.warnings])


class GroupedCorpusStep(GroupedStep, CorpusStep[Any, dict[int, tuple[int, int, Any]]]):
    """Like `GroupedStep`, with one aggregation for each language pair."""

    def __init__(self, step: CorpusStep[Any, Any], context: RunContext) -> None:
        super().__init__(step, context)
        self.aggregation = GroupedAggregation(step.aggregation, self.create_aggregation)

    def create_aggregation(self, key: int) -> Aggregation[Any]:
        """Return the aggregation of one group."""
        return self.create_step(key).aggregation

    def apply_result(self, batch: Batch, result: dict[int, tuple[int, int, Any]]) -> None:
        groups = split_groups(batch)
        for key, (_, subset) in groups.items():
            subset.shard_index, subset.first_record, group_result = result[key]
            self.create_step(key).apply_result(subset, group_result)
        merge_groups(batch, list(groups.values()))


def group_step(step: Step[Any], context: RunContext) -> GroupedStep:
    """Wrap a step that assumes one language on each side."""
    if isinstance(step, CorpusStep):
        return GroupedCorpusStep(step, context)
    return GroupedStep(step, context)
