"""The command that repeats a run with the answers of its review, or with a suggested limit."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from glob import iglob
from pathlib import Path
from typing import Any

import msgspec

from tsafta.pipeline.manifest import REPORT
from tsafta.pipeline.user_steps import StepModule
from tsafta.redaction import REDACTED, redact_url
from tsafta.runtime.storage import Storage
from tsafta.text.masks import MASK_PATTERN

INVOCATION_FILE = "invocation.json"  # in the work directory
INPUT_PLACEHOLDER, STEP_PLACEHOLDER = "INPUT", "STEP.py"
URL_PATTERN = re.compile(r"[\w+]+://\S+")


class Invocation(msgspec.Struct):
    """The arguments of a run that its settings lack. Paths are relative to the run directory.

    Attributes:
        inputs: The inputs as they were given, or None for one that is no path, such as a table.
        steps: The files of the user's steps, or None for a step that is a Python object.
        input_count: The number of files that `inputs` named.
        directory: The working directory, if a setting has a path that is relative to it.
    """

    inputs: list[str | None] = []
    steps: list[str | None] = []
    input_count: int = 0
    directory: str | None = None


def save_invocation(
    inputs: Any,
    input_count: int,
    modules: Sequence[StepModule],
    settings: Mapping[str, Mapping[str, Any]],
    work: Storage,
) -> None:
    """Write the `Invocation` of a run to its work directory, for `review.json`."""
    run_directory = Path(work.root).parent.resolve()

    def describe_path(value: Any) -> str | None:
        name = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
        if URL_PATTERN.fullmatch(name):
            return redact_url(name)
        # A string that names no file is a text to clean, which must not be stored.
        if not (work.is_local and (os.path.exists(name) or any(iglob(name, recursive=True)))):  # noqa: PTH110, PTH207
            return None
        return os.path.relpath(Path(name).absolute(), run_directory)

    names = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    values = [
        item
        for section_name, section in settings.items()
        for value in section.values()
        for item in (value if isinstance(value, list | tuple) else [value])
        if isinstance(item, str) and section_name not in ("run", "labels")
    ]
    has_relative_path = any(os.path.exists(v) and not os.path.isabs(v) for v in values)  # noqa: PTH110, PTH117
    invocation = Invocation(
        inputs=list(map(describe_path, names)) if len(names) <= input_count else [],
        steps=[describe_path(module.origin) for module in modules],
        input_count=input_count,
        directory=describe_path(".") if has_relative_path else None,
    )
    work.write(INVOCATION_FILE, msgspec.json.encode(invocation))


def load_invocation(
    work: Storage, input_count: int, mask_strings: Callable[[list[str]], list[str]]
) -> Invocation:
    """Read what `save_invocation` wrote, without the names that hold personal data.

    Args:
        work: The work directory.
        input_count: The number of inputs in the report. After `--append`, it covers all batches.
        mask_strings: Masks personal data in names.
    """
    if not work.exists(INVOCATION_FILE):
        return Invocation()
    invocation = msgspec.json.decode(work.read(INVOCATION_FILE), type=Invocation)

    def drop_personal_names(names: list[str | None]) -> list[str | None]:
        masked_names = mask_strings([name or "" for name in names])
        return [n if n == masked else None for n, masked in zip(names, masked_names, strict=True)]

    is_complete = invocation.input_count == input_count
    return Invocation(
        drop_personal_names(invocation.inputs) if is_complete else [],
        drop_personal_names(invocation.steps),
        input_count,
        *drop_personal_names([invocation.directory]),
    )


def build_command(
    job_name: str, invocation: Invocation, run_directory: Path, options: Sequence[str]
) -> str:
    """Return the POSIX shell command that replaces the run, with more `options`.

    It has `INPUT_PLACEHOLDER` or `STEP_PLACEHOLDER` in place of a name that was not stored.
    """
    run_directory = run_directory.resolve()

    def resolve_name(name: str | None, placeholder: str) -> str:
        if not name or REDACTED in name or MASK_PATTERN.search(name):
            return placeholder
        return name if "://" in name else os.path.normpath(run_directory / name)

    arguments = ["tsafta", job_name]
    arguments += [resolve_name(name, INPUT_PLACEHOLDER) for name in invocation.inputs or [None]]
    for name in invocation.steps:
        arguments += ["--step", resolve_name(name, STEP_PLACEHOLDER)]
    arguments += ["--config", str(run_directory / REPORT), *options]
    if INPUT_PLACEHOLDER not in arguments:
        # It lists the records that moved, and rejects an input that has changed.
        arguments += ["--reuse", str(run_directory)]
    arguments += ["--out", str(run_directory), "--overwrite"]
    command = shlex.join(arguments)
    if invocation.directory:
        return f"cd {shlex.quote(resolve_name(invocation.directory, '.'))} && {command}"
    return command
