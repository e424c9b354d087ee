"""`tsafta transliterate`"""

import sys
from typing import Annotated

import typer

from tsafta.cli import options


def register_commands(app: typer.Typer) -> None:
    app.command()(transliterate)


def transliterate(
    inputs: options.Inputs,
    lang: Annotated[str, typer.Option(metavar="NAME", help="The language of the text.")],
    to: Annotated[str, typer.Option(metavar="SCRIPT", help="The script to write: Latn or Cyrl.")],
    set: options.Set = None,
    text_field: options.TextField = None,
    table: options.Table = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
) -> None:
    """Write the records as JSON lines, with their text in another script."""
    from tsafta.jobs.save import check_output_is_not_input
    from tsafta.jobs.transliterate import transliterate_records

    inputs = check_output_is_not_input(sys.stdout.buffer, inputs)
    read_options = {"text_field": text_field, "table": table, "encoding": encoding, "limit": limit}
    sys.stdout.buffer.writelines(transliterate_records(inputs, lang, to, set, **read_options))
