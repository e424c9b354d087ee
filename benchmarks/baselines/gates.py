"""The heuristic baseline for `audit`: three common gates on a translation pair."""

import re

import pycld2
from iso639 import Lang

MIN_WORD_RATIO, MAX_WORD_RATIO = 0.5, 2
NUMBER_OR_HASHTAG = re.compile(r"#\w+|\d+")
HAUSA_LETTERS = frozenset("ɓɗƙƁƊƘ")
UNKNOWN_LANGUAGE = "un"


def find_failed_gate(source: str, target: str, target_label: str) -> str | None:
    """Return the name of the first gate that rejects the pair, or None."""
    if not has_expected_language(target, target_label):
        return "language"
    word_ratio = len(target.split()) / max(len(source.split()), 1)
    if word_ratio < MIN_WORD_RATIO or word_ratio > MAX_WORD_RATIO:
        return "length"
    if not set(NUMBER_OR_HASHTAG.findall(source)).issubset(NUMBER_OR_HASHTAG.findall(target)):
        return "entities"
    return None


def has_expected_language(text: str, label: str) -> bool:
    """Accept `text` unless CLD2 detects another language. Hausa's hooked letters override CLD2."""
    if not HAUSA_LETTERS.isdisjoint(text):
        return True
    try:
        _, _, ((_, detected_code, *_), *_) = pycld2.detect(text)
    except pycld2.error:  # CLD2 rejects control characters
        return True
    language = Lang(label[:3])
    return detected_code in (language.pt1 or language.macro().pt1, UNKNOWN_LANGUAGE)
