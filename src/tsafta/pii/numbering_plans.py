"""Validate phone numbers against the numbering plans of libphonenumber."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

LINE_TYPES = ("mobile", "fixed_line", "toll_free", "voip", "uan", "shared_cost", "premium_rate")


class NumberingPlan(NamedTuple):
    """The prefixes and valid national numbers of one country."""

    country: str  # ISO 3166, or "+870" for a non-geographic calling code
    calling_code: str  # 234 in +234
    trunk_prefix: str  # dialled before a national number, usually 0
    lengths: tuple[int, ...]

    def is_valid(self, number: str, line_types: tuple[str, ...] = LINE_TYPES) -> bool:
        """Return whether the national `number` is in an allocated range of one of `line_types`."""
        return len(number) in self.lengths and any(
            _compile_line_pattern(self.country, line_type).fullmatch(number)
            for line_type in line_types
        )

    def iter_national_numbers(self, digits: str) -> Iterator[str]:
        """Yield `digits` and, if they start with the trunk prefix, the digits after it."""
        yield digits
        if digits.startswith(trunk_prefix := self.trunk_prefix or "0"):
            yield digits[len(trunk_prefix) :]

    def get_group_lengths(self, number: str) -> list[int]:
        """Return the lengths of the digit groups in the national format of `number`."""
        for number_format in _load_metadata(
            get_calling_code_plans(self.calling_code)[0].country
        ).number_format:
            if all(
                re.match(start, number) for start in number_format.leading_digits_pattern[-1:]
            ) and (groups := re.fullmatch(number_format.pattern, number)):
                return [len(group) for group in groups.groups()]
        return []


@cache
def get_country_plan(country: str) -> NumberingPlan | None:
    """Return the plan of `country`, or None if libphonenumber has none."""
    if (metadata := _load_metadata(country)) is None:
        return None
    lengths = tuple(metadata.general_desc.possible_length)
    return NumberingPlan(
        country, str(metadata.country_code), metadata.national_prefix or "", lengths
    )


@cache
def get_calling_code_plans(calling_code: str) -> tuple[NumberingPlan, ...]:
    """Return the plans of the countries that use `calling_code`, main country first."""
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE, REGION_CODE_FOR_NON_GEO_ENTITY

    countries = (
        ()
        if calling_code.startswith("0")
        else COUNTRY_CODE_TO_REGION_CODE.get(int(calling_code), ())
    )
    if REGION_CODE_FOR_NON_GEO_ENTITY in countries:
        countries = (f"+{calling_code}",)
    return tuple(plan for country in countries if (plan := get_country_plan(country)))


def iter_international_parses(digits: str) -> Iterator[tuple[NumberingPlan, str]]:
    """Yield each split of `digits` into a calling code's plan and a national number."""
    for code_length in (1, 2, 3):
        for plan in get_calling_code_plans(digits[:code_length]):
            for number in plan.iter_national_numbers(digits[code_length:]):
                yield plan, number


def _load_metadata(country: str) -> Any:
    from phonenumbers import PhoneMetadata

    if country.startswith("+"):
        return PhoneMetadata.metadata_for_nongeo_region(int(country))
    return PhoneMetadata.metadata_for_region(country)


@cache
def _compile_line_pattern(country: str, line_type: str) -> re.Pattern[str]:
    numbers = getattr(_load_metadata(country), line_type)
    return re.compile(numbers.national_number_pattern if numbers else "(?!)")
