"""Comparison keys that ignore punctuation, for near-duplicate pairs."""

from functools import cache

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array, ByteArray, HashArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text import characters
from tsafta.text.tokenizer import MULTIPLIER
from tsafta.text.variants import fold_variants

# Character roles.
SIGNIFICANT, COMBINING, IGNORED, DIGIT, PUNCTUATION = range(5)
MINUS_SIGN = ord("-")


def compute_near_keys(texts: pa.LargeStringArray, folding: characters.Folding) -> HashArray:
    """Like `Scan.keys`, but without punctuation, except question marks and that of numbers."""
    keys = np.empty(len(texts), np.uint64)
    data, offsets = get_buffers(fold_variants(texts).texts)
    _hash_texts(data, offsets, _build_roles(), characters.build_key_table(folding), keys)
    return keys


@cache
def _build_roles() -> ByteArray:
    roles_by_kind = np.full(characters.KINDS, SIGNIFICANT, np.uint8)
    roles_by_kind[characters.MARK], roles_by_kind[characters.DIGIT] = COMBINING, DIGIT
    roles_by_kind[[characters.SPACE, characters.NEWLINE]] = IGNORED
    roles_by_kind[[characters.APOSTROPHE, characters.STOP, characters.PUNCTUATION]] = PUNCTUATION
    roles = roles_by_kind[characters.load_character_table().kinds]
    roles[list(map(ord, "?؟？፧%#&@"))] = SIGNIFICANT
    return roles


@compile_kernel
def _hash_texts(
    data: ByteArray, offsets: OffsetArray, roles: ByteArray, values: Array, keys: HashArray
) -> None:
    for row in range(len(keys)):
        position, end = offsets[row], offsets[row + 1]
        key = separator = to_unsigned(0)
        digit_key = separator_key = to_unsigned(1)
        while position < end:
            code_point, size = decode_code_point(data, position)
            position += size
            role, value = roles[to_unsigned(code_point)], values[to_unsigned(code_point)]
            if role <= IGNORED:
                if key == digit_key and key != separator_key:  # "1 1" is not "11"
                    separator, separator_key = to_unsigned(1), key
                # Branchless, because spaces occur at unpredictable positions.
                is_new_letter = (role == SIGNIFICANT) & (value != 0)
                key *= to_unsigned(MULTIPLIER) if is_new_letter else to_unsigned(1)
                key += to_unsigned(value) * to_unsigned(role != IGNORED)
            elif role == DIGIT:
                # An unchanged key means that only spaces and punctuation came between.
                key += separator if key == separator_key else to_unsigned(0)
                key = digit_key = key * to_unsigned(MULTIPLIER) + to_unsigned(value)
            elif key == digit_key or code_point == MINUS_SIGN:
                separator, separator_key = to_unsigned(value), key
        keys[row] = mix_bits(key)
