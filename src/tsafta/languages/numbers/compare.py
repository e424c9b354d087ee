"""Check that a text and its translation contain the same numbers."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from tsafta.languages.numbers.conversions import iter_money_conversions, iter_unit_conversions
from tsafta.languages.numbers.lexicon import Value, load_lexicon
from tsafta.languages.numbers.mentions import Mention, Numbers, find_numbers

MAX_DAY_OF_MONTH = 31
# Number words up to this value are too inflected to be matched against ICU's spelling.
MAX_IRREGULAR_NUMBER = 12
SPELLOUT_RULE_SETS = ("%spellout-numbering", "%spellout-numbering-year")
RECENT_YEARS = range(1800, 2100)
SIDE_ORDERS = ((0, 1), (1, 0))
# The spaces that a tokenizer puts in "12 , 500".
_TOKENIZED_PATTERN = re.compile(r"[0-9] ?[.,:] (?=[0-9])")


class Difference(NamedTuple):
    """The result of a comparison.

    Attributes:
        lost: The mentions that only the source has.
        added: The mentions that only the target has.
        is_certain: False if the other side may have them in words that its lexicon lacks.
    """

    lost: list[Mention]
    added: list[Mention]
    is_certain: bool = True


def compare_numbers(texts: tuple[str, str], codes: tuple[str, str]) -> Difference:
    """Compare the numbers of a (source, target) pair of `texts` in the languages `codes`.

    Returns:
        An empty difference if the numbers agree, or if paraphrase may explain the mismatch.
    """
    difference = _compare_texts(texts, codes)
    if not (difference.lost or difference.added) or not any(map(_TOKENIZED_PATTERN.search, texts)):
        return difference
    source, target = (_TOKENIZED_PATTERN.sub(_join_tokens, text) for text in texts)
    joined = _compare_texts((source, target), codes)
    return min(difference, joined, key=lambda result: len(result.lost + result.added))


def _join_tokens(match: re.Match[str]) -> str:
    return match[0].replace(" ", "")


def _compare_texts(texts: tuple[str, str], codes: tuple[str, str]) -> Difference:
    lexicons = list(map(load_lexicon, codes))
    sides = list(map(find_numbers, texts, lexicons))
    unmatched = _find_unmatched(*sides)
    if not any(unmatched):
        return Difference([], [])
    if sides[0].has_own_month or sides[1].has_own_month:
        unmatched = [
            [mention for mention in mentions if min(mention.values) > MAX_DAY_OF_MONTH]
            for mentions in unmatched
        ]
    if not (lexicons[0].words.cardinals and lexicons[1].words.cardinals):
        unmatched = [
            [
                mention
                for mention in unmatched[side]
                if not _is_possibly_present(mention, sides[other], texts[other], codes[other])
            ]
            for side, other in SIDE_ORDERS
        ]
    lost, added = unmatched
    is_contradicted = _is_contradicted(lost, added, sides)
    if not (is_contradicted or any(map(_is_required, lost + added))):
        return Difference([], [])

    if converted := set(map(id, _iter_conversions(texts, codes, sides))):
        lost, added = unmatched = [
            [mention for mention in mentions if id(mention) not in converted]
            for mentions in unmatched
        ]
        is_contradicted = _is_contradicted(lost, added, sides)
    if is_contradicted:
        return Difference(lost, added)
    is_uncertain = False
    for side, other in SIDE_ORDERS:
        for mention in filter(_is_required, unmatched[side]):
            result = _predict_detection(
                mention, sides[side], sides[other], texts[other], codes[other]
            )
            if result == "certain":
                return Difference(lost, added)
            is_uncertain |= result == "uncertain"
    return Difference(lost, added, False) if is_uncertain else Difference([], [])


def _iter_conversions(
    texts: tuple[str, str], codes: tuple[str, str], sides: list[Numbers]
) -> Iterator[Mention]:
    for side, other in SIDE_ORDERS:
        mentions, others = sides[side].mentions, sides[other].mentions
        if mentions and len(mentions) + len(others) > 1:
            yield from iter_unit_conversions(texts[side], mentions, others + mentions)
            words = load_lexicon(codes[side]).words
            yield from iter_money_conversions(texts, words, mentions, others)


def _find_unmatched(source: Numbers, target: Numbers) -> list[list[Mention]]:
    """Return, for each side, the mentions whose values the other side lacks."""
    sides = source.mentions, target.mentions
    stated_values = [
        {value for candidate in mentions for value in candidate.values} for mentions in sides
    ]
    matchable_values = [values.copy() for values in stated_values]
    unmatched: list[list[Mention]] = [[], []]
    for pair_side, mentions in enumerate(sides):
        for mention in mentions:
            matchable_values[pair_side] |= mention.implied
            if mention.pieces and all(
                piece & stated_values[1 - pair_side] for piece in mention.pieces
            ):
                matchable_values[pair_side].update(*mention.pieces)
            elif mention.kind != "maybe" and mention.values.isdisjoint(
                stated_values[1 - pair_side]
            ):
                unmatched[pair_side].append(mention)
    return [
        [
            candidate
            for candidate in mentions
            if candidate.values.isdisjoint(matchable_values[1 - pair_side])
        ]
        for pair_side, mentions in enumerate(unmatched)
    ]


def _is_contradicted(lost: list[Mention], added: list[Mention], sides: list[Numbers]) -> bool:
    """Return whether another number has replaced an unmatched one."""
    lost_kinds, added_kinds = ([mention.kind for mention in side] for side in (lost, added))
    if "figure" in lost_kinds or "figure" in added_kinds:
        # If both sides have equally many figures, none was spelled out: "12.4." became "4.4.".
        source_kinds, target_kinds = ([mention.kind for mention in side.mentions] for side in sides)
        if source_kinds.count("figure") == target_kinds.count("figure"):
            return True
    if lost_kinds.count("word") < len(lost) and added_kinds.count("word") < len(added):
        return True
    return len(lost) == 1 and lost_kinds == added_kinds


def _is_required(mention: Mention) -> bool:
    return mention.kind == "figure" and not mention.values <= {0, 1}


def _predict_detection(
    mention: Mention, numbers: Numbers, other: Numbers, other_text: str, code: str
) -> Literal["certain", "uncertain", "unlikely"]:
    """Return whether `mention`, one of `numbers`, would be found if `other_text` spelled it out."""
    lexicon, value = load_lexicon(code), min(mention.values)
    words = lexicon.words
    is_year = mention.written.isdecimal() and value in RECENT_YEARS  # years are seldom spelled out
    if value > 10 and not is_year and lexicon.has_unknown_numeral(other_text):
        return "uncertain"
    if value != int(value) and not words.interrupted:
        return "certain"
    if words.letter_digits and other_text.isascii():  # the lexicon is in another script
        return "uncertain"
    if words.sure_up_to and (value > words.sure_up_to or value != int(value)):
        stated_values = {stated for own in numbers.mentions for stated in own.values}
        if any(
            candidate.is_spelled
            and max(candidate.values) >= words.sure_up_to
            and candidate.values.isdisjoint(stated_values)
            for candidate in other.mentions
        ):
            return "uncertain"
    if words.cardinals:
        return "certain"
    if _create_speller(code):
        return "certain" if value > MAX_IRREGULAR_NUMBER else "unlikely"
    return "uncertain"


def _is_possibly_present(mention: Mention, numbers: Numbers, text: str, code: str) -> bool:
    """Fuzzy match for a pair in which one language has no lexicon, and so no scale words."""
    digits = {_get_significant_digits(value): value for value in mention.values}
    for other in numbers.mentions[:50]:
        for value in other.values:
            similar_value = digits.get(_get_significant_digits(value))
            if (
                similar_value
                and value
                and max(similar_value / value, value / similar_value) >= 1000
            ):
                return True
    if load_lexicon(code).words.cardinals or not _create_speller(code):
        return False
    text = text.casefold()
    integers = [int(value) for value in mention.values if 0 < value == int(value) < 1e15]
    spelled = (
        _list_spelled_stems(code, value, rule) for value in integers for rule in SPELLOUT_RULE_SETS
    )
    return any(all(stem in text for stem in stems) for stems in spelled)


def _get_significant_digits(value: Value) -> str:
    return str(value).replace(".", "").strip("0")


@lru_cache(1 << 12)
def _list_spelled_stems(code: str, number: int, rule: str) -> list[str]:
    """Spell out `number`, and strip the inflectional ending of each word."""
    words = re.split(r"[\s\u00ad\u200b-]+", _create_speller(code, rule).format(number).casefold())
    return [word[: max(3, len(word) - 2)] for word in words]


@cache
def _create_speller(code: str, rule: str = SPELLOUT_RULE_SETS[0]) -> Any:
    """Return ICU's spell-out formatter for the language `code`, or None if it has none."""
    import icu

    locale = icu.Locale.createCanonical(code)
    rules = icu.RuleBasedNumberFormat(icu.URBNFRuleSetTag.SPELLOUT, locale)
    actual_language = rules.getLocale(icu.ULocDataLocaleType.VALID_LOCALE).getLanguage()
    if rule in map(rules.getRuleSetName, range(rules.getNumberOfRuleSetNames())):
        rules.setDefaultRuleSet(rule)
    return rules if actual_language == locale.getLanguage() else None
