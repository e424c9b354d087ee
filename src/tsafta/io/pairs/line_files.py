"""Parallel line files: line n of one file translates line n of the other."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.errors import UsageError
from tsafta.io.arrow_tables import validate_rows
from tsafta.io.lines import TextReader
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.io.reader import ParsedRows, Reader


class LineFilesReader(Reader):
    """Zips two files; `source` is the source side's file. Only LF ends a line, as in MT tools."""

    def __init__(self, source: TextReader, target: TextReader, is_repairing: bool = False) -> None:
        """If `is_repairing`, pad the shorter file with empty lines instead of rejecting it."""
        super().__init__(source.source, source.settings)
        self.files = source, target
        self.is_repairing = is_repairing
        source.warnings = target.warnings = self.warnings
        self.warnings += target.source.warnings

    def detect_text_fields(self) -> tuple[str, ...]:
        return PAIR_SIDES

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        streams = [
            map(_split_lines, file.iter_chunks(max(chunk_size // 2, 1))) for file in self.files
        ]
        empty = pa.array([], pa.large_binary())
        pending, pair_count = [empty, empty], 0
        while True:
            pending = [
                lines if len(lines) else next(stream, empty)
                for lines, stream in zip(pending, streams, strict=True)
            ]
            if self.is_repairing and not all(map(len, pending)):
                padding = pa.repeat(pa.scalar(b"", pa.large_binary()), max(map(len, pending)))
                pending = [lines if len(lines) else padding for lines in pending]
                if not all(_is_blank(lines).all() for lines in pending):
                    self.warn(
                        f"{' and '.join(file.source.name for file in self.files)} have different "
                        "numbers of lines. The last lines of the longer file were removed as empty."
                    )
            if not (count := min(map(len, pending))):
                break
            yield pa.table([lines[:count] for lines in pending], PAIR_SIDES)
            pending, pair_count = [lines[count:] for lines in pending], pair_count + count
        unpaired_counts = [
            _count_remaining_lines(lines, stream)
            for lines, stream in zip(pending, streams, strict=True)
        ]
        if any(unpaired_counts):
            source, target = (file.source.name for file in self.files)
            raise UsageError(
                f"{source} has {pair_count + unpaired_counts[0]:,} lines "
                f"and {target} has {pair_count + unpaired_counts[1]:,}. "
                "One missing line shifts every later pair. To realign the files, run "
                "tsafta audit with --repair."
            )

    def parse_chunk(self, chunk: pa.Table) -> ParsedRows:
        sides = [chunk[side].combine_chunks().view(pa.large_string()) for side in PAIR_SIDES]
        has_text = ~(_is_blank(sides[0]) & _is_blank(sides[1]))
        return validate_rows(pa.table(sides, PAIR_SIDES).filter(has_text))


def _split_lines(chunk: bytes) -> pa.Array:
    chunk = chunk.replace(b"\r\n", b"\n").removesuffix(b"\n")
    return pc.split_pattern(pa.array([chunk], pa.large_binary()), "\n").values


def _is_blank(lines: pa.Array) -> np.ndarray:
    texts = lines.view(pa.large_string())
    return np.asarray(pc.or_(pc.equal(pc.binary_length(texts), 0), pc.ascii_is_space(texts)))


def _count_remaining_lines(pending_lines: pa.Array, remaining: Iterator[pa.Array]) -> int:
    """Count the remaining lines, ignoring trailing blank lines, which misalign no pair."""
    line_offset = count = 0
    for lines in chain([pending_lines], remaining):
        if len(text_rows := np.flatnonzero(~_is_blank(lines))):
            count = line_offset + int(text_rows[-1]) + 1
        line_offset += len(lines)
    return count
