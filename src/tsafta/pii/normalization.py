"""Normalize a text for detection, and map the detected spans back to the original.

Normalization decodes entities and escapes, drops invisible characters and inline tags, and converts
digits and separators to ASCII, so that no encoding of a character hides personal data.
"""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from enum import IntFlag
from functools import cache

import icu

from tsafta.text.masks import MASK_PATTERN


class PiiKind(IntFlag):
    """The kinds of personal data. A member's name is its mask and, in lower case, its edit code."""

    EMAIL = 1
    PHONE = 2
    IP = 4
    CARD = 8
    IBAN = 16
    ID = 32


# Start and end offsets in the normalized text, and the kind. None marks non-personal data.
Span = tuple[int, int, PiiKind | None]
# These overwrite a classified span in the normalized text, so that later detectors skip it.
PLACEHOLDER, PHONE_PLACEHOLDER = "\x00", "\x01"
LEFT_CONTEXT_LENGTH = 48  # the characters before a number that can contain its label
RIGHT_CONTEXT_LENGTH = 24

INVISIBLE = r"\x00-\x08\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff\ufffd"
SPACES = r"\t\xa0\u2000-\u200a\u202f\u205f\u3000"
DASHES = r"\u2010-\u2015\u2212\u0640"
ESCAPES = {"n": "\n", "r": "\n", "t": " ", "b": " ", "f": " "}
ENCODED_SEQUENCE = re.compile(
    rf"[{INVISIBLE}]|Â(?=\xa0)|</?(?:[biu]|em|strong|span|font|wbr)>"
    r"|(?P<entity>&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,8});|%40|%2[Bb](?=[0-9]))"
    r"|\\(?P<code>u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})"
    # A Markdown escape has two backslashes in a JSON literal.
    r"|\\{1,2}(?P<punctuation>[_.+@-])|\\(?P<escape>[nrtbf/\\\"])"
)
CLAUSE_BREAK = re.compile(r"[\d\x00\x01!?]|\.(?<=\w{5}\.) ")
IS_INVISIBLE = re.compile(f"[{INVISIBLE}]").match


class NormalizedText:
    """A text under detection.

    Attributes:
        original: The text as it was passed.
        text: The normalized text, with placeholders over the spans that are already classified.
        personal_spans: The spans to mask, as offsets in `text`.
    """

    def __init__(self, original: str) -> None:
        self.original = original
        # Corresponding offsets after each encoded sequence, where the two texts' lengths diverge.
        self._normalized_offsets, self._original_offsets = [0], [0]
        self.text = _to_ascii_forms(ENCODED_SEQUENCE.sub(self._decode_sequence, original))
        self.personal_spans: list[tuple[int, int, PiiKind]] = []
        # Existing masks are context for the detectors, but must not be reported again.
        self.mark_spans(
            [(*mask.span(), PiiKind[mask[0][1:-1]]) for mask in MASK_PATTERN.finditer(self.text)]
        )
        self.personal_spans.clear()

    def get_left_context(self, offset: int) -> str:
        """Return up to `LEFT_CONTEXT_LENGTH` characters before `offset`."""
        return self.text[max(0, offset - LEFT_CONTEXT_LENGTH) : offset]

    def get_right_context(self, offset: int) -> str:
        """Return up to `RIGHT_CONTEXT_LENGTH` characters from `offset`."""
        return self.text[offset : offset + RIGHT_CONTEXT_LENGTH]

    def mark_spans(self, spans: Iterable[Span]) -> None:
        """Record `spans`, which must be in ascending order, and overwrite them in `text`."""
        parts, previous_end = [], 0
        for start, end, kind in spans:
            placeholder = PHONE_PLACEHOLDER if kind is PiiKind.PHONE else PLACEHOLDER
            parts += [self.text[previous_end:start], placeholder * (end - start)]
            previous_end = end
            if kind:
                self.personal_spans.append((start, end, kind))
        if parts:
            self.text = "".join(parts) + self.text[previous_end:]

    def apply_masks(self) -> tuple[str, int]:
        """Return `original` with each personal span masked, and the `PiiKind` bits of the masks."""
        parts, previous_end, kinds = [], 0, 0
        for start, end, kind in sorted(self.personal_spans):
            parts += [
                self.original[previous_end : self._to_original_offset(start)],
                f"<{kind.name}>",
            ]
            last_offset = self._to_original_offset(end - 1)
            sequence = ENCODED_SEQUENCE.match(self.original, last_offset)
            previous_end = sequence.end() if sequence else last_offset + 1
            kinds |= kind.value
        return "".join(parts) + self.original[previous_end:], kinds

    def _to_original_offset(self, offset: int) -> int:
        index = bisect_right(self._normalized_offsets, offset) - 1
        return self._original_offsets[index] + offset - self._normalized_offsets[index]

    def _decode_sequence(self, sequence: re.Match[str]) -> str:
        decoded = ""
        if entity := sequence["entity"]:
            decoded = chr(int(entity[1:], 16)) if entity[0] == "%" else html.unescape(entity)[:1]
        elif sequence["code"]:
            decoded = chr(int(sequence["code"][1:], 16))
        elif sequence["punctuation"]:
            decoded = sequence["punctuation"]
        elif sequence["escape"]:
            decoded = ESCAPES.get(sequence["escape"], sequence["escape"])
        decoded = "" if IS_INVISIBLE(decoded) else decoded
        offset = self._normalized_offsets[-1] + sequence.start() - self._original_offsets[-1]
        self._normalized_offsets.append(offset + len(decoded))
        self._original_offsets.append(sequence.end())
        return decoded


def get_last_clause(left_context: str) -> str:
    """Return the part of `left_context` after its last number, placeholder or sentence end."""
    return CLAUSE_BREAK.split(left_context)[-1]


@cache
def get_ascii_forms() -> dict[str, str]:
    """Return the ASCII equivalent of each Unicode digit, space, dash and punctuation variant."""
    forms = {digit: str(icu.Char.digit(ord(digit), 10)) for digit in icu.UnicodeSet("[:Nd:]")}
    for variants, form in ((SPACES, " "), (DASHES, "-"), ("ʻʼ‘’`", "'"), (r"\r", "\n")):
        forms |= dict.fromkeys(icu.UnicodeSet(f"[{variants}]"), form)
    return forms | {
        character: unicodedata.normalize("NFKC", character) for character in "＠．（）＋－／："
    }


def _to_ascii_forms(text: str) -> str:
    """Apply `get_ascii_forms` by regex: `str.translate` is slow on non-ASCII text."""
    forms = get_ascii_forms()
    return _compile_variant_pattern().sub(lambda match: forms.get(match[0], match[0]), text)


@cache
def _compile_variant_pattern() -> re.Pattern[str]:
    # `re` uses a lookup table for the Basic Multilingual Plane but tests other ranges in sequence,
    # so one range covers all supplementary planes.
    characters = (
        character
        for character, form in get_ascii_forms().items()
        if character != form and character <= "\uffff"
    )
    return re.compile(f"[{re.escape(''.join(characters))}\U00010000-\U0010ffff]")
