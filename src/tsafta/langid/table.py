"""The weights of all languages of one script, in a hash table keyed by feature.

A language's weights for the features of a word sum to the word's log probability. They are
fixed-point integers, so a sum is the same on every machine. A cost is a negative log probability.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.errors import UsageError
from tsafta.langid.features import NGRAM_ORDER, Features
from tsafta.langid.sampling import MAX_WORD_SIZE
from tsafta.native.dtypes import Array, ByteArray, HashArray, IndexArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned

UNITS_PER_NAT = 8
SIMD_WIDTH = 32  # rows are padded to a multiple of this
UNSEEN_MARK_COST = 9 * UNITS_PER_NAT  # of a mark that a language never puts on that letter
TYPICAL_MARK_COST = 2 * UNITS_PER_NAT  # a mark that costs more lowers the word's fit
# The top bits of a key select its bucket, and the next `FINGERPRINT_BITS` are stored in its entry.
# The payload below them is `DENSE_FLAG` and an index into `dense_rows`, or a column and a weight.
FINGERPRINT_BITS = 12
PAYLOAD_BITS = 20
WEIGHT_BITS = 8
DENSE_FLAG = 1 << (PAYLOAD_BITS - 1)
DENSE_ROW_MASK = DENSE_FLAG - 1
MAX_COLUMNS = DENSE_FLAG >> WEIGHT_BITS
COLUMN_MASK = MAX_COLUMNS - 1
MIN_BUCKET_BITS = 12
WEIGHTS_PER_BUCKET = 14  # at most, on average
MAX_WORD_FEATURES = 2 * (NGRAM_ORDER + 1) * MAX_WORD_SIZE
MAX_GAP = 255
# The rows of `Table.constants`.
CONSTANT_COUNT = 5
SYMBOL_COST, WORD_COST, UNIGRAM_COST, WORD_COUNT, PRIOR_COST = range(CONSTANT_COUNT)


class Weights(NamedTuple):
    """The trained model of one language."""

    label: str
    keys: HashArray
    weights: Array
    symbol_cost: int  # of a symbol that has no weight
    word_cost: int  # of a word that has no weight, in addition to the cost of its spelling
    unigram_cost: int  # the entropy of the distribution of symbols
    word_count: int  # the size of the training data
    prior_cost: int = 0  # of a text in this language, times the root of its word count


class Table(NamedTuple):
    """The weights of several languages, as columns.

    Attributes:
        labels: The label of each column. A language with two styles has two columns.
        constants: [n, column]: the integer fields of `Weights`.
        bucket_offsets: The range of `entries` of each bucket.
        entries: A fingerprint and a payload, in 32 bits.
        dense_rows: [row, column]: the weights of the features that many languages have.
    """

    labels: tuple[str, ...]
    constants: Array
    bucket_offsets: Array
    entries: Array
    dense_rows: Array

    @property
    def width(self) -> int:
        """The number of columns, with the padding."""
        return self.constants.shape[1]

    @property
    def key_bits(self) -> int:
        """The number of top bits of a key that the table retains."""
        return (len(self.bucket_offsets) - 1).bit_length() - 1 + FINGERPRINT_BITS


class _TableView(NamedTuple):
    """A `Table` without strings, for the kernel."""

    constants: Array
    bucket_offsets: Array
    entries: Array
    dense_rows: Array
    column_count: int
    key_shift: int


def build_table(languages: Sequence[Weights], key_bits: int | None = None) -> Table:
    """Index languages by the top `key_bits` of their keys. The default suits their size.

    Raises:
        UsageError: There are more than `MAX_COLUMNS` languages.
    """
    if len(languages) > MAX_COLUMNS:
        raise UsageError(
            f"A model holds at most {MAX_COLUMNS} languages of one script, got {len(languages)}."
        )
    width = -(-len(languages) // SIMD_WIDTH) * SIMD_WIDTH
    weight_count = sum(len(language.keys) for language in languages)
    bucket_bits = max((weight_count // WEIGHTS_PER_BUCKET).bit_length(), MIN_BUCKET_BITS)
    key_bits = key_bits or FINGERPRINT_BITS + bucket_bits
    # Each item is an entry, with its bucket in the bits above the low 32.
    items = np.concatenate(
        [
            (language.keys >> (64 - key_bits)).astype(np.int64) << PAYLOAD_BITS
            | column << WEIGHT_BITS
            | language.weights.view(np.uint8).astype(np.int64)
            for column, language in enumerate(languages)
        ]
    )
    items.sort()

    keys, language_counts = np.unique(items >> PAYLOAD_BITS, return_counts=True)
    is_dense_key = language_counts >= max(width // 8, 8)
    is_dense_item = np.repeat(is_dense_key, language_counts)
    dense_items, rows = items[is_dense_item], np.arange(np.count_nonzero(is_dense_key))
    dense_rows = np.zeros((len(rows), width), np.uint8)
    item_rows = np.repeat(rows, language_counts[is_dense_key])
    dense_rows[item_rows, dense_items >> WEIGHT_BITS & COLUMN_MASK] = dense_items  # the low byte
    row_references = keys[is_dense_key] << PAYLOAD_BITS | DENSE_FLAG | rows
    items = np.sort(np.append(items[~is_dense_item], row_references))

    bucket_sizes = np.bincount(items >> 32, minlength=1 << (key_bits - FINGERPRINT_BITS))
    constants = np.zeros((CONSTANT_COUNT, width), np.int32)
    constants[:, : len(languages)] = np.transpose([language[3:] for language in languages])
    return Table(
        tuple(language.label for language in languages),
        constants,
        compute_offsets(bucket_sizes).astype(np.uint32),
        items.astype(np.uint32),
        dense_rows.view(np.int8),
    )


def unpack_languages(table: Table) -> list[Weights]:
    """Invert `build_table`. Only the top `table.key_bits` of each key are recovered."""
    keys = get_row_indices(table.bucket_offsets) << FINGERPRINT_BITS | table.entries >> PAYLOAD_BITS
    keys = keys.astype(np.uint64) << (64 - table.key_bits)
    is_dense = table.entries & DENSE_FLAG > 0
    dense_keys = keys[is_dense]
    dense_rows = table.dense_rows[table.entries[is_dense] & DENSE_ROW_MASK]
    sparse_keys, sparse_entries = keys[~is_dense], table.entries[~is_dense]
    sparse_columns = (sparse_entries >> WEIGHT_BITS & COLUMN_MASK).astype(np.uint16)
    languages = []
    for column, label in enumerate(table.labels):
        sparse = np.flatnonzero(sparse_columns == column)
        dense = np.flatnonzero(dense_rows[:, column])
        column_keys = np.append(sparse_keys[sparse], dense_keys[dense])
        weights = np.append(sparse_entries[sparse].astype(np.int8), dense_rows[dense, column])
        languages.append(Weights(label, column_keys, weights, *table.constants[:, column].tolist()))
    return languages


def score_words(
    table: Table, features: Features, word_indices: IndexArray, gaps: ByteArray
) -> Array:
    """Score words in every language of `table`.

    Args:
        table: The table of the words' script.
        features: The features of words.
        word_indices: The words in `features` to score.
        gaps: Output, [word, column]: the cost in that column minus the word's lowest cost.

    Returns:
        The lowest cost of each word.
    """
    costs = np.empty(len(word_indices), np.int16)
    view = _TableView(*table[1:], len(table.labels), 64 - table.key_bits)
    _score_words(view, features, word_indices, gaps, costs)
    return costs


@compile_kernel
def _score_words(
    table: _TableView, features: Features, word_indices: IndexArray, gaps: ByteArray, costs: Array
) -> None:
    """Look up all features of a word in separate branchless loops, so that cache misses overlap."""
    constants, bucket_offsets, entries, dense_rows, column_count, key_shift = table
    offsets, ngram_keys, mark_keys, word_keys, _ = features
    width = constants.shape[1]
    sums = np.empty(width, np.int16)
    keys, bucket_starts, bucket_ends, dense_hits = np.empty((4, MAX_WORD_FEATURES), np.uint64)
    sparse_hits = np.empty(MAX_WORD_FEATURES * width, np.uint32)
    for row, word in enumerate(word_indices):
        keys[0] = word_keys[word]
        key_count, mark_count = 1, 0
        for position in range(offsets[word], offsets[word + 1]):
            for n in range(NGRAM_ORDER):
                keys[to_unsigned(key_count)] = ngram_keys[to_unsigned(position), n]
                key_count += ngram_keys[to_unsigned(position), n] != 0
            keys[to_unsigned(key_count)] = mark_keys[to_unsigned(position)]
            key_count += mark_keys[to_unsigned(position)] != 0
            mark_count += mark_keys[to_unsigned(position)] != 0

        for index in range(key_count):
            bucket = keys[index] >> to_unsigned(key_shift + FINGERPRINT_BITS)
            bucket_starts[index] = bucket_offsets[bucket]
            bucket_ends[index] = bucket_offsets[bucket + to_unsigned(1)]
        for index in range(key_count):  # a prefetch: the value is not used
            dense_hits[index] = entries[min(bucket_starts[index], to_unsigned(len(entries) - 1))]
        dense_count = sparse_count = 0
        for index in range(key_count):
            fingerprint = to_signed(keys[index] >> to_unsigned(key_shift))
            fingerprint &= (1 << FINGERPRINT_BITS) - 1
            for slot in range(bucket_starts[index], bucket_ends[index]):
                entry = to_signed(entries[to_unsigned(slot)])
                dense_hits[to_unsigned(dense_count)] = entry & DENSE_ROW_MASK
                sparse_hits[to_unsigned(sparse_count)] = entry
                # The quotient is the fingerprint, followed by the bit of `DENSE_FLAG`.
                dense_count += entry // DENSE_FLAG == 2 * fingerprint + 1
                sparse_count += entry // DENSE_FLAG == 2 * fingerprint

        symbol_count = np.int32(offsets[word + 1] - offsets[word])
        for column in range(width):
            spelling_cost = constants[SYMBOL_COST, column] * symbol_count
            sums[column] = -spelling_cost - constants[WORD_COST, column]
        for index in range(dense_count):
            dense_row = dense_hits[index]
            for column in range(width):
                sums[column] += dense_rows[dense_row, column]
        for index in range(sparse_count):
            hit = sparse_hits[index]
            sums[to_unsigned(hit >> WEIGHT_BITS & COLUMN_MASK)] += np.int8(hit)

        best = sums[0]
        for column in range(column_count):
            best = max(best, sums[column])
        for column in range(width):
            gaps[to_unsigned(row), column] = min(np.uint16(best - sums[column]), np.uint16(MAX_GAP))
        costs[row] = mark_count * (UNSEEN_MARK_COST - TYPICAL_MARK_COST) - best
