"""The Parquet reader. Columns keep their types."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from tsafta.io import limits
from tsafta.io.arrow_tables import TableReader, iter_tables
from tsafta.io.decoded_size import ExpansionGuard
from tsafta.io.parquet.sizes import compute_max_batch_rows
from tsafta.io.reader import RECORD_WEIGHT, estimate_chunk_weight, group_by_weight
from tsafta.io.sources.streams import BLOCK_BYTES
from tsafta.io.text_field import find_text_field_by_name

SAMPLE_ROWS = 32


class ParquetReader(TableReader):
    """Reads Parquet in batches of bounded decoded size, in parallel by row group if possible."""

    def detect_text_fields(self) -> tuple[str, ...]:
        with self._open_file() as (file, _):
            names = file.schema_arrow.names
        limits.check_field_count(len(names), self.source.name)
        text_field = find_text_field_by_name(names, self.settings.text_field)
        return (text_field,) if text_field else super().detect_text_fields()

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        with self._open_file() as (file, stream):
            batches = self._read_batches(file, stream, range(file.num_row_groups), chunk_size)
            yield from iter_tables(batches, chunk_size, self._create_guard())

    def plan_parts(self, chunk_size: int) -> list[list[int]] | None:
        """Group consecutive row groups. Return None if one is too large, so the file is spooled."""
        with self._open_file() as (file, stream):
            if self.source.has_copy:
                return None
            sample = self._read_batches(
                file, stream, range(file.num_row_groups), chunk_size, SAMPLE_ROWS
            )
            weights = _estimate_row_group_weights(file, next(sample, None))
        if max(weights, default=0) > 2 * chunk_size:
            return None
        return list(group_by_weight(enumerate(weights), chunk_size * 3 // 4))

    def read_part(self, part: Sequence[int]) -> pa.Table:
        with self._open_file() as (file, stream):
            # A part is fully in memory, so its expansion limit depends on its own stored size.
            stored_bytes = self.source.size * len(part) // file.num_row_groups
            guard = ExpansionGuard(self.source.name, stored_bytes)
            batches = self._read_batches(file, stream, part, limits.MAX_RECORD_BYTES)
            tables = list(iter_tables(batches, limits.MAX_RECORD_BYTES, guard))
            return pa.concat_tables(tables or [file.schema_arrow.empty_table()])

    @contextmanager
    def _open_file(self) -> Iterator[tuple[pq.ParquetFile, IO[bytes]]]:
        # Storage clients raise their own exception types, which propagate through Arrow.
        with self.source.wrap_read_errors(Exception), self.source.open_seekable() as stream:
            file = pq.ParquetFile(
                stream,
                buffer_size=4 * BLOCK_BYTES,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow after the year 2262
            )
            yield file, stream

    def _create_guard(self) -> ExpansionGuard:
        source = self.source
        return ExpansionGuard(source.name, source.pipe.size if source.pipe else source.size)

    def _read_batches(
        self,
        file: pq.ParquetFile,
        stream: IO[bytes],
        groups: Sequence[int],
        chunk_size: int,
        max_rows: int | None = None,
    ) -> Iterator[pa.RecordBatch]:
        scan_guard = self._create_guard()
        for group in groups:
            row_group = file.metadata.row_group(group)
            rows = max_rows or chunk_size * row_group.num_rows // max(
                4 * row_group.total_byte_size, 1
            )
            rows = min(rows, compute_max_batch_rows(stream, file.metadata, group, scan_guard))
            yield from file.iter_batches(max(rows, 1), [group], use_threads=False)


def _estimate_row_group_weights(file: pq.ParquetFile, sample: pa.RecordBatch | None) -> list[int]:
    """Weigh each row group, using `sample` because the footer counts a repeated value once."""
    groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
    row_weight = estimate_chunk_weight(pa.table(sample)) // sample.num_rows // 2 if sample else 0
    return [
        max(group.total_byte_size, group.num_rows * max(row_weight, RECORD_WEIGHT))
        for group in groups
    ]
