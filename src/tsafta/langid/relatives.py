"""Allowances for related languages: how far an expected one may trail, in nats per word."""

import math
from collections.abc import Sequence

from tsafta.langid.prediction import Prior

# This accepts a text of which about a third is in the expected language, and the rest a companion.
COMPANION_ALLOWANCE = 2.5
# The training data of Najdi, Ta'izzi-Adeni and Mesopotamian Arabic is mostly Standard Arabic.
STANDARD_ARABIC = "arb ars acq acm"
# Languages so similar in writing that the topic of a text can outweigh their differences. An entry
# is the expected codes, the codes that they are confused with, and the allowance. The first wins.
CONFUSABLE_GROUPS = [
    ("ary", STANDARD_ARABIC, 1.3),
    (f"aeb ajp apc arz {STANDARD_ARABIC}", STANDARD_ARABIC, 0.6),
    ("arb", "aeb ajp apc ary arz", 0.25),
    *((group, group, 0.5) for group in ("ajp apc", "bos hrv srp", "ind zsm", "pes prs")),
]
# By label, how many of its first columns were trained on translations that stay close to a standard
# language. They get no extra allowance, because they would then accept that language.
FORMAL_COLUMN_COUNTS = {"ary_Arab": 2}


def get_extra_allowances(prior: Prior) -> dict[str, float]:
    """Return what is added to `prior.allowance`, by the code of the best-scoring language."""
    allowances = dict.fromkeys(prior.companions, COMPANION_ALLOWANCE)
    for expected_codes, confused_codes, allowance in reversed(CONFUSABLE_GROUPS):
        if not prior.codes.isdisjoint(expected_codes.split()):
            allowances |= dict.fromkeys(confused_codes.split(), allowance)
    return allowances


def get_allowance_limits(column_labels: Sequence[str]) -> list[float]:
    """Return the largest extra allowance for each column of one script's table."""
    limits = [math.inf] * len(column_labels)
    for label, count in FORMAL_COLUMN_COUNTS.items():
        if column_labels.count(label) > count:
            first = column_labels.index(label)
            limits[first : first + count] = [0] * count
    return limits
