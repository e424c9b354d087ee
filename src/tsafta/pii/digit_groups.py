"""Phone number candidates: sequences of digit groups, and the features of their context."""

import re
from collections.abc import Iterator
from functools import cached_property

from tsafta.pii.context_words import load_word_list
from tsafta.pii.non_personal import (
    AMBIGUOUS_DATE,
    COMPACT_TIMESTAMP,
    THOUSANDS,
    is_amount,
    is_fraction,
    is_series,
)
from tsafta.pii.normalization import PHONE_PLACEHOLDER, RIGHT_CONTEXT_LENGTH, get_last_clause

MIN_PHONE_DIGITS, MAX_PHONE_DIGITS = 7, 17  # including prefixes
SEPARATOR = r"(?: ?\) ?[-.]? ?\(?| ?-? ?\( ?| ?[-/] ?|\.| \. | {1,2}|\n)"
GROUP = re.compile(rf"({SEPARATOR}?)(\d+)")
# Inside a sequence of numbers, only a leading zero or a hyphen can start a phone number.
_FIRST_DIGIT = r"(?<!\d)(?:(?<!\d[ .-])|(?=0\d|0[ -]\d{3})|(?<= )(?=\d+-))(?!\d\d?\n)"
NUMBER_START = re.compile(
    rf"(?=[\d(+])(?:\(?\+ ?\(?|\(|{_FIRST_DIGIT})(?=\d(?:{SEPARATOR}?\d){{{MIN_PHONE_DIGITS - 1}}})"
)
DIGITS_BEFORE = re.compile(rf"(\d+)({SEPARATOR})\Z")
SIGNED_DECIMAL = re.compile(r"\+\d+\.\d+")
JOINING_SEPARATORS = ("-", ".")  # these join digit groups into one token
ADJACENT_LENGTH = 12  # the characters of left context in which a code or digits count as adjacent
MAX_DIGITS_BEFORE_BRACKET = 6  # the international prefix and a calling code
# Part of a code or a file name, as in INV-0803555014, a3f0803555014 or 0803555014.jpg.
CODE_BEFORE = re.compile(r"(?:[A-Z]{2}[-/]?|\b[A-Za-z]|\d[A-Za-z]+[-/]?|\w_|@[A-Za-z]*)\Z")
CODE_AFTER = re.compile(r"[A-Za-z]+\d|_\w|\.(?:html?|jpe?g|png|pdf|mp[34])\b")
# The previous item of a list of phone numbers: "0 2555 0177-9, " or "0803 555 0142 ko ".
TRAILING_PHONE = re.compile(
    rf"{PHONE_PLACEHOLDER}(?:[-/]\d{{1,4}})?[\s,;/|&،፣၊-]*+(?:[^\s\d.\x00\x01]{{1,6}} ?)?\Z"
)


