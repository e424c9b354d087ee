"""Match listed words and phrases as whole words, ignoring case, apostrophe style and normal form.

A term in a script with spaces is matched as an n-gram of the scan's word hashes, without reading
the text. The scan's word breaks in other scripts are approximate, so those terms go to
`unspaced_terms`.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import select_row_items
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.languages.unspaced_terms import UnspacedTermMatcher
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.text.characters import (
    NEWLINE,
    SPACE,
    UNSPACED,
    Folding,
    build_key_table,
    load_character_table,
)
from tsafta.text.tokenizer import MULTIPLIER, Scan, scan_texts

SLOTS = 1 << 18
MAX_AFFIX_SIZE = 64  # bytes; exceeds the punctuation at either end of any term
CANDIDATE_BATCH_SIZE = 1 << 16  # bounds the memory for a huge record that repeats one term


class TermMatcher:
    """Finds a fixed list of terms in columns of texts."""

    def __init__(self, terms: Sequence[str], folding: Folding, in_compounds: bool = False) -> None:
        """Index `terms`.

        Args:
            terms: The words and phrases to find.
            folding: The folding with which the texts are scanned.
            in_compounds: Also match a Thai word within a compound, whose meaning may differ.
        """
        self._term_count = len(terms)
        self._key_values = build_key_table(folding)
        terms = [term.strip() for term in terms]
        scan = scan_texts(to_large_string(terms), folding)
        unspaced = _build_unspaced_script_mask()[scan.word_scripts].tolist()
        hashes, offsets = scan.word_hashes.tolist(), scan.word_offsets.tolist()
        unspaced_terms: dict[int, str] = {}
        terms_by_prefix: dict[int, list[int]] = {}  # by n-gram hash: the terms equal to it
        self._first_words = np.zeros(SLOTS, bool)
        self._gaps: dict[int, list[list[int]]] = {}  # before, between and after a term's words
        for term_index, term in enumerate(terms):
            first, end = offsets[term_index : term_index + 2]
            if first == end or any(unspaced[first:end]):
                unspaced_terms[term_index] = term
                continue
            self._first_words[hashes[first] % SLOTS] = True
            key = 0
            for word in hashes[first:end]:
                key = (key * MULTIPLIER + word) % 2**64
                terms_by_prefix.setdefault(key, [])
            terms_by_prefix[key].append(term_index)
            before, *between, after = _extract_gaps(term.encode(), scan, first, end)
            self._gaps[term_index] = [
                self._fold_gap(before),
                *map(self._fold_inner_gap, between),
                self._fold_gap(after),
            ]
        keys = sorted(terms_by_prefix)
        self._keys = np.array(keys, np.uint64)
        self._term_offsets = np.cumsum([0, *(len(terms_by_prefix[key]) for key in keys)])
        self._term_indices = np.array(
            [term_index for key in keys for term_index in terms_by_prefix[key]], np.int64
        )
        self._has_punctuation = np.array(
            [any(self._gaps.get(index, ())) for index in range(len(terms))], bool
        )
        self._unspaced_matcher = (
            UnspacedTermMatcher(unspaced_terms, in_compounds) if unspaced_terms else None
        )

    def find_terms(
        self, texts: pa.LargeStringArray, scan: Scan, selected_mask: Array
    ) -> tuple[Array, Array]:
        """Find the terms in the rows of `selected_mask`.

        Returns:
            The row indices and the term indices of the matches, sorted and without duplicates.
        """
        candidates = np.empty(len(scan.word_hashes), np.int64)
        unspaced = np.zeros(len(texts), bool)
        tables = self._first_words, _build_unspaced_script_mask()
        count = _find_candidates(scan, selected_mask, *tables, candidates, unspaced)
        matches = [np.zeros(0, np.int64)]
        verified: set[int] = set()
        for start in range(0, count, CANDIDATE_BATCH_SIZE):
            matches += self._extend_candidates(
                texts, scan, candidates[start : min(start + CANDIDATE_BATCH_SIZE, count)], verified
            )
        matches.append(np.array(list(verified), np.int64))
        if self._unspaced_matcher:
            rows = np.flatnonzero(
                selected_mask if self._unspaced_matcher.has_symbol_terms else unspaced
            )
            pairs = self._unspaced_matcher.find_terms(
                texts if len(rows) == len(texts) else texts.take(rows)
            )
            matches.append(
                np.array([rows[row] * self._term_count + index for row, index in pairs], np.int64)
            )
        return np.divmod(np.unique(np.concatenate(matches)), max(self._term_count, 1))

    def _extend_candidates(
        self, texts: pa.LargeStringArray, scan: Scan, first: Array, verified: set[int]
    ) -> list[Array]:
        """Extend each candidate in `first` word by word, while it is a prefix of some term.

        A match is encoded as `row * term_count + term_index`. Matches that the hashes decide are
        returned. Matches that need a comparison of punctuation are added to `verified`.
        """
        data, offsets = get_buffers(texts)
        matches = []
        rows = np.searchsorted(scan.word_offsets, first, "right") - 1
        last, key, is_space_separated = first, scan.word_hashes[first], np.ones(len(first), bool)
        while len(last):
            key_indices = np.minimum(np.searchsorted(self._keys, key), len(self._keys) - 1)
            matched = np.flatnonzero(self._keys[key_indices] == key)
            items, item_offsets = select_row_items(key_indices[matched], self._term_offsets)
            hits, term_indices = (
                np.repeat(matched, np.diff(item_offsets)),
                self._term_indices[items],
            )
            pairs = rows[hits] * self._term_count + term_indices
            is_exact = is_space_separated[hits] & ~self._has_punctuation[term_indices]
            matches.append(np.unique(pairs[is_exact]))
            for pair, hit in zip(pairs[~is_exact].tolist(), hits[~is_exact].tolist(), strict=True):
                if pair not in verified:
                    text = data[offsets[rows[hit]] : offsets[rows[hit] + 1]].data
                    gaps = _extract_gaps(text, scan, first[hit], last[hit] + 1)
                    if self._are_gaps_equal(gaps, self._gaps[pair % self._term_count]):
                        verified.add(pair)

            continuing = matched[last[matched] + 1 < scan.word_offsets[rows[matched] + 1]]
            rows, first, last = rows[continuing], first[continuing], last[continuing] + 1
            key = key[continuing] * np.uint64(MULTIPLIER) + scan.word_hashes[last]
            gap = scan.word_starts[last - 1] + scan.word_sizes[last - 1]
            is_single_space = (scan.word_starts[last] == gap + 1) & (
                data[offsets[rows] + gap] == ord(" ")
            )
            is_space_separated = is_space_separated[continuing] & is_single_space
        return matches

    def _are_gaps_equal(self, gaps: Sequence[str], expected: list[list[int]]) -> bool:
        """Return whether a match has the term's punctuation, and no other between its words."""
        before, *between, after = gaps
        return (
            self._fold_gap(before[len(before) - len(expected[0]) :]) == expected[0]
            and list(map(self._fold_inner_gap, between)) == expected[1:-1]
            and self._fold_gap(after[: len(expected[-1])]) == expected[-1]
        )

    def _fold_gap(self, gap: str) -> list[int]:
        return [int(self._key_values[ord(character)]) for character in gap]

    def _fold_inner_gap(self, gap: str) -> list[int]:
        """Fold the text between two words. Whitespace and a single hyphen are equivalent."""
        if self._fold_gap(gap) == self._fold_gap("-"):
            return []
        kinds = load_character_table().kinds
        return self._fold_gap(
            "".join(character for character in gap if kinds[ord(character)] not in (SPACE, NEWLINE))
        )


