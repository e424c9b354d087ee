"""Excerpts of users' text, split into segments that the templates escape and style."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from tsafta.report.sampling.highlights import Passage
from tsafta.text.masks import MASK_PATTERN

CONTEXT_LENGTH = 70  # characters on each side of a change, and before the first highlight
MAX_BOUNDARY_DISTANCE = 25  # characters by which an excerpt's edge moves to a word boundary
DIRECTION_PREFIX_LENGTH = 2000  # characters that decide the writing direction
COMPARABLE_RATIO = 0.8  # of a truncated text; later words may be missing from the other text
# Invisible characters, and bidirectional controls that would reorder the surrounding text.
CONTROL_CHARACTERS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u202a-\u202e\u2060-\u206f\ufeff"
# Many scripts spell with these, so they are made visible only where an edit deleted them.
ZERO_WIDTH_CHARACTERS = r"\u061c\u200b-\u200f"

_RTL_PATTERN = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e900-\U0001e95f]+")
_LETTERS_PATTERN = re.compile(r"[^\W\d_]+")
_SPECIAL_PATTERN = re.compile(f"({MASK_PATTERN.pattern})|([{CONTROL_CHARACTERS}])")
_DELETED_SPECIAL_PATTERN = re.compile(
    f"({MASK_PATTERN.pattern})|([{CONTROL_CHARACTERS}{ZERO_WIDTH_CHARACTERS}])"
)
_CSS_CLASS_BY_SPLIT_INDEX = ("", "mask", "control")  # `re.split` yields text, group 1, group 2


class Segment(NamedTuple):
    """A span of text with one style."""

    text: str
    tag: str = ""  # the enclosing HTML element: mark, del or ins
    css_class: str = ""  # mask, control or ellipsis


class Excerpt(NamedTuple):
    """A block of text, ready for the `render_excerpt` macro."""

    segments: list[Segment]
    direction: str  # ltr or rtl


ELLIPSIS = Segment("…", css_class="ellipsis")


def detect_direction(text: str) -> str:
    """Return the writing direction of most letters.

    A browser's `dir="auto"` uses the first letter, which may belong to a mask or a name.
    """
    text = MASK_PATTERN.sub("", text[:DIRECTION_PREFIX_LENGTH])
    rtl_count = sum(map(len, _RTL_PATTERN.findall(text)))
    letter_count = sum(map(len, _LETTERS_PATTERN.findall(text)))
    return "rtl" if rtl_count and 2 * rtl_count >= letter_count else "ltr"


def split_by_direction(excerpt: Excerpt) -> list[Excerpt]:
    """Split `excerpt` between lines of different direction. A line without letters has none."""
    lines: list[list[Segment]] = [[]]
    for segment in excerpt.segments:
        for part in filter(None, re.split(r"(?<=\n)", segment.text)):
            lines[-1].append(segment._replace(text=part))
            if part.endswith("\n"):
                lines.append([])
    blocks: list[Excerpt] = []
    direction = excerpt.direction
    for line in filter(None, lines):
        text = "".join(segment.text for segment in line if not segment.css_class)
        if _LETTERS_PATTERN.search(text):
            direction = detect_direction(text)
        if not blocks or blocks[-1].direction != direction:
            blocks.append(Excerpt([], direction))
        blocks[-1].segments.extend(line)
    return blocks if len(blocks) > 1 else [excerpt._replace(direction=direction)]


def build_excerpt(
    passage: Passage, max_length: int | None = None, max_lines: int | None = None
) -> Excerpt:
    """Return up to `max_length` characters and `max_lines` lines, including the first highlight."""
    text, highlights = passage.text, passage.highlights
    max_length, max_lines = max_length or len(text), max_lines or len(text)
    anchor = highlights[0][0] if highlights else 0
    is_beyond_length = len(text) > max_length and anchor + CONTEXT_LENGTH > max_length
    start = 0
    if is_beyond_length or text.count("\n", 0, anchor) >= max(max_lines, 1):
        line_start = text.rfind("\n", 0, anchor) + 1
        start = find_word_start(text, max(anchor - CONTEXT_LENGTH, line_start), anchor)
    end = start + len("\n".join(text[start : start + max_length].split("\n")[:max_lines]))
    last_space = text.rfind(" ", max(anchor, end - MAX_BOUNDARY_DISTANCE), end)
    if text[end : end + 1].strip() and last_space > anchor:
        end = last_space

    inner_offsets = (offset for span in highlights for offset in span if start < offset < end)
    segments = [ELLIPSIS] if passage.is_start_truncated or start > 0 else []
    for left, right in pairwise(sorted({start, end, *inner_offsets})):
        is_highlighted = any(low <= left < high for low, high in highlights)
        segments += split_segments(text[left:right], "mark" if is_highlighted else "")
    if passage.is_end_truncated or end < len(text):
        segments.append(ELLIPSIS)
    return Excerpt(segments, detect_direction(text))


def highlight_unique_words(first: Passage, second: Passage) -> tuple[Passage, Passage]:
    """Highlight, in each of two near duplicates, the words that do not occur in the other."""
    max_offset = float("inf")
    if first.is_end_truncated or second.is_end_truncated:
        max_offset = COMPARABLE_RATIO * min(len(first.text), len(second.text))
    return (
        _highlight_missing_words(first, second.text, max_offset),
        _highlight_missing_words(second, first.text, max_offset),
    )


def _highlight_missing_words(passage: Passage, other_text: str, max_offset: float) -> Passage:
    other_words = set(other_text.casefold().split())
    words = (word for word in re.finditer(r"\S+", passage.text) if word.end() < max_offset)
    missing_sequences = [
        list(sequence)
        for is_common, sequence in groupby(words, lambda word: word[0].casefold() in other_words)
        if not is_common
    ]
    spans = [(sequence[0].start(), sequence[-1].end()) for sequence in missing_sequences]
    return replace(passage, highlights=spans)


def find_word_start(text: str, offset: int, max_offset: int) -> int:
    """Advance `offset` to a nearby word start, or else past combining marks, up to `max_offset`."""
    if offset and text[offset - 1] != "\n":
        space = text.find(" ", offset, min(offset + MAX_BOUNDARY_DISTANCE, max_offset))
        if space >= 0:
            return space + 1
    while offset < max_offset and unicodedata.category(text[offset]) == "Mn":
        offset += 1
    return offset


def split_segments(text: str, tag: str = "") -> Iterator[Segment]:
    """Split `text` at masks and control characters. The latter are shown as hexadecimal codes."""
    pattern = _DELETED_SPECIAL_PATTERN if tag == "del" else _SPECIAL_PATTERN
    for index, part in enumerate(pattern.split(text.replace("\r\n", "\n"))):
        if part:
            css_class = _CSS_CLASS_BY_SPLIT_INDEX[index % len(_CSS_CLASS_BY_SPLIT_INDEX)]
            yield Segment(f"{ord(part):02X}" if css_class == "control" else part, tag, css_class)
