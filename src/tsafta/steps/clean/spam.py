"""The `spam` step: removes machine-translated, gambling and adult pages, by text, URL and site."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError
from tsafta.provenance.urls import read_domains
from tsafta.spam import REASONS, describe_evidence
from tsafta.spam.aggregation import ScoredPages, SitePooling, parse_custom_model
from tsafta.spam.site_table import build_site_table, count_site_outcomes

MACHINE_TRANSLATED = Code(
    "machine_translated", "An automatic translation, such as of a catalogue.", is_reviewable=True
)
GAMBLING = Code("gambling", "Promotes gambling.", is_reviewable=True)
ADULT = Code(
    "adult", "Pornography. `quality` also gives this flag to a text with several adult terms."
)
RULES = tuple(
    Rule(
        f"{reason}_score",
        f"max_{reason}",
        "max",
        reason,
        "the model's score, from the text, the URL and the site's other pages",
        default=0.5,
        bounds=(0, 1),
        title=title,
    )
    for reason, title in zip(
        REASONS, ("Machine translation score", "Gambling score", "Adult score"), strict=True
    )
)
SCORE_NAMES = tuple(rule.score for rule in RULES)
ANNOTATED_SCORE = "machine_translated_score"


class SpamSettings(Settings):
    path_fields = ("trusted_domains",)

    trusted_domains: Annotated[
        str | None,
        about("A file with one domain per line. Exempts their records, with subdomains."),
    ] = None
    model: Annotated[
        str | None, about("A file from `tsafta train spam`. It corrects the built-in model.")
    ] = None


class Spam(CorpusStep[SpamSettings, ScoredPages], Collector):
    """Removes spam pages, and reports the largest sites.

    The model was trained on pages with their boilerplate, so it shares the pass of that step.
    """

    name = "spam"
    Settings = SpamSettings
    rules = RULES
    reasons = (MACHINE_TRANSLATED, GAMBLING, ADULT)
    can_share_pass = True

    def __init__(self, settings: SpamSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        if settings.trusted_domains:  # an invalid file must fail before any record is read
            read_domains(settings.trusted_domains, context.start_time)
        self.aggregation = SitePooling(
            context.folding,
            context.span_patterns,
            context.profiles[0].label if len(context.profiles) == 1 else None,
            settings.trusted_domains,
            context.start_time,
            _read_model(settings.model) if settings.model else None,
        )

    def apply_result(self, batch: Batch, result: ScoredPages) -> None:
        # The first finding is the reason, and a translated casino page is removed as gambling.
        for rule in reversed(RULES):
            scores, limit = np.full(len(batch), np.nan), rule.get_limit(self.settings)
            scores[result.rows] = result.decisions.scores[:, REASONS.index(rule.reason)]
            batch.scores[rule.score] = scores
            if len(indices := np.flatnonzero(rule.find_failures(scores[result.rows], limit))):
                details = describe_evidence(result.scores, result.decisions, indices, rule.reason)
                rows = result.rows[indices]
                batch.remove(rows, rule.reason, scores[rows], limit, details)
        batch.annotate(ANNOTATED_SCORE, np.nan_to_num(batch.scores[ANNOTATED_SCORE]))

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        return count_site_outcomes(batch, SCORE_NAMES, task)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        sites = build_site_table(counters, SCORE_NAMES, task) if task.shard_count else []
        return Summary({"sites": sites} if sites else None)


def _read_model(path: str) -> bytes:
    """Read and validate a model file."""
    try:
        content = Path(path).read_bytes()
        parse_custom_model(content)
    except OSError as error:
        raise UsageError(f"Cannot read the spam model {path}: {error.strerror}.") from None
    except (UsageError, ValueError) as error:
        raise UsageError(f"Cannot use {path} as spam.model: {str(error).rstrip('.')}.") from None
    return content
