"""Remove personal data from text that a model or a profile is trained on.

This text is never displayed, and numbers and addresses carry no signal about its language. So the
patterns are broader than the masker's, need no country, and leave no mask to be learned as a word.
"""

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.pii.masker import Masker
from tsafta.text.masks import MASK_PATTERN

# RE2 syntax. Tokens end at a non-ASCII letter, because Thai and Chinese put no space around them.
_URL = r"(?i:[a-z]+://|www\.|[a-z0-9.-]+\.[a-z]{2,6}/)[!-~]+"
_HANDLE = r"\B@[\p{Latin}0-9_.]+"  # not within a word, as in "b@stard"
_DIGIT_SEPARATOR = r"(?:[^\pL\pN]|&#?\w+;){0,3}"
_LONG_NUMBER = rf"[A-Za-z]*\p{{Nd}}(?:{_DIGIT_SEPARATOR}\p{{Nd}}){{5,}}[A-Za-z0-9]*"
REMOVED_PATTERN = "|".join((_URL, MASK_PATTERN.pattern, _HANDLE, _LONG_NUMBER))
MIN_LABEL_DIGIT_COUNT = 9  # a label may contain a date, which has eight


def remove_personal_data(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Replace personal data, URLs, handles and numbers of six digits or more with spaces."""
    masked_texts = Masker.from_countries(()).mask_column(texts).texts
    return pc.replace_substring_regex(masked_texts, REMOVED_PATTERN, " ")


def is_personal_label(label: str) -> bool:
    """Return whether a class label, which a model stores verbatim, contains personal data."""
    kinds = Masker.from_countries(()).mask_column(to_large_string([label])).edits
    return bool(kinds[0]) or sum(map(str.isdecimal, label)) >= MIN_LABEL_DIGIT_COUNT
