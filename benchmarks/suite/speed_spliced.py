"""Speed of `clean` on spliced Hausa, number tables and ten records (--earlier)."""

import random
from collections.abc import Iterator
from itertools import islice

from benchmarks.harness.comparison import compare_tools, write_input
from benchmarks.harness.context import Context
from benchmarks.harness.splicing import generate_spliced_texts, take_records
from benchmarks.harness.tables import Table

DATASETS = ("news",)
NUMBERS_PER_TABLE = 300
NUMBER_TABLE_SIZE_RATIO = 1 / 60  # of --megabytes; number tables can be far slower than prose


def append_number_tables(texts: Iterator[str]) -> Iterator[str]:
    rng = random.Random(0)
    for text in texts:
        numbers = (str(rng.randrange(1000, 10_000)) for _ in range(NUMBERS_PER_TABLE))
        yield f"{text}\n{' '.join(numbers)}"


def run_benchmark(context: Context) -> Iterator[Table]:
    news, megabytes = context.read_texts("documents/news/hau_Latn"), context.megabytes
    number_tables = append_number_tables(generate_spliced_texts(news))
    inputs = {
        "number tables": take_records(number_tables, megabytes * NUMBER_TABLE_SIZE_RATIO),
        "ten records": islice(context.read_records("documents/news/hau_Latn"), 10),
        "articles": take_records(generate_spliced_texts(news), megabytes),
        "sentences": take_records(generate_spliced_texts(news, as_sentences=True), megabytes / 3),
    }
    for title, records in context.select_cases(list(inputs.items())):
        yield Table(title, compare_tools(context, write_input(context, [records]), ["hau"], {}))
