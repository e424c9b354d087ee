"""Tokenizer: one pass over a column that finds and hashes its words and lines.

Every step that counts or compares words uses these arrays, so all share one definition of a word: a
sequence of letters, digits and marks, with any internal apostrophes. In scripts without spaces, a
linear model (`scripts/train_word_breaks.py`) approximates dictionary segmentation.
"""

from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets, select_row_items, splice_rows
from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import count_bytes_in_range, decode_code_point, load_uint64, mix_bits
from tsafta.text.characters import (
    APOSTROPHE,
    KINDS,
    LETTER,
    MARK,
    NEWLINE,
    SPACE,
    UNSPACED,
    Folding,
    build_key_table,
    load_character_table,
)
from tsafta.text.variants import FoldedTexts, fold_variants

BREAK_BITS = 17  # the word-break model has 2**17 hashed features
MULTIPLIER = 0x9E3779B97F4A7C15  # the base of the polynomial hashes: 2**64 / golden ratio
# MULTIPLIER to the powers 0 to 7, and their inverses, modulo 2**64.
POWERS, INVERSES = (
    np.array([pow(MULTIPLIER, sign * n, 1 << 64) for n in range(8)], np.uint64) for sign in (1, -1)
)
MAX_WORD_SIZE = 255


class Scan(NamedTuple):
    """The tokens of a column as ragged arrays: row i owns the items `offsets[i]:offsets[i + 1]`."""

    # One item per text; the offset arrays have one more.
    word_offsets: Array
    line_offsets: Array
    keys: Array  # comparison key: a hash that ignores spacing and folded differences
    kind_counts: Array  # [text, kind]: character counts for the kinds from APOSTROPHE up
    # One item per line. Every text has at least one line, and empty lines are included.
    line_word_offsets: Array
    line_starts: Array  # byte offset within the text
    line_keys: Array
    # One item per word.
    word_hashes: Array
    word_starts: Array  # byte offset within the text
    word_sizes: Array  # in bytes, capped at MAX_WORD_SIZE
    word_scripts: Array  # `CharacterTable.scripts` of the first character; 0 for a number

    @property
    def word_counts(self) -> Array:
        """The number of words in each text."""
        return np.diff(self.word_offsets)


LINE_FIELDS = ("line_starts", "line_keys")
WORD_FIELDS = ("word_hashes", "word_starts", "word_sizes", "word_scripts")


class _LookupTables(NamedTuple):
    kinds: Array  # by code point
    scripts: Array  # by code point
    key_values: Array  # by code point; see `build_key_table`
    ascii_terms: Array  # [position in 8 bytes, ASCII letter], flattened: its term of the hash
    two_byte_values: Array  # the key value of a two-byte letter, by its UTF-8 bytes; else 0
    break_weights: Array  # by feature of the word-break model


