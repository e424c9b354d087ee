"""`tsafta clean`, `audit`, `mine` and `split`, generated from their Python functions."""

import inspect
from collections.abc import Callable
from typing import Any

import typer

from tsafta.api.audit import audit
from tsafta.api.clean import clean
from tsafta.api.mine import mine
from tsafta.api.options import get_options
from tsafta.api.split import split
from tsafta.cli import options
from tsafta.cli.prestart import prestart_workers

Report = dict[str, Any]


def register_commands(app: typer.Typer) -> None:
    _register_job(app, clean, _print_funnel)
    _register_job(app, audit, _print_audit)
    _register_job(app, mine, _print_funnel)
    _register_job(app, split, _print_splits)


def _register_job(
    app: typer.Typer, function: Callable[..., Report], print_report: Callable[[Report, str], None]
) -> None:
    def run_command(**arguments: Any) -> None:
        with prestart_workers(function.__name__, arguments):
            print_report(function(**arguments), arguments["out"])

    job_options = get_options(function)
    parameters = [
        parameter.replace(
            kind=inspect.Parameter.KEYWORD_ONLY,
            annotation=options.to_typer_annotation(name, job_options[name])
            if name in job_options
            else options.Inputs,
        )
        for name, parameter in inspect.signature(function).parameters.items()
    ]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    summary = (function.__doc__ or "").partition("\n")[0]
    app.command(function.__name__, help=summary)(run_command)


def _print_funnel(report: Report, out: str) -> None:
    from tsafta.report.terminal import print_funnel

    print_funnel(report, out)


def _print_audit(report: Report, out: str) -> None:
    from tsafta.report.taxonomy import print_taxonomy

    print_taxonomy(report)
    _print_funnel(report, out)


def _print_splits(report: Report, out: str) -> None:
    from tsafta.pipeline.run_directory import SPLIT_NAMES

    counts, total = report["split"], max(report["kept"], 1)
    for split_name in SPLIT_NAMES:
        print(f"{counts[split_name]:>12,} {counts[split_name] / total:>7.1%}  {out}/{split_name}")
    print(f"{counts['in_groups']:,} records share a group with another, and are in its split.")
