"""Dictionary-based word segmentation for scripts without spaces.

Thai has its own dictionary. Lao, Khmer, Burmese, Chinese and Japanese use ICU.
"""

import re
from functools import lru_cache
from itertools import accumulate, pairwise

from tsafta.languages.thai_segmentation import is_thai_word, segment_thai

THAI = re.compile("[\u0e01-\u0e4e]")
# The repetition and abbreviation marks follow a word, although the dictionary joins them to it.
THAI_SUFFIX_MARKS = re.compile("[ๆฯ]")


def find_word_breaks(text: str, in_compounds: bool = False) -> set[int]:
    """Return the offsets of the word boundaries; `in_compounds` also splits Thai compounds."""
    if THAI.search(text):
        mark_offsets = [mark.start() for mark in THAI_SUFFIX_MARKS.finditer(text)]
        words = segment_thai(text)
        if in_compounds:
            words = [part for word in words for part in _split_compound(word)]
        return {0, *accumulate(map(len, words)), *mark_offsets}
    return {0, *accumulate(map(len, segment_with_icu(text)))}


def segment_with_icu(text: str) -> list[str]:
    """Split `text` into words with ICU's break iterator."""
    import icu

    units = icu.UnicodeString(text)  # ICU counts in UTF-16 units, Python in characters
    break_iterator = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
    break_iterator.setText(units)
    return [str(units[start:end]) for start, end in pairwise([0, *break_iterator])]


@lru_cache(1 << 16)
def _split_compound(word: str) -> list[str]:
    """Split a compound (ฉีดวัคซีน, inject + vaccine), but not an idiom (แม่น้ำ, river)."""
    parts = segment_with_icu(word)
    return parts if all(map(is_thai_word, parts)) else [word]
