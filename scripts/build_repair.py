"""Build the two tables of `tsafta.text.repair` from the undamaged text in DATA/language-train.

python scripts/build_repair.py DATA
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import icu
import numpy as np
from xopen import xopen

from tsafta.languages.transliteration import list_scripts, transliterate
from tsafta.native.dtypes import Array
from tsafta.text.characters import CODE_POINT_COUNT
from tsafta.text.repair import hypotheses, indicators
from tsafta.text.repair.likelihood import STEPS_PER_NAT, PairModel, compute_negative_log_likelihood

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src/tsafta/text/repair/data"

# The training data has some mojibake, which is excluded.
DAMAGED = re.compile("[ÃÂ][\x80-\xbf]|â€|[\x80-\x9f\ufffd]|[¡-ÿ]{7}|‚Ä|вЂ")
# These scripts have too many characters for bigram statistics.
IDEOGRAPHS = "[[:Hani:][:Hang:]]"
# In use, though the training text may lack them.
ALWAYS_IN_USE = (
    r"[[[\u00a0-\u06ff\u1e00-\u1eff\u2000-\u27bf\ufe0f\ufeff\ufffd][:Emoji:]]&[:Assigned:]]"
)
# Web pages have more of these between their words than the training text has.
TYPOGRAPHY = [*"\xad\ufeff\u200b—–’", "” “", "» «", "’ ‘", "… ", "® ©", "™ ", "° £", "² €", " • "]
# The log-odds by which a character must be more frequent than its indicator. An indicator without
# context needs a high value, or the many rare Thai bigrams would flag every Thai text.
BARE_ODDS = 16.5
BARE_SYMBOL_ODDS = 8.0
PROSE = re.compile(r"[\w\s\u0e00-\u0e7f«»“”„‘’–—…•،؛؟]+")
# A Latin letter or a symbol may be the only damage in a text. Its context then identifies it, as in
# "oสปz" for the Uzbek "oʻz". A frame is a pair of (preceding, following) context.
LATIN = "[[:Latn:][:Zyyy:][:Zinh:]]"
LATIN_FRAMES = [(before, "") for before in "aenoLO1."] + [(" ", after) for after in "aA 1"]
FRAMED_ODDS = 4.0
WORD_ODDS = 11.0  # for a framed indicator that could be a word or a word prefix
MIN_COMMON_LOG_COUNT = np.log(200)  # rarer characters get no frames, to keep the automaton small
# The first bytes of Latin letters and of punctuation. As characters they start a second layer.
FIRST_BYTES = [0xC2, 0xC3, 0xC4, 0xC5, 0xC6, 0xC9, 0xCA, 0xE1, 0xE2]


def list_code_points(pattern: str) -> list[int]:
    return [ord(character) for character in icu.UnicodeSet(pattern)]


def iter_training_texts(data_directory: Path) -> Iterator[str]:
    """Yield each language's text as written, in its other scripts, uppercased and typeset."""
    for path in sorted((data_directory / "language-train").glob("*.jsonl*")):
        with xopen(path, "rb", threads=0) as file:
            texts = [json.loads(line)["text"] for line in file]
        for damage in (DAMAGED, hypotheses.Zawgyi.ILL_FORMED_PATTERN):
            texts = [text for text in texts if not damage.search(text)]
        code = path.name.split("_")[0]
        written = [texts] + [
            [transliterate(text, code, script) for text in texts] for script in list_scripts(code)
        ]
        for version in written:
            yield " ".join(["", *version, ""])
            yield "\n".join(version[::10])
            yield " ".join(version[::20]).upper()
            for index, mark in enumerate(TYPOGRAPHY):
                yield " ".join(version[index::300]).replace(" ", mark)


def count_pairs(data_directory: Path) -> tuple[Array, Array]:
    counts: Counter[int] = Counter()
    for text in iter_training_texts(data_directory):
        points = np.frombuffer(text.encode("utf-32-le", "ignore"), np.uint32).astype(np.int64)
        pairs, frequencies = np.unique(points[:-1] << 21 | points[1:], return_counts=True)
        counts.update(dict(zip(pairs.tolist(), frequencies.tolist(), strict=True)))
    pairs, frequencies = np.array(sorted(counts.items())).T
    return pairs, frequencies


