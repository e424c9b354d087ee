"""Detect numbers that are not personal data: dates, times, amounts and series."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tsafta.pii.context_words import load_word_list
from tsafta.pii.normalization import NormalizedText, Span

THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}(?:(?: \d{3})+|(?:\.\d{3})+)|[1-9]\d?(?:-\d{3})+")
CURRENCY_SIGNS = tuple("$£€¥₦₵฿₹₽₫₺₸₭៛")
MAX_UNIT_LENGTH = 16

_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:1[3-9]|2[015])\d\d"
_TIME = r"(?:[01]?\d|2[0-4])[.:][0-5]\d"
_DOTTED_TIME = r"(?:[01]\d|2[0-4])\.[0-5]\d"
_SHORT_DATE = rf"(?:{_DAY}\.{_DAY}\.|{_DAY}-{_DAY}-|{_DAY}/{_DAY}/)\d\d"
# Each has a four-digit year or mixes separators, unlike a phone number such as 06.12.10.11.12.
_DATE_TIME = "|".join(
    (
        rf"(?:{_YEAR}[-./]{_DAY}[-./]{_DAY}|{_DAY}[-./ ]{_DAY}[-./ ]{_YEAR})"
        r"(?P<separator>[-. ])(?:[01]\d|2[0-3])(?:(?P=separator)[0-5]\d){1,2}(?! \d)",
        rf"(?:{_SHORT_DATE}|{_YEAR}) {_DOTTED_TIME}(?:\.[0-5]\d)?",
        rf"(?:{_SHORT_DATE}|{_DOTTED_TIME}|{_DAY} {_DAY} {_YEAR})"
        r"(?= 0(?:[ .-]?\d){8})",  # before a complete phone number
        rf"{_DAY}\.{_DAY}\.\d\d ?- ?{_DAY}\.{_DAY}\.\d\d",
        rf"{_DOTTED_TIME}\.[0-5]\d(?:\.\d{{6}}| ?- ?{_DOTTED_TIME}\.[0-5]\d)",
        rf"{_DOTTED_TIME}(?:(?: ?[-/] ?| ){_DOTTED_TIME})+",
    )
)
_CLOCK_TIME = rf"{_TIME}(?:[.:][0-5]\d)?"
# The match includes the hyphen, which would join the phone number to the time as one long code.
_TIME_BEFORE_PHONE = (
    rf"(?=\d)(?<![\d+])(?<!\d[.-]){_CLOCK_TIME}(?: ?- ?{_CLOCK_TIME})?-"
    rf"(?!{_TIME}(?!\.\d\d\.\d))"  # not before another time, but before 06.12.34.56.78
    r"(?=\d(?:[ .-]?\d){7})"
)
YEAR = re.compile(_YEAR)
COMPACT_TIMESTAMP = re.compile(  # YYYYMMDDhhmm, with optional seconds
    r"20[0-3]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:[01]\d|2[0-3])(?:[0-5]\d){1,2}"
)
UNIX_MILLISECONDS = re.compile(r"1\d{12}")  # 2001 to 2033
# Only within a sentence: at the start of a line, a number and a comma may be a CSV cell.
INTEGER_PART = re.compile(r"(?:[^\d\s] |[(=]| [-+])(?:(?P<integer>0|[1-9]\d{0,2}),|\.)\Z")
MIN_UNAMBIGUOUS_FRACTION_LENGTH = 15  # digits, as a double-precision float prints
# A date or a range of years with any separators. These can also be phone numbers, so the pattern
# decides only in the absence of other evidence.
AMBIGUOUS_DATE = re.compile(rf"{_DAY}\W+{_DAY}\W+{_YEAR}|[12]\d{{3}}\W+{_YEAR}")
NON_PERSONAL_NUMBER = re.compile(
    r"ISBN(?:[- ]?1[03]:)?[: ]{0,3}(?:97[89][ -]?)?(?:\d[ -]?){9}[\dX]|"
    rf"{_TIME_BEFORE_PHONE}|"
    r"(?=\d)(?<![\d+])(?<!\d[.-])(?:"
    rf"{_DAY}([-./]){_DAY}\1{_YEAR}(?:-{_DAY}\1{_DAY}\1{_YEAR})?"
    rf"|{_YEAR}([-./]){_DAY}\2{_DAY}|{_DATE_TIME}"
    rf"|{_TIME} ?- ?{_TIME}|\d\d?(?::\d\d)+(?:\.\d+)?"
    r"|[1-9]\d{0,2}(?:[,٬]\d{3})+(?!,\d{3}\b)(?:\.\d+)?"
    r"|(?<!\d )(?<!\) )(?:0|[1-9]\d*+)[.٫]\d++|[1-9]\d?[.٫]\d++"  # but not "(202) 555.0142"
    r")(?![.-]?\d)"
)


def find_non_personal_numbers(normalized: NormalizedText) -> Iterator[Span]:
    """Yield dates, times and amounts, so that no phone candidate includes their digits."""
    return ((*number.span(), None) for number in NON_PERSONAL_NUMBER.finditer(normalized.text))


def is_amount(left_context: str, right_context: str) -> bool:
    """Return whether a currency or a unit is adjacent to the number between the contexts."""
    left_context, right_context = (
        left_context[-MAX_UNIT_LENGTH:].rstrip(" ."),
        right_context.lstrip(" "),
    )
    return (
        left_context.endswith(CURRENCY_SIGNS)
        or right_context.startswith((*CURRENCY_SIGNS, "%", "°", "/="))
        or any(
            unit.end == len(left_context)
            for unit in load_word_list("units").find_matches(left_context)
        )
        or any(unit.start == 0 for unit in load_word_list("units").find_matches(right_context))
    )


def is_fraction(left_context: str, digits: str, right_context: str) -> bool:
    """Return whether `digits` are the fractional part of a decimal, as in "0,4111" or " .4111"."""
    if not digits.isdigit() or re.match(r",\S", right_context):
        return False
    if re.search(r"(?<!\d)(?<!\d )\d{1,6}٫\Z", left_context):
        return True
    integer_part = INTEGER_PART.search(left_context)
    return integer_part is not None and (
        integer_part["integer"] == "0"
        or len(digits) >= MIN_UNAMBIGUOUS_FRACTION_LENGTH
        or is_amount(left_context[: integer_part.start() + 1], right_context)
    )


def is_series(groups: Sequence[str]) -> bool:
    """Return whether `groups` are an arithmetic progression (10 20 30) or a list of years."""
    if len(groups) < 3 or len(set(map(len, groups))) > 1:
        return False
    differences = {int(second) - int(first) for first, second in pairwise(groups)}
    return (len(differences) == 1 and differences != {0}) or all(map(YEAR.fullmatch, groups))
