"""A prefilter for the entity checks, which compares order-independent checksums of both sides."""

import unicodedata
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.core.text_column import TextColumn
from tsafta.languages.numbers.currencies import build_prefilter_pattern
from tsafta.languages.numbers.lexicon import load_lexicon
from tsafta.native.dtypes import BoolArray, ByteArray, HashArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text.characters import CODE_POINT_COUNT, DIGIT, load_character_table
from tsafta.text.tokenizer import MULTIPLIER, scan_texts

# Character classes. The classes 0 to 9 are the digits, by value.
NUMERAL, SEPARATOR, TAG_INDICATOR, OTHER = range(10, 14)
SPACE, HASH_SIGN, AT_SIGN, DOT, LOWERCASE_W = b" #@.w"
LOWERCASE_BIT = 0x20
FIGURE_MULTIPLIER = 8191
CARDINAL_TABLE_SIZE = 1 << 12


class EntityCandidates(NamedTuple):
    """The pairs that need an exact comparison, and what each side has in place of figures.

    A `lacked_figure` is the hash of the other side's figures if this side has none, and else 0.
    """

    numbers_differ: BoolArray
    tags_differ: BoolArray
    has_currencies: BoolArray
    source_has_number_word: BoolArray
    target_has_number_word: BoolArray
    source_lacked_figure: HashArray
    target_lacked_figure: HashArray


class _CardinalTable(NamedTuple):
    """An open-addressing table from a number word to its digits' hash. Free slots have key 0."""

    keys: HashArray
    values: HashArray


def find_entity_candidates(
    texts: list[TextColumn], language_codes: tuple[str, str]
) -> EntityCandidates:
    """Find the pairs whose sides differ in their numbers as written, or in their tags."""
    (source_figures, source_tags), (target_figures, target_tags) = (
        _hash_figures_and_tags(text.array) for text in texts
    )
    source_words, target_words = map(_hash_number_words, texts, language_codes)
    # Number words on one side alone are compared only if the pair also has figures.
    words_are_comparable = (source_words != 0) & (target_words != 0) | (source_figures != 0)
    words_differ = (source_words != target_words) & words_are_comparable
    numbers_differ = (source_figures != target_figures) | words_differ
    # A number word has the hash of its digits, so "2" and "two" need no exact comparison.
    numbers_differ &= source_figures + source_words != target_figures + target_words
    has_currencies = (source_figures != 0) | (source_words != 0) & (target_words != 0)
    for text in texts:
        if len(rows := np.flatnonzero(has_currencies)):
            matches = pc.match_substring_regex(text.array.take(rows), build_prefilter_pattern())
            has_currencies[rows] = np.asarray(matches)
    return EntityCandidates(
        numbers_differ,
        source_tags != target_tags,
        has_currencies,
        source_words != 0,
        target_words != 0,
        target_figures * (source_figures == 0),
        source_figures * (target_figures == 0),
    )


def _hash_figures_and_tags(texts: pa.LargeStringArray) -> tuple[HashArray, HashArray]:
    figure_sums, tag_sums = np.zeros((2, len(texts)), np.uint64)
    _sum_figures_and_tags(*get_buffers(texts), _build_character_classes(), figure_sums, tag_sums)
    return figure_sums, tag_sums


def _hash_number_words(text: TextColumn, language_code: str) -> HashArray:
    scan, sums = text.scan(), np.zeros(len(text), np.uint64)
    _sum_cardinals(scan.word_offsets, scan.word_hashes, _build_cardinal_table(language_code), sums)
    return sums


@cache
def _build_cardinal_table(language_code: str) -> _CardinalTable:
    """Index the number words above 1. The word for 1 is too often an indefinite article."""
    cardinals = load_lexicon(language_code).list_cardinals()
    scan = scan_texts(to_large_string(list(cardinals)))
    is_single_token = scan.word_counts == 1  # the tokenizer may split a word of an unspaced script
    word_hashes = scan.word_hashes[scan.word_offsets[:-1][is_single_token]]
    table = _CardinalTable(*np.zeros((2, CARDINAL_TABLE_SIZE), np.uint64))
    for key, value in zip(word_hashes, compress(cardinals.values(), is_single_token), strict=True):
        slot = int(key) % CARDINAL_TABLE_SIZE
        while table.keys[slot]:
            slot = (slot + 1) % CARDINAL_TABLE_SIZE
        table.keys[slot], table.values[slot] = key, _hash_digits(value)
    return table


