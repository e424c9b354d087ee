"""Word accuracy of Uzbek transliteration against published editions, for tsafta and ICU."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain

import icu

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table, compute_mean
from tsafta.languages.transliteration import transliterate

DATASETS = ("uzbek-latin", "uzbek-cyrillic")
WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]*)*")
APOSTROPHES = str.maketrans("‘’ʻʼ`", "'''''")  # the editions differ in apostrophe style


def compare_words(text: str, expected_text: str) -> list[bool]:
    """Return whether each aligned word is equal. Inserted and deleted words are skipped."""
    words = WORD.findall(text.translate(APOSTROPHES))
    expected = WORD.findall(expected_text.translate(APOSTROPHES))
    if len(words) == len(expected):
        return list(map(str.__eq__, words, expected))
    equal_mask = []
    opcodes = SequenceMatcher(None, words, expected).get_opcodes()
    for _, start, end, expected_start, expected_end in opcodes:
        if end - start == expected_end - expected_start:
            equal_mask += map(str.__eq__, words[start:end], expected[expected_start:expected_end])
    return equal_mask


def run_benchmark(context: Context) -> Iterator[Table]:
    editions = {
        "Latn": context.read_texts("documents/uzbek-latin"),
        "Cyrl": context.read_texts("documents/uzbek-cyrillic"),
    }
    rows = []
    for source, target in (("Cyrl", "Latn"), ("Latn", "Cyrl")):
        baseline = icu.Transliterator.createInstance(f"uz_{source}-uz_{target}")
        # ICU recognises only the standard apostrophes, so its input is normalized first.
        normalized = [transliterate(text, "uzn", "standard") for text in editions[source]]
        outputs = {
            "tsafta": [transliterate(text, "uzn", target) for text in editions[source]],
            "ICU": [
                "\n".join(map(baseline.transliterate, text.split("\n"))) for text in normalized
            ],
        }
        for tool, texts in outputs.items():
            equal_masks = list(map(compare_words, texts, editions[target]))
            rows.append(
                {
                    "to": target,
                    "tool": tool,
                    "accuracy": compute_mean(list(chain(*equal_masks))),
                    # The loanword lists were tuned on the documents at odd indices.
                    "held_out_accuracy": compute_mean(list(chain(*equal_masks[::2]))),
                }
            )
    yield Table("words", rows)
