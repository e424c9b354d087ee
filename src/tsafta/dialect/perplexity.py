"""Perplexity under a character n-gram model, which is built from a language's frequent words."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import Array, FloatArray, HashArray

NGRAM_ORDER = 4
ALPHABET_SIZE = 200  # of the uniform distribution that unigrams are interpolated with
SMOOTHING = 5.0  # Dirichlet smoothing: the pseudo-count of the next lower order
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def compute_perplexity(words: Sequence[str], vocabulary: Sequence[str]) -> float:
    """Return the perplexity of `words` per character, including the end of each word.

    Args:
        words: The words to evaluate.
        vocabulary: The words to train on, in descending order of frequency.
    """
    train, test = _to_code_points(vocabulary), _to_code_points(words)
    # The weights are flatter than Zipf's law, because all words outside the vocabulary are rare.
    weights = np.sqrt(len(vocabulary) / (np.cumsum(train == ord(" ")) + 1))
    probabilities = np.full(len(test), 1 / ALPHABET_SIZE)
    for length in range(NGRAM_ORDER):
        test_contexts, train_contexts = _hash_contexts(test, length), _hash_contexts(train, length)
        test_ngrams = test_contexts * HASH_MULTIPLIER + test
        train_ngrams = train_contexts * HASH_MULTIPLIER + train
        ngram_counts = _count_occurrences(test_ngrams, train_ngrams, weights)
        context_counts = _count_occurrences(test_contexts, train_contexts, weights)
        probabilities = (ngram_counts + SMOOTHING * probabilities) / (context_counts + SMOOTHING)
    return float(np.exp(-np.log(probabilities).mean()))


def _to_code_points(words: Sequence[str]) -> Array:
    return np.frombuffer(f"{' '.join(words)} ".encode("utf-32-le"), np.uint32).astype(np.uint64)


def _hash_contexts(code_points: Array, length: int) -> HashArray:
    """Hash the `length` characters before each character, up to the start of its word."""
    hashes, in_word = np.zeros(len(code_points), np.uint64), np.ones(len(code_points), bool)
    for distance in range(1, length + 1):
        preceding = np.roll(code_points, distance)
        hashes = hashes * HASH_MULTIPLIER + preceding * in_word
        in_word &= preceding != ord(" ")
    return hashes


def _count_occurrences(queries: Array, keys: Array, weights: FloatArray) -> Array:
    """Return, for each query, the total weight of the `keys` that equal it."""
    encoded = pa.array(np.concatenate([queries, keys])).dictionary_encode()
    query_ids, key_ids = np.split(encoded.indices.to_numpy(), [len(queries)])
    return np.bincount(key_ids, weights, len(encoded.dictionary))[query_ids]
