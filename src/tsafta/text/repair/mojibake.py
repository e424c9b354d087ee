"""Repair the encoding damage of one text, one layer at a time."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.text.repair import hypotheses, indicators
from tsafta.text.repair.hypotheses import DecodingHypothesis, MisreadUtf8
from tsafta.text.repair.legacy_fonts import LegacyFont
from tsafta.text.repair.likelihood import compute_negative_log_likelihood
from tsafta.text.repair.lost_bytes import resolve_trailing_spaces, restore_quotes
from tsafta.text.repair.spans import (
    ScoredRun,
    apply_repairs,
    find_damaged_runs,
    iter_scored_runs,
    sum_gains,
)

# Longer texts are repaired in blocks, to bound the lists of runs. A block ends at a nearby line
# break, or else before an ASCII character.
MAX_TEXT_LENGTH = 100_000
BLOCK_PATTERN = re.compile(".{1,50000}[^\n]{0,20000}[^\0-\x7f]{0,20000}", re.DOTALL)
MIN_EXCERPTED_SIZE = 400  # bytes; from this size, the context of the indicators is checked first
# Indicates binary data, in which every hypothesis finds false matches, slowly.
BINARY_CHARACTER = re.compile("[\x01-\x08\x0e-\x1a]")
MAX_LAYERS = 16  # each layer and each kind of damage takes one iteration
CONCLUSIVE_GAIN = 45.0  # nats; below this gain, all hypotheses are compared
LANGUAGE_HINT_BONUS = 12.0  # nats, for a legacy code page that matches the language
# Windows-1252's quotation marks, dashes and œ, as Latin-1 shows them, next to a word.
WINDOWS_PUNCTUATION = re.compile(r"[\x91-\x97\x9c](?:(?=\w)|(?<=\w.))")


class EncodingHint(NamedTuple):
    """Prior information from the language of a text."""

    encodings: tuple[str, ...] = ()  # legacy code pages, by Python's names
    scripts: tuple[str, ...] = ()
    fonts: tuple[LegacyFont, ...] = ()


def repair_mojibake(
    text: str, damage_bits: int, hint: EncodingHint, is_checked: bool = False
) -> str:
    """Undo every layer of encoding damage that can be undone.

    Args:
        text: The text to repair.
        damage_bits: The result of `find_text_indicators(text)`.
        hint: The legacy code pages and scripts of the text's language.
        is_checked: Whether `is_undamaged` has already returned False for `text`.
    """
    if len(text) > MAX_TEXT_LENGTH:
        return "".join(
            repair_mojibake(block, indicators.find_text_indicators(block), hint)
            for block in BLOCK_PATTERN.findall(text)
        )
    for layer in range(MAX_LAYERS):
        if layer > 0 or not is_checked:
            utf8 = np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8)
            if is_undamaged(utf8, damage_bits, hint):
                break
        if (repaired := _repair_layer(text, damage_bits, hint)) == text:
            break
        text, damage_bits = repaired, indicators.find_text_indicators(repaired)
    return text


def is_undamaged(utf8: Array, damage_bits: int, hint: EncodingHint) -> bool:
    """Return True if a fast check shows that a text needs no repair; False is inconclusive.

    Most long texts with one or two indicators are undamaged, and the context of the indicators is
    enough to show it.
    """
    if not damage_bits & ~indicators.REPLACEMENT:
        return True
    if len(utf8) < MIN_EXCERPTED_SIZE:
        return False
    excerpt = indicators.extract_indicator_context(utf8)
    return (
        2 * len(excerpt.encode()) < len(utf8)
        and repair_mojibake(excerpt, damage_bits, hint) == excerpt
    )


def _repair_layer(text: str, damage_bits: int, hint: EncodingHint) -> str:
    if (original := _repair_whole_text(text, _select_utf8_hypotheses(damage_bits))) is not None:
        return original
    if len(BINARY_CHARACTER.findall(text)) > 3 + len(text) // 50:
        return text
    if (restored := restore_quotes(text)) != text:
        return restored
    if runs := _find_best_repair(text, damage_bits, hint):
        return apply_repairs(text, runs)
    if damage_bits & indicators.CONTROLS and WINDOWS_PUNCTUATION.search(text):
        return hypotheses.get_legacy_hypothesis("cp1252").repair_run(text)
    return text


def _find_best_repair(text: str, damage_bits: int, hint: EncodingHint) -> list[ScoredRun]:
    candidates: list[tuple[DecodingHypothesis, float]] = [
        (hypothesis, 0.0) for hypothesis in _select_utf8_hypotheses(damage_bits)
    ]
    if damage_bits & indicators.LEGACY:
        candidates += _select_legacy_hypothesis(text, hint)
    if damage_bits & indicators.ZAWGYI:
        candidates.append((hypotheses.ZAWGYI_HYPOTHESIS, 0.0))
    repairs = [
        resolve_trailing_spaces(text, find_damaged_runs(text, *candidate))
        for candidate in candidates
    ]
    return max(repairs, key=sum_gains, default=[])


@cache
def _select_utf8_hypotheses(damage_bits: int) -> list[MisreadUtf8]:
    """Return the hypotheses that have indicators. Any code page can produce control characters."""
    names = hypotheses.UTF8_CODE_PAGES
    damage_bits = (
        ~0
        if damage_bits & indicators.CONTROLS and not damage_bits % indicators.LEGACY
        else damage_bits
    )
    return [
        hypotheses.get_utf8_hypothesis(name)
        for bit, name in enumerate(names)
        if damage_bits >> bit & 1
    ]


def _repair_whole_text(text: str, utf8_hypotheses: list[MisreadUtf8]) -> str | None:
    """Fast path for the common case: the whole text was misread with one code page."""
    originals: dict[str, MisreadUtf8] = {}
    for hypothesis in utf8_hypotheses:
        if (original := hypothesis.repair_whole_text(text)) is not None:
            originals.setdefault(original, hypothesis)
    if not originals:
        return None
    original, *alternatives = originals
    if alternatives:
        original = min(
            originals,
            key=lambda candidate: (
                compute_negative_log_likelihood(candidate) + originals[candidate].prior_penalty
            ),
        )
    gains = accumulate(run.gain for run in iter_scored_runs(text, originals[original]))
    return original if any(gain >= CONCLUSIVE_GAIN for gain in gains) else None


def _select_legacy_hypothesis(
    text: str, hint: EncodingHint
) -> list[tuple[DecodingHypothesis, float]]:
    """Return the most probable legacy code page for the first words, with its prior bonus."""
    sample = hypotheses.MisreadLegacyEncoding.sample_words(text)
    if sample.isspace():
        return []
    return [
        min(
            _iter_legacy_hypotheses(hint),
            key=lambda candidate: (
                compute_negative_log_likelihood(candidate[0].repair_run(sample)) - candidate[1]
            ),
        )
    ]


def _iter_legacy_hypotheses(hint: EncodingHint) -> Iterator[tuple[DecodingHypothesis, float]]:
    for rank, name in enumerate(dict.fromkeys([*hint.encodings, *hypotheses.LEGACY_SCRIPTS])):
        matches_language = name in hint.encodings or hypotheses.LEGACY_SCRIPTS[name] in hint.scripts
        yield hypotheses.get_legacy_hypothesis(name), LANGUAGE_HINT_BONUS * matches_language - rank