class LeftContext:
    """The text that precedes a candidate.

    Attributes:
        trailing_digits: The match of a digit group and a separator at its end, or None.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.trailing_digits = DIGITS_BEFORE.search(text[-ADJACENT_LENGTH:])

    @cached_property
    def has_phone_label(self) -> bool:
        """Whether it ends with a label such as "Tel:"."""
        return load_word_list("phone").is_label(self.text)

    @cached_property
    def ends_with_phone(self) -> bool:
        """Whether it ends with a detected phone number and a list separator."""
        return bool(TRAILING_PHONE.search(self.text))

    @cached_property
    def has_phone_keyword(self) -> bool:
        """Whether its last clause contains a word such as "phone" or "call"."""
        clause = get_last_clause(self.text)
        return bool(
            load_word_list("phone").find_matches(clause)
            or load_word_list("contact").find_matches(clause)
        )

    @cached_property
    def has_other_label(self) -> bool:
        """Whether it ends with part of a code, or with a label such as "order no."."""
        ends_with_code = CODE_BEFORE.search(self.text[-ADJACENT_LENGTH:])
        is_other = ends_with_code or load_word_list("other").is_label(self.text)
        return bool(is_other) and not self.has_phone_keyword


class PhoneCandidate:
    """Consecutive digit groups that may be a phone number.

    Attributes:
        text: The candidate with its separators, at `start:end` of the normalized text.
        digits: The concatenation of `groups`.
        next_group: The match of `GROUP` directly after the candidate, or None.
    """

    def __init__(
        self, text: str, start: int, end: int, groups: list[str], left_context: LeftContext
    ) -> None:
        if text[start] == "(" and ")" not in text[start:end]:
            start += 1
        self.start, self.end, self.groups, self.left_context = start, end, groups, left_context
        self.text, self.right_context = text[start:end], text[end : end + RIGHT_CONTEXT_LENGTH]
        self.digits = "".join(groups)
        self.next_group = GROUP.match(self.right_context)

    @property
    def has_phone_context(self) -> bool:
        """Whether a keyword or another phone number precedes it."""
        return self.left_context.has_phone_keyword or self.left_context.ends_with_phone

    @property
    def has_thousands_separators(self) -> bool:
        """Whether it is grouped as 1 250 500 is."""
        return bool(THOUSANDS.fullmatch(self.text))

    @property
    def is_punctuated(self) -> bool:
        """Whether it has brackets, or several hyphens and no space."""
        return ")" in self.text or (self.text.count("-") > 1 and " " not in self.text)

    @property
    def is_followed_by_phone(self) -> bool:
        """Whether another candidate with a leading zero follows directly."""
        next_group = self.next_group
        return bool(
            next_group
            and next_group[2][0] == "0"
            and NUMBER_START.match(self.right_context[next_group.end(1) :])
        )

    def is_amount(self) -> bool:
        """Return whether it is a round number, or adjacent to a unit or a currency."""
        if self.digits.startswith("0") or not (
            self.has_thousands_separators or len(self.groups) == 1
        ):
            return False
        is_round = self.digits.endswith("000") and not self.has_phone_context
        return is_round or is_amount(self.left_context.text, self.right_context)

    def is_addend(self) -> bool:
        """Return whether its `+` is the operator of a sum such as "12 + 8123456789"."""
        return (
            self.text.startswith("+ ")
            and len(self.groups) == 1
            and bool(self.left_context.trailing_digits)
            and not self.has_phone_context
        )

    def is_signed_value(self) -> bool:
        """Return whether its `+` is the sign of an increase or of a coordinate."""
        if SIGNED_DECIMAL.fullmatch(self.text):
            return len(self.digits) < 11 or is_amount("", self.right_context)
        if len(self.groups) == 1 or self.has_thousands_separators:
            return self.digits.endswith("00000") or is_amount("", self.right_context)
        return False

    def is_other_number(self) -> bool:
        """Return whether it is a date, a series, a decimal, an amount or part of a code."""
        return bool(
            AMBIGUOUS_DATE.fullmatch(self.text)
            or is_series(self.groups)
            or self.text.startswith("0.")
            or sum(len(group) == 1 for group in self.groups[1:]) > 1
            or CODE_AFTER.match(self.right_context)
            or self.left_context.has_other_label
            or self.is_amount()
            or is_fraction(self.left_context.text, self.text, self.right_context)
            or (COMPACT_TIMESTAMP.fullmatch(self.text) and not self.has_phone_context)
        )

    def is_suffix_of_number(self) -> bool:
        """Return whether it ends a longer code or amount, or is a cell in a row of numbers."""
        if not self.left_context.trailing_digits or self.text.startswith("("):
            return False
        digits, separator = self.left_context.trailing_digits.groups()
        if separator in JOINING_SEPARATORS:
            return len(digits) > 2 or len(self.groups[0]) < 10  # except "1-08035550142"
        if separator != " " or len(digits) > 3:
            return False
        first_length = len(self.groups[0])
        return first_length == 1 or (
            self._has_equal_short_groups() and first_length in (3, len(digits))
        )

    def is_prefix_of_number(self) -> bool:
        """Return whether it starts a longer code, or a list of numbers of equal length."""
        if not self.next_group or self.next_group[2].startswith("0"):
            return False
        separator, digits = self.next_group.groups()
        second_group = GROUP.match(self.right_context, self.next_group.end())
        if separator in JOINING_SEPARATORS:  # except a range: "0 2555 0177-9"
            has_trunk_prefix = (
                len(self.groups) == 3 and len(self.groups[0]) > 1 and self.digits[0] == "0"
            )
            is_range = self.has_phone_context or (has_trunk_prefix and len(digits) < 3)
            return bool(second_group) or len(digits) > 4 or not is_range
        is_list = (
            separator == " "
            and self._has_equal_short_groups()
            and len(digits) == len(self.groups[0])
        )
        return (
            is_list and bool(second_group or self.digits[0] != "0") and not self.has_phone_context
        )

    def _has_equal_short_groups(self) -> bool:
        return len(self.groups[0]) < 4 and len(set(map(len, self.groups))) == 1


def iter_phone_candidates(
    text: str, start: re.Match[str], left_context: LeftContext
) -> Iterator[PhoneCandidate]:
    """Yield the candidates that begin at `start`, a match of `NUMBER_START`, shortest first."""
    groups: list[str] = []
    offset, digit_count = start.end(), 0
    while (group := GROUP.match(text, offset)) and digit_count + len(group[2]) <= MAX_PHONE_DIGITS:
        if "(" in group[1] and (
            digit_count > MAX_DIGITS_BEFORE_BRACKET or not text.startswith(")", group.end())
        ):
            return
        groups = [*groups, group[2]]  # a new list, because each candidate keeps its own
        offset = group.end()
        digit_count += len(group[2])
        if digit_count >= MIN_PHONE_DIGITS and "(" not in group[1]:
            yield PhoneCandidate(text, start.start(), offset, groups, left_context)
