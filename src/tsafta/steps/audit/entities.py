"""The `entities` step: both sides must have the same numbers, placeholders and tags."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np

from tsafta.alignment.entities import (
    REDACTED_NUMBER,
    EntityDifference,
    diff_currencies,
    diff_numbers,
    diff_placeholders,
    diff_tags,
)
from tsafta.alignment.pair_sides import get_language_codes, select_complete_pairs
from tsafta.alignment.placeholders import find_pairs_with_placeholders
from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.findings import Highlight
from tsafta.core.rules import Code
from tsafta.native.dtypes import IndexArray

MAX_QUOTED_ENTITIES = 3  # for each side
MAX_QUOTED_LENGTH = 200
NUMBER_MISMATCH = Code(
    "number_mismatch", "The two sides have different numbers.", is_reviewable=True
)
ENTITY_MISMATCH = Code(
    "entity_mismatch", "A hashtag, handle or URL is on one side only.", is_reviewable=True
)
NUMBER_UNVERIFIED = Code(
    "number_unverified", "A number is on one side only, but may be spelled out on the other."
)
PLACEHOLDER_MISMATCH = Code(
    "placeholder_mismatch", "A placeholder is on one side only.", is_reviewable=True
)


class EntitySettings(Settings):
    numbers: Annotated[bool, about("Compare the values and currencies of numbers.")] = True
    tags: Annotated[bool, about("Compare hashtags, handles and URLs.")] = True
    placeholders: Annotated[bool, about("Compare placeholders, such as `%s` and `{name}`.")] = True


class Entities(CorpusStep[EntitySettings, PairAnalysis]):
    """Compares the entities of the pairs that the prefilter selected."""

    name = "entities"
    Settings = EntitySettings
    reasons = (NUMBER_MISMATCH, NUMBER_UNVERIFIED, ENTITY_MISMATCH, PLACEHOLDER_MISMATCH)

    def __init__(self, settings: EntitySettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        candidates, complete_mask = result.entity_candidates, select_complete_pairs(batch)
        if self.settings.numbers:
            diff = partial(diff_numbers, get_language_codes(self.context))
            rows = np.flatnonzero(
                complete_mask & candidates.numbers_differ & ~result.has_learned_number
            )
            removed_rows = _check_pairs(batch, rows, NUMBER_MISMATCH, diff)
            rows = np.flatnonzero(complete_mask & candidates.has_currencies)
            _check_pairs(batch, np.setdiff1d(rows, removed_rows), NUMBER_MISMATCH, diff_currencies)
        if self.settings.tags:
            rows = np.flatnonzero(complete_mask & candidates.tags_differ)
            _check_pairs(batch, rows, ENTITY_MISMATCH, diff_tags)
        if self.settings.placeholders:
            rows = find_pairs_with_placeholders([text.array for text in batch.texts])
            _check_pairs(batch, rows[complete_mask[rows]], PLACEHOLDER_MISMATCH, diff_placeholders)


def _check_pairs(
    batch: Batch,
    candidate_rows: IndexArray,
    reason: Code,
    diff_entities: Callable[[str, str], EntityDifference],
) -> list[int]:
    """Remove the pairs that certainly differ and return their rows. Flag those that may."""
    sources, targets = (text.array.take(candidate_rows).to_pylist() for text in batch.texts)
    certain: list[tuple[Any, ...]] = []
    uncertain: list[tuple[Any, ...]] = []
    for row, source, target in zip(candidate_rows.tolist(), sources, targets, strict=True):
        difference = diff_entities(source, target)
        if count := len(difference.source_only) + len(difference.target_only):
            findings = certain if difference.is_certain else uncertain
            findings.append((row, count, *_describe_difference(difference)))
    for findings, add_findings, code in (
        (certain, batch.remove, reason),
        (uncertain, batch.flag, NUMBER_UNVERIFIED),
    ):
        if findings:
            rows, counts, details, highlights = map(list, zip(*findings, strict=True))
            add_findings(rows, code.name, counts, 0, details, highlights)
    return [finding[0] for finding in certain]


def _describe_difference(difference: EntityDifference) -> tuple[str, list[Highlight]]:
    """Return the detail of a finding, and the entities that it quotes."""
    clauses, highlights = [], []
    for text_index, other_side in enumerate(("target", "source")):
        unmatched = difference.target_only if text_index else difference.source_only
        entities = dict.fromkeys(entity[:MAX_QUOTED_LENGTH] for entity in unmatched)
        if quoted := list(entities)[:MAX_QUOTED_ENTITIES]:
            suffix = " and more" if len(entities) > len(quoted) else ""
            clauses.append(f"the {other_side} lacks {'; '.join(quoted)}{suffix}")
        highlights += [Highlight(text_index, term) for term in quoted if term != REDACTED_NUMBER]
    return ", and ".join(clauses), highlights