def _hash_digits(number: int) -> int:
    """Return the `figure` that `_sum_figures_and_tags` computes for `number`."""
    figure = 0
    for digit in str(number):
        figure = (figure * FIGURE_MULTIPLIER + int(digit) + 1) % (1 << 64)
    return figure


@cache
def _build_character_classes() -> ByteArray:
    classes = np.full(CODE_POINT_COUNT, OTHER, np.uint8)
    for code_point in np.flatnonzero(load_character_table().kinds == DIGIT).tolist():
        classes[code_point] = unicodedata.decimal(chr(code_point), OTHER)
    classes[ord("፩") : ord("፼") + 1] = NUMERAL
    classes[list(map(ord, ".,:٫٬"))] = SEPARATOR
    classes[list(map(ord, "#@/"))] = TAG_INDICATOR
    return classes


@compile_kernel
def _sum_figures_and_tags(
    data: ByteArray,
    offsets: OffsetArray,
    classes: ByteArray,
    figure_sums: HashArray,
    tag_sums: HashArray,
) -> None:
    """Sum the hashes of each text's digit sequences, and those of its possible tags."""
    for row in range(len(figure_sums)):
        position, end = offsets[row], offsets[row + 1]
        figure, tag_end = to_unsigned(0), position
        while position < end:
            code_point, size = decode_code_point(data, position)
            kind = classes[to_unsigned(code_point)]
            position += size
            if kind <= NUMERAL or (
                kind == SEPARATOR and figure and position < end and data[position] > SPACE
            ):
                symbol = code_point if kind == NUMERAL else kind
                figure = figure * to_unsigned(FIGURE_MULTIPLIER) + to_unsigned(symbol + 1)
            elif figure:
                figure_sums[row] += mix_bits(figure)
                figure = to_unsigned(0)
            follows_www = (
                kind == SEPARATOR
                and position > 2
                and data[position - 2] | LOWERCASE_BIT == LOWERCASE_W
                and data[position - 3] | LOWERCASE_BIT == LOWERCASE_W
            )
            if (kind == TAG_INDICATOR or follows_www) and position > tag_end:
                tag_hash, tag_end = _hash_token(data, position - 1, offsets[row], end)
                tag_sums[row] += tag_hash
        figure_sums[row] += mix_bits(figure)


@compile_kernel
def _hash_token(data: ByteArray, position: int, start: int, end: int) -> tuple[np.uint64, int]:
    """Return the hash and the end of the space-delimited token at `position`.

    The hash is 0 for a token without `#`, `@` or `.`, such as "and/or".
    """
    while position > start and data[position - 1] > SPACE:
        position -= 1
    token_hash, may_be_tag = to_unsigned(0), False
    while position < end and data[position] > SPACE:
        byte = data[position]
        token_hash = token_hash * to_unsigned(MULTIPLIER) + byte
        may_be_tag |= (byte == HASH_SIGN) | (byte == AT_SIGN) | (byte == DOT)
        position += 1
    return mix_bits(token_hash) if may_be_tag else to_unsigned(0), position


@compile_kernel
def _sum_cardinals(
    word_offsets: OffsetArray, word_hashes: HashArray, table: _CardinalTable, sums: HashArray
) -> None:
    """Sum the hashed values of each text's number words, with linear probing."""
    keys, values = table
    slot_mask = to_unsigned(len(keys) - 1)
    for row in range(len(sums)):
        for word in range(word_offsets[row], word_offsets[row + 1]):
            word_hash = word_hashes[to_unsigned(word)]
            slot = word_hash & slot_mask
            while keys[slot] and keys[slot] != word_hash:
                slot = (slot + to_unsigned(1)) & slot_mask
            if keys[slot]:
                sums[row] += mix_bits(values[slot])
