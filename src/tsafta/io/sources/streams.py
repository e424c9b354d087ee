"""Block streams: decompression, a file adapter, and inputs that can be read only once."""

import bz2
import hashlib
import io
import lzma
import re
import sys
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from tsafta.io import limits

BLOCK_BYTES = 1 << 20
STORED_BLOCK_BYTES = 1 << 17  # small, because the remainder is copied after each member
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)"
)


def detect_compression(head: bytes) -> str | None:
    """Detect compression by magic bytes. Suffixes are unreliable: browsers decompress `.gz`."""
    return match.lastgroup if (match := _MAGIC.match(head)) else None


def decompress_blocks(blocks: Iterator[bytes], compression: str) -> Iterator[bytes]:
    """Decompress a stream of one or more members.

    The libraries' file objects are not used, because they drop the last data of a truncated file.

    Raises:
        EOFError: The stream is truncated. All data before that point has been yielded.
        OSError: The data is corrupt.
    """
    decompressor = None
    for data in blocks:
        while decompressor or (data := data.lstrip(b"\0")):  # zeros may pad the members
            decompressor = decompressor or _create_decompressor(compression)
            try:
                block = decompressor.decompress(data, BLOCK_BYTES)
            except Exception as error:  # each library has its own exception type
                raise OSError(f"its {compression} data is corrupt ({error})") from error
            yield block
            data = b""
            if decompressor.eof:
                data, decompressor = decompressor.unused_data, None
            elif not block:
                break
    if decompressor:
        raise EOFError


def _create_decompressor(compression: str) -> Any:
    if compression == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    if compression == "zstd":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        long_window = {zstd.DecompressionParameter.window_log_max.value: 31}  # `zstd --long`
        return zstd.ZstdDecompressor(options=long_window)
    return bz2.BZ2Decompressor() if compression == "bzip2" else lzma.LZMADecompressor()


def open_blocks(blocks: Iterator[bytes]) -> IO[bytes]:
    """Wrap `blocks` in a buffered, non-seekable binary file."""
    return io.BufferedReader(_BlockFile(blocks))


class _BlockFile(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._remainder = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._remainder = self._remainder or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._remainder))
        buffer[:count], self._remainder = self._remainder[:count], self._remainder[count:]
        self._position += count
        return count


class Pipe:
    """A read-once input of this process, such as standard input or Python records.

    Its first bytes are buffered in an anonymous temporary file, so that readers can inspect them
    and then read from offset 0.

    Attributes:
        size: The number of bytes consumed so far.
        is_exhausted: Whether the stream is exhausted.
        digest: The SHA-256 of the consumed bytes.
    """

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.size = 0
        self.is_exhausted = False
        self.digest = hashlib.sha256()
        self._stream = blocks
        self._replay_buffer = tempfile.SpooledTemporaryFile(8 * BLOCK_BYTES)  # noqa: SIM115

    def __del__(self) -> None:
        self._replay_buffer.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle as None: workers receive spooled chunks, not the stream."""
        return type(None), ()

    def iter_blocks(self) -> Iterator[bytes]:
        """Yield the stream from offset 0. Raise `OSError` past the end of the replay buffer."""
        position = 0
        while (
            block := self._replay_block(position)
            if position < self.size
            else self._read_next_block()
        ):
            position += len(block)
            yield block

    def _replay_block(self, position: int) -> bytes:
        self._replay_buffer.seek(position)
        if not (block := self._replay_buffer.read(BLOCK_BYTES)):
            raise OSError("it can be read only once")
        return block

    def _read_next_block(self) -> bytes:
        block = next(filter(None, self._stream), b"")
        if self.size < limits.MAX_RECORD_BYTES + 16 * BLOCK_BYTES:
            self._replay_buffer.seek(self.size)
            self._replay_buffer.write(block)
        self.digest.update(block)
        self.size += len(block)
        self.is_exhausted = not block
        return block
