"""Safely write the single output file of a command, such as a model or a profile."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from itertools import tee
from pathlib import Path
from typing import IO, Any

from tsafta.errors import UsageError
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.in_memory import is_table
from tsafta.jobs.options import PathLike
from tsafta.runtime.storage import Storage


def save_file(out: PathLike, content: bytes) -> None:
    """Write `content` to `out` atomically.

    Raises:
        UsageError: `out` is a directory, or cannot be written.
    """
    path = Path(out).absolute()
    if path.is_dir():
        raise UsageError(f"--out {os.fspath(out)} is a directory. Give the path of a file.")
    try:
        Storage.from_url(str(path.parent)).write(path.name, content)
    except OSError as error:
        raise UsageError(f"Cannot write {os.fspath(out)}: {error.strerror}.") from None


def check_replaceable_model(out: Path, kind: str, load_model: Callable[[Path], object]) -> None:
    """Refuse to overwrite anything but a model, so that a mistake in `--out` destroys no data.

    Args:
        out: The output path. It may be missing or empty.
        kind: The kind of model, for the message.
        load_model: Raises `UsageError` or `ValueError` if its argument is not such a model.
    """
    if not out.exists() or not (any(out.iterdir()) if out.is_dir() else out.stat().st_size):
        return
    try:
        load_model(out)
    except (UsageError, ValueError, IsADirectoryError):
        raise UsageError(f"{out} exists and is not a {kind} model. Change --out.") from None


def check_output_is_not_input(output: PathLike | IO[bytes], inputs: Any) -> Any:
    """Compare `output` with every input file by device and inode, so that links are detected.

    Args:
        output: The path given as `--out`, or standard output.
        inputs: Anything that `find_sources` accepts.

    Returns:
        The inputs to read from now on: the check consumes the start of an iterator.

    Raises:
        UsageError: `output` is one of the input files.
    """
    if (output_id := _get_file_id(output)) is None:
        return inputs
    is_stream, inputs_copy = hasattr(inputs, "read"), inputs
    if isinstance(inputs, Iterator) and not (is_stream or is_table(inputs)):
        inputs, inputs_copy = tee(inputs)
    for source in find_sources(inputs_copy):
        input_file = inputs if is_stream else sys.stdin if source.url == "-" else source.url
        if _get_file_id(input_file) == output_id:
            name = f"--out {output}" if isinstance(output, str | os.PathLike) else "Standard output"
            raise UsageError(
                f"{name} is the same file as the input {source.name}. Write to another file."
            )
    return inputs


def _get_file_id(file: PathLike | IO[Any]) -> tuple[int, int] | None:
    """Return the device and inode of a regular local file, or None for anything else."""
    try:
        if isinstance(file, str | os.PathLike):
            status = Path(os.path.realpath(file)).stat()  # also resolves "missing/../a.jsonl"
        else:
            status = os.fstat(file.fileno())
    except (OSError, AttributeError):  # a URL, a new path, or a stream without a file descriptor
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
