"""The hashed features of a word: n-grams of its base letters, its marked letters, and the word.

Writers omit tone marks, hooks and apostrophes. So the n-grams ignore them, and a mark that is
present is a separate feature. Words with equal `Scan.word_hashes` have equal features.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from tsafta.languages.codes import COMPOUND_SCRIPTS
from tsafta.native.dtypes import Array, BoolArray, ByteArray, HashArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point, mix_bits
from tsafta.text.characters import APOSTROPHE, MARK, build_key_table, load_character_table
from tsafta.text.variants import fold_words

NGRAM_ORDER = 5
BOUNDARY_SYMBOL = 1  # pads the start and the end of a word
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
# In other scripts, marks are obligatory vowels, and are symbols of the n-grams like letters.
OPTIONAL_MARK_SCRIPTS = ("Latn", "Cyrl", "Grek", "Arab", "Hebr")
# Pairs of a letter that keyboards lack and the letter that is typed instead.
KEYBOARD_SUBSTITUTIONS = "ɓb ɗd ƙk ƴy ɛe ɔo ŋn ɖd ƒf ʋv ɩi ıi łl đd ħh қк ғг ҳх یي ىي کك ةه ەه"


class Features(NamedTuple):
    """The feature keys of words. A key of 0 means no feature.

    A word has one position for each symbol, and one for its end.

    Attributes:
        offsets: The positions of each word.
        ngram_keys: [position, n]: the n + 1 symbols that end at the position.
        mark_keys: [position]: the letter with its marks.
        word_keys: [word]: the sequence of its base letters.
        scripts: [word]: the script group of its first letter, or 0 for a number.
    """

    offsets: OffsetArray
    ngram_keys: HashArray
    mark_keys: HashArray
    word_keys: HashArray
    scripts: ByteArray


class _LookupTables(NamedTuple):
    # By code point.
    kinds: Array
    scripts: Array
    symbols: Array
    base_letters: Array
    # By script.
    script_groups: ByteArray
    has_optional_marks: BoolArray


def get_script_group(script: str) -> int:
    """Return the index of an ISO 15924 script. Chinese and Japanese scripts all map to `Hani`."""
    names = load_character_table().script_names
    first = COMPOUND_SCRIPTS.get(script, (script,))[0]
    return names.index("Hani" if first in COMPOUND_SCRIPTS["Jpan"] else first)


def extract_features(data: ByteArray, starts: Array, sizes: Array) -> Features:
    """Extract the features of the words with these byte offsets and sizes in the UTF-8 `data`."""
    data, starts, sizes = fold_words(data, starts, sizes)
    capacity = 2 * int(sizes.sum()) + len(sizes)
    features = Features(
        offsets=np.zeros(len(sizes) + 1, np.int64),
        ngram_keys=np.empty((capacity, NGRAM_ORDER), np.uint64),
        mark_keys=np.empty(capacity, np.uint64),
        word_keys=np.empty(len(sizes), np.uint64),
        scripts=np.zeros(len(sizes), np.uint8),
    )
    _hash_features(data, starts, sizes, _build_lookup_tables(), features)
    size = features.offsets[-1]
    return features._replace(
        ngram_keys=features.ngram_keys[:size], mark_keys=features.mark_keys[:size]
    )


@cache
def _build_lookup_tables() -> _LookupTables:
    table = load_character_table()
    base_letters = np.arange(table.folded[:, 0].max() + 1, dtype=np.int32)
    base_letters[table.folded[:, 0]] = table.folded[:, 1]
    substitutes = np.arange(len(base_letters), dtype=np.int32)
    for letter, substitute in map(tuple, KEYBOARD_SUBSTITUTIONS.split()):
        substitutes[ord(letter)] = ord(substitute)
    in_range = base_letters < len(substitutes)
    base_letters[in_range] = substitutes[base_letters[in_range]]
    return _LookupTables(
        table.kinds,
        table.scripts,
        build_key_table(),
        base_letters,
        np.array([get_script_group(name) for name in table.script_names], np.uint8),
        np.isin(table.script_names, OPTIONAL_MARK_SCRIPTS),
    )


@compile_helper
def _append_symbol(
    ngram_keys: HashArray, mark_keys: HashArray, position: int, word_start: int, symbol: int
) -> None:
    """Extend each n-gram that ends before `position` by `symbol`."""
    multiplier, no_key = to_unsigned(HASH_MULTIPLIER), to_unsigned(0)
    symbol_key = mix_bits(to_unsigned(symbol) * multiplier)
    ngram_keys[position, 0] = symbol_key
    mark_keys[position] = 0
    for n in range(1, NGRAM_ORDER):
        if position > word_start:
            prefix = ngram_keys[position - 1, n - 1]
        else:
            prefix = mix_bits(to_unsigned(BOUNDARY_SYMBOL) * multiplier) if n == 1 else no_key
        ngram_keys[position, n] = mix_bits(prefix * multiplier + symbol_key) if prefix else no_key


@compile_kernel
def _hash_features(
    data: ByteArray, starts: Array, sizes: Array, tables: _LookupTables, features: Features
) -> None:
    """Fill `features` with rolling hashes, one letter and its marks at a time."""
    kinds, scripts, symbols, base_letters, script_groups, has_optional_marks = tables
    offsets, ngram_keys, mark_keys, word_keys, word_scripts = features
    multiplier = to_unsigned(HASH_MULTIPLIER)
    position = 0
    for word in range(len(starts)):
        offset, word_start = starts[word], position
        end = offset + sizes[word]
        script = previous = repeat_count = 0
        word_key = to_unsigned(0)
        while offset < end:
            code_point, size = decode_code_point(data, offset)
            script = script or scripts[code_point]
            base = base_letters[code_point] if code_point < len(base_letters) else code_point
            letter, marked_letter = to_signed(symbols[base]), to_signed(symbols[code_point])
            offset += size
            while offset < end:
                code_point, size = decode_code_point(data, offset)
                if kinds[code_point] != MARK and kinds[code_point] != APOSTROPHE:
                    break
                marked_letter += to_signed(symbols[code_point])
                offset += size
            repeat_count = repeat_count + 1 if marked_letter == previous else 0
            previous = marked_letter
            if repeat_count > 1:  # "sooooo" becomes "soo"
                continue
            _append_symbol(ngram_keys, mark_keys, position, word_start, letter)
            word_key = word_key * multiplier + to_unsigned(letter)
            marks = marked_letter - letter
            if marks and not has_optional_marks[script]:
                position += 1
                _append_symbol(ngram_keys, mark_keys, position, word_start, marks)
                word_key = word_key * multiplier + to_unsigned(marks)
            elif marks:
                mark_key = to_unsigned(marked_letter) * multiplier + to_unsigned(1)
                mark_keys[position] = mix_bits(mark_key)
            position += 1
        _append_symbol(ngram_keys, mark_keys, position, word_start, to_signed(BOUNDARY_SYMBOL))
        position += 1
        offsets[word + 1] = position
        word_keys[word] = mix_bits(mix_bits(word_key) + multiplier)
        word_scripts[word] = script_groups[script]
