"""Sparse edits of a string column: a kernel locates snippets, and Python rewrites only those.

A snippet is a span with enough context that editing it alone gives the same result as editing the
whole text, so edit rules are plain functions of a string. Snippets are passed as `bounds`: an array
of alternating start and end offsets into the column's data, in ascending order.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import from_buffers, get_buffers, to_large_string
from tsafta.native.dtypes import Array

# Returns the edited text and a bit mask of the kinds of edit that it applied.
Editor = Callable[[str], tuple[str, int]]


class EditResult(NamedTuple):
    """An edited column, and the kinds of edit that were applied to each text."""

    texts: pa.LargeStringArray
    edits: Array  # a bit mask for each text


def build_byte_pair_table(code_points: Iterable[int]) -> Array:
    """Build a 256 x 256 table that is true for a byte pair in the UTF-8 of each code point.

    Pass `table.ravel("F")` to `find_byte_pair`, which then skips other text without decoding it.
    """
    table = np.zeros((256, 256), bool)
    for code_point in code_points:
        utf8 = chr(code_point).encode()
        if len(utf8) == 1:
            table[code_point] = True
        else:
            # The letters of an alphabet share their leading bytes, so use the last two. From U+2100
            # on, the first two bytes select a block.
            first, second = utf8[-2:] if code_point < 0x2100 else utf8[:2]
            table[first, second] = True
    return table


def extract_snippets(texts: pa.LargeStringArray, bounds: Array) -> pa.LargeStringArray:
    """Return the snippets at `bounds` as a column."""
    if not len(bounds):
        return to_large_string([])
    return from_buffers(get_buffers(texts)[0], bounds).take(np.arange(0, len(bounds), 2))


def replace_snippets(
    texts: pa.LargeStringArray, bounds: Array, snippets: pa.LargeStringArray
) -> pa.LargeStringArray:
    """Return `texts` with the span at each pair of `bounds` replaced by one of `snippets`."""
    if not len(bounds):
        return texts
    data, offsets = get_buffers(texts)
    boundaries = np.concatenate([offsets[:1], bounds, offsets[-1:]])
    # The segments alternate between unchanged text and a snippet. Each byte is copied once.
    is_snippet = np.arange(len(boundaries) - 1) % 2 == 1
    segments = pc.replace_with_mask(from_buffers(data, boundaries), pa.array(is_snippet), snippets)
    starts, ends = bounds[::2], bounds[1::2]
    size_changes = compute_offsets(np.diff(get_buffers(snippets)[1]) - (ends - starts))
    new_offsets = offsets - offsets[0] + size_changes[np.searchsorted(starts, offsets)]
    result = from_buffers(get_buffers(segments)[0], new_offsets)
    return pc.if_else(texts.is_valid(), result, None) if texts.null_count else result


def find_rows_at(texts: pa.LargeStringArray, byte_offsets: Array) -> Array:
    """Return the index of the row that contains each of `byte_offsets`."""
    return np.searchsorted(get_buffers(texts)[1], byte_offsets, side="right") - 1


def edit_snippets(texts: pa.LargeStringArray, bounds: Array, editor: Editor) -> EditResult:
    """Apply `editor` to the snippets at `bounds`, once per distinct snippet."""
    edits = np.zeros(len(texts), np.uint16)
    if not len(bounds):
        return EditResult(texts, edits)
    snippets = extract_snippets(texts, bounds).dictionary_encode()
    new_snippets, edit_bits = zip(*map(editor, snippets.dictionary.to_pylist()), strict=True)
    indices = snippets.indices.to_numpy()
    snippet_edits = np.array(edit_bits, np.uint16)[indices]
    is_changed = snippet_edits > 0
    bounds = bounds[np.repeat(is_changed, 2)]
    np.bitwise_or.at(edits, find_rows_at(texts, bounds[::2]), snippet_edits[is_changed])
    return EditResult(
        replace_snippets(texts, bounds, to_large_string(new_snippets).take(indices[is_changed])),
        edits,
    )


def get_row_bounds(texts: pa.LargeStringArray, rows: Array) -> Array:
    """Return the bounds of whole texts. `rows` must ascend and must not include an empty text."""
    offsets = get_buffers(texts)[1]
    return np.column_stack([offsets[rows], offsets[rows + 1]]).ravel()


def edit_rows(texts: pa.LargeStringArray, rows: Array, editor: Editor) -> EditResult:
    """Apply `editor` to the whole texts at `rows`, which must ascend and be non-empty."""
    return edit_snippets(texts, get_row_bounds(texts, rows), editor)
