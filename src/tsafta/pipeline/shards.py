"""Divides the input into shards of similar size, independently of the number of workers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa

from tsafta.arrow.columns import JSON_TYPE, STRING_TYPES
from tsafta.io.kinds import detect_text_fields
from tsafta.io.reader import Chunk, Reader, estimate_chunk_weight, group_by_weight
from tsafta.io.text_field import NoTextError, map_output_fields
from tsafta.pipeline.checksums import Checksums
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

# The cost of opening a file, in bytes of shard weight.
FILE_OVERHEAD_BYTES = 4 << 10
# With `read.limit`, chunks are sized from these, so that few unneeded records are fetched.
ESTIMATED_RECORD_BYTES = 1 << 10
MIN_CHUNK_RECORDS = 64
# A file that fills at most this fraction of a shard is not split.
MAX_SMALL_FILE_RATIO = 1 / 8
# A small file is read again with this multiple of its weight as chunk size, to get one chunk.
SMALL_FILE_CHUNK_FACTOR = 4
# Columns of these types lose nothing when files with different schemas share a shard.
UNTYPED_COLUMN_TYPES = (*STRING_TYPES, JSON_TYPE, pa.large_binary(), pa.null())


@dataclass(frozen=True)
class InputSplit:
    """Consecutive records of one input: the entire file, a part of it, or a spooled chunk.

    Attributes:
        input_index: The index of the input among all inputs.
        reader: The input's reader.
        text_fields: The names of the input's text fields.
        weight: The estimated cost, in bytes.
        part: An element of `reader.plan_parts`, if the split is read from the input directly.
        spool_path: The work file that holds the split, if it was spooled.
        limit: The maximum number of records to use.
        type_signature: The names and types of the columns that are not `UNTYPED_COLUMN_TYPES`.
        output_fields: Replace `text_fields` in the output, if the inputs' names differ.
    """

    input_index: int
    reader: Reader
    text_fields: tuple[str, ...]
    weight: int
    part: Any = None
    spool_path: str | None = None
    limit: int | None = None
    type_signature: str = ""
    output_fields: tuple[str, ...] = ()

    def read_chunks(self, storage: Storage) -> Iterable[Chunk]:
        """Return the unparsed records, from the input or from the work directory `storage`."""
        if path := self.spool_path:
            return [storage.read_table(path) if path.endswith(".arrow") else storage.read(path)]
        if self.part is not None:
            return [self.reader.read_part(self.part)]
        return self.reader.iter_chunks(SMALL_FILE_CHUNK_FACTOR * self.weight)


Shard = list[InputSplit]


@dataclass(frozen=True)
class ShardPlan:
    """The shards of a run, with the checksums of its inputs and the warnings from planning."""

    shards: list[Shard]
    checksums: Checksums
    warnings: list[str]

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """The report's entry for each input, by input index. Waits for the checksums."""
        return self.checksums.describe_inputs()


class SpooledInput(msgspec.Struct):
    """The result of reading an input sequentially."""

    chunks: list[dict[str, Any]]  # results of `_describe_chunk`
    warnings: list[str]
    sha256: str | None


def plan_shards(
    readers: Iterable[Reader], shard_bytes: int, limit: int | None, scheduler: Scheduler
) -> ShardPlan:
    """Divide the inputs into shards. Inputs without random access are spooled to work files.

    Args:
        readers: One for each input. None is consumed after the one that reaches `limit`.
        shard_bytes: The target weight of a shard.
        limit: The maximum number of records to read, or None for all.
        scheduler: Runs the spooling tasks.
    """
    inputs = resolve_text_fields(readers)
    if limit:
        return _plan_first_records(inputs, shard_bytes, limit, scheduler.storage)
    files = [
        InputSplit(input_index, reader, text_fields, weight=0)
        for input_index, (reader, text_fields) in enumerate(inputs)
    ]
    large_files = [file for file in files if not _is_small_file(file, shard_bytes)]
    checksums = Checksums(
        [file.reader.source for file in files], [file.reader.source for file in large_files]
    )
    parts = {file.input_index: file.reader.plan_parts(shard_bytes) for file in large_files}
    sequential_files = [file for file in files if not parts.get(file.input_index)]
    spooled_inputs = _spool_inputs(sequential_files, shard_bytes, scheduler)
    splits = []
    warnings: list[str] = []
    for file in files:
        warnings += file.reader.source.warnings
        if file_parts := parts.get(file.input_index):
            splits += [replace(file, weight=shard_bytes, part=part) for part in file_parts]
            continue
        spooled = spooled_inputs[file.input_index]
        splits += [replace(file, **description) for description in spooled.chunks]
        warnings += spooled.warnings
        checksums.add_sha256(file.reader.source, spooled.sha256)
    return _build_plan(splits, shard_bytes, checksums, warnings)


def resolve_text_fields(readers: Iterable[Reader]) -> Iterator[tuple[Reader, tuple[str, ...]]]:
    """Yield each reader with the names of its text fields.

    An input without text gets the names of an adjacent input, so its records are removed as
    `missing_text`.

    Raises:
        NoTextError: No input has a text field.
    """
    text_fields, pending_readers, first_error = None, [], None
    for reader in readers:
        pending_readers.append(reader)
        try:
            text_fields = detect_text_fields(reader)
        except NoTextError as error:
            first_error = first_error or error
            reader.warnings.append(f"No field of {reader.source.name} holds text.")
        if text_fields:
            yield from ((reader, text_fields) for reader in pending_readers)
            pending_readers = []
    if first_error and not text_fields:
        raise first_error


def compute_chunk_size(max_bytes: int, limit: int | None) -> int:
    """Return the chunk size in bytes for reading `limit` records, or all if it is None."""
    if not limit:
        return max_bytes
    return min(max_bytes, max(limit, MIN_CHUNK_RECORDS) * ESTIMATED_RECORD_BYTES)


