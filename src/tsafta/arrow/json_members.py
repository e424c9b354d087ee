"""Splits columns of JSON arrays and objects into their members, one nesting level at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.json_strings import unquote_json_strings
from tsafta.arrow.ragged import get_row_indices
from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.native.dtypes import ByteArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned

QUOTE, BACKSLASH, COMMA, COLON, SPACE = b'"\\,: '
OPENING, CLOSING = b"{}"
BRACE_BIT = 0x20  # setting it maps `[` to `{` and `]` to `}`


def split_json_members(values: pa.LargeStringArray) -> tuple[pa.LargeStringArray, OffsetArray]:
    """Split JSON arrays and objects into their direct members.

    Args:
        values: Valid JSON arrays, objects or Arrow nulls, without leading whitespace.

    Returns:
        The members as compact JSON, and the offsets of each row in them. An object's keys and
        values alternate.
    """
    data, offsets = get_buffers(values.fill_null(""))
    size = int(offsets[-1] - offsets[0])
    output, member_offsets = np.empty(size, np.uint8), np.zeros(size // 2 + 1, np.int64)
    row_offsets = np.zeros(len(offsets), np.int64)
    _split_members(data, offsets, output, member_offsets, row_offsets)
    member_offsets = member_offsets[: row_offsets[-1] + 1]
    return from_buffers(output[: member_offsets[-1]], member_offsets), row_offsets


class JsonObjects:
    """A column of JSON objects, indexed by key. Any other value counts as an empty object."""

    def __init__(self, values: pa.LargeStringArray) -> None:
        members, row_offsets = split_json_members(
            pc.if_else(pc.starts_with(values, "{"), values, None)
        )
        names = unquote_json_strings(
            members.take(np.arange(0, len(members), 2))
        ).dictionary_encode()
        self.keys: list[str] = names.dictionary.to_pylist()
        self._members, self._row_count = members, len(values)
        self._rows, self._key_indices = get_row_indices(row_offsets // 2), names.indices.to_numpy()

    def __getitem__(self, key: str) -> pa.LargeStringArray:
        """Return each object's value for `key` as JSON, or null if it has none."""
        key_index = self.keys.index(key) if key in self.keys else -1
        pair_indices = np.flatnonzero(self._key_indices == key_index)
        member_indices = np.zeros(self._row_count, np.int64)
        member_indices[self._rows[pair_indices]] = 2 * pair_indices + 1
        return self._members.take(pa.array(member_indices, mask=member_indices == 0))


@compile_kernel
def _split_members(
    data: ByteArray,
    offsets: OffsetArray,
    output: ByteArray,
    member_offsets: OffsetArray,
    row_offsets: OffsetArray,
) -> None:
    """Scan each row with a state machine that tracks strings, escapes and the nesting depth."""
    output_size = member_count = 0
    for row in range(len(offsets) - 1):
        depth, in_string, is_escaped = 0, False, False
        for offset in range(offsets[row] + 1, offsets[row + 1]):
            byte = data[to_unsigned(offset)]
            if in_string:
                in_string = is_escaped or byte != QUOTE
                is_escaped = not is_escaped and byte == BACKSLASH
            elif byte <= SPACE:
                continue
            elif depth == 0 and (byte == COMMA or byte == COLON or byte | BRACE_BIT == CLOSING):  # noqa: SIM109
                if output_size > member_offsets[member_count]:
                    member_count += 1
                    member_offsets[member_count] = output_size
                continue
            else:
                in_string = byte == QUOTE
                depth += int(byte | BRACE_BIT == OPENING) - int(byte | BRACE_BIT == CLOSING)
            output[to_unsigned(output_size)] = byte
            output_size += 1
        row_offsets[row + 1] = member_count
