"""Compile the folding rules in `data/variants.toml` into lookup tables."""

import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.native.dtypes import Array, BoolArray, ByteArray, OffsetArray
from tsafta.text.characters import load_character_table

TWO_BYTE_END = 0x800  # homoglyphs are below this code point
# The first UTF-8 bytes of Latin letters, and of Greek and Cyrillic letters.
ASCII_LETTER_BYTES = [*range(0x41, 0x5B), *range(0x61, 0x7B)]
LATIN_LEAD_BYTES = [*range(0xC3, 0xCA)]
GREEK_CYRILLIC_LEAD_BYTES = [*range(0xCD, 0xD5)]


class VariantTables(NamedTuple):
    """The rules, in the form that `variants._find_variants` reads.

    A rule replaces a sequence of characters. It is looked up by its anchor, the highest code point
    in that sequence. Rules are sorted by anchor, and the homoglyphs follow them.
    """

    byte_pairs: BoolArray  # for `find_byte_pair`: a pair in each anchor and each change of script
    first_rules: Array  # by code point: the first rule with that anchor, or -1
    anchors: Array  # by rule, with a sentinel at the end
    anchor_offsets: Array  # by rule: the byte offset of the anchor within the sequence
    sequence_data: ByteArray
    sequence_offsets: OffsetArray
    homoglyph_rules: Array  # [target script, code point]: the index of the replacement, or -1
    homoglyph_scripts: Array  # by target script: its index in `CharacterTable.script_names`
    kinds: Array
    scripts: Array


def get_homoglyphs(script: str) -> dict[str, str]:
    """Return the letters of other scripts that imitate one of `script`, each with that letter."""
    return {pair[0]: pair[1] for pair in _load_rules()["homoglyphs"][script].split()}


@cache
def build_variant_tables() -> tuple[VariantTables, pa.LargeStringArray]:
    """Return the lookup tables, and the replacement of each rule."""
    characters, replacement_by_sequence = load_character_table(), _list_sequences()
    sequences = sorted(replacement_by_sequence, key=max)
    replacements = [replacement_by_sequence[sequence] for sequence in sequences]
    anchors = np.array([ord(max(sequence)) for sequence in sequences], np.int32)
    first_rules = np.full(anchors[-1] + 1, -1, np.int16)
    first_rules[anchors] = np.searchsorted(anchors, anchors)
    anchor_offsets = [len(sequence.partition(max(sequence))[0].encode()) for sequence in sequences]

    scripts = list(_load_rules()["homoglyphs"])
    homoglyph_rules = np.full((len(scripts), TWO_BYTE_END), -1, np.int16)
    for rules, script in zip(homoglyph_rules, scripts, strict=True):
        for homoglyph, letter in get_homoglyphs(script).items():
            rules[ord(homoglyph)] = len(replacements)
            replacements.append(letter)
    tables = VariantTables(
        _build_byte_pairs(anchors.tolist()),
        first_rules,
        np.append(anchors, np.int32(-1)),
        np.array(anchor_offsets, np.int64),
        *get_buffers(to_large_string(sequences)),
        homoglyph_rules,
        np.array([characters.script_names.index(script) for script in scripts], np.uint8),
        characters.kinds,
        characters.scripts,
    )
    return tables, to_large_string(replacements)


@cache
def _load_rules() -> dict[str, Any]:
    return tomllib.loads((files("tsafta.text") / "data/variants.toml").read_text("utf-8"))


def _list_sequences() -> dict[str, str]:
    replacements = {}
    for first, last in _load_rules()["compatibility_ranges"]:
        for letter in filter(str.isalpha, map(chr, range(first, last + 1))):
            # The isolated form of a vowel mark starts with a space. A ligature of several words
            # does not fold, because those words would have no offsets in the stored text.
            replacement = unicodedata.normalize("NFKC", letter).lstrip()
            if replacement != letter and " " not in replacement:
                replacements[letter] = replacement
    for sequences in _load_rules()["sequences"].values():
        replacements |= sequences
    return replacements


def _build_byte_pairs(anchors: list[int]) -> BoolArray:
    table = np.zeros((256, 256), bool)
    for anchor in anchors:
        # The letters of an alphabet share their leading bytes; the compatibility blocks do not
        # share theirs with any alphabet.
        utf8 = chr(anchor).encode()
        first, second = utf8[-2:] if anchor < 0xF000 else utf8[:2]
        table[first, second] = True
    table[np.ix_(ASCII_LETTER_BYTES, GREEK_CYRILLIC_LEAD_BYTES)] = True
    table[0x80:0xC0, ASCII_LETTER_BYTES] = True
    # A non-ASCII homoglyph may have no ASCII neighbour, as in Chuvash.
    for script in _load_rules()["homoglyphs"]:
        for homoglyph in get_homoglyphs(script):
            utf8 = homoglyph.encode()
            if utf8[0] in LATIN_LEAD_BYTES:
                table[utf8[0], utf8[1]] = True
    table[np.ix_(LATIN_LEAD_BYTES[3:], range(0x80, 0xC0))] = True  # such as ɔ next to ε
    return table.ravel("F")
