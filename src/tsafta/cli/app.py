"""The `tsafta` command."""

import io
import logging
import pkgutil
import signal
import sys
from collections import Counter
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from tsafta.cli import commands
from tsafta.cli.termination import exit_on_signal
from tsafta.errors import TsaftaError, UsageError
from tsafta.redaction import redact_message
from tsafta.runtime.process import configure_process
from tsafta.version import __version__

HELP_OPTIONS = ["-h", "--help"]


class _RootGroup(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        _reject_repeated_options(command, ctx, arguments)
        return name, command, arguments


def _reject_repeated_options(command: Any, parent_context: Any, arguments: list[str]) -> None:
    """Click would keep the last value of a single-value option and drop the others."""
    context = command.context_class(command, parent=parent_context, resilient_parsing=True)
    _, remaining, parameters = command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(parameters).items():
        if (
            count > 1
            and isinstance(option, TyperOption)
            and not (option.multiple or option.is_flag)
        ):
            parent_context.fail(f"{option.opts[0]} takes one value, but was given {count} times.")
    if isinstance(command, TyperGroup) and remaining and remaining[0] in command.commands:
        _reject_repeated_options(command.commands[remaining[0]], context, remaining[1:])


def make_app() -> typer.Typer:
    """Build the command from the modules in `tsafta.cli.commands`."""
    app = typer.Typer(
        cls=_RootGroup,
        help="Turn raw text in low-resource languages into data fit to train on.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": HELP_OPTIONS, "max_content_width": 100},
    )

    @app.callback()
    def add_root_options(
        version: Annotated[
            bool,
            typer.Option(
                "--version", help="Show the version.", is_eager=True, callback=_print_version
            ),
        ] = False,
    ) -> None:
        pass

    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register_commands(app)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"tsafta {__version__}")
        raise typer.Exit


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # `sys.stderr` is looked up each time, because the progress bar replaces it.
        label = "Warning: " if record.levelno >= logging.WARNING else ""
        print(label + redact_message(record.getMessage()), file=sys.stderr)


def _use_utf8_output() -> None:
    """On Windows, redirected output defaults to a code page that lacks most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def main() -> None:
    _use_utf8_output()
    log = logging.getLogger("tsafta")
    log.addHandler(_StderrHandler())
    log.setLevel(logging.INFO)
    try:
        with exit_on_signal():
            if sys.argv[2:] and not {*HELP_OPTIONS} & {*sys.argv}:
                configure_process()
            make_app()()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (TsaftaError, OSError) as error:
        print(f"Error: {redact_message(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
