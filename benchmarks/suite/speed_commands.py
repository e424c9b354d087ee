"""Time and peak memory of each command and of `clean` on each input format."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from benchmarks.baselines.drivers import TSAFTA_COMMAND
from benchmarks.harness.context import Context
from benchmarks.harness.records import write_records
from benchmarks.harness.splicing import generate_spliced_texts, take_records
from benchmarks.harness.tables import Table
from benchmarks.harness.timer import time_command

DATASETS = ("news", "arabic-wikipedia", "mafand", "uzbek-cyrillic", "omcd-toxicity", "afrisenti")


def write_spliced_input(context: Context, name: str) -> Path:
    texts = generate_spliced_texts(context.read_texts(f"documents/{name}"))
    path = context.work_directory / f"{Path(name).name}.jsonl"
    return write_records(path, take_records(texts, context.megabytes))


def convert_formats(path: Path) -> list[Path]:
    """Write the records of the JSON Lines file `path` as gzip, CSV and Parquet."""
    paths = [path.with_suffix(suffix) for suffix in (".jsonl.gz", ".csv", ".parquet")]
    gzip_path, csv_path, parquet_path = paths
    with path.open("rb") as source, pa.output_stream(gzip_path) as destination:
        shutil.copyfileobj(source, destination)
    table = pyarrow.json.read_json(path)
    pyarrow.csv.write_csv(table, csv_path)
    pyarrow.parquet.write_table(table, parquet_path)
    return paths


def build_commands(context: Context) -> dict[str, list]:
    """Return the arguments of each command. Some read the output of the first."""
    data, work = context.data_directory, context.work_directory
    hausa = write_spliced_input(context, "news/hau_Latn")
    arabic = write_spliced_input(context, "arabic-wikipedia")
    pairs = data / "pairs/mafand/en-hau/train.json"
    uzbek = data / "documents/uzbek-cyrillic.jsonl.zst"
    run_options = ["--workers", context.workers, "--overwrite", "--out"]
    output_options = [*run_options, work / "output"]
    clean_options = ["--lang=hau", *output_options]
    reuse_options = ["--reuse", work / "cleaned", "--set=quality.min_words=12"]
    return {
        "clean": ["clean", hausa, "--lang=hau", *run_options, work / "cleaned"],
        "clean --reuse": ["clean", hausa, *clean_options, *reuse_options],
        **{
            f"clean, {path.suffix} input": ["clean", path, *clean_options]
            for path in convert_formats(hausa)
        },
        "audit": ["audit", pairs, "--source-lang=eng", "--target-lang=hau", *output_options],
        "mine": ["mine", arabic, "--dialect=ary", *output_options],
        "split": ["split", hausa, *run_options, work / "splits"],
        "inspect": ["inspect", hausa],
        "identify": ["identify", hausa],
        "impact": ["impact", hausa, work / "cleaned"],
        "calibrate": ["calibrate", hausa, "--lang=hau", "--overwrite", "--out", work / "hau.toml"],
        "transliterate": ["transliterate", uzbek, "--lang=uz", "--to=Latn"],
        "train language": ["train", "language", hausa, "--lang=yer", "--out", work / "yer.model"],
        **{
            f"train {kind}": ["train", kind, data / f"{name}.jsonl.zst", "--out", work / kind]
            for kind, name in (("toxicity", "toxicity/ary-omcd"), ("dialect", "dialect/afrisenti"))
        },
    }


def run_benchmark(context: Context) -> Iterator[Table]:
    rows = []
    for name, arguments in context.select_cases(list(build_commands(context).items())):
        timing = min(time_command([*TSAFTA_COMMAND, *arguments]) for _ in range(context.repeats))
        rows.append({"command": name, **timing._asdict()})
    yield Table("commands", rows)
