"""`pair_score`: a small neural network that estimates the probability that a pair is good.

`scripts/train_pair_score.py` fits it.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array, FloatArray
from tsafta.native.kernel import compile_kernel, to_unsigned

MODEL_FILE = "pair_score.npz"
BLOCK_ROWS = 256
MAX_LOG_ODDS = 30
# Of the network's log odds, the cosine similarity of the sides' embeddings, and 1.
EMBEDDING_WEIGHTS = (0.47, 4.9, -3.32)  # fitted with LaBSE on 210 pairs of ParaCrawl 7


class ScoreModel(NamedTuple):
    """A perceptron with one hidden layer of rectified linear units.

    Attributes:
        feature_names: The order of the features.
        defaults: The median of each feature in good pairs. It replaces a missing feature.
        hidden_weights: Indexed by [unit, feature].
        hidden_biases: One for each unit.
        output_weights: One for each unit, and then the bias.
    """

    feature_names: Array
    defaults: Array
    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array


@cache
def load_score_model() -> ScoreModel:
    """Load the built-in model."""
    with (files("tsafta.alignment") / MODEL_FILE).open("rb") as file, np.load(file) as stored:
        return ScoreModel(**stored)


def predict_log_odds(features: Mapping[str, Array]) -> FloatArray:
    """Return the log odds that each pair is good, given `compute_score_features`."""
    model, row_count = load_score_model(), len(next(iter(features.values())))
    # Whole blocks give every row the same instructions, so its result is the same in any shard.
    matrix = np.zeros((len(model.defaults), row_count + -row_count % BLOCK_ROWS), np.float32)
    for values, name, default in zip(matrix, model.feature_names, model.defaults, strict=True):
        values[:row_count] = features.get(name, default)
    log_odds = np.full(matrix.shape[1], model.output_weights[-1], np.float64)
    _add_units(matrix, model.hidden_weights, model.hidden_biases, model.output_weights, log_odds)
    return log_odds[:row_count]


def compute_pair_scores(log_odds: FloatArray, similarities: Array | None = None) -> FloatArray:
    """Convert `log_odds` to probabilities, with the embedding `similarities` that are not NaN."""
    if similarities is not None:
        log_odds_weight, similarity_weight, bias = EMBEDDING_WEIGHTS
        combined = log_odds_weight * log_odds + similarity_weight * similarities + bias
        log_odds = np.where(np.isnan(similarities), log_odds, combined)
    return 1 / (1 + np.exp(-log_odds.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)))


@compile_kernel
def _add_units(
    matrix: Array, weights: Array, biases: Array, output_weights: Array, log_odds: FloatArray
) -> None:
    """Evaluate the network on blocks of rows. The inner loops vectorize across the rows."""
    activations = np.empty(BLOCK_ROWS, np.float32)
    for start in range(0, len(log_odds), BLOCK_ROWS):
        for unit in range(len(biases)):
            for row in range(BLOCK_ROWS):
                activations[row] = biases[unit]
            for feature in range(len(matrix)):
                weight = weights[unit, feature]
                for row in range(BLOCK_ROWS):
                    activations[row] += weight * matrix[feature, to_unsigned(start + row)]
            for row in range(BLOCK_ROWS):
                output = output_weights[unit] * max(activations[row], np.float32(0))
                log_odds[to_unsigned(start + row)] += output
