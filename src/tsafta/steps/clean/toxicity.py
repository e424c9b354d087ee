"""The `toxicity` step: flags or removes abusive text, by a lexicon, a trained model or both."""

import io
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow.compute as pc

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS, Step
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError
from tsafta.languages.profile import Profile
from tsafta.languages.word_lists import deduplicate_terms, load_built_in_terms, read_terms
from tsafta.steps.clean.term_matches import match_terms_by_language
from tsafta.steps.ranking import rank_counts
from tsafta.text.classifier import Classifier

TASK = "toxicity"  # stored in a model file
LABELS = ("clean", "toxic")
MAX_REPORTED_TERMS = 50
TOXIC = Code("toxic", "May be abusive.", is_reviewable=True)
SCORE_RULE = Rule(
    "toxicity_score",
    "threshold",
    "max",
    TOXIC.name,
    "the model's probability",
    default=0.5,
    bounds=(0, 1),
    title="Toxicity score",
)


class ToxicitySettings(Settings):
    action: Annotated[Literal["flag", "remove"], about("What happens to a toxic record.")] = "flag"
    lexicon: Annotated[
        str | None, about("A file with one term per line. It replaces the built-in terms.")
    ] = None
    model: Annotated[
        str | None, about("A file from `tsafta train toxicity`. It replaces the built-in terms.")
    ] = None


class Toxicity(Step[ToxicitySettings], Collector):
    """Detects abusive text, and counts the records by matched term."""

    name = "toxicity"
    Settings = ToxicitySettings
    rules = (SCORE_RULE,)
    reasons = (TOXIC,)
    is_cacheable = True

    def __init__(self, settings: ToxicitySettings, context: RunContext) -> None:
        super().__init__(settings, context)
        # The step is pickled with the model's bytes, because a remote worker cannot read the file.
        self.model_bytes = _read_model(settings.model) if settings.model else None
        self.terms: tuple[str, ...] = ()
        if settings.lexicon:
            self.terms = read_terms(settings.lexicon)
        elif not settings.model:
            self.terms = _load_lexicons(context.profiles)
        self.uses_record_lexicons = context.is_auto and not (settings.lexicon or settings.model)
        # The score cache gives a step no labels.
        self.is_cacheable = context.languages.has_one_folding  # type: ignore[misc]
        has_detector = self.terms or self.model_bytes or self.uses_record_lexicons
        if settings.action == "remove" and not has_detector:
            raise UsageError(
                "toxicity.action is 'remove', but the target language has no built-in lexicon. "
                "Set toxicity.lexicon or toxicity.model."
            )

    def apply(self, batch: Batch) -> None:
        add_finding = batch.remove if self.settings.action == "remove" else batch.flag
        if self.terms or self.uses_record_lexicons:
            self._apply_lexicon(batch, add_finding)
        if self.model_bytes:
            self._apply_model(batch, _load_model(self.model_bytes), add_finding)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        # A term that also has an innocent sense shows as an outlier in these counts.
        by_term = dict(rank_counts(counters)[:MAX_REPORTED_TERMS])
        return Summary({"by_term": by_term} if by_term else None)

    def _get_terms(self, label: str) -> tuple[str, ...]:
        if self.uses_record_lexicons:
            return _load_lexicons(self.context.languages.get_profiles(label))
        return self.terms

    def _apply_lexicon(self, batch: Batch, add_finding: Callable[..., None]) -> None:
        matches = match_terms_by_language(batch, self._get_terms, self.context.languages)
        batch.scores["toxic_terms"] = matches.counts
        batch.counters.update(matches.terms[index] for index in matches.term_indices.tolist())
        if (toxic_mask := matches.counts > 0).any():
            matches = matches.select_rows(toxic_mask)
            details = pc.binary_join_element_wise("contains ", matches.join_terms(), "")
            highlights = matches.build_highlights()
            add_finding(toxic_mask, TOXIC.name, matches.counts, 0, details, highlights)

    def _apply_model(
        self, batch: Batch, model: Classifier, add_finding: Callable[..., None]
    ) -> None:
        probabilities = model.predict_probabilities(batch.text.array.filter(batch.active_mask))
        scores = batch.scores[SCORE_RULE.score] = np.zeros(len(batch))
        scores[batch.active_mask] = probabilities[:, LABELS.index("toxic")].round(SCORE_DECIMALS)
        limit = SCORE_RULE.get_limit(self.settings)
        toxic_mask = SCORE_RULE.find_failures(scores, limit)
        add_finding(toxic_mask, TOXIC.name, scores[toxic_mask], limit, SCORE_RULE.description)


@lru_cache(2048)
def _load_lexicons(profiles: tuple[Profile, ...]) -> tuple[str, ...]:
    """Return the built-in terms of `profiles` and of their companions."""
    return deduplicate_terms(
        term
        for profile in profiles
        for code in (profile.code, *profile.companions)
        for term in load_built_in_terms(f"lexicons/{code}.txt")
    )


def _read_model(path: str) -> bytes:
    """Read and validate a model file."""
    try:
        content = Path(path).read_bytes()
        _load_model(content)
    except OSError as error:
        raise UsageError(f"Cannot read the toxicity model {path}: {error.strerror}.") from None
    except ValueError as error:
        cause = str(error).rstrip(".")
        raise UsageError(f"Cannot use {path} as toxicity.model: {cause}.") from None
    return content


@lru_cache(maxsize=1)
def _load_model(content: bytes) -> Classifier:
    return Classifier.load(io.BytesIO(content), TASK)
