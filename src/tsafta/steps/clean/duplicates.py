"""The `exact_duplicates` and `near_duplicates` steps, which use one `DuplicateSearch`."""

from typing import Annotated

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS, SettingsType
from tsafta.dedup.duplicate_search import Duplicates, DuplicateSearch

EXACT_DUPLICATE = Code("exact_duplicate", "A duplicate of a kept record.", is_reviewable=True)
SIMILARITY_RULE = Rule(
    "similarity",
    "threshold",
    "max",
    "near_duplicate",
    "Jaccard similarity of word 5-grams with a kept text",
    default=0.5,
    bounds=(0, 1),
    exclusive_bounds=(True, False),
    title="Similarity of duplicates to the kept record",
    condition="similarity",  # 0 for a record that is not a near duplicate
    fails_at_limit=True,
)


class ExactDuplicateSettings(Settings):
    key_fields: Annotated[
        tuple[str, ...], about("Records that differ in one of these fields are not duplicates.")
    ] = ()
    min_words: Annotated[int, about("A text with fewer words is never a duplicate.", ge=0)] = 0


class DuplicateStep(CorpusStep[SettingsType, Duplicates]):
    """The base of both steps. Their aggregations compare equal, so the search runs once."""

    def __init__(self, settings: SettingsType, context: RunContext) -> None:
        super().__init__(settings, context)
        threshold = None
        if NearDuplicates.name in context.selected_steps:
            threshold = SIMILARITY_RULE.get_limit(context.settings[NearDuplicates.name])
        scope = context.settings[ExactDuplicates.name]
        self.aggregation = DuplicateSearch(
            context.languages, threshold, scope.key_fields, scope.min_words
        )


class ExactDuplicates(DuplicateStep[ExactDuplicateSettings]):
    """Removes each text that equals an earlier one after normalization."""

    name = "exact_duplicates"
    Settings = ExactDuplicateSettings
    reasons = (EXACT_DUPLICATE,)

    def apply_result(self, batch: Batch, result: Duplicates) -> None:
        _annotate_clusters(batch, result)
        detail = "equal to an earlier text, ignoring case, whitespace and spelling variants"
        batch.remove(result.is_exact, EXACT_DUPLICATE.name, detail=detail)


class NearDuplicates(DuplicateStep[Settings]):
    """Removes each text whose similarity to a kept text is at least `threshold`."""

    name = "near_duplicates"
    rules = (SIMILARITY_RULE,)
    reasons = (Code("near_duplicate", "Nearly the same as a kept record.", is_reviewable=True),)

    def apply_result(self, batch: Batch, result: Duplicates) -> None:
        _annotate_clusters(batch, result)
        rule, limit = SIMILARITY_RULE, SIMILARITY_RULE.get_limit(self.settings)
        batch.scores[rule.score] = result.similarity
        duplicate_mask = batch.kept_mask & rule.find_failures(result.similarity, limit)
        values = result.similarity[duplicate_mask].round(SCORE_DECIMALS)
        batch.remove(duplicate_mask, rule.reason, values, limit, rule.description)


def _annotate_clusters(batch: Batch, duplicates: Duplicates) -> None:
    batch.annotate("cluster_size", duplicates.cluster_sizes)
    batch.annotate("duplicate_of", duplicates.representative_ids, on="removed")
