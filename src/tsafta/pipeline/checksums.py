"""The size and checksum of each input, which make a run reproducible."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tsafta.errors import UsageError
from tsafta.io.sources.remote import fetch_current_info, get_checksum
from tsafta.io.sources.source import InputChangedError, Source


class Checksums:
    """Hashes local files in a background thread. For remote files, it uses the store's checksum."""

    def __init__(self, sources: Sequence[Source], sources_to_hash: Sequence[Source]) -> None:
        self._sources = sources
        self._sha256: dict[Source, str | None] = {}
        self._wal_sha256: dict[Source, str] = {}
        self._unverified_remote = [source for source in sources_to_hash if source.checksum]
        self._change_error: InputChangedError | None = None
        self._thread = threading.Thread(
            target=self._hash_sources, args=[sources_to_hash], daemon=True
        )
        self._thread.start()

    def add_sha256(self, source: Source, sha256: str | None) -> None:
        """Record the SHA-256 of a small file, which the task that read it has computed."""
        if sha256:
            self._sha256[source] = sha256

    def describe_inputs(self) -> list[dict[str, Any]]:
        """Wait for the hashes, and return each input's entry for the report.

        Raises:
            InputChangedError: An input was modified during the run.
        """
        self._thread.join()
        if self._change_error:
            raise self._change_error
        while self._unverified_remote:
            _check_remote_unchanged(self._unverified_remote.pop())
        return list(map(self._describe_source, self._sources))

    def _hash_sources(self, sources: Sequence[Source]) -> None:
        for source in self._sources:
            if source.is_local and (wal_sha256 := _hash_sqlite_wal(Path(source.url))):
                self._wal_sha256[source] = wal_sha256
        archives = [_get_outer_archive(source) for source in self._sources if source.member]
        for source in (
            *(source for source in sources if not source.member),
            *dict.fromkeys(archives),
        ):
            try:
                self.add_sha256(source, source.compute_sha256() if source.is_local else None)
            except InputChangedError as error:
                self._change_error = error
            except UsageError:
                continue  # the reader reports this error

    def _describe_source(self, source: Source) -> dict[str, Any]:
        description = {"name": source.name, "size": source.size, "sha256": self._sha256.get(source)}
        if pipe := source.pipe:
            description |= {
                "size": pipe.size,
                "sha256": pipe.digest.hexdigest() if pipe.is_exhausted else None,
            }
        elif source.checksum:
            description[source.checksum[0]] = source.checksum[1]
        if source in self._wal_sha256:
            description["wal_sha256"] = self._wal_sha256[source]
        if source.member:
            description["archive_sha256"] = self._sha256.get(_get_outer_archive(source))
            description["no_sha256"] = "it is a member of an archive"
        elif not description["sha256"]:
            is_remote = not (source.is_local or source.pipe)
            description["no_sha256"] = (
                "its store gives none" if is_remote else "it was read only in part"
            )
        return description


def _get_outer_archive(source: Source) -> Source:
    return _get_outer_archive(source.member.archive) if source.member else source


def _check_remote_unchanged(source: Source) -> None:
    """Raise `InputChangedError` if the store's checksum differs from the listed one."""
    try:
        info = fetch_current_info(source.url)
    except OSError:  # for example, a signed URL that expired after the read
        return
    listed, current = source.checksum, get_checksum(info)
    if listed and current and listed[0] == current[0] and listed != current:
        raise InputChangedError.from_source(source, info["size"] or source.size)


def _hash_sqlite_wal(path: Path) -> str | None:
    """Return the SHA-256 of a database's write-ahead log, whose rows the main file lacks."""
    target = path.resolve() if path.is_symlink() else path
    with suppress(OSError), Path(f"{target}-wal").open("rb") as file:
        if file.peek(1):
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None
