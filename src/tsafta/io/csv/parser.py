"""A CSV and TSV tokenizer that recovers from stray quotes.

In the parsers of Arrow and Python, an unclosed quote consumes the following rows. This one
backtracks: it parses a row in up to three quoting modes, and accepts the first consistent result.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import from_buffers
from tsafta.io import limits
from tsafta.native.dtypes import ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned

QUOTE, SPACE, TAB, CR, NEWLINE, DELETE = b'" \t\r\n\x7f'
# Quoting modes, in the order in which they are tried.
STRICT = 0  # a quoted cell may contain newlines, and its closing quote must end it
SINGLE_LINE = 1  # a row is one line; quotes that do not enclose a cell are literal
UNQUOTED = 2  # all quotes are literal
# Values that `_parse_row` returns in place of an end offset.
INVALID_ROW, INCOMPLETE_ROW = -1, -2
# The columns of the kernel's row table.
FIRST_CELL, CELL_COUNT, ROW_START, ROW_END = range(4)
MAX_ID_BYTES = 40


class Dialect(NamedTuple):
    """The syntax of one file."""

    separator: int  # NEWLINE if there is only one column
    column_count: int = limits.MAX_FIELD_COUNT
    has_quoting: bool = True
    may_have_stray_quotes: bool = True  # no escaped quote shows that the writer quotes correctly
    skip_initial_space: bool = False  # spaces follow each separator


@dataclass(frozen=True)
class Cells:
    """The non-blank rows of a text, without their trailing blank cells."""

    values: pa.LargeStringArray  # not yet validated as UTF-8
    row_offsets: OffsetArray  # into `values`
    cell_counts: IndexArray  # per row, including trailing blank cells
    spans: IndexArray  # the start and end offset of each row in the text
    end: int  # the offset of the first incomplete row, or the size of the text


def split_cells(text: bytes, dialect: Dialect, is_final: bool = True) -> Cells:
    """Tokenize complete lines into rows of cells.

    Args:
        text: The lines.
        dialect: The file's syntax.
        is_final: If False, stop at a row with an unclosed quote, which later text may close.
    """
    data = np.frombuffer(text, np.uint8)
    # Worst-case capacities. Pages that are never written use no memory.
    output = np.empty(len(data), np.uint8)
    cell_offsets = np.zeros(len(data) + 3, np.int64)
    rows = np.zeros((text.count(b"\n") + 2, 4), np.int64)
    row_count, end = _parse_rows(data, dialect, is_final, output, cell_offsets, rows)
    row_offsets = rows[: row_count + 1, FIRST_CELL]
    cell_offsets = cell_offsets[: row_offsets[-1] + 1]
    values = from_buffers(output[: cell_offsets[-1]], cell_offsets)
    rows = rows[:row_count]
    return Cells(values, row_offsets, rows[:, CELL_COUNT], rows[:, ROW_START:], end)


@compile_kernel
def _parse_rows(
    data: ByteArray,
    dialect: Dialect,
    is_final: bool,
    output: ByteArray,
    cell_offsets: OffsetArray,
    rows: IndexArray,
) -> tuple[int, int]:
    """Parse each row, backtracking over the quoting modes. Return the row count and end offset."""
    start = row = 0
    while start < len(data):
        first_cell = rows[row, FIRST_CELL]
        mode = STRICT if dialect.has_quoting else UNQUOTED
        while True:
            end, cell_count, trimmed_count, has_quoted_break = _parse_row(
                data, start, dialect, mode, output, cell_offsets, first_cell
            )
            if end == INCOMPLETE_ROW and not is_final:
                return row, start
            fits_header = trimmed_count <= dialect.column_count <= cell_count
            is_suspect = has_quoted_break and (dialect.may_have_stray_quotes or not fits_header)
            if end >= 0 and not (
                is_suspect and _has_merged_rows(data, start, end, dialect, fits_header)
            ):
                break
            mode += 1
        if trimmed_count:
            rows[row, CELL_COUNT], rows[row, ROW_START], rows[row, ROW_END] = cell_count, start, end
            row += 1
            rows[row, FIRST_CELL] = first_cell + trimmed_count
        start = end
    return row, start


@compile_helper
def _parse_row(
    data: ByteArray,
    offset: int,
    dialect: Dialect,
    mode: int,
    output: ByteArray,
    cell_offsets: OffsetArray,
    first_cell: int,
) -> tuple[int, int, int, bool]:
    """Unescape the cells of the row at `offset` into `output`.

    Returns:
        The row's end offset, or `INVALID_ROW` or `INCOMPLETE_ROW`; its cell count; that count
        without trailing blank cells; and whether quotes enclosed a newline or a tab separator.
    """
    separator, column_count = dialect.separator, dialect.column_count
    size, output_size = len(data), cell_offsets[first_cell]
    cell_count = trimmed_count = 0
    has_quoted_break = False
    while True:
        while dialect.skip_initial_space and offset < size and data[offset] == SPACE:
            offset += 1
        cell_start, is_closed, terminator = output_size, False, separator
        if mode != UNQUOTED and offset < size and data[offset] == QUOTE:
            cursor = offset + 1
            while cursor < size:
                byte = data[to_unsigned(cursor)]
                cursor += 1
                if byte == QUOTE:
                    is_closed = cursor == size or data[cursor] != QUOTE
                    if is_closed:
                        break
                    cursor += 1
                elif byte <= NEWLINE:
                    if byte == NEWLINE and mode == SINGLE_LINE:
                        break
                    has_quoted_break = has_quoted_break or byte in (NEWLINE, separator)
                output[to_unsigned(output_size)] = byte
                output_size += 1
            if not is_closed and mode == STRICT:
                return INCOMPLETE_ROW, cell_count, trimmed_count, has_quoted_break
            while is_closed and cursor < size and data[cursor] in (SPACE, CR):
                cursor += 1
            is_closed = is_closed and (cursor == size or data[cursor] in (separator, NEWLINE))
            is_too_wide = has_quoted_break and trimmed_count > 2 * column_count
            if mode == STRICT and (not is_closed or is_too_wide):
                return INVALID_ROW, cell_count, trimmed_count, has_quoted_break
            if is_closed:
                offset = cursor
            else:
                output_size = cell_start
                # In the last column, the opening quote was meant to escape separators.
                if cell_count == column_count - 1 and separator != TAB:
                    terminator = NEWLINE
        if not is_closed:
            while (
                offset < size
                and data[to_unsigned(offset)] != terminator
                and data[to_unsigned(offset)] != NEWLINE
            ):
                output[to_unsigned(output_size)] = data[to_unsigned(offset)]
                offset += 1
                output_size += 1
            while output_size > cell_start and output[output_size - 1] == CR:
                output_size -= 1
        cell_count += 1
        cell_offsets[first_cell + cell_count] = output_size
        while cell_start < output_size and output[cell_start] == SPACE:
            cell_start += 1
        trimmed_count = cell_count if cell_start < output_size else trimmed_count
        offset += 1
        if offset > size or data[offset - 1] == NEWLINE:
            return min(offset, size), cell_count, trimmed_count, has_quoted_break


@compile_helper
def _has_merged_rows(
    data: ByteArray, start: int, end: int, dialect: Dialect, fits_header: bool
) -> bool:
    """Detect two stray quotes that paired up: ignoring quotes, each line is a complete row.

    Prose contains commas, so a CSV row that fits the header is rejected only if it has at least
    three lines and each starts with an ASCII id.
    """
    separator = dialect.separator
    line_count = separator_count = line_length = 0
    needs_ids = fits_header and separator != TAB
    for offset in range(start, end):
        line_length += 1
        is_id_byte = line_length <= MAX_ID_BYTES and SPACE < data[offset] < DELETE
        if data[offset] == separator:
            separator_count += 1
            if separator != TAB and offset + 1 < end and data[offset + 1] == SPACE:
                return False
        elif needs_ids and not separator_count and not is_id_byte:
            return False
        if data[offset] == NEWLINE or offset == end - 1:
            if separator_count != dialect.column_count - 1:
                return False
            line_count, separator_count, line_length = line_count + 1, 0, 0
    return dialect.column_count > 1 and (line_count > 2 or not needs_ids)
