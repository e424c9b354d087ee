"""Group the spellings of a word across scripts, and derive its pronunciation and etymology."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.dialect.forms import fold_words
from tsafta.dialect.varieties import load_variety
from tsafta.dialect.words import detect_scripts
from tsafta.languages.transliteration import load_spelling_rules
from tsafta.native.dtypes import BoolArray
from tsafta.text.characters import load_character_table

MAX_CANDIDATES = 50  # the attested spellings that a transliterated word is compared with
MAX_LENGTH_RATIO = 1.5  # of a transliteration to the attested spelling that it joins
ARTICLE_PATTERN = re.compile(r"^(?:[وفب]?ال|لل|ل|e?l)(?=...)")


class SpellingKeys(NamedTuple):
    """One word, as input to `group_spellings`."""

    standard: str  # the form of its standard spelling
    phonetic_key: str
    consonant_key: str
    is_attested: bool  # False if `standard` is a transliteration by rule


def standardize_spellings(code: str, words: pa.LargeStringArray) -> pa.LargeStringArray:
    """Replace each word by its listed spelling or, if it is in another script, transliterate it."""
    if not (script := load_variety(code).spelling.script):
        return words
    forms, rules = fold_words(words), load_spelling_rules(code, script)
    is_foreign = ~is_native_script(code, forms) & np.asarray(pc.not_equal(forms, ""))
    foreign_forms = forms.filter(is_foreign).to_pylist()
    transliterations = to_large_string([rules.apply(form) for form in foreign_forms])
    variants, standard_spellings = _load_listed_spellings(code)
    return pc.coalesce(
        standard_spellings.take(pc.index_in(forms, variants)),
        pc.replace_with_mask(words, pa.array(is_foreign), transliterations),
    )


def is_native_script(code: str, forms: pa.LargeStringArray) -> BoolArray:
    """Return a mask of the forms in the script of the headwords. Without one, it is all True."""
    if not (script := load_variety(code).spelling.script):
        return np.ones(len(forms), bool)
    return (np.array(load_character_table().script_names) == script)[detect_scripts(forms)]


def has_listed_spelling(code: str, forms: pa.LargeStringArray) -> BoolArray:
    """Return a mask of the forms whose standard spelling comes from the word list."""
    if not load_variety(code).spelling.script:
        return np.zeros(len(forms), bool)
    return np.asarray(pc.is_in(forms, _load_listed_spellings(code)[0]))


def compute_phonetic_keys(code: str, forms: pa.LargeStringArray) -> tuple[pa.Array, pa.Array]:
    """Return the forms after `Spelling.mergers`, and the same without their vowels."""
    rules, keys = load_variety(code).spelling, forms
    for pattern, replacement in rules.mergers:
        keys = pc.replace_substring_regex(keys, pattern, replacement)
    return keys, pc.replace_substring_regex(keys, f"[{rules.vowels}]", "") if rules.vowels else keys


def group_spellings(words: Iterable[SpellingKeys]) -> list[str]:
    """Return the standard spelling of each word's group.

    Arabizi writes vowels that Arabic script omits. So a transliteration joins the longest attested
    spelling that is a subsequence of it.

    Args:
        words: In descending order of frequency.
    """
    words = list(words)
    candidates: defaultdict[str, list[SpellingKeys]] = defaultdict(list)
    for word in words:
        if word.is_attested and len(candidates[word.consonant_key]) < MAX_CANDIDATES:
            candidates[word.consonant_key].append(word)
    return [
        word.standard if word.is_attested else _find_group(word, candidates[word.consonant_key])
        for word in words
    ]


def find_loan_source(code: str, forms: Iterable[str]) -> str:
    """Return the language that a word with these forms is borrowed from, or an empty string."""
    loans = _load_loanwords(code)
    sources = (loans.get(form) or loans.get(ARTICLE_PATTERN.sub("", form)) for form in forms)
    return next(filter(None, sources), "")


@cache
def build_pronouncer(code: str) -> Callable[[str], str]:
    """Build a function from a lowercase word to IPA. Without rules, it returns an empty string."""
    import icu

    rules = load_variety(code).spelling.pronunciation
    if not rules:
        return lambda _: ""
    return icu.Transliterator.createFromRules("pronunciation", rules).transliterate


def _find_group(word: SpellingKeys, candidates: list[SpellingKeys]) -> str:
    return max(
        (match for match in candidates if _is_abbreviation(match.phonetic_key, word.phonetic_key)),
        key=lambda match: (match.standard == word.standard, len(match.phonetic_key)),
        default=word,
    ).standard


def _is_abbreviation(short: str, full: str) -> bool:
    """Return whether deleting a few letters from the middle of `full` gives `short`."""
    has_same_ends = full[:1] + full[-1:] == short[:1] + short[-1:]
    if not has_same_ends or len(full) > MAX_LENGTH_RATIO * len(short):
        return False
    remaining_letters = iter(full)
    return all(letter in remaining_letters for letter in short)


@cache
def _load_listed_spellings(code: str) -> tuple[pa.LargeStringArray, pa.LargeStringArray]:
    """Return the forms in the dialect's word list, and the standard spelling of each."""
    words = load_spelling_rules(code, load_variety(code).spelling.script).words
    return fold_words(to_large_string(list(words))), to_large_string(list(words.values()))


@cache
def _load_loanwords(code: str) -> dict[str, str]:
    return {
        form: source
        for source, words in load_variety(code).loans.items()
        for form in fold_words(to_large_string(words.split())).to_pylist()
    }
