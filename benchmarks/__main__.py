"""Run benchmarks, print their tables and write the results as JSON."""

import argparse
import json
import logging
import os
import pkgutil
import platform
import shlex
import sys
import tempfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from types import ModuleType

import tsafta
from benchmarks import suite
from benchmarks.harness.context import Context
from benchmarks.harness.datasets import describe_datasets, find_missing_datasets
from benchmarks.harness.smoke_data import write_smoke_data
from benchmarks.harness.tables import format_table

SMOKE_OPTIONS = {"megabytes": 0.02, "repeats": 1, "workers": 1, "is_smoke_run": True}


def list_benchmarks() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(suite.__path__)]


def load_benchmark(name: str) -> ModuleType:
    return import_module(f"{suite.__name__}.{name}")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add_argument = parser.add_argument
    add_argument(
        "names",
        nargs="+",
        metavar="NAME",
        choices=["list", "data", "all", *list_benchmarks()],
        help="a benchmark or `all`; `list` prints the benchmarks and `data` their datasets",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", dest="data_directory", type=Path, metavar="DIR")
    source.add_argument("--smoke", action="store_true", help="run on the built-in samples")
    add_argument("--json", type=Path, metavar="FILE", help="also write the results to FILE")
    add_argument("--limit", type=int, metavar="N", help="read N records of each data file")
    add_argument("--megabytes", type=float, default=300, help="size of spliced inputs (300)")
    add_argument("--repeats", type=int, default=3, help="runs of each timed command (3)")
    add_argument("--workers", type=int, default=2, help="processes of each timed command (2)")
    add_argument("--earlier", type=shlex.split, metavar="COMMAND", help="an earlier tsafta")
    add_argument("--dolma", type=shlex.split, metavar="COMMAND", help="Dolma's command")
    add_argument("--datatrove", type=shlex.split, metavar="PYTHON", help="a Python with datatrove")
    add_argument("--recipe-configs", type=Path, metavar="DIR", help="FineWeb-2's LABEL.yml files")
    return parser


def run_benchmarks(names: list[str], options: dict, json_path: Path | None) -> None:
    """Run each benchmark in its own work directory, and save the results after each one."""
    results = {
        "tsafta": tsafta.__version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "cpu_count": os.cpu_count(),
        "options": options,
        "benchmarks": {},
    }
    for name in names:
        tables = results["benchmarks"][name] = {}
        with tempfile.TemporaryDirectory() as work_directory:
            context = Context(work_directory=Path(work_directory), **options)
            for table in load_benchmark(name).run_benchmark(context):
                print(f"## {name}: {table.title}\n\n{format_table(table)}\n", flush=True)
                tables[table.title] = table.rows
        if json_path:
            json_path.write_text(json.dumps(results, indent=2, default=str) + "\n", "utf-8")


def main(argv: list[str]) -> None:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    names = list_benchmarks() if "all" in arguments.names else arguments.names
    if "list" in names:
        for name in list_benchmarks():
            print(f"{name:18}{load_benchmark(name).__doc__.splitlines()[0]}")
        return
    if "data" in names:
        print(describe_datasets())
        return
    if not arguments.data_directory and not arguments.smoke:
        parser.error("pass --data DIR (see `python -m benchmarks data`) or --smoke")
    if arguments.datatrove and not arguments.recipe_configs:
        parser.error("--datatrove requires --recipe-configs DIR")

    option_names = {field.name for field in fields(Context)}
    options = {name: value for name, value in vars(arguments).items() if name in option_names}
    with tempfile.TemporaryDirectory() as smoke_directory:
        if arguments.smoke:
            write_smoke_data(Path(smoke_directory))
            options |= SMOKE_OPTIONS | {"data_directory": Path(smoke_directory)}
        required = {key for name in names for key in load_benchmark(name).DATASETS}
        if missing := find_missing_datasets(options["data_directory"], required):
            parser.error(
                f"--data {options['data_directory']} has no {', '.join(missing)}; "
                "see `python -m benchmarks data`"
            )
        run_benchmarks(names, options, arguments.json)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(sys.argv[1:])
