"""Locate markup in a column, so that `strip_markup` processes only the spans around it."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import find_run_offsets
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned
from tsafta.text.markup import strip_markup
from tsafta.text.snippets import extract_snippets, find_rows_at, get_row_bounds, replace_snippets

LESS, GREATER, AMPERSAND, BRACKET, SLASH, BANG, NEWLINE = b"<>&[/!\n"
# Sizes in bytes.
BLOCK_SIZE = 256  # searched at once, with SIMD
HALF_WINDOW_SIZE = 2048
LEADING_CONTEXT = 8  # before a span's first indicator
TRAILING_CONTEXT = 256  # after the end of the line on which a span's last tag closes
SPAN_SEPARATOR = "\x02"  # replaces the text between two spans


def measure_markup_density(texts: pa.LargeStringArray, or_breaks: bool = False) -> Array:
    """Return, for each text, the maximum count of markup indicators in a 4 KB window.

    An indicator is a byte pair that may start a tag or an entity. A count of 0 means no markup.

    Args:
        texts: The column to measure.
        or_breaks: Also count byte pairs that may belong to a zero-width space.
    """
    counts = np.zeros(len(texts), np.int32)
    _count_indicators(*get_buffers(texts), or_breaks, counts)
    return counts


def strip_column(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Apply `strip_markup` to every text. Most long texts have only one or two stray tags."""
    data, offsets = get_buffers(texts)
    bounds = np.empty(2 * (len(texts) + (offsets[-1] - offsets[0]) // TRAILING_CONTEXT), np.int64)
    bounds = bounds[: _find_markup_spans(data, offsets, bounds)]
    spans, rows = extract_snippets(texts, bounds).to_pylist(), find_rows_at(texts, bounds[::2])
    changed_bounds, stripped = [bounds[:0]], []
    for first, end in pairwise(find_run_offsets(rows).tolist()):
        # Process a text's spans together: a closing tag identifies an earlier opening tag.
        parts = strip_markup(SPAN_SEPARATOR.join(spans[first:end])).split(SPAN_SEPARATOR)
        if parts == spans[first:end]:
            continue
        if len(parts) == end - first:
            changed_bounds.append(bounds[2 * first : 2 * end])
            stripped += parts
        else:  # a script element extends across spans
            changed_bounds.append(get_row_bounds(texts, rows[first : first + 1]))
            stripped.append(strip_markup(texts[rows[first]].as_py()))
    return replace_snippets(texts, np.concatenate(changed_bounds), to_large_string(stripped))


@compile_helper
def _is_indicator(data: Array, offset: int) -> bool:
    first, second = data[to_unsigned(offset)], data[to_unsigned(offset + 1)]
    is_opening = ((first == LESS) | (first == AMPERSAND)) & (second > 0x20) & (second < 0x80)
    return is_opening | ((first == BRACKET) & (second == SLASH))


@compile_helper
def _find_next_delimiter(data: Array, offset: int, end: int) -> int:
    """Return the offset of the next indicator or ">", skipping whole blocks that have neither."""
    while offset + BLOCK_SIZE < end:
        delimiter_count = np.int32(0)
        for index in range(offset, offset + BLOCK_SIZE):
            delimiter_count = np.int32(
                delimiter_count + _is_indicator(data, index) + (data[to_unsigned(index)] == GREATER)
            )
        if delimiter_count:
            break
        offset += BLOCK_SIZE
    while (
        offset < end
        and data[offset] != GREATER
        and not (offset + 1 < end and _is_indicator(data, offset))
    ):
        offset += 1
    return offset


@compile_kernel
def _count_indicators(data: Array, offsets: Array, or_breaks: bool, counts: Array) -> None:
    for row in range(len(counts)):
        end, previous_count = offsets[row + 1] - 1, np.int32(0)
        for start in range(offsets[row], end, HALF_WINDOW_SIZE):
            indicator_count = np.int32(0)
            # Branch-free, so that LLVM vectorizes it.
            for offset in range(start, min(start + HALF_WINDOW_SIZE, end)):
                is_zero_width_space = (data[to_unsigned(offset)] == 0x80) & (
                    data[to_unsigned(offset + 1)] == 0x8B
                )
                indicator_count = np.int32(
                    indicator_count
                    + (_is_indicator(data, offset) | is_zero_width_space & or_breaks)
                )
            counts[row], previous_count = (
                max(counts[row], previous_count + indicator_count),
                indicator_count,
            )


@compile_kernel
def _find_markup_spans(data: Array, offsets: Array, bounds: Array) -> int:
    """Write the bounds of the spans that may contain markup, and return the number of bounds."""
    count = 0
    for row in range(len(offsets) - 1):
        row_start, end, first_bound = offsets[row], offsets[row + 1], count
        line_end, in_tag = row_start, False
        offset = row_start - 1
        while True:
            offset = _find_next_delimiter(data, offset + 1, end)
            if offset >= end:
                break
            byte = data[to_unsigned(offset)]
            if in_tag and byte == GREATER:  # at any distance, on any line
                in_tag = False
            elif offset + 1 < end and _is_indicator(data, offset):
                # An opening BBCode tag and the end of a comment have no indicator: take the whole
                # text.
                if byte == BRACKET or data[offset + 1] == BANG:
                    bounds[first_bound], bounds[first_bound + 1], count = (
                        row_start,
                        end,
                        first_bound + 2,
                    )
                    break
                start = max(offset - LEADING_CONTEXT, row_start)
                in_tag |= byte == LESS
                while data[start] & 0xC0 == 0x80:
                    start -= 1
                if count == first_bound or start > bounds[count - 1]:
                    bounds[count] = start
                    count += 2
            else:
                continue
            line_end = max(line_end, offset)
            while line_end < end and data[to_unsigned(line_end)] != NEWLINE:
                line_end += 1
            span_end = min(line_end + TRAILING_CONTEXT, end)
            while span_end < end and data[span_end] & 0xC0 == 0x80:
                span_end += 1
            bounds[count - 1] = span_end
    return count
