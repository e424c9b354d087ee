"""The `score` step: gives each pair a `pair_score`, and removes those with a very low one."""

import numpy as np

from tsafta.alignment.pair_score import compute_pair_scores, predict_log_odds
from tsafta.alignment.pair_sides import select_complete_pairs
from tsafta.alignment.score_features import compute_score_features
from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS

LOW_SCORE = Code("low_score", "The pair's score is too low.", is_reviewable=True)
SCORE_RULE = Rule(
    "pair_score",
    "min_score",
    "min",
    LOW_SCORE.name,
    "the probability that the pair is good, from all checks together",
    default=0.32,
    bounds=(0, 1),
    title="Pair score",
)


class PairScore(CorpusStep[Settings, PairAnalysis]):
    """Combines the signals of the preceding checks. It removes only pairs that passed them all."""

    name = "score"
    rules = (SCORE_RULE,)
    reasons = (LOW_SCORE,)

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        features = compute_score_features(batch, result, self.context.selected_steps)
        similarities = batch.scores.get("embedding_similarity")
        scores = compute_pair_scores(predict_log_odds(features), similarities)
        scores = np.where(select_complete_pairs(batch), scores.round(SCORE_DECIMALS), 0)
        batch.scores[SCORE_RULE.score] = scores
        batch.annotate(SCORE_RULE.score, scores, on="both")

        limit = SCORE_RULE.get_limit(self.settings)
        failed_mask = batch.kept_mask & SCORE_RULE.find_failures(scores, limit)
        # A finding lowers the score, which must not remove a pair that `--flag` keeps.
        for code, mask in batch.get_finding_masks().items():
            if batch.action_overrides.get(code) == "flag":
                failed_mask &= ~mask
        batch.remove(
            failed_mask, LOW_SCORE.name, scores[failed_mask], limit, SCORE_RULE.description
        )
