"""Merging the part files of a run into fewer, larger files, as the Hub recommends."""

import posixpath
import shutil
from collections.abc import Hashable
from pathlib import Path

from xopen import xopen

MAX_FILE_BYTES = 300 << 20
HEADER_SUFFIXES = {".csv", ".tsv"}
UNMERGEABLE_SUFFIXES = {".tmx", ".sqlite"}


def plan_merged_files(files: dict[str, Path]) -> dict[str, list[Path]]:
    """Group consecutive parts of one directory and schema, under the name of the first.

    Files with one part number, such as the two sides of a parallel corpus, are grouped alike.
    """
    parts: dict[str, dict[str, Path]] = {}  # by stem, then suffix
    for name in sorted(files, key=lambda name: (posixpath.dirname(name), len(name), name)):
        stem, _, suffix = name.partition(".")
        parts.setdefault(stem, {})[suffix] = files[name]
    plan: dict[str, list[Path]] = {}
    first_stem, previous_key, total_size = "", None, 0
    for stem, paths in parts.items():
        size = max(path.stat().st_size for path in paths.values())
        schemas = {suffix: _read_schema(path) for suffix, path in paths.items()}
        key = posixpath.dirname(stem), schemas
        if key != previous_key or total_size + size > MAX_FILE_BYTES:
            first_stem, previous_key, total_size = stem, key, 0
        total_size += size
        for suffix, path in paths.items():
            plan.setdefault(f"{first_stem}.{suffix}", []).append(path)
    return plan


def merge_parts(paths: list[Path], target: Path) -> Path:
    """Return a file with the records of `paths`: the only part, or else the new file `target`."""
    if len(paths) == 1:
        return paths[0]
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix == ".parquet":
        _merge_parquet_files(paths, target)
        return target
    with xopen(target, "wb", threads=0) as output:
        for index, path in enumerate(paths):
            with xopen(path, "rb", threads=0) as part:
                if index and HEADER_SUFFIXES.intersection(path.suffixes):
                    part.read(len(_read_header(path)))
                shutil.copyfileobj(part, output)
    return target


def _read_schema(path: Path) -> Hashable:
    """Return a value that is equal for the parts that can be merged."""
    if UNMERGEABLE_SUFFIXES.intersection(path.suffixes):
        return path
    if path.suffix == ".parquet":
        import pyarrow.parquet as pq

        return pq.read_schema(path).serialize().to_pybytes()
    return _read_header(path) if HEADER_SUFFIXES.intersection(path.suffixes) else None


def _read_header(path: Path) -> bytes:
    with xopen(path, "rb", threads=0) as file:
        header = file.readline()
        # A quoted name may contain a line break.
        while ".csv" in path.suffixes and header.count(b'"') % 2 and (line := file.readline()):
            header += line
    return header


def _merge_parquet_files(paths: list[Path], target: Path) -> None:
    """Write each part as a row group, with the codec of the first."""
    import pyarrow.parquet as pq

    schema = pq.read_schema(paths[0])
    codec = pq.read_metadata(paths[0]).row_group(0).column(0).compression
    options = {"compression": codec, "write_page_checksum": True, "write_page_index": True}
    with pq.ParquetWriter(target, schema, **options) as writer:
        for path in paths:
            with pq.ParquetFile(path, page_checksum_verification=True) as part:
                writer.write_table(part.read())
