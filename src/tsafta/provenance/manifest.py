"""Read a source manifest, the TOML file that describes the inputs, and match it to them."""

import os
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from glob import escape, has_magic, iglob
from pathlib import Path
from typing import Any

import fsspec
import webencodings
from fsspec.utils import glob_translate

from tsafta.errors import UsageError, suggest_choice
from tsafta.io.sources.remote import redact_url
from tsafta.redaction import strip_credentials

_PARTIAL_GLOBSTAR = re.compile(
    r"(?<=[^/])\*{2,}|\*{2,}(?=[^/])"
)  # `**` recurses only as a path segment


@dataclass(frozen=True)
class Source:
    """A `[[source]]` table of a manifest. `files` holds glob patterns."""

    files: tuple[str, ...] = ("*",)
    name: str | None = None
    url: str | None = None
    license: str | None = None
    collected_at: str | None = None
    version: str | None = None

    @property
    def label(self) -> str:
        """The name of the source in messages."""
        return self.name or ", ".join(self.files)


def read_text(path: str, description: str) -> str:
    """Read a local or remote text file, in UTF-8 unless it has a byte order mark.

    Args:
        description: The role of the file in error messages, such as `the manifest`.

    Raises:
        UsageError: The file cannot be read or decoded.
    """
    try:
        with fsspec.open(path, "rb") as file:
            return webencodings.decode(file.read(), "utf-8", errors="strict")[0]
    except UnicodeDecodeError:
        raise UsageError(f"Cannot read {description} {path}: save it as UTF-8.") from None
    except Exception as error:  # each store's client has its own exception classes
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {description} {path}: {cause}.") from None


def read_manifest(path: str) -> list[Source]:
    """Return the sources of the manifest at `path`, with credentials removed from their values.

    Raises:
        UsageError: The file is unreadable or empty, or has an invalid key or value.
    """
    try:
        document = tomllib.loads(read_text(path, "the manifest"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"The manifest {path} is not TOML: {error}.") from None
    sources = []
    for name, value in document.items():
        tables = value if isinstance(value, list) else [value]
        if name.lower() != "source" or not all(isinstance(table, dict) for table in tables):
            raise UsageError(
                f"The manifest {path} has {name!r}. Begin each source with [[source]]."
            )
        sources += [
            _parse_source(table, f"Source {number} of {path}")
            for number, table in enumerate(tables, 1)
        ]
    if not sources:
        raise UsageError(f"The manifest {path} is empty. Begin each source with [[source]].")
    return sources


def assign_sources(
    sources: Sequence[Source], inputs: Mapping[str, str], manifest: str
) -> dict[str, int]:
    """Match inputs to sources. The pattern with the most characters other than `*` wins.

    Args:
        inputs: The absolute path or URL of each input, by name.
        manifest: The path of the manifest. Relative patterns start from its directory.

    Returns:
        The index in `sources` of each input that a pattern matches, by name.

    Raises:
        UsageError: Two sources match an input equally well, or no pattern matches any input.
    """
    matches = defaultdict(list)
    for index, source in enumerate(sources):
        for pattern in source.files:
            for name in _find_matching_inputs(pattern, inputs, manifest):
                matches[name].append((len(pattern.replace("*", "")), index))
    index_by_name = {}
    for name, candidates in matches.items():
        best_indices = sorted(
            {index for specificity, index in candidates if specificity == max(candidates)[0]}
        )
        if len(best_indices) > 1:
            first_label, second_label = (sources[index].label for index in best_indices[:2])
            raise UsageError(
                f"In {manifest}, both {first_label!r} and {second_label!r} describe {name}."
            )
        index_by_name[name] = best_indices[0]
    if inputs and not index_by_name:
        raise UsageError(
            f"No `files` pattern in {manifest} matches an input. "
            f"The inputs have names such as {next(iter(inputs))!r}."
        )
    return index_by_name


def _parse_source(table: dict[str, Any], location: str) -> Source:
    valid_keys = [field.name for field in fields(Source)]
    source = Source()
    for raw_key, value in table.items():
        key = raw_key.lower().replace("licence", "license").replace("-", "_")
        if key not in valid_keys:
            raise UsageError(
                f"{location} has the unknown key {raw_key!r}. {suggest_choice(key, valid_keys)}"
            )
        values = value if isinstance(value, list) and key in ("files", "license") else [value]
        if not values or any(isinstance(part, bool | dict | list) for part in values):
            raise UsageError(f"{location}: {raw_key} must be text in quotes, got {value!r}.")
        texts = [
            part.isoformat() if isinstance(part, date) else str(part).strip() for part in values
        ]
        if key == "files":
            source = replace(source, files=tuple(map(_normalize_pattern, texts)))
        else:
            texts = [strip_credentials(text, is_url=key == "url") for text in texts]
            source = replace(source, **{key: " AND ".join(texts) or None})  # type: ignore[arg-type]
    return source


def _normalize_pattern(pattern: str) -> str:
    if "://" in pattern:
        return redact_url(pattern).removeprefix("file://").rstrip("/")
    return posixpath.normpath(os.path.expanduser(pattern.replace("\\", "/")))  # noqa: PTH111


def _find_matching_inputs(pattern: str, inputs: Mapping[str, str], manifest: str) -> list[str]:
    """Return the inputs that `pattern` matches as a path, or by name in any directory."""
    base_directory = _find_base_directory(pattern, manifest)
    prefixes = [f"{path.as_posix()}/" for path in (base_directory, base_directory.resolve())]
    if "://" in pattern:
        prefixes = [""]
    matches_path = _compile_matcher(_join_pattern(escape(prefix), pattern) for prefix in prefixes)
    path_matches = [name for name, url in inputs.items() if matches_path(url)]
    # Such a pattern denotes one path, and not files with the same name in other directories.
    if pattern.startswith("..") or (path_matches and not has_magic(pattern)):
        return path_matches
    matches_name = _compile_matcher([_join_pattern("**/", pattern)])
    return path_matches + [name for name in inputs if matches_name(name)]


def _find_base_directory(pattern: str, manifest: str) -> Path:
    """Return the manifest's directory, or the working directory if `pattern` matches only there."""
    manifest_directory = Path(manifest).absolute().parent
    for directory in (manifest_directory, Path.cwd()):
        if next(iglob(pattern, root_dir=directory), None):  # noqa: PTH207
            return directory
    return manifest_directory


def _join_pattern(prefix: str, pattern: str) -> tuple[str, str]:
    """Join `prefix` and `pattern` twice: with `[` as a glob character, and as a literal."""
    forms = pattern, pattern.replace("[", "[[]")
    as_glob, as_literal = (
        posixpath.normpath(posixpath.join(prefix, form)) if prefix else form for form in forms
    )
    return as_glob, as_literal


def _compile_matcher(patterns: Iterable[tuple[str, str]]) -> Callable[[str], object]:
    """Compile a matcher for the files that `patterns` name, and those in directories they name."""
    globs = {form + suffix for forms in patterns for form in forms for suffix in ("", "/**")}
    expressions = (glob_translate(_PARTIAL_GLOBSTAR.sub("*", glob)) for glob in sorted(globs))
    return re.compile("|".join(expressions), re.IGNORECASE).match
