"""Repetition features: repeated lines, n-grams and words, computed from the scan's hashes.

A line that repeats an earlier line is marked and skipped, so a song is scored on its verses and one
refrain.
"""

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.text.tokenizer import Scan

FEATURE_NAMES = (
    "words",  # all features exclude repeated lines
    "repeated_phrases",  # words in a 4-gram that occurred earlier in the text
    "repeated_pairs",  # bigrams that occurred earlier in the window
    "stuffed_words",  # occurrences of an uncommon word after its third in the window
    "bare_words",  # words that end MIN_BARE_SPAN_LENGTH words without a stop word
)
# Longer texts repeat more words. Counting per window makes a book comparable to a page.
WINDOW_LENGTH = 150
MIN_BARE_SPAN_LENGTH = 8
SLOTS = 1 << 12
COMMON_SLOTS = 1 << 18


def count_repetitions(scan: Scan, common_word_table: Array) -> tuple[dict[str, Array], Array]:
    """Count each of `FEATURE_NAMES` in each text.

    Args:
        scan: The tokens of the texts.
        common_word_table: True at the hash of each stop word, modulo `COMMON_SLOTS`.

    Returns:
        The counts by feature name, and a mask of the lines that repeat an earlier line.
    """
    counts = np.zeros((len(FEATURE_NAMES), len(scan.keys)), np.int32)
    is_repeated_line = np.zeros(len(scan.line_keys), bool)
    _count_repetitions(
        scan, common_word_table, np.zeros((4, SLOTS), np.uint64), is_repeated_line, counts
    )
    return dict(zip(FEATURE_NAMES, counts, strict=True)), is_repeated_line


@compile_kernel
def _count_repetitions(
    scan: Scan, common_word_table: Array, tables: Array, is_repeated_line: Array, counts: Array
) -> None:
    """Count repetitions with four direct-mapped hash tables, one per kind of n-gram.

    The tables are never cleared. An entry is a hash plus the generation tag of its text or window,
    so it matches nothing in a later one.
    """
    line_offsets, line_word_offsets = scan.line_offsets, scan.line_word_offsets
    line_keys, hashes = scan.line_keys, scan.word_hashes
    lines, fourgrams, bigrams, words = tables[0], tables[1], tables[2], tables[3]
    mask, tag_step = to_unsigned(SLOTS - 1), to_unsigned(WINDOW_LENGTH + 1)
    window_tag = to_unsigned(0)
    for row in range(len(line_offsets) - 1):
        text_tag = window_tag = window_tag + tag_step
        last_hash = last_bigram = second_last_bigram = to_unsigned(0)
        word_count = repeated_phrases = repeated_pairs = stuffed_count = bare_count = (
            bare_length
        ) = novel_length = 0
        window_end = WINDOW_LENGTH
        for line in range(line_offsets[row], line_offsets[row + 1]):
            key = line_keys[line]
            is_repeated_line[line], lines[key & mask] = (
                lines[key & mask] == key + text_tag,
                key + text_tag,
            )
            if is_repeated_line[line]:
                continue
            for word in range(line_word_offsets[line], line_word_offsets[line + 1]):
                if word_count == window_end:
                    window_tag, window_end = window_tag + tag_step, window_end + WINDOW_LENGTH
                word_count += 1
                word_hash = hashes[to_unsigned(word)]
                bigram = last_hash * to_unsigned(31) + word_hash
                fourgram = second_last_bigram * to_unsigned(31 * 31) + bigram
                last_hash, last_bigram, second_last_bigram = word_hash, bigram, last_bigram
                is_uncommon = not common_word_table[word_hash & to_unsigned(COMMON_SLOTS - 1)]
                bare_length = (bare_length + 1) * is_uncommon
                bare_count += bare_length >= MIN_BARE_SPAN_LENGTH

                is_novel, fourgrams[fourgram & mask] = (
                    fourgrams[fourgram & mask] != fourgram + text_tag,
                    fourgram + text_tag,
                )
                repeated_phrases += (not is_novel) * min(novel_length + 1, 4)
                novel_length = (novel_length + 1) * is_novel
                # A repeated phrase, such as a refrain, is not also counted as bigrams and words.
                repeated_pairs += (bigrams[bigram & mask] == bigram + window_tag) & is_novel
                bigrams[bigram & mask] = bigram + window_tag
                # A word's entry also holds its frequency, which is less than `tag_step`.
                frequency = words[word_hash & mask] - word_hash - window_tag
                frequency = frequency * to_unsigned(frequency < tag_step) + to_unsigned(1)
                words[word_hash & mask] = word_hash + window_tag + frequency
                stuffed_count += (frequency > to_unsigned(3)) & is_uncommon & is_novel
        for column, count in enumerate(
            (word_count, repeated_phrases, repeated_pairs, stuffed_count, bare_count)
        ):
            counts[column, row] = count
