"""Exact restoration of mojibake by `repair`, against ftfy, and changes to undamaged text."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator

import ftfy

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table, compute_mean

DATASETS = ("news", "arabic-wikipedia", "thai-government", "uzbek-latin", "uzbek-cyrillic")
CORPORA = [
    *("arabic-wikipedia", "thai-government", "uzbek-latin", "uzbek-cyrillic"),
    *("news/hau_Latn", "news/yor_Latn", "news/amh_Ethi"),
]
CODE_PAGES = [
    *("cp1252", "latin1", "mac_roman", "mac_latin2"),
    *("cp1250", "cp1251", "cp1256", "cp874", "cp850"),
]
LEGACY_ENCODINGS = {
    "uzbek-cyrillic": ["cp1251"],
    "arabic-wikipedia": ["cp1256", "iso8859_6"],
    "thai-government": ["cp874"],
}
CASES_PER_CODE_PAGE = 30
CASES_PER_LEGACY_ENCODING = 250
MAX_ARTICLE_LENGTH = 5000
SENTENCE_LENGTHS = range(21, 400)
SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?።؟])\s+|\n|(?<=[ก-๛]) (?=[ก-๛]{30})")


def decode_incorrectly(text: str, code_page: str, encoding: str = "utf-8") -> str:
    """Decode the bytes of `text` with `code_page`, and its undefined bytes as Latin-1."""
    decoded = text.encode(encoding).decode(code_page, "surrogateescape")
    return re.sub("[\udc80-\udcff]", lambda match: chr(ord(match[0]) & 0xFF), decoded)


def generate_cases(
    rng: random.Random, name: str, texts: list[str], max_cases: int | None
) -> Iterator[tuple[str, str, str]]:
    """Yield the kind of damage, the damaged text and the original."""
    articles = [text[:MAX_ARTICLE_LENGTH] for text in texts if not text.isascii()]
    sentences = [
        sentence
        for text in texts
        for sentence in SENTENCE_BOUNDARY.split(text)
        if len(sentence) in SENTENCE_LENGTHS and not sentence.isascii()
    ]
    for code_page in (CODE_PAGES * CASES_PER_CODE_PAGE)[:max_cases]:
        prefix, text, suffix = rng.choices(sentences, k=3)
        article, damaged = rng.choice(articles), decode_incorrectly(text, code_page)
        yield "sentence", damaged, text
        yield "article", decode_incorrectly(article, code_page), article
        yield "one sentence of three", f"{prefix} {damaged} {suffix}", f"{prefix} {text} {suffix}"
        yield "two layers, one code page", decode_incorrectly(damaged, code_page), text
        yield "two layers, any pages", decode_incorrectly(damaged, rng.choice(CODE_PAGES)), text
        yield "no-break spaces replaced", damaged.replace("\xa0", " "), text
    for encoding in (LEGACY_ENCODINGS.get(name, []) * CASES_PER_LEGACY_ENCODING)[:max_cases]:
        text = rng.choice(sentences).encode(encoding, "ignore").decode(encoding)
        code_page = rng.choice(["latin1", "cp1252"])
        yield "legacy encoding", decode_incorrectly(text, code_page, encoding), text


def run_benchmark(context: Context) -> Iterator[Table]:
    rng, cases, undamaged_rows = random.Random(7), defaultdict(list), []
    max_cases = len(CODE_PAGES) if context.is_smoke_run else context.limit
    for name in context.select_cases(CORPORA):
        texts = context.read_texts(f"documents/{name}")
        for kind, damaged, original in generate_cases(rng, name, texts, max_cases):
            cases[kind].append((damaged, original))
        changed_count = sum(tsafta.repair(text) != text for text in texts)
        undamaged_rows.append({"corpus": name, "texts": len(texts), "changed": changed_count})
    rows = [
        {"damage": kind, "texts": len(pairs)}
        | {
            tool: compute_mean([restore(damaged) == original for damaged, original in pairs])
            for tool, restore in (("tsafta", tsafta.repair), ("ftfy", ftfy.fix_encoding))
        }
        for kind, pairs in cases.items()
    ]
    yield Table("restored exactly", rows)
    yield Table("undamaged text", undamaged_rows)
