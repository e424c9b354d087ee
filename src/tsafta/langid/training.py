"""Fit one language's weights from its text alone, so that adding a language changes no other.

The model is a word list that backs off to character n-grams with absolute discounting. In log
space that is a sum: a feature's weight is what it adds to the shorter features that it contains.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices, select_row_items
from tsafta.arrow.strings import get_buffers
from tsafta.langid.features import NGRAM_ORDER, Features, extract_features, get_script_group
from tsafta.langid.sampling import get_text_spans, sample_words
from tsafta.langid.table import UNITS_PER_NAT, UNSEEN_MARK_COST, Weights
from tsafta.native.dtypes import Array, FloatArray, HashArray
from tsafta.text.tokenizer import scan_texts

DISCOUNT = 0.85  # subtracted from every count, and given to unseen events
ALPHABET_SIZE = 2000  # of the uniform distribution that unigrams back off to
MARK_SMOOTHING = 5  # added to the count of a letter, so that one marked occurrence weighs little
# Languages get about equal capacity. Otherwise those with the most data absorb their relatives.
MAX_NGRAMS = 16000
MAX_WORDS = 10000


class FitOptions(NamedTuple):
    """The capacity and the smoothing of one language's model.

    Attributes:
        max_ngrams: The approximate number of character n-grams to retain.
        max_words: The number of words to list.
        count_exponent: Below 1, it flattens the word frequencies of a narrow domain.
        min_unlisted_probability: A lower bound on the probability of an unlisted word. A narrow
            domain has few distinct words, so its own estimate is too low.
        ngram_order: The length of the longest n-grams.
    """

    max_ngrams: int = MAX_NGRAMS
    max_words: int = MAX_WORDS
    count_exponent: float = 1
    min_unlisted_probability: float = 0
    ngram_order: int = NGRAM_ORDER


DEFAULT_OPTIONS = FitOptions()


class Vocabulary(NamedTuple):
    """The distinct words of some texts, with their frequencies."""

    features: Features
    counts: Array


class _SpellingModel(NamedTuple):
    keys: HashArray
    weights: FloatArray
    symbol_cost: int  # of a symbol that is not in the training data
    log_probabilities: FloatArray  # of each training position, given the symbols before it


def build_vocabulary(texts: pa.LargeStringArray) -> Vocabulary:
    """Count the distinct prose words of `texts`, and extract their features."""
    scan = scan_texts(texts)
    words = sample_words(texts, scan, get_text_spans(scan), scan.word_counts)
    hashes = scan.word_hashes[words.word_indices]
    _, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    features = extract_features(get_buffers(texts)[0], words.starts[firsts], words.sizes[firsts])
    return Vocabulary(features, counts)


def fit_weights(
    label: str, vocabulary: Vocabulary, options: FitOptions = DEFAULT_OPTIONS
) -> Weights:
    """Fit the weights of a language.

    Args:
        label: A label such as `hau_Latn`.
        vocabulary: The training data. Only words in the label's script count; there must be some.
        options: The capacity and the smoothing.
    """
    features = vocabulary.features
    frequencies = vocabulary.counts * (features.scripts == get_script_group(label[-4:]))
    word_indices = np.flatnonzero(frequencies)
    word_keys, firsts, inverse = np.unique(
        features.word_keys[word_indices], return_index=True, return_inverse=True
    )
    counts = np.bincount(inverse, frequencies[word_indices])
    # The spelling model is for unlisted words, so it is trained on types and not on tokens.
    positions, offsets = select_row_items(word_indices[firsts], features.offsets)
    spelling = _fit_spelling(
        features.ngram_keys[positions, : options.ngram_order], options.max_ngrams
    )

    # List the words that gain the most likelihood over their spelling.
    flattened = counts**options.count_exponent
    probabilities = (flattened - DISCOUNT) / flattened.sum()
    gains = np.log(probabilities) - np.add.reduceat(spelling.log_probabilities, offsets[:-1])
    order = np.argsort(-flattened * np.logaddexp(0, gains + 1), kind="stable")
    listed = order[: options.max_words]
    listed_probability = probabilities[listed].sum()
    scale = min(1, (1 - options.min_unlisted_probability) / listed_probability)
    unlisted_log_probability = np.log1p(-scale * listed_probability)
    word_weights = np.logaddexp(0, gains[listed] + np.log(scale) - unlisted_log_probability)

    _, symbols = np.unique(features.ngram_keys[:, 0], return_inverse=True)
    position_counts = frequencies[get_row_indices(features.offsets)]
    mark_keys, mark_weights = _fit_marks(features.mark_keys, symbols, np.sqrt(position_counts))

    keys = np.concatenate([spelling.keys, word_keys[listed], mark_keys])
    weights = np.concatenate([spelling.weights, word_weights, mark_weights])
    quantized = np.rint(UNITS_PER_NAT * weights).clip(-127, 127).astype(np.int8)
    is_nonzero = quantized != 0
    return Weights(
        label,
        keys[is_nonzero],
        quantized[is_nonzero],
        symbol_cost=spelling.symbol_cost,
        word_cost=round(-UNITS_PER_NAT * unlisted_log_probability),
        unigram_cost=round(UNITS_PER_NAT * _compute_entropy(np.bincount(symbols, position_counts))),
        word_count=int(counts.sum()),
    )


def _fit_spelling(ngram_keys: HashArray, max_ngram_count: int) -> _SpellingModel:
    """Fit an interpolated n-gram model, pruned by a count cutoff that spares unigrams."""
    levels = [
        np.unique(ngram_keys[:, n], return_index=True, return_inverse=True, return_counts=True)
        for n in range(ngram_keys.shape[1])
    ]
    all_counts = np.sort(np.concatenate([counts for *_, counts in levels]))
    cutoff = all_counts[-max_ngram_count] if len(all_counts) > max_ngram_count else 0

    weights: list[FloatArray] = []
    probabilities = np.full(len(ngram_keys), 1 / ALPHABET_SIZE)
    for n, (keys, first_positions, inverse, counts) in enumerate(levels):
        if n:
            # The position before a word is the end of another, which has the same boundary symbol.
            _, _, context_inverse, _ = levels[n - 1]
            contexts = context_inverse[first_positions - 1]
        else:
            contexts = np.zeros(len(keys), np.int64)
        totals = np.bincount(contexts, counts * (keys != 0), len(weights[-1]) if n else 1)
        is_retained = (keys != 0) & (counts > (cutoff if n else 0))
        discounted = is_retained * (counts - DISCOUNT) / np.maximum(totals[contexts], 1)
        backoff_weights = 1 - np.bincount(contexts, discounted, len(totals))
        backed_off = backoff_weights[contexts] * probabilities[first_positions]
        if n:
            weights[-1] += np.log(backoff_weights)
        else:
            unseen_log_probability = float(np.log(backoff_weights[0] / ALPHABET_SIZE))
        weights.append(np.log1p(discounted / backed_off))
        interpolated = (discounted + backed_off)[inverse]
        probabilities = np.where(ngram_keys[:, n] != 0, interpolated, probabilities)
    # Every symbol pays the rounded cost, so its rounding error would bias a word by its length.
    # The unigram weights absorb that error.
    symbol_cost = round(-UNITS_PER_NAT * unseen_log_probability)
    weights[0] += symbol_cost / UNITS_PER_NAT + unseen_log_probability
    return _SpellingModel(
        np.concatenate([keys for keys, *_ in levels]),
        np.concatenate(weights),
        symbol_cost,
        np.log(probabilities),
    )


def _fit_marks(mark_keys: HashArray, letters: Array, counts: Array) -> tuple[HashArray, FloatArray]:
    """Return each marked letter's key, and its log likelihood ratio to an unseen marked letter."""
    positions = np.flatnonzero(mark_keys)
    keys, firsts, inverse = np.unique(mark_keys[positions], return_index=True, return_inverse=True)
    letter_counts = np.bincount(letters, counts)[letters[positions[firsts]]]
    probabilities = np.bincount(inverse, counts[positions]) / (letter_counts + MARK_SMOOTHING)
    return keys, np.log1p(probabilities * np.exp(UNSEEN_MARK_COST / UNITS_PER_NAT))


def _compute_entropy(counts: Array) -> float:
    probabilities = counts[counts > 0] / counts.sum()
    return float(-probabilities @ np.log(probabilities))
