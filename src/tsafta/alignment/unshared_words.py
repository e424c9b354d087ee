"""The words that occur on only one side of a pair. Only these indicate that side's language."""

from typing import NamedTuple

import numpy as np

from tsafta.arrow.ragged import (
    compute_offsets,
    get_row_indices,
    is_in,
    select_row_items,
    sum_by_row,
)
from tsafta.arrow.strings import get_buffers
from tsafta.core.text_column import TextColumn
from tsafta.langid.sampling import Spans, get_text_spans, sample_words
from tsafta.native.dtypes import Array, IndexArray
from tsafta.text.tokenizer import MULTIPLIER, Scan


class WordOverlap(NamedTuple):
    """One side of some pairs. Numbers and the parts of URLs do not count as words.

    Attributes:
        word_counts: All words.
        lowercase_counts: The words that do not start with A to Z, and so are not names.
        unshared_counts: The lowercase words that do not occur on the other side.
        number_counts: The numbers.
        unshared_scan: All words that do not occur on the other side, for the identifier.
        unshared_spans: The range of each text in `unshared_scan`.
    """

    word_counts: Array
    lowercase_counts: Array
    unshared_counts: Array
    number_counts: Array
    unshared_scan: Scan
    unshared_spans: Spans

    @property
    def shared_counts(self) -> Array:
        """The lowercase words that also occur on the other side."""
        return self.lowercase_counts - self.unshared_counts

    def select_rows(self, rows: IndexArray) -> "WordOverlap":
        """Return the overlap of some of the pairs."""
        return WordOverlap(
            self.word_counts[rows],
            self.lowercase_counts[rows],
            self.unshared_counts[rows],
            self.number_counts[rows],
            self.unshared_scan,
            self.unshared_spans.select_spans(rows),
        )


def compute_word_overlap(texts: list[TextColumn], rows: IndexArray) -> list[WordOverlap]:
    """Return the overlap of the sources and that of the targets in `rows`."""
    samples, keys = [], []
    for text in texts:
        spans = get_text_spans(text.scan()).select_spans(rows)
        words = sample_words(text.array, text.scan(), spans, spans.ends - spans.starts)
        samples.append(words)
        # Two keys are equal only for the same word in the same pair.
        salts = get_row_indices(words.offsets).astype(np.uint64) * np.uint64(MULTIPLIER)
        keys.append(text.scan().word_hashes[words.word_indices] + salts)
    overlaps = []
    for side, (text, words) in enumerate(zip(texts, samples, strict=True)):
        scan, first_bytes = text.scan(), get_buffers(text.array)[0][words.starts]
        is_word = scan.word_scripts[words.word_indices] > 0
        is_lowercase = is_word & ((first_bytes < ord("A")) | (first_bytes > ord("Z")))
        is_unshared = is_word & ~is_in(keys[side], keys[1 - side])
        indices = words.word_indices[is_unshared]
        offsets = compute_offsets(sum_by_row(is_unshared, words.offsets))
        unshared_scan = scan._replace(
            word_hashes=scan.word_hashes[indices],
            word_starts=scan.word_starts[indices],
            word_sizes=scan.word_sizes[indices],
            word_scripts=scan.word_scripts[indices],
        )
        all_indices, all_offsets = select_row_items(rows, scan.word_offsets)
        overlaps.append(
            WordOverlap(
                sum_by_row(is_word, words.offsets),
                sum_by_row(is_lowercase, words.offsets),
                sum_by_row(is_lowercase & is_unshared, words.offsets),
                sum_by_row(scan.word_scripts[all_indices] == 0, all_offsets),
                unshared_scan,
                Spans(rows, offsets[:-1], offsets[1:]),
            )
        )
    return overlaps
