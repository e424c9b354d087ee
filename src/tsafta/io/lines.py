"""Base classes for readers of text formats: transcoding, and chunks that end at a newline."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

from tsafta.io import limits
from tsafta.io.decoding import check_is_utf8, is_utf8, transcode_to_utf8
from tsafta.io.reader import Reader, ReadSettings, estimate_chunk_weight
from tsafta.io.sources.source import HEAD_BYTES, Source
from tsafta.io.sources.streams import BLOCK_BYTES

PROBES_PER_PART = 8  # offsets at which the line density is sampled
PROBE_BYTES = 4 << 10


def decode_head(source: Source, settings: ReadSettings) -> bytes:
    """Return `source.head` in UTF-8, without a trailing partial line unless it is the only line."""
    head = b"".join(transcode_to_utf8(iter([source.head]), settings.encoding))
    if _detect_cr_newlines(head):
        head = head.replace(b"\r", b"\n")
    if len(source.head) < HEAD_BYTES:
        return head
    return head[: head.rfind(b"\n") + 1] or head.rstrip(bytes(range(0x80, 0x100)))


class TextReader(Reader):
    """Reads a text file sequentially, in chunks of complete lines.

    Attributes:
        is_truncated: Whether the compressed stream ended early. Its partial last line is dropped.
    """

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        self.is_truncated = False
        self._has_cr_newlines = _detect_cr_newlines(
            b"".join(transcode_to_utf8(iter([source.head]), settings.encoding))
        )
        self._has_random_access = (
            is_utf8(source.head, settings.encoding) and not self._has_cr_newlines
        )
        self._has_random_access &= source.is_local and not source.is_compressed
        if not settings.encoding:
            check_is_utf8(self.head, source.name)

    @property
    def head(self) -> bytes:
        return decode_head(self.source, self.settings)

    def iter_blocks(self, chunk_size: int) -> Iterator[bytes]:
        """Yield the file as UTF-8, in blocks that may end within a line."""
        with self.source.open(self._mark_truncated) as file:
            stored = iter(partial(file.read, min(max(chunk_size, 16), BLOCK_BYTES)), b"")
            for block in transcode_to_utf8(stored, self.settings.encoding):
                yield block.replace(b"\r", b"\n") if self._has_cr_newlines else block

    def iter_chunks(self, chunk_size: int) -> Iterator[bytes]:
        return self.iter_line_chunks(self.iter_blocks(chunk_size), chunk_size)

    def iter_line_chunks(self, blocks: Iterator[bytes], chunk_size: int) -> Iterator[bytes]:
        """Regroup `blocks` into chunks of complete lines that weigh about `chunk_size`."""
        pending: list[bytes] = []
        weight = partial_line_bytes = 0
        for block, block_weight in _iter_weighted_blocks(blocks, chunk_size, self.record_weight):
            pending.append(block)
            weight += block_weight
            end = block.rfind(b"\n") + 1
            partial_line_bytes = len(block) - end if end else partial_line_bytes + len(block)
            limits.check_record_size(partial_line_bytes, self.source.name)
            if end and weight + block_weight // 2 >= chunk_size:
                pending[-1] = block[:end]
                chunk, pending, weight = b"".join(pending), [block[end:]], partial_line_bytes
                yield chunk
        last = b"".join(pending)
        if last := last[: len(last) - partial_line_bytes] if self.is_truncated else last:
            yield last

    def _mark_truncated(self, warning: str) -> None:
        self.is_truncated = True
        self.warn(warning)


class LineReader(TextReader):
    """Reads a format with one record per line, so byte ranges can be read independently."""

    def plan_parts(self, chunk_size: int) -> list[tuple[int, int]] | None:
        """Split a local uncompressed UTF-8 file into byte ranges, smaller for short lines."""
        if not self._has_random_access:
            return None
        bounds: list[int] = []
        with self.source.wrap_read_errors(), Path(self.source.url).open("rb", buffering=0) as file:
            for start in range(0, self.source.size, chunk_size):
                end, max_line_count = min(start + chunk_size, self.source.size), 0
                for probe_offset in range(
                    start, end, max(chunk_size // PROBES_PER_PART, PROBE_BYTES)
                ):
                    file.seek(probe_offset)
                    max_line_count = max(max_line_count, file.read(PROBE_BYTES).count(b"\n"))
                part_count = max(1, round(max_line_count * self.record_weight / PROBE_BYTES))
                bounds += range(start, end, -(-chunk_size // part_count))
        return list(pairwise([*bounds, self.source.size]))

    def read_part(self, part: tuple[int, int]) -> bytes:
        """Return the lines that start within the byte range `part`."""
        start, end = part
        with self.source.wrap_read_errors(), Path(self.source.url).open("rb") as file:
            if start:
                file.seek(start - 1)
                file.readline(end - start + 1)
            if file.tell() >= end:
                return b""
            body, tail = (
                file.read(end - file.tell() - 1),
                file.readline(limits.MAX_RECORD_BYTES + 1),
            )
        limits.check_record_size(len(body) - body.rfind(b"\n") + len(tail) - 2, self.source.name)
        return body + tail if start else (body + tail).removeprefix(codecs.BOM_UTF8)


def _iter_weighted_blocks(
    blocks: Iterator[bytes], chunk_size: int, line_weight: int
) -> Iterator[tuple[bytes, int]]:
    """Yield blocks with their weights, splitting a block whose weight exceeds `chunk_size`."""
    for block in filter(None, blocks):
        weight = estimate_chunk_weight(block, line_weight)
        step = -(-len(block) * chunk_size // max(weight, chunk_size))
        for start in range(0, len(block), step):
            yield block[start : start + step], min(weight, chunk_size)


def _detect_cr_newlines(head: bytes) -> bool:
    """Return whether lines end with a bare CR, as in files from old Excel for Mac."""
    return head.count(b"\r") - head.count(b"\r\n") > 2 * head.count(b"\n")
