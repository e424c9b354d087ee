import pytest
from typer.core import TyperGroup, TyperOption
from typer.main import get_command
from typer.testing import CliRunner

from tsafta.cli.app import make_app


def list_options(command, path=()):
    if isinstance(command, TyperGroup):
        for name, subcommand in command.commands.items():
            yield from list_options(subcommand, (*path, name))
    yield from ((path, option) for option in command.params if isinstance(option, TyperOption))


def test_single_value_option_repeated_on_any_command_is_refused():
    app = make_app()
    cases = [
        (path, option.opts[0])
        for path, option in list_options(get_command(app))
        if not (option.multiple or option.is_flag)
    ]
    assert {(("clean",), "--out"), (("train", "language"), "--out")} <= set(cases)
    for path, name in cases:
        result = CliRunner().invoke(app, [*path, name, "1", f"{name}=2"])
        assert result.exit_code == 2
        assert f"{name} takes one value, but was given 2 times" in result.output


@pytest.mark.parametrize(
    "arguments",
    [
        ["--lang", "hau", "--lang", "yor"],
        ["--overwrite", "--overwrite"],
        ["--out", "a", "--keyword", "--out"],
    ],
)
def test_list_option_flag_or_value_repeated_is_accepted(arguments):
    assert CliRunner().invoke(make_app(), ["clean", *arguments, "--help"]).exit_code == 0
