"""Adjustments to the length error that a pair may have, from the content of its sides."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.alignment.length_ratio import SMOOTHING_LENGTH
from tsafta.alignment.word_counts import WordCounts
from tsafta.native.dtypes import Array, FloatArray

# Scales the tolerance if a short target ends in mid-sentence, or a short side lacks a sentence.
TRUNCATION_FACTOR = 0.7
EXTRA_WORD_LENGTH = 6  # a complete translation may have a word more than the tolerance allows
LETTERS_PER_DIGIT = 8  # the extra length of a digit that is spelled out
MAX_SPELLED_DIGITS = 6
MAX_SPELLING_TOLERANCE = 0.4  # a log ratio

_SENTENCE_END_PATTERN = r"([.!?…؟۔።॥।။។。！？፡]|::)[\"'”’»)\]\s]*$"


def adjust_tolerances(
    tolerances: FloatArray,
    errors: FloatArray,
    texts: list[pa.LargeStringArray],
    lengths: list[Array],
    word_counts: list[WordCounts],
) -> FloatArray:
    """Tighten the tolerances of truncated pairs, and loosen those of spelled-out numbers.

    Args:
        tolerances: The maximum absolute error of each pair.
        errors: The result of `LengthRatio.compute_errors`.
        texts: The sources and the targets.
        lengths: Their lengths, from `measure_lengths`.
        word_counts: Their counts, from `count_words`.
    """
    source_ends, target_ends = (
        np.asarray(pc.match_substring_regex(column, _SENTENCE_END_PATTERN)) for column in texts
    )
    # A source without a full stop is more often a headline than a fragment.
    is_truncated = (errors < 0) & source_ends & ~target_ends
    lacks_sentence = errors * (word_counts[1].sentences - word_counts[0].sentences) > 0
    is_truncated |= lacks_sentence & source_ends & target_ends

    # The longer side may spell out the digits that only the shorter side has.
    source_digits, target_digits = (counts.digits for counts in word_counts)
    is_target_longer = errors > 0
    digit_counts = np.where(is_target_longer, 1, -1) * (source_digits - target_digits)
    extra_lengths = LETTERS_PER_DIGIT * digit_counts.clip(0, MAX_SPELLED_DIGITS)
    extra_lengths += EXTRA_WORD_LENGTH * ~is_truncated
    shorter_lengths = np.where(is_target_longer, *lengths) + SMOOTHING_LENGTH
    extra_tolerances = np.log1p(extra_lengths / shorter_lengths).clip(max=MAX_SPELLING_TOLERANCE)
    return tolerances * np.where(is_truncated, TRUNCATION_FACTOR, 1) + extra_tolerances
