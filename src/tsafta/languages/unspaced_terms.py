"""Match terms that spaces do not delimit: terms in Thai, Khmer or Chinese, and emoji.

A substring search finds candidates. Only the context of each is segmented, to check that the term
starts and ends at word boundaries. A term may be a word, a compound or several words.
"""

import re
import unicodedata
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ahocorasick_rs import BytesAhoCorasick, Implementation

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.languages.segmentation import find_word_breaks
from tsafta.text.characters import MARK, UNSPACED, load_character_table
from tsafta.text.snippets import extract_snippets, find_rows_at
from tsafta.text.substrings import SubstringPrefilter
from tsafta.text.variants import fold_variants

CONTEXT_SIZE = 180  # bytes on each side of a candidate; about 12 words
ZERO_WIDTH_SPACE = "\u200b"  # an optional word separator
EMOJI_SELECTOR = "\ufe0f"  # optional after a symbol such as ❤
REGIONAL_INDICATORS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


class UnspacedTermMatcher:
    """Matches `terms`, given by index. See `TermMatcher` for `in_compounds`."""

    def __init__(self, terms: dict[int, str], in_compounds: bool) -> None:
        self._in_compounds = in_compounds
        self.has_symbol_terms = False  # such a term can occur in text of any script
        self._terms: list[tuple[int, re.Pattern[str], int]] = []  # one for each substring
        substrings: list[bytes] = []
        folded_terms = fold_variants(to_large_string(list(terms.values()))).texts.to_pylist()
        for term_index, term in zip(terms, folded_terms, strict=True):
            if not (parts := _normalize_text(term).rstrip(EMOJI_SELECTOR).split()):
                continue
            segments = [
                "".join(segment)
                for is_unspaced, segment in groupby(" ".join(parts), _is_unspaced)
                if is_unspaced
            ]
            segments = [segment for segment in segments if UNSPACED in map(_get_kind, segment)]
            self.has_symbol_terms |= not segments
            pattern = re.compile(r"\s*".join(map(re.escape, parts)))
            for spelling in _list_spellings(max(segments or parts, key=len)):
                substrings.append(spelling.encode())
                self._terms.append((term_index, pattern, CONTEXT_SIZE + len(term.encode())))
        self._automaton = BytesAhoCorasick(substrings, implementation=Implementation.DFA)
        self._prefilter = SubstringPrefilter(
            (substring.decode() for substring in substrings), ZERO_WIDTH_SPACE
        )
        # Large enough for the term itself, and for a zero-width space after every letter.
        self._context_size = 4 * max(
            (context_size for *_, context_size in self._terms), default=CONTEXT_SIZE
        )

    def find_terms(self, texts: pa.LargeStringArray) -> set[tuple[int, int]]:
        """Return the (row, term index) pairs of all matches."""
        texts = fold_variants(texts).texts
        span_bounds = self._prefilter.find_candidate_spans(texts, self._context_size)
        span_rows = find_rows_at(texts, span_bounds[::2]).tolist()
        data, offsets = get_buffers(
            pc.replace_substring(extract_snippets(texts, span_bounds), ZERO_WIDTH_SPACE, "")
        )
        text, offsets = data[offsets[0] : offsets[-1]].data, offsets - offsets[0]
        hits = self._automaton.find_matches_as_indexes(text, overlapping=True)
        span_indices = np.searchsorted(offsets, [start for _, start, _ in hits], "right") - 1
        bounds = offsets.tolist()
        matches = set()
        for span_index, (substring_index, start, _) in zip(
            span_indices.tolist(), hits, strict=True
        ):
            (term_index, pattern, context_size), row = (
                self._terms[substring_index],
                span_rows[span_index],
            )
            if (row, term_index) not in matches:
                before = str(
                    text[max(bounds[span_index], start - context_size) : start], "utf-8", "ignore"
                )
                rest = str(
                    text[start : min(bounds[span_index + 1], start + context_size)],
                    "utf-8",
                    "ignore",
                )
                if _has_whole_word_match(
                    pattern, _normalize_text(before), _normalize_text(rest), self._in_compounds
                ):
                    matches.add((row, term_index))
        return matches


def _has_whole_word_match(
    pattern: re.Pattern[str], before: str, rest: str, in_compounds: bool
) -> bool:
    """Return whether a match covers the start of `rest` and begins and ends at word boundaries."""
    text = before + rest
    match = pattern.search(text)
    while match and match.start() <= len(before):
        if match.end() > len(before) and _are_word_boundaries(text, match.span(), in_compounds):
            return True
        match = pattern.search(text, match.start() + 1)
    return False


def _are_word_boundaries(text: str, offsets: tuple[int, int], in_compounds: bool) -> bool:
    for offset in offsets:
        if (offset - len(text[:offset].rstrip(REGIONAL_INDICATORS))) % 2:
            return False
        if 0 < offset < len(text):
            left, right = _get_kind(text[offset - 1]), _get_kind(text[offset])
            if max(left, right) > UNSPACED or (
                UNSPACED in (left, right) and min(left, right) < MARK
            ):
                continue  # punctuation, or a change of script
            start = text.rfind(" ", 0, offset) + 1
            segment = text[start:offset] + text[offset:].partition(" ")[0]
            if offset - start not in find_word_breaks(segment, in_compounds):
                return False
    return True


def _normalize_text(text: str) -> str:
    text = unicodedata.normalize("NFC", text.replace("İ", "i").casefold())
    return text.replace(ZERO_WIDTH_SPACE, "")


def _list_spellings(text: str) -> set[str]:
    return {text, unicodedata.normalize("NFD", text)}


def _is_unspaced(character: str) -> bool:
    return _get_kind(character) in (UNSPACED, MARK)


def _get_kind(character: str) -> int:
    return int(load_character_table().kinds[ord(character)])
