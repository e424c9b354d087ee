"""Records that `--kind auto` and `--kind document` keep, and the detection of wrapped Thai."""

import random
import textwrap
from collections.abc import Iterator
from pathlib import Path

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import write_records
from benchmarks.harness.tables import Table, compute_mean
from tsafta.errors import UsageError
from tsafta.pipeline.batch_reader import read_batches

DATASETS = ("language-train", "news", "thai-government")
SENTENCE_LANGUAGES = ["hau_Latn", "uzn_Latn"]
WRAP_WIDTHS = [60, 72, 80, 120]
FILES_PER_WIDTH = 25
SYSTEM_PROMPT = "You are a careful assistant. Answer in the language of the question. " * 5


def measure_retention(context: Context, name: str, path: Path, language: str) -> dict:
    row: dict = {"input": name}
    for kind in ("document", "auto"):
        out = context.work_directory / "out"
        report = tsafta.clean(path, language, out=out, kind=kind, workers=1, overwrite=True)
        row |= {"records": report["read"], kind: report["kept"] / report["read"]}
    return row | {"chosen": report["kind"]["name"]}


def is_rejected(context: Context, text: str) -> bool:
    (path := context.work_directory / "thai.txt").write_text(text, "utf-8")
    try:
        list(read_batches(path))
    except UsageError:
        return True
    return False


def run_benchmark(context: Context) -> Iterator[Table]:
    rows = []
    for language in context.select_cases(SENTENCE_LANGUAGES):
        records = context.read_records(f"language-train/{language}")
        sentences = [record for record in records if record.get("source") == "common-voice"]
        path = context.work_directory / "sentences.txt"
        path.write_text("\n".join(record["text"] for record in sentences or records), "utf-8")
        rows.append(measure_retention(context, f"Common Voice {language}", path, language))
    chats = [
        {
            "messages": [
                {"role": "system", "content": SYSTEM_PROMPT},
                {"role": "user", "content": text[:100]},
                {"role": "assistant", "content": text[100:400]},
            ]
        }
        for text in dict.fromkeys(context.read_texts("documents/news/hau_Latn")[:1000])
    ]
    path = write_records(context.work_directory / "chats.jsonl", chats)
    report = tsafta.clean(path, "hau", out=context.work_directory / "chats", workers=1)
    rows.append(
        {"input": "Hausa news as chats", "records": len(chats)}
        | {"auto": report["kept"] / len(chats), "chosen": report["kind"]["name"]}
    )
    yield Table("fraction kept", rows)

    rng, articles = random.Random(3), context.read_texts("documents/thai-government")
    rows = []
    for width in context.select_cases(WRAP_WIDTHS):
        samples = [rng.choice(articles).split("\n") for _ in range(FILES_PER_WIDTH)]
        row: dict = {"width": width}
        for name, separator in (("paragraphs apart", "\n\n"), ("no blank lines", "\n")):
            texts = (
                separator.join(textwrap.fill(p, width, break_long_words=False) for p in sample if p)
                for sample in samples
            )
            row[name] = compute_mean([is_rejected(context, text) for text in texts])
        unwrapped = [is_rejected(context, "\n".join(sample)) for sample in samples]
        rows.append(row | {"unwrapped": compute_mean(unwrapped)})
    yield Table("Thai files recognized as wrapped", rows)
