"""Input discovery: resolve paths, URLs, glob patterns and Python objects to `Source` objects."""

import glob
import os
import posixpath
import re
import stat
import sys
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO, Any

from tsafta.errors import UsageError
from tsafta.io.parquet.delta_log import LOG_DIRECTORY, list_active_files
from tsafta.io.registry import detect_format_by_suffix
from tsafta.io.sources import remote
from tsafta.io.sources.archives import expand_archives
from tsafta.io.sources.directories import choose_files, format_paths, walk_files
from tsafta.io.sources.in_memory import is_frame, is_table, serialize_records, serialize_table
from tsafta.io.sources.source import Source
from tsafta.io.sources.streams import BLOCK_BYTES, Pipe

SAMPLE_ITEMS = 100  # of an iterable, to distinguish paths, tables and records
_SENTENCE = re.compile(r"(\S++\s++){4}\S|[^/\\]*\s[^/\\]*[.!?]$|[^/\\.!-~]{20}|.*\n")


def find_sources(inputs: Any, output_directory: str | None = None) -> list[Source]:
    """Resolve `inputs` to sources, in argument order. Directories and globs are sorted by name.

    Args:
        inputs: A path, URL or glob pattern, a file object, a table, or an iterable of paths, tables
            or records.
        output_directory: A directory to exclude from directory and glob matches.

    Raises:
        UsageError: An input has an unsupported type, cannot be listed, or matches no file.
    """
    if isinstance(inputs, str | os.PathLike):
        return _expand_names([inputs], output_directory)
    if hasattr(inputs, "read"):
        return [_create_stream_source("input", _iter_file_blocks(inputs))]
    if is_table(inputs):
        return [_create_stream_source("input", serialize_table(inputs), suffix=".jsonl")]
    if not isinstance(inputs, Iterable) or isinstance(inputs, bytes):
        raise UsageError(f"Cannot read input of the type {type(inputs).__name__}.")
    remaining = iter(inputs)
    first_items = list(islice(remaining, SAMPLE_ITEMS))
    if first_items and all(map(_is_path, first_items)):
        return _expand_names([*first_items, *remaining], output_directory)
    if first_items and all(is_frame(item) for item in first_items):
        tables = enumerate(chain(first_items, remaining), 1)
        return [
            _create_stream_source(f"input-{position}", serialize_table(table), ".jsonl")
            for position, table in tables
        ]
    return [
        _create_stream_source(
            "input", serialize_records(chain(first_items, remaining)), suffix=".jsonl"
        )
    ]


def _is_path(item: Any) -> bool:
    """Return whether `item` can be a path. A string that looks like a sentence is a text."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    if not _SENTENCE.match(item[:300]) or detect_format_by_suffix(item):
        return True
    return os.path.exists(item)  # noqa: PTH110


def _expand_names(names: Iterable[Any], output_directory: str | None) -> list[Source]:
    sources_by_url: dict[str, Source] = {}
    for name in map(os.fspath, names):
        try:
            sources = expand_archives(_expand_name(name, output_directory))
        except OSError as error:
            cause = (error.strerror or str(error)).partition("\n")[0].rstrip(".")
            raise UsageError(f"Cannot read {remote.redact_url(name)}: {cause}.") from error
        if not sources:
            hint = "" if _is_path(name) else " If this is a text, put it in a list."
            raise UsageError(f"No input found at {remote.redact_url(name)[:200]}.{hint}")
        for source in sources:
            sources_by_url.setdefault(source.url, source)
    return _assign_names(list(sources_by_url.values()))


def _expand_name(name: str, output_directory: str | None) -> list[Source]:
    if name == "-":
        return [replace(_create_stream_source("stdin", _iter_file_blocks(sys.stdin)), url="-")]
    if name.startswith(remote.FINEWEB2):
        files = sorted(remote.list_fineweb2(name.removeprefix(remote.FINEWEB2)).items())
        return [
            _create_remote_source(url, info, f"{name}/{posixpath.basename(url)}")
            for url, info in files
        ]
    name = name.removeprefix("file://")
    if "://" in name:
        listing, root = remote.list_remote(name)
        urls, warnings = (
            choose_files(listing, root, name, output_directory) if root else (list(listing), ())
        )
        sources = [_create_remote_source(url, listing[url]) for url in urls]
        is_discovered = bool(root)
        if root and glob.has_magic(name) and any(url.endswith(".parquet") for url in urls):
            listing = listing | _list_remote_delta_log(root)
        logs = [
            _create_remote_source(url, info)
            for url, info in listing.items()
            if f"/{LOG_DIRECTORY}/" in url
        ]
        sources, delta_warnings = _apply_delta_logs(sources, logs if root else [])
    else:
        paths, warnings = _list_local_paths(name, output_directory)
        sources, delta_warnings = list(map(_create_local_source, paths)), ()
        directories = _find_delta_logs(paths)
        is_discovered = not Path(name).expanduser().is_file()
        if directories and not is_discovered:
            delta_warnings = (
                f"Files of the Delta table {directories[0].parent} were read without its log, so "
                "they may hold deleted rows. Name the table's directory to apply the log.",
            )
        else:
            logs = [
                _create_local_source(path)
                for log in directories
                for path in walk_files(log.as_posix())
            ]
            sources, delta_warnings = _apply_delta_logs(sources, logs)
    warnings += delta_warnings
    sources = [replace(source, is_discovered=is_discovered) for source in sources]
    return [replace(source, warnings=warnings) for source in sources[:1]] + sources[1:]


def _list_remote_delta_log(directory_url: str) -> remote.Listing:
    try:
        return remote.list_remote(f"{directory_url}/{LOG_DIRECTORY}")[0]
    except OSError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return {}
        raise


def _find_delta_logs(paths: list[str]) -> list[Path]:
    """Return the log directories of the Delta tables that contain any of `paths`."""
    directories = {posixpath.dirname(path) for path in paths if path.endswith(".parquet")}
    ancestors = {parent for path in map(Path, directories) for parent in (path, *path.parents)}
    return sorted(path / LOG_DIRECTORY for path in ancestors if (path / LOG_DIRECTORY).is_dir())


def _apply_delta_logs(
    sources: list[Source], log_files: list[Source]
) -> tuple[list[Source], tuple[str, ...]]:
    """Drop the files that are not in their Delta table's latest version; also return warnings."""
    tables: dict[str, list[Source]] = {}
    for source in log_files:
        named = replace(source, name=remote.redact_url(source.url))
        tables.setdefault(source.url.rpartition(f"/{LOG_DIRECTORY}/")[0], []).append(named)
    warnings = []
    for table_url, files in tables.items():
        urls = {source.url for source in sources if source.url.startswith(f"{table_url}/")}
        if urls and (inactive := urls - list_active_files(table_url, files)):
            sources = [source for source in sources if source.url not in inactive]
            warnings.append(
                f"Skipped files that the latest version of the Delta table "
                f"{remote.redact_url(table_url)} does not list: "
                f"{format_paths(sorted(inactive), table_url)}."
            )
    if warnings and not sources:
        raise UsageError(f"No input found. {warnings[0]}")
    return sources, tuple(warnings)


