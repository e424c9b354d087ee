"""Train the model that classifies the blocks of a web page as main text or boilerplate.

    python scripts/train_main_text_model.py DATA/files/html-main-text.jsonl.zst

Writes `src/tsafta/io/web/model.npz`. A quarter of the sites are held out: the `main_text` benchmark
measures on those. The pages are mostly long, modern and English, so each is also used without
its class names and semantic tags, with less main text, and with less boilerplate.
"""

import json
import random
import re
import sys
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
from resiliparse.parse.html import HTMLTree
from sklearn.ensemble import HistGradientBoostingClassifier
from xopen import xopen

from tsafta.io.web.blocks import Layout, segment_page
from tsafta.io.web.features import BlockFeatures
from tsafta.io.web.kernels import MAX_TREE_DEPTH
from tsafta.io.web.main_text import MODEL_PATH, Forest

NGRAM_SIZE = 4
TREE_COUNT = 250
SAMPLES_PER_PAGE = 70
SEMANTIC_TAGS = {"article", "aside", "figure", "footer", "header", "main", "nav", "section"}


class Example(NamedTuple):
    features: BlockFeatures
    labels: np.ndarray


def hash_site(url: str | None) -> int:
    return zlib.crc32(urlsplit(url or "").netloc.removeprefix("www.").encode())


def is_held_out(url: str | None) -> bool:
    return hash_site(url) % 4 == 0


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def list_ngrams(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[offset:] for offset in range(NGRAM_SIZE)), strict=False))


def label_blocks(layout: Layout, main_text: str) -> np.ndarray:
    """Label a block as main text if it is a line of `main_text`, or most of its n-grams are."""
    blocks = [tuple(split_words(text)) for text in layout.texts]
    expected_ngrams = set(list_ngrams(split_words(main_text)))
    line_counts = Counter(tuple(split_words(line)) for line in re.split(r"[\n|\t]", main_text))
    words = [word for block in blocks for word in block]
    matched_mask = np.zeros(len(words), bool)
    for offset, ngram in enumerate(list_ngrams(words)):
        if ngram in expected_ngrams:
            matched_mask[offset : offset + NGRAM_SIZE] = True
    masks = np.split(matched_mask, np.cumsum([len(block) for block in blocks])[:-1])
    labels = np.array(
        [
            bool(block) and (block in line_counts or mask.mean() > 0.6)
            for block, mask in zip(blocks, masks, strict=True)
        ]
    )
    # Of repeated blocks, such as a heading and its link, prefer those next to other main text.
    support = np.convolve(labels * np.minimum([len(block) for block in blocks], 30), np.ones(5))
    occurrences = defaultdict(list)
    for index in np.flatnonzero(labels):
        occurrences[blocks[index]].append(index)
    expected_text = f" {' '.join(split_words(main_text))} "
    for block, indexes in occurrences.items():
        if len(indexes) > 1:
            count = line_counts[block] or max(expected_text.count(f" {' '.join(block)} "), 1)
            labels[sorted(indexes, key=lambda index: -support[index + 2])[count:]] = False
    return labels


def remove_hints(layout: Layout, rng: random.Random) -> Layout:
    """Imitate an old page, or one whose class names are generated or not in English."""
    removed_tags = rng.choice([set(), SEMANTIC_TAGS, SEMANTIC_TAGS | {"p", "h1"}])
    tags = ["div" if tag in removed_tags else tag for tag in layout.tags]
    return replace(layout, tags=tags, names=[""] * len(tags))


def sample_blocks(labels: np.ndarray, rng: random.Random, is_bare: bool) -> np.ndarray:
    """Choose the blocks of a shorter page; with little or no boilerplate if `is_bare`."""
    main_blocks, other_blocks = np.flatnonzero(labels), np.flatnonzero(~labels)
    start = rng.choice([0, rng.randrange(len(main_blocks))])
    main_blocks = main_blocks[start : start + rng.choice([1, 2, 3, 5, 8, 40 if is_bare else 12])]
    if is_bare:
        count = min(rng.choice([0, 0, 2, 5]), len(other_blocks))
        other_blocks = np.r_[other_blocks[:count], other_blocks[len(other_blocks) - count // 2 :]]
    return np.union1d(main_blocks, other_blocks)


def build_examples(page: dict[str, str], rng: random.Random) -> list[Example]:
    """Return the example for `page`, followed by its augmented versions."""
    tree = HTMLTree.parse(page["html"])
    layout = segment_page(tree.body.html)
    if not layout.texts or not (labels := label_blocks(layout, page["text"])).any():
        return []
    versions = [(layout, labels), (remove_hints(layout, rng), labels)]
    for is_bare in (False, True):
        blocks = sample_blocks(labels, rng, is_bare)
        if sum(len(layout.texts[block]) for block in blocks[labels[blocks]]) < 60:
            continue
        columns = {
            name: [getattr(layout, name)[block] for block in blocks]
            for name in ("texts", "elements", "link_ratios")
        }
        shortened = replace(layout, **columns)
        if rng.random() < (0.6 if is_bare else 0.3):
            shortened = remove_hints(shortened, rng)
        versions.append((shortened, labels[blocks]))
    return [Example(BlockFeatures(layout, tree.title or ""), labels) for layout, labels in versions]


def fit_forest(examples: list[Example]) -> Forest:
    """Fit on a sample of blocks, weighted by their effect on the page's F1."""
    rng = np.random.default_rng(0)
    rows, labels, weights = [], [], []
    for example in examples:
        lengths = example.features.lengths + 20
        block_weights = lengths / (lengths[example.labels].sum() + 1000)
        block_weights /= max(block_weights.sum() / 3, 1)
        rates = np.minimum(SAMPLES_PER_PAGE * block_weights / block_weights.sum(), 1)
        sampled_mask = rng.random(len(rates)) < rates
        rows.append(example.features.compute_matrix().T[sampled_mask])
        labels.append(example.labels[sampled_mask])
        weights.append((block_weights / rates)[sampled_mask])
    sample_weights = np.concatenate(weights)
    model = HistGradientBoostingClassifier(
        max_iter=TREE_COUNT,
        max_depth=MAX_TREE_DEPTH,
        min_samples_leaf=300,
        learning_rate=0.06,
        l2_regularization=30,
        max_features=0.05,
        max_bins=31,
        early_stopping=False,
        random_state=0,
    ).fit(np.vstack(rows), np.concatenate(labels), sample_weights / sample_weights.mean())
    return export_forest(model)


def export_forest(model: HistGradientBoostingClassifier) -> Forest:
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum(sizes) - sizes
    nodes = np.concatenate(trees)
    children = np.c_[nodes["left"], nodes["right"]] + np.repeat(roots, sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    return Forest(
        roots.astype(np.uint32),
        nodes["feature_idx"].astype(np.uint8),
        nodes["num_threshold"].astype(np.float32),
        children.astype(np.uint32),
        (nodes["value"] + model._baseline_prediction.item() / len(trees)).astype(np.float32),
    )


def main() -> None:
    rng = random.Random(0)
    with xopen(sys.argv[1], "rb") as file:
        pages = [page for page in map(json.loads, file) if not is_held_out(page["url"])]
    examples = [example for page in pages for example in build_examples(page, rng)]
    np.savez_compressed(MODEL_PATH, **fit_forest(examples)._asdict())
    print(f"Trained on {len(pages)} pages ({len(examples)} examples).")


if __name__ == "__main__":
    main()
