"""Page layout analysis: running headers, paragraph boundaries and hyphenation."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from statistics import median
from typing import NamedTuple

from tsafta.io.documents.paragraphs import MAX_SECTION_LENGTH, choose_separator
from tsafta.io.documents.pdf.lines import Line
from tsafta.text.sentences import SENTENCE_END

CONTEXT_PAGES = 4  # on each side of a page, for running headers and for the vocabulary
MARGIN_ROWS = 2  # at the top and at the bottom, where a running header can be
MIN_MARGIN_GAP = 1.6  # between a header's baseline and the body's, in units of the font size
CONTEXT_LINES = 6  # on each side of a line, for the width of its column
MAX_SIZE_RATIO = 1.15  # between two lines of a paragraph
MAX_PITCH_RATIO = 1.25  # of a line's distance from the previous one, to the usual distance
MAX_BLOCK_PITCH = 1.8  # in units of the font size
MIN_BLOCK_LINES = 4
MIN_COLUMN_WIDTH = 9  # in units of the font size; a narrower block is a list or a title
MIN_COMPOUND_PART_LENGTH = 4
_PAGE_NUMBER = re.compile(r"(?<!\w)(\d+|(?=[ivx])x{0,3}(ix|iv|v?i{0,3})|[\u1369-\u137c]+)(?!\w)")
_OUTER_NUMBER = re.compile(r"^\d{1,4}(?!\S)|(?<!\S)\d{1,4}$")
_LIST_MARKER = re.compile(r"[•◦▪■●‣\uf0a7\uf0b7]")
_DIALOGUE_OR_ITEM = re.compile(r"[-–—*] |\w{1,2}[.)] ")
_LETTERS = r"(?:[^\W\d_]|[\u0300-\u036f])+"
_WORD = re.compile(rf"{_LETTERS}(?:-{_LETTERS})?")
_HYPHENATED_END = re.compile(rf"({_LETTERS})[-‐]$")


class _Page(NamedTuple):
    lines: list[Line]
    margin_keys: dict[int, str]  # by line index: the text without numbers
    words: set[str]
    # The baseline of the top line, and the number at its start or end minus the page's index.
    numbering: tuple[int, int] | None


def iter_paragraphs(pages: Iterable[list[Line]]) -> Iterator[str]:
    """Join the lines of `pages` into paragraphs. Only a window of pages is in memory."""
    paragraph, previous, is_wrapped = "", None, False
    for page, neighbours in _iter_windows(
        _index_page(lines, index) for index, lines in enumerate(pages) if lines
    ):
        lines = _remove_running_headers(page, neighbours)
        vocabularies = [other.words for other in (page, *neighbours)]
        pitch = _estimate_pitch(lines)
        for index, line in enumerate(lines):
            if previous and index:
                is_wrapped = _is_wrapped_line(lines, index - 1, line.text)
            is_continued = previous and _is_same_paragraph(
                previous, line, is_wrapped, pitch if index else 0
            )
            if is_continued and len(paragraph) < MAX_SECTION_LENGTH:
                paragraph = _join_lines(paragraph, line.text, vocabularies)
            else:
                yield paragraph
                paragraph = line.text
            previous = line
        is_wrapped = bool(lines) and _is_wrapped_line(lines, len(lines) - 1, "")
    yield paragraph


def _index_page(lines: list[Line], page_index: int) -> _Page:
    rows = sorted({round(line.baseline) for line in lines})
    min_gap = MIN_MARGIN_GAP * median(line.size for line in lines)
    margin_rows = {*_find_margin_rows(rows, min_gap), *_find_margin_rows(rows[::-1], min_gap)}
    margin_keys = {
        index: _PAGE_NUMBER.sub("", line.text).strip(" -–—|/.()[]")
        for index, line in enumerate(lines)
        if round(line.baseline) in margin_rows
    }
    # The first and last word of a line can be parts of a hyphenated word.
    words = {word for line in lines for word in _WORD.findall(line.text.lower())[1:-1]}
    number = _OUTER_NUMBER.search(max(lines, key=lambda line: line.baseline).text)
    numbering = (rows[-1], int(number[0]) - page_index) if number else None
    return _Page(lines, margin_keys, words, numbering)


def _find_margin_rows(rows: list[int], min_gap: float) -> list[int]:
    """Return the first baselines of `rows`, if a gap separates them from the body."""
    gaps = enumerate(pairwise(rows[: MARGIN_ROWS + 1]), 1)
    counts = [count for count, (row, next_row) in gaps if abs(next_row - row) >= min_gap]
    return rows[: max(counts, default=0)]


def _iter_windows(pages: Iterable[_Page]) -> Iterator[tuple[_Page, list[_Page]]]:
    window: deque[_Page | None] = deque([None] * CONTEXT_PAGES, 2 * CONTEXT_PAGES + 1)
    for page in chain(pages, [None] * CONTEXT_PAGES):
        window.append(page)
        if len(window) == window.maxlen and (center := window[CONTEXT_PAGES]):
            yield center, [other for other in window if other and other is not center]


def _remove_running_headers(page: _Page, neighbours: list[_Page]) -> list[Line]:
    """Drop margin lines that recur at the same height on nearby pages, apart from numbers."""
    body_size = median(line.size for line in page.lines)
    outer_baselines = (
        min(line.baseline for line in page.lines),
        max(line.baseline for line in page.lines),
    )
    removed = set()
    for index, key in page.margin_keys.items():
        line = page.lines[index]
        matches = [
            other_line
            for other in neighbours
            for other_index, other_key in other.margin_keys.items()
            if other_key == key
            and abs((other_line := other.lines[other_index]).baseline - line.baseline)
            < line.size / 2
        ]
        is_page_number = not key and line.baseline in outer_baselines
        if page.numbering and line.baseline == outer_baselines[1]:  # a header that names a chapter
            is_page_number |= sum(other.numbering == page.numbering for other in neighbours) > 1
        is_heading = line.size > MAX_SIZE_RATIO * body_size and all(
            other.text != line.text for other in matches
        )
        min_match_count = 1 if len(neighbours) < CONTEXT_PAGES else 2
        if not is_heading and (is_page_number or len(matches) >= min_match_count):
            removed.add(index)
    # If every line recurs, the page is a copy of another one, not a set of headers.
    is_copy = len(removed) == len(page.lines) and any(
        len(other.lines) == len(removed) for other in neighbours
    )
    return [line for index, line in enumerate(page.lines) if is_copy or index not in removed]


def _estimate_pitch(lines: list[Line]) -> float:
    """Return the usual distance between baselines, as a multiple of the font size."""
    pitches = sorted(
        (above.baseline - line.baseline) / line.size for above, line in pairwise(lines)
    )
    pitches = [pitch for pitch in pitches if pitch > 0.8]
    return pitches[len(pitches) // 3] if pitches else 1.0


def _is_wrapped_line(lines: list[Line], index: int, next_text: str) -> bool:
    """Return whether the first word of `next_text` did not fit on the line `index`."""
    line = lines[index]
    column = _select_column(lines, index)
    left, right = min(other.left for other in column), max(other.right for other in column)
    free_width = line.left - left if line.is_rtl else right - line.right
    word_length = min(len(next_text.partition(" ")[0]) or 6, 12) + 2
    word_width = word_length * (line.right - line.left) / len(line.text)
    tolerance = 0 if SENTENCE_END.search(line.text[-9:]) else 0.15 * (right - left)
    return free_width < word_width + tolerance and right - left > MIN_COLUMN_WIDTH * line.size


def _select_column(lines: list[Line], index: int) -> list[Line]:
    """Return the lines that show the column's width: the block of line `index`, if it is long."""
    line, start, end = lines[index], index, index + 1
    first, last = max(index - CONTEXT_LINES, 0), min(index + CONTEXT_LINES + 1, len(lines))
    max_distance = MAX_BLOCK_PITCH * line.size
    while start > first and 0 < lines[start - 1].baseline - lines[start].baseline < max_distance:
        start -= 1
    while end < last and 0 < lines[end - 1].baseline - lines[end].baseline < max_distance:
        end += 1
    nearby = lines[start:end] if end - start >= MIN_BLOCK_LINES else lines[first:last]
    return [
        other
        for other in nearby
        if other.left <= line.right and other.right >= line.left and _has_same_size(line, other)
    ]


