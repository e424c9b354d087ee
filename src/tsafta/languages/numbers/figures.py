"""Parse numbers written in digits. An ambiguous one, such as 1.500, gets every possible value."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from tsafta.languages.numbers.lexicon import Value

MAX_DIGITS = 24
ETHIOPIC = "፩-፼"
# The separators that may occur between the digits of one number.
_SEPARATOR = r"[.,:'’٫٬،፡፦]|h(?=\d\d)| h (?=\d\d(?!\d))|,?[ \u00a0\u202f\u2009](?=\d{3}(?!\d))"
FIGURE = rf"\d+(?:(?:{_SEPARATOR})\d+)*|[{ETHIOPIC}]+"
_GROUPED = re.compile(
    r"([1-9]\d{0,2}(?:(\D)\d\d(?=\2))*(?:([^\d:h])\d{3})(?:\3\d{3})*)(?:(?!\3)[.,٫](\d+))?"
)
_DECIMAL = re.compile(r"(\d+)[.,٫](\d+)")
_CLOCK = re.compile(r"(\d\d?)([:.h፡፦])(\d\d)(?::\d\d)?")
_NOT_DIGIT = re.compile(r"\D")


class Figure(NamedTuple):
    """A number in digits, with its possible interpretations."""

    written: str
    values: frozenset[Value]
    time: tuple[int, int] | None = None  # (hour, minute), if it can be a time
    pieces: tuple[int, ...] = ()  # its components, if it can be a list: 12.05 as a date


def iter_figures(written: str) -> Iterator[Figure]:
    """Parse a match of `FIGURE` as one number if possible, and otherwise as several."""
    if not written[0].isdecimal():
        yield Figure(written, frozenset([_parse_ethiopic(written[:MAX_DIGITS])]))
    elif written.isdecimal():
        yield Figure(written, frozenset([int(written[-MAX_DIGITS:])]))
    elif len(written) <= MAX_DIGITS and (figure := _parse_figure(written)):
        yield figure
    else:
        for piece in re.split(r" h |,?\s" if " " in written else _NOT_DIGIT, written):
            yield from iter_figures(piece)


def _parse_figure(written: str) -> Figure | None:
    normalized = "".join(
        str(int(character)) if character.isdecimal() else character for character in written
    )
    normalized = re.sub(r",?\s", " ", normalized.replace(" h ", "h"))
    pieces = tuple(map(int, _NOT_DIGIT.split(normalized)))
    values: set[Value] = set()
    time = None
    if grouped := _GROUPED.fullmatch(normalized):
        values.add(Decimal(f"{_NOT_DIGIT.sub('', grouped[1])}.{grouped[4] or 0}"))
    # Three decimal places with a trailing zero are much more likely a thousands group.
    if (decimal := _DECIMAL.fullmatch(normalized)) and not (grouped and normalized.endswith("0")):
        values.add(Decimal(f"{decimal[1]}.{decimal[2]}"))
    if (clock := _CLOCK.fullmatch(normalized)) and pieces[0] <= 24 and pieces[1] < 60:
        time = pieces[0], pieces[1]
    if not values and not time:
        return None
    is_list = not grouped or (" " in normalized and all(pieces))
    return Figure(written, frozenset(values), time, pieces if is_list and not clock else ())


def _parse_ethiopic(numeral: str) -> int:
    """Parse an Ethiopic numeral: digits for units and tens, and multipliers 100 and 10,000."""
    total = hundreds = units = 0
    for character in numeral:
        ordinal = ord(character) - ord("፩") + 1
        if character == "፼":
            total, hundreds, units = (total + hundreds + units or 1) * 10_000, 0, 0
        elif character == "፻":
            hundreds, units = (units or 1) * 100, 0
        else:
            units += ordinal if ordinal < 10 else (ordinal - 9) * 10
    return total + hundreds + units
