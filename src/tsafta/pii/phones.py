"""Detect phone numbers.

Most sequences of eight to ten digits are valid in some country, so validity is not sufficient. A
number also needs a `+` or a leading zero, which amounts lack, a label, or its national grouping.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tsafta.pii.context_words import load_word_list
from tsafta.pii.digit_groups import (
    JOINING_SEPARATORS,
    NUMBER_START,
    SIGNED_DECIMAL,
    LeftContext,
    PhoneCandidate,
    iter_phone_candidates,
)
from tsafta.pii.normalization import (
    LEFT_CONTEXT_LENGTH,
    PHONE_PLACEHOLDER,
    NormalizedText,
    PiiKind,
    Span,
)
from tsafta.pii.numbering_plans import (
    LINE_TYPES,
    NumberingPlan,
    get_country_plan,
    iter_international_parses,
)

# An area code and seven digits. These need not be valid: old pages keep numbers that a country has
# since renumbered.
UNAMBIGUOUS_FORMAT = re.compile(
    r"0[1-9]\d{0,2}[ -]\d{3}[ -]?\d{4}|(?:\d ?)?\(\d{2,4}\) ?\d{3}[ -]\d\d[ -]?\d\d"
    r"|8[ -]\d{2,3}[ -]\d{3}[ -]\d\d[ -]\d\d"
)
RIGHT_TO_LEFT = re.compile(r"[\u0590-\u06ff]\W*\Z")
END_OF_CLAUSE = re.compile(r"[\d.,;!?\n]")
OPERATOR = re.compile(r" ?[=$]| [+*×÷] ")  # or the end of a formula
MOBILE_ONLY = ("mobile",)
MIN_COMPLETE_DIGITS = 9  # a shorter number usually lacks its area code
MIN_INTERNATIONAL_DIGITS = 11  # including the calling code
MIN_GROUP_SPREAD = 30  # equal-length groups with a smaller range resemble a list of scores


class Countries(NamedTuple):
    """The ISO 3166 codes of the countries whose national formats are detected.

    Attributes:
        main_countries: The main sources of the text, for which weaker evidence suffices.
    """

    all_countries: tuple[str, ...]
    main_countries: tuple[str, ...]

    def iter_plans(self, main_only: bool = False) -> Iterator[NumberingPlan]:
        """Yield the numbering plan of each country that has one."""
        countries = self.main_countries if main_only else self.all_countries
        return filter(None, map(get_country_plan, countries))


def find_phones(normalized: NormalizedText, countries: Countries) -> Iterator[Span]:
    """Yield the best candidate at each offset where a phone number can start."""
    previous_end = 0
    for start in NUMBER_START.finditer(normalized.text):
        if start.start() < previous_end:
            continue
        left_context = normalized.get_left_context(start.start())
        if previous_end and start.start() - previous_end < LEFT_CONTEXT_LENGTH:
            left_context = PHONE_PLACEHOLDER + normalized.text[previous_end : start.start()]
        candidates = list(iter_phone_candidates(normalized.text, start, LeftContext(left_context)))
        if best := _select_candidate(candidates, countries):
            previous_end = best.end
            yield best.start, previous_end, PiiKind.PHONE


def _select_candidate(
    candidates: list[PhoneCandidate], countries: Countries
) -> PhoneCandidate | None:
    """Select among `candidates`, which share a start offset and are ordered by length.

    Returns:
        The longest valid one that does not extend into a second number. If none is valid, the
        shortest one with other evidence, or None.
    """
    valid = (candidate for candidate in reversed(candidates) if _is_valid(candidate, countries))
    longest = next(valid, None)
    if longest is None:
        return next(filter(_has_phone_evidence, candidates), None)
    if longest.next_group:
        for shorter in valid:
            if len(shorter.digits) >= MIN_COMPLETE_DIGITS and shorter.is_followed_by_phone:
                return shorter
    return longest


def _is_valid(candidate: PhoneCandidate, countries: Countries) -> bool:
    """Return whether `candidate` is an allocated number and is formatted as a phone number."""
    if "+" in candidate.text:
        digits = candidate.digits.removeprefix("00")
        if candidate.is_addend() and OPERATOR.match(candidate.right_context):
            return False
        return _is_international(digits) and not candidate.is_signed_value()
    if candidate.is_suffix_of_number() or candidate.is_prefix_of_number():
        return False
    if candidate.digits.startswith("00"):
        # The international prefix is 009 in Nigeria and 000 in Kenya.
        suffixes = candidate.digits[2:], candidate.digits[3:]
        is_valid = any(len(suffix) > 9 and _is_international(suffix) for suffix in suffixes)
        is_valid = is_valid or _is_obsolete_international(suffixes[0], countries)
    elif candidate.digits.startswith("0"):
        is_valid = _is_trunk_prefixed(candidate, candidate.digits, countries)
    else:
        is_valid = _is_international_without_plus(candidate, countries)
        is_valid = is_valid or _is_bare_national(candidate, countries)
    return (is_valid or _is_reversed(candidate, countries)) and not candidate.is_other_number()


def _has_phone_evidence(candidate: PhoneCandidate) -> bool:
    """Return whether a `+`, a label or the format identifies a foreign or obsolete number."""
    left_context, digit_count = candidate.left_context, len(candidate.digits)
    if next_group := candidate.next_group:
        separator, digits = next_group.groups()
        is_second_number = (
            separator.strip() == "/"
            or separator == "\n"
            or (digit_count > 9 and digits.startswith("0"))
        )
        # Unless a second number follows, a short candidate must extend over the next group.
        min_digit_count = 14 if separator in JOINING_SEPARATORS else MIN_INTERNATIONAL_DIGITS
        if not is_second_number and digit_count < min_digit_count:
            return False
    if (
        "+" in candidate.text
        and digit_count >= MIN_COMPLETE_DIGITS
        and not left_context.text[-1:].isdigit()
    ):
        is_decimal = SIGNED_DECIMAL.fullmatch(candidate.text) and not candidate.has_phone_context
        is_increase = (
            candidate.has_thousands_separators
            or candidate.is_signed_value()
            or candidate.is_addend()
            or is_decimal
        )
        if not is_increase and any(iter_international_parses(candidate.digits)):
            return True
    if UNAMBIGUOUS_FORMAT.fullmatch(candidate.text) and not candidate.is_suffix_of_number():
        return not candidate.is_other_number()
    if left_context.trailing_digits:
        return False
    if left_context.has_phone_label:
        # "Phone 1 250 500" may be a price.
        is_price = candidate.has_thousands_separators or candidate.digits.endswith("00")
        has_evidence = (
            not is_price or candidate.digits[0] == "0" or left_context.text.rstrip()[-1] in ":."
        )
    else:
        has_dial_prefix = (
            digit_count > 7 and candidate.text[0] in "0(" and candidate.has_phone_context
        )
        has_evidence = has_dial_prefix or (left_context.ends_with_phone and candidate.is_punctuated)
    return has_evidence and not candidate.is_other_number()


def _is_international(digits: str) -> bool:
    return any(plan.is_valid(national) for plan, national in iter_international_parses(digits))


def _is_obsolete_international(digits: str, countries: Countries) -> bool:
    """Return whether `digits` have a calling code of `countries` and a plausible length."""
    return any(
        plan.country in countries.all_countries
        and len(plan.calling_code) > 1
        and 7 < len(national) < 11
        for plan, national in iter_international_parses(digits)
    )


def _is_trunk_prefixed(candidate: PhoneCandidate, digits: str, countries: Countries) -> bool:
    """Return whether `digits`, which start with zero, are a valid national number."""
    groups = candidate.groups
    # A one-digit group is often a check digit or a score, and eight digits are often two times.
    has_single_digit_group = any(len(group) == 1 for group in groups[1:])
    is_ambiguous = has_single_digit_group or (len(digits) < MIN_COMPLETE_DIGITS and len(groups) < 3)
    return (not is_ambiguous or candidate.has_phone_context) and any(
        plan.is_valid(
            national,
            LINE_TYPES if plan.country in countries.main_countries or groups[1:] else MOBILE_ONLY,
        )
        for plan in countries.iter_plans()
        for national in plan.iter_national_numbers(digits)
        if plan.trunk_prefix == "0" or national == digits
    )


def _is_reversed(candidate: PhoneCandidate, countries: Countries) -> bool:
    """Return whether the groups are in reverse order, as is common in right-to-left text."""
    if len(candidate.groups) < 3 or candidate.groups[-1][0] != "0" or candidate.next_group:
        return False
    is_space_separated = candidate.text.replace(" ", "").isdigit()
    if not is_space_separated or candidate.has_thousands_separators:
        return False
    if not RIGHT_TO_LEFT.search(candidate.left_context.text):
        return False
    digits = "".join(reversed(candidate.groups))
    main_only = countries._replace(all_countries=countries.main_countries)
    return _is_trunk_prefixed(candidate, digits, main_only)


def _is_international_without_plus(candidate: PhoneCandidate, countries: Countries) -> bool:
    """Match an international number whose `+` is missing or, in right-to-left text, trailing."""
    if len(candidate.digits) < MIN_INTERNATIONAL_DIGITS or candidate.left_context.trailing_digits:
        return False
    first_group = candidate.groups[0]
    for plan, national in iter_international_parses(candidate.digits):
        if not first_group.startswith(plan.calling_code) or not plan.is_valid(national):
            continue
        has_keyword = (
            candidate.left_context.has_phone_label
            if candidate.has_thousands_separators
            else candidate.has_phone_context
        )
        if has_keyword or candidate.right_context.startswith("+"):
            return True
        # With a one-digit calling code, too many other numbers are valid.
        if (
            len(plan.calling_code) > 1
            and plan.country in countries.main_countries
            and not candidate.has_thousands_separators
        ):
            return first_group == plan.calling_code or plan.is_valid(national, MOBILE_ONLY)
    return False


def _is_bare_national(candidate: PhoneCandidate, countries: Countries) -> bool:
    """Match a national number without a leading zero, as in Uzbekistan, Niger or the US."""
    is_grouped = len(candidate.groups) > 2 and not candidate.has_thousands_separators
    has_keyword = not candidate.left_context.trailing_digits and bool(
        candidate.left_context.has_phone_keyword
        or load_word_list("contact").find_matches(END_OF_CLAUSE.split(candidate.right_context)[0])
        or (
            is_grouped
            and not candidate.next_group
            and load_word_list("number").is_label(candidate.left_context.text)
        )
    )
    is_listed = candidate.left_context.ends_with_phone and not candidate.has_thousands_separators
    if not is_grouped and (not (has_keyword or is_listed) or candidate.digits.endswith("000")):
        return False
    if candidate.has_thousands_separators and (
        not 8 <= len(candidate.digits) <= 9 or candidate.digits.endswith("00")
    ):
        return False
    has_brackets = ")" in candidate.text
    return any(
        plan.is_valid(national)
        and (
            ((has_keyword or is_listed) and plan.country in countries.main_countries)
            or _has_national_grouping(candidate, plan, national)
        )
        for plan in countries.iter_plans(main_only=not (has_keyword or candidate.is_punctuated))
        for national in plan.iter_national_numbers(candidate.digits)
        if has_keyword or has_brackets or plan.trunk_prefix != "0"
    )


def _has_national_grouping(candidate: PhoneCandidate, plan: NumberingPlan, national: str) -> bool:
    """Return whether the group lengths are those that `plan` prescribes for `national`."""
    groups = candidate.groups if national == candidate.digits else candidate.groups[1:]
    lengths, expected_lengths = [len(group) for group in groups], plan.get_group_lengths(national)
    if len(set(lengths)) == 1:  # as in lists of scores or lottery numbers
        values = [int(group) for group in groups]
        is_close_or_sorted = max(values) - min(values) < MIN_GROUP_SPREAD or values == sorted(
            values
        )
        is_round = all(value % 5 == 0 for value in values)
        if is_round or (is_close_or_sorted and not candidate.is_punctuated):
            return False
    elif candidate.is_punctuated and lengths[:2] == expected_lengths[:2]:
        return True
    return (
        lengths == expected_lengths
        and not candidate.left_context.trailing_digits
        and "\n" not in candidate.text
    )
