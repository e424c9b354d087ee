"""Train a `DialectModel`: softmax regression with AdaGrad."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import to_large_string
from tsafta.dialect.model import (
    OTHER_LABEL,
    QUANTIZATION_STEP,
    DialectModel,
    compute_fixed_evidence,
    compute_length_scales,
    sum_rows,
)
from tsafta.dialect.varieties import compute_marker_votes
from tsafta.dialect.words import count_informative_words, detect_scripts, find_words
from tsafta.native.dtypes import Array, FloatArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel
from tsafta.text.characters import load_character_table
from tsafta.text.ngrams import FEATURE_SLOT_COUNT, extract_features

EPOCHS = 2
LEARNING_RATE = 0.15
INITIAL_ACCUMULATOR = 0.1  # keeps the first updates of a rare feature small
MIN_GRADIENT = 0.002  # most gradients are smaller, and skipping them saves most of the time
MAX_FEATURES = 200_000
VOCABULARY_SIZE = 10_000  # for each label
MIN_SCRIPT_RATIO = 0.05  # of a label's words, for the label to count as written in a script


class Example(NamedTuple):
    """A training example. `weight` scales its loss."""

    text: str
    label: str
    weight: float = 1.0


class _Dataset(NamedTuple):
    word_offsets: OffsetArray  # the words of each example
    form_ids: Array  # [word]
    feature_offsets: OffsetArray  # the features of each form
    features: Array
    fixed_evidence: FloatArray  # [example, label]
    # [example]
    length_scales: FloatArray
    targets: IndexArray
    example_weights: FloatArray


class _Parameters(NamedTuple):
    """The parameters, each with AdaGrad's sum of squared gradients."""

    weights: FloatArray
    weight_accumulators: FloatArray
    biases: FloatArray
    bias_accumulators: FloatArray


def fit_model(examples: Sequence[Example], base: DialectModel | None = None) -> DialectModel:
    """Fit a model, starting from the weights of `base`. The result is deterministic."""
    texts, example_labels, example_weights = zip(*examples, strict=True)
    labels = tuple(sorted({*example_labels, *(base.labels if base else ()), OTHER_LABEL}))
    targets = np.searchsorted(labels, example_labels)
    words = find_words(to_large_string(texts))
    encoded = words.forms.dictionary_encode()
    forms, form_ids = encoded.dictionary, encoded.indices.to_numpy()[words.ids]
    word_targets = targets[get_row_indices(words.offsets)]
    form_counts_by_label = [
        np.bincount(form_ids[word_targets == index], minlength=len(forms))
        for index in range(len(labels))
    ]
    form_scripts = detect_scripts(forms)
    scripts = tuple(_list_frequent_scripts(form_scripts, counts) for counts in form_counts_by_label)
    votes = compute_marker_votes(forms, labels)
    fixed_evidence, is_foreign = compute_fixed_evidence(forms, votes, labels, scripts)

    chunks = list(extract_features(pc.if_else(is_foreign, "", forms)))
    dataset = _Dataset(
        word_offsets=words.offsets,
        form_ids=form_ids,
        feature_offsets=compute_offsets(np.concatenate([np.diff(ends) for _, ends in chunks])),
        features=np.concatenate([features for features, _ in chunks]),
        fixed_evidence=sum_rows(fixed_evidence, form_ids, words.offsets),
        length_scales=compute_length_scales(count_informative_words(words, words.offsets)),
        targets=targets,
        example_weights=np.array(example_weights, np.float32),
    )
    parameters = _initialize_parameters(labels, base)
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(texts)) for _ in range(EPOCHS)])
    _run_adagrad(dataset, order, parameters, np.empty(len(labels), np.float32))

    # Quantize, and prune to the features with the largest L1 norm.
    quantized = np.rint(parameters.weights / QUANTIZATION_STEP).clip(-127, 127).astype(np.int8)
    feature_ids = np.sort(_select_largest(np.abs(quantized).sum(axis=1), MAX_FEATURES))
    is_usable = (form_scripts > 0) & ~is_foreign
    vocabulary = tuple(
        " ".join(forms.take(_select_largest(counts * is_usable, VOCABULARY_SIZE)).to_pylist())
        for counts in form_counts_by_label
    )
    return DialectModel(
        labels, scripts, vocabulary, feature_ids, quantized[feature_ids], parameters.biases
    )


def _initialize_parameters(labels: tuple[str, ...], base: DialectModel | None) -> _Parameters:
    weights = np.zeros((FEATURE_SLOT_COUNT, len(labels)), np.float32)
    biases = np.zeros(len(labels), np.float32)
    if base:
        columns = np.searchsorted(labels, base.labels)
        weights[np.ix_(base.feature_ids, columns)] = base.weights * QUANTIZATION_STEP
        biases[columns] = base.biases
    accumulators = np.full_like(weights, INITIAL_ACCUMULATOR)
    return _Parameters(weights, accumulators, biases, np.ones_like(biases))


def _list_frequent_scripts(form_scripts: Array, form_counts: Array) -> str:
    counts = np.bincount(form_scripts, form_counts, minlength=2)[1:]
    scripts = np.flatnonzero(counts > MIN_SCRIPT_RATIO * counts.sum()) + 1
    return " ".join(load_character_table().script_names[script] for script in scripts)


def _select_largest(values: Array, max_count: int) -> IndexArray:
    """Return the indices of the largest non-zero values, in descending order of value."""
    return np.argsort(-values, kind="stable")[: min(max_count, np.count_nonzero(values))]


@compile_kernel
def _run_adagrad(
    dataset: _Dataset, order: IndexArray, parameters: _Parameters, logits: FloatArray
) -> None:
    """Make one AdaGrad update for each example in `order`. `logits` is a scratch buffer."""
    offsets, form_ids, feature_offsets, features, fixed, scales, targets, example_weights = dataset
    weights, accumulators, biases, bias_accumulators = parameters
    label_count = len(biases)
    for example in order:
        forms = form_ids[offsets[example] : offsets[example + 1]]
        for label in range(label_count):
            logits[label] = fixed[example, label]
        for form in forms:
            for feature in features[feature_offsets[form] : feature_offsets[form + 1]]:
                for label in range(label_count):
                    logits[label] += weights[feature, label]
        max_logit, total = -math.inf, 0.0
        for label in range(label_count):
            logits[label] = logits[label] * scales[example] + biases[label]
            max_logit = max(max_logit, logits[label])
        for label in range(label_count):  # from here on, `logits` holds the softmax numerators
            logits[label] = math.exp(logits[label] - max_logit)
            total += logits[label]

        for label in range(label_count):
            residual = logits[label] / total - (label == targets[example])
            gradient = residual * example_weights[example]
            if abs(gradient) < MIN_GRADIENT:
                continue
            bias_accumulators[label] += gradient * gradient
            biases[label] -= LEARNING_RATE * gradient / math.sqrt(bias_accumulators[label])
            gradient *= scales[example]
            for form in forms:
                for feature in features[feature_offsets[form] : feature_offsets[form + 1]]:
                    accumulators[feature, label] += gradient * gradient
                    root = math.sqrt(accumulators[feature, label])
                    weights[feature, label] -= LEARNING_RATE * gradient / root
