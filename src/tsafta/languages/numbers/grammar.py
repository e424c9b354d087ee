"""Parse a sequence of number words into its possible values, with a CYK-style chart."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from tsafta.languages.numbers.lexicon import Atom, NumberWords, Value

MAX_PARTS = 12
MAX_VALUES_PER_SPAN = 8
SCALES = frozenset(10**power for power in range(2, 13))
MILLION = 10**6


class Part(NamedTuple):
    """A number word or a figure, and the connective between it and the previous part."""

    values: frozenset[Value]
    kind: str
    link: str = ""


def build_parts(atoms: Sequence[Atom], figures: Sequence[frozenset[Value]]) -> list[Part]:
    """Attach connectives to the numbers that follow them.

    Args:
        atoms: Consecutive tokens. The value of a "digits" atom is an index into `figures`.
        figures: The possible values of each figure.
    """
    parts: list[Part] = []
    link = ""
    for atom in atoms:
        if atom.kind == "teens" and not (parts and 10 in parts[-1].values):
            parts.append(Part(frozenset([10]), "other", link))
            link = "joiner"
        elif atom.kind == "comma" or (link == "comma" and atom.kind == "joiner"):
            link = "comma"
        elif atom.kind in ("joiner", "teens", "minus"):
            link = "minus" if "minus" in (link, atom.kind) else "joiner"
        else:
            values = figures[int(atom.value)] if atom.kind == "digits" else frozenset([atom.value])
            parts.append(Part(values, atom.kind, link))
            link = ""
    return parts


def iter_phrases(
    parts: Sequence[Part], words: NumberWords
) -> Iterator[tuple[int, int, set[Value]]]:
    """Yield (start, end, values) for each longest span of `parts` that parses as one number."""
    start = 0
    while start < len(parts):
        chart = _build_chart(parts[start : start + MAX_PARTS], words)
        size = max(end for (first, end), values in chart.items() if values and not first)
        values = chart[0, size]
        if size > 1 and parts[start + size - 1].kind == "other":  # "a thirty second pause"
            values = values | chart[0, size - 1]
        if size > 1 and parts[start].kind == "other":  # in Yoruba, "time" is spelled like 200
            values = values | chart[1, size]
        for index in range(1, size):
            if parts[start + index].link == "comma":  # the comma may also separate two numbers
                values = values | chart[0, index] | chart[index, size]
        yield start, start + size, values
        start += size


def _build_chart(parts: Sequence[Part], words: NumberWords) -> dict[tuple[int, int], set[Value]]:
    """Return the possible values of every span (start, end) of `parts`."""
    chart = {(index, index + 1): set(part.values) for index, part in enumerate(parts)}
    for size in range(2, len(parts) + 1):
        for start in range(len(parts) - size + 1):
            end, values = start + size, set[Value]()
            for split in range(start + 1, end):
                # A figure is complete, and combines only with a scale word, as in "2.5 million".
                figures = parts[split - 1].kind == "digits", parts[split].kind == "digits"
                in_words = not figures[1] and (not figures[0] or split > start + 1)
                for left, right in product(chart[start, split], chart[split, end]):
                    values.update(_iter_products(left, right, parts[split].link, figures, words))
                    if in_words or (min(left, right) >= 100 and size > 2):
                        values.update(_iter_sums(left, right, parts[split].link, words))
            chart[start, end] = set(sorted(values)[-MAX_VALUES_PER_SPAN:])
    return chart


def _iter_products(
    left: Value, right: Value, link: str, figures: tuple[bool, bool], words: NumberWords
) -> Iterator[Value]:
    # Yoruba has a word between a scale and its count.
    if link and not (words.scale_first and words.units_first and link == "joiner"):
        return
    # Words for millions are loanwords, and often keep the word order of their source language.
    is_count_first = not words.scale_first or figures[0] or (right >= MILLION and not link)
    multiplies = _can_multiply(right, left) or (right in words.factors and 1 < left < 10)
    if is_count_first and multiplies and not figures[1]:
        yield left * right
    multiplies = _can_multiply(left, right) or (left in words.factors and 1 < right < 10)
    if words.scale_first and not figures[0] and multiplies:
        yield left * right


def _can_multiply(scale: Value, count: Value) -> bool:
    return scale in SCALES and count > 0 and (count < scale or count <= scale >= MILLION)


def _iter_sums(left: Value, right: Value, link: str, words: NumberWords) -> Iterator[Value]:
    if link == "minus":
        if min(left, right) * 2 < max(left, right):
            yield max(left, right) - min(left, right)
    elif _can_add(left, right, words) or (words.units_first and _can_add(right, left, words)):
        yield left + right
        if right * 2 == 1 and left >= 100:  # "two million and a half"
            yield left + right * _get_lowest_power(left)


def _can_add(larger: Value, smaller: Value, words: NumberWords) -> bool:
    power = _get_lowest_power(larger)
    return 0 < smaller < larger and (
        smaller < power
        or (power == 10 and smaller <= words.tens_take)
        or (words.quinary and larger == 5)
    )


def _get_lowest_power(number: Value) -> int:
    """Return the largest power of 10 that divides `number`; 0 for zero or a fraction."""
    if not number or number != int(number):
        return 0
    digits = str(int(number))
    return 10 ** (len(digits) - len(digits.rstrip("0")))
