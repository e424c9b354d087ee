"""Train the built-in dialect model, on data whose licence allows distributing a model.

    python scripts/train_dialect_model.py DATA [--examples OUT.jsonl]

A fifth of every collection is held out, for `benchmarks/suite/mine.py`.

The available posts are nearly all Moroccan or Algerian, so a model would learn that any informal
text is Darija. To prevent that, the data is augmented with the same posts with the markers of other
dialects, Moroccan news in Standard Arabic, and some model-written posts.
"""

import argparse
import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import to_large_string
from tsafta.dialect.forms import fold_words
from tsafta.dialect.model import OTHER_LABEL
from tsafta.dialect.training import Example, fit_model
from tsafta.dialect.varieties import compute_marker_votes, load_variety
from tsafta.languages.transliteration import transliterate

MODEL_PATH = Path(__file__).parents[1] / "src/tsafta/dialect/model.npz"
POSTS_DIRECTORY = Path(__file__).parent / "dialect_posts"
DIALECTS = ("ary", "arq", "aeb", "ayl", "arz", "apd", "apc", "afb", "acm")
# The label that each file of `language-train` trains, and how many of its rows.
NEIGHBOURS = {
    "arb_Arab": ("arb", 12000),
    "arb_Latn": ("arb", 700),
    "arz_Arab": ("arz", 3500),
    "aeb_Arab": ("aeb", 700),
    "apc_Arab": ("apc", 700),
    "ajp_Arab": ("apc", 700),
    "acm_Arab": ("acm", 700),
    "ars_Arab": ("afb", 700),
    "fra_Latn": ("fra", 9000),
    "eng_Latn": ("eng", 5000),
    "spa_Latn": ("spa", 2500),
}
TUNING_ROWS = dict.fromkeys(DIALECTS, 300) | {"ary": 2200, "arq": 900, "arb": 700, "fra": 100}
OTHER_ROWS = {"Latn": 150, "Arab": 400}
SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|\n")
WORD = re.compile(r"[^\W_]+")
# Example weights. The default is 1.
DARIJA_POST_WEIGHT, UNMARKED_WEIGHT = 1.5, 0.3
TRANSLITERATED_WEIGHT, SWAPPED_WEIGHT = 0.7, 0.5
# In log odds. It restores recall, because most training examples are in other varieties.
DARIJA_BIAS = 0.35
SWAPPED_POST_COUNT = 1500  # for each dialect
WRITTEN_REPEATS = 3
SEED_SENTENCES = 2000
ARTICLE_SENTENCES = 60


def is_held_out(text: str) -> bool:
    """Hash the first letters only: a post may occur in two files with different punctuation."""
    return zlib.crc32("".join(WORD.findall(text))[:30].encode()) % 5 == 0


def read_rows(data: Path, name: str) -> list[dict]:
    lines = pa.input_stream(data / f"{name}.jsonl.zst").read().splitlines()
    return [json.loads(line) for line in lines]


def is_latin(text: str) -> bool:
    return 2 * len(re.findall("[a-zA-Z]", text)) > len(re.findall(r"[^\W\d]", text))


def remove_handles(text: str) -> str:
    return re.sub(r"@\w+|\bRT\b|https?:\S+|\\n|\\U\w+", " ", text)


def compute_word_votes(texts: list[str]) -> dict[str, np.ndarray]:
    words = sorted({word for text in texts for word in WORD.findall(text)})
    return dict(
        zip(words, compute_marker_votes(fold_words(to_large_string(words)), DIALECTS), strict=True)
    )


def read_posts(data: Path) -> list[tuple[str, str]]:
    rows = read_rows(data, "dialect/afrisenti") + read_rows(data, "dialect/narabizi")
    rows += [
        {"text": row["title"], "variety": "ary"} for row in read_rows(data, "documents/darija-news")
    ]
    posts = {
        remove_handles(row["text"]).strip(" ,'"): row["variety"]
        for row in rows
        if not is_held_out(row["text"])
    }
    return list(posts.items())


def weight_posts(posts: list[tuple[str, str]], votes: dict[str, np.ndarray]) -> Iterator[Example]:
    """Down-weight posts without a marker: labels are per collection, so they may be standard."""
    for text, label in posts:
        marked = any(votes[word][DIALECTS.index(label)] for word in WORD.findall(text))
        weight = DARIJA_POST_WEIGHT if label == "ary" else 1.0
        yield Example(text, label, weight * (1.0 if marked or is_latin(text) else UNMARKED_WEIGHT))


