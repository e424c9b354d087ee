"""Feature hashing: a text as the set of its words and its character 2- to 5-grams.

Characters are folded as in a comparison key, and a repeated letter ("sooooo") is cut to two. Stored
classifiers depend on these hashes: a change here needs a new `classifier.FORMAT`.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text.characters import (
    APOSTROPHE,
    MARK,
    NEWLINE,
    SPACE,
    Folding,
    build_key_table,
    load_character_table,
)
from tsafta.text.variants import fold_variants

FEATURE_SLOT_COUNT = 1 << 20
MAX_NGRAM_LENGTH = 5
MULTIPLIER = 0x9E3779B97F4A7C15


def extract_features(
    texts: pa.LargeStringArray, folding: Folding = ()
) -> Iterator[tuple[Array, Array]]:
    """Yield the distinct features of each text, in chunks of consecutive rows.

    Returns:
        For each chunk, a flat array of feature indices and its row offsets.
    """
    data, offsets = get_buffers(fold_variants(texts).texts)
    tables = load_character_table().kinds, build_key_table(folding)
    last_row_by_slot = np.full(FEATURE_SLOT_COUNT, -1, np.int32)
    row = 0
    while row < len(texts):
        features, feature_offsets = (
            np.empty(2 * FEATURE_SLOT_COUNT, np.int32),
            np.zeros(len(texts) - row + 1, np.int64),
        )
        ngram_hashes = np.zeros(MAX_NGRAM_LENGTH + 1, np.uint64)
        row_count = _hash_features(
            data, offsets, row, *tables, last_row_by_slot, ngram_hashes, features, feature_offsets
        )
        yield features[: feature_offsets[row_count]], feature_offsets[: row_count + 1]
        row += row_count


@compile_kernel
def _hash_features(
    data: Array,
    offsets: Array,
    first_row: int,
    kinds: Array,
    key_values: Array,
    last_row_by_slot: Array,
    ngram_hashes: Array,
    features: Array,
    feature_offsets: Array,
) -> int:
    """Fill `features` while it has capacity for one more text. Return the number of texts."""
    multiplier, space = to_unsigned(MULTIPLIER), to_unsigned(1)
    row, count = first_row, 0
    while row < len(offsets) - 1 and count + FEATURE_SLOT_COUNT <= len(features):
        offset, end = offsets[row], offsets[row + 1]
        # ngram_hashes[n] is the hash of the last n + 1 characters of a space-padded word.
        ngram_hashes[0] = last = second_last = space
        word_hash, length = to_unsigned(0), 1
        while offset <= end:
            code_point, size = decode_code_point(data, offset) if offset < end else (32, 1)
            kind = kinds[to_unsigned(code_point)]
            value = (
                space
                if kind in (SPACE, NEWLINE)
                else to_unsigned(key_values[to_unsigned(code_point)])
            )
            offset += size
            while offset < end and value != space:
                code_point, size = decode_code_point(data, offset)
                if kinds[to_unsigned(code_point)] != MARK:
                    break
                value += key_values[to_unsigned(code_point)]
                offset += size
            if value == 0 or (value == last and (value in (second_last, space))):
                continue
            second_last, last = last, value

            length = min(length + 1, MAX_NGRAM_LENGTH)
            for index in range(length - 1, 0, -1):
                ngram_hashes[index] = ngram_hashes[index - 1] * multiplier + value
            ngram_hashes[0] = value
            hash_count = length
            if kind <= APOSTROPHE:
                word_hash = word_hash * multiplier + value
            elif word_hash:
                ngram_hashes[length] = ~word_hash
                word_hash, hash_count = to_unsigned(0), length + 1
            # Punctuation and emoji are also features as unigrams.
            for index in range(int(kind <= NEWLINE), hash_count):
                slot = mix_bits(ngram_hashes[index]) & to_unsigned(FEATURE_SLOT_COUNT - 1)
                if last_row_by_slot[slot] != row:
                    last_row_by_slot[slot] = row
                    features[count] = slot
                    count += 1
            if value == space:
                length = 1
        row += 1
        feature_offsets[row - first_row] = count
    return row - first_row
