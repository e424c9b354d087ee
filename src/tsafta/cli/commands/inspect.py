"""`tsafta inspect`"""

import json
from typing import Annotated

import typer
from typer import Option

from tsafta.cli import options


def register_commands(app: typer.Typer) -> None:
    app.command()(inspect)


def inspect(
    context: typer.Context,
    inputs: options.Inputs,
    as_json: options.Json = False,
    sample_mb: Annotated[
        float, Option(metavar="MB", help="The sample size for a large input.")
    ] = 16,
    set: options.Set = None,
    text_field: options.TextField = None,
    source_field: options.SourceField = None,
    target_field: options.TargetField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
) -> None:
    """Show what a corpus holds, and the command to run next. Changes nothing."""
    from tsafta.jobs.inspect import inspect
    from tsafta.jobs.sample import describe_sample
    from tsafta.report.inspection import print_inspection

    result = inspect(**{key: value for key, value in context.params.items() if key != "as_json"})
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_inspection(result, describe_sample(result["sample"]))
