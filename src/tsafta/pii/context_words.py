"""Match the word lists of `words.toml`, and the labels of `identity.toml`, in a text."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from ahocorasick_rs import AhoCorasick

FIRST_SUBSTRING_SCRIPT = "\u0530"  # Latin, Greek and Cyrillic precede it and match whole words
LETTER = re.compile(r"[A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u02af\u0300-\u052f\u1e00-\u1eff]")
REST_OF_WORD = re.compile(f"{LETTER.pattern}{{0,12}}")
PUNCTUATION = " \n:፡፦.,;#=/()[]\"'*>|_-"


class WordMatch(NamedTuple):
    """An occurrence of a listed word, with character offsets."""

    start: int
    end: int
    word: str  # as spelled in the word list


class WordList:
    """A case-insensitive Aho-Corasick matcher. A word that ends in `*` matches as a prefix."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = list(words)
        self._automaton = AhoCorasick([word.lower().rstrip("*") for word in self._words])

    def find_matches(self, text: str) -> list[WordMatch]:
        """Return the occurrences in `text`, ordered by end offset."""
        text = text.replace("İ", "i").lower()  # only İ is longer in lower case
        matches = []
        for index, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True):
            word = self._words[index]
            if word.endswith("*") and (rest := REST_OF_WORD.match(text, end)):
                end = rest.end()
            is_inside_word = (start and LETTER.match(text, start - 1)) or LETTER.match(text, end)
            if word[0] >= FIRST_SUBSTRING_SCRIPT or not is_inside_word:
                matches.append(WordMatch(start, end, word))
        return matches

    def strip_suffix(self, text: str) -> str | None:
        """Remove the word that `text` ends with, ignoring punctuation. None if there is no word."""
        text = text.rstrip(PUNCTUATION)
        starts = [match.start for match in self.find_matches(text) if match.end == len(text)]
        return text[: min(starts)] if starts else None

    def is_label(self, left_context: str) -> bool:
        """Return whether `left_context` ends with a listed word: "Tel:" or "phone number"."""
        if self.strip_suffix(left_context) is not None:
            return True
        rest = load_word_list("number").strip_suffix(left_context)
        return rest is not None and self.strip_suffix(rest) is not None


@cache
def load_word_list(name: str) -> WordList:
    """Return the matcher for the list `name` of `words.toml`."""
    return WordList(load_data_file("words")[name])


@cache
def load_data_file(name: str) -> dict[str, Any]:
    """Parse the TOML file of this package whose stem is `name`."""
    return tomllib.loads((files(__package__) / f"{name}.toml").read_text("utf-8"))
