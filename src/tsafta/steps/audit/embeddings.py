"""The optional embedding signal of the `alignment` step."""

import numpy as np

from tsafta.alignment.embeddings import compute_similarities, validate_embedding_extra
from tsafta.alignment.pair_score import compute_pair_scores, predict_log_odds
from tsafta.alignment.pair_sides import select_complete_pairs
from tsafta.alignment.score_features import compute_score_features
from tsafta.alignment.statistics import PairAnalysis, PairStatistics
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep

SIMILARITY_SCORE = "embedding_similarity"
UNCERTAIN_SCORES = (0.1, 0.9)  # the range of `pair_score` without embeddings


class Embeddings(CorpusStep[Settings, PairAnalysis]):
    """Adds the similarity of the sides under `alignment.model`, for the `score` step."""

    name = "embeddings"
    is_internal = True

    def __init__(self, settings: Settings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.aggregation = PairStatistics.from_context(context)
        self.model_settings = context.settings["alignment"]
        if self.is_enabled:
            validate_embedding_extra()

    @property
    def is_enabled(self) -> bool:
        return bool(self.model_settings.model) and "alignment" in self.context.selected_steps

    def apply_result(self, batch: Batch, result: PairAnalysis) -> None:
        settings, selected_mask = self.model_settings, select_complete_pairs(batch)
        if settings.embed == "uncertain":
            features = compute_score_features(batch, result, self.context.selected_steps)
            scores = compute_pair_scores(predict_log_odds(features))
            selected_mask &= (scores >= UNCERTAIN_SCORES[0]) & (scores <= UNCERTAIN_SCORES[1])
        rows, similarities = np.flatnonzero(selected_mask), np.full(len(batch), np.nan)
        sources, targets = (text.take_rows(rows).to_pylist() for text in batch.texts)
        similarities[rows] = compute_similarities(
            settings.model, sources, targets, settings.batch_size
        )
        batch.scores[SIMILARITY_SCORE] = similarities
