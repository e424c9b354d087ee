"""Good text that `clean` removes, and text in other languages that it keeps, by default."""

from collections import Counter
from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_on_texts
from benchmarks.harness.tables import Table, compute_ratio

DATASETS = ("news", "arabic-wikipedia", "egyptian-wikipedia", "darija-news")
DUPLICATE_REASONS = ("exact_duplicate", "near_duplicate")
FOREIGN_ARTICLES_PER_LANGUAGE = 40
CORPORA = [
    ("arabic-wikipedia", "arb"),
    ("egyptian-wikipedia", "arz"),
    ("darija-news", "ary"),
    ("arabic-wikipedia", "ary"),
]


def measure_retention(texts: list[str], label: str) -> dict:
    """Count the records removed for any reason except duplication, and the characters kept."""
    records = run_on_texts(tsafta.clean, texts, label)
    kept = list(filter(is_kept, records))
    reasons = Counter(
        record["reason"]
        for record in records
        if not is_kept(record) and record["reason"] not in DUPLICATE_REASONS
    )
    return {
        "lang": label,
        "records": len(texts),
        "removed": reasons.total(),
        "character_ratio_in_kept": compute_ratio(
            sum(len(record["text"]) for record in kept),
            sum(len(texts[record["id"]]) for record in kept),
        ),
        "reasons": dict(reasons),
    }


def count_foreign_articles(articles: dict[str, list[str]], label: str) -> dict:
    foreign_texts = [
        text
        for other_label, texts in articles.items()
        if other_label != label
        for text in texts[:FOREIGN_ARTICLES_PER_LANGUAGE]
    ]
    records = run_on_texts(tsafta.clean, foreign_texts + articles[label], label)
    kept_count = sum(map(is_kept, records[: len(foreign_texts)]))
    return {"foreign": len(foreign_texts), "foreign_kept": kept_count}


def run_benchmark(context: Context) -> Iterator[Table]:
    articles = context.read_articles()
    rows = [
        measure_retention(texts, label) | count_foreign_articles(articles, label)
        for label, texts in articles.items()
    ]
    count_columns = ("records", "removed", "foreign", "foreign_kept")
    totals = {column: sum(row[column] for row in rows) for column in count_columns}
    yield Table("news", [*rows, {"lang": "all", **totals}])
    rows = [
        {"corpus": name, **measure_retention(context.read_texts(f"documents/{name}"), label)}
        for name, label in context.select_cases(CORPORA)
    ]
    yield Table("Arabic varieties", rows)
