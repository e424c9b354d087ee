"""Systematic sampling of the words of a span, without those in URLs, addresses and tags."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array, BoolArray, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.text.tokenizer import Scan

# A word is not prose if one of these bytes precedes it, with no whitespace in between.
IS_NON_PROSE_PREFIX = np.isin(np.arange(256), list(b"./@#=_<\\"))
MAX_LOOKBEHIND = 80  # bytes
MAX_WORD_SIZE = 128  # bytes; this keeps a word's score within 16 bits
STRIDE_FRACTION_BITS = 16
SPACE, DELETE, AT_SIGN, UNDERSCORE, COLON, SLASH, PERIOD = b" \x7f@_:/."
UPPER_A, UPPER_Z, LOWER_A, LOWER_Z = b"AZaz"


class Spans(NamedTuple):
    """Ranges of the words in a `Scan`."""

    rows: Array  # the text that contains each span
    starts: Array
    ends: Array

    def select_spans(self, selection: Array | slice) -> "Spans":
        """Return the spans that a mask, an index array or a slice selects."""
        return Spans(self.rows[selection], self.starts[selection], self.ends[selection])


class SampledWords(NamedTuple):
    """The result of `sample_words`."""

    offsets: OffsetArray  # the words of each span
    word_indices: IndexArray  # in the `Scan`
    starts: IndexArray  # byte offsets in the column's data
    sizes: ByteArray
    is_capitalized: BoolArray  # in title case, and so possibly a proper name


def get_text_spans(scan: Scan, rows: Array | None = None) -> Spans:
    """Return one span for each text, or for each text in `rows`."""
    rows = np.arange(len(scan.keys)) if rows is None else rows
    return Spans(rows, scan.word_offsets[rows], scan.word_offsets[rows + 1])


def sample_words(
    texts: pa.LargeStringArray, scan: Scan, spans: Spans, sample_sizes: Array
) -> SampledWords:
    """Sample evenly spaced words from each span, and drop those that are not prose.

    `sample_sizes` must not exceed the lengths of the spans.
    """
    capacity = sample_sizes.sum()
    words = SampledWords(
        offsets=np.zeros(len(sample_sizes) + 1, np.int64),
        word_indices=np.empty(capacity, np.int64),
        starts=np.empty(capacity, np.int64),
        sizes=np.empty(capacity, np.uint8),
        is_capitalized=np.empty(capacity, np.bool_),
    )
    data, text_offsets = get_buffers(texts)
    _sample_words(data, text_offsets, scan.word_starts, scan.word_sizes, spans, sample_sizes, words)
    columns: tuple[Array, ...] = words[1:]
    return SampledWords(words.offsets, *(column[: words.offsets[-1]] for column in columns))


@compile_kernel
def _sample_words(
    data: ByteArray,
    text_offsets: OffsetArray,
    word_starts: Array,
    word_sizes: Array,
    spans: Spans,
    sample_sizes: Array,
    words: SampledWords,
) -> None:
    """Step through each span with a fixed-point stride. The output is compacted branchlessly."""
    rows, span_starts, span_ends = spans
    offsets, word_indices, starts, sizes, is_capitalized = words
    count = 0
    for span in range(len(rows)):
        text_start, text_end = text_offsets[rows[span]], text_offsets[rows[span] + 1]
        length = span_ends[span] - span_starts[span]
        stride = (length << STRIDE_FRACTION_BITS) // max(sample_sizes[span], 1)
        for index in range(sample_sizes[span]):
            distance = (index * stride + stride // 2) >> STRIDE_FRACTION_BITS
            word = to_unsigned(span_starts[span] + distance)
            start, size = text_start + word_starts[word], word_sizes[word]
            is_prose = size <= MAX_WORD_SIZE

            offset, min_offset = start - 1, max(text_start, start - MAX_LOOKBEHIND)
            while offset >= min_offset and SPACE < data[to_unsigned(offset)] < DELETE:
                is_prose &= not IS_NON_PROSE_PREFIX[data[to_unsigned(offset)]]
                offset -= 1
            end = start + size
            if end + 1 < text_end and data[to_unsigned(end)] != SPACE:
                # Drop the first word of `user@host`, `a_b`, `scheme:/` and `example.org`.
                delimiter, following = data[to_unsigned(end)], data[to_unsigned(end + 1)]
                is_prose &= delimiter != AT_SIGN and delimiter != UNDERSCORE
                is_prose &= delimiter != COLON or following != SLASH
                is_prose &= delimiter != PERIOD or not LOWER_A <= following <= LOWER_Z

            first, second = data[to_unsigned(start)], data[to_unsigned(start + (size > 1))]
            is_upper = (to_signed(first) - UPPER_A) & 0xFF <= UPPER_Z - UPPER_A
            word_indices[to_unsigned(count)] = word
            starts[to_unsigned(count)] = start
            sizes[to_unsigned(count)] = size
            is_capitalized[to_unsigned(count)] = is_upper & (second > UPPER_Z)
            count += is_prose
        offsets[span + 1] = count
