"""Pooling of the pages that one site has in one language, and the final decisions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tsafta.arrow.ragged import find_run_offsets
from tsafta.native.dtypes import Array
from tsafta.spam.model import ADULT, GAMBLING, MACHINE_TRANSLATED, REASONS
from tsafta.spam.scoring import NO_POOL, PageScores

KEEP = -1
# Sums are fixed-point integers, so they do not depend on the order of addition.
FIXED_POINT_SCALE = 256
# A page counts as one page, and the mean of its site's other pages as at most this many.
MAX_SITE_WEIGHT = 4
# By reason: how far its site may lower a page's logit. A hacked site has a few spam pages.
MAX_SITE_DISCOUNTS = np.array([3.0, 1.0, 1.0])
# By reason: the most that a URL or a site adds to the text's logit, so that neither decides alone.
MAX_GAINS_OVER_TEXT = np.array([2.5, 4.5, 2.7])


class SiteSums(NamedTuple):
    keys: Array  # distinct pool keys, in ascending order
    totals: (
        Array  # int64 [key, column]: the page count, the URL hashes, the logits, the text logits
    )


class Decisions(NamedTuple):
    scores: Array  # [row, reason], from 0 to 1; above 0.5 is spam
    reasons: Array  # an index into REASONS, or KEEP
    other_page_counts: Array  # how many other pages are in the row's pool
    site_scores: Array  # [row, reason]: the score of those pages' mean logit; 0 if there are none


def sum_by_site(scores: PageScores) -> SiteSums:
    is_pooled = scores.pool_keys != NO_POOL
    return merge_site_sums([SiteSums(scores.pool_keys[is_pooled], _to_totals(scores)[is_pooled])])


def merge_site_sums(parts: Sequence[SiteSums]) -> SiteSums:
    """Add the totals of equal keys. In the parts, at least one, keys may repeat in any order."""
    keys = np.concatenate([part.keys for part in parts])
    order = np.argsort(keys)
    starts = find_run_offsets(keys[order])[:-1]
    totals = np.concatenate([part.totals for part in parts])[order]
    return SiteSums(keys[order[starts]], np.add.reduceat(totals, starts, axis=0))


def decide_pages(scores: PageScores, sums: SiteSums) -> Decisions:
    """Combine each page's scores with those of the other pages of its site.

    Args:
        scores: Of some pages.
        sums: Over the corpus, these pages included. A page whose key is absent is judged alone.
    """
    others = np.zeros((len(scores.pool_keys), 2 + 2 * len(REASONS)), np.int64)
    indices = np.searchsorted(sums.keys, scores.pool_keys)
    rows = np.flatnonzero(indices < len(sums.keys))
    rows = rows[sums.keys[indices[rows]] == scores.pool_keys[rows]]
    others[rows] = sums.totals[indices[rows]] - _to_totals(scores)[rows]
    # A URL that all records of a pool share names their collection, which may hold any sites.
    others[others[:, 1] == others[:, 0] * scores.url_hashes] = 0
    counts = others[:, :1]
    site_logits, site_text_logits = np.hsplit(
        others[:, 2:] / (FIXED_POINT_SCALE * np.maximum(counts, 1)), 2
    )
    site_share = 1 - 1 / (1 + np.minimum(counts, MAX_SITE_WEIGHT))
    shifts = np.maximum(site_share * (site_logits - scores.logits), -MAX_SITE_DISCOUNTS)

    # A translated site is translated throughout, so its other texts are evidence about this one.
    text_logits = scores.text_logits.astype(np.float64)
    text_shifts = site_share * (site_text_logits - text_logits)
    text_logits[:, MACHINE_TRANSLATED] += text_shifts[:, MACHINE_TRANSLATED]
    logits = np.minimum(scores.logits + shifts, text_logits + MAX_GAINS_OVER_TEXT)

    final_scores = _to_scores(logits)
    is_spam = final_scores > 0.5
    reasons = np.where(is_spam[:, MACHINE_TRANSLATED], MACHINE_TRANSLATED, KEEP).astype(np.int8)
    # Translated gambling stays removed for a user who keeps translated text.
    reasons[is_spam[:, GAMBLING]] = GAMBLING
    reasons[is_spam[:, ADULT]] = ADULT
    return Decisions(final_scores, reasons, counts[:, 0], _to_scores(site_logits) * (counts > 0))


def _to_totals(scores: PageScores) -> Array:
    logits = np.rint(np.hstack([scores.logits, scores.text_logits]) * FIXED_POINT_SCALE)
    return np.column_stack([np.ones(len(logits)), scores.url_hashes, logits]).astype(np.int64)


def _to_scores(logits: Array) -> Array:
    return np.round(1 / (1 + np.exp(-logits)), 4)
