"""Builds batches from parsed records."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    JSON_TYPE,
    as_json,
    as_strings,
    combine_chunks,
    concat_fields,
    to_json_column,
)
from tsafta.arrow.ragged import compute_offsets
from tsafta.core.batch import Batch
from tsafta.core.text_column import TextColumn
from tsafta.io import limits
from tsafta.io.reader import Chunk, ParsedRows, Reader, ReadSettings
from tsafta.io.registry import open_reader
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.partitions import add_partition_fields
from tsafta.io.text_field import TextFields, get_nested_field, map_output_fields, rename_text_fields
from tsafta.io.turn_fields import TurnFields, extract_conversations
from tsafta.pipeline.shards import Shard, compute_chunk_size, resolve_text_fields
from tsafta.runtime.storage import Storage

BATCH_BYTES = 4 << 20

logger = logging.getLogger("tsafta")


def read_batches(inputs: Any, settings: ReadSettings | None = None) -> Iterator[Batch]:
    """Yield the records of `inputs` in order, in this process, for commands that only read.

    Records that are unreadable or have no text are in the batches, but not in `kept_mask`.
    """
    settings = settings or ReadSettings()
    readers = (open_reader(source, settings) for source in find_sources(inputs))
    files: Iterable[tuple[Reader, TextFields]] = resolve_text_fields(readers)
    remaining_count, batch_index, run_offset = settings.limit, 0, 0
    renames = {}
    if not settings.limit:  # with a limit, no input after the one that reaches it may be opened
        files = list(files)
        renames = map_output_fields(fields for reader, fields in files if reader.source.size)
    for reader, input_fields in files:
        file_offset, text_fields = 0, renames.get(input_fields, input_fields)
        for chunk in reader.iter_chunks(compute_chunk_size(BATCH_BYTES, remaining_count)):
            reader.source.check_unchanged()
            rows = _parse_chunk(reader, chunk, remaining_count, input_fields, text_fields)
            if rows.count:
                batch = make_batch(batch_index, [reader.source.name], [(0, rows)], text_fields)
                batch.record_numbers = file_offset + 1 + np.arange(len(batch))
                batch.first_record = run_offset
                yield batch
                batch_index += 1
                file_offset += len(batch)
                run_offset += len(batch)
            if remaining_count and not (remaining_count := remaining_count - rows.count):
                break
        for warning in (*reader.source.warnings, *reader.warnings):
            logger.warning(warning)
        if remaining_count == 0:
            return


def read_shard(shard_index: int, shard: Shard, storage: Storage) -> Batch:
    """Parse a shard into one batch. `storage` is the work directory, which holds spooled chunks."""
    file_names = {split.input_index: split.reader.source.name for split in shard}
    file_indices = {input_index: index for index, input_index in enumerate(file_names)}
    output_fields = shard[0].output_fields or shard[0].text_fields
    parsed_chunks = [
        (
            file_indices[split.input_index],
            _parse_chunk(split.reader, chunk, split.limit, split.text_fields, output_fields),
        )
        for split in shard
        for chunk in split.read_chunks(storage)
    ]
    return make_batch(shard_index, list(file_names.values()), parsed_chunks, output_fields)


def _parse_chunk(
    reader: Reader,
    chunk: Chunk,
    limit: int | None,
    input_fields: TextFields,
    output_fields: TextFields,
) -> ParsedRows:
    """Parse up to `limit` records, add the path's partition fields and rename the text fields."""
    rows = add_partition_fields(
        _limit_rows(reader.parse_chunk(chunk), limit), reader.source.url, input_fields
    )
    if input_fields == output_fields:
        return rows
    return replace(rows, fields=rename_text_fields(rows.fields, input_fields, output_fields))


