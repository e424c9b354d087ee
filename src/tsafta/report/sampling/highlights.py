"""Passages of example texts, and the spans in them that the report highlights."""

from collections.abc import Iterable
from typing import Any

import msgspec

MAX_PASSAGE_LENGTH = 2500  # in characters
LEADING_CONTEXT_LENGTH = 200  # before the first highlight, if the passage cannot start at offset 0
MAX_HIGHLIGHTS = 60

Span = tuple[int, int]  # start and end, in characters


class Passage(msgspec.Struct, omit_defaults=True):
    """A part of a text, as `review.json` stores it."""

    text: str
    highlights: list[Span] = msgspec.field(default_factory=list, name="marks")
    is_start_truncated: bool = msgspec.field(default=False, name="cut_before")
    is_end_truncated: bool = msgspec.field(default=False, name="cut_after")


def extract_passage(text: str, highlights: list[Span]) -> Passage:
    """Return at most `MAX_PASSAGE_LENGTH` characters of `text`, including the first highlight."""
    first_start, first_end = min(highlights, default=(0, 0))
    start = max(first_start - LEADING_CONTEXT_LENGTH, 0) if first_end > MAX_PASSAGE_LENGTH else 0
    end = min(start + MAX_PASSAGE_LENGTH, len(text))
    visible_spans = sorted(
        (span_start - start, min(span_end, end) - start)
        for span_start, span_end in highlights
        if start <= span_start < end
    )
    return Passage(text[start:end], visible_spans[:MAX_HIGHLIGHTS], start > 0, end < len(text))


def find_dialect_spans(
    text: str, dialect_code: str, language_spans: list[dict[str, Any]], markers: list[str]
) -> list[Span]:
    """Return the dialect's spans or, if they cover the whole text, those of its marker words."""
    dialect_spans = [
        (span["start"], span["end"])
        for span in language_spans
        if span["language"].startswith(f"{dialect_code}_")
    ]
    if len(dialect_spans) == len(language_spans):
        return find_term_spans(text, markers)
    return dialect_spans


def find_term_spans(text: str, terms: Iterable[str]) -> list[Span]:
    """Find the occurrences of `terms`, ignoring letter case and a lexicon's `*` wildcards.

    Whole-word matches are preferred. A term without one matches as a substring, because some
    scripts have no spaces, and because words are inflected.
    """
    spans: list[Span] = []
    lowercase_text = _to_lowercase(text)
    for term in dict.fromkeys(_to_lowercase(term.strip("*")) for term in terms):
        matches: list[Span] = []
        offset = lowercase_text.find(term) if term else -1
        while offset >= 0 and len(matches) < MAX_HIGHLIGHTS:
            matches.append((offset, offset + len(term)))
            offset = lowercase_text.find(term, offset + len(term))
        word_matches = [
            (start, end)
            for start, end in matches
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        ]
        spans += word_matches if word_matches and term[0].isalnum() else matches
    return spans


def _to_lowercase(text: str) -> str:
    """Preserve offsets: U+0130 is the only letter that `str.lower` expands to two characters."""
    return text.replace("İ", "i").lower()
