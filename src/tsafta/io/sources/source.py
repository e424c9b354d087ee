"""`Source`: the location, name and bytes of one input."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple
from weakref import WeakKeyDictionary, finalize

import pyarrow as pa

from tsafta.errors import TsaftaError, UsageError
from tsafta.io import limits
from tsafta.io.sources.archive_member import MemberInfo, iter_member_blocks
from tsafta.io.sources.remote import iter_remote_blocks, open_ranges
from tsafta.io.sources.streams import (
    COMPRESSED_SUFFIXES,
    STORED_BLOCK_BYTES,
    Pipe,
    decompress_blocks,
    detect_compression,
    open_blocks,
)

HEAD_BYTES = 1 << 16
_local_copies: WeakKeyDictionary["Source", Path] = WeakKeyDictionary()


class InputChangedError(UsageError):
    """An input was modified after it was listed, so its records may mix two versions."""

    @classmethod
    def from_source(cls, source: "Source", current_size: int) -> "InputChangedError":
        change = "it was rewritten"
        if current_size != source.size:
            change = f"its size was {source.size:,} bytes and is now {current_size:,}"
        return cls(
            f"{source.name} changed while it was being read: {change}. Repeat the command when "
            "nothing writes to the file, or read a copy of it."
        )


class Member(NamedTuple):
    """The location of a source inside a zip or tar file."""

    archive: "Source"
    info: MemberInfo
    stored_size: int  # the member's fraction of the outermost archive, in bytes


@dataclass(frozen=True, eq=False)
class Source:
    """One input file or stream. Instances compare and hash by identity."""

    url: str  # a local path or an fsspec URL
    name: str  # relative to the common directory of all inputs
    size: int  # stored bytes; 0 if unknown
    version: str = ""  # changes when the file does
    # The algorithm and value that the store reports.
    checksum: tuple[str, str] | None = None
    pipe: Pipe | None = None
    warnings: tuple[str, ...] = ()  # from discovery, e.g. about skipped files
    member: Member | None = None
    is_discovered: bool = False  # found in a directory, pattern or archive, and not named

    @property
    def is_local(self) -> bool:
        return not (self.pipe or self.member) and "://" not in self.url

    @property
    def stored_size(self) -> int:
        """The size that the expansion limit is relative to; 0 if unknown."""
        if self.member:
            return self.member.stored_size
        return self.pipe.size if self.pipe else self.size

    @property
    def is_compressed(self) -> bool:
        return _read_head(self)[0]

    @property
    def head(self) -> bytes:
        """The first `HEAD_BYTES` bytes, decompressed."""
        return _read_head(self)[1]

    @property
    def has_copy(self) -> bool:
        """Whether this process has a temporary copy, which workers should not fetch again."""
        return self in _local_copies or bool(self.member and self.member.archive.has_copy)

    @contextmanager
    def wrap_read_errors(self, *errors: type[Exception]) -> Iterator[None]:
        """Convert I/O errors, Arrow errors and `errors` to a `UsageError` that names the file.

        Raises:
            InputChangedError: On exit, a local file differs from its listed size or mtime. This
                replaces any error of the read, which the modification may have caused.
        """
        try:
            try:
                yield
            except Exception:
                self._compare_stat()
                raise
            self._compare_stat()
        except TsaftaError:
            raise
        except (OSError, pa.ArrowException, *errors) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise UsageError(f"Cannot read {self.name}: {cause.rstrip('.')}.") from error

    def check_unchanged(self) -> None:
        """Run the modification check of `wrap_read_errors`, for a caller that stops early."""
        with self.wrap_read_errors():
            pass

    @contextmanager
    def open(self, warn: Callable[[str], None] = lambda _: None) -> Iterator[IO[bytes]]:
        """Open the decompressed bytes. A truncated stream ends early, with a call to `warn`."""
        with self.wrap_read_errors(), closing(self._iter_stored_blocks()) as stored:
            yield open_blocks(self._decompress_stream(stored, warn)[1])

    @contextmanager
    def open_seekable(self) -> Iterator[IO[bytes]]:
        """Open the file for random access: by range requests if possible, else locally."""
        with self.wrap_read_errors():
            has_compressed_suffix = self.name.endswith(COMPRESSED_SUFFIXES)
            file: IO[bytes] | None = None
            if self.member:
                if self.size <= limits.MAX_RECORD_BYTES and not self.is_compressed:
                    file = io.BytesIO(b"".join(self._iter_stored_blocks()))
            elif not (self.is_local or self.pipe or has_compressed_suffix or self.has_copy):
                file = open_ranges(self.url, self.size)
            with file or self.get_local_path().open("rb") as opened:
                yield opened

    def get_local_path(self) -> Path:
        """Return the file's path, or that of a decompressed copy that lives as long as `self`."""
        if self.is_local and not self.is_compressed:
            return Path(self.url)
        if self not in _local_copies:
            descriptor, name = tempfile.mkstemp(prefix="tsafta-")
            finalize(self, Path(name).unlink, missing_ok=True)
            with os.fdopen(descriptor, "wb") as copy, self.open() as file:
                copy.writelines(iter(partial(file.read, STORED_BLOCK_BYTES), b""))
            _local_copies[self] = Path(name)
        return _local_copies[self]

    def compute_sha256(self) -> str:
        """Hash a local file's stored bytes. Large blocks reduce contention for the GIL."""
        digest, block = hashlib.sha256(), memoryview(bytearray(min(self.size + 1, 4 << 20)))
        with self.wrap_read_errors(), open(self.url, "rb", buffering=0) as file:  # noqa: PTH123
            while size := file.readinto(block):
                digest.update(block[:size])
        return digest.hexdigest()

    def _compare_stat(self) -> None:
        if self.member:
            self.member.archive._compare_stat()
        elif self.is_local and self.version:
            status = os.stat(self.url)  # noqa: PTH116
            if (status.st_size, str(status.st_mtime_ns)) != (self.size, self.version):
                raise InputChangedError.from_source(self, status.st_size)

    def _iter_stored_blocks(self) -> Generator[bytes, None, None]:
        if self.pipe:
            yield from self.pipe.iter_blocks()
        elif self.member:
            yield from iter_member_blocks(self.member.archive.get_local_path(), self.member.info)
        elif self.is_local:
            yield from _iter_local_blocks(self.url)
        else:
            yield from iter_remote_blocks(self.url, self.size)

    def _decompress_stream(
        self, stored: Iterator[bytes], warn: Callable[[str], None]
    ) -> tuple[bool, Iterator[bytes]]:
        head = b""
        while len(head) < 16 and (block := next(stored, b"")):
            head += block
        blocks, compression = chain([head], stored), detect_compression(head)
        if not compression:
            return False, blocks
        return True, self._enforce_expansion_limit(decompress_blocks(blocks, compression), warn)

    def _enforce_expansion_limit(
        self, blocks: Iterator[bytes], warn: Callable[[str], None]
    ) -> Iterator[bytes]:
        decoded_bytes = 0
        try:
            for block in blocks:
                decoded_bytes += len(block)
                limits.check_unpacked_size(decoded_bytes, self.stored_size)
                yield block
        except EOFError:
            warn(format_truncation_warning(self.name))


def format_truncation_warning(file_name: str) -> str:
    """Return the warning for a truncated file."""
    return f"{file_name} is truncated. Its complete records were read."


def _iter_local_blocks(path: str) -> Iterator[bytes]:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        yield from iter(partial(file.read, STORED_BLOCK_BYTES), b"")


@lru_cache(maxsize=2)
def _read_head(source: Source) -> tuple[bool, bytes]:
    """Return whether a source is compressed, and its head.

    The cache is global and small, because a run may have millions of sources.
    """
    with source.wrap_read_errors(), closing(source._iter_stored_blocks()) as stored:
        compressed, blocks = source._decompress_stream(stored, lambda _: None)
        return compressed, open_blocks(blocks).read(HEAD_BYTES)
