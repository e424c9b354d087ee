"""The per-text operations of `clean`, on one string or a list of strings."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, overload

import pyarrow as pa

from tsafta.arrow.strings import to_large_string
from tsafta.dedup.duplicate_search import find_representatives
from tsafta.errors import UsageError
from tsafta.languages.profile import Profile, find_profile, load_built_in_profiles
from tsafta.languages.transliteration import find_script, load_spelling_rules
from tsafta.pii.masker import Masker
from tsafta.quality import scoring
from tsafta.steps.clean.duplicates import NearDuplicates
from tsafta.steps.clean.encoding import build_encoding_hint, repair_column
from tsafta.text.characters import Folding
from tsafta.text.noise import remove_noise
from tsafta.text.tokenizer import scan_texts


@overload
def normalize_text(text: str, lang: str | None = None) -> str: ...
@overload
def normalize_text(text: list[str], lang: str | None = None) -> list[str]: ...
def normalize_text(text: str | list[str], lang: str | None = None) -> str | list[str]:
    """Repair encoding damage, remove markup and control characters, and normalize whitespace.

    Args:
        text: A string, or a list of strings. The result has the same form.
        lang: The language, which decides between legacy encodings.
    """
    hint = build_encoding_hint(_find_profiles(lang))
    return _map_texts(
        text, lambda texts: remove_noise(repair_column(texts, hint)).texts.to_pylist()
    )


@overload
def mask_personal_data(text: str, lang: str | None = None) -> str: ...
@overload
def mask_personal_data(text: list[str], lang: str | None = None) -> list[str]: ...
def mask_personal_data(text: str | list[str], lang: str | None = None) -> str | list[str]:
    """Replace e-mail addresses, phone numbers and other personal data by masks.

    Args:
        text: A string, or a list of strings. The result has the same form.
        lang: The language, whose countries' national numbers are masked. By default, those of
            every language with a built-in profile.
    """
    masker = _load_masker(lang)
    return _map_texts(text, lambda texts: masker.mask_column(texts).texts.to_pylist())


@overload
def score_quality(text: str, lang: str | None = None) -> float: ...
@overload
def score_quality(text: list[str], lang: str | None = None) -> list[float]: ...
def score_quality(text: str | list[str], lang: str | None = None) -> float | list[float]:
    """Return the quality model's score, from 0 (junk) to 1 (clean prose).

    The model detects menus, lists and code by their form. It does not judge meaning, and `clean`
    applies it only from 30 words. A text without words scores 0.

    Args:
        text: A string, or a list of strings. The result is a number or a list.
        lang: The language, whose spelling variants count as one word.
    """
    folding = _get_folding(lang)
    common_words = scoring.build_common_word_table(folding, ())

    def compute_scores(texts: pa.LargeStringArray) -> list[float]:
        scan = scan_texts(texts, folding)
        scores = scoring.compute_quality_scores(scoring.count_features(texts, scan, common_words))
        return (scores * (scan.word_counts > 0)).tolist()

    return _map_texts(text, compute_scores)


@overload
def transliterate_text(text: str, lang: str, script: str) -> str: ...
@overload
def transliterate_text(text: list[str], lang: str, script: str) -> list[str]: ...
def transliterate_text(text: str | list[str], lang: str, script: str) -> str | list[str]:
    """Convert text to another script of its language.

    Args:
        text: A string, or a list of strings. The result has the same form.
        lang: The language, such as `uzn`.
        script: The ISO 15924 code or English name of the target script.

    Raises:
        UsageError: The language has no rules for `script`.
    """
    code = _find_profiles(lang)[0].code
    rules = load_spelling_rules(code, find_script(code, script))
    return _map_texts(text, lambda texts: list(map(rules.apply, texts.to_pylist())))


def find_duplicates(texts: Sequence[str], lang: str | None = None) -> list[int | None]:
    """Find exact and near duplicates, as `clean` does by default.

    Args:
        texts: The texts to compare.
        lang: The language, whose spelling variants count as equal.

    Returns:
        For each text, the index of the earlier text that it duplicates, or None.
    """
    column = _to_column([texts] if isinstance(texts, str) else texts)
    threshold = NearDuplicates.Settings().threshold
    representatives = find_representatives(column, _get_folding(lang), threshold).tolist()
    return [None if first == index else first for index, first in enumerate(representatives)]


def _map_texts(text: Any, function: Callable[[pa.LargeStringArray], list[Any]]) -> Any:
    return function(_to_column([text]))[0] if isinstance(text, str) else function(_to_column(text))


def _to_column(texts: Any) -> pa.LargeStringArray:
    try:
        column = to_large_string(list(texts))
    except (TypeError, UnicodeError, pa.ArrowException) as error:
        raise UsageError(f"text must be a string or a list of strings: {error}") from None
    if column.null_count:
        raise UsageError(f"text must hold only strings, but has {column.null_count} None.")
    return column


@cache
def _find_profiles(lang: str | None) -> tuple[Profile, ...]:
    return () if lang is None else (find_profile(lang),)


@cache
def _get_folding(lang: str | None) -> Folding:
    return () if lang is None else find_profile(lang).folding


@cache
def _load_masker(lang: str | None) -> Masker:
    profiles = _find_profiles(lang) or map(find_profile, load_built_in_profiles())
    return Masker.from_countries(profile.countries for profile in profiles)
