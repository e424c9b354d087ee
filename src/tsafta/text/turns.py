"""A conversation as one string, so that every step judges it as one record.

The turns are joined by lines that hold one ASCII separator character. Context turns (system
prompts and tool results) follow the others, after a different separator.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import get_row_indices
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array, IndexArray, OffsetArray

TURN_SEPARATOR, CONTEXT_SEPARATOR = "\x1e", "\x1d"


class Turns(NamedTuple):
    """The turns of a column.

    Attributes:
        texts: Every turn, in order.
        rows: The row of each turn.
        row_count: The number of rows.
        join: Builds the column from a replacement for `texts`.
    """

    texts: pa.LargeStringArray
    rows: IndexArray
    row_count: int
    join: Callable[[pa.LargeStringArray], pa.LargeStringArray]

    def merge_bits(self, bits: Array) -> Array:
        """Return, for each row, the bitwise OR of the values of its turns."""
        merged = np.zeros(self.row_count, bits.dtype)
        indices = np.flatnonzero(bits)
        np.bitwise_or.at(merged, self.rows[indices], bits[indices])
        return merged


def split_turns(texts: pa.LargeStringArray, has_turns: bool = True) -> Turns:
    """Split texts, which must not be null, into turns. Without `has_turns`, each is one turn."""
    if not has_turns:
        return Turns(texts, np.arange(len(texts)), len(texts), lambda turns: turns)
    groups, group_offsets = _split_texts(texts, CONTEXT_SEPARATOR)
    turns, turn_offsets = _split_texts(groups, TURN_SEPARATOR)
    rows = get_row_indices(turn_offsets[group_offsets])
    return Turns(turns, rows, len(texts), lambda new: join_turns(new, turn_offsets, group_offsets))


def join_turns(
    turns: pa.LargeStringArray, turn_offsets: OffsetArray, group_offsets: OffsetArray
) -> pa.LargeStringArray:
    """Join turns into groups, and groups into texts. A separator inside a turn becomes a space.

    Args:
        turns: Every turn, in order.
        turn_offsets: The offsets of each group in `turns`.
        group_offsets: The offsets of each text in the groups. Its second group is the context.
    """
    for separator in (TURN_SEPARATOR, CONTEXT_SEPARATOR):
        turns = pc.replace_substring(turns, separator, " ")
    groups = _join_texts(turns, turn_offsets, TURN_SEPARATOR)
    return _join_texts(groups, group_offsets, CONTEXT_SEPARATOR)


def count_turns(texts: pa.LargeStringArray) -> Array:
    """Return the number of turns in each text."""
    turns = split_turns(texts)
    return np.bincount(turns.rows, minlength=len(texts))


def remove_context(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return the texts without their context turns."""
    groups, offsets = _split_texts(texts, CONTEXT_SEPARATOR)
    return texts if len(groups) == len(texts) else groups.take(offsets[:-1])


def _split_texts(
    texts: pa.LargeStringArray, separator: str
) -> tuple[pa.LargeStringArray, OffsetArray]:
    parts = pc.split_pattern(texts, f"\n{separator}\n")
    return parts.flatten(), parts.offsets.to_numpy().astype(np.int64)


def _join_texts(
    parts: pa.LargeStringArray, offsets: OffsetArray, separator: str
) -> pa.LargeStringArray:
    lists = pa.LargeListArray.from_arrays(offsets, parts)
    return to_large_string(pc.binary_join(lists, pa.scalar(f"\n{separator}\n", pa.large_string())))
