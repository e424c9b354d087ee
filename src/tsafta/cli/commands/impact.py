"""`tsafta impact`"""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from tsafta.cli import options


def register_commands(app: typer.Typer) -> None:
    app.command()(impact)


def impact(
    context: typer.Context,
    raw: Annotated[str, Argument(metavar="RAW", help="The corpus before cleaning.")],
    clean: Annotated[
        str, Argument(metavar="CLEAN", help="The run's directory, or a clean corpus.")
    ],
    as_json: options.Json = False,
    vocab_size: Annotated[
        int,
        Option(
            "--vocab-size",
            "--vocab",
            metavar="N",
            help="The vocabulary size, including the 256 bytes.",
        ),
    ] = 8000,
    held_out: Annotated[
        str | None, Option(metavar="FILE", help="Text to test on; default: a tenth of CLEAN.")
    ] = None,
    sample_mb: Annotated[
        float, Option(metavar="MB", help="The training sample size of each corpus.")
    ] = 32,
    text_field: options.TextField = None,
    encoding: options.Encoding = None,
) -> None:
    """Show what cleaning did for a BPE tokenizer."""
    from tsafta.jobs.impact import impact
    from tsafta.jobs.sample import describe_sample
    from tsafta.report.inspection import print_impact

    result = impact(**{key: value for key, value in context.params.items() if key != "as_json"})
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_impact(
            result, {name: describe_sample(result[name]["sample"]) for name in ("raw", "clean")}
        )
