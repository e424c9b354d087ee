"""The input of the `pair_score` model: what the checks measured, and what they found."""

from collections.abc import Collection

import numpy as np

from tsafta.alignment.pair_language import HIGH_PROBABILITY
from tsafta.alignment.statistics import PairAnalysis
from tsafta.core.batch import Batch
from tsafta.native.dtypes import Array

ALIGNMENT_SCALE = 6  # in log odds; the feature saturates above it
MAX_LENGTH_ERROR = 8  # in standard deviations

Features = dict[str, Array]


def compute_score_features(
    batch: Batch, analysis: PairAnalysis, step_names: Collection[str]
) -> Features:
    """Return the features by name. Those of a step that is not in `step_names` are left out."""
    source, target = analysis.word_counts
    masks, no_findings = batch.get_finding_masks(), np.zeros(len(batch), bool)

    def has_finding(*codes: str) -> Array:
        return np.logical_or.reduce([masks.get(code, no_findings) for code in codes])

    # The features are symmetric, so that the direction of a corpus has no effect.
    features: Features = {}

    def add_sides(name: str, source_values: Array, target_values: Array) -> None:
        features[f"min_{name}"] = np.minimum(source_values, target_values)
        features[f"max_{name}"] = np.maximum(source_values, target_values)

    sides, one = (source, target), np.float32(1)
    token_counts = [side.words + side.names + side.numbers + one for side in sides]
    features["log_length"] = np.log1p(np.maximum(*analysis.lengths).clip(max=300), dtype=np.float32)
    add_sides("name_ratio", source.names / token_counts[0], target.names / token_counts[1])
    features["number_ratio"] = (source.numbers + target.numbers) / sum(token_counts)
    if "language" in step_names:
        # Only decisions are used, so the model does not depend on one identifier's probabilities.
        features["wrong_language"] = has_finding("wrong_language", "untranslated", "swapped")
        features["uncertain_language"] = batch.scores["language_score"] < HIGH_PROBABILITY
    if "copied_words" in step_names:
        add_sides("copied_ratio", *(side.copied_words / (side.words + one) for side in sides))
        features["copied_run"] = np.log1p(np.maximum(source.copied_run, target.copied_run))
        features["copied_name_ratio"] = (source.copied_names + target.copied_names) / sum(
            token_counts
        )
    if "repetition" in step_names:
        features["repetition"] = has_finding("repetition")
        features["repeated_ratio"] = np.minimum(
            source.repeated_words / token_counts[0], target.repeated_words / token_counts[1]
        )
    if "length" in step_names:
        errors = analysis.length_ratio.compute_errors(*analysis.lengths).astype(np.float32)
        spreads = analysis.length_ratio.compute_spreads(*analysis.lengths).astype(np.float32)
        features["length_error"] = abs(errors).clip(max=2)
        features["length_deviation"] = (abs(errors) / spreads).clip(max=MAX_LENGTH_ERROR)
        # Positive if the side that is too long also has more sentences, or ends alone with a stop.
        signs = np.sign(errors)
        features["extra_sentences"] = signs * (target.sentences - source.sentences).clip(-2, 2)
        features["extra_stop"] = signs * (target.ends_with_stop - source.ends_with_stop)
        features["wrong_length"] = has_finding("length_ratio", "markup")
    if "entities" in step_names:
        features["wrong_entity"] = has_finding(
            "number_mismatch", "entity_mismatch", "placeholder_mismatch"
        )
        features["unverified_number"] = has_finding("number_unverified")
        features["copied_numbers"] = np.log1p(
            np.minimum(source.copied_numbers, target.copied_numbers)
        )
    if analysis.alignment is not None:
        scores = analysis.alignment.scores.astype(np.float32)
        features["alignment"] = scores / (abs(scores) + ALIGNMENT_SCALE)
        features["misaligned"] = has_finding("misaligned")
        add_sides("unshared_names", *(np.log1p(side.names - side.copied_names) for side in sides))
    return features
