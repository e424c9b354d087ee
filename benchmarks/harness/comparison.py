"""Time `tsafta clean` and its baselines on the same input."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.baselines.drivers import Driver, run_earlier_tsafta, run_tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import write_records
from benchmarks.harness.tables import compute_ratio

STARTUP_RECORD_COUNT = 5  # from each of `workers` input files


def write_input(context: Context, files: Iterable[Iterable[dict]]) -> Path:
    """Write one JSON Lines file per item of `files`, and return their directory."""
    # Dolma derives its output path from a path component named `documents`.
    directory = Path(mkdtemp(dir=context.work_directory), "documents")
    for index, records in enumerate(files):
        write_records(directory / f"{index:03}.jsonl", records)
    return directory


def write_startup_input(context: Context, input_directory: Path) -> Path:
    """Copy the first records of `input_directory`, in enough files to start every worker."""
    directory = write_input(context, [])
    directory.mkdir()
    for path in sorted(input_directory.iterdir())[: context.workers]:
        with path.open("rb") as file:
            (directory / path.name).write_bytes(b"".join(islice(file, STARTUP_RECORD_COUNT)))
    return directory


def compare_tools(
    context: Context, input_directory: Path, labels: list[str], peers: dict[str, Driver]
) -> list[dict]:
    """Return one row per tool: tsafta, the `--earlier` tsafta if any, and each of `peers`.

    The tools run in rotation `repeats` times, and the fastest run of each counts. All first run
    on a few records, which compiles tsafta's kernels. A peer's time on those records is its
    start-up, which is subtracted. tsafta's start-up is included.
    """
    drivers = {"tsafta": run_tsafta} | peers
    if context.earlier:
        drivers["earlier tsafta"] = run_earlier_tsafta
    startup_directory = write_startup_input(context, input_directory)
    startup_seconds = dict.fromkeys(drivers, 0.0)
    for name, driver in drivers.items():
        if name in peers:
            runs = [driver(context, startup_directory, labels) for _ in range(2)]
            startup_seconds[name] = min(run.timing.seconds for run in runs)
        elif not context.is_smoke_run:
            driver(context, startup_directory, labels)

    rounds = [
        {name: driver(context, input_directory, labels) for name, driver in drivers.items()}
        for _ in range(context.repeats)
    ]
    megabytes = sum(path.stat().st_size for path in input_directory.iterdir()) / 1e6
    rows = []
    for name in drivers:
        fastest = min((runs[name] for runs in rounds), key=lambda run: run.timing.seconds)
        seconds = max(fastest.timing.seconds - startup_seconds[name], 0.0)
        rows.append(
            {
                "tool": name,
                "megabytes": megabytes,
                "seconds": seconds,
                "excluded_startup_seconds": startup_seconds[name],
                "megabytes_per_second": compute_ratio(megabytes, seconds),
                "peak_megabytes": max(runs[name].timing.peak_megabytes for runs in rounds),
                "output_records": fastest.output_count,
            }
        )
    return [row | {"tsafta_speedup": row["seconds"] / rows[0]["seconds"]} for row in rows]