def make_batch(
    shard_index: int,
    file_names: list[str],
    parsed_chunks: Sequence[tuple[int, ParsedRows]],
    text_fields: Sequence[str],
) -> Batch:
    """Build a batch, and remove the records that are unreadable or have no text.

    Args:
        shard_index: The batch's index in the run.
        file_names: The names of its inputs.
        parsed_chunks: Consecutive records, each paired with their input's index in `file_names`.
        text_fields: The fields that become `Batch.texts`.
    """
    counts = [rows.count for _, rows in parsed_chunks]
    tables = [rows.fields for _, rows in parsed_chunks]
    fields = (
        tables[0] if len(tables) == 1 else _concat_tables(tables, counts, text_fields, file_names)
    )
    texts = []
    if isinstance(text_fields, TurnFields):
        conversations, fields = extract_conversations(fields, text_fields, sum(counts))
        texts.append(TextColumn(text_fields.name, conversations, turn_fields=tuple(text_fields)))
    else:
        for name in text_fields:
            text, fields = _extract_text_column(fields, name, sum(counts))
            texts.append(text)
    file_index = np.repeat(np.array([index for index, _ in parsed_chunks], np.int32), counts)
    batch = Batch(shard_index, file_names, file_index, fields, texts)

    chunk_offsets = compute_offsets(np.array(counts))[:-1].tolist()
    unreadable = {
        offset + row: line
        for offset, (_, rows) in zip(chunk_offsets, parsed_chunks, strict=True)
        for row, line in rows.unreadable.items()
    }
    if unreadable:
        details = [detail for _, detail in unreadable.values()]
        batch.remove(list(unreadable), "unreadable", detail=details)
        raw = [unreadable[row].raw if row in unreadable else None for row in range(len(batch))]
        batch.annotate("raw", pa.array(raw, pa.large_string()), on="removed")
    for text in texts:
        missing_mask = text.original.is_null().to_numpy(zero_copy_only=False)
        batch.remove(
            missing_mask & batch.kept_mask, "missing_text", detail=f"no text in {text.name!r}"
        )
    return batch


def _concat_tables(
    tables: list[pa.Table], counts: list[int], text_fields: Sequence[str], file_names: list[str]
) -> pa.Table:
    """Convert the fields that some tables lack to JSON, which distinguishes null from absent."""
    schemas = [table.schema for table in tables]
    if all(schema == schemas[0] for schema in schemas):
        return pa.concat_tables(tables).combine_chunks()
    table_counts = Counter((field.name, field.type) for schema in schemas for field in schema)
    limits.check_field_count(
        len({name for name, _ in table_counts}), f"{file_names[0]} and the other files of its shard"
    )
    inconsistent_names = {
        name for (name, _), count in table_counts.items() if count < len(tables)
    } - {*text_fields}
    for table_index, schema in enumerate(schemas):
        for field_index, field in enumerate(schema):
            if field.name in inconsistent_names and field.type != JSON_TYPE:
                values = to_json_column(as_json(tables[table_index][field_index]).fill_null("null"))
                tables[table_index] = tables[table_index].set_column(
                    field_index, field.name, values
                )
    return concat_fields(tables, counts)


def _extract_text_column(fields: pa.Table, name: str, count: int) -> tuple[TextColumn, pa.Table]:
    """Move a field's strings to a `TextColumn`. Its other values stay in `fields`, as JSON."""
    if name not in fields.column_names:
        nested = get_nested_field(fields, name)
        return TextColumn(name, as_strings(pa.nulls(count) if nested is None else nested)), fields
    column = combine_chunks(fields[name])
    original = as_strings(column)
    if original.null_count > column.null_count:
        non_strings = to_json_column(pc.if_else(original.is_null(), as_json(column), None))
    else:
        non_strings = pa.nulls(count, JSON_TYPE)
    return TextColumn(name, original), fields.set_column(
        fields.column_names.index(name), name, non_strings
    )


def _limit_rows(rows: ParsedRows, limit: int | None) -> ParsedRows:
    if limit is None or limit >= rows.count:
        return rows
    unreadable = {row: line for row, line in rows.unreadable.items() if row < limit}
    return ParsedRows(rows.fields[:limit], limit, unreadable)
