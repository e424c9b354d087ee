"""Hashed features and language-independent cue counts of texts, in one pass over sampled words."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import load_uint64
from tsafta.spam.sampling import count_sampled_words, sample_word_windows
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import MULTIPLIER, Scan

MAX_SAMPLED_WORDS = 320
FEATURES_PER_WORD = 4
ENGLISH_TABLE_SIZE = 1 << 18
SEEN_TABLE_SIZE = 1 << 11

CUES = (
    "words",
    "glued_sentences",  # "end.Start"
    "repeated_words",  # "the the" and "of the of the"
    "english_words",
    "stranded_english_words",  # in lower case, between two words that are not English
    "mixed_script_words",  # Latin letters joined to those of another script
    "spaces_before_punctuation",
    "lowercase_sentence_starts",
    "capitalized_words",
    "numbers",
    "latin_words",
    "distinct_words",
    "distinct_bigrams",
)

# Word classes.
LOWERCASE, CAPITALIZED, UPPERCASE, NUMBER, NON_LATIN = range(5)


class HashedFeatures(NamedTuple):
    """Row i owns `hashes[offsets[i]:offsets[i + 1]]`, which are 32-bit and mostly distinct."""

    hashes: Array
    offsets: Array


def extract_text_features(
    texts: pa.LargeStringArray, words: Scan, rows: Array, english_table: Array
) -> tuple[HashedFeatures, Array]:
    """Extract words, word bigrams, word prefixes and punctuation shapes, and count the cues.

    Args:
        texts: The whole column.
        words: Its scan.
        rows: The indices of the texts to process.
        english_table: True at `hash % ENGLISH_TABLE_SIZE` for English words.

    Returns:
        The features, and the counts as [row, cue] in the order of `CUES`.
    """
    data, offsets = get_buffers(texts)
    windows = sample_word_windows(words, rows, MAX_SAMPLED_WORDS)
    capacity = FEATURES_PER_WORD * int(count_sampled_words(windows).sum()) + 1
    features = HashedFeatures(np.empty(capacity, np.uint32), np.zeros(len(rows) + 1, np.int64))
    cue_counts = np.zeros((len(rows), len(CUES)), np.int32)
    _extract_features(
        data,
        offsets[rows],
        words,
        windows,
        load_character_table().script_names.index("Latn"),
        english_table,
        np.zeros(SEEN_TABLE_SIZE, np.uint64),
        features,
        cue_counts,
    )
    return HashedFeatures(features.hashes[: features.offsets[-1]], features.offsets), cue_counts


@compile_helper
def _load_bytes(data: Array, start: int, size: int) -> Any:
    """The `size` bytes at `start` as a little-endian integer; `size` is 0 to 7."""
    if start + 8 <= len(data):
        return load_uint64(data, start) & (to_unsigned(1) << to_unsigned(8 * size)) - to_unsigned(1)
    value = to_unsigned(0)
    for index in range(size):
        value |= to_unsigned(data[start + index]) << to_unsigned(8 * index)
    return value


@compile_helper
def _append_feature(key: Any, row_tag: Any, seen: Array, hashes: Array, count: int) -> int:
    """Write the hash of `key` at `count`. Return 1 if the row has not had it lately, else 0."""
    value = key * to_unsigned(MULTIPLIER) >> to_unsigned(32)
    slot = value & to_unsigned(SEEN_TABLE_SIZE - 1)
    is_new = seen[slot] != row_tag | value
    seen[slot] = row_tag | value
    hashes[to_unsigned(count)] = value
    return to_signed(is_new)


@compile_kernel
def _extract_features(
    data: Array,
    text_starts: Array,
    words: Scan,
    windows: Array,
    latin_script: int,
    english_table: Array,
    seen: Array,
    features: HashedFeatures,
    cue_counts: Array,
) -> None:
    hashes, count = features.hashes, 0
    word_hashes, word_starts = words.word_hashes, words.word_starts
    word_sizes, word_scripts = words.word_sizes, words.word_scripts
    for row in range(len(windows)):
        row_tag, text_start = to_unsigned(row + 1) << to_unsigned(32), text_starts[row]
        sampled = glued = repeated = english = stranded = mixed = spaced = lowercase_starts = 0
        capitalized = numbers = latin = distinct = distinct_bigrams = 0
        previous = second_previous = third_previous = to_unsigned(0)
        previous_class, previous_size, previous_end, english_history = NUMBER, 0, -1, 0
        for window in range(windows.shape[1]):
            first, end = windows[row, window, 0], windows[row, window, 1]
            if window > 0 and first > windows[row, window - 1, 1]:
                previous_end = -1  # the bytes since the last sampled word are no gap
            sampled += end - first
            for index in range(first, end):
                word, size = (
                    word_hashes[to_unsigned(index)],
                    to_signed(word_sizes[to_unsigned(index)]),
                )
                start = text_start + word_starts[to_unsigned(index)]
                script = word_scripts[to_unsigned(index)]
                head = _load_bytes(data, start, min(size, 6))
                is_latin = script == latin_script
                is_upper = (head & to_unsigned(0xFF)) - to_unsigned(0x41) < to_unsigned(26)
                is_second_upper = (head >> to_unsigned(8) & to_unsigned(0xFF)) - to_unsigned(
                    0x41
                ) < 26
                word_class = to_signed(is_upper) + to_signed(is_upper & is_second_upper)
                word_class += NUMBER * (script == 0) + NON_LATIN * ((script != 0) & ~is_latin)
                is_english = to_signed(english_table[word & to_unsigned(ENGLISH_TABLE_SIZE - 1)])

                is_new = _append_feature(word, row_tag, seen, hashes, count)
                distinct += is_new
                count += is_new
                bigram = previous * to_unsigned(31) + word + to_unsigned(1)
                is_new = _append_feature(bigram, row_tag, seen, hashes, count)
                distinct_bigrams += is_new
                count += is_new
                prefix = (head | to_unsigned(0x20)) & to_unsigned(0xFFFFFFFF) if is_latin else head
                count += _append_feature(prefix, row_tag, seen, hashes, count) & (size > 4)

                english += is_english
                english_history = (
                    english_history << 2 | is_english << 1 | is_english & (word_class == LOWERCASE)
                ) & 0x3F
                stranded += english_history == 0b001100
                capitalized += is_upper
                numbers += script == 0
                latin += is_latin
                is_repeated = (word == previous) | (
                    (word == second_previous) & (previous == third_previous)
                )
                repeated += is_repeated & (script != 0)
                # Lead bytes 0xD0 to 0xDF are Cyrillic and Arabic; 0xE1 0x88 to 0x8F is Ethiopic.
                third_last = data[to_unsigned(start + max(size - 3, 0))]
                second_last = data[to_unsigned(start + max(size - 2, 0))]
                is_ethiopic = (third_last == 0xE1) & (second_last & 0xF8 == 0x88)
                mixed += is_latin & (is_ethiopic | (second_last & 0xF0 == 0xD0))

                gap_size = start - previous_end
                if previous_end >= 0 and gap_size > to_signed(
                    data[to_unsigned(previous_end)] == 0x20
                ):
                    gap = _load_bytes(data, previous_end, min(gap_size, 6))
                    shape = gap << to_unsigned(8) | to_unsigned(
                        0x80 | previous_class << 3 | word_class
                    )
                    count += _append_feature(~shape, row_tag, seen, hashes, count)
                    is_stop = (gap == 0x2E) | (gap == 0x21) | (gap == 0x3F)
                    glued += (
                        is_stop
                        & (previous_class == LOWERCASE)
                        & (previous_size > 1)
                        & (word_class == CAPITALIZED)
                    )
                    spaced += (gap & to_unsigned(0xFDFF)) == 0x2C20  # " ," and " ."
                    lowercase_starts += (gap == 0x202E) & (word_class == LOWERCASE)
                third_previous, second_previous, previous = second_previous, previous, word
                previous_class, previous_size, previous_end = word_class, size, start + size
        features.offsets[row + 1] = count
        totals = (
            sampled,
            glued,
            repeated,
            english,
            stranded,
            mixed,
            spaced,
            lowercase_starts,
            capitalized,
            numbers,
            latin,
            distinct,
            distinct_bigrams,
        )
        for cue in range(len(totals)):
            cue_counts[row, cue] = totals[cue]
