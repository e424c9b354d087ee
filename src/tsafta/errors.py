"""The exceptions that the command prints as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

from tsafta.redaction import redact_message


class TsaftaError(Exception):
    """The run could not finish. The command exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__(redact_message(message))


class UsageError(TsaftaError, ValueError):
    """The call, a setting or an input is invalid. The command exits with status 2."""


class TransferError(TsaftaError):
    """The download of an input failed. The work files are kept, so that the run can resume."""


def build_format_error(subject: str, version: int, max_version: int) -> UsageError:
    """Return the error for a stored file whose format `version` is above `max_version`."""
    return UsageError(
        f"{subject} has format {version}, and this tsafta reads up to format {max_version}. "
        "Upgrade tsafta."
    )


def build_missing_extra_error(extra: str, feature: str) -> UsageError:
    """Return the error for a `feature` whose optional dependencies are not installed."""
    # pip keeps the installed tsafta, whatever its origin, and adds the packages of the extra.
    return UsageError(f'{feature} needs the {extra} extra. Run: pip install "tsafta[{extra}]"')


def suggest_choice(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice closest to `name`, or else lists all choices."""
    choices = list(choices)
    if matches := get_close_matches(name, choices, n=1):
        return f"Did you mean {matches[0]}?"
    return f"Choose from: {', '.join(choices)}."