def scan_texts(texts: pa.LargeStringArray, folding: Folding = ()) -> Scan:
    """Tokenize `texts` into words and lines, and hash them.

    Encoding variants hash like their usual form (see `variants.py`). Offsets refer to `texts`.

    Args:
        texts: The column to tokenize.
        folding: The spelling variants that hash alike, from a language profile.
    """
    folded = fold_variants(texts)
    data, offsets = get_buffers(folded.texts)
    row_count, byte_count = len(texts), int(offsets[-1] - offsets[0])
    line_count = row_count + count_bytes_in_range(data[offsets[0] : offsets[-1]], 0x0A, 0x0A)
    tables = _build_lookup_tables(folding)
    # The worst case is one word per 2 bytes. Almost all text fits in half of that capacity, and
    # the smaller allocation avoids a system call.
    scan = _allocate_scan(row_count, line_count, byte_count // 4 + row_count)
    if not _tokenize_rows(data, offsets, tables, scan):
        scan = _allocate_scan(row_count, line_count, byte_count // 2 + row_count)
        _tokenize_rows(data, offsets, tables, scan)
    if len(folded.rows):
        _restore_offsets(scan, folded)
    word_count = scan.word_offsets[-1]
    return scan._replace(**{name: getattr(scan, name)[:word_count] for name in WORD_FIELDS})


def _restore_offsets(scan: Scan, folded: FoldedTexts) -> None:
    """Convert the byte offsets of a scan of `folded.texts` to those of the original texts."""
    lines, line_offsets = select_row_items(folded.rows, scan.line_offsets)
    line_rows = np.repeat(folded.rows, np.diff(line_offsets))
    scan.line_starts[lines] = folded.restore_offsets(line_rows, scan.line_starts[lines])
    words, word_offsets = select_row_items(folded.rows, scan.word_offsets)
    word_rows, starts = np.repeat(folded.rows, np.diff(word_offsets)), scan.word_starts[words]
    ends = folded.restore_offsets(word_rows, starts + scan.word_sizes[words])
    scan.word_starts[words] = starts = folded.restore_offsets(word_rows, starts)
    scan.word_sizes[words] = np.minimum(ends - starts, MAX_WORD_SIZE)


def _allocate_scan(row_count: int, line_count: int, word_capacity: int) -> Scan:
    return Scan(
        word_offsets=np.zeros(row_count + 1, np.int64),
        line_offsets=np.zeros(row_count + 1, np.int64),
        keys=np.empty(row_count, np.uint64),
        kind_counts=np.zeros((row_count, KINDS), np.int32),
        line_word_offsets=np.zeros(line_count + 1, np.int64),
        line_starts=np.empty(line_count, np.int32),
        line_keys=np.empty(line_count, np.uint64),
        word_hashes=np.empty(word_capacity, np.uint64),
        word_starts=np.empty(word_capacity, np.int32),
        word_sizes=np.empty(word_capacity, np.uint8),
        word_scripts=np.empty(word_capacity, np.uint8),
    )


def rescan_rows(old: Scan, texts: pa.LargeStringArray, rows: Array, folding: Folding) -> Scan:
    """Update a scan after some texts have changed.

    Args:
        old: The scan of the column before the change.
        texts: The whole column after the change.
        rows: The indices of the changed texts, in ascending order.
        folding: The folding with which `old` was computed.
    """
    if len(rows) > len(texts) // 4:  # a full scan is faster than splicing
        return scan_texts(texts, folding)
    new = scan_texts(texts.take(rows), folding)

    def splice_field(name: str, old_offsets: Array, new_offsets: Array) -> Array:
        return splice_rows(getattr(old, name), old_offsets, rows, getattr(new, name), new_offsets)

    def replace_values(values: Array, new_values: Array) -> Array:
        values = values.copy()
        values[rows] = new_values
        return values

    line_word_counts = splice_rows(
        np.diff(old.line_word_offsets),
        old.line_offsets,
        rows,
        np.diff(new.line_word_offsets),
        new.line_offsets,
    )
    return Scan(
        compute_offsets(replace_values(old.word_counts, new.word_counts)),
        compute_offsets(replace_values(np.diff(old.line_offsets), np.diff(new.line_offsets))),
        replace_values(old.keys, new.keys),
        replace_values(old.kind_counts, new.kind_counts),
        compute_offsets(line_word_counts),
        **{name: splice_field(name, old.line_offsets, new.line_offsets) for name in LINE_FIELDS},
        **{name: splice_field(name, old.word_offsets, new.word_offsets) for name in WORD_FIELDS},
    )


@cache
def _load_break_weights() -> Array:
    with (files("tsafta.text") / "data/word_breaks.npz").open("rb") as file, np.load(file) as model:
        return model["weights"]


@cache
def _build_lookup_tables(folding: Folding) -> _LookupTables:
    characters, key_values = load_character_table(), build_key_table(folding)
    ascii_terms = np.outer(POWERS[::-1], key_values[:256])
    ascii_terms[:, 0] = 0  # the zero bytes that pad a word of fewer than 8 letters
    letters = 0x80 + np.flatnonzero(characters.kinds[0x80:0x800] == LETTER)
    two_byte_values = np.zeros(1 << 16, np.uint32)
    two_byte_values[0x80C0 | letters >> 6 | (letters & 0x3F) << 8] = key_values[letters]
    return _LookupTables(
        characters.kinds,
        characters.scripts,
        key_values,
        ascii_terms.ravel(),
        two_byte_values,
        _load_break_weights(),
    )


@compile_helper
def _hash_ascii_letters(chunk: Any, terms: Array) -> tuple[Any, int]:
    """Return the hash and the count of the ASCII letters at the start of the 8 bytes in `chunk`.

    SWAR: hash 8 bytes at once to avoid a branch misprediction per word.
    """
    low_bits, high_bits = to_unsigned(0x0101010101010101), to_unsigned(0x8080808080808080)
    lowercase = (chunk | low_bits * to_unsigned(0x20)) & ~high_bits
    # The high bit of each byte holds the result of a comparison.
    is_at_least_a = lowercase + low_bits * to_unsigned(0x80 - 0x61)
    is_above_z = lowercase + low_bits * to_unsigned(0x80 - 0x7B)
    non_letters = (~is_at_least_a | is_above_z | chunk) & high_bits
    leading_letters = ((non_letters - to_unsigned(1)) & ~non_letters) >> to_unsigned(7) & low_bits
    count = leading_letters * low_bits >> to_unsigned(56)  # horizontal sum of the bytes
    letters = chunk << (to_unsigned(64) - to_unsigned(8) * count & to_unsigned(63))
    value = to_unsigned(0)
    for index in range(8):
        byte = letters >> to_unsigned(8 * index) & to_unsigned(0xFF)
        value += terms[to_unsigned(256 * index) + byte]
    return value, to_signed(count)


@compile_helper
def _hash_two_byte_letters(data: Array, offset: int, two_byte_values: Array) -> tuple[Any, int]:
    """Return the hash and the count of 1 to 8 two-byte letters (Arabic, Cyrillic), branch-free."""
    value, count, is_in_word = to_unsigned(0), to_unsigned(0), to_unsigned(1)
    for index in range(8):
        start = to_unsigned(offset + 2 * index)
        second_byte = to_unsigned(data[start + to_unsigned(1)])
        pair = to_unsigned(data[start]) | second_byte << to_unsigned(8)
        is_in_word &= to_unsigned(two_byte_values[pair] != 0)
        value += to_unsigned(two_byte_values[pair]) * is_in_word * INVERSES[index]
        count += is_in_word
    return value * POWERS[count - to_unsigned(1)], to_signed(count)


@compile_helper
def compute_break_features(second_last: Any, last: Any, first: Any, second: Any) -> tuple[Any, ...]:
    """Hash the bigrams and trigrams of four code points around a candidate word break.

    Returns:
        Five indices into the model's weights, for a break between `last` and `first`.
    """
    window = to_unsigned(second_last << 48 ^ last << 32 ^ first << 16 ^ second)
    shift = to_unsigned(64 - BREAK_BITS)
    return (
        (window & to_unsigned(0xFFFFFFFF00000000)) * to_unsigned(MULTIPLIER) >> shift,
        (window & to_unsigned(0x0000FFFFFFFF0000)) * to_unsigned(MULTIPLIER) >> shift,
        (window & to_unsigned(0x00000000FFFFFFFF)) * to_unsigned(MULTIPLIER) >> shift,
        (window & to_unsigned(0xFFFFFFFFFFFF0000)) * to_unsigned(MULTIPLIER) >> shift,
        (window & to_unsigned(0x0000FFFFFFFFFFFF)) * to_unsigned(MULTIPLIER) >> shift,
    )


@compile_kernel
def _tokenize_rows(data: Array, offsets: Array, tables: _LookupTables, scan: Scan) -> bool:
    """Fill `scan` with polynomial hashes. Return False if its word arrays are too small."""
    kinds, scripts, key_values, ascii_terms, two_byte_values, break_weights = tables
    word_offsets, line_offsets, keys, kind_counts = scan[:4]
    line_word_offsets, line_starts, line_keys = scan[4:7]
    word_hashes, word_starts, word_sizes, word_scripts = scan[7:]
    multiplier = to_unsigned(MULTIPLIER)
    word = line = 0
    for row in range(len(offsets) - 1):
        row_start, end = offsets[row], offsets[row + 1]
        key = line_key = to_unsigned(0)
        line_starts[line] = 0
        second_last = last = 0
        offset = row_start
        while offset < end:
            start = offset
            code_point, size = decode_code_point(data, offset)
            kind = kinds[to_unsigned(code_point)]
            value = to_unsigned(key_values[to_unsigned(code_point)])
            script = scripts[to_unsigned(code_point)]
            offset += size

            if kind < MARK:  # a word of a script with spaces
                if kind == LETTER and size == 1 and start + 8 <= end:
                    value, size = _hash_ascii_letters(load_uint64(data, start), ascii_terms)
                    offset = start + size
                elif kind == LETTER and size == 2 and value != 0 and start + 16 <= end:
                    value, size = _hash_two_byte_letters(data, start, two_byte_values)
                    offset = start + 2 * size
                while offset < end:
                    code_point, size = decode_code_point(data, offset)
                    kind = kinds[to_unsigned(code_point)]
                    if kind < MARK or (
                        kind == APOSTROPHE
                        and offset + size < end
                        and kinds[to_unsigned(decode_code_point(data, offset + size)[0])] < MARK
                    ):
                        value *= multiplier
                    elif kind != MARK:
                        break
                    value += key_values[to_unsigned(code_point)]
                    offset += size
                value = mix_bits(value)
                key = key * multiplier + value
                last = 0

            elif kind == UNSPACED:
                # Spaces are optional in these scripts, so the text's key hashes letters, not words.
                key = key * multiplier + value
                second_last, last = last, code_point
                code_point, size = decode_code_point(data, offset) if offset < end else (0, 0)
                while offset < end:
                    kind = kinds[to_unsigned(code_point)]
                    next_code_point, next_size = (
                        decode_code_point(data, offset + size) if offset + size < end else (0, 0)
                    )
                    if kind == UNSPACED:
                        a, b, c, d, e = compute_break_features(
                            second_last, last, code_point, next_code_point
                        )
                        score = break_weights[a] + break_weights[b] + break_weights[c]
                        if score + break_weights[d] + break_weights[e] > 0:
                            break
                        value *= multiplier
                        key *= multiplier
                    elif kind != MARK:
                        break
                    value += key_values[to_unsigned(code_point)]
                    key += key_values[to_unsigned(code_point)]
                    offset += size
                    second_last, last, code_point, size = (
                        last,
                        code_point,
                        next_code_point,
                        next_size,
                    )
                value = mix_bits(value)

            else:  # a character between words
                last = 0
                kind_counts[row, kind] += 1
                if kind == NEWLINE:
                    line_keys[line] = mix_bits(line_key)
                    line_key = to_unsigned(0)
                    line += 1
                    line_starts[line] = offset - row_start
                    line_word_offsets[line] = word
                elif kind != SPACE and value != 0:
                    key = key * multiplier + value
                    line_key = line_key * multiplier + value
                continue

            if word == len(word_hashes):
                return False
            line_key = line_key * multiplier + value
            word_hashes[to_unsigned(word)] = value
            word_starts[to_unsigned(word)] = start - row_start
            word_sizes[to_unsigned(word)] = min(offset - start, MAX_WORD_SIZE)
            word_scripts[to_unsigned(word)] = script
            word += 1
            # Fast path: a space follows most words.
            if offset < end and data[to_unsigned(offset)] == 0x20:
                kind_counts[row, SPACE] += 1
                last = 0
                offset += 1

        keys[row] = mix_bits(key)
        line_keys[line] = mix_bits(line_key)
        line += 1
        line_word_offsets[line] = word_offsets[row + 1] = word
        line_offsets[row + 1] = line
    return True
