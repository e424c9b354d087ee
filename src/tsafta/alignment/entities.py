"""Exact comparison of the numbers, currencies, placeholders and tags of one pair."""

import re
from typing import NamedTuple

from tsafta.alignment.placeholders import find_missing_placeholders, remove_placeholders
from tsafta.alignment.tags import (
    drop_translated_hashtags,
    extract_candidate_words,
    find_missing_tags,
    remove_tags,
)
from tsafta.languages.numbers.compare import compare_numbers
from tsafta.languages.numbers.currencies import find_currencies
from tsafta.languages.numbers.mentions import Mention

# The masker would miss a fragment of a phone, card or identity number, so the digit groups of a
# sequence of 7 or more digits are replaced by this text. Round amounts and dates are exempt.
REDACTED_NUMBER = "a long number"
_LONG_NUMBER_PATTERN = re.compile(r"\d(?:[ ().-]{0,2}\d){6,}+")
_AMOUNT_OR_DATE_PATTERN = re.compile(
    r"[1-9]\d{0,2}([ .]?\d{3})?[ .]?000|[12]\d{3}( ?- ?| \()(19|20)\d\d"
    r"|[0-3]?\d[.-][0-3]?\d[.-](19|20)\d\d|(19|20)\d\d-[01]\d-[0-3]\d"
)
_DIGITS_PATTERN = re.compile(r"\d+")


class EntityDifference(NamedTuple):
    """The entities that only one side of a pair has, as they are written."""

    source_only: list[str]
    target_only: list[str]
    is_certain: bool = True  # see `Difference`


def diff_numbers(language_codes: tuple[str, str], source: str, target: str) -> EntityDifference:
    """Compare numbers by value, whether they are written in digits or in words."""
    source, target = (remove_tags(remove_placeholders(text)) for text in (source, target))
    lost, added, is_certain = compare_numbers((source, target), language_codes)
    return EntityDifference(_quote_numbers(lost, source), _quote_numbers(added, target), is_certain)


def diff_currencies(source: str, target: str) -> EntityDifference:
    """Report the currencies if both sides name one, and they have none in common."""
    sides = find_currencies(source), find_currencies(target)
    source_currencies, target_currencies = (set().union(*side.values()) for side in sides)
    if source_currencies and target_currencies and source_currencies.isdisjoint(target_currencies):
        return EntityDifference(list(sides[0]), list(sides[1]))
    return EntityDifference([], [])


def diff_placeholders(source: str, target: str) -> EntityDifference:
    """Compare placeholders."""
    return EntityDifference(
        find_missing_placeholders(source, target), find_missing_placeholders(target, source)
    )


def diff_tags(source: str, target: str) -> EntityDifference:
    """Compare hashtags, handles and URLs. A hashtag may be translated."""
    source_words, target_words = extract_candidate_words(source), extract_candidate_words(target)
    source_only = find_missing_tags(source_words, target_words)
    target_only = find_missing_tags(target_words, source_words)
    return EntityDifference(
        drop_translated_hashtags(source_only, source, target_only, target),
        drop_translated_hashtags(target_only, target, source_only, source),
    )


def _quote_numbers(mentions: list[Mention], text: str) -> list[str]:
    """Return the mentions as written, plain figures first, without possible personal data."""
    if not mentions:
        return []
    personal_groups = {
        digits
        for sequence in _LONG_NUMBER_PATTERN.findall(text)
        if not _AMOUNT_OR_DATE_PATTERN.fullmatch(sequence)
        for digits in _DIGITS_PATTERN.findall(sequence)
    }
    return [
        mention.written
        if personal_groups.isdisjoint(_DIGITS_PATTERN.findall(mention.written))
        else REDACTED_NUMBER
        for mention in sorted(mentions, key=lambda mention: mention.kind != "figure")
    ]
