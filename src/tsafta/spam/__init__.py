"""Detection of machine-translated, gambling and adult pages.

scores = score_pages(texts, scan_texts(texts), urls, languages)  # for each batch
sums = merge_site_sums([sum_by_site(scores), ...])  # over the corpus
decisions = decide_pages(scores, sums)  # for each batch
"""

from tsafta.spam.evidence import describe_evidence
from tsafta.spam.model import REASONS
from tsafta.spam.pooling import (
    KEEP,
    Decisions,
    SiteSums,
    decide_pages,
    merge_site_sums,
    sum_by_site,
)
from tsafta.spam.scoring import PageScores, score_pages
from tsafta.spam.sites import find_sites

__all__ = [
    "KEEP",
    "REASONS",
    "Decisions",
    "PageScores",
    "SiteSums",
    "decide_pages",
    "describe_evidence",
    "find_sites",
    "merge_site_sums",
    "score_pages",
    "sum_by_site",
]
