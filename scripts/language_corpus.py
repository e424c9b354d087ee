"""Read the training and evaluation data of the built-in language identifier."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa
from babel.core import get_global
from language_data.population_data import LANGUAGE_SPEAKING_POPULATION

from tsafta.languages.codes import get_shortest_code
from tsafta.languages.transliteration import transliterate

Row = dict[str, str]
Sources = dict[str, list[str]]  # a language's texts, by source
Corpus = dict[str, Sources]

WEB, TWEETS, INTERFACE_MESSAGES = "hplt2-web", "afrisenti-tweets", "mediawiki"
EXTRA_DIRECTORIES = ("language-extra", "language-extra-unilex", "language-extra-wordlists")
GENERAL_TEXT, BIBLE, INTERFACE_TEXT = "general text", "Bible", "interface text"
DICTIONARY, WORD_COUNTS, WORD_LIST = "dictionary", "word counts", "word list"
# The kind of evidence that a source gives. Sources that are not listed are general text.
EVIDENCE_BY_SOURCE = {
    "ebible": BIBLE,
    INTERFACE_MESSAGES: INTERFACE_TEXT,
    "gatitos": DICTIONARY,
    "unilex": WORD_COUNTS,
    "fineweb2-words": WORD_LIST,
}
MIN_GENERAL_TEXT_SIZE = 40_000  # bytes
CORE_HELD_OUT_COUNT, EXTRA_HELD_OUT_COUNT = 100, 40  # rows for each label


class Data(NamedTuple):
    """The data, split for training and evaluation.

    Attributes:
        core: The labels of `language-train`, which have ample text from several domains.
        extra: The other labels.
        development: Rows that are not from the training sources, or not from their training part.
        held_out: Rows that were removed from `core` and `extra`.
    """

    core: Corpus
    extra: Corpus
    development: list[Row]
    held_out: list[Row]


def read_rows(path: Path) -> list[Row]:
    with pa.input_stream(path) as stream:
        return msgspec.json.Decoder().decode_lines(stream.read())


def read_directories(*directories: Path) -> Corpus:
    corpus: Corpus = defaultdict(lambda: defaultdict(list))
    for directory in directories:
        for path in sorted(directory.glob("*.jsonl.zst")):
            for row in read_rows(path):
                lines = row["text"].split("\n") if row["source"] == WEB else [row["text"]]
                corpus[row["lang"]][row["source"]] += lines
    return {label: dict(sources) for label, sources in corpus.items()}


def read_data(directory: Path) -> Data:
    development = read_rows(directory / "language-dev.jsonl.zst")
    core = read_directories(directory / "language-train")
    del core["nso_Latn"]["ntrex"]  # these rows are in Southern Sotho
    evaluation_texts = {row["text"] for row in development}
    core["ary_Arab"][TWEETS] = [
        row["text"]
        for row in read_rows(directory / "dialect/afrisenti.jsonl.zst")
        if row["variety"] == "ary" and row["text"] not in evaluation_texts
    ]
    core["uzn_Cyrl"] = {
        source: [transliterate(text, "uzn", "Cyrl") for text in texts]
        for source, texts in core["uzn_Latn"].items()
    }
    held_out = []
    for label in sorted(core.keys() - {row["lang"] for row in development}):
        held_out += remove_held_out_rows(label, core[label], CORE_HELD_OUT_COUNT)

    extra = read_directories(*(directory / name for name in EXTRA_DIRECTORIES))
    for label in sorted(extra):
        if label in core:
            core[label] |= extra.pop(label)
        else:
            held_out += remove_held_out_rows(label, extra[label], EXTRA_HELD_OUT_COUNT)
    development += read_rows(directory / "language-extra-dev.jsonl.zst")
    return Data(core, extra, development, held_out)


def remove_held_out_rows(label: str, sources: Sources, max_count: int) -> list[Row]:
    """Remove and return the last rows of the largest source: at most a tenth of them."""
    source = max(sources, key=lambda name: len(sources[name]))
    start = len(sources[source]) - min(max_count, len(sources[source]) // 10)
    texts, sources[source] = sources[source][start:], sources[source][:start]
    return [{"text": text, "lang": label, "source": source} for text in texts]


def measure_evidence(sources: Sources) -> Counter[str]:
    """Return the number of bytes of each kind of evidence."""
    sizes: Counter[str] = Counter()
    for source, texts in sources.items():
        sizes[EVIDENCE_BY_SOURCE.get(source, GENERAL_TEXT)] += len("".join(texts).encode())
    return sizes


def is_thin(sources: Sources) -> bool:
    """Return whether an extra label has only one source, or little general text."""
    return len(sources) == 1 or measure_evidence(sources)[GENERAL_TEXT] < MIN_GENERAL_TEXT_SIZE


def get_speaker_count(code: str) -> int:
    """Return CLDR's estimate for a language, or 0 if CLDR has none."""
    tags = code, get_global("language_aliases").get(code, code), get_shortest_code(code)
    return max(LANGUAGE_SPEAKING_POPULATION.get(tag, 0) for tag in tags)
