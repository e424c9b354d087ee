"""Detect the national identity numbers that `identity.toml` describes."""

import re
from collections.abc import Iterator
from functools import cache

from tsafta.pii.checksums import CHECKSUMS
from tsafta.pii.context_words import PUNCTUATION, WordList, load_data_file, load_word_list
from tsafta.pii.non_personal import (
    COMPACT_TIMESTAMP,
    UNIX_MILLISECONDS,
    is_amount,
    is_fraction,
    is_series,
)
from tsafta.pii.normalization import NormalizedText, PiiKind, Span, get_last_clause

LEFT_BOUNDARY, RIGHT_BOUNDARY = r"(?<![0-9A-Za-z_+])(?<!\d[.-])", r"(?![0-9A-Za-z]|[.-]\d)"
# A few words of one sentence, such as "number is", may separate a label from its number.
MAX_GAP_LENGTH = 30
SENTENCE_BREAK = re.compile(r"[\d\x00\x01!?]|\w{4}\.\s|[^:]\n")
AMOUNT_OR_YEARS = re.compile(r"000\Z|\A(?:\d\d?(?:[ .]\d{3})+|(?:19|20|25)\d\d[ -]\d{4})\Z")
COLON = re.compile("""["']? ?[:=#]""")


def find_labelled_ids(normalized: NormalizedText) -> Iterator[Span]:
    """Yield the numbers that follow a label of any country, such as "NIN" or "passport"."""
    text, previous_end = normalized.text, 0
    for start, end, label in _load_label_list().find_matches(text):
        if label.isupper() and not text[start:end].isupper() and not COLON.match(text, end):
            continue
        number = _compile_number_pattern(get_label_countries()[label]).search(
            text, max(previous_end, end), end + 3 * MAX_GAP_LENGTH
        )
        if number and _is_labelled(
            text[end : number.start()], number[0], normalized.get_right_context(number.end())
        ):
            previous_end = number.end()
            yield number.start(), previous_end, PiiKind.ID


def find_labels(text: str) -> list[str]:
    """Return the labels in `text`. One in capitals counts only in capitals."""
    spellings = (
        (text[start:end], label) for start, end, label in _load_label_list().find_matches(text)
    )
    return [found for found, label in spellings if found.isupper() or not label.isupper()]


def _is_labelled(gap: str, number: str, right_context: str) -> bool:
    """Return whether a label applies to `number`, given the text `gap` between them."""
    if not gap.strip(PUNCTUATION) and (":" in gap or not AMOUNT_OR_YEARS.search(number)):
        return True
    return not (
        len(gap) > MAX_GAP_LENGTH
        or SENTENCE_BREAK.search(gap)
        or AMOUNT_OR_YEARS.search(number)
        or load_word_list("phone").find_matches(gap)
        or load_word_list("contact").find_matches(gap)
        or (number.startswith("0") and not load_word_list("number").find_matches(gap))
        or is_amount(gap, right_context)
    )


def find_formatted_ids(
    normalized: NormalizedText, countries: tuple[str, ...], main_countries: tuple[str, ...] = ()
) -> Iterator[Span]:
    """Yield the unlabelled numbers that have the format and checksum of one of `countries`."""
    for number in _compile_format_pattern(countries).finditer(normalized.text):
        groups = re.findall("[0-9A-Z]+", number[0])
        checksum = load_data_file("identity")[str(number.lastgroup)].get("checksum")
        if is_series(groups) or (checksum and not CHECKSUMS[checksum]("".join(groups))):
            continue
        left_context, right_context = (
            normalized.get_left_context(number.start()),
            normalized.get_right_context(number.end()),
        )
        # 10% of random numbers pass a checksum, so one without any words around it is a key.
        has_no_context = number[0].isdigit() and not any(
            map(str.isalpha, left_context + right_context)
        )
        if not (
            has_no_context
            or load_word_list("other").is_label(left_context)
            or is_amount(left_context, right_context)
            or is_fraction(left_context, number[0], right_context)
            or _is_timestamp(number[0], left_context, number.lastgroup in main_countries)
        ):
            yield *number.span(), PiiKind.ID


def _is_timestamp(digits: str, left_context: str, is_main_country: bool) -> bool:
    """Return whether `digits` are a time. Thai identity numbers overlap Unix milliseconds."""
    if UNIX_MILLISECONDS.fullmatch(digits):
        return not is_main_country or bool(
            load_word_list("time").find_matches(get_last_clause(left_context))
        )
    return bool(COMPACT_TIMESTAMP.fullmatch(digits))


@cache
def get_label_countries() -> dict[str, str]:
    """Return the country code of each label."""
    countries = load_data_file("identity")
    return {label: code for code, country in countries.items() for label in country["labels"]}


@cache
def _load_label_list() -> WordList:
    return WordList(get_label_countries())


@cache
def _compile_number_pattern(code: str) -> re.Pattern[str]:
    countries = load_data_file("identity")
    format_pattern = countries[code].get("form", "(?!)")
    number = countries[code].get("number", countries["any"]["number"])
    return re.compile(
        rf"(?<![0-9+])(?:(?<![A-Za-z])|(?=\d))(?:{format_pattern}|{number}){RIGHT_BOUNDARY}"
    )


@cache
def _compile_format_pattern(countries: tuple[str, ...]) -> re.Pattern[str]:
    alternatives = [
        f"(?P<{code}>{country['form']})"
        for code, country in load_data_file("identity").items()
        if code in countries and "form" in country
    ]
    return re.compile(
        rf"(?=[0-9A-Z]){LEFT_BOUNDARY}(?:{'|'.join(alternatives) or '(?!)'}){RIGHT_BOUNDARY}"
    )
