"""Repair text that was typed for a font which showed a language's own letters on unused keys."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import BoolArray

# Group 1 is a word. The first alternative skips URLs, addresses, handles and identifiers.
PROSE_WORD = re.compile(r"(?<!\S)\S*?(?:[@#_\\=]|://|\w\.[a-z]{2,3}\b)\S*|\b([^\W\d_]+)\b")
STEM_SUFFIX_LENGTH = 2  # a stem ends this many letters after the first special letter
MIN_FUNCTION_WORD_RATIO = 0.04
MEAN_WORD_SIZE = 6  # bytes, with the space
MAX_SENTENCE_WORDS = 30  # a longer text needs two different function words
MIN_EVIDENCE_RATIO = 0.5  # of the words with a key that would be converted
MIN_CAPITALIZED_LENGTH = 5  # a shorter capitalized word may be a name, and is not evidence


class LegacyFont:
    """One language's font convention, from a file in `languages/fonts/`.

    Attributes:
        keys: The keys that the language's own words never use, in both cases. The font may also
            use keys that are common in loanwords, which are not evidence.
    """

    def __init__(self, section: dict[str, Any]) -> None:
        letters: dict[str, str] = section["letters"]
        self.keys: str = section["distinctive_keys"] + section["distinctive_keys"].upper()
        self._translation = str.maketrans(
            letters | {key.upper(): letter.upper() for key, letter in letters.items()}
        )
        self._special_letter = re.compile(f"[{''.join(letters.values())}]")
        self._key = re.compile(f"[{self.keys}]")
        self._unicode_letter = re.compile(f"[{self.keys.translate(self._translation)}]")
        self._word_pattern = re.compile(section["word_pattern"])
        self._function_words = frozenset(section["function_words"].split())
        function_words = "|".join(sorted(self._function_words))
        self._function_word_pattern = rf"(?i)(?:^| )(?:{function_words})[ ,.]"
        self._exceptions = frozenset(section["exceptions"].split())
        self._counterexamples = frozenset(section["counterexamples"].split())
        self._words = frozenset(section["words"].split())
        self._stems = frozenset(map(self._get_stem, self._words))
        to_keys = str.maketrans({letter: key for key, letter in letters.items()})
        self._typed_stem_pattern = f"^(?:{'|'.join(sorted(self._stems)).translate(to_keys)})"

    def is_evidence(self, word: str) -> bool:
        """Return whether `word` is a word of the language that was typed for this font."""
        converted = word.lower().translate(self._translation)
        if word.islower():
            is_known = self._get_stem(converted) in self._stems
        else:
            is_known = len(word) >= MIN_CAPITALIZED_LENGTH and converted in self._words
        return is_known and bool(self._key.search(word)) and self._convert_word(word) != word

    def match_evidence(self, words: pa.LargeStringArray) -> BoolArray:
        """Return `is_evidence` for each of the ASCII `words`. Only known stems reach Python."""
        mask = np.array(pc.match_substring_regex(pc.ascii_lower(words), self._typed_stem_pattern))
        mask[mask] = [self.is_evidence(word) for word in words.filter(mask).to_pylist()]
        return mask

    def match_language(self, texts: pa.LargeStringArray) -> BoolArray:
        """Return a mask of the texts that have enough of the language's function words."""
        counts = pc.count_substring_regex(texts, self._function_word_pattern).to_numpy()
        word_counts = pc.binary_length(texts).to_numpy() / MEAN_WORD_SIZE
        return np.asarray(counts >= MIN_FUNCTION_WORD_RATIO * word_counts)

    def repair_text(self, text: str) -> str:
        """Convert the words of `text`, if it is in the language and was typed for this font."""
        if not self._key.search(text):
            return text
        if not self.match_language(pa.array([text.encode(errors="replace")], pa.large_string()))[0]:
            return text
        words = [word for word in PROSE_WORD.findall(text) if word]
        key_words = list(filter(self._key.search, words))
        evidence_count = sum(map(self.is_evidence, key_words))
        convertible_count = sum(self._convert_word(word) != word for word in key_words)
        function_words = self._function_words.intersection(map(str.lower, words))
        if (
            (len(function_words) < 2 and len(words) > MAX_SENTENCE_WORDS)
            or evidence_count <= len(self._unicode_letter.findall(text))
            or evidence_count < MIN_EVIDENCE_RATIO * convertible_count
            or not self._counterexamples.isdisjoint(map(str.lower, key_words))
        ):
            return text
        return PROSE_WORD.sub(
            lambda match: self._convert_word(match[1]) if match[1] else match[0], text
        )

    def _convert_word(self, word: str) -> str:
        converted = word.translate(self._translation)
        lowercase = converted.lower()
        if (
            converted == word
            or word.lower() in self._exceptions
            or not self._word_pattern.fullmatch(lowercase)
        ):
            return word
        # Names and loanwords can have the shape of a native word.
        if self._key.search(word):
            is_native = word.islower() or self._get_stem(lowercase) in self._stems
        else:
            is_native = lowercase in self._words or lowercase[:-1] in self._words
        return converted if is_native else word

    def _get_stem(self, word: str) -> str:
        letter = self._special_letter.search(word)
        return word[: letter.end() + STEM_SUFFIX_LENGTH] if letter else word
