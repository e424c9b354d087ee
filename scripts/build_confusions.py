"""Measure the built-in identifier: each label's accuracy, and the languages that it confuses.

    python scripts/build_confusions.py DATA

DATA is as for `train_language_model.py`. The model was not trained on any row that is measured.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from language_corpus import (
    DICTIONARY,
    EVIDENCE_BY_SOURCE,
    WORD_COUNTS,
    WORD_LIST,
    Data,
    Row,
    measure_evidence,
    read_data,
)

from tsafta.jobs.identify import identify
from tsafta.jobs.languages import ACCURACY_PATH
from tsafta.langid import UNKNOWN, get_language_code
from tsafta.langid.relatives import MIN_VARIANT_RATE, RELATIVES_PATH
from tsafta.langid.unsupported import LINGUA_FRANCAS
from tsafta.languages.codes import list_macrolanguage_members

# Snippets are confused about as often as whole sentences from an unseen domain.
SNIPPET_WORD_COUNT = 5
MAX_SNIPPET_COUNT = 1500  # for each language
MIN_CONFUSION_RATE, MIN_CONFUSION_COUNT = 0.03, 3
MIN_ACCURACY_ROWS = 10
MIN_EVIDENCE_RATIO = 0.2  # of a label's training bytes, for a kind of evidence to be listed


def split_snippets(rows: list[Row]) -> dict[str, list[str]]:
    """Return evenly spaced snippets of `SNIPPET_WORD_COUNT` words, by language code."""
    snippets = defaultdict(list)
    for row in rows:
        words = row["text"].split()
        starts = range(0, max(len(words) - SNIPPET_WORD_COUNT + 1, 1), SNIPPET_WORD_COUNT)
        snippets[get_language_code(row["lang"])] += [
            " ".join(words[start : start + SNIPPET_WORD_COUNT]) for start in starts
        ]
    return {code: texts[:: 1 + len(texts) // MAX_SNIPPET_COUNT] for code, texts in snippets.items()}


def measure_confusions(rows: list[Row]) -> dict[str, dict[str, float]]:
    """Return, for each language, the fraction of its snippets that get each other language."""
    snippets, rates = split_snippets(rows), {}
    results = iter(identify(text for texts in snippets.values() for text in texts))
    for code, texts in snippets.items():
        counts = Counter(get_language_code(next(results).language) for _ in texts)
        min_count = max(MIN_CONFUSION_COUNT, MIN_CONFUSION_RATE * len(texts))
        # Samples of any language contain text in a lingua franca, which is not a confusion.
        ignored = LINGUA_FRANCAS.difference(list_macrolanguage_members(code)) | {code, UNKNOWN}
        rates[code] = {
            other: count / len(texts)
            for other, count in counts.items()
            if count >= min_count and other not in ignored
        }
    return rates


def build_relatives_table(rows: list[Row]) -> str:
    """Tabulate the confusions. A confusion with a language extends to its variants."""
    rates, variants, lines = measure_confusions(rows), defaultdict(list), []
    for code in rates:
        for other, rate in rates[code].items():
            variants[other] += [code] * (rate >= MIN_VARIANT_RATE)
    for code in sorted(rates):
        relatives = dict(rates[code])
        for other, rate in rates[code].items():
            for variant in set(variants[other]) - {code} - LINGUA_FRANCAS.difference(rates[code]):
                # Below MIN_VARIANT_RATE, so that only a measured confusion defines a variant.
                inherited_rate = min(rate, MIN_VARIANT_RATE - 0.01)
                relatives[variant] = max(inherited_rate, relatives.get(variant, 0))
        items = [f"{other}:{rate:.2f}" for other, rate in sorted(relatives.items())]
        lines += ["\t".join([code, *items]) + "\n"] * bool(items)
    return "".join(lines)


def build_accuracy_table(data: Data) -> str:
    """Tabulate each label's evidence, and its F1 on running text if there is any."""
    developed_labels = {row["lang"] for row in data.development}
    rows = data.development + [
        row
        for row in data.held_out
        if row["lang"] not in developed_labels
        and EVIDENCE_BY_SOURCE.get(row["source"]) not in (WORD_COUNTS, WORD_LIST, DICTIONARY)
    ]
    expected = [row["lang"] for row in rows]
    predicted = [result.language for result in identify(row["text"] for row in rows)]
    true_positives = Counter(a for a, b in zip(expected, predicted, strict=True) if a == b)
    row_counts, predicted_counts = Counter(expected), Counter(predicted)
    lines = ["label\tf1\trows\tevidence\n"]
    for label, sources in sorted((data.core | data.extra).items()):
        sizes, row_count = measure_evidence(sources), row_counts[label]
        min_size = MIN_EVIDENCE_RATIO * sizes.total()
        evidence = ", ".join(kind for kind, size in sizes.most_common() if size >= min_size)
        f1 = 2 * true_positives[label] / max(row_count + predicted_counts[label], 1)
        accuracy = f"{f1:.3f}\t{row_count}" if row_count >= MIN_ACCURACY_ROWS else "\t0"
        lines.append(f"{label}\t{accuracy}\t{evidence}\n")
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = read_data(parser.parse_args().data)
    ACCURACY_PATH.write_text(build_accuracy_table(data), "utf-8")
    RELATIVES_PATH.write_text(build_relatives_table(data.development + data.held_out), "utf-8")


if __name__ == "__main__":
    main()