def _is_small_file(file: InputSplit, shard_bytes: int) -> bool:
    return file.reader.source.size <= MAX_SMALL_FILE_RATIO * shard_bytes


def _plan_first_records(
    inputs: Iterable[tuple[Reader, tuple[str, ...]]], shard_bytes: int, limit: int, storage: Storage
) -> ShardPlan:
    """Spool only the chunks that hold the first `limit` records."""
    splits, warnings, sources = [], [], []
    for input_index, (reader, text_fields) in enumerate(inputs):
        sources.append(reader.source)
        chunks = reader.iter_chunks(compute_chunk_size(shard_bytes, limit))
        for chunk_index, chunk in enumerate(chunks):
            spool_path = _store_chunk(storage, input_index, chunk_index, chunk)
            description = _describe_chunk(reader, chunk, spool_path)
            splits.append(InputSplit(input_index, reader, text_fields, limit=limit, **description))
            if (limit := limit - reader.parse_chunk(chunk).count) <= 0:
                break
        reader.source.check_unchanged()
        warnings += [*reader.source.warnings, *reader.warnings]
        if limit <= 0:
            break
    # Hashing a large, partly read input would take longer than the run.
    is_partly_read = limit <= 0 and sources[-1].size > shard_bytes
    checksums = Checksums(sources, sources[:-1] if is_partly_read else sources)
    return _build_plan(splits, shard_bytes, checksums, warnings)


def _build_plan(
    splits: list[InputSplit], shard_bytes: int, checksums: Checksums, warnings: list[str]
) -> ShardPlan:
    """Group `splits` into shards, with shared names for text fields that differ between inputs."""
    renames = map_output_fields(split.text_fields for split in splits)
    splits = [replace(split, output_fields=renames.get(split.text_fields, ())) for split in splits]
    rename_warnings = [
        f"The inputs name their text differently, so {', '.join(old)} was written as "
        f"{', '.join(new)}."
        for old, new in renames.items()
    ]
    shards = list(_group_splits(splits, shard_bytes))
    return ShardPlan(shards, checksums, warnings + rename_warnings)


def _group_splits(splits: list[InputSplit], shard_bytes: int) -> Iterator[Shard]:
    """Pack consecutive splits with the same text fields and column types into shards."""
    shard: Shard = []
    weight, shard_schema = 0, None
    for split in splits:
        schema = type(split.text_fields), split.text_fields, split.type_signature
        if shard and (schema != shard_schema or weight + split.weight > shard_bytes):
            yield shard
            shard, weight = [], 0
        shard.append(split)
        weight, shard_schema = weight + split.weight + FILE_OVERHEAD_BYTES, schema
    if shard:
        yield shard


def _spool_inputs(
    files: list[InputSplit], shard_bytes: int, scheduler: Scheduler
) -> dict[int, SpooledInput]:
    """Spool each file, and return the results by input index."""
    # Only the driver can read a pipe, or a copy that it has downloaded.
    results = {
        file.input_index: _spool_input(scheduler.storage, shard_bytes, file)
        for file in files
        if file.reader.source.pipe or file.reader.source.has_copy
    }
    worker_files = [file for file in files if file.input_index not in results]
    weighted = ((file, file.reader.source.size + FILE_OVERHEAD_BYTES) for file in worker_files)
    groups = list(group_by_weight(weighted, shard_bytes))
    task = partial(_spool_group, scheduler.storage, shard_bytes)
    group_results = scheduler.run_stage(Stage("spool", "Unpacking", task, groups))
    worker_results = msgspec.convert([*chain.from_iterable(group_results)], list[SpooledInput])
    input_indices = (file.input_index for file in worker_files)
    return results | dict(zip(input_indices, worker_results, strict=True))


def _spool_group(
    storage: Storage, shard_bytes: int, _: int, files: list[InputSplit]
) -> list[SpooledInput]:
    return [_spool_input(storage, shard_bytes, file) for file in files]


def _spool_input(storage: Storage, shard_bytes: int, file: InputSplit) -> SpooledInput:
    """Store an input as chunks that any worker can read. A small local file is only measured."""
    reader, source = file.reader, file.reader.source
    chunks = iter(reader.iter_chunks(shard_bytes))
    first_chunks = list(islice(chunks, 2))
    is_small = source.is_local and _is_small_file(file, shard_bytes)
    if is_small and len(first_chunks) == 1 and not source.has_copy:
        descriptions = [_describe_chunk(reader, first_chunks[0], None)]
    else:
        descriptions = [
            _describe_chunk(reader, chunk, _store_chunk(storage, file.input_index, index, chunk))
            for index, chunk in enumerate(chain(first_chunks, chunks))
        ]
    sha256 = source.compute_sha256() if is_small else None
    return SpooledInput(descriptions, reader.warnings, sha256)


def _describe_chunk(reader: Reader, chunk: Chunk, spool_path: str | None) -> dict[str, Any]:
    """Return the attributes of the `InputSplit` for `chunk`."""
    fields = chunk.schema if isinstance(chunk, pa.Table) else ()
    typed_fields = (field for field in fields if field.type not in UNTYPED_COLUMN_TYPES)
    return {
        "weight": estimate_chunk_weight(chunk, reader.record_weight),
        "spool_path": spool_path,
        "type_signature": " ".join(f"{field.name}:{field.type}" for field in typed_fields),
    }


def _store_chunk(storage: Storage, input_index: int, chunk_index: int, chunk: Chunk) -> str:
    path = f"spool/{input_index}-{chunk_index}"
    if isinstance(chunk, pa.Table):
        storage.write_table(path := f"{path}.arrow", chunk)
    else:
        storage.write(path, chunk)
    return path
