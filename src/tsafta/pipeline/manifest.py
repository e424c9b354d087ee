"""The manifest of a run: the files that it wrote, and how to tell that they are unchanged."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Literal

import msgspec
from isal.isal_zlib import crc32

from tsafta.io.sources.remote import get_version
from tsafta.pipeline.score_cache import CACHE_DIRECTORY
from tsafta.runtime.storage import Storage

MANIFEST = ".manifest.json"
REPORT = "report.json"
READ_BLOCK_BYTES = 8 << 20
# Upper bound on the time between the end of `report["seconds"]` and the write of the report.
MAX_REPORT_DELAY_SECONDS = 10


class FileSignature(msgspec.Struct, array_like=True):
    """Identifies the content of a file."""

    size: int
    version: str  # modification time or ETag
    checksum: int | None = None  # CRC-32


class Manifest(msgspec.Struct):
    """The signature of each file of a run, by relative path."""

    files: dict[str, FileSignature]
    format_version: Literal[1] = 1  # a newer manifest fails to decode, and counts as missing


def build_manifest(
    staged: Storage, report_content: bytes, retained: dict[str, list[FileSignature]]
) -> Manifest:
    """Describe the staged files from one listing and the checksums taken as they were written.

    Args:
        staged: The staging directory.
        report_content: The report, which is not staged yet.
        retained: The result of `load_signatures` for the files that `--append` leaves in place.
    """
    listing = staged.list_details()
    for name in (MANIFEST, REPORT):
        listing.pop(name, None)
    checksums = staged.read_checksums(list(listing))
    files = {
        name: FileSignature(info["size"], get_version(info), checksum)
        for (name, info), checksum in zip(listing.items(), checksums, strict=True)
    }
    unknown = FileSignature(-1, "")  # matches no file
    files = {name: next(iter(signatures), unknown) for name, signatures in retained.items()} | files
    return Manifest(files | {REPORT: _compute_signature(report_content)})


def read_signatures(storage: Storage) -> dict[str, FileSignature]:
    """Return the signature of each file in the manifest, and of the manifest itself."""
    content = storage.read(MANIFEST)
    files = msgspec.json.decode(content, type=Manifest).files
    return files | {MANIFEST: _compute_signature(content)}


def load_signatures(storage: Storage, report: dict[str, Any]) -> dict[str, list[FileSignature]]:
    """Map each existing file of a finished run to the signatures that prove it unchanged.

    The list is empty where there is no such proof. Names come from a listing of `storage`, so
    none lies outside it or behind a symbolic link.
    """
    listing = storage.list_details()
    with suppress(FileNotFoundError, msgspec.DecodeError):
        files = read_signatures(storage)
        return {name: [files[name]] for name in files.keys() & listing.keys()}
    return _infer_signatures(report, listing)


def is_file_unchanged(storage: Storage, name: str, signatures: list[FileSignature]) -> bool:
    """Return whether a file matches one of `signatures`.

    The file is read only if its size matches and its version does not, as in a copied run.
    """
    info = storage.filesystem.info(storage.get_path(name))
    candidates = [signature for signature in signatures if signature.size == info["size"]]
    if any(signature.version == get_version(info) != "" for signature in candidates):
        return True
    if not candidates:
        return False
    checksum = 0
    with storage.filesystem.open(storage.get_path(name), "rb") as file:
        for block in iter(partial(file.read, READ_BLOCK_BYTES), b""):
            checksum = crc32(block, checksum)
    return any(signature.checksum == checksum for signature in candidates)


def _infer_signatures(
    report: dict[str, Any], listing: dict[str, dict[str, Any]]
) -> dict[str, list[FileSignature]]:
    """Without a manifest, a file is unchanged if its modification time lies within the run.

    The run ends at the modification time of its report. A report that was modified later, as by
    copying the run, proves nothing. Score caches are binary files that users do not edit.
    """
    start_time = datetime.fromisoformat(report["started"]).timestamp()
    end_time = _get_modification_time(listing[REPORT])
    has_original_times = end_time <= start_time + report["seconds"] + MAX_REPORT_DELAY_SECONDS

    def is_unchanged(name: str) -> bool:
        is_within_run = start_time <= _get_modification_time(listing[name]) <= end_time
        return name.startswith(f"{CACHE_DIRECTORY}/") or (has_original_times and is_within_run)

    return {
        name: [_get_signature(listing[name])] if is_unchanged(name) else []
        for name in listing.keys() & {REPORT, *report["files"]}
    }


def _compute_signature(content: bytes) -> FileSignature:
    return FileSignature(len(content), "", crc32(content))


def _get_signature(info: dict[str, Any]) -> FileSignature:
    return FileSignature(info["size"], get_version(info))


def _get_modification_time(info: dict[str, Any]) -> float:
    """Return seconds since the epoch, or 0 if the store reports no time."""
    modified = info.get("mtime") or info.get("LastModified") or 0
    return modified.timestamp() if isinstance(modified, datetime) else modified
