"""Character and word counts in one pass over the bytes, without tokenizing."""

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.text.tokenizer import scan_texts


def count_characters_and_words(texts: pa.LargeStringArray, rows: IndexArray) -> tuple[int, int]:
    """Return the number of code points and the number of words in `rows` of `texts`.

    ASCII whitespace separates words. Only a text that is mainly in a script without spaces is
    tokenized.
    """
    counts = np.zeros((3, len(rows)), np.int64)
    _count_sizes(*get_buffers(texts), rows, counts)
    character_counts, word_counts, unspaced_counts = counts
    if (is_unspaced := 4 * unspaced_counts > character_counts).any():
        word_counts[is_unspaced] = scan_texts(texts.take(rows[is_unspaced])).word_counts
    return int(character_counts.sum()), int(word_counts.sum())


@compile_kernel
def _count_sizes(data: ByteArray, offsets: OffsetArray, rows: IndexArray, counts: Array) -> None:
    """Count each row's characters, words, and characters of scripts without spaces."""
    for index, row in enumerate(rows):
        start, stop = offsets[row], offsets[row + 1]
        if start == stop:
            continue
        character_count, word_count, unspaced_count = 1, int(data[start] > 0x20), 0
        for offset in range(start + 1, stop):  # branchless, so that it is vectorized
            previous, byte = data[to_unsigned(offset - 1)], data[to_unsigned(offset)]
            character_count += (byte < 0x80) | (byte > 0xBF)
            word_count += (previous <= 0x20) & (byte > 0x20)
            unspaced_count += (
                ((previous == 0xE0) & (byte >= 0xB8))  # Thai, Lao and Tibetan
                | ((previous == 0xE1) & ((byte <= 0x81) | (byte == 0x9E)))  # Myanmar and Khmer
                | ((previous >= 0xE3) & (previous <= 0xE9))  # kana and Han
            )
        counts[0, index], counts[1, index] = character_count, word_count
        counts[2, index] = unspaced_count
