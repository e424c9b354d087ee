"""Accuracy of `mine --dialect ary` on posts, whole articles and inserted passages."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_on_texts
from benchmarks.harness.tables import Table, compute_mean, compute_ratio
from scripts.train_dialect_model import is_held_out, is_latin

DATASETS = (
    *("afrisenti", "narabizi", "omcd", "doda", "tsac", "qcri", "l-hsab"),
    *("arabic-wikipedia", "egyptian-wikipedia"),
)
TRAINING_COLLECTIONS = ("afrisenti", "narabizi")
TEST_COLLECTIONS = ("omcd", "doda-noncommercial", "tsac", "qcri")
MIN_POST_WORDS = 5
MAX_POSTS_PER_GROUP = 2000
MIN_PASSAGE_WORDS = 25
HOST_ARTICLE_COUNT = 300
# The name, the collections of positive and of negative posts, and the prevalence of Darija.
SCENARIOS = [
    ("all collections", None, None, 0.5),
    ("within AfriSenti", ["afrisenti"], ["afrisenti"], 0.5),
    ("collections not trained on", ["omcd"], ["tsac", "qcri", "l-hsab"], 0.05),
]

Posts = dict[tuple[str, str], list[str]]  # by variety and collection


def mine_texts(texts: list[str]) -> list[dict]:
    return run_on_texts(tsafta.mine, texts, "ary", skip="exact_duplicates,near_duplicates")


def read_held_out_posts(context: Context) -> Posts:
    """Return the distinct posts that the built-in model was not trained on, shuffled."""
    groups = defaultdict(set)
    for collection in TRAINING_COLLECTIONS + TEST_COLLECTIONS:
        for record in context.read_records(f"dialect/{collection}"):
            if collection in TEST_COLLECTIONS or is_held_out(record["text"]):
                groups[record["variety"], collection].add(record["text"])
    groups["apc", "l-hsab"] = set(context.read_texts("toxicity/apc-lhsab"))
    posts = {}
    for key, group in groups.items():
        if texts := sorted(text for text in group if len(text.split()) >= MIN_POST_WORDS):
            posts[key] = random.Random(0).sample(texts, len(texts))
    return posts


def measure_kept_ratios(posts: Posts) -> dict[tuple[str, str], float]:
    samples = [(key, text) for key, texts in posts.items() for text in texts[:MAX_POSTS_PER_GROUP]]
    kept_masks = defaultdict(list)
    for (key, _), record in zip(samples, mine_texts([text for _, text in samples]), strict=True):
        kept_masks[key].append(is_kept(record))
    return {key: fmean(kept_mask) for key, kept_mask in kept_masks.items()}


def score_scenarios(kept_ratios: dict[tuple[str, str], float]) -> Iterator[dict]:
    """Compute F1 at each scenario's prevalence. QCRI's `maghrebi` posts are in neither class."""

    def select_ratios(is_darija: bool, collections: list[str] | None) -> list[float]:
        return [
            ratio
            for (variety, collection), ratio in kept_ratios.items()
            if variety != "maghrebi"
            and (variety == "ary") == is_darija
            and (collections is None or collection in collections)
        ]

    for name, positive_collections, negative_collections, prevalence in SCENARIOS:
        recall = compute_mean(select_ratios(True, positive_collections))
        false_positive_rate = compute_mean(select_ratios(False, negative_collections))
        if recall is None or false_positive_rate is None:  # --limit excluded a class
            continue
        true_positives = prevalence * recall
        false_positives = (1 - prevalence) * false_positive_rate
        yield {
            "posts": name,
            "prevalence": prevalence,
            "f1": 2 * true_positives / (prevalence + true_positives + false_positives),
            "precision": compute_ratio(true_positives, true_positives + false_positives),
            "recall": recall,
        }


def insert_passage(rng: random.Random, article: str, posts: list[str]) -> tuple[str, str]:
    """Insert random `posts` between two sentences. Return the new article and the passage."""
    words = []
    while len(words) < MIN_PASSAGE_WORDS:
        words += rng.choice(posts).split()
    offset = rng.choice([0, *(match.end() for match in re.finditer(r"\.\s", article))])
    passage = " ".join(words)
    return f"{article[:offset]}{passage} {article[offset:]}", passage


def has_matching_span(record: dict, passage: str) -> bool:
    """Return whether the Darija spans and `passage` share at least half of the words of each."""
    if not is_kept(record):
        return False
    spans = [span for span in record["spans"] if span["language"].startswith("ary")]
    span_words = " ".join(record["text"][span["start"] : span["end"]] for span in spans).split()
    shared_count = (Counter(span_words) & Counter(passage.split())).total()
    return 2 * shared_count >= max(len(span_words), len(passage.split()))


def score_passages(context: Context, posts: Posts, articles: list[str]) -> Iterator[dict]:
    rng, groups = random.Random(0), defaultdict(list)
    for collection in context.select_cases(["omcd", "afrisenti", "doda-noncommercial"]):
        for text in posts.get(("ary", collection), ()):
            groups[f"{collection}, {'Latin' if is_latin(text) else 'Arabic'} script"].append(text)
    for name, group in groups.items():
        cases = [insert_passage(rng, article, group) for article in articles[:HOST_ARTICLE_COUNT]]
        texts, passages = zip(*cases, strict=True)
        found_mask = list(map(has_matching_span, mine_texts(list(texts)), passages))
        yield {"passages": name, "recall": compute_mean(found_mask)}


def run_benchmark(context: Context) -> Iterator[Table]:
    posts = read_held_out_posts(context)
    kept_ratios = measure_kept_ratios(posts)
    yield Table("posts", list(score_scenarios(kept_ratios)))
    rows = [{"posts": " in ".join(key), "kept_ratio": ratio} for key, ratio in kept_ratios.items()]
    yield Table("collections", rows)

    # The model was trained on the articles at even indices.
    articles = {
        name: context.read_texts(f"documents/{name}")[1::2]
        for name in ("arabic-wikipedia", "egyptian-wikipedia")
    }
    rows = [
        {"corpus": name, "articles": len(texts), "kept": sum(map(is_kept, mine_texts(texts)))}
        for name, texts in articles.items()
    ]
    yield Table("articles without Darija", rows)
    rows = list(score_passages(context, posts, articles["arabic-wikipedia"]))
    yield Table("passages inserted into Arabic Wikipedia", rows)
