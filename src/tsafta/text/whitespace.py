"""Normalize whitespace, remove control and invisible characters, and compose to NFC."""

import re
import unicodedata
from enum import IntFlag
from functools import cache, lru_cache
from itertools import groupby

import icu
import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, find_byte_pair
from tsafta.text.characters import CODE_POINT_COUNT
from tsafta.text.snippets import EditResult, build_byte_pair_table, edit_snippets


class Edit(IntFlag):
    """The kinds of noise. The lowercase names are the codes in a record's `edits` field."""

    MARKUP = 1
    CONTROL_CHARACTERS = 2
    REPLACEMENT_CHARACTERS = 4
    INVISIBLE_CHARACTERS = 8
    WHITESPACE = 16
    NFC = 32
    URL = 64
    EMOJI = 128
    NEWLINES = 256


CONTROLS = r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f"
REPLACEMENTS = r"\ufffc-\uffff"
# Soft hyphens, word joiners, byte order marks, and the embeddings, overrides and isolates of
# writing direction. The joiners U+200C and U+200D are spelling, and are not here.
INVISIBLES = r"\xad\u202a-\u202e\u2060-\u2064\u2066-\u206f\ufeff\ufff9-\ufffb"
DIRECTION_MARKS = r"\u061c\u200e\u200f"
NON_STANDARD_SPACES = r"\t\x1c-\x1f\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
NON_STANDARD_BREAKS = r"\r\x0b\x0c\x85\u2028\u2029"
# Thai, Lao, Tibetan, Burmese, Khmer and the Tai scripts, which mark word ends with U+200B.
UNSPACED = r"[\u0e01-\u109f\u1780-\u17ff\u1950-\u19ff\u1a20-\u1aaf\ua9e0-\ua9ff\uaa60-\uaadf]"
RIGHT_TO_LEFT = r"[\u05d0-\u05ea\u0620-\u064a\u066e-\u06d3\u0710-\u08c9]"
MONGOLIAN = r"[\u1820-\u18aa]"

# (pattern, replacement, edit). Where a pattern has a group, it captures an occurrence to keep.
RULES = [
    (re.compile(pattern), replacement, int(edit))
    for pattern, replacement, edit in [
        (f"[{CONTROLS}]+", "", Edit.CONTROL_CHARACTERS),
        (f"[{REPLACEMENTS}]+", "", Edit.REPLACEMENT_CHARACTERS),
        (f"[{INVISIBLES}]+", "", Edit.INVISIBLE_CHARACTERS),
        # In "C++ هي", a direction mark determines on which side the symbols are displayed.
        (
            rf"(?<=[+#%)\]])([{DIRECTION_MARKS}])(?= ?{RIGHT_TO_LEFT})|[{DIRECTION_MARKS}]+",
            r"\1",
            Edit.INVISIBLE_CHARACTERS,
        ),
        (
            rf"(?<={UNSPACED})(\u200b)\u200b*+(?={UNSPACED})|\u200b+",
            r"\1",
            Edit.INVISIBLE_CHARACTERS,
        ),
        (r"\u2029", "\n\n", Edit.WHITESPACE),
        (rf"\r{{1,2}}\n|[{NON_STANDARD_BREAKS}]", "\n", Edit.WHITESPACE),
        # Mongolian joins a suffix to its word with the narrow no-break space.
        (rf"(?!(?<={MONGOLIAN})\u202f{MONGOLIAN})[{NON_STANDARD_SPACES}]", " ", Edit.WHITESPACE),
        (r"  +", " ", Edit.WHITESPACE),
        (r" \n ?|\n ", "\n", Edit.WHITESPACE),
        (r"\n\n\n+", "\n\n", Edit.WHITESPACE),
        (r"\A[ \n]+|[ \n]+\Z", "", Edit.WHITESPACE),
    ]
]
SPACING_RULES = RULES[-4:]  # sufficient for a text without special characters
SPECIAL_CHARACTERS = (
    rf"[{CONTROLS}{REPLACEMENTS}{INVISIBLES}{DIRECTION_MARKS}"
    rf"{NON_STANDARD_SPACES}{NON_STANDARD_BREAKS}\u200b]"
)
SPECIAL_CHARACTER_PATTERN = re.compile(SPECIAL_CHARACTERS)
NFC = icu.Normalizer2.getNFCInstance()
MAX_UNSORTED_LENGTH = 1000
MAX_CACHED_LENGTH = 64  # short snippets recur, so their results are cached

