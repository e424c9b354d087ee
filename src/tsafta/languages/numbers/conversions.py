"""Numbers that differ because a translation converts their unit."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tsafta.languages.numbers.lexicon import NumberWords
from tsafta.languages.numbers.mentions import Mention

FAHRENHEIT_FACTOR, FAHRENHEIT_OFFSET = 5 / 9, 32
# The names of each non-metric unit, and its size in the metric units that can replace it.
UNIT_FACTORS = {
    "mile miles mi mph milles millas meilen": (1.609, 1609, 1.852),
    "foot feet ft pied pieds": (0.3048, 30.48),
    "square sq": (2.59, 0.0929),  # miles, feet
    "inch inches pouce pouces": (2.54, 25.4),
    "yard yards yd yds": (0.9144,),
    "pound pounds lb lbs": (0.4536, 453.6),
    "ounce ounces oz": (28.35, 29.57),
    "stone": (6.35,),
    "acre acres": (0.4047, 4047, 0.004047),
    "gallon gallons": (3.785, 4.546),
    "pint pints": (0.473, 0.568),
    "knots": (1.852,),
    "fahrenheit f ºf": (FAHRENHEIT_FACTOR,),
}
ROUNDING_ERROR = 0.07  # relative
MAX_MENTIONS = 50
MILLION = 10**6
_FACTORS_BY_NAME = {
    name: factors for names, factors in UNIT_FACTORS.items() for name in names.split()
}
_WORD_PATTERN = re.compile(r"[^\W\d]+")


def iter_unit_conversions(
    text: str, mentions: list[Mention], candidates: list[Mention]
) -> Iterator[Mention]:
    """Yield the `mentions` of `text` in non-metric units, and equivalent `candidates`."""
    factors = set().union(*filter(None, map(_find_factors, text.split())))
    for mention in mentions[:MAX_MENTIONS] if factors else ():
        converted = {
            abs(value - FAHRENHEIT_OFFSET * (factor == FAHRENHEIT_FACTOR)) * factor
            for value in map(float, mention.values)
            for factor in factors
        }
        for candidate in candidates[:MAX_MENTIONS]:
            if candidate is not mention and any(
                abs(value - expected) <= ROUNDING_ERROR * expected or value == round(expected)
                for value in map(float, candidate.values)
                for expected in converted
            ):
                yield from (mention, candidate)


def iter_money_conversions(
    texts: tuple[str, str], words: NumberWords, mentions: list[Mention], others: list[Mention]
) -> Iterator[Mention]:
    """Yield the `mentions` that count in `words.money_unit`, and the `others` that they equal."""
    if not words.money_unit or set(words.money_words.split()).isdisjoint(
        _WORD_PATTERN.findall(" ".join(texts).lower())
    ):
        return
    for mention in mentions[:MAX_MENTIONS]:
        amounts = {value * words.money_unit for value in mention.values}
        # Whole millions may be counted in the official unit, and only the rest in the local one.
        amounts |= {value + value % MILLION * (words.money_unit - 1) for value in mention.values}
        for other in others[:MAX_MENTIONS]:
            if any(
                0 <= value - amount < words.money_unit
                for value in other.values
                for amount in amounts
            ):
                yield from (mention, other)


@lru_cache(1 << 15)
def _find_factors(token: str) -> tuple[float, ...]:
    """Return the factors of the units in a space-delimited token, such as "17-mile"."""
    words = _WORD_PATTERN.findall(token.lower())
    return tuple(factor for word in words for factor in _FACTORS_BY_NAME.get(word, ()))
