"""Header detection for hand-made tables, which may have title rows or no header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, to_json_column
from tsafta.io.arrow_tables import deduplicate_names
from tsafta.io.text_field import NON_TEXT_NAME, TEXT_NAME, find_text_field_by_name
from tsafta.languages.codes import find_code

SAMPLE_ROWS = 60
MAX_TITLE_ROWS = 12
_KNOWN_NAME = re.compile(r"id|url|title|source|target|src|tgt|label|lang|language", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:\S++\s++){7}|.{80}|\S++\s.*[.!؟።।。]$", re.DOTALL)
_VALUE = re.compile(r"(?!(19|20)\d\d$)[\d.,-]+$|\w+://")  # a year may name a column
_SCHEMA_WORD = re.compile(
    r"(question|answer|prompt|response|instruction|input|output|translation|original|word|term"
    r"|phrase|definition|meaning|summary|headline|description|category|topic|sentiment|name)s?",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\S{0,29}[^\s.!?؟።।。]")
MAX_NAME_WORDS = 3
MIN_LANGUAGE_NAME_LENGTH = 4  # within a phrase, shorter words collide with ISO 639 codes

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """The column names of a table, and the rows that precede its records."""

    names: tuple[str, ...]  # empty strings for columns without a name
    title_row_count: int  # rows above the header row
    is_present: bool  # if False, the first row is a record
    has_known_name: bool = False  # contains a common column name, such as `id` or `text`

    @property
    def row_count(self) -> int:
        """The number of rows before the first record."""
        return self.title_row_count + self.is_present

    def build_table(self, columns: Sequence[pa.Array]) -> pa.Table:
        """Name `columns`. An unnamed column is a field only of the records with a value in it."""
        fields = {}
        field_names = deduplicate_names(self.names)
        for field_name, header_name, values in zip(field_names, self.names, columns, strict=True):
            if header_name:
                fields[field_name] = values
            elif (has_value := pc.not_equal(as_json(values), '""')).true_count:
                fields[field_name] = to_json_column(pc.if_else(has_value, as_json(values), None))
        return pa.table(fields)

    def list_warnings(self, file_name: str) -> list[str]:
        """Return a warning if the detection skipped rows or is uncertain."""
        if self.title_row_count:
            rows = "1 row" if self.title_row_count == 1 else f"{self.title_row_count} rows"
            return [f"Skipped {rows} above the header of {file_name}, as a title."]
        if self.names and not self.is_present:
            return [f"{file_name} seems to have no header, so its first row was read as a record."]
        if len(self.names) == 1 and not self.has_known_name:
            return [f"The first row of {file_name} was read as the name of its column."]
        if self.names and not self.has_known_name:
            return [
                f"The first row of {file_name} was read as its header. If it is not, add a header."
            ]
        return []


def find_header(rows: Sequence[Row], text_field: str | None) -> Header:
    """Locate the header among the first rows, or generate column names if there is none.

    Args:
        rows: The first non-empty rows of the table.
        text_field: The value of `read.text_field`.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    if not rows:
        return Header((), 0, False)
    non_empty_counts = [sum(map(bool, row)) for row in rows]
    typical_count = _find_mode(non_empty_counts)
    top_rows = range(min(len(rows), MAX_TITLE_ROWS))
    candidates = [
        index
        for index in top_rows
        if non_empty_counts[index] >= min(typical_count, 2) and not _is_comment(rows[index])
    ] or [0]
    first_index = next(
        (index for index in candidates if 2 * non_empty_counts[index] > typical_count),
        candidates[0],
    )
    for index in candidates:  # a row that names the text is the header, unless records precede it
        is_named = find_text_field_by_name(rows[index], text_field) and (
            text_field or not _has_label(rows, index)
        )
        if is_named and _are_names(rows[index], max_exceptions=(non_empty_counts[index] - 1) // 2):
            return Header(tuple(rows[index]), index, True, True)
        if (index > first_index and any(map(_SENTENCE.match, rows[index]))) or (
            typical_count == 1 and index > first_index + 1
        ):
            break
    if _are_names(row := rows[first_index]):
        has_known_name = _has_known_name(row) and not _has_label(rows, first_index)
        if has_known_name or _differs_from_rows(row, rows[first_index + 1 :]):
            return Header(tuple(row), first_index, True, has_known_name)
    default_names = tuple(f"column_{index + 1}" for index in range(_find_mode(map(len, rows))))
    return Header(default_names if len(default_names) > 1 else ("text",), 0, False)


def is_obvious_header(row: Row, text_field: str | None) -> bool:
    """Return whether `row` is a header by its names alone, without the rows below it."""
    names = [cell.strip().strip('"') for cell in row]
    is_known = find_text_field_by_name(names, text_field) or _has_known_name(names)
    return bool(is_known) and _are_names(names)


def has_unnamed_index(names: Row, rows: Sequence[Row], text_field: str | None) -> bool:
    """Return whether the extra cell of `rows` is a leading row name, as R's `write.table` writes.

    Args:
        names: The header, which has one cell fewer than each of `rows`.
        rows: Sample records, without their trailing empty cells.
        text_field: The value of `read.text_field`.
    """
    columns = _get_columns(rows, len(names) + 1)
    if len(set(columns[0])) < len(rows) or any(map(_SENTENCE.match, columns[0])):
        return False
    if NON_TEXT_NAME.fullmatch(names[0]) and any(" " in cell for cell in columns[1]):
        return False  # an id and a text that contains an unquoted separator
    is_numbered = all(map(str.isdigit, columns[0]))
    text_name = find_text_field_by_name(names, text_field) or next(
        filter(TEXT_NAME.fullmatch, names), ""
    )
    if not text_name or (len(names) == 1 and not is_numbered):
        return is_numbered
    index = names.index(text_name)
    return sum(map(len, columns[index + 1])) > sum(map(len, columns[index]))


def _get_columns(rows: Sequence[Row], width: int) -> list[list[str]]:
    return [[row[index] for row in rows if index < len(row)] for index in range(width)]


def _has_label(rows: Sequence[Row], row_index: int) -> bool:
    """Return whether a row's usual column names, such as `comment` or `id`, are label values.

    A label recurs in its column. A repeated header does too, but in an identical row.
    """
    row = rows[row_index]
    other_rows = [other for other in rows[row_index + 1 :] if other != row]
    return all(
        column.count(cell) > 1
        for cell, column in zip(row, _get_columns(other_rows, len(row)), strict=True)
        if _has_known_name([cell])
    )


def _has_known_name(row: Row) -> bool:
    return any(TEXT_NAME.fullmatch(name) or _KNOWN_NAME.fullmatch(name) for name in row)


def _find_mode(counts: Iterable[int]) -> int:
    return max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]


