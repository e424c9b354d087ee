"""`tsafta calibrate`"""

from typing import Annotated

import typer
from typer import Option

from tsafta.cli import options


def register_commands(app: typer.Typer) -> None:
    app.command()(calibrate)


def calibrate(
    context: typer.Context,
    inputs: options.Inputs,
    lang: Annotated[str, Option("--lang", metavar="LANG", help="The language of the sample.")],
    out: Annotated[str, Option(metavar="PROFILE.toml", help="The file to write.")],
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a profile under which a sample of good text stays."""
    from tsafta.jobs.calibrate import calibrate

    result = calibrate(**context.params)
    typer.echo(
        f"Of {result['records']:,} records, the quality step keeps {result['kept']:,} with this "
        f"profile and {result['kept_by_default']:,} without.\nUse it with --config {out}"
    )
