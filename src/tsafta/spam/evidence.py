"""Evidence in words. It quotes only the model's own terms, never a page's text or its URL."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import Array
from tsafta.spam.model import REASONS, load_shipped_model
from tsafta.spam.pooling import Decisions
from tsafta.spam.scoring import PageScores
from tsafta.spam.signals import SIGNALS
from tsafta.spam.terms import EXAMPLE_COUNT

# By reason: a signal, its lowest value that is reported, and the wording. "#" is the value.
CLAUSES = {
    "machine_translated": (
        ("placeholder", 1, "placeholders of translation software: #"),
        ("glued_sentences", 2, "sentences joined without a space: #"),
        ("trade", 2, "terms of exporters' catalogues: #"),
        ("stranded_english_words", 3, "isolated English words: #"),
        ("repeated_words", 4, "immediately repeated words: #"),
        ("mixed_script_words", 2, "words that mix two scripts: #"),
        ("machine_translated.wording", 1, "wording typical of machine translation"),
        ("language_marker", 1, "a language code in the URL"),
        ("machine_translated.url", 1, "a URL typical of translated sites"),
    ),
    "gambling": (
        ("gambling_topic", 1, "gambling terms: #"),
        ("gambling_promotion", 1, "offers and operators: #"),
        ("doorway_template", 1, "the template of pages that copy news to advertise a casino"),
        ("gambling.wording", 1, "wording typical of gambling sites"),
        ("gambling.url", 1, "a URL typical of gambling sites"),
    ),
    "adult": (
        ("adult_explicit", 1, "pornographic terms: #"),
        ("adult_topic", 1, "sexual terms: #"),
        ("adult.url", 1, "a URL typical of adult sites"),
    ),
}
DEFAULT_CLAUSE = "vocabulary and punctuation typical of such pages"


def describe_evidence(
    scores: PageScores, decisions: Decisions, rows: Array, reason: str
) -> pa.LargeStringArray:
    """Word the evidence that the pages at the indices `rows` have for one of `REASONS`."""
    signals = dict(zip(SIGNALS, scores.signals[rows].T, strict=True))
    terms = pa.array(load_shipped_model().lexicon.terms if len(rows) else [], pa.string())
    custom_clause = (f"{reason}.custom", 1, "resembles pages that you labelled")
    clauses = []
    for signal, min_value, wording in (*CLAUSES[reason], custom_clause):
        clause = _format_clause(wording, signals[signal], signals[signal] >= min_value)
        if f"{signal}.0" in signals:
            indices = [signals[f"{signal}.{index}"] for index in range(EXAMPLE_COUNT)]
            examples = _join_clauses([terms.take(pa.array(i, mask=i < 0)) for i in indices], ", ")
            clause = pc.binary_join_element_wise(clause, " (", examples, ")", "")
        clauses.append(clause)
    is_spam_site = decisions.site_scores[rows, REASONS.index(reason)] > 0.5
    wording = "other pages of the site, which score high on average: #"
    clauses.append(_format_clause(wording, decisions.other_page_counts[rows], is_spam_site))
    evidence = _join_clauses(clauses, "; ")
    return pc.if_else(pc.equal(evidence, ""), DEFAULT_CLAUSE, evidence).cast(pa.large_string())


def _format_clause(wording: str, values: Array, is_reported: Array) -> pa.Array:
    """Null where the clause is not reported."""
    if not wording.endswith("#"):
        return pc.if_else(is_reported, wording, None)
    numbers = pa.array(np.ascontiguousarray(values), mask=~is_reported).cast(pa.string())
    return pc.binary_join_element_wise(wording[:-1], numbers, "")


def _join_clauses(clauses: list[pa.Array], separator: str) -> pa.Array:
    """Join the values that are not null; "" if all are."""
    joined = pc.binary_join_element_wise("", *clauses, separator, null_handling="skip")
    return pc.utf8_slice_codeunits(joined, len(separator))
