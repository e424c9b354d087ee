"""Detection of the example texts that `report.html` collapses, whatever their outcome was."""

from collections.abc import Iterable

import numpy as np

from tsafta.arrow.strings import to_large_string
from tsafta.languages.terms import compile_terms
from tsafta.languages.word_lists import load_built_in_terms
from tsafta.spam.model import load_shipped_model
from tsafta.spam.terms import TERM_GROUPS, count_text_terms
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import scan_texts

MIN_TOPIC_TERMS = 2  # one term that only names the topic is common in news


def select_adult_texts(texts: Iterable[str], folding: Folding) -> set[str]:
    """Return the texts that contain adult terms. The check favours recall over precision."""
    distinct_texts = list(dict.fromkeys(texts))
    column, rows = to_large_string(distinct_texts), np.arange(len(distinct_texts))
    scan = scan_texts(column, folding)
    counts = count_text_terms(column, scan, rows, load_shipped_model().lexicon.term_table)
    adult_mask = counts.distinct_terms[:, TERM_GROUPS.index("adult_explicit")] > 0
    adult_mask |= counts.distinct_terms[:, TERM_GROUPS.index("adult_topic")] >= MIN_TOPIC_TERMS
    matcher = compile_terms(
        load_built_in_terms("data/adult_terms.txt"), folding, in_compounds=False
    )
    adult_mask[matcher.find_terms(column, scan, ~adult_mask)[0]] = True
    return {distinct_texts[row] for row in np.flatnonzero(adult_mask)}
