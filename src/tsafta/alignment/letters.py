"""Script-independent tables of each letter's length, base form and consonant class."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.text.characters import CODE_POINT_COUNT, MARK, load_character_table

LATIN_LETTER_WEIGHT = 4
# Scripts in which one character represents a syllable or a word.
SCRIPT_WEIGHTS = {"Ethi": 7, "Hang": 9, "Hani": 13, "Hira": 6, "Kana": 6, "Cans": 7, "Yiii": 10}
# As in Soundex: consonants that replace each other when a name is spelled in another language.
CONSONANT_CLASSES = ("BPFV", "CKQGJ", "DT", "L", "M", "N", "R", "SZX")
ALPHABETS_END = 0x2000  # only code points below it get a consonant class

_CLASS_BY_LETTER = {
    letter: class_id for class_id, letters in enumerate(CONSONANT_CLASSES, 1) for letter in letters
}
# Most Unicode names start with the letter's sound (KAPPA, BEH, KO KAI); some with a vowel (EL, ER).
_SOUND_PATTERN = re.compile(r"(?:LETTER|SYLLABLE|CHARACTER) (?:FINAL )?(?:E(?=.\b))?(.)")


class LetterTables(NamedTuple):
    """Lookup tables, indexed by code point.

    Attributes:
        weights: The contribution to a text's length. 0 for marks, which writers often omit.
        base_letters: The lowercase letter without diacritics. 0 for a mark.
        consonant_classes: The 1-based index in `CONSONANT_CLASSES`, or 0.
    """

    weights: Array
    base_letters: Array
    consonant_classes: Array


@cache
def build_letter_weights() -> Array:
    """Build `LetterTables.weights` alone."""
    table = load_character_table()
    script_weights = [SCRIPT_WEIGHTS.get(name, LATIN_LETTER_WEIGHT) for name in table.script_names]
    return np.array(script_weights, np.uint8)[table.scripts] * (table.kinds != MARK)


@cache
def build_letter_tables() -> LetterTables:
    """Build all tables, once for each process."""
    table = load_character_table()
    base_letters = np.arange(CODE_POINT_COUNT, dtype=np.uint32)
    base_letters[table.folded[:, 0]] = table.folded[:, 1]
    base_letters[table.kinds == MARK] = 0
    consonant_classes = np.zeros(CODE_POINT_COUNT, np.uint8)
    for code_point in np.flatnonzero(table.scripts[:ALPHABETS_END]).tolist():
        if match := _SOUND_PATTERN.search(unicodedata.name(chr(code_point), "")):
            consonant_classes[code_point] = _CLASS_BY_LETTER.get(match[1], 0)
    return LetterTables(build_letter_weights(), base_letters, consonant_classes)
