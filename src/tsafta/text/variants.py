"""Fold the encoding variants of a script, before texts are hashed.

Presentation forms, ligatures, split vowels and homoglyphs become their usual encoding. The rules
are in `data/variants.toml`. Equivalences between single characters are in `characters.py`.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.native.dtypes import Array, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, find_byte_pair
from tsafta.text.characters import MARK
from tsafta.text.snippets import find_rows_at, replace_snippets
from tsafta.text.variant_tables import TWO_BYTE_END, VariantTables, build_variant_tables

INITIAL_CAPACITY = 4096  # variants


class FoldedTexts(NamedTuple):
    """A folded column, with the mapping from its byte offsets to those of the original.

    Attributes:
        texts: The folded column. It is the original one if that has no variants.
        rows: The indices of the texts that changed, in ascending order.
        replacement_ends: 0, then the end of each replacement in the data of `texts`.
        shifts: For each of `replacement_ends`, the original size minus the folded size up to it.
    """

    texts: pa.LargeStringArray
    rows: IndexArray
    replacement_ends: OffsetArray
    shifts: OffsetArray

    def restore_offsets(self, rows: IndexArray, offsets: Array) -> IndexArray:
        """Convert byte `offsets` within the folded texts `rows` to offsets in the originals."""
        row_starts = get_buffers(self.texts)[1][rows]
        positions = [row_starts, row_starts + offsets]
        shifts = self.shifts[np.searchsorted(self.replacement_ends, positions, "right") - 1]
        return offsets + shifts[1] - shifts[0]


def fold_variants(texts: pa.LargeStringArray) -> FoldedTexts:
    """Replace each variant in `texts` by its usual encoding."""
    variants = find_variants(texts)
    if not len(variants):
        return FoldedTexts(texts, np.zeros(0, np.int64), *np.zeros((2, 1), np.int64))
    starts, ends, rules = variants.T
    replacements = build_variant_tables()[1].take(rules)
    shifts = compute_offsets(ends - starts - np.diff(get_buffers(replacements)[1]))
    return FoldedTexts(
        replace_snippets(texts, variants[:, :2].ravel(), replacements),
        np.unique(find_rows_at(texts, starts)),
        np.append(0, ends - get_buffers(texts)[1][0] - shifts[1:]),
        shifts,
    )


def find_mixed_script_rows(texts: pa.LargeStringArray) -> IndexArray:
    """Return the ascending indices of the texts that have a homoglyph in a mixed-script word."""
    starts, _, rules = find_variants(texts).T
    is_homoglyph = rules >= len(build_variant_tables()[0].anchor_offsets)
    return np.unique(find_rows_at(texts, starts[is_homoglyph]))


def fold_words(data: ByteArray, starts: Array, sizes: Array) -> tuple[ByteArray, Array, Array]:
    """Fold the words with these byte offsets and sizes in the UTF-8 `data`.

    Returns:
        New read-only data, and the int64 offsets and sizes of the folded words in it.
    """
    offsets = compute_offsets(sizes)
    indices = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
    data, offsets = get_buffers(fold_variants(from_buffers(data[indices], offsets)).texts)
    return data, offsets[:-1].copy(), np.diff(offsets)


def find_variants(texts: pa.LargeStringArray) -> IndexArray:
    """Return a row for each variant: its start and end in the column's data, and its rule."""
    capacity = INITIAL_CAPACITY
    while True:
        variants = np.empty((capacity, 3), np.int64)
        count = _find_variants(*get_buffers(texts), build_variant_tables()[0], variants)
        if count <= capacity:
            return variants[:count]
        capacity = count


@compile_helper
def _append_variant(variants: IndexArray, count: int, start: int, end: int, rule: int) -> int:
    if count < len(variants):
        variants[count, 0], variants[count, 1], variants[count, 2] = start, end, rule
    return count + 1


