"""Logits for gambling and adult pages. The weights are set by hand: there are few labelled pages.

Terms that only name the topic saturate below the threshold, so a news report, a health page or an
encyclopedia article needs terms of promotion too, or a spam host, before it is removed.
"""

from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.spam.page_features import PageFeatures
from tsafta.spam.terms import TERM_GROUPS

PRIOR_WORD_COUNT = 100
REPORTING = TERM_GROUPS.index("reporting")
REPORTING_WEIGHT = 1.2
HOST_WEIGHT = 3.0
PATH_WEIGHT = 0.8


class PromotionRule(NamedTuple):
    topic_group: int
    promotion_group: int
    max_topic_logit: float
    distinct_weight: float  # of the number of distinct terms of promotion
    density_weight: float  # of their matches per 100 words
    min_distinct_terms: int  # below which the density does not count
    threshold: float


GAMBLING_RULE = PromotionRule(
    TERM_GROUPS.index("gambling_topic"),
    TERM_GROUPS.index("gambling_promotion"),
    max_topic_logit=3.2,
    distinct_weight=1.5,
    density_weight=1.2,
    min_distinct_terms=2,
    threshold=5.2,
)
ADULT_RULE = PromotionRule(
    TERM_GROUPS.index("adult_topic"),
    TERM_GROUPS.index("adult_explicit"),
    max_topic_logit=2.6,
    distinct_weight=2.2,
    density_weight=1.0,
    min_distinct_terms=3,
    threshold=5.1,
)


def compute_promotion_logits(features: PageFeatures, rule: PromotionRule) -> tuple[Array, Array]:
    """The logits from the text's terms, and what the URL's terms add to them."""
    terms, topic, promotion = features.terms, rule.topic_group, rule.promotion_group
    distinct = np.log1p(terms.distinct_terms)
    density = np.log1p(100 * terms.matches / (terms.sampled_words[:, None] + PRIOR_WORD_COUNT))
    is_varied = terms.distinct_terms[:, promotion] >= rule.min_distinct_terms
    text_logits = (
        np.minimum(2 * density[:, topic] + distinct[:, topic], rule.max_topic_logit)
        + rule.distinct_weight * distinct[:, promotion]
        + rule.density_weight * density[:, promotion] * is_varied
        - REPORTING_WEIGHT * distinct[:, REPORTING]
        - rule.threshold
    )
    in_host = features.host_terms[:, [topic, promotion]].any(axis=1)
    in_path = features.path_terms[:, [topic, promotion]].any(axis=1)
    return text_logits, np.where(in_host, HOST_WEIGHT, 0) + PATH_WEIGHT * in_path
