"""Extraction of the stems, punctuation and phonetic codes that a translation can preserve."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.alignment.letters import LATIN_LETTER_WEIGHT, LetterTables, build_letter_tables
from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array, ByteArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text.characters import DIGIT, load_character_table
from tsafta.text.tokenizer import MULTIPLIER, Scan

STEM_BITS = 19  # a stem is represented by a hash of this width
STEM_WEIGHT = 4 * LATIN_LETTER_WEIGHT  # a stem is a word's prefix of 4 Latin letters, or equivalent
MAX_WORDS = 120  # a longer text is truncated
# A phonetic code has up to 4 consonant classes of 4 bits each. For a number it is a hash.
MIN_FULL_CODE = 1 << 12  # 4 consonants
MIN_DISTINCTIVE_CODE = 1 << 8  # 3 consonants
NUMBER_PREFIX = 0xF000  # no consonant has the class 15
NAME_FLAG = 1 << 16  # set for a number, and for a capitalized word that is not the first
UPPERCASE_A, UPPERCASE_Z = b"AZ"
# The variants in each string are equivalent. Their stem is the string's 1-based index.
PUNCTUATION_CLASSES = ('"“”„«»‹›', "?؟？፧¿", "!！¡", ":：፦", "([（", "%٪", "–—")


class Terms(NamedTuple):
    """For each text, its distinct stems and punctuation classes, and their phonetic codes."""

    stem_offsets: OffsetArray
    stems: Array
    code_offsets: OffsetArray
    codes: Array


class _Words(NamedTuple):
    offsets: OffsetArray
    starts: Array
    sizes: Array


def extract_terms(texts: pa.LargeStringArray, scan: Scan) -> Terms:
    """Extract the terms of `texts`, whose tokenization is `scan`."""
    capacity = 2 * len(scan.word_hashes) + len(PUNCTUATION_CLASSES) * len(texts)
    stem_offsets, code_offsets = np.zeros((2, len(texts) + 1), np.int64)
    stems, codes = np.empty((2, capacity), np.uint32)
    punctuation_classes = np.zeros(1 << 16, np.uint8)
    for class_id, variants in enumerate(PUNCTUATION_CLASSES, 1):
        punctuation_classes[list(map(ord, variants))] = class_id
    _fill_terms(
        *get_buffers(texts),
        _Words(scan.word_offsets, scan.word_starts, scan.word_sizes),
        build_letter_tables(),
        load_character_table().kinds,
        punctuation_classes,
        np.full(1 << STEM_BITS, -1, np.int32),
        Terms(stem_offsets, stems, code_offsets, codes),
    )
    return Terms(stem_offsets, stems[: stem_offsets[-1]], code_offsets, codes[: code_offsets[-1]])


@compile_kernel
def _fill_terms(
    data: ByteArray,
    offsets: OffsetArray,
    words: _Words,
    letters: LetterTables,
    kinds: Array,
    punctuation_classes: Array,
    last_rows: Array,
    terms: Terms,
) -> None:
    """Fill `terms`. `last_rows` has the last row of each stem, to skip repeats in a text."""
    word_offsets, word_starts, word_sizes = words
    weights, base_letters, consonant_classes = letters
    stem_offsets, stems, code_offsets, codes = terms
    stem_count = code_count = 0
    for row in range(len(offsets) - 1):
        position, first_word = offsets[row], word_offsets[row]
        end_word = min(word_offsets[row + 1], first_word + MAX_WORDS)
        for word in range(first_word, end_word + 1):
            # The punctuation before this word, or after the last word.
            is_word = word < word_offsets[row + 1]
            start = offsets[row] + word_starts[to_unsigned(word)] if is_word else offsets[row + 1]
            while position < start:
                code_point, size = decode_code_point(data, position)
                position += size
                punctuation = punctuation_classes[to_unsigned(code_point & 0xFFFF)]
                if punctuation and last_rows[punctuation] != row:
                    last_rows[punctuation] = row
                    stems[to_unsigned(stem_count)] = punctuation
                    stem_count += 1
            if word == end_word:
                break

            end = start + word_sizes[to_unsigned(word)]
            code_point = decode_code_point(data, position)[0]
            is_number = kinds[to_unsigned(code_point)] == DIGIT
            is_name = word > first_word and UPPERCASE_A <= code_point <= UPPERCASE_Z
            stem = to_unsigned(0)
            stem_weight = code = 0
            while position < end and (stem_weight < STEM_WEIGHT or code < MIN_FULL_CODE):
                code_point, size = decode_code_point(data, position)
                position += size
                letter = to_unsigned(code_point)
                if stem_weight < STEM_WEIGHT and base_letters[letter]:
                    stem = (stem + base_letters[letter]) * to_unsigned(MULTIPLIER)
                    stem_weight += to_signed(weights[letter])
                consonant = to_signed(consonant_classes[letter])
                if consonant and consonant != code & 0xF and code < MIN_FULL_CODE:
                    code = code << 4 | consonant
            position = end
            stem = mix_bits(stem) >> to_unsigned(64 - STEM_BITS)
            if last_rows[stem] != row:
                last_rows[stem] = row
                stems[to_unsigned(stem_count)] = stem
                stem_count += 1
                if is_number:
                    code = to_signed(stem) & 0xFFFF | NUMBER_PREFIX
                if code >= MIN_DISTINCTIVE_CODE:
                    codes[to_unsigned(code_count)] = code + NAME_FLAG * (is_name or is_number)
                    code_count += 1
        stem_offsets[row + 1], code_offsets[row + 1] = stem_count, code_count
