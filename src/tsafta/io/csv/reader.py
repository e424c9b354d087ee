"""The CSV and TSV reader, with dialect detection. All values are read as strings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa

from tsafta.io import limits
from tsafta.io.csv.parser import NEWLINE, TAB, Cells, Dialect, split_cells
from tsafta.io.decoding import check_is_utf8, find_invalid_utf8_rows
from tsafta.io.header import SAMPLE_ROWS, Header, find_header, has_unnamed_index
from tsafta.io.lines import TextReader
from tsafta.io.reader import FIELD_WEIGHT, ParsedRows, ReadSettings, UnreadableRecord
from tsafta.io.sources.source import Source
from tsafta.io.text_field import find_text_field_by_name

SEPARATORS = b"\t;,|"  # ordered by rarity in prose, as a tie-break
MIN_INDEXED_RATIO = 0.8  # of the sample rows that must have one more cell than the header
# Thresholds on `Layout.fit_ratio`, with and without a header as further evidence of a table.
MIN_FIT_WITH_HEADER = 0.5
MIN_FIT_WITHOUT_HEADER = 0.8
MIN_UNSPACED_SEPARATORS_PER_LINE = 0.8
_INNER_QUOTE = re.compile(rb'[^\t\n]"[^\t\r\n]')
_EXCEL_HINT = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*\r?\n', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """A hypothesis about the structure of a file."""

    dialect: Dialect
    header: Header
    start: int  # the offset of the first record
    fit_ratio: float  # the fraction of sample records with the header's column count


class DelimitedReader(TextReader):
    """Reads CSV and TSV sequentially, because a quoted cell may span lines."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        head = self.head
        self.layout = find_layout(head, settings.text_field)
        column_count = self.layout.dialect.column_count
        limits.check_field_count(column_count, source.name)
        self.record_weight = max(self.record_weight, FIELD_WEIGHT * column_count)
        self.warnings += self.layout.header.list_warnings(source.name)
        if not settings.encoding:
            check_is_utf8(head[self.layout.start :], source.name)

    def detect_text_fields(self) -> tuple[str, ...]:
        text_field = find_text_field_by_name(self.layout.header.names, self.settings.text_field)
        return (text_field,) if text_field else super().detect_text_fields()

    def iter_chunks(self, chunk_size: int) -> Iterator[bytes]:
        pending, scanned_bytes, bytes_to_skip = b"", 0, self.layout.start
        for lines in super().iter_chunks(chunk_size):
            pending += lines[bytes_to_skip:]
            bytes_to_skip = max(bytes_to_skip - len(lines), 0)
            # Doubling keeps the rescans of a long cell linear.
            if len(pending) >= 2 * scanned_bytes:
                bounds = self._find_chunk_bounds(pending, chunk_size, is_final=False)
                if bounds == [0] and len(pending) > limits.MAX_RECORD_BYTES:  # unclosed quote
                    bounds.append(pending.find(b"\n") + 1)
                yield from (pending[start:end] for start, end in pairwise(bounds))
                pending = pending[bounds[-1] :]
                scanned_bytes = min(len(pending), limits.MAX_RECORD_BYTES // 2)
        bounds = self._find_chunk_bounds(pending, chunk_size, is_final=not self.is_truncated)
        yield from (pending[start:end] for start, end in pairwise(bounds))

    def _find_chunk_bounds(self, lines: bytes, chunk_size: int, is_final: bool) -> list[int]:
        """Return chunk boundaries at row ends. After a long quote, `lines` may span many chunks."""
        cells = split_cells(lines, self.layout.dialect, is_final)
        if (cells.cell_counts < self.layout.dialect.column_count).any():
            self.warn(
                f"Some rows of {self.source.name} have too few cells. "
                "Their last columns were left empty."
            )
        ends = cells.spans[:, 1]
        weights = np.maximum(ends, np.arange(len(ends)) * self.record_weight)
        is_oversized = weights.max(initial=0) > 2 * chunk_size
        split_offsets = ends[:-1][(np.diff(weights // chunk_size) > 0) & is_oversized]
        return sorted({0, *map(int, split_offsets), cells.end})

    def parse_chunk(self, chunk: bytes) -> ParsedRows:
        header, column_count = self.layout.header, self.layout.dialect.column_count
        cells = split_cells(chunk, self.layout.dialect)
        row_offsets, trimmed_counts = cells.row_offsets[:-1], np.diff(cells.row_offsets)
        has_wrong_width = trimmed_counts > column_count
        if column_count > 1 and header.names[0].casefold() == "id":
            has_wrong_width |= cells.cell_counts == 1  # an unquoted continuation line is not an id
        errors = {
            row: f"the header has {column_count} cells, this row {trimmed_counts[row]}"
            for row in np.flatnonzero(has_wrong_width).tolist()
        }
        corrupt_cells = find_invalid_utf8_rows(cells.values)
        corrupt_rows = np.searchsorted(row_offsets, corrupt_cells, side="right") - 1
        errors |= dict.fromkeys(corrupt_rows.tolist(), "not valid UTF-8")
        readable_mask = np.ones(len(row_offsets), bool)
        readable_mask[list(errors)] = False
        values = pa.concat_arrays([cells.values, pa.array([""], pa.large_string())])
        empty_cell_index = len(values) - 1
        columns = []
        for column in range(column_count):
            indices = np.where(trimmed_counts > column, row_offsets + column, empty_cell_index)
            columns.append(values.take(pa.array(indices, mask=~readable_mask)))
        unreadable = {
            row: UnreadableRecord.from_line(chunk[slice(*cells.spans[row])], errors[row])
            for row in sorted(errors)
        }
        return ParsedRows(header.build_table(columns), len(row_offsets), unreadable)


def find_layout(head: bytes, text_field: str | None) -> Layout:
    """Detect the separator, quoting and header that best explain `head` as a table.

    Args:
        head: The start of the file, in UTF-8.
        text_field: The value of `read.text_field`.

    Returns:
        The best layout; a single column if no separator gives a plausible table.
    """
    hint = _EXCEL_HINT.match(head)
    start = hint.end() if hint else 0
    separators = hint[1] if hint else [byte for byte in SEPARATORS if byte in head]
    candidates = [_infer_layout(head, start, separator, text_field) for separator in separators]
    candidates = [layout for layout in candidates if layout.dialect.column_count > 1]
    if with_known_name := [layout for layout in candidates if layout.header.has_known_name]:
        return max(
            with_known_name,
            key=lambda layout: (
                layout.fit_ratio >= MIN_FIT_WITH_HEADER,
                layout.dialect.column_count,
            ),
        )
    single_column = _infer_layout(head, start, NEWLINE, text_field)
    candidates = [layout for layout in candidates if _is_table(layout, head)]
    header = single_column.header
    if not candidates or (header.has_known_name and not header.title_row_count):
        return single_column
    return max(candidates, key=lambda layout: (layout.header.is_present, layout.fit_ratio))


def _infer_layout(head: bytes, start: int, separator: int, text_field: str | None) -> Layout:
    """Infer the header and the quoting of `head[start:]`, assuming `separator`."""
    head, dialect = head[start:], Dialect(separator)
    cells = split_cells(head, dialect._replace(skip_initial_space=True))
    rows = _decode_first_rows(cells)
    header = find_header(rows, text_field)
    indexed_header = _find_indexed_header(head, dialect, cells, rows, header, text_field)
    header = indexed_header or header
    column_count, end = len(header.names), 0
    trimmed_counts = np.diff(cells.row_offsets)
    if header.is_present:
        header_start, end = cells.spans[header.title_row_count].tolist()
        header_width = int(cells.cell_counts[header.title_row_count]) + (indexed_header is not None)
        # Excel may write thousands of empty columns.
        column_count = min(header_width, max(2, len(header.names), int(trimmed_counts.max())))
        header = replace(header, names=header.names + ("",) * (column_count - len(header.names)))
        has_spaces = _has_initial_spaces(head[header_start:end], bytes([separator]))
        dialect = dialect._replace(skip_initial_space=has_spaces)
    fits_header = (cells.cell_counts >= column_count) & (trimmed_counts <= column_count)
    record_fits = fits_header[header.row_count :]
    fit_ratio = record_fits.mean() if len(record_fits) else 1.0
    # A writer that quotes cells also doubles inner quotes. Many TSV writers do neither.
    may_have_stray_quotes = b'""' not in head
    is_unquoted = separator == TAB and may_have_stray_quotes and _INNER_QUOTE.search(head)
    dialect = dialect._replace(
        column_count=column_count,
        has_quoting=not is_unquoted,
        may_have_stray_quotes=may_have_stray_quotes,
    )
    return Layout(dialect, header, start + end, float(fit_ratio))


def _has_initial_spaces(line: bytes, separator: bytes) -> bool:
    """Return whether a space follows every separator between the cells of `line`."""
    later_cells = line.rstrip(separator + b" \r\n").split(separator)[1:]
    return bool(later_cells) and all(cell.startswith(b" ") for cell in later_cells)


def _find_indexed_header(
    head: bytes,
    dialect: Dialect,
    cells: Cells,
    rows: list[list[str]],
    header: Header,
    text_field: str | None,
) -> Header | None:
    """Return `header` with a leading unnamed column, if it has no cell for the rows' index."""
    if not header.is_present:  # a one-cell header is too narrow for `find_header`
        header = find_header([row[:1] for row in rows[:1]], text_field)
    names, records = header.names, rows[header.row_count :]
    cell_counts = cells.cell_counts[header.row_count : len(rows)]
    if not (header.is_present and records):
        return None
    if cells.cell_counts[header.title_row_count] != len(names):
        return None
    has_extra_cell = cell_counts == len(names) + 1
    if has_extra_cell.mean() < MIN_INDEXED_RATIO or max(map(len, records)) <= len(names):
        return None
    # In prose, a space follows an unquoted separator.
    unstripped = _decode_first_rows(split_cells(head, dialect))[header.row_count :]
    if 2 * sum(any(cell.startswith(" ") for cell in row[1:]) for row in unstripped) > len(records):
        return None
    indexed_rows = list(compress(records, has_extra_cell))
    if not has_unnamed_index(names, indexed_rows, text_field):
        return None
    return replace(header, names=("", *names))


def _decode_first_rows(cells: Cells) -> list[list[str]]:
    row_offsets = cells.row_offsets[: SAMPLE_ROWS + 1].tolist()
    values = cells.values[: row_offsets[-1]].view(pa.large_binary()).to_pylist()
    return [
        [value.decode(errors="replace") for value in values[first:last]]
        for first, last in pairwise(row_offsets)
    ]


def _is_table(layout: Layout, head: bytes) -> bool:
    """Distinguish a table from prose with commas, in which a space follows the separator."""
    if layout.header.is_present and not layout.dialect.skip_initial_space:
        return layout.fit_ratio >= MIN_FIT_WITH_HEADER or layout.dialect.separator == TAB
    separator = bytes([layout.dialect.separator])
    unspaced_count = len(re.findall(re.escape(separator) + rb"(?! )", head))
    min_unspaced_count = MIN_UNSPACED_SEPARATORS_PER_LINE * head.count(b"\n")
    is_prose = separator != b"\t" and unspaced_count < min_unspaced_count and b' "' not in head
    return layout.fit_ratio >= MIN_FIT_WITHOUT_HEADER and (
        not is_prose or (layout.header.is_present and layout.fit_ratio == 1)
    )