def _is_comment(row: Row) -> bool:
    return row[0].startswith("# ")


def _are_names(row: Row, max_exceptions: int = 0) -> bool:
    """Return whether at most `max_exceptions` cells look like sentences or values.

    Exceptions occur in form exports, which name a column by an entire question.
    """
    return sum(bool(_SENTENCE.match(cell) or _VALUE.match(cell)) for cell in row) <= max_exceptions


def _differs_from_rows(row: Row, other_rows: Sequence[Row]) -> bool:
    """Return whether a row of short cells differs from `other_rows` as names do from values."""
    columns = _get_columns(other_rows, len(row))
    if len(row) == 1:
        median_length = median(map(len, columns[0])) if other_rows else 0
        is_identifier = re.fullmatch(r"[a-z0-9_-]+", row[0]) or _is_schema_name(row[0])
        return bool(is_identifier) and 3 * len(row[0]) <= median_length
    column_patterns = [{_mask_digits(cell) for cell in column} for column in columns]
    if any(
        cell and _mask_digits(cell) in patterns
        for cell, patterns in zip(row, column_patterns, strict=True)
    ):
        return False
    return _has_header_evidence(row, columns)


def _has_header_evidence(row: Row, columns: Sequence[Sequence[str]]) -> bool:
    """Return whether `row` has positive evidence of being a header, not a short record."""
    pairs = [
        (cell, values)
        for cell, column in zip(row, columns, strict=True)
        if (values := [*filter(None, column)])
    ]
    if any(all(map(_VALUE.match, values)) for _, values in pairs):
        return True  # a column of numbers or URLs starts with a cell that is neither
    names = [*filter(None, row)]
    unknown = [name for name in names if not _is_schema_name(name)]
    if all(map(_TOKEN.fullmatch, unknown)):
        has_one_case = len({(name[0].isupper(), name[0].islower()) for name in names}) == 1
        has_longer_values = any(median(map(len, values)) >= 3 * len(cell) for cell, values in pairs)
        if len(unknown) < len(names) or (has_one_case and has_longer_values):
            return True
    return all(map(_is_language_name, unknown))


def _is_schema_name(cell: str) -> bool:
    """Return whether a cell is a snake_case identifier or a short name such as `Review text`."""
    words = re.split(r"[\s-]+", cell)
    has_known_word = _has_known_name(words) or any(map(_SCHEMA_WORD.fullmatch, words))
    is_snake_case = re.fullmatch(r"[^\W_]+(_[^\W_]+)+", cell)
    return bool(is_snake_case) or (
        has_known_word and len(words) <= MAX_NAME_WORDS and cell[-1] not in ".!?"
    )


def _is_language_name(cell: str) -> bool:
    """Return whether a cell names a language, as `ha` and `Hausa (Latin)` do."""
    words = cell.split()
    long_words = [word for word in words if len(word) >= MIN_LANGUAGE_NAME_LENGTH]
    return len(words) <= MAX_NAME_WORDS and any(map(find_code, [cell, *long_words]))


def _mask_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell[:80])
