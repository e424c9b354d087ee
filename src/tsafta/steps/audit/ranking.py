"""The `ranking` step: with `--keep-best`, keeps only the pairs with the highest scores."""

from typing import Annotated

from msgspec import Meta

from tsafta.alignment.best_pairs import BestPairSearch, Selection
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.errors import UsageError
from tsafta.steps.audit.score import LOW_SCORE, SCORE_RULE, PairScore


class RankingSettings(Settings):
    keep_best: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        about("Keep this many pairs; below 1, this fraction of those that pass the checks."),
    ] = None


class Ranking(CorpusStep[RankingSettings, Selection]):
    """Runs last, so that no other step removes one of the selected pairs."""

    name = "ranking"
    Settings = RankingSettings
    reasons = (LOW_SCORE,)

    def __init__(self, settings: RankingSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = BestPairSearch(settings.keep_best or 0)

    @property
    def is_enabled(self) -> bool:
        return self.settings.keep_best is not None

    def apply_result(self, batch: Batch, result: Selection) -> None:
        failed_mask = batch.kept_mask & ~result.selected_mask
        scores = batch.scores[SCORE_RULE.score][failed_mask]
        detail = f"not among the best {result.pair_count:,} pairs"
        batch.remove(failed_mask, LOW_SCORE.name, scores, result.min_score, detail)


def validate_keep_best(context: RunContext) -> None:
    """Check the value of `--keep-best`, and that the steps that it needs are selected.

    Raises:
        UsageError: The option could not have its effect.
    """
    if (size := context.settings[Ranking.name].keep_best) is None:
        return
    if size > 1 and size % 1:
        raise UsageError(f"--keep-best must be a whole number or less than 1, got {size}.")
    for name in (PairScore.name, Ranking.name):
        if name not in context.selected_steps:
            raise UsageError(f"--keep-best needs the step {name}. Change --only or --skip.")