@compile_helper
def _find_character_start(data: ByteArray, offset: int) -> int:
    while offset > 0 and data[to_unsigned(offset)] & 0xC0 == 0x80:
        offset -= 1
    return offset


@compile_helper
def _match_sequence(
    data: ByteArray, start: int, end: int, sequence_data: ByteArray, first: int, last: int
) -> bool:
    """Return whether `data[start:end]` starts with `sequence_data[first:last]`."""
    size = 0
    while first + size < last and start + size < end:
        if data[start + size] != sequence_data[first + size]:
            break
        size += 1
    return first + size == last


@compile_helper
def _find_word(data: ByteArray, offset: int, start: int, end: int, kinds: Array) -> tuple[int, int]:
    """Return the bounds of the letters, digits and marks around `offset`, within `start:end`."""
    word_start = word_end = offset
    while word_start > start:
        previous = _find_character_start(data, word_start - 1)
        if kinds[decode_code_point(data, previous)[0]] > MARK:
            break
        word_start = previous
    while word_end < end:
        code_point, size = decode_code_point(data, word_end)
        if kinds[code_point] > MARK:
            break
        word_end += size
    return word_start, word_end


@compile_helper
def _append_homoglyphs(
    data: ByteArray, start: int, end: int, tables: VariantTables, variants: IndexArray, count: int
) -> int:
    """Append the homoglyphs of the word `data[start:end]`, if they are its only foreign letters."""
    for target in range(len(tables.homoglyph_scripts)):
        offset, new_count, has_native_letter = start, count, False
        while offset < end:
            code_point, size = decode_code_point(data, offset)
            script = tables.scripts[code_point]
            if script == tables.homoglyph_scripts[target]:
                has_native_letter = True
            elif script:
                rule = tables.homoglyph_rules[target, min(code_point, TWO_BYTE_END - 1)]
                if rule < 0:
                    break
                new_count = _append_variant(variants, new_count, offset, offset + size, rule)
            offset += size
        if offset == end and has_native_letter:
            return new_count
    return count


@compile_kernel
def _find_variants(
    data: ByteArray, offsets: OffsetArray, tables: VariantTables, variants: IndexArray
) -> int:
    """Skip to candidate byte pairs, and verify each. Return the count, even above the capacity."""
    byte_pairs, first_rules, anchors, anchor_offsets, sequence_data, sequence_offsets = tables[:6]
    kinds, scripts = tables.kinds, tables.scripts
    count = 0
    for row in range(len(offsets) - 1):
        offset = checked_end = offsets[row]  # the variants before `checked_end` are final
        end = offsets[row + 1]
        while True:
            offset = find_byte_pair(data, offset, end, byte_pairs)
            if offset + 1 >= end:
                break
            start = _find_character_start(data, offset)
            code_point, size = decode_code_point(data, start)
            offset = start + size
            rule = first_rules[code_point] if code_point < len(first_rules) else -1
            if rule >= 0:
                while anchors[rule] == code_point:
                    first, last = sequence_offsets[rule], sequence_offsets[rule + 1]
                    match_start = start - anchor_offsets[rule]
                    if match_start >= checked_end and _match_sequence(
                        data, match_start, end, sequence_data, first, last
                    ):
                        offset = checked_end = match_start + last - first
                        count = _append_variant(variants, count, match_start, offset, rule)
                        break
                    rule += 1
            elif scripts[code_point] and code_point < TWO_BYTE_END:
                script = scripts[code_point]
                before = after = script
                if offset < end:
                    after = scripts[decode_code_point(data, offset)[0]]
                if start > checked_end:
                    previous = _find_character_start(data, start - 1)
                    before = scripts[decode_code_point(data, previous)[0]]
                if (after and after != script) or (before and before != script):
                    word_start, word_end = _find_word(data, start, checked_end, end, kinds)
                    count = _append_homoglyphs(data, word_start, word_end, tables, variants, count)
                    offset = checked_end = max(word_end, offset)
    return count
