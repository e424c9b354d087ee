"""The data of the spam model and of its benchmark, and the split between them."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from publicsuffixlist import PublicSuffixList

from tsafta.arrow.strings import to_large_string
from tsafta.spam.sites import find_sites

TEST_TENTHS = 3
MAX_PAGES_PER_SITE = 5
# Languages that `documents/pages` lacks. Excerpts have no URL, so in the other languages they could
# come from test sites.
EXCERPT_LANGUAGES = ("ibo_Latn",)
HUMAN_SOURCES = ("ntrex", "oldi-seed", "afrisenti-tweets", "wisesight", "slr86")
DOCUMENTS_PER_SOURCE = 48
INVISIBLE = re.compile("[\u200b\ufeff\u00ad]")


def normalize_text(text: str) -> str:
    """In a run, the `noise` step has done this before a text is scored."""
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))


def read_frame(path: Path) -> pd.DataFrame:
    lines = pa.input_stream(path).read().splitlines()
    frame = pd.DataFrame([json.loads(line) for line in lines])
    frame["text"] = frame.text.map(normalize_text)
    return frame


def read_pages(data: Path) -> pd.DataFrame:
    """`documents/pages` and `pages-judged`, with the columns `site` and `is_test`."""
    frames = [
        read_frame(path).assign(lang=path.name[:8], source="pages")
        for path in sorted((data / "documents/pages").iterdir())
    ]
    frames.append(read_frame(data / "documents/pages-judged.jsonl.zst").assign(source="judged"))
    pages = pd.concat(frames, ignore_index=True)
    pages["site"] = find_sites(to_large_string(pages.url.tolist())).fill_null("").to_pylist()
    pages["is_test"] = find_test_urls(pages.url)
    return pages


def find_test_urls(urls: Iterable[str]) -> list[bool]:
    """For each URL, whether its registered domain is held out from training."""
    suffixes = PublicSuffixList()
    domains = [suffixes.privatesuffix(urlsplit(url).hostname or "") or "" for url in urls]
    return [hashlib.sha256(domain.encode()).digest()[0] % 10 < TEST_TENTHS for domain in domains]


def read_excerpts(data: Path) -> pd.DataFrame:
    frames = [
        read_frame(data / f"documents/web/{label}.jsonl.zst").assign(lang=label, source="excerpts")
        for label in EXCERPT_LANGUAGES
    ]
    excerpts = pd.concat(frames, ignore_index=True)
    return excerpts.assign(site=excerpts.id.astype(str))[["text", "lang", "source", "site"]]


def build_human_documents(data: Path) -> pd.DataFrame:
    """Join human translations and posts into documents of 2 to 24 sentences."""
    random, rows = np.random.default_rng(0), []
    for path in sorted((data / "language-train").iterdir()):
        table = pyarrow.json.read_json(pa.input_stream(path))
        for source in HUMAN_SOURCES:
            sentences = table.filter(pc.field("source") == source)["text"].to_pylist()
            if not sentences:
                continue
            for start in np.linspace(0, len(sentences), DOCUMENTS_PER_SOURCE, False, dtype=int):
                size, separator = random.integers(2, 25), random.choice([" ", "\n"])
                text = normalize_text(separator.join(sentences[start : start + size]))
                rows.append((text, path.name[:8], "human", f"{source}/{start // 200}"))
    return pd.DataFrame(rows, columns=["text", "lang", "source", "site"])


def compute_site_weights(pages: pd.DataFrame) -> np.ndarray:
    """Weights under which a site counts for at most `MAX_PAGES_PER_SITE` pages in a language."""
    sizes = pages.groupby(["site", "lang"]).text.transform("size").to_numpy()
    return np.minimum(1, MAX_PAGES_PER_SITE / sizes)
