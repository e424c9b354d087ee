"""Fold the spelling variants of a word into one form: Zwiiiin and zwin, أنا and انا.

Stored models depend on this folding, so a change needs a new model format.
"""

from functools import cache

import icu
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.native.dtypes import Array, ByteArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import copy_bytes, decode_code_point
from tsafta.text.characters import CODE_POINT_COUNT

VOWEL_MARKS = "".join(map(chr, [*range(0x64B, 0x653), 0x670, 0x640]))  # and the tatweel
# Letters that informal Arabic uses interchangeably, and the letter that each folds to.
LETTER_VARIANTS = {"أإآٱ": "ا", "ىی": "ي", "ة": "ه", "ک": "ك", "ڭݣ": "گ", VOWEL_MARKS: ""}
FOLDING = tuple(
    (variant, replacement)
    for variants, replacement in LETTER_VARIANTS.items()
    for variant in variants
)
# Numbers, laughter and fragments of links are the same in every language.
NEUTRAL_PATTERN = r"^(?:\pN*|https?|rt|url|(?:[hx]+[aei]?){2,}|[هخ]+)$"
# The action for a code point. A larger value is a replacement, which takes two bytes in UTF-8.
KEEP, KEEP_DIGIT, DELETE = range(3)
LETTER_H, LETTER_W = b"hw"  # `hhh` and `www` are neutral, but `h` and `w` are words


def fold_words(words: pa.LargeStringArray) -> pa.LargeStringArray:
    """Return the form of each word. It is empty for a word that is neutral between languages."""
    data, offsets = get_buffers(pc.utf8_lower(pc.utf8_normalize(words, "NFKC")))
    output, output_offsets = np.empty(len(data), np.uint8), np.zeros(len(offsets), np.int64)
    _fold_characters(data, offsets, _build_action_table(), output, output_offsets)
    forms = from_buffers(output, output_offsets)
    return pc.if_else(pc.match_substring_regex(forms, NEUTRAL_PATTERN), "", forms)


@cache
def _build_action_table() -> Array:
    actions = np.full(CODE_POINT_COUNT, KEEP, np.uint16)
    for pattern, action in (("[:Nd:]", KEEP_DIGIT), ("[:Cf:]", DELETE)):
        actions[[ord(character) for character in icu.UnicodeSet(pattern)]] = action
    for variant, replacement in FOLDING:
        actions[ord(variant)] = ord(replacement) if replacement else DELETE
    return actions


@compile_kernel
def _fold_characters(
    data: ByteArray,
    offsets: OffsetArray,
    actions: Array,
    output: ByteArray,
    output_offsets: OffsetArray,
) -> None:
    """Apply `actions` by table lookup, and collapse three or more equal letters into one."""
    size = 0
    for row in range(len(offsets) - 1):
        offset, word_start, previous, repeat_count = offsets[row], size, -1, 0
        while offset < offsets[row + 1]:
            code_point, length = decode_code_point(data, offset)
            action = to_signed(actions[to_unsigned(code_point)])
            offset += length
            if action == DELETE:
                continue
            code_point = action if action > DELETE else code_point
            is_repeat = code_point == previous and action != KEEP_DIGIT
            repeat_count = repeat_count + 1 if is_repeat else 0
            previous = code_point
            if repeat_count > 1:
                size -= length * (repeat_count == 2)  # the third letter also removes the second
            elif action > DELETE:
                output[size], output[size + 1] = 0xC0 | code_point >> 6, 0x80 | code_point & 0x3F
                size += 2
            else:
                size += copy_bytes(data, offset - length, output, size, length)
        is_laughter = previous == LETTER_H and repeat_count > 1
        is_www = previous == LETTER_W and repeat_count == 2
        if size == word_start + 1 and (is_laughter or is_www):
            size = word_start
        output_offsets[row + 1] = size
