"""Assembly of glyphs into lines of text in logical order."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from tsafta.io.documents.pdf.glyphs import MIN_SPACE_WIDTH, Glyph

MAX_BASELINE_SHIFT = 0.6  # of a superscript or a mark, as a fraction of the font size
_RTL_RANGES = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e900-\U0001e95f"
_RTL_CHARACTER = re.compile(f"[{_RTL_RANGES}]")
# Runs over a string of bidirectional classes: L, R, N (digit), S (number separator), O (other).
_LTR_RUN = re.compile(r"L(?:[^R]*[LN])?|N+(?:SN+)*")
_RTL_RUN = re.compile(r"R(?:[^L]*R)?")
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S"}
_BRACKET_PAIRS = {bracket: pair for pair in ("()", "[]", "{}", "«»") for bracket in pair}
_BRACKET = re.compile(r"(?<!\S)([][(){}«»])(?=\w)|(?<=\S)[][(){}«»](?!\w)")
MIN_MISNAMED_VOWELS = 3
_VOWEL_LETTERS = "አኡኢእኦ"
_VOWELS = str.maketrans("AUIEO", _VOWEL_LETTERS)
_MISNAMED_VOWELS = re.compile(
    r"(?<=[\u1200-\u135a])[AUIEO]{1,3}(?![A-Za-z])|(?<![A-Za-z])[AUIEO]{1,3}(?=[\u1200-\u135a])"
)
_LAM, _ALLAH = "ل", "الله"


class Line(NamedTuple):
    """A line of a page. Coordinates are in points, and `baseline` grows upwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_rtl: bool


def build_lines(glyphs: Iterable[Glyph]) -> list[Line]:
    """Group consecutive glyphs that share a baseline. Content order keeps columns apart."""
    groups: list[list[Glyph]] = []
    for glyph in glyphs:
        first = groups[-1][0] if groups else None
        if first and abs(glyph.baseline - first.baseline) <= MAX_BASELINE_SHIFT * max(
            glyph.size, first.size
        ):
            groups[-1].append(glyph)
        else:
            groups.append([glyph])
    return _restore_ethiopic_vowels(list(filter(None, map(_build_line, groups))))


def _restore_ethiopic_vowels(lines: list[Line]) -> list[Line]:
    """Repair a font whose glyphs for the vowel letters are named like the Latin A, U, I, E and O.

    Such a page has those capitals inside its words, and none of the vowel letters.
    """
    text = "\n".join(line.text for line in lines)
    if len(_MISNAMED_VOWELS.findall(text)) < MIN_MISNAMED_VOWELS or {*_VOWEL_LETTERS} & {*text}:
        return lines
    return [
        line._replace(text=_MISNAMED_VOWELS.sub(lambda run: run[0].translate(_VOWELS), line.text))
        for line in lines
    ]


def _build_line(glyphs: list[Glyph]) -> Line | None:
    if not (visible := [glyph for glyph in glyphs if not glyph.text.isspace()]):
        return None
    text = "".join(" " * glyph.follows_gap + glyph.text for glyph in glyphs)
    is_rtl = False
    if _RTL_CHARACTER.search(text):
        text, is_rtl = _order_bidirectional_text(visible)
    # PDFium returns a character outside the BMP as two surrogates.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Line(
        " ".join(text.split()),
        min(glyph.left for glyph in visible),
        max(glyph.right for glyph in visible),
        median(glyph.baseline for glyph in visible),
        median(glyph.size for glyph in visible),
        is_rtl,
    )


def _order_bidirectional_text(glyphs: list[Glyph]) -> tuple[str, bool]:
    """Return the logical text of a line, and whether its base direction is right to left.

    The order and the spaces come from the positions, because PDFium reverses only some words.
    """
    units = _list_visual_units(glyphs)
    classes = "".join(map(_classify_unit, units))
    is_rtl = classes.count("R") >= classes.count("L")
    if is_rtl:
        units = _reverse_ltr_runs(units, classes)[::-1]
    else:
        for run in _RTL_RUN.finditer(classes):
            run_units = _reverse_ltr_runs(units[run.start() : run.end()], run[0])
            units[run.start() : run.end()] = run_units[::-1]
    # Producers disagree on whether a mirrored bracket has its own code, so its position decides.
    text = _BRACKET.sub(lambda match: _BRACKET_PAIRS[match[0]][not match[1]], "".join(units))
    return text, is_rtl


def _reverse_ltr_runs(units: list[str], classes: str) -> list[str]:
    for run in _LTR_RUN.finditer(classes):
        units[run.start() : run.end()] = units[run.start() : run.end()][::-1]
    return units


def _list_visual_units(glyphs: list[Glyph]) -> list[str]:
    """Return the spaces, and the base glyphs with their marks, from left to right."""
    is_mark = [
        all(unicodedata.category(character) == "Mn" for character in glyph.text) for glyph in glyphs
    ]
    bases = [glyph for glyph, flag in zip(glyphs, is_mark, strict=True) if not flag] or glyphs
    bases.sort(key=lambda glyph: (glyph.left + glyph.right, -len(glyph.characters)))
    texts, left_edges = list(map(_order_ligature, bases)), [glyph.left for glyph in bases]
    for glyph, flag in zip(glyphs, is_mark, strict=True):
        if flag and bases is not glyphs:
            texts[max(bisect_right(left_edges, (glyph.left + glyph.right) / 2) - 1, 0)] += (
                glyph.text
            )
    units, right_edge = [], bases[0].left
    for glyph, text in zip(bases, texts, strict=True):
        units += [" ", text] if glyph.left - right_edge > MIN_SPACE_WIDTH * glyph.size else [text]
        right_edge = max(right_edge, glyph.right)
    return units


def _order_ligature(glyph: Glyph) -> str:
    """Return a glyph's characters in logical order."""
    text = glyph.text
    if len(text) == 1 or not _RTL_CHARACTER.search(text):
        return text
    if len({left for left, _ in glyph.characters}) > 1:
        return "".join(character for _, character in sorted(glyph.characters, reverse=True))
    # PDFium reverses a `ToUnicode` string, but not the expansion of a presentation form.
    return text if text.startswith((_LAM, _ALLAH)) else text[::-1]


def _classify_unit(unit: str) -> str:
    classes = (_CLASSES.get(unicodedata.bidirectional(character)) for character in unit)
    return next(filter(None, classes), "O")
