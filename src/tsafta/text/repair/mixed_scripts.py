"""Repair words that mix Latin and Cyrillic homoglyphs, as OCR, retyping and spam produce them.

A foreign name with a native suffix, such as "BBCга", also mixes scripts, and is not changed.
"""

import re
from collections import Counter
from functools import cache
from itertools import groupby
from typing import NamedTuple

from tsafta.text.variant_tables import get_homoglyphs

LATIN, CYRILLIC = "A-Za-zÀ-ÖØ-öø-ʯ", "Ѐ-ҁҊ-ԯ"
LATIN_LETTER, CYRILLIC_LETTER = re.compile(f"[{LATIN}]"), re.compile(f"[{CYRILLIC}]")
SCRIPT_CHANGE = re.compile(f"[{LATIN}][{CYRILLIC}]|[{CYRILLIC}][{LATIN}]")
# Group 1 is a word. The other alternatives skip URLs, addresses, handles and identifiers.
WORD = re.compile(
    r"(?<!\S)\S*?(?:://|www\.|[@_\\=])\S*"
    rf"|(?<!\w)([{LATIN}{CYRILLIC}\u0301]++)(?!\w)"
)
# A Latin name or acronym that is joined to a Cyrillic word or suffix.
JOINED_NAME = re.compile(
    f"(?:[A-Z][A-Za-z]{{2,}}|[A-Z]{{2}})[{CYRILLIC}]+|[{CYRILLIC}]+[A-Z][A-Za-z]+"
)
ACRONYM_OR_UNIT = re.compile("[A-Z]{3,}|[KMT][Bb]")
ROMAN_NUMERAL = re.compile("[IVXLCMІХСМ]+")
CYRILLIC_SUFFIX = re.compile(f"[{LATIN}]+([{CYRILLIC}]+)")

# Every Cyrillic alphabet has the letters that these imitate. Others need evidence in the text.
COMMON_HOMOGLYPHS = frozenset("aceopxyABCEHKMOPTX")
MIN_HOMOGLYPH_COUNT = 3  # that evidence for a lower-case i or j
# A text is densely damaged if this ratio of its words with Cyrillic letters mix scripts. Less
# similar letters, and words that have become wholly Latin, are then also repaired.
MIN_DAMAGED_RATIO = 0.3
MIN_DAMAGED_WORDS = 3
WEAK_HOMOGLYPHS = dict(zip("krbë", "кгьё", strict=True))
SMALL_CAPITALS = "BHMT"  # they also imitate lower-case letters, as H does н in "yчyH"
SENTENCE_START = re.compile(r"(?:^|[.!?:«“\"])\W*$")


def repair_mixed_scripts(text: str) -> str:
    """Write each word that mixes Latin and Cyrillic homoglyphs in one script."""
    if text.isascii() or not SCRIPT_CHANGE.search(text):
        return text
    lines = text.split("\n")
    words_by_line = {
        index: [match for match in WORD.finditer(line) if match[1]]
        for index, line in enumerate(lines)
        if not line.isascii() and SCRIPT_CHANGE.search(line)
    }
    text_words = [match[1] for matches in words_by_line.values() for match in matches]
    to_cyrillic = _select_homoglyphs(text, list(filter(SCRIPT_CHANGE.search, text_words)))
    text_damage = _measure_dense_damage(text_words, to_cyrillic)
    for index, matches in words_by_line.items():
        words = [match[1] for match in matches]
        if damage := text_damage or _measure_dense_damage(words, to_cyrillic):
            repairs = _repair_dense_damage(matches, to_cyrillic, damage)
        else:
            is_cyrillic_line = 2 * len(list(filter(CYRILLIC_LETTER.search, words))) > len(words)
            repairs = [_repair_word(word, to_cyrillic, is_cyrillic_line) for word in words]
        parts, end = [], 0
        for match, repair in zip(matches, repairs, strict=True):
            parts += [lines[index][end : match.start()], repair]
            end = match.end()
        lines[index] = "".join([*parts, lines[index][end:]])
    return "\n".join(lines)


class _DenseDamage(NamedTuple):
    """The substitutions that occur in the mixed-script words of a text."""

    homoglyphs: dict[str, str]
    small_capitals: frozenset[str]


@cache
def _load_homoglyphs() -> tuple[dict[str, str], dict[str, str]]:
    """Return the Cyrillic letter for each Latin homoglyph, and the reverse mapping."""
    to_cyrillic = get_homoglyphs("Cyrl")
    to_latin = {cyrillic: latin for latin, cyrillic in to_cyrillic.items() if latin.isascii()}
    return to_cyrillic, to_latin


