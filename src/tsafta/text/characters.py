"""Character classes, and the folding of equivalent characters in comparison keys.

The tables are stored (`scripts/build_characters.py`), so results do not depend on the Unicode
version of the Python interpreter.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array

CODE_POINT_COUNT = 0x110000

# Character kinds. The first three form the words of scripts with spaces.
LETTER = 0
DIGIT = 1
MARK = 2  # combining marks, and invisible characters, which add nothing to a key
UNSPACED = 3  # a letter of a script that is written without spaces between words
APOSTROPHE = 4  # part of a word when it is between two letters
SPACE = 5
NEWLINE = 6
STOP = 7  # ends a sentence
PUNCTUATION = 8
SEPARATOR = 9  # separates menu items or table cells
CODE = 10  # common in programs, rare in prose
EMOJI = 11
SYMBOL = 12
KINDS = 13

# Pairs of a character and its replacement in a comparison key; "" deletes the character.
Folding = tuple[tuple[str, str], ...]


class CharacterTable(NamedTuple):
    """Character properties. `kinds` and `scripts` are indexed by code point."""

    kinds: Array
    scripts: Array  # index into `script_names`; 0 for digits, marks and punctuation
    script_names: tuple[str, ...]  # ISO 15924 codes
    folded: Array  # rows of (code point, its lower-case base, up to three marks), 0-padded


@cache
def load_character_table() -> CharacterTable:
    """Load the stored character properties."""
    with (files("tsafta.text") / "data/characters.npz").open("rb") as file, np.load(file) as stored:
        names = tuple(stored["script_names"].tolist())
        return CharacterTable(stored["kinds"], stored["scripts"], names, stored["folded"])


@cache
def build_key_table(folding: Folding = ()) -> Array:
    """Map each code point to a pseudo-random value that equivalent characters share.

    The value of a precomposed letter is the sum of the values of its base and its marks. Hashes add
    a mark's value to the preceding letter, so NFC, NFD and any order of marks give the same hash
    without normalization. Letter case, apostrophe styles and invisible characters are always
    folded. The exception is İ, which equals i only in NFC, the form that the `noise` step writes.

    Args:
        folding: Further equivalences, from a language profile.
    """
    values = np.arange(CODE_POINT_COUNT, dtype=np.uint32)
    for multiplier in (0x9E3779B1, 0x85EBCA6B):
        values *= np.uint32(multiplier)
        for plane in values.reshape(-1, 1 << 16):  # by plane, to avoid a full-size temporary
            plane ^= plane >> 15
    values >>= 2  # the sum with three marks must not overflow
    replacement_values = [
        values[ord(replacement)] if replacement else 0 for _, replacement in folding
    ]
    variants = [ord(variant) for variant, _ in folding]
    # Applied before the sums for variants within precomposed letters, and again after them for
    # precomposed letters that are variants themselves.
    values[variants] = replacement_values
    folded = load_character_table().folded
    values[folded[:, 0]] = values[folded[:, 1:]].sum(axis=1)
    values[variants] = [
        values[ord(replacement)] if replacement else 0 for _, replacement in folding
    ]
    return values
