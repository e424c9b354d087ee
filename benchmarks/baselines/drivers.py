"""Drivers that time one run of a cleaning tool on a directory of JSON Lines files."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

from benchmarks.harness.context import Context
from benchmarks.harness.timer import Timing, time_command

TSAFTA_COMMAND = (sys.executable, "-m", "tsafta")
RECIPE_SCRIPT = Path(__file__).with_name("fineweb2_recipe.py")
DOLMA_TAGGERS = ("gopher_v1", "c4_v2", "pii_regex_with_counts_fast_v2")


class ToolRun(NamedTuple):
    timing: Timing
    output_count: int  # records kept, or for Dolma, records tagged


Driver = Callable[[Context, Path, list[str]], ToolRun]  # input directory and language labels


def run_tsafta(
    context: Context, input_path: Path, labels: list[str], program: Sequence[str] = TSAFTA_COMMAND
) -> ToolRun:
    """Run `clean` with its default steps."""
    output_directory = context.work_directory / "output"
    command = [*program, "clean", input_path, "--lang", ",".join(labels)]
    timing = time_command([*command, "--workers", context.workers, "--out", output_directory])
    return ToolRun(timing, _count_and_delete_output(output_directory, "kept/*"))


def run_earlier_tsafta(context: Context, input_path: Path, labels: list[str]) -> ToolRun:
    return run_tsafta(context, input_path, labels, context.earlier)


def run_recipe(context: Context, input_directory: Path, labels: list[str]) -> ToolRun:
    """Run FineWeb-2's recipe, which takes one language."""
    (label,) = labels
    output_directory = context.work_directory / "output"
    config_path = context.recipe_configs / f"{label}.yml"
    arguments = [input_directory, output_directory, config_path, context.workers]
    timing = time_command([*context.datatrove, RECIPE_SCRIPT, *arguments])
    return ToolRun(timing, _count_and_delete_output(output_directory, "kept/*"))


def run_dolma(context: Context, input_directory: Path, labels: list[str]) -> ToolRun:
    """Run Dolma's taggers, which ignore `labels`. Records need `id`, `text` and `source`."""
    # On import, Dolma downloads NLTK's sentence model unless its directory exists. These taggers
    # do not use the model, and a download must not be part of the timing.
    nltk_directory = context.work_directory / "nltk"
    for name in ("punkt/PY3", "punkt_tab"):
        (nltk_directory / "tokenizers" / name).mkdir(parents=True, exist_ok=True)
    command = [*context.dolma, "tag", "--documents", input_directory / "*.jsonl"]
    command += ["--experiment", "benchmark", "--taggers", *DOLMA_TAGGERS]
    command += ["--processes", context.workers]
    timing = time_command(command, {"NLTK_DATA": str(nltk_directory)})
    output_directory = input_directory.with_name("attributes")
    return ToolRun(timing, _count_and_delete_output(output_directory, "benchmark/*"))


def _count_and_delete_output(output_directory: Path, pattern: str) -> int:
    """Count the lines of the files that match `pattern`. Deletion prevents a resumed run."""
    line_count = 0
    for path in output_directory.glob(pattern):
        with xopen(path, "rb", threads=0) as file:
            line_count += sum(1 for _ in file)
    shutil.rmtree(output_directory)
    return line_count
