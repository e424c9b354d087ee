"""Precision and recall of Thai keyword matching against word boundaries marked by hand."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table, compute_ratio
from tsafta.arrow.strings import to_large_string
from tsafta.languages.segmentation import segment_with_icu
from tsafta.languages.terms import TermMatcher
from tsafta.languages.thai_segmentation import segment_thai
from tsafta.text.tokenizer import scan_texts

DATASETS = ("thai-word-boundaries",)
MIN_KEYWORD_FREQUENCY = 3
THAI_WORD = re.compile("[ก-์]{2,}")

Matches = set[tuple[int, int]]  # post index and keyword index


def match_at_boundaries(keywords: list[str], segmented_posts: list[list[str]]) -> Matches:
    """Find the keywords that start and end at segment boundaries."""
    matches = set()
    for post_index, words in enumerate(segmented_posts):
        text, boundaries = "".join(words), {0, *accumulate(map(len, words))}
        matches.update(
            (post_index, keyword_index)
            for keyword_index, keyword in enumerate(keywords)
            if keyword in text
            and any(boundaries.issuperset(match.span()) for match in re.finditer(keyword, text))
        )
    return matches


def match_with_tsafta(keywords: list[str], texts: list[str]) -> Matches:
    """Call the matcher of the `keywords` step directly: a run per keyword would be too slow."""
    column, matcher = to_large_string(texts), TermMatcher(keywords, (), True)
    indices = matcher.find_terms(column, scan_texts(column), np.ones(len(texts), bool))
    return set(zip(*(array.tolist() for array in indices), strict=True))


def run_benchmark(context: Context) -> Iterator[Table]:
    posts = context.read_records("thai-word-boundaries")
    texts = [post["text"] for post in posts]
    frequencies = Counter(word for post in posts for word in post["words"])
    keywords = [
        word
        for word, frequency in frequencies.items()
        if frequency >= MIN_KEYWORD_FREQUENCY and THAI_WORD.fullmatch(word)
    ]
    expected = match_at_boundaries(keywords, [post["words"] for post in posts])
    segmenters = {"maximal matching": segment_thai, "ICU": segment_with_icu, "substring": list}
    predictions = {"tsafta": match_with_tsafta(keywords, texts)} | {
        name: match_at_boundaries(keywords, list(map(segment, texts)))
        for name, segment in segmenters.items()
    }
    rows = [
        {
            "tool": tool,
            "precision": compute_ratio(len(matches & expected), len(matches)),
            "recall": compute_ratio(len(matches & expected), len(expected)),
        }
        for tool, matches in predictions.items()
    ]
    yield Table("Thai keywords", rows)
