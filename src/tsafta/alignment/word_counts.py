"""Counts over the words of both sides of each pair: copies, loops, names and sentences."""

from typing import NamedTuple

import numpy as np

from tsafta.arrow.strings import get_buffers
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import Array, ByteArray, HashArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point
from tsafta.text.characters import STOP, load_character_table

MAX_WORDS = 1000  # a longer text is truncated
TABLE_SIZE = 1 << 14
MIN_SENTENCE_WORDS = 4
MAX_ABBREVIATION_SIZE = 4  # of a capitalized word before a full stop, such as "Prof."
MIN_LONG_PERIOD = 6  # a phrase of this many words is a loop if it occurs twice, not three times
UPPERCASE_A, UPPERCASE_Z, LOWERCASE_A, LOWERCASE_Z, SPACE, FULL_STOP = b"AZaz ."
PERCENT_SIGN, DOLLAR_SIGN, OPENING_BRACE, LESS_THAN, SLASH, AT_SIGN, HASH_SIGN = b"%${</@#"


class WordCounts(NamedTuple):
    """One side of each pair. Placeholders, tags and the parts of URLs are not counted.

    Attributes:
        words: The words that are neither names nor numbers.
        names: The words that start with A to Z.
        numbers: The words that start with a digit.
        copied_words: The `words` that also occur on the other side.
        copied_names: The same for `names`.
        copied_numbers: The same for `numbers`.
        copied_run: The most `words` in a sequence that the other side has in the same order.
        repeated_words: The tokens that occur earlier in the text.
        loop_words: The most consecutive tokens that repeat the tokens directly before them.
        sentences: The sentences of at least `MIN_SENTENCE_WORDS`.
        digits: The total size of `numbers` in bytes.
        ends_with_stop: 1 if a sentence terminator follows the last word.
    """

    words: Array
    names: Array
    numbers: Array
    copied_words: Array
    copied_names: Array
    copied_numbers: Array
    copied_run: Array
    repeated_words: Array
    loop_words: Array
    sentences: Array
    digits: Array
    ends_with_stop: Array


class _Side(NamedTuple):
    data: ByteArray
    offsets: OffsetArray
    word_offsets: OffsetArray
    hashes: HashArray
    starts: Array
    sizes: Array
    scripts: Array


def count_words(texts: list[TextColumn]) -> list[WordCounts]:
    """Return the counts of the sources and those of the targets."""
    sides = []
    for text in texts:
        scan = text.scan()
        words = scan.word_hashes, scan.word_starts, scan.word_sizes, scan.word_scripts
        sides.append(_Side(*get_buffers(text.array), scan.word_offsets, *words))
    results = []
    for side, other_side in (sides, sides[::-1]):
        counts = WordCounts(*np.zeros((len(WordCounts._fields), len(texts[0])), np.int16))
        _count_side(side, other_side, load_character_table().kinds, counts)
        results.append(counts)
    return results


@compile_helper
def _find_stop(data: ByteArray, position: int, end: int, kinds: Array) -> int:
    """Return the first sentence terminator in a range of bytes, or 0."""
    while position < end:
        code_point, size = decode_code_point(data, position)
        if kinds[to_unsigned(code_point)] == STOP:
            return to_signed(code_point)
        position += size
    return 0


@compile_kernel
def _count_side(side: _Side, other_side: _Side, kinds: Array, counts: WordCounts) -> None:
    """Fill `counts`. Two direct-mapped tables hold the last index of a word on each side."""
    data, offsets, word_offsets, hashes, starts, sizes, scripts = side
    other_offsets, other_hashes = other_side.word_offsets, other_side.hashes
    indices, other_indices = np.full(TABLE_SIZE, -1, np.int32), np.full(TABLE_SIZE, -1, np.int32)
    slot_mask = to_unsigned(TABLE_SIZE - 1)
    for row in range(len(offsets) - 1):
        other_first = other_offsets[row]
        other_end = min(other_offsets[row + 1], other_first + MAX_WORDS)
        for word in range(other_first, other_end):
            other_indices[other_hashes[to_unsigned(word)] & slot_mask] = word
        first, text_start = word_offsets[row], offsets[row]
        words = names = numbers = digits = copied_words = copied_names = copied_numbers = 0
        run = max_run = period = loop = max_loop = repeated = sentences = 0
        sentence_start, previous_end, next_copy, is_abbreviation = first, text_start, -1, False
        for word in range(first, min(word_offsets[row + 1], first + MAX_WORDS)):
            word_hash, size = hashes[to_unsigned(word)], to_signed(sizes[to_unsigned(word)])
            start = text_start + to_signed(starts[to_unsigned(word)])
            initial = data[to_unsigned(start)]
            before = data[to_unsigned(start - 1)] if start > text_start else SPACE
            is_lowercase = (initial >= LOWERCASE_A) & (initial <= LOWERCASE_Z)
            is_name = (initial >= UPPERCASE_A) & (initial <= UPPERCASE_Z)
            is_number = scripts[to_unsigned(word)] == 0
            if start - previous_end > 1 and word - sentence_start >= MIN_SENTENCE_WORDS:
                stop = _find_stop(data, previous_end, start, kinds)
                if stop and not (is_lowercase or (stop == FULL_STOP and is_abbreviation)):
                    sentences, sentence_start = sentences + 1, word
            previous_end = start + size
            is_abbreviation = is_number | (size == 1) | (is_name & (size <= MAX_ABBREVIATION_SIZE))
            if before != SPACE and before in (
                PERCENT_SIGN, DOLLAR_SIGN, OPENING_BRACE, LESS_THAN, SLASH, AT_SIGN, HASH_SIGN,
                FULL_STOP,
            ):  # fmt: skip
                continue

            slot = word_hash & slot_mask
            copy = to_signed(other_indices[slot])
            is_copied = copy >= other_first and other_hashes[to_unsigned(copy)] == word_hash
            is_word = not (is_name | is_number)
            if is_copied:
                if 0 <= next_copy < other_end and other_hashes[next_copy] == word_hash:
                    copy = next_copy
                else:
                    run = 0
                run += is_word
                max_run, next_copy = max(max_run, run), copy + 1
                copied_words += is_word
                copied_names += is_name
                copied_numbers += is_number
            else:
                next_copy = -1
            words += is_word
            names += is_name
            numbers += is_number
            digits += size * is_number

            last = to_signed(indices[slot])
            indices[slot] = word
            if last >= first and hashes[to_unsigned(last)] == word_hash:
                repeated += 1
                if loop and hashes[to_unsigned(word - period)] == word_hash:
                    loop += 1
                else:
                    period, loop = word - last, 1
                if loop >= 2 * period or loop >= period >= MIN_LONG_PERIOD:
                    max_loop = max(max_loop, loop)
            else:
                loop = 0
        counts.words[row], counts.names[row], counts.numbers[row] = words, names, numbers
        counts.copied_words[row], counts.copied_names[row] = copied_words, copied_names
        counts.copied_numbers[row], counts.copied_run[row] = copied_numbers, max_run
        counts.repeated_words[row], counts.loop_words[row] = repeated, max_loop
        counts.digits[row] = min(digits, MAX_WORDS)
        end = word_offsets[row + 1]
        if end > first:
            counts.sentences[row] = max(sentences + (end - sentence_start >= MIN_SENTENCE_WORDS), 1)
            last_end = text_start + to_signed(starts[end - 1]) + to_signed(sizes[end - 1])
            counts.ends_with_stop[row] = _find_stop(data, last_end, offsets[row + 1], kinds) > 0
