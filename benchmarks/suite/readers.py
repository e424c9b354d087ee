"""CPU time and memory of the document and archive readers, at one size and at ten times it."""

import logging
import multiprocessing
import random
import textwrap
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness.context import Context
from benchmarks.harness.tables import Table
from tests import documents
from tsafta.io.reader import ReadSettings
from tsafta.io.registry import open_reader
from tsafta.io.sources.discovery import find_sources

DATASETS = ("news",)
SIZE_RATIO = 10
MAX_MEGABYTES = 10  # of text in the larger file
CHUNK_BYTES = 1 << 18
PARAGRAPH_WORDS = 40
ASS_EVENT = "Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,"


def split_groups(items: list[str], size: int) -> list[list[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def build_members(texts: list[str]) -> dict[str, str]:
    return {f"{index}.txt": "\n".join(group) for index, group in enumerate(split_groups(texts, 99))}


def build_dump(texts: list[str]) -> str:
    linked = [f"[[a|{text[:9]}]]{text[9:]}<ref>{{{{cite|url=a}}}}</ref>" for text in texts]
    return documents.build_dump(
        documents.format_wiki_page("Kano", "{{Databox|a=b}}\n== A ==\n" + "\n\n".join(group))
        for group in split_groups(linked, 8)
    )


def build_pdf(texts: list[str]) -> bytes:
    lines = [line for text in texts for line in textwrap.wrap(text, 80)]
    return documents.build_pdf(
        [
            [
                (20, 760 - 12 * row, line.encode("ascii", "replace").decode())
                for row, line in enumerate(group)
            ]
            for group in split_groups(lines, 50)
        ]
    )


BUILDERS = {
    "dump.xml": build_dump,
    "a.zip": lambda texts: documents.build_zip(build_members(texts)),
    "a.tar.gz": lambda texts: documents.build_tar(build_members(texts), "gz"),
    "a.docx": lambda texts: documents.build_docx(
        "".join(map(documents.format_word_paragraph, texts))
    ),
    "a.epub": lambda texts: documents.build_epub(
        ["<p>" + "</p><p>".join(group) + "</p>" for group in split_groups(texts, 99)]
    ),
    "a.pdf": build_pdf,
    "a.srt": documents.build_srt,
    "a.vtt": lambda texts: "WEBVTT\n\n" + documents.build_srt(texts).replace(",", "."),
    "a.ass": lambda texts: (
        "[Script Info]\n[Events]\n" + "".join(f"{ASS_EVENT}{text}\n" for text in texts)
    ),
    "result.json": lambda texts: documents.format_json(documents.build_telegram_chat(texts)),
}


def measure_read(path: Path) -> tuple[float, float]:
    """Read `path` in this process. Return the CPU seconds and the largest sampled RSS in MB."""
    logging.disable(logging.WARNING)
    process, max_rss, start = psutil.Process(), 0, time.process_time()
    for source in find_sources(path):
        reader = open_reader(source, ReadSettings(text_unit="line"))
        for chunk in reader.iter_chunks(CHUNK_BYTES):
            reader.parse_chunk(chunk)
            max_rss = max(max_rss, process.memory_info().rss)
    return time.process_time() - start, max_rss / 1e6


def run_benchmark(context: Context) -> Iterator[Table]:
    rng, words = random.Random(0), " ".join(context.read_texts("documents/news/hau_Latn")).split()
    words = [word for word in words if word.isalpha()]
    paragraph_bytes = len(" ".join(words[:PARAGRAPH_WORDS]))
    count = int(min(context.megabytes, MAX_MEGABYTES) * 1e6 / paragraph_bytes)
    texts = [" ".join(rng.choices(words, k=PARAGRAPH_WORDS)) + "." for _ in range(count)]
    rows = []
    for name, build_file in context.select_cases(list(BUILDERS.items())):
        paths = []
        for size in (1, count // SIZE_RATIO, count):  # the first file only loads the libraries
            content = build_file(texts[:size])
            paths.append(context.work_directory / f"{size}-{name}")
            paths[-1].write_bytes(content.encode() if isinstance(content, str) else content)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            _, small, large = pool.map(measure_read, paths)
        rows.append(
            {
                "format": name.partition(".")[2],
                "text_mb": sum(len(text.encode()) for text in texts) / 1e6,
                "small_cpu_seconds": small[0],
                "large_cpu_seconds": large[0],
                "small_rss_mb": small[1],
                "large_rss_mb": large[1],
            }
        )
    yield Table("scaling", rows)
