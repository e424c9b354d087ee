"""Mojibake indicators: select the few texts that may be damaged, in one pass over their UTF-8.

An indicator is a short string that one kind of damage produces and that undamaged text lacks.
`scripts/build_repair.py` selects them and stores one Aho-Corasick automaton for all.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import copy_bytes

# The kinds of damage, as bits. Bits 0 to 10 correspond to `hypotheses.UTF8_CODE_PAGES`.
LEGACY = 1 << 12
ZAWGYI = 1 << 13
CONTROLS = 1 << 14
REPLACEMENT = 1 << 15

# An automaton entry has the next state in its low 16 bits and the damage bits in its high 16 bits.
STATE_BITS = 16
WIDTH = 128
START = 1  # the state after a space
MAX_INDICATOR_SIZE = 10  # bytes
# The context on each side of an indicator, in bytes. It is extended up to the next space.
CONTEXT_SIZE, MAX_CONTEXT_SIZE = 48, 96
BLOCK_SIZE = 512  # bytes
# The automaton's column for each byte. ASCII is reduced to four classes, which use the columns of
# four bytes that never occur in UTF-8.
COLUMNS = np.arange(256, dtype=np.uint8) % WIDTH
COLUMNS[:128] = 0xFF % WIDTH
COLUMNS[ord(" ")] = 0xFE % WIDTH
COLUMNS[ord("a") : ord("z") + 1] = 0xFD % WIDTH
COLUMNS[ord("A") : ord("Z") + 1] = 0xFC % WIDTH


def find_indicators(texts: pa.LargeStringArray) -> Array:
    """Return, for each text, a bit mask of the kinds of damage whose indicators it contains."""
    damage_bits = np.empty(len(texts), np.int64)
    _search_rows(*get_buffers(texts), _load_automaton(), damage_bits)
    return damage_bits


def find_text_indicators(text: str) -> int:
    """Return the bit mask of `find_indicators` for one text."""
    return _search_text(text.encode("utf-8", "surrogatepass"), _load_automaton())


def extract_indicator_context(utf8: Array) -> str:
    """Return the words around the indicators of a text, with a space for each omitted span."""
    output = np.empty(len(utf8), np.uint8)
    return str(output[: _copy_context(utf8, _load_automaton(), output)].data, "utf-8", "ignore")


@cache
def _load_automaton() -> Array:
    path = files("tsafta.text.repair") / "data/signs.npz"
    with path.open("rb") as file, np.load(file) as stored:
        return stored["automaton"].ravel()


@compile_helper
def _advance_state(automaton: Array, entry: Any, byte: Any) -> Any:
    row = to_unsigned(np.uint16(entry)) * to_unsigned(WIDTH)
    return to_unsigned(automaton[row + to_unsigned(COLUMNS[byte])])


@compile_helper
def _search_range(data: Any, start: int, end: int, automaton: Array) -> int:
    # Each transition depends on the previous load. Scanning four overlapping quarters in one loop
    # hides that latency.
    length = min(end - start, (end - start) // 4 + MAX_INDICATOR_SIZE + 1)
    stride = (end - start - length) // 3
    entry_1, entry_2, entry_3, entry_4 = (
        to_unsigned(START),
        to_unsigned(0),
        to_unsigned(0),
        to_unsigned(0),
    )
    damage_bits = to_unsigned(0)
    for offset in range(length):
        entry_1 = _advance_state(automaton, entry_1, data[to_unsigned(start + offset)])
        entry_2 = _advance_state(automaton, entry_2, data[to_unsigned(start + stride + offset)])
        entry_3 = _advance_state(automaton, entry_3, data[to_unsigned(start + 2 * stride + offset)])
        entry_4 = _advance_state(automaton, entry_4, data[to_unsigned(end - length + offset)])
        damage_bits |= entry_1 | entry_2 | entry_3 | entry_4
    return damage_bits >> to_unsigned(STATE_BITS)


@compile_kernel
def _search_rows(data: Array, offsets: Array, automaton: Array, damage_bits: Array) -> None:
    for row in range(len(damage_bits)):
        damage_bits[row] = _search_range(data, offsets[row], offsets[row + 1], automaton)


@compile_kernel
def _search_text(data: bytes, automaton: Array) -> int:
    return _search_range(data, to_signed(0), len(data), automaton)


@compile_helper
def _find_word_boundary(data: Array, offset: int, direction: int) -> int:
    boundary = min(max(offset + direction * CONTEXT_SIZE, 0), len(data))
    while (
        0 < boundary < len(data)
        and data[boundary] > 0x20
        and abs(boundary - offset) < MAX_CONTEXT_SIZE
    ):
        boundary += direction
    return boundary


@compile_kernel
def _copy_context(data: Array, automaton: Array, output: Array) -> int:
    size = copied_end = 0
    for block in range(0, len(data), BLOCK_SIZE):
        start, end = max(block - MAX_INDICATOR_SIZE, 0), min(block + BLOCK_SIZE, len(data))
        if not _search_range(data, start, end, automaton):
            continue
        entry = to_unsigned(0 if start else START)
        for offset in range(start, end):
            entry = _advance_state(automaton, entry, data[offset])
            if entry >> to_unsigned(STATE_BITS) and offset + CONTEXT_SIZE // 2 > copied_end:
                context_start = _find_word_boundary(data, offset, -1)
                if context_start > copied_end:
                    output[size], size, copied_end = 0x20, size + 1, context_start
                context_end = max(_find_word_boundary(data, offset, 1), copied_end)
                size, copied_end = (
                    size + copy_bytes(data, copied_end, output, size, context_end - copied_end),
                    context_end,
                )
    return size
