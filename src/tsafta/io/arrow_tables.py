"""Chunking and validation of Arrow tables, and the reader for Arrow IPC files."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import STRING_TYPES, combine_chunks
from tsafta.io import limits
from tsafta.io.decoded_size import ExpansionGuard, PrefixSum, replace_view_types
from tsafta.io.decoding import find_invalid_utf8_rows
from tsafta.io.reader import RECORD_WEIGHT, ParsedRows, Reader, UnreadableRecord, group_by_weight
from tsafta.io.text_field import find_text_field_by_name

BINARY_TYPES = (pa.binary(), pa.large_binary())


class TableReader(Reader):
    """Base class for readers whose chunks are Arrow tables with unvalidated strings."""

    def parse_chunk(self, chunk: pa.Table) -> ParsedRows:
        names = deduplicate_names(chunk.column_names)
        columns = [combine_chunks(column) for column in chunk.columns]
        if text_field := find_text_field_by_name(names, self.settings.text_field):
            column = columns[names.index(text_field)]
            if column.type in BINARY_TYPES:  # some writers store strings as binary
                columns[names.index(text_field)] = column.cast(pa.large_binary()).view(
                    pa.large_string()
                )
        return validate_rows(pa.table(columns, names))


class ArrowReader(TableReader):
    """Reads the IPC stream format (Hugging Face datasets) and the IPC file format (Feather)."""

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        guard = ExpansionGuard(self.source.name, self.source.size)
        with self.source.wrap_read_errors():
            yield from iter_tables(self._read_batches(guard), chunk_size, guard)

    def _read_batches(self, guard: ExpansionGuard) -> Iterator[pa.RecordBatch]:
        """Yield validated batches. A file is read by its footer: writers differ after the magic."""
        is_file = self.source.head.startswith(b"ARROW1")
        with self.source.open_seekable() if is_file else self.source.open() as file:
            if is_file:
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            else:
                batches = pa.ipc.open_stream(file)
            for batch in batches:
                batch.validate()
                if self.source.pipe:
                    guard.stored_bytes = self.source.pipe.size
                yield batch


def iter_tables(
    batches: Iterable[pa.RecordBatch], chunk_size: int, guard: ExpansionGuard
) -> Iterator[pa.Table]:
    """Regroup batches into tables without view types, of decoded weight about `chunk_size`."""
    slices = (
        batch_slice
        for batch in batches
        for batch_slice in _bisect_batch(
            batch, chunk_size, guard.measure_batch(batch), 0, guard.file_name
        )
    )
    for group in group_by_weight(slices, chunk_size):
        yield pa.Table.from_batches(group).unify_dictionaries()


def validate_rows(table: pa.Table) -> ParsedRows:
    """Mark rows with invalid UTF-8 as unreadable, because kernels assume valid strings."""
    texts = [combine_chunks(column) for column in table.columns if column.type in STRING_TYPES]
    invalid = sorted({row for column in texts for row in find_invalid_utf8_rows(column)})
    if not invalid:
        return ParsedRows(table, table.num_rows)
    raw_columns = [column.take(invalid).cast(pa.large_binary()).to_pylist() for column in texts]
    unreadable = {
        row: UnreadableRecord.from_line(b"\t".join(filter(None, cells)), "not valid UTF-8")
        for row, *cells in zip(invalid, *raw_columns, strict=True)
    }
    rows = np.arange(table.num_rows)
    fields = table.take(pa.array(rows, mask=np.isin(rows, invalid)))
    return ParsedRows(fields, table.num_rows, unreadable)


def deduplicate_names(names: Sequence[str]) -> list[str]:
    """Make column names unique: a second `text` is `text_2`, an unnamed third one `column_3`."""
    reserved = set(names)
    unique: dict[str, None] = {}
    for position, original in enumerate(names, 1):
        name = stem = original or f"column_{position}"
        suffix = 1
        while name in unique or (name != original and name in reserved):
            name = f"{stem}_{(suffix := suffix + 1)}"
        unique[name] = None
    return list(unique)


def _bisect_batch(
    batch: pa.RecordBatch, chunk_size: int, prefix_sum: PrefixSum, offset: int, file_name: str
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Bisect `batch` until each slice weighs at most `chunk_size / 4`; yield it with its weight.

    `batch` starts at row `offset` of the batch that `prefix_sum` measures.
    """
    decoded_bytes = int(np.ptp(prefix_sum(np.array([offset, offset + batch.num_rows]))))
    weight = max(decoded_bytes, RECORD_WEIGHT * batch.num_rows)
    if batch.num_rows <= 1:
        limits.check_record_size(decoded_bytes, file_name)
    elif 4 * weight > chunk_size or decoded_bytes > limits.MAX_RECORD_BYTES:
        middle = batch.num_rows // 2
        yield from _bisect_batch(batch[:middle], chunk_size, prefix_sum, offset, file_name)
        yield from _bisect_batch(batch[middle:], chunk_size, prefix_sum, offset + middle, file_name)
        return
    yield _replace_views(batch), weight


def _replace_views(batch: pa.RecordBatch) -> pa.RecordBatch:
    for index, field in enumerate(batch.schema):
        if (data_type := replace_view_types(field.type)) != field.type:
            # Concatenating drops the list items outside the slice, which the cast would copy.
            column = pa.concat_arrays([batch.column(index)]).cast(data_type)
            batch = batch.set_column(index, field.with_type(data_type), column)
    return batch
