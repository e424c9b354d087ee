"""Sentence ends, and sentence segmentation with ICU."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

import icu
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import BoolArray

TERMINATORS = ".!?…؟۔።፧।॥။។։。！？"
CLOSERS = r"\"'”’“»›」』)\]"
# Amharic is often typed with two wordspaces or two colons for a full stop.
SENTENCE_END = re.compile(rf"(?:[{TERMINATORS}:]|፡፡)[{CLOSERS}]*$")
INNER_SENTENCE_END = re.compile(rf"\w\w(?:[{TERMINATORS}]|፡፡|::)[{CLOSERS}]* +\w")
WHOLE_SENTENCE = rf"\pL[\pL\pM\pN'’`%{CLOSERS}፡ ]*([{TERMINATORS}”»]|፡፡|::)[\s{CLOSERS}]*$"

ETHIOPIC_STOP = re.compile("፡፡|(?<=[\u1200-\u137f])::")
INITIAL = re.compile(r"(?:^|[\s.(])(\w)\.$")
# Titles that many languages borrow from English and French. ICU knows them for those two only.
TITLE = re.compile(r"(?:^|[\s(])(?:Mr|Mrs|Ms|Dr|Dkt|Prof|St|Alh|Hon|Sen|Gen|Rev|Engr|Bw|Bi|Mh)\.$")
# Thai and Lao have no full stop: a space ends a phrase or a sentence.
PHRASE_BREAK = re.compile("(?<=[\u0e01-\u0e45\u0e47-\u0eff]) (?=[\u0e01-\u0e44\u0e81-\u0ec4])")
MIN_UNPUNCTUATED_LENGTH = 60  # characters


def find_whole_sentences(texts: pa.LargeStringArray) -> BoolArray:
    """Return a mask of the texts that end with a word and a terminator or closing quote."""
    return np.asarray(pc.match_substring_regex(texts, WHOLE_SENTENCE))


def split_sentences(text: str) -> list[str]:
    """Split `text` at line breaks and at ICU's sentence breaks. Parts without a letter are dropped.

    Thai and Lao are split at the first space after `MIN_UNPUNCTUATED_LENGTH` characters.
    """
    # ICU counts UTF-16 code units, so it gets a text of equal length without surrogate pairs.
    normalized = re.sub("[\U00010000-\U0010ffff]", "\ufffd", ETHIOPIC_STOP.sub("።።", text))
    iterator = _create_break_iterator()
    iterator.setText(normalized)
    ends = [end for end in iterator if not _is_after_abbreviation(text, end)]
    sentences = (
        sentence.strip()
        for start, end in pairwise([0, *ends])
        for sentence in _split_phrases(text[start:end])
    )
    return [sentence for sentence in sentences if any(map(str.isalpha, sentence))]


@cache
def _create_break_iterator() -> Any:
    return icu.BreakIterator.createSentenceInstance(icu.Locale.getRoot())


def _is_after_abbreviation(text: str, end: int) -> bool:
    if end == len(text) or "\n" in text[end - 1]:
        return False
    preceding = text[max(end - 8, 0) : end].rstrip()
    initial = INITIAL.search(preceding)
    is_initial = initial is not None and initial[1].isalpha() and not initial[1].islower()
    return is_initial or TITLE.search(preceding) is not None


def _split_phrases(sentence: str) -> list[str]:
    starts = [0]
    while phrase_break := PHRASE_BREAK.search(sentence, starts[-1] + MIN_UNPUNCTUATED_LENGTH):
        if len(sentence) - phrase_break.end() < MIN_UNPUNCTUATED_LENGTH // 3:
            break
        starts.append(phrase_break.end())
    return [sentence[start:end] for start, end in pairwise([*starts, len(sentence)])]