def _list_local_paths(name: str, output_directory: str | None) -> tuple[list[str], tuple[str, ...]]:
    path = Path(os.path.abspath(Path(name).expanduser()))  # noqa: PTH100
    if not name or not (path.exists() or glob.has_magic(name)):
        return [], ()
    if path.is_dir():
        return choose_files(walk_files(path.as_posix()), path.as_posix(), name, output_directory)
    if path.exists():
        return [path.as_posix()], ()
    # Its name may contain brackets.
    root = next(parent for parent in path.parents if parent.is_dir())
    matches = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    files = (file for match in matches for file in walk_files((root / match).as_posix()))
    return choose_files(files, root.as_posix(), name, output_directory)


def _create_local_source(path: str) -> Source:
    status = os.stat(path)  # noqa: PTH116
    if stat.S_ISREG(status.st_mode):
        return Source(path, "", status.st_size, str(status.st_mtime_ns))
    return replace(
        _create_stream_source(posixpath.basename(path), _iter_path_blocks(path)), url=path
    )  # `<(zcat ...)`


def _create_remote_source(url: str, info: dict[str, Any], name: str = "") -> Source:
    return Source(url, name, info["size"] or 0, remote.get_version(info), remote.get_checksum(info))


def _create_stream_source(name: str, blocks: Iterator[bytes], suffix: str = "") -> Source:
    """Create a read-once source. Its version is random, so that a run over it never resumes."""
    return Source(f"<{name}>{suffix}", name, 0, uuid.uuid4().hex, pipe=Pipe(blocks))


def _iter_file_blocks(file: IO[Any]) -> Iterator[bytes]:
    file = getattr(file, "buffer", file)
    for block in iter(partial(getattr(file, "read1", file.read), BLOCK_BYTES), file.read(0)):
        yield block.encode() if isinstance(block, str) else block


def _iter_path_blocks(path: str) -> Iterator[bytes]:
    with Path(path).open("rb") as file:
        yield from _iter_file_blocks(file)


def _assign_names(sources: list[Source]) -> list[Source]:
    """Name files relative to their common directory. Names are unique, because ids use them."""
    locations = {source: remote.redact_url(source.url) for source in sources if not source.name}
    directories = [location.split("/")[:-1] for location in locations.values()]
    common = takewhile(lambda names: len(set(names)) == 1, zip(*directories, strict=False))
    common_prefix = "".join(f"{names[0]}/" for names in common)
    named, name_counts = [], Counter[str]()
    for source in sources:
        name = source.name or locations[source].removeprefix(common_prefix) or "index"
        name = os.fsencode(name).decode(errors="backslashreplace")
        name_counts[name] += 1
        named.append(
            replace(source, name=name if name_counts[name] == 1 else f"{name_counts[name]}/{name}")
        )
    return named
