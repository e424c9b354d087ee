"""Recall of near-duplicate removal, and near duplicates across the outputs of `split`."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_job, run_on_texts
from benchmarks.harness.tables import Table, compute_mean

DATASETS = ("news", "mafand")
LABELS = ["hau_Latn", "swh_Latn", "som_Latn"]
SHINGLE_SIZE = 5
MIN_SIMILARITY, HIGH_SIMILARITY = 0.5, 0.6
COPIES_PER_ARTICLE = 3
MAX_EDIT_RATE = 0.1
HELD_OUT_RATIO = 0.1


def build_shingles(text: str) -> set[str]:
    """Return the word 5-grams of `text`, computed independently of tsafta's tokenizer."""
    words = re.findall(r"\w+(?:'\w+)*", text.lower().replace("’", "'"))
    starts = range(max(len(words) - SHINGLE_SIZE + 1, bool(words)))
    return {" ".join(words[start : start + SHINGLE_SIZE]) for start in starts}


def compute_jaccard(first_text: str, second_text: str) -> float:
    first, second = build_shingles(first_text), build_shingles(second_text)
    return len(first & second) / max(len(first | second), 1)


def replace_random_words(rng: random.Random, text: str) -> str:
    edit_rate, words = rng.uniform(0, MAX_EDIT_RATE), text.split()
    return " ".join(rng.choice(words) if rng.random() < edit_rate else word for word in words)


def score_near_duplicates(context: Context) -> Iterator[dict]:
    rng, articles, removed_masks = random.Random(0), context.read_articles(), defaultdict(list)
    for label in context.select_cases(LABELS):
        originals = articles[label]
        texts = originals + [
            replace_random_words(rng, text) for text in originals * COPIES_PER_ARTICLE
        ]
        records = run_on_texts(tsafta.clean, texts, label, only="exact_duplicates,near_duplicates")
        for index in range(len(originals), len(texts)):
            original_index = index % len(originals)
            similarity = compute_jaccard(texts[index], texts[original_index])
            if is_kept(records[original_index]) and similarity >= MIN_SIMILARITY:
                band = "0.6 to 1" if similarity >= HIGH_SIMILARITY else "0.5 to 0.6"
                removed_masks[band].append(not is_kept(records[index]))
    for band, removed_mask in sorted(removed_masks.items()):
        yield {"jaccard": band, "copies": len(removed_mask), "recall": compute_mean(removed_mask)}


def count_leaks(records: list[dict], held_out_mask: np.ndarray) -> int:
    """Count the held-out records with a near duplicate in train, in any field, over all pairs."""
    leaked_indices = set()
    for field in records[0]:
        vectorizer = CountVectorizer(analyzer=build_shingles, binary=True)
        shingles = vectorizer.fit_transform(record[field] for record in records)
        sizes = np.diff(shingles.indptr)
        shared = (shingles[held_out_mask] @ shingles[~held_out_mask].T).tocoo()
        unions = sizes[held_out_mask][shared.row] + sizes[~held_out_mask][shared.col] - shared.data
        leaked_indices.update(shared.row[shared.data >= MIN_SIMILARITY * unions].tolist())
    return len(leaked_indices)


def score_split(context: Context) -> Iterator[dict]:
    translations = context.read_records("pairs/mafand/en-hau/train.json")
    pairs = [record["translation"] for record in translations]
    outputs, _ = run_job(tsafta.split, pairs)
    rng = random.Random(0)
    for tool, held_out_mask in (
        ("tsafta", [record["partition"] != "train" for record in outputs]),
        ("random split", [rng.random() < HELD_OUT_RATIO for _ in pairs]),
    ):
        leak_count = count_leaks(pairs, np.array(held_out_mask))
        yield {"tool": tool, "held_out": sum(held_out_mask), "leaked": leak_count}


def run_benchmark(context: Context) -> Iterator[Table]:
    yield Table("edited copies", list(score_near_duplicates(context)))
    yield Table("split of MAFAND English-Hausa", list(score_split(context)))
