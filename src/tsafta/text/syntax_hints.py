"""A prefilter for protected spans and markup residue: one SIMD pass over the byte pairs."""

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import ByteArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned

# The bits of a hint. Each has false positives, but no false negatives.
CODE_HINT = 1  # code, a formula or a reasoning tag
INDENTATION_HINT = 2
RESIDUE_HINT = 4

BACKTICK, DOLLAR, BACKSLASH, TILDE, SLASH = b"`$\\~/"
NEWLINE, SPACE, ESCAPE, LESS, BRACKET, BRACE, EQUALS, QUOTE = b'\n \x1b<[{="'
UNDERSCORE, LETTER_X, DIGIT_0 = b"_x0"


def find_code_hints(texts: pa.LargeStringArray) -> ByteArray:
    """Return `CODE_HINT` or 0 for each text. It is faster than `find_syntax_hints`."""
    hints = np.zeros(len(texts), np.uint8)
    _scan_byte_pairs(*get_buffers(texts), False, hints)
    return hints


def find_syntax_hints(texts: pa.LargeStringArray) -> ByteArray:
    """Return the union of the hint bits of each text."""
    hints = np.zeros(len(texts), np.uint8)
    _scan_byte_pairs(*get_buffers(texts), True, hints)
    return hints


@compile_kernel
def _scan_byte_pairs(
    data: ByteArray, offsets: OffsetArray, finds_all: bool, hints: ByteArray
) -> None:
    """Both loops are branch-free OR reductions, so that LLVM vectorizes them."""
    for row in range(len(hints)):
        has_code = has_indentation = has_residue = False
        for offset in range(offsets[row], offsets[row + 1] - 1):
            first, second = data[to_unsigned(offset)], data[to_unsigned(offset + 1)]
            has_code |= (
                (first == BACKTICK)
                | (first == DOLLAR)
                | (first == BACKSLASH)
                | ((first == TILDE) & (second == TILDE))
                | ((first == LESS) & (second == SLASH))
            )
        for offset in range(offsets[row], offsets[row + 1] - 1 if finds_all else 0):
            first, second = data[to_unsigned(offset)], data[to_unsigned(offset + 1)]
            has_indentation |= (first == NEWLINE) & (second <= SPACE) & (second != NEWLINE)
            has_residue |= (
                (first == ESCAPE)
                | ((first == BRACKET) & ((second == BRACKET) | (second == SLASH)))
                | ((first == BRACE) & ((second == BRACE) | (second == BACKSLASH)))
                | ((first == EQUALS) & (second == QUOTE))
                | ((first == UNDERSCORE) & (second == LETTER_X))
                | (((first == LESS) | (first == BRACKET)) & (second == DIGIT_0))
            )
        hints[row] = (
            CODE_HINT * has_code + INDENTATION_HINT * has_indentation + RESIDUE_HINT * has_residue
        )