def _has_same_size(line: Line, other: Line) -> bool:
    return 1 / MAX_SIZE_RATIO < line.size / other.size < MAX_SIZE_RATIO


def _is_same_paragraph(previous: Line, line: Line, is_wrapped: bool, pitch: float) -> bool:
    """Decide from the geometry. `pitch` is 0 if `line` starts a page."""
    if not _has_same_size(previous, line) or _LIST_MARKER.match(line.text):
        return False
    if previous.text.endswith(("-", "‐", "\xad")) and line.text[0].islower():
        return True
    ends_sentence = SENTENCE_END.search(previous.text[-9:])
    distance = previous.baseline - line.baseline
    if not pitch or distance <= 0:  # the next page or column
        return is_wrapped and not ends_sentence
    indent = previous.right - line.right if line.is_rtl else line.left - previous.left
    if ends_sentence and (indent > 0.8 * line.size or _DIALOGUE_OR_ITEM.match(line.text)):
        return False
    return is_wrapped and distance < MAX_PITCH_RATIO * pitch * line.size


def _join_lines(text: str, next_text: str, vocabularies: Sequence[set[str]]) -> str:
    """Join two lines. A final hyphen is removed, unless the word is a compound or reduplicated."""
    if text.endswith("\xad"):
        return text[:-1] + next_text
    if not (head := _HYPHENATED_END.search(text[-40:])):
        is_range = re.search(r"\w[-–]$", text[-2:])
        return text + ("" if is_range else choose_separator(text, next_text)) + next_text
    tail = re.match(_LETTERS, next_text)
    if not tail or (tail[0][0].isupper() and not head[1].isupper()):
        return text + next_text
    first, second = head[1].lower(), tail[0].lower()

    def is_known(word: str) -> bool:
        return any(word in words for words in vocabularies)

    has_word_parts = all(
        len(part) >= MIN_COMPOUND_PART_LENGTH and is_known(part) for part in (first, second)
    )
    is_compound = (
        is_known(f"{first}-{second}") or (first == second and len(first) > 2) or has_word_parts
    )
    return (text if is_compound and not is_known(first + second) else text[:-1]) + next_text
