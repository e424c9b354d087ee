"""Rabin-Karp search for the passages of some texts inside other texts.

Only letters and digits are compared, folded as in a text key. Spaces, punctuation and line breaks
are ignored, because a test set may be tokenized, and Thai may have spaces anywhere.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices
from tsafta.arrow.strings import get_buffers
from tsafta.dedup.arrays import sort_unique
from tsafta.native.dtypes import Array, BoolArray, ByteArray, HashArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text.characters import MARK, UNSPACED, Folding, build_key_table, load_character_table
from tsafta.text.tokenizer import MULTIPLIER, scan_texts
from tsafta.text.variants import fold_variants

LETTERS_PER_WORD = 5  # in a language with long words, this many letters count as one word
PREFIX_LENGTH = 12  # the letters by which a passage is looked up, and its minimum length
MAX_PASSAGE_LENGTH = 255  # in letters
LENGTH_MASK = np.uint64(MAX_PASSAGE_LENGTH)
POWERS = np.array([pow(MULTIPLIER, n, 1 << 64) for n in range(MAX_PASSAGE_LENGTH + 1)], np.uint64)
FILTER_BITS = 23  # a bitmap of 1 MB rejects nearly every prefix


class _Letters(NamedTuple):
    """One item before each letter of a text, and one at its end."""

    hashes: HashArray  # the rolling hash of the preceding letters
    positions: Array  # in bytes from the start of the text
    is_word_start: BoolArray


class PassageIndex(NamedTuple):
    """Two sorted sets.

    Attributes:
        prefix_keys: The hash of each passage's prefix, with the passage's length in the low byte.
        hashes: The hash of each passage.
    """

    prefix_keys: HashArray
    hashes: HashArray

    @classmethod
    def from_texts(
        cls, texts: pa.LargeStringArray, folding: Folding, run_words: int, min_words: int
    ) -> "PassageIndex":
        """Index every n-gram of `run_words` words, and each shorter text of `min_words` words."""
        texts = fold_variants(texts).texts
        letter_offsets, letters = _extract_letters(texts, folding)
        scan, text_starts = scan_texts(texts, folding), get_buffers(texts)[1]
        rows, letter_rows = get_row_indices(scan.word_offsets), get_row_indices(letter_offsets)
        # Map each word to its range of letters. Adding the row index separates the end of one text
        # from the start of the next.
        positions = letters.positions + text_starts[letter_rows] + letter_rows
        starts = np.searchsorted(positions, scan.word_starts + text_starts[rows] + rows)
        ends = np.minimum(np.append(starts[1:], len(positions)), letter_offsets[rows + 1] - 1)
        word_indices, final_words = np.arange(len(rows)), scan.word_offsets[rows + 1] - 1

        def find_last_words(word_count: int) -> IndexArray:
            """Return the last word of the n-gram that starts at each word."""
            limit_by_letters = np.searchsorted(ends, starts + word_count * LETTERS_PER_WORD)
            return np.minimum(word_indices + word_count - 1, limit_by_letters)

        last_words, is_first = find_last_words(run_words), word_indices == scan.word_offsets[rows]
        is_passage = last_words <= final_words
        is_passage |= is_first & (find_last_words(min_words) <= final_words)
        lengths = np.minimum(ends[np.minimum(last_words, final_words)] - starts, MAX_PASSAGE_LENGTH)
        is_passage &= lengths >= PREFIX_LENGTH
        starts, lengths = starts[is_passage], lengths[is_passage]

        def hash_letters(counts: Array | int) -> HashArray:
            return letters.hashes[starts + counts] - letters.hashes[starts] * POWERS[counts]

        prefix_keys = hash_letters(PREFIX_LENGTH) * np.uint64(MULTIPLIER) & ~LENGTH_MASK
        prefix_keys |= lengths.astype(np.uint64)
        return cls(sort_unique(prefix_keys), sort_unique(hash_letters(lengths)))

    @classmethod
    def merge_indexes(cls, indexes: "list[PassageIndex]") -> "PassageIndex":
        """Return the union of `indexes`."""
        return cls(*(sort_unique(np.concatenate(arrays)) for arrays in zip(*indexes, strict=True)))

    def find_passages(
        self, texts: pa.LargeStringArray, folding: Folding
    ) -> tuple[HashArray, IndexArray]:
        """Search `texts` for the indexed passages.

        Returns:
            The result of `compute_letter_keys`, and the byte range of each text's first passage.
            The range is (0, 0) for a text without one.
        """
        folded = fold_variants(texts)
        data, offsets = get_buffers(folded.texts)
        keys, spans = np.empty(len(texts), np.uint64), np.zeros((len(texts), 2), np.int64)
        prefix_filter = np.zeros(1 << FILTER_BITS, bool)
        prefix_filter[self.prefix_keys >> np.uint64(64 - FILTER_BITS)] = True
        bitmap = np.packbits(prefix_filter, bitorder="little")
        letters = _allocate_letters(int(np.diff(offsets).max(initial=0)) + 1)
        kinds, key_table = load_character_table().kinds, build_key_table(folding)
        _search_texts(data, offsets, kinds, key_table, bitmap, self, POWERS, letters, keys, spans)
        for bounds in spans.T:
            bounds[folded.rows] = folded.restore_offsets(folded.rows, bounds[folded.rows])
        return keys, spans


def compute_letter_keys(texts: pa.LargeStringArray, folding: Folding) -> HashArray:
    """Hash the letters and digits of each text. The key is 0 for a text without any."""
    empty = np.empty(0, np.uint64)
    return PassageIndex(empty, empty).find_passages(texts, folding)[0]


def _extract_letters(texts: pa.LargeStringArray, folding: Folding) -> tuple[OffsetArray, _Letters]:
    data, offsets = get_buffers(texts)
    letter_offsets = np.zeros(len(offsets), np.int64)
    letters = _allocate_letters(offsets[-1] - offsets[0] + len(texts))
    kinds, key_table = load_character_table().kinds, build_key_table(folding)
    _hash_texts(data, offsets, kinds, key_table, letter_offsets, letters)
    return letter_offsets, _Letters._make(array[: letter_offsets[-1]] for array in letters)


def _allocate_letters(size: int) -> _Letters:
    return _Letters(np.empty(size, np.uint64), np.empty(size, np.int32), np.empty(size, bool))


@compile_helper
def _hash_text(
    text: ByteArray, kinds: Array, key_table: Array, letters: _Letters, start: int
) -> int:
    """Write one text to `letters` from the index `start`, and return the index of its end item."""
    hashes, positions, is_word_start = letters
    position, index = 0, start
    hashes[start] = rolling_hash = to_unsigned(0)
    follows_boundary = True
    while position < len(text):
        code_point, size = decode_code_point(text, position)
        kind = kinds[to_unsigned(code_point)]
        value = to_unsigned(key_table[to_unsigned(code_point)])
        if kind > UNSPACED:
            follows_boundary = True
        elif kind != MARK and value:
            positions[to_unsigned(index)] = position
            is_word_start[to_unsigned(index)] = follows_boundary or kind == UNSPACED
            follows_boundary = kind == UNSPACED
            index += 1
            rolling_hash = rolling_hash * to_unsigned(MULTIPLIER) + value
            hashes[to_unsigned(index)] = rolling_hash
        elif index > start:  # a mark modifies the preceding letter
            hashes[to_unsigned(index)] = rolling_hash = rolling_hash + value
        position += size
    positions[index], is_word_start[index] = position, False
    return index


@compile_kernel
def _hash_texts(
    data: ByteArray,
    offsets: OffsetArray,
    kinds: Array,
    key_table: Array,
    letter_offsets: OffsetArray,
    letters: _Letters,
) -> None:
    for row in range(len(offsets) - 1):
        text, start = data[offsets[row] : offsets[row + 1]], letter_offsets[row]
        letter_offsets[row + 1] = 1 + _hash_text(text, kinds, key_table, letters, start)


@compile_helper
def _find_lower_bound(sorted_values: HashArray, value: int) -> int:
    low, high = 0, len(sorted_values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if sorted_values[middle] < value else (low, middle)
    return low


@compile_kernel
def _search_texts(
    data: ByteArray,
    offsets: OffsetArray,
    kinds: Array,
    key_table: Array,
    bitmap: ByteArray,
    index: PassageIndex,
    powers: HashArray,
    letters: _Letters,
    keys: HashArray,
    spans: IndexArray,
) -> None:
    """At each word start, test the prefix against `bitmap`, then try each indexed length."""
    prefix_keys, passage_hashes = index
    hashes, positions, is_word_start = letters
    for row in range(len(keys)):
        count = _hash_text(data[offsets[row] : offsets[row + 1]], kinds, key_table, letters, 0)
        keys[row] = mix_bits(hashes[count])
        for start in range(count - PREFIX_LENGTH + 1 if len(prefix_keys) else 0):
            start_hash = hashes[to_unsigned(start)]
            prefix = hashes[to_unsigned(start + PREFIX_LENGTH)] - start_hash * powers[PREFIX_LENGTH]
            prefix = prefix * to_unsigned(MULTIPLIER) & ~LENGTH_MASK
            bit = prefix >> to_unsigned(64 - FILTER_BITS)
            filter_bits = bitmap[bit >> to_unsigned(3)] >> (bit & to_unsigned(7))
            if not filter_bits & is_word_start[to_unsigned(start)]:
                continue
            for entry in range(_find_lower_bound(prefix_keys, prefix), len(prefix_keys)):
                length = prefix_keys[entry] - prefix
                if length > to_unsigned(min(MAX_PASSAGE_LENGTH, count - start)):
                    break
                end = to_unsigned(start) + length
                passage_hash = hashes[end] - start_hash * powers[length]
                match = _find_lower_bound(passage_hashes, passage_hash)
                if match < len(passage_hashes) and passage_hashes[match] == passage_hash:
                    spans[row, 0], spans[row, 1] = positions[start], positions[end]
            if spans[row, 1]:
                break