def build_character_classes() -> Array:
    """Assign an id to each (script, general category); 0 to code points that are not text."""
    classes, class_ids = np.zeros(CODE_POINT_COUNT, np.uint16), {}
    for code_point in list_code_points("[[:Assigned:]-[:Co:]-[:Cs:]-[\\u0080-\\u009f]]"):
        script = icu.Char.getIntPropertyValue(code_point, icu.UProperty.SCRIPT)
        classes[code_point] = class_ids.setdefault(
            (script, icu.Char.charType(code_point)), len(class_ids) + 1
        )
    return classes


def quantize_costs(probabilities: Array) -> Array:
    return np.clip(np.round(-np.log(probabilities) * STEPS_PER_NAT), 0, 255).astype(np.uint8)


def fit_pair_model(pairs: Array, frequencies: Array) -> PairModel:
    """Witten-Bell smoothing, over a model of classes that counts each distinct pair once."""
    classes = build_character_classes()
    first, second = pairs >> 21, pairs & (1 << 21) - 1
    ideograph = np.zeros(CODE_POINT_COUNT, bool)
    ideograph[list_code_points(IDEOGRAPHS)] = True
    stored = (frequencies > 1) & ~ideograph[first] & ~ideograph[second]

    weights = np.sqrt(np.bincount(second, frequencies, CODE_POINT_COUNT)) + 0.3
    members = weights / np.bincount(classes, weights)[classes]
    count = classes.max() + 1
    class_transitions = np.zeros((count, count))
    np.add.at(class_transitions, (classes[first], classes[second]), np.sqrt(frequencies))
    # Prior: a class is mostly followed by itself.
    class_transitions += (
        np.eye(count) * (np.arange(count) > 0)
        + class_transitions.sum(axis=0) / class_transitions.sum()
        + 1e-6
    )
    class_transitions /= class_transitions.sum(axis=1, keepdims=True)

    unseen = np.bincount(first, np.where(stored, 1, frequencies), CODE_POINT_COUNT) + 1
    totals = np.bincount(first, frequencies * stored, CODE_POINT_COUNT) + unseen
    fallback = class_transitions[classes[first], classes[second]] * members[second]
    seen = (frequencies + unseen[first] * fallback) / totals[first]
    return PairModel(
        pairs[stored],
        quantize_costs(seen[stored]),
        classes,
        quantize_costs(unseen / totals),
        quantize_costs(class_transitions),
        quantize_costs(members),
    )


def iter_utf8_indicators(name: str, in_use: list[str], log_counts: Array) -> Iterator[str]:
    """Yield the shortest mojibake prefix of each character that is rare in undamaged text."""
    pages = [hypotheses.build_code_page(name)]
    if name in hypotheses.ISO_SUPERSETS:
        pages.append("".join(map(chr, range(0xA0))) + pages[0][0xA0:])
    for character, page in product(in_use, pages):
        mojibake = "".join(page[byte] for byte in character.encode())
        for form in {mojibake, mojibake.replace(hypotheses.NO_BREAK_SPACE, " ")}:
            penalty = hypotheses.MisreadUtf8.SPACE_PENALTY * form.count(" ")
            odds = log_counts[ord(character)] - log_counts[ord(form[0])] - penalty
            min_odds = BARE_ODDS if PROSE.fullmatch(form[:2]) else BARE_SYMBOL_ODDS
            if bare := [
                part
                for part in (form[:2], form[:3])
                if odds + compute_negative_log_likelihood(part) >= min_odds
            ]:
                yield bare[0]
            elif (
                log_counts[ord(character)] >= MIN_COMMON_LOG_COUNT
                or character in list_inner_layer_starts()
            ):
                yield from iter_framed_indicators(character, form, penalty)


def iter_framed_indicators(character: str, form: str, penalty: float) -> Iterator[str]:
    frames = LATIN_FRAMES if character in icu.UnicodeSet(LATIN) else [(" ", "")]
    if character in list_inner_layer_starts():
        frames = [*LATIN_FRAMES, (" ", "")]
    for before, after in frames:
        gain = compute_negative_log_likelihood(
            before + form + after
        ) - compute_negative_log_likelihood(before + character + after)
        is_word_like = form.isalpha() and not (before + after).strip(" .1")
        if gain - penalty >= (WORD_ODDS if is_word_like else FRAMED_ODDS):
            yield before + form[:3] + after * (len(form) == 2)


@cache
def list_inner_layer_starts() -> set[str]:
    return {
        hypotheses.build_code_page(name)[byte]
        for name in hypotheses.UTF8_CODE_PAGES
        for byte in FIRST_BYTES
    }


