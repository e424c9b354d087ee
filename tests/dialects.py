"""Fixtures for `mine` and `train dialect`. All sample text is model-written."""

import json
import random

from support import ROOT, read_jsonl, write_jsonl

import tsafta

CRAWL = ROOT / "examples/crawl.jsonl"
PAGES = {page["id"]: page for page in map(json.loads, CRAWL.read_bytes().splitlines())}
TEXT = {name: page["text"] for name, page in PAGES.items()}
FRENCH_BEFORE, ARABIZI, FRENCH_AFTER = TEXT["in-french"].splitlines()
ARABIC_BEFORE, DARIJA, ARABIC_AFTER = TEXT["in-arabic"].splitlines()

# Two synthetic varieties that share no syllable.
SYLLABLES = {
    "upland": ["zor", "blu", "qim", "vax", "dro"],
    "coast": ["pe", "ni", "sha", "lo", "wu"],
}


def generate_post(variety, seed, words=12):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(SYLLABLES[variety], k=3)) for _ in range(words))


def generate_training_rows(count=60):
    return [
        {"text": generate_post(name, seed), "variety": name}
        for name in SYLLABLES
        for seed in range(count)
    ]


def mine_records(directory, records, dialect="ary", **options):
    """Mine records or texts. Return the kept and removed records and the report."""
    source, out = write_jsonl(directory / "in.jsonl", records), directory / "out"
    report = tsafta.mine(source, dialect, out=out, **{"workers": 1, "overwrite": True, **options})
    return read_jsonl(out / "kept"), read_jsonl(out / "removed"), report


def list_spans(record):
    return [
        (span["language"], record["text"][span["start"] : span["end"]]) for span in record["spans"]
    ]