def swap_markers(
    posts: list[tuple[str, str]],
    votes: dict[str, np.ndarray],
    written: dict[str, list[str]],
    rng: random.Random,
) -> Iterator[Example]:
    """Yield real posts in which every marker is replaced by sentence of another dialect."""
    for label in DIALECTS:
        variety_markers, column = load_variety(label).markers, DIALECTS.index(label)
        used = [
            word
            for text in written[label]
            for word in WORD.findall(text)
            if votes[word][column] == 1
        ]
        markers = (
            variety_markers.words.split()
            + " ".join(variety_markers.shared.values()).split()
            + used * 3
        )
        by_script = {
            latin: [word for word in markers if word.isascii() == latin] for latin in (False, True)
        }
        for text, post_label in rng.sample(posts, SWAPPED_POST_COUNT):
            choices, words = by_script[is_latin(text)], WORD.findall(text)
            if post_label == label or not choices or len(words) < 3:
                continue
            replaced_indices = {
                index
                for index, word in enumerate(words)
                if votes[word].any() and not votes[word][column]
            }
            replaced_indices |= set(rng.sample(range(len(words)), 1 + len(words) // 8))
            words = [
                rng.choice(choices) if index in replaced_indices else word
                for index, word in enumerate(words)
            ]
            yield Example(" ".join(words), label, SWAPPED_WEIGHT)


def read_news(data: Path) -> Iterator[Example]:
    """Yield the sentences of a Moroccan site, labelled Darija or Standard Arabic by markers."""
    articles = [
        row["text"]
        for row in read_rows(data, "documents/darija-news")
        if not is_held_out(row["title"])
    ]
    votes = compute_word_votes(articles)
    for article in articles:
        is_standard = sum(votes[word][0] for word in WORD.findall(article)) < 2
        for sentence in SENTENCE_END.split(article):
            words = WORD.findall(sentence)
            markers = sum(votes[word][0] for word in words)
            if markers >= 2 and markers >= 0.1 * len(words):
                yield Example(sentence, "ary", 0.5)
            elif is_standard and not markers and len(words) > 3:
                yield Example(sentence, "arb")


def read_neighbours(data: Path, rng: random.Random) -> Iterator[Example]:
    for path in sorted((data / "language-train").iterdir()):
        name = path.name.partition(".")[0]
        label, count = NEIGHBOURS.get(name, (OTHER_LABEL, OTHER_ROWS.get(name[-4:], 0)))
        if count and name[:3] not in ("ary", "acq"):
            # The Wikipedia rows come from the articles on which false positives are measured.
            rows = [
                row
                for row in read_rows(data, f"language-train/{name}")
                if row["source"] != "wikipedia"
            ]
            for row in rng.sample(rows, min(count, len(rows))):
                yield Example(" ".join(row["text"].split()[:40]), label)
    seed = [
        row["text"]
        for row in read_rows(data, "language-train/ary_Arab")
        if row["source"] == "oldi-seed"
    ]
    votes = compute_word_votes(seed)
    marked = [text for text in seed if sum(votes[word][0] for word in WORD.findall(text)) >= 2]
    yield from (Example(text, "ary", 0.5) for text in marked[:SEED_SENTENCES])
    for name, label in (("arabic", "arb"), ("egyptian", "arz")):
        articles = read_rows(data, f"documents/{name}-wikipedia")[::2]  # the others are held out
        sentences = [
            sentence
            for row in articles
            for sentence in SENTENCE_END.split(row["text"])[:ARTICLE_SENTENCES]
        ]
        yield from (
            Example(sentence, label)
            for sentence in sentences
            if sentence and not is_latin(sentence)
        )


def build_examples(data: Path) -> list[Example]:
    rng = random.Random(0)
    posts, written = read_posts(data), defaultdict(list)
    for path in sorted(POSTS_DIRECTORY.glob("*.txt")):
        written[path.stem] = path.read_text("utf-8").splitlines()
    votes = compute_word_votes(
        [text for text, _ in posts] + [text for texts in written.values() for text in texts]
    )
    examples = [*weight_posts(posts, votes), *read_news(data), *read_neighbours(data, rng)]
    # Most comments are in Arabizi, and most of what is in Arabic script is about the news.
    latin = [(text, label) for text, label in posts if is_latin(text)] + [
        (text, "aeb") for text in written["aeb"] if is_latin(text)
    ]
    examples += [
        Example(transliterate(text, "ary", "Arab"), label, TRANSLITERATED_WEIGHT)
        for text, label in latin
    ]
    examples += [
        Example(text, label) for label, texts in written.items() for text in texts
    ] * WRITTEN_REPEATS
    # Add short spans, or the model would learn that a short text is a post.
    for text, label, weight in examples.copy():
        if len(words := text.split()) > 7:
            start = rng.randrange(len(words) - 5)
            examples.append(
                Example(" ".join(words[start : start + rng.randint(2, 6)]), label, weight / 2)
            )
    return examples + list(swap_markers(posts, votes, written, rng))


def select_tuning_rows(examples: list[Example]) -> Iterator[str]:
    """Yield short examples with reliable labels, as many as sentence CPU core can fine-tune on."""
    rng = random.Random(0)
    short = [
        example
        for example in dict.fromkeys(examples)
        if 4 <= len(example.text.split()) <= 13 and example.weight >= 1
    ]
    for label, count in TUNING_ROWS.items():
        texts = [example.text for example in short if example.label == label]
        for text in rng.sample(texts, min(count, len(texts))):
            yield json.dumps({"text": text, "variety": label}, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--examples", type=Path, help="write rows for `train dialect` instead")
    options = parser.parse_args()
    if options.examples:
        options.examples.write_text(
            "".join(select_tuning_rows(build_examples(options.data))), "utf-8"
        )
    else:
        with MODEL_PATH.open("wb") as file:
            model = fit_model(build_examples(options.data))
            model.biases[model.labels.index("ary")] += DARIJA_BIAS
            model.save(file)
