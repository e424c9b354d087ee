"""Typer annotations for the arguments and options that several commands share."""

from typing import Annotated, Any

import typer

from tsafta.api import options
from tsafta.api.options import Option

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...", help="Files, directories, patterns or - for standard input."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def to_typer_annotation(name: str, option: Option) -> Any:
    """Return the annotation from which Typer builds the option for the parameter `name`."""
    declaration = typer.Option(
        f"--{name.replace('_', '-')}", metavar=option.metavar, help=option.help
    )
    if option.metavar is None:
        return Annotated[bool, declaration]
    value_type: Any = list[str] if option.is_repeatable else option.value_type
    return Annotated[value_type | None, declaration]


def _convert_option(name: str, api_annotation: Any) -> Any:
    return to_typer_annotation(name, api_annotation.__metadata__[0]).__metadata__[0]


Set = Annotated[list[str] | None, _convert_option("set", options.Set)]
TextField = Annotated[str | None, _convert_option("text_field", options.TextField)]
SourceField = Annotated[str | None, _convert_option("source_field", options.SourceField)]
TargetField = Annotated[str | None, _convert_option("target_field", options.TargetField)]
Table = Annotated[str | None, _convert_option("table", options.Table)]
Encoding = Annotated[str | None, _convert_option("encoding", options.Encoding)]
Limit = Annotated[int | None, _convert_option("limit", options.Limit)]
