"""`tsafta identify`"""

import sys
from typing import Annotated

import typer

from tsafta.cli import options


def register_commands(app: typer.Typer) -> None:
    app.command()(identify)


def identify(
    inputs: options.Inputs,
    lang: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A language to expect: it wins close calls. Repeats."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="built-in, glotlid, cld2 or a model's file.")
    ] = None,
    set: options.Set = None,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
) -> None:
    """Name each record's language, as one line of JSON a record."""
    from tsafta.jobs.identify import identify_records

    read_options = {"text_field": text_field, "table": table, "encoding": encoding, "limit": limit}
    sys.stdout.buffer.writelines(identify_records(inputs, lang, set, model=model, **read_options))
