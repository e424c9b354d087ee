"""Build a data directory for the smoke run from the sentences in `samples.toml`.

The directory has the layout of `datasets.toml`. Its labels are arbitrary: a smoke run shows that
the benchmarks execute, and its figures have no meaning.
"""

import random
import tomllib
from pathlib import Path

from benchmarks.harness.records import write_records

SAMPLES = tomllib.loads((Path(__file__).parents[1] / "samples.toml").read_text("utf-8"))
RECORD_COUNT = 40
DOCUMENT_LABELS = {
    "pages/hau_Latn": "hau_Latn",
    "web/hau_Latn": "hau_Latn",
    "news/hau_Latn": "hau_Latn",
    "news/eng_Latn": "eng_Latn",
    "arabic-wikipedia": "arb_Arab",
    "egyptian-wikipedia": "arb_Arab",
    "darija-news": "ary_Arab",
    "thai-government": "tha_Thai",
}
DIALECT_VARIETIES = {
    "afrisenti": ("ary", "arq"),
    "narabizi": ("arq",),
    "omcd": ("ary",),
    "doda-noncommercial": ("ary",),
    "tsac": ("arq",),
    "qcri": ("arq",),
}


def generate_texts(label: str, word_count: int) -> list[str]:
    """Return `RECORD_COUNT` distinct texts of words sampled from the sentences of `label`."""
    rng, words = random.Random(0), " ".join(SAMPLES[label]).replace("|", " ").split()
    return [" ".join(rng.choices(words, k=word_count)) for _ in range(RECORD_COUNT)]


def build_datasets() -> dict[str, list[dict]]:
    """Return the records of each `.jsonl.zst` file, by path without the suffix."""
    datasets = {
        f"documents/{name}": [{"text": text} for text in generate_texts(label, 60)]
        for name, label in DOCUMENT_LABELS.items()
    }
    for name, label in (("latin", "uzn_Latn"), ("cyrillic", "uzn_Cyrl")):
        datasets[f"documents/uzbek-{name}"] = [{"text": text} for text in SAMPLES[label]]
    datasets["documents/web-judged"] = [
        {"text": text, "lang": label, "artifacts": index % 4 == 0, "porn": False}
        for label in ("hau_Latn", "eng_Latn")
        for index, text in enumerate(generate_texts(label, 60))
    ]
    for index, page in enumerate(datasets["documents/pages/hau_Latn"]):
        page |= {"url": f"https://site{index % 8}.example/{index}", "site_label": "native"}
    datasets["documents/pages-judged"] = [
        page | {"url": "", "unnatural": False} for page in datasets["documents/web-judged"]
    ]
    datasets["language-train/hau_Latn"] = [
        {"text": text, "source": "sib200"} for text in SAMPLES["hau_Latn"]
    ]
    datasets["language-extra-dev"] = [
        {"text": text, "lang": "uzn_Cyrl", "pack": "language-extra"}
        for text in generate_texts("uzn_Cyrl", 10)
    ]
    datasets["language-dev"] = [
        {"text": text, "lang": label, "source": ("sib200", "news")[index % 2]}
        for label in ("hau_Latn", "eng_Latn", "arb_Arab")
        for index, text in enumerate(SAMPLES[label])
    ]
    pairs = [
        {"source": source, "target": target, "target_lang": "hau_Latn"}
        for source, target in zip(SAMPLES["eng_Latn"], SAMPLES["hau_Latn"], strict=True)
    ]
    datasets["pairs/ntrex/hau_Latn"] = pairs * 8
    datasets["pairs/paracrawl-judged"] = [
        *(pair | {"label": "V"} for pair in pairs),
        *(pair | {"target": pair["source"], "label": "L"} for pair in pairs),
    ]
    datasets["pairs/paracrawl7-judged"] = datasets["pairs/paracrawl-judged"]
    datasets["pairs/afrimte-judged"] = [
        pair | {"source_lang": "eng_Latn", "score": 100 * (pair["label"] == "V")}
        for pair in datasets["pairs/paracrawl-judged"]
    ]
    for name, varieties in DIALECT_VARIETIES.items():
        datasets[f"dialect/{name}"] = [
            {"text": text, "variety": variety}
            for variety in varieties
            for text in generate_texts(f"{variety}_Arab", 10)
        ]
    for name in ("ary-omcd", "amh-ranlp", "apc-lhsab"):
        datasets[f"toxicity/{name}"] = [
            {"text": text, "toxic": label == "ary_Arab"}
            for label in ("ary_Arab", "arb_Arab")
            for text in generate_texts(label, 10)
        ]
    datasets["thai-word-boundaries"] = [
        {"text": text.replace("|", ""), "words": text.split("|")} for text in SAMPLES["tha_Thai"]
    ]
    return datasets


def write_smoke_data(directory: Path) -> None:
    for name, records in build_datasets().items():
        write_records(directory / f"{name}.jsonl.zst", records)

    english, hausa = SAMPLES["eng_Latn"], SAMPLES["hau_Latn"]
    pairs = list(zip(english, hausa, strict=True))
    translations = [{"translation": {"en": source, "hau": target}} for source, target in pairs]
    write_records(directory / "pairs/mafand/en-hau/train.json", translations * 8)
    snippets = {"file": "page.html", "with": hausa[:2], "without": ["Shiga"]}
    write_records(directory / "files/html-expected.jsonl", [snippets])
    (directory / "files/html").mkdir()
    page = f"<meta charset=utf-8><nav><a href=/>Shiga</a></nav><p>{' '.join(hausa)}</p>"
    (directory / "files/html/page.html").write_text(page, "utf-8")
    labelled_page = {"html": page, "text": " ".join(hausa), "page_type": "article"}
    labelled_page["url"] = "https://a.example.org/"  # a held-out site
    write_records(directory / "files/html-main-text.jsonl.zst", [labelled_page])
    units = "".join(
        f"<tu><tuv><seg>{source}</seg></tuv><tuv><seg>{target}</seg></tuv></tu>"
        for source, target in pairs
    )
    (directory / "files/tico19.en-ha.tmx").write_text(f"<tmx><body>{units}</body></tmx>", "utf-8")
