"""Selection and ordering of the input files in a directory or a glob match."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from tsafta.errors import UsageError
from tsafta.io.registry import ARCHIVE, DOCX, PDF, detect_format_by_suffix, has_translation_suffix

# Dataset documentation, and sidecar files of operating systems and tools.
_NOT_DATA = re.compile(
    r"readme(\..*)?|(licen[cs]e|copying|notice|changelog|citation|authors)(-\w+|\.(txt|md|cff))?"
    r"|robots\.txt|dataset_(dict|infos?)\.json|_success|_(common_)?metadata|thumbs\.db|desktop\.ini"
    r"|(sha\d+|md5)sums(\.txt)?|.*(\.(toml|ya?ml|crc|lock|md5|sha\d+)|-wal|-shm|-journal|~)",
    re.IGNORECASE,
)
_HIDDEN = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|__pycache__/|_(delta_log|change_data|spark_metadata)/)"
)
# Hadoop and Spark write a job's parts here until it commits.
_UNCOMMITTED = re.compile(r"(^|/)_temporary/")
# The subset of `_NOT_DATA` that is skipped without a warning, despite a supported suffix.
_NEVER_DATA = re.compile(r"readme\.md|thumbs\.db|dataset_(dict|infos?)\.json", re.IGNORECASE)
MAX_PATHS_IN_WARNING = 5


def walk_files(path: str) -> Iterator[str]:
    """Yield `path` if it is a file, or else all files under it. Each directory is visited once."""
    if not os.path.isdir(path):  # noqa: PTH112
        yield path
        return
    visited = set()
    for directory, subdirectories, files in os.walk(
        path, onerror=_raise_walk_error, followlinks=True
    ):
        real_path = os.path.realpath(directory)
        subdirectories[:] = (
            []
            if real_path in visited
            else sorted(name for name in subdirectories if name[0] != ".")
        )
        if real_path not in visited:
            yield from (f"{directory.replace(os.sep, '/').rstrip('/')}/{file}" for file in files)
        visited.add(real_path)


def choose_files(
    candidates: Iterable[str], root: str, argument: str, output_directory: str | None
) -> tuple[list[str], tuple[str, ...]]:
    """Select the data files among `candidates`, in natural sort order.

    Args:
        candidates: The paths or URLs under `root`.
        root: The directory that was listed.
        argument: The directory or pattern as the user wrote it.
        output_directory: A directory to exclude, unless it contains `root`.

    Returns:
        The selected paths, and warnings about skipped files.

    Raises:
        UsageError: Files were skipped and none was selected.
    """
    paths = set(candidates)
    pattern_suffix = re.split(r"[*?\]]", argument)[-1] if re.search(r"[*?\]]", argument) else ""
    # Of a run directory, only `kept/` is input. A saved page's `*_files` directory is excluded.
    run_directories = {_get_parent(path) for path in paths if path.endswith("/report.json")}
    run_directories &= {path.rpartition("/kept/")[0] for path in paths if "/kept/" in path}
    excluded_directories = {
        path.rpartition(".")[0] + "_files" for path in paths if path.endswith((".html", ".htm"))
    }
    # `Dataset.save_to_disk` writes state.json next to the Arrow files.
    paths -= {f"{_get_parent(path)}/state.json" for path in paths if path.endswith(".arrow")}
    if output_directory and not f"{root}/".startswith(f"{output_directory}/"):
        excluded_directories.add(output_directory)
    chosen: list[str] = []
    unknown: list[str] = []
    skipped: list[str] = []
    for path in sorted(paths, key=_get_natural_sort_key):
        relative_path, ancestors = path.removeprefix(root).lstrip("/"), set(_iter_ancestors(path))
        name = relative_path.rpartition("/")[2]
        if _HIDDEN.search(relative_path) or ancestors & excluded_directories:
            continue
        if not all(f"{run}/kept" in ancestors for run in ancestors & run_directories):
            continue
        if _NOT_DATA.fullmatch(name) or _UNCOMMITTED.search(relative_path):
            if detect_format_by_suffix(name) and not _NEVER_DATA.fullmatch(name):
                skipped.append(path)
        else:
            is_data = detect_format_by_suffix(path) or (
                "." in pattern_suffix and path.endswith(pattern_suffix)
            )
            (chosen if is_data else unknown).append(path)
    # Parallel line files, such as `dev.en` and `dev.hau`, have language codes as suffixes.
    stems = Counter(re.sub(r"\.[a-z]{2,3}(_[A-Z][a-z]{3})?$", "", path) for path in unknown)
    pair_files = (
        unknown if {*stems.values()} == {2} else list(filter(has_translation_suffix, unknown))
    )
    if pair_files and all(detect_format_by_suffix(path) in (ARCHIVE, DOCX, PDF) for path in chosen):
        chosen, skipped = pair_files, skipped + chosen
        unknown = sorted(set(unknown) - set(chosen), key=_get_natural_sort_key)
    warnings = []
    if extracted := _find_extracted_archives(chosen):
        chosen = [path for path in chosen if path not in extracted]
        warnings.append(
            f"Skipped archives at {argument} that have a file or directory of the same name: "
            f"{format_paths(sorted(extracted), root)}. Name such an archive to read it."
        )
    if unknown:
        advice = (
            f"{format_paths(unknown, root)}. Name such a file, or a pattern like *.ha, to read it."
        )
        if not chosen:
            raise UsageError(f"No file at {argument} has a suffix that tsafta knows: {advice}")
        warnings.append(f"Skipped files at {argument} whose format is not known: {advice}")
    if skipped:
        warnings.append(
            f"Skipped files at {argument} that are named like documentation or uncommitted output: "
            f"{format_paths(skipped, root)}. Name such a file to read it."
        )
        if not chosen:
            raise UsageError(f"No input found. {warnings[-1]}")
    return chosen, tuple(warnings)


def format_paths(paths: Sequence[str], root: str) -> str:
    """Format the first few `paths` relative to `root`, with a count of the others."""
    names = [path.removeprefix(root).lstrip("/") for path in paths[:MAX_PATHS_IN_WARNING]]
    remainder = f" and {len(paths) - len(names):,} more" if len(paths) > len(names) else ""
    return os.fsencode(", ".join(names) + remainder).decode(errors="backslashreplace")


def _find_extracted_archives(paths: list[str]) -> set[str]:
    """Return the archives such as `a.zip` for which `paths` has `a/...` or `a.txt`."""
    archives = {path for path in paths if detect_format_by_suffix(path) == ARCHIVE}
    others = set(paths) - archives if archives else set()
    stems = {
        stem for path in others for stem in (path, path.rpartition(".")[0], *_iter_ancestors(path))
    }
    return {path for path in archives if re.sub(r"(\.tar)?\.\w+$", "", path) in stems}


def _get_natural_sort_key(path: str) -> tuple[list[str | int], str]:
    """Return a locale-independent key that sorts `part2` before `part10`."""
    parts = re.split(r"([0-9]+)", path.casefold().replace("/", "\0"))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path


def _get_parent(path: str) -> str:
    return path.rpartition("/")[0]


def _iter_ancestors(path: str) -> Iterator[str]:
    while path := _get_parent(path):
        yield path


def _raise_walk_error(error: OSError) -> None:
    raise OSError(f"{error.filename}: {error.strerror}")
