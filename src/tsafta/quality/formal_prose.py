"""Recognize formal prose, such as a statute, a contract or a creed, by its punctuated clauses.

Such a text repeats its terms and has long enumerations. In an agglutinative language it also has
few stop words, so the quality model cannot tell its vocabulary from keyword stuffing.
"""

import re

import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.quality.scoring import Counts

CLAUSE_END = r"[.;:።፤፦؛۔।။។]"
# A clause ends at its punctuation. At a line's end, a comma, a dash or a bracket also closes it.
CLAUSE_BOUNDARY = re.compile(rf"({CLAUSE_END}+[\"”»)]*(?:\s+|$)|[,،፣)—–-]\n|\)$|\n)")
NON_LETTERS = re.compile(r"[\W\d_]+")
UNSPACED_COMMA = re.compile(r"[^\W\d],[^\W\d]")  # as in the value of a <meta> keywords tag
MAX_UNSPACED_COMMAS = 2
MIN_MEAN_CLAUSE_WORDS = 5
MAX_CLAUSE_WORDS = 150
MIN_CLAUSE_FRACTION = 0.7  # of all words; the remainder is headings and repeated clauses
# The maximum rate per word of the features that are typical of listings and keyword lists.
MAX_RATES = {
    "capitals": 0.65,  # the names of state bodies are long
    "names": 0.2,
    "term_words": 0.35,
    "ellipses": 0.005,
    "bars": 0.005,
    "signs": 0.01,
    "script_changes": 0.02,
}


def is_formal_prose(texts: pa.LargeStringArray, counts: Counts, rows: IndexArray) -> BoolArray:
    """Return, for each of `rows`, whether it consists of distinct, punctuated clauses.

    Args:
        texts: The column.
        counts: The result of `count_features` for `texts`.
        rows: The few rows to examine; each is parsed in Python.
    """
    words = counts["words"][rows]
    mask = np.all([counts[name][rows] <= rate * words for name, rate in MAX_RATES.items()], axis=0)
    mask[mask] = [_has_distinct_clauses(text) for text in texts.take(rows[mask]).to_pylist()]
    return mask


def _has_distinct_clauses(text: str) -> bool:
    parts = CLAUSE_BOUNDARY.split(text)
    word_counts = {
        NON_LETTERS.sub("", clause.casefold()): word_count
        for clause, boundary in zip(parts[::2], parts[1::2], strict=False)
        if boundary != "\n" and 1 < (word_count := len(clause.split())) <= MAX_CLAUSE_WORDS
    }
    clause_count, clause_words = len(word_counts), sum(word_counts.values())
    return (
        (clause_count > 1 or ", " in text)
        and len(UNSPACED_COMMA.findall(text)) <= MAX_UNSPACED_COMMAS
        and clause_words >= MIN_MEAN_CLAUSE_WORDS * clause_count
        and clause_words >= MIN_CLAUSE_FRACTION * sum(map(_has_letter, text.split()))
    )


def _has_letter(word: str) -> bool:
    return not NON_LETTERS.fullmatch(word)
