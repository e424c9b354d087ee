"""Extraction of a page's glyphs from PDFium, with their positions."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pypdfium2.raw as pdfium

MIN_SPACE_WIDTH = 0.18  # as a fraction of the font size
LINE_END_HYPHEN = 2  # PDFium's code for a hyphen that ends a line


@dataclass(slots=True)
class Glyph:
    """The characters of one glyph or `ActualText` span. The x axis runs along the baseline."""

    characters: list[tuple[float, str]]  # each with its left edge
    left: float
    right: float
    baseline: float
    size: float
    follows_gap: bool  # PDFium inferred a space before it

    @property
    def text(self) -> str:
        return "".join([character for _, character in self.characters])


def iter_glyphs(text_page: Any) -> Iterator[Glyph]:
    """Yield the glyphs of a `FPDF_TEXTPAGE` in content order.

    A glyph without a Unicode mapping is U+FFFD, unless its code is printable ASCII.
    """
    x, y, box = ctypes.c_double(), ctypes.c_double(), pdfium.FS_RECTF()
    glyph, glyph_key, object_address, follows_gap = None, None, b"", False
    follows_span = False
    span_address, size, cos, sin = b"", 0.0, 1.0, 0.0
    spans: dict[bytes, tuple[bytes, Glyph]] = {}  # the first text object and glyph of each span
    for index in range(pdfium.FPDFText_CountChars(text_page)):
        code = pdfium.FPDFText_GetUnicode(text_page, index)
        text_object = pdfium.FPDFText_GetTextObject(text_page, index)
        if not text_object or (code <= 32 and pdfium.FPDFText_IsGenerated(text_page, index)):
            follows_gap = True
            continue
        if bytes(text_object) != object_address:
            object_address, span_address = bytes(text_object), _find_span_address(text_object)
            size, cos, sin = _get_size_and_direction(text_page, index)
        pdfium.FPDFText_GetCharOrigin(text_page, index, x, y)
        pdfium.FPDFText_GetLooseCharBox(text_page, index, box)
        left, right = sorted((box.left * cos + box.top * sin, box.right * cos + box.bottom * sin))
        character = "-" if code == LINE_END_HYPHEN else chr(min(code, 0x10FFFF))
        if not " " <= character <= "~" and pdfium.FPDFText_HasUnicodeMapError(text_page, index):
            character = "\ufffd"
        first_address, target = spans.get(span_address, (object_address, glyph))
        key = object_address, x.value, y.value
        is_repeated = first_address != object_address  # PDFium repeats a span for each object
        if target and (is_repeated or key == glyph_key):
            target.left, target.right = min(target.left, left), max(target.right, right)
            target.characters += [] if is_repeated else [(left, character)]
            follows_span = bool(span_address)
            continue
        if glyph and follows_gap and follows_span:  # PDFium misjudges the width of a span
            follows_gap = left - glyph.right > MIN_SPACE_WIDTH * size
        baseline = y.value * cos - x.value * sin
        glyph = Glyph([(left, character)], left, right, baseline, size, follows_gap)
        glyph_key, follows_gap, follows_span = key, False, False
        if span_address:
            spans[span_address] = object_address, glyph
        yield glyph


def _find_span_address(text_object: Any) -> bytes:
    """Return the address of the object's mark that has `ActualText`; empty if there is none."""
    for mark_index in range(pdfium.FPDFPageObj_CountMarks(text_object)):
        mark = pdfium.FPDFPageObj_GetMark(text_object, mark_index)
        if pdfium.FPDFPageObjMark_GetParamValueType(mark, b"ActualText"):
            return bytes(mark)
    return b""


def _get_size_and_direction(text_page: Any, index: int) -> tuple[float, float, float]:
    """Return a character's font size in points, and the cosine and sine of its baseline."""
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(text_page, index, matrix)
    size = abs(pdfium.FPDFText_GetFontSize(text_page, index)) * math.hypot(matrix.c, matrix.d)
    angle = math.atan2(matrix.b, matrix.a)
    return size or 1.0, math.cos(angle), math.sin(angle)
