"""The options of a benchmark run, and access to its data directory."""

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from xopen import xopen

MIN_ARTICLE_WORDS = 50


@dataclass(frozen=True)
class Context:
    """The argument of `run_benchmark`. `python -m benchmarks --help` describes the options."""

    data_directory: Path
    work_directory: Path  # deleted after the benchmark
    limit: int | None = None
    megabytes: float = 300
    repeats: int = 3
    workers: int = 2
    earlier: list[str] | None = None
    dolma: list[str] | None = None
    datatrove: list[str] | None = None
    recipe_configs: Path | None = None
    is_smoke_run: bool = False

    def read_records(self, name: str) -> list[dict]:
        """Read up to `limit` JSON lines. A `name` without a suffix means `name.jsonl.zst`."""
        path = self.data_directory / (name if Path(name).suffix else f"{name}.jsonl.zst")
        with xopen(path, "rb", threads=0) as file:
            return [json.loads(line) for line in islice(file, self.limit)]

    def read_texts(self, name: str) -> list[str]:
        return [record["text"] for record in self.read_records(name)]

    def list_files(self, directory: str) -> list[str]:
        """Return the names of the `.jsonl.zst` files in `directory`, without the suffix."""
        paths = (self.data_directory / directory).glob("*.jsonl.zst")
        return sorted(path.name.removesuffix(".jsonl.zst") for path in paths)

    def read_articles(self) -> dict[str, list[str]]:
        """Return the news articles of at least `MIN_ARTICLE_WORDS` words, by language label."""
        return {
            label: [
                text
                for text in self.read_texts(f"documents/news/{label}")
                if len(text.split()) >= MIN_ARTICLE_WORDS
            ]
            for label in self.list_files("documents/news")
        }

    def select_cases(self, cases: list) -> list:
        """Return `cases`, or only the first in a smoke run, whose data covers no more."""
        return cases[:1] if self.is_smoke_run else cases