def _select_homoglyphs(text: str, mixed_words: list[str]) -> dict[str, str]:
    """Return the homoglyphs whose Cyrillic letter is in the alphabet of `text`."""
    counts, to_cyrillic = Counter("".join(mixed_words)), _load_homoglyphs()[0]
    homoglyph_letters = "".join(
        word for word in mixed_words if _replace_letters(word, to_cyrillic, LATIN_LETTER)
    )
    alphabet = {
        to_cyrillic[latin]
        for latin in "ij"
        if homoglyph_letters.count(latin) >= MIN_HOMOGLYPH_COUNT
    }
    return {
        latin: cyrillic
        for latin, cyrillic in to_cyrillic.items()
        if latin in COMMON_HOMOGLYPHS
        or (counts[latin] and (cyrillic.lower() in alphabet or cyrillic.lower() in text))
    }


def _measure_dense_damage(words: list[str], to_cyrillic: dict[str, str]) -> _DenseDamage | None:
    """Return the substitutions in `words`, or None if too few of them are damaged."""
    mixed_words = list(filter(SCRIPT_CHANGE.search, words))
    if len(mixed_words) < MIN_DAMAGED_WORDS:
        return None
    homoglyphs = to_cyrillic | WEAK_HOMOGLYPHS
    damaged_words = [
        word
        for word in mixed_words
        if _replace_letters(word, homoglyphs, LATIN_LETTER) and not JOINED_NAME.fullmatch(word)
    ]
    cyrillic_count = len(list(filter(CYRILLIC_LETTER.search, words)))
    if len(damaged_words) < max(MIN_DAMAGED_WORDS, MIN_DAMAGED_RATIO * cyrillic_count):
        return None
    letters = set("".join(damaged_words))
    inner_letters = set("".join(word[1:] for word in damaged_words if not word.isupper()))
    small_capitals = frozenset(SMALL_CAPITALS)
    if inner_letters & small_capitals:  # only a conversion of every homoglyph produces them
        return _DenseDamage(homoglyphs, small_capitals)
    observed = {latin: homoglyphs[latin] for latin in letters & homoglyphs.keys()}
    return _DenseDamage(observed, frozenset())


def _repair_dense_damage(
    matches: list[re.Match[str]], to_cyrillic: dict[str, str], damage: _DenseDamage
) -> list[str]:
    """Return the repair of each word of a line."""
    repairs = []
    for has_cyrillic, group in groupby(
        matches, lambda match: bool(CYRILLIC_LETTER.search(match[1]))
    ):
        run = list(group)
        homoglyphs = to_cyrillic | damage.homoglyphs if has_cyrillic else damage.homoglyphs
        words = [_replace_letters(match[1], homoglyphs, LATIN_LETTER) for match in run]
        for match, repaired in zip(run, words, strict=True):
            word = match[1]
            if has_cyrillic and not (repaired and LATIN_LETTER.search(word)):
                repaired = _repair_word(word, to_cyrillic, is_cyrillic_line=True)
            # One word that cannot be Cyrillic shows that its neighbours are really Latin.
            elif not has_cyrillic and (not all(words) or ACRONYM_OR_UNIT.fullmatch(word)):
                repaired = word
            else:
                repaired = _restore_case(word, repaired)
                preceding = match.string[max(match.start() - 8, 0) : match.start()]
                is_lowercase = word[0] in damage.small_capitals and not repaired[1:].isupper()
                if is_lowercase and not SENTENCE_START.search(preceding):
                    repaired = repaired.lower()
            repairs.append(repaired)
    return repairs


def _repair_word(word: str, to_cyrillic: dict[str, str], is_cyrillic_line: bool) -> str:
    if not SCRIPT_CHANGE.search(word) or ROMAN_NUMERAL.fullmatch(word):
        return word
    cyrillic = _replace_letters(word, to_cyrillic, LATIN_LETTER)
    latin = _replace_letters(word, _load_homoglyphs()[1], CYRILLIC_LETTER)
    suffix = CYRILLIC_SUFFIX.fullmatch(word)
    if latin and not is_cyrillic_line:
        return word if suffix and len(suffix[1]) > 1 else latin
    if cyrillic:
        is_acronym = latin and word.isupper()  # it may be of either script
        return word if is_acronym or JOINED_NAME.fullmatch(word) else _restore_case(word, cyrillic)
    # In Cyrillic text, a word with few Latin letters is Cyrillic, even if it could be Latin.
    is_mostly_latin = 2 * len(LATIN_LETTER.findall(word)) > len(word)
    return latin if latin and is_mostly_latin and not suffix else word


def _replace_letters(word: str, replacements: dict[str, str], foreign: re.Pattern[str]) -> str:
    """Return `word` with `replacements`, or "" if a `foreign` letter remains."""
    repaired = "".join(map(replacements.get, word, word))
    return "" if foreign.search(repaired) else repaired


def _restore_case(word: str, repaired: str) -> str:
    """Lower-case the small capitals after the first letter, unless the word has real capitals."""
    if len(word) > 3 and re.sub("[ykb]", "", word).isupper() and re.search("[А-Я]", word[1:]):
        return repaired.upper()  # these three also imitate capitals
    if repaired.isupper() or any(
        letter.isupper() and letter not in SMALL_CAPITALS for letter in word[1:]
    ):
        return repaired
    return repaired[0] + repaired[1:].lower()
