"""`Storage`: a directory on any fsspec file system, with atomic writes."""

import io
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import fsspec
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from isal.isal_zlib import crc32

from tsafta.errors import TsaftaError, UsageError, build_missing_extra_error
from tsafta.redaction import redact_url

PARTIAL_SUFFIX = ".partial"
REMOTE_BLOCK_BYTES = 1 << 18
# These stores have no directories, and `makedirs` creates the bucket.
BUCKET_PROTOCOLS = {"s3", "gs", "gcs", "abfs", "oss"}
ACCESS_PROBE = ".tsafta/access-probe"  # never exists


@dataclass(frozen=True)
class Storage:
    """A directory. `storage / name` is a subdirectory, and all names are relative paths.

    Attributes:
        filesystem: The fsspec file system.
        root: The directory's path in it.
        checksummed_root: Each file that is created below this path gets its CRC-32 stored in a
            parallel directory.
    """

    filesystem: fsspec.AbstractFileSystem
    root: str
    checksummed_root: str | None = None

    @classmethod
    def from_url(cls, url: str) -> "Storage":
        """Open a local path or a URL.

        Raises:
            UsageError: No installed file system handles `url`.
        """
        try:
            filesystem, root = fsspec.url_to_fs(url)
        except (ImportError, ValueError) as error:
            if isinstance(error, ImportError) and url.startswith(("s3://", "s3a://")):
                raise build_missing_extra_error("s3", redact_url(url)) from None
            raise UsageError(f"Cannot open {redact_url(url)}: {error}") from None
        return cls(filesystem, root.rstrip("/"))

    def __truediv__(self, name: str) -> "Storage":
        return replace(self, root=self.get_path(name))

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, LocalFileSystem)

    @property
    def is_object_store(self) -> bool:
        protocol = self.filesystem.protocol
        return not BUCKET_PROTOCOLS.isdisjoint(
            [protocol] if isinstance(protocol, str) else protocol
        )

    def get_path(self, name: str) -> str:
        """Return the path of `name` in the file system."""
        return f"{self.root}/{name}"

    def exists(self, name: str) -> bool:
        """Return whether a file or directory exists, bypassing the listing cache."""
        self.filesystem.invalidate_cache(self.get_path(name))  # another process may have written it
        return self.filesystem.exists(self.get_path(name))

    def list_sizes(self) -> dict[str, int]:
        """Return the size of each direct entry, by name. A missing directory has no entries."""
        self.filesystem.invalidate_cache(self.root)
        if not self.filesystem.isdir(self.root):
            return {}
        entries = self.filesystem.ls(self.root, detail=True)
        return {entry["name"].rstrip("/").rpartition("/")[2]: entry["size"] for entry in entries}

    def list_files(self) -> list[str]:
        """Return the sorted paths of all files at any depth, except partly written ones."""
        return list(self.list_details())

    def list_details(self) -> dict[str, dict[str, Any]]:
        """Map each path of `list_files` to the file system's `info` about it."""
        self.filesystem.invalidate_cache(self.root)
        listing = self.filesystem.find(self.root, detail=True)
        return {
            path.removeprefix(f"{self.root}/"): listing[path]
            for path in sorted(listing)
            # For a directory without files, s3fs lists the directory itself.
            if listing[path]["type"] != "directory" and not path.endswith(PARTIAL_SUFFIX)
        }

    def check_access(self, option: str, needs_delete: bool = False) -> None:
        """Fail early on a remote store, without writing to it or looking above `root`.

        Args:
            option: The option and its value, for the message.
            needs_delete: Also check the permission to delete.

        Raises:
            UsageError: The store is unreachable, the bucket does not exist, or the credentials
                are missing or insufficient.
        """
        if self.is_local:
            return
        action = "list files"
        try:
            self.filesystem.find(self.get_path(ACCESS_PROBE))
            if needs_delete:
                action = "delete the work files, which hold unmasked text,"
                with suppress(FileNotFoundError):
                    self.filesystem.rm_file(self.get_path(ACCESS_PROBE))
        except Exception as error:  # each store's client has its own exception classes
            raise UsageError(
                f"Cannot {action} in {option}: {str(error).rstrip('.')}. "
                "Check the URL, the credentials and their permissions."
            ) from None

    def make_directory(self, name: str = "") -> None:
        """Create a directory and its parents, but never a bucket."""
        if not self.is_object_store:
            self.filesystem.makedirs(self.get_path(name), exist_ok=True)

    @contextmanager
    def create_file(self, name: str) -> Iterator[IO[bytes]]:
        """Open a file that appears only when it is complete, so a task can safely run twice."""
        checksum_path = self._get_checksum_path(name)
        with self._create_atomically(self.get_path(name)) as file:
            if checksum_path is None:
                yield file
                return
            writer = _ChecksumWriter(file)
            yield cast(IO[bytes], writer)
            with self._create_atomically(checksum_path) as checksum_file:
                checksum_file.write(b"%d" % writer.checksum)

    def read_checksums(self, names: Sequence[str]) -> list[int]:
        """Return the CRC-32 that `create_file` stored for each file below `checksummed_root`."""
        return list(map(int, self._read_paths([self._get_checksum_path(name) for name in names])))

    def _get_checksum_path(self, name: str) -> str | None:
        path, root = self.get_path(name), self.checksummed_root
        if root is None or not path.startswith(f"{root}/"):
            return None
        return f"{root}-checksums{path.removeprefix(root)}"

    @contextmanager
    def _create_atomically(self, path: str) -> Iterator[IO[bytes]]:
        Storage(self.filesystem, path.rpartition("/")[0]).make_directory()
        if not self.is_local:  # an object store cannot rename, but an upload is atomic
            content = io.BytesIO()
            yield content
            self.filesystem.pipe_file(path, content.getvalue())
            return
        partial_path = Path(path).with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
        with partial_path.open("wb") as file:
            yield file
        partial_path.replace(path)

    def write(self, name: str, content: bytes) -> None:
        """Create or replace a file atomically."""
        with self.create_file(name) as file:
            file.write(content)

    def read(self, name: str) -> bytes:
        """Return a file's content."""
        return self.filesystem.cat_file(self.get_path(name))

    def read_many(self, names: Sequence[str]) -> list[bytes]:
        """Return the content of each file. An object store fetches them concurrently."""
        return self._read_paths([self.get_path(name) for name in names])

    def _read_paths(self, paths: list[Any]) -> list[bytes]:
        return self.filesystem.cat_ranges(paths, None, None, on_error="raise") if paths else []

    def write_table(self, name: str, table: pa.Table, batch_rows: int | None = None) -> None:
        """Write an Arrow IPC file, in record batches of at most `batch_rows` rows."""
        with self.create_file(name) as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table, batch_rows)

    def write_compressed_table(self, name: str, table: pa.Table) -> None:
        """Write an Arrow IPC file with LZ4 compression."""
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with (
            self.create_file(name) as file,
            pa.ipc.new_file(file, table.schema, options=options) as writer,
        ):
            writer.write_table(table)

    @contextmanager
    def open_table(
        self, name: str, memory_map: bool = False
    ) -> Iterator[pa.ipc.RecordBatchFileReader]:
        """Open an Arrow IPC file for random access to its record batches.

        Args:
            name: The file.
            memory_map: Map a local file. This can make megabytes resident for a small read.
        """
        path = self.get_path(name)
        if self.is_local:
            file = pa.memory_map(path) if memory_map else pa.OSFile(path)
        else:
            file = self.filesystem.open(path, "rb", block_size=REMOTE_BLOCK_BYTES)
        with file:
            yield pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))

    def read_table(self, name: str) -> pa.Table:
        """Read an Arrow IPC file. A local file is memory-mapped, so unused columns cost no I/O."""
        with self.open_table(name, memory_map=True) as file:
            return file.read_all()

    def move(self, name: str, target_path: str) -> None:
        """Move a file within the file system, replacing any file at `target_path`."""
        if self.is_object_store:  # `mv` deletes with `rm`, which may fail silently
            self.filesystem.cp_file(self.get_path(name), target_path)
            self.filesystem.rm_file(self.get_path(name))
        else:
            self.filesystem.mv(self.get_path(name), target_path)

    def delete(self, name: str) -> None:
        """Delete a file or a directory, if it exists. Raises `OSError` if any file remains."""
        if not self.exists(name):
            return
        path = self.get_path(name)
        if not self.is_object_store:
            self.filesystem.rm(path, recursive=True)
            return
        # `rm` is a bulk request, whose per-key errors s3fs ignores, and which SeaweedFS denies to
        # credentials that are limited to a prefix. `rm_file` raises for what remains.
        with suppress(PermissionError):
            self.filesystem.rm(path, recursive=True)
        self.filesystem.invalidate_cache(path)
        for file_path, info in self.filesystem.find(path, detail=True).items():
            if info["type"] != "directory":
                try:
                    self.filesystem.rm_file(file_path)
                except PermissionError as error:
                    raise PermissionError(f"Cannot delete {file_path}: {error}") from error


@contextmanager
def translate_client_errors() -> Iterator[None]:
    """Convert botocore's errors to `TsaftaError`. s3fs converts only those of the server."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in ("botocore", "aiobotocore"):
            raise
        raise TsaftaError(f"A request to S3 failed: {error}") from error


class _ChecksumWriter(io.RawIOBase):
    """Computes the CRC-32 of the bytes that pass through it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.checksum = file, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def write(self, data: Any) -> int:
        self.checksum = crc32(data, self.checksum)
        return self._file.write(data)