# Character classes for the kernel. The values from 1 to 252 are canonical combining classes.
PLAIN = 0
BLANK = 253  # a space or a line feed; unchanged when isolated
UNSTABLE = 254  # NFC may change it, or join it to the character before
SPECIAL = 255  # one of `RULES` may change it


def normalize_whitespace(text: str) -> tuple[str, int]:
    """Apply `RULES` and NFC to `text`. Return the result and the bit mask of its `Edit`s."""
    edits = 0
    for pattern, replacement, edit in (
        RULES if SPECIAL_CHARACTER_PATTERN.search(text) else SPACING_RULES
    ):
        if pattern.search(text) and (replaced := pattern.sub(replacement, text)) != text:
            text, edits = replaced, edits | edit
    composed = _normalize_nfc(text)
    return composed, edits if composed == text else edits | Edit.NFC.value


def normalize_column(texts: pa.LargeStringArray) -> EditResult:
    """Apply `normalize_whitespace` to every text of a column."""
    data, offsets = get_buffers(texts)
    # Most pages are never written.
    bounds = np.empty(offsets[-1] - offsets[0] + len(offsets), np.int64)
    count = _find_unnormalized_spans(data, offsets, *_build_lookup_tables(), bounds)
    return edit_snippets(texts, bounds[:count], _normalize_snippet)


_normalize_cached = lru_cache(1 << 16)(normalize_whitespace)


def _normalize_snippet(snippet: str) -> tuple[str, int]:
    return (
        _normalize_cached(snippet)
        if len(snippet) <= MAX_CACHED_LENGTH
        else normalize_whitespace(snippet)
    )


def _normalize_nfc(text: str) -> str:
    if len(text) > MAX_UNSORTED_LENGTH:
        # Presort: ICU uses insertion sort, which is quadratic in the length of a mark sequence.
        runs = groupby(text, lambda character: unicodedata.combining(character) > 0)
        text = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return NFC.normalize(text)


@cache
def _build_lookup_tables() -> tuple[Array, Array]:
    """Return the class of each code point, and the byte pairs of those that need inspection."""

    def list_code_points(pattern: str) -> list[int]:
        return [ord(character) for character in icu.UnicodeSet(pattern)]

    marks, unstable = list_code_points("[:^ccc=0:]"), list_code_points("[:^NFC_QC=Y:]")
    special = list_code_points(SPECIAL_CHARACTERS)
    classes = np.zeros(CODE_POINT_COUNT, np.uint8)
    classes[marks] = [icu.Char.getCombiningClass(code_point) for code_point in marks]
    classes[unstable], classes[special], classes[list(b" \n")] = UNSTABLE, SPECIAL, BLANK
    pair_table = build_byte_pair_table(marks + unstable + special)
    pair_table[np.ix_(list(b" \n"), list(b" \n"))] = True
    return classes, pair_table.ravel("F")


@compile_helper
def _find_character_start(data: Array, offset: int) -> int:
    while data[to_unsigned(offset)] & 0xC0 == 0x80:
        offset -= 1
    return offset


@compile_kernel
def _find_unnormalized_spans(
    data: Array, offsets: Array, classes: Array, pair_table: Array, bounds: Array
) -> int:
    """Write the bounds of the spans that normalization may change, with adjacent plain text.

    Returns:
        The number of bounds written.
    """
    count = 0
    for row in range(len(offsets) - 1):
        row_start, end = offsets[row], offsets[row + 1]
        offset = previous_end = row_start
        mark_end = mark_class = -1
        while offset < end:
            if offset > row_start:  # the first and last characters are always inspected
                offset = find_byte_pair(data, offset, end, pair_table)
            start = _find_character_start(data, offset)
            code_point, size = decode_code_point(data, start)
            character_class = classes[to_unsigned(code_point)]
            offset = start + size
            if character_class < BLANK and (
                character_class == PLAIN or start != mark_end or character_class >= mark_class
            ):
                mark_end, mark_class = offset, character_class
                continue

            while start > previous_end:
                start = _find_character_start(data, start - 1)
                if classes[to_unsigned(decode_code_point(data, start)[0])] == PLAIN:
                    previous_end = -1
                    break
            while offset < end:
                code_point, size = decode_code_point(data, offset)
                if classes[to_unsigned(code_point)] == PLAIN:
                    if character_class in (SPECIAL, BLANK):
                        offset += size
                    break
                character_class = classes[to_unsigned(code_point)]
                offset += size
            if previous_end <= row_start:  # otherwise it overlaps the previous span and extends it
                bounds[count] = start
                count += 2
            bounds[count - 1] = previous_end = offset
    return count
