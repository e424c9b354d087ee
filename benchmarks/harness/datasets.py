"""The catalog of public data, read from `datasets.toml`."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

DATASETS = tomllib.loads((Path(__file__).parents[1] / "datasets.toml").read_text("utf-8"))
LAYOUT_NOTE = (
    "Paths are relative to --data. A .jsonl.zst file is JSON Lines compressed with Zstandard.\n"
    "A * in a file name stands for a FLORES-200 label, such as hau_Latn. Sources are on GitHub."
)


def describe_datasets() -> str:
    entries = (
        "\n".join([name, *(f"  {key + ':':9}{value}" for key, value in dataset.items())])
        for name, dataset in DATASETS.items()
    )
    return "\n\n".join([LAYOUT_NOTE, *entries])


def find_missing_datasets(data_directory: Path, names: Iterable[str]) -> list[str]:
    """Return the path pattern of each dataset in `names` that matches no file."""
    patterns = sorted(DATASETS[name]["path"] for name in names)
    return [pattern for pattern in patterns if not any(data_directory.glob(pattern))]
