"""A bounded sample of each text's words, so that a long page costs no more than a medium one."""

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.text.tokenizer import Scan

WINDOW_COUNT = 4


def sample_word_windows(words: Scan, rows: Array, max_word_count: int) -> Array:
    """Select evenly spaced windows of words. They include a text's first and last word.

    Returns:
        Word indices into `words` as [row, window, (start, end)]. The windows of a text with at
        most `max_word_count` words are adjacent and cover it.
    """
    starts = words.word_offsets[rows, None]
    counts = words.word_offsets[rows + 1, None] - starts
    sample_sizes = np.minimum(counts, max_word_count)
    bounds = sample_sizes * np.arange(WINDOW_COUNT + 1) // WINDOW_COUNT
    starts = starts + (counts - sample_sizes) * np.arange(WINDOW_COUNT) // (WINDOW_COUNT - 1)
    return np.stack([starts + bounds[:, :-1], starts + bounds[:, 1:]], axis=2)


def count_sampled_words(windows: Array) -> Array:
    return (windows[:, :, 1] - windows[:, :, 0]).sum(axis=1)