def iter_legacy_indicators() -> Iterator[str]:
    """Yield the bigrams that are improbable in Latin-1 and probable in a legacy code page."""
    for pair in map("".join, product(map(chr, range(0xA1, 0x100)), repeat=2)):
        originals = (
            hypotheses.get_legacy_hypothesis(name).repair_run(pair)
            for name in hypotheses.LEGACY_SCRIPTS
        )
        if (
            compute_negative_log_likelihood(pair) >= 9
            and min(map(compute_negative_log_likelihood, originals)) <= 6
        ):
            yield pair


def iter_zawgyi_indicators() -> Iterator[str]:
    characters = [*map(chr, range(0x1000, 0x10A0)), " ", ".", "a"]
    for pair in map("".join, product(characters, repeat=2)):
        error = hypotheses.Zawgyi.ILL_FORMED_PATTERN.search(f"\u1000{pair}\u1000")
        if error and (error.end() == 3 or pair[0] == "\u1039"):
            yield pair


def collect_indicators(in_use: list[str], log_counts: Array) -> dict[bytes, int]:
    """Map each indicator, written as automaton columns, to its damage bits."""
    by_kind = {
        1 << bit: iter_utf8_indicators(name, in_use, log_counts)
        for bit, name in enumerate(hypotheses.UTF8_CODE_PAGES)
    }
    by_kind[indicators.LEGACY] = iter_legacy_indicators()
    by_kind[indicators.ZAWGYI] = iter_zawgyi_indicators()
    by_kind[indicators.CONTROLS] = map(chr, range(0x80, 0xA0))
    by_kind[indicators.REPLACEMENT] = iter("\ufffd")
    kinds: dict[bytes, int] = defaultdict(int)
    for kind, strings in by_kind.items():
        for string in strings:
            kinds[string.encode().translate(indicators.COLUMNS.tobytes())] |= kind
    assert max(map(len, kinds)) <= indicators.MAX_INDICATOR_SIZE
    return kinds


def build_automaton(kinds: dict[bytes, int]) -> Array:
    """Build the Aho-Corasick table, with one state per proper prefix of an indicator."""
    space = indicators.COLUMNS[[ord(" ")]].tobytes()
    starts = {indicator[:length] for indicator in kinds for length in range(1, len(indicator))} - {
        space
    }
    states = {
        start: index
        for index, start in enumerate(
            [b"", space, *sorted(starts, key=lambda prefix: (len(prefix), prefix))]
        )
    }
    assert states[space] == indicators.START and len(states) <= 1 << indicators.STATE_BITS
    shape = len(states), indicators.WIDTH
    transitions, damage_bits = np.zeros(shape, np.uint32), np.zeros(shape, np.uint32)
    for start, state in states.items():
        if start:
            suffix = next(start[cut:] for cut in range(1, len(start) + 1) if start[cut:] in states)
            transitions[state], damage_bits[state] = (
                transitions[states[suffix]],
                damage_bits[states[suffix]],
            )
        for column in range(indicators.WIDTH):
            longer = start + bytes([column])
            transitions[state, column] = states.get(longer, transitions[state, column])
            damage_bits[state, column] |= kinds.get(longer, 0)
    return damage_bits << indicators.STATE_BITS | transitions


def main(data_directory: Path) -> None:
    pairs, frequencies = count_pairs(data_directory)
    np.savez_compressed(
        OUTPUT_DIRECTORY / "pairs.npz", **fit_pair_model(pairs, frequencies)._asdict()
    )
    in_use = {*(pairs >> 21).tolist(), *list_code_points(ALWAYS_IN_USE), *range(0x80, 0xA0)}
    log_counts = np.log(np.bincount(pairs >> 21, frequencies, CODE_POINT_COUNT) + 1)
    # These are rare in undamaged text, but a second layer of Latin-1 mojibake consists of them.
    log_counts[0x80:0xC0] = np.maximum(log_counts[0x80:0xC0], MIN_COMMON_LOG_COUNT)
    kinds = collect_indicators(
        [chr(code_point) for code_point in sorted(in_use) if code_point > 127], log_counts
    )
    table = build_automaton(kinds)
    np.savez_compressed(OUTPUT_DIRECTORY / "signs.npz", automaton=table)
    print(f"{len(kinds)} indicators, {len(table)} states")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