@lru_cache(maxsize=8)
def compile_terms(
    terms: tuple[str, ...], folding: Folding, in_compounds: bool = False
) -> TermMatcher:
    """Return a cached `TermMatcher`."""
    return TermMatcher(terms, folding, in_compounds)


def _extract_gaps(text: bytes | memoryview, scan: Scan, first: int, end: int) -> list[str]:
    """Return the text before, between and after the words `first:end` of `text`."""
    starts = scan.word_starts[first:end].tolist()
    ends = (scan.word_starts[first:end] + scan.word_sizes[first:end]).tolist()
    spans = zip(
        [max(starts[0] - MAX_AFFIX_SIZE, 0), *ends],
        [*starts, ends[-1] + MAX_AFFIX_SIZE],
        strict=True,
    )
    return [str(text[start:stop], "utf-8", "ignore") for start, stop in spans]


@lru_cache
def _build_unspaced_script_mask() -> Array:
    table = load_character_table()
    unspaced = np.zeros(len(table.script_names), bool)
    unspaced[table.scripts[table.kinds == UNSPACED]] = True
    unspaced[0] = False  # numbers
    return unspaced


@compile_kernel
def _find_candidates(
    scan: Scan,
    selected_mask: Array,
    first_words: Array,
    unspaced_scripts: Array,
    candidates: Array,
    unspaced: Array,
) -> int:
    """List the words that may start a term, and mark the rows with an unspaced script."""
    word_offsets, hashes, scripts = scan.word_offsets, scan.word_hashes, scan.word_scripts
    count = 0
    for row in range(len(selected_mask)):
        if selected_mask[row]:
            any_unspaced = False
            for word in range(word_offsets[row], word_offsets[row + 1]):
                any_unspaced |= unspaced_scripts[scripts[to_unsigned(word)]]
                if first_words[hashes[to_unsigned(word)] & to_unsigned(SLOTS - 1)]:
                    candidates[count] = word
                    count += 1
            unspaced[row] = any_unspaced
    return count
