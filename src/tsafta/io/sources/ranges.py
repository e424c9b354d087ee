"""Random access to a remote file, with one range request for each Parquet row group."""

import io
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

TAIL_BYTES = 1 << 16  # Arrow's first read of a Parquet file
MAX_ROW_GROUP_BYTES = 32 << 20  # a larger row group is fetched as Arrow reads it
PARQUET_MAGIC = b"PAR1"
TRAILER_BYTES = 8  # the footer's length, then PARQUET_MAGIC

FetchRange = Callable[[int, int], bytes]  # start offset, end offset (exclusive)


@dataclass(frozen=True)
class FileIndex:
    """The last bytes of a file and, for Parquet, the offsets at which its row groups start."""

    tail: bytes
    offsets: tuple[int, ...] = ()  # sorted; the last is the footer's


def fetch_index(fetch_range: FetchRange, size: int) -> FileIndex:
    """Fetch the tail of a file, extended to the whole footer if the file is Parquet."""
    # A server without range support is detected only by a request that starts after offset 0.
    tail = fetch_range(max(size - TAIL_BYTES, 1), size)
    footer_size = int.from_bytes(tail[-TRAILER_BYTES:-4], "little") + TRAILER_BYTES
    if not tail.endswith(PARQUET_MAGIC) or footer_size > size:
        return FileIndex(tail)
    if footer_size > len(tail):
        tail = fetch_range(size - footer_size, size - len(tail)) + tail
    return FileIndex(tail, (*_list_row_group_offsets(tail), size - footer_size))


def _list_row_group_offsets(tail: bytes) -> list[int]:
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(tail))
    except (OSError, pa.ArrowException):
        return []  # the Parquet reader reports the corrupt footer
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    columns = (group.column(0) for group in groups if group.num_columns)
    return sorted(column.dictionary_page_offset or column.data_page_offset for column in columns)


class RangeFile(io.RawIOBase):
    """A seekable file that caches its tail and the most recently read row group."""

    def __init__(self, fetch_range: FetchRange, size: int, index: FileIndex) -> None:
        self._fetch_range, self._size, self._index = fetch_range, size, index
        self._offset = 0
        self._row_group = (0, b"")  # start offset, content

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (0, self._offset, self._size)[whence]
        if target < 0:
            raise OSError(f"seek offset must be >= 0, got {target}")
        self._offset = target
        return target

    def read(self, size: int = -1) -> bytes:
        end = self._size if size < 0 else min(self._offset + size, self._size)
        content = self._read_range(self._offset, end) if self._offset < end else b""
        self._offset += len(content)
        return content

    def _read_range(self, start: int, end: int) -> bytes:
        tail, offsets = self._index.tail, self._index.offsets
        for offset, content in (self._row_group, (self._size - len(tail), tail)):
            if offset <= start and end <= offset + len(content):
                return content[start - offset : end - offset]
        if 0 < (index := bisect_right(offsets, start)) < len(offsets):
            group_start, group_end = offsets[index - 1 : index + 1]
            if end <= group_end <= min(group_start + MAX_ROW_GROUP_BYTES, self._size):
                content = self._fetch_range(group_start, group_end)
                self._row_group = (group_start, content)
                return content[start - group_start : end - group_start]
        return self._fetch_range(start, end)
