"""Expansion of zip and tar files to one `Source` for each data file in them."""

import re
import stat
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.registry import ARCHIVE, detect_container_format, detect_format_by_suffix
from tsafta.io.sources.archive_member import ARCHIVE_ERRORS, MemberInfo
from tsafta.io.sources.directories import choose_files
from tsafta.io.sources.remote import redact_url
from tsafta.io.sources.source import Member, Source, format_truncation_warning

ENCRYPTED_FLAG = 0x1  # of a zip member's general purpose flags
UTF8_NAME_FLAG = 0x800
MEMBER_OVERHEAD_BYTES = 4 << 10  # counted for each member, so that empty ones reach the limit too


def expand_archives(sources: list[Source]) -> list[Source]:
    """Replace each archive with its members, which are selected as a directory's files are.

    Raises:
        UsageError: An archive is corrupt or encrypted, or exceeds a limit, or no source remains.
    """
    expanded: list[Source] = []
    warnings: list[str] = []
    for source in sources:
        if _is_archive(source):
            name = redact_url(source.url).rpartition("/")[2]
            warnings += source.warnings
            expanded += _Expansion(source.size, warnings).list_sources(replace(source, name=name))
        else:
            expanded.append(source)
    if warnings and not expanded:
        raise UsageError(f"No input found. {warnings[-1]}")
    if warnings:
        expanded[0] = replace(expanded[0], warnings=(*expanded[0].warnings, *warnings))
    return expanded


def _is_archive(source: Source) -> bool:
    suffix_format = detect_format_by_suffix(redact_url(source.url).partition("::")[0])
    if source.pipe or suffix_format not in (ARCHIVE, None):
        return False
    if not (source.is_local or suffix_format):
        return False  # reading the head would start a download
    named = replace(source, name=source.url.rpartition("/")[2]) if source.is_local else source
    return suffix_format == ARCHIVE or detect_container_format(named.head) == ARCHIVE


class _Expansion:
    """Lists one archive. The archives nested in it count towards its size limit."""

    def __init__(self, stored_bytes: int, warnings: list[str]) -> None:
        self.stored_bytes = stored_bytes
        self.unpacked_bytes = 0
        self.warnings = warnings

    def list_sources(self, archive: Source, depth: int = 1) -> list[Source]:
        if depth > limits.MAX_ARCHIVE_DEPTH:
            raise UsageError(
                f"{archive.name} is nested in {limits.MAX_ARCHIVE_DEPTH} archives, the limit. "
                "Extract the outer archive first."
            )
        root, members = redact_url(archive.url), self._index_members(archive)
        try:
            urls, warnings = choose_files(members, root, archive.name, None)
            if not urls:
                raise UsageError(f"{archive.name} contains no data file.")
        except UsageError as error:
            if not archive.is_discovered:
                raise
            urls, warnings = [], (str(error),)
        self.warnings += warnings
        total_bytes = sum(size for _, size in members.values())
        sources = []
        for url in urls:
            info, size = members[url]
            member = Member(archive, info, archive.stored_size * size // max(total_bytes, 1) + 1)
            source = Source(url, "", size, archive.version, member=member, is_discovered=True)
            if detect_format_by_suffix(url) == ARCHIVE:
                name = archive.name + url.removeprefix(root)
                sources += self.list_sources(replace(source, name=name), depth + 1)
            else:
                sources.append(source)
        return sources

    def _index_members(self, archive: Source) -> dict[str, tuple[MemberInfo, int]]:
        """Return each regular member with its size, by the archive's URL plus the member's path."""
        members, path_counts = {}, Counter[str]()
        with archive.wrap_read_errors(*ARCHIVE_ERRORS):
            is_zip = archive.head.startswith(b"PK") and b"ustar" not in archive.head[257:262]
            path = archive.get_local_path()
            for name, info, size in _iter_zip(path) if is_zip else self._iter_tar(path, archive):
                self.unpacked_bytes += size + MEMBER_OVERHEAD_BYTES
                limits.check_unpacked_size(self.unpacked_bytes, self.stored_bytes)
                parts = (part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))
                path_counts[name := "/".join(parts)] += 1
                name = name if path_counts[name] == 1 else f"{path_counts[name]}/{name}"
                members[f"{redact_url(archive.url)}/{name}"] = info, size
        return members

    def _iter_tar(self, path: Path, archive: Source) -> Iterator[tuple[str, MemberInfo, int]]:
        file_size = path.stat().st_size
        try:
            file = tarfile.TarFile(path)
        except tarfile.ReadError:
            raise OSError("it is not a zip or tar file. Did its download fail?") from None
        with file:
            for info in file:
                if file.offset > file_size:  # the offset of the next header
                    break
                if info.isfile():
                    yield info.name, info, info.size
            if file.offset + tarfile.BLOCKSIZE > file_size:  # no end-of-archive block
                self.warnings.append(format_truncation_warning(archive.name))
            elif _read_block(path, file.offset).strip(b"\0"):
                raise OSError(f"its member header at offset {file.offset:,} is corrupt")


def _read_block(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(tarfile.BLOCKSIZE)


def _iter_zip(path: Path) -> Iterator[tuple[str, MemberInfo, int]]:
    with zipfile.ZipFile(path) as file:
        for info in file.infolist():
            if info.flag_bits & ENCRYPTED_FLAG:
                raise OSError("it is encrypted. Extract it with its password first")
            if not (info.filename.endswith(("/", "\\")) or stat.S_ISLNK(info.external_attr >> 16)):
                yield _decode_zip_name(info), info, info.file_size


def _decode_zip_name(info: zipfile.ZipInfo) -> str:
    """Return a member's name. macOS and Info-ZIP write UTF-8 without setting the flag."""
    try:
        return info.filename.encode(
            "utf-8" if info.flag_bits & UTF8_NAME_FLAG else "cp437"
        ).decode()
    except UnicodeError:
        return info.filename
