"""Derive the stop words of a language from sample texts."""

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.text.tokenizer import scan_texts

# The same token coverage in every language makes scores comparable despite different grammars.
TARGET_COVERAGE = 0.25
MAX_WORD_COUNT = 100


def find_common_words(texts: pa.LargeStringArray) -> list[str]:
    """Return the most frequent words, in lowercase, that together cover `TARGET_COVERAGE`."""
    scan = scan_texts(texts)
    data, offsets = get_buffers(texts)
    non_numeric = np.flatnonzero(scan.word_scripts)
    _, first_occurrences, frequencies = np.unique(
        scan.word_hashes[non_numeric], return_index=True, return_counts=True
    )
    order = np.argsort(-frequencies, kind="stable")[:MAX_WORD_COUNT]
    order = order[frequencies[order] > 1]
    selected_count = (
        np.searchsorted(np.cumsum(frequencies[order]), TARGET_COVERAGE * len(non_numeric)) + 1
    )
    selected_words = non_numeric[first_occurrences[order[:selected_count]]]
    rows = np.searchsorted(scan.word_offsets, selected_words, "right") - 1
    starts = offsets[rows] + scan.word_starts[selected_words]
    spans = zip(starts, starts + scan.word_sizes[selected_words], strict=True)
    return [str(data[start:end].data, "utf-8", "ignore").lower() for start, end in spans]
