"""Writes the kept and the removed records of each shard, and verifies the written files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import msgspec
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.task_context import TaskContext
from tsafta.errors import TsaftaError
from tsafta.io import schemas
from tsafta.io.writer import Writer
from tsafta.pipeline.records import build_kept_records, build_removed_records
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage

OUTPUT_PARTITIONS = ("kept", "removed")
SENTENCES_DIRECTORY = "sentences"
# `datasets` infers the types of JSON Lines from this prefix of the first file, unless the file
# `DATASETS_TYPES_PATH` declares them.
DATASETS_SAMPLE_BYTES = 10 << 20
DATASETS_TYPES_PATH = "kept/.huggingface.yaml"
# Records whose format needs the schema of the entire run wait here, in the work directory.
DEFERRED_DIRECTORY = "held-{partition}"


class PartFile(msgspec.Struct):
    """The output file of one shard in one partition.

    Attributes:
        record_count: The number of records.
        required_fields: The fields that every record must have.
        schema: The serialized schema, if the run needs it.
        sample_schema: In a large file, the schema of the records that `datasets` would sample.
        size: The size in bytes, once the file is written.
        is_verified: Whether the file was parsed again and its records counted.
        segment_sizes: If the records are partitioned by language, their size in memory by label.
    """

    record_count: int
    required_fields: list[str]
    schema: bytes = b""
    sample_schema: bytes = b""
    size: int = 0
    is_verified: bool = False
    segment_sizes: dict[str, int] = {}


ShardFiles = dict[str, PartFile]  # by partition


@dataclass(frozen=True)
class OutputWriter:
    """Writes records to the staging directory. A job with other partitions subclasses it.

    Attributes:
        partitions: The directories that receive records.
        resolves_ids: False if records are written with the ids that they were read with.
        writer: The output format.
        task: The run's work files.
        field_order: The fields of the entire input, in order.
    """

    partitions: ClassVar[tuple[str, ...]] = OUTPUT_PARTITIONS
    resolves_ids: ClassVar[bool] = True

    writer: Writer
    task: TaskContext
    field_order: tuple[str, ...]

    def partition_batch(self, batch: Batch) -> Iterator[tuple[str, pa.Table, list[str]]]:
        """Yield the name, the records and the required fields of each non-empty partition."""
        if batch.kept_mask.any():
            text_names = [text.name for text in batch.texts if not text.turn_fields]
            required_fields = ["id", *text_names, "edits", "flags"]
            yield "kept", build_kept_records(batch, self.field_order), required_fields
        if not batch.kept_mask.all():
            ids_only = self.writer.settings.removed == "ids"
            table = build_removed_records(batch, self.field_order, ids_only)
            yield "removed", table, ["id", "reason", "findings"]

    def write_batch(self, batch: Batch) -> ShardFiles:
        """Write a batch, or defer it if the format needs the schema of the entire run.

        Raises:
            TsaftaError: The written records do not match the batch.
        """
        parts = {
            partition: self.write_part(partition, batch.shard_index, table, required_fields)
            for partition, table, required_fields in self.partition_batch(batch)
        }
        written_count = sum(part.record_count for part in parts.values())
        if written_count != len(batch):
            raise _build_check_error(
                f"{len(batch):,} records were read and {written_count:,} written"
            )
        return parts

    def finalize_output(self, shard_results: list[Any], scheduler: Scheduler) -> dict[str, Any]:
        """Write the deferred records, and check the size of every file.

        Args:
            shard_results: For each shard, the result of `write_batch`.
            scheduler: Runs the deferred writes.

        Returns:
            By partition, the counts for the report. `kept` also has the types of its fields.
        """
        shards = msgspec.convert(shard_results, list[ShardFiles])
        if self.writer.needs_schema:
            unified_schemas = {name: self._merge_schemas(shards, name) for name in self.partitions}
            directories = tuple(DEFERRED_DIRECTORY.format(partition=p) for p in self.partitions)
            task = partial(self._write_deferred_parts, unified_schemas)
            results = scheduler.run_stage(Stage("write", "Saving", task, shards, directories))
            shards = msgspec.convert(results, list[ShardFiles])
        summary = {name: self._check_partition(shards, name) for name in self.partitions}
        if kept_parts := [parts["kept"] for parts in shards if "kept" in parts]:
            summary["kept"] |= self._describe_features(kept_parts)
        return summary

    def write_part(
        self, partition: str, shard_index: int, table: pa.Table, required_fields: list[str]
    ) -> PartFile:
        """Write or defer the records of one shard in one partition."""
        part = PartFile(len(table), required_fields)
        if self.writer.needs_schema:
            self.task.storage.write_table(_get_deferred_path(partition, shard_index), table)
        else:
            self.write_file(partition, shard_index, part, [table])
        if self.writer.needs_schema or partition == "kept":
            part.schema = self.serialize_schema(table)
        if partition == "kept" and part.size > DATASETS_SAMPLE_BYTES:
            sample_ratio = DATASETS_SAMPLE_BYTES / part.size / 2  # halved, as record sizes vary
            part.sample_schema = self.serialize_schema(table[: int(sample_ratio * len(table))])
        return part

    def serialize_schema(self, table: pa.Table) -> bytes:
        """Return the value for `PartFile.schema`."""
        return self.writer.describe_table(table).serialize().to_pybytes()

    def _merge_schemas(self, shards: list[ShardFiles], partition: str) -> pa.Schema:
        parts = [parts[partition] for parts in shards if partition in parts]
        return self.writer.unify_schemas(list_distinct_schemas(parts))

    def _write_deferred_parts(
        self, unified_schemas: dict[str, pa.Schema], shard_index: int, parts: ShardFiles
    ) -> ShardFiles:
        for partition, part in parts.items():
            table = self.task.storage.read_table(_get_deferred_path(partition, shard_index))
            self.write_file(partition, shard_index, part, [table], unified_schemas[partition])
        return parts

    def write_file(
        self,
        directory: str,
        shard_index: int,
        part: PartFile,
        tables: list[pa.Table],
        schema: pa.Schema | None = None,
    ) -> None:
        """Write a file, verify it by reading it back, and update `part`."""
        path = f"{directory}/{self._format_file_name(shard_index)}"
        with self.task.output.create_file(path) as file:
            if len(tables) == 1:
                self.writer.write(tables[0], file, schema)
            else:
                self.writer.write_tables(tables, file, schema)
        content = self.task.output.read(path)
        try:
            count = self.writer.count_records(content, part.required_fields)
        except (ValueError, KeyError, OSError, EOFError) as error:
            raise _build_check_error(f"{path} cannot be parsed: {error}") from error
        if count not in (None, part.record_count):
            raise _build_check_error(f"{path} has {count:,} records, not {part.record_count:,}")
        part.size, part.is_verified = len(content), count is not None

    def _format_file_name(self, shard_index: int) -> str:
        return self.task.format_part_name(shard_index) + self.writer.suffix

    def _check_partition(self, shards: list[ShardFiles], partition: str) -> dict[str, Any]:
        parts = {
            index: parts[partition] for index, parts in enumerate(shards) if partition in parts
        }
        return self.check_files(partition, parts)

    def check_files(self, directory: str, parts_by_shard: dict[int, PartFile]) -> dict[str, Any]:
        """Check the size of each file, which may have been written before an interruption.

        Returns:
            The counts for the report.
        """
        parts = {self._format_file_name(index): part for index, part in parts_by_shard.items()}
        sizes = (self.task.output / directory).list_sizes()
        for name, part in parts.items():
            if sizes.get(name) != part.size:
                raise _build_check_error(
                    f"{directory}/{name} was changed. Delete the run directory and repeat the run"
                )
        return {
            "files": len(parts),
            "bytes": sum(part.size for part in parts.values()),
            "records": sum(part.record_count for part in parts.values()),
            "records_read_back": sum(p.record_count for p in parts.values() if p.is_verified),
        }

    def _describe_features(self, parts: list[PartFile]) -> dict[str, Any]:
        """Return the report's field types, and declare them if `datasets` would infer others."""
        distinct_schemas = list_distinct_schemas(parts)
        if not (features := self.writer.list_features(distinct_schemas)):
            return {}
        if not self.writer.suffix.startswith(".jsonl"):
            return {"features": features}
        sample_schema = _deserialize_schema(parts[0].sample_schema or parts[0].schema)
        unified_schema = self.writer.unify_schemas(distinct_schemas)
        is_inferable = _get_field_shapes(sample_schema) == _get_field_shapes(unified_schema)
        if not is_inferable:
            self.declare_features(DATASETS_TYPES_PATH, features)
        return {"features": features, "features_inferable": is_inferable}

    def declare_features(self, path: str, features: list[dict[str, Any]]) -> None:
        """Write the file from which `datasets` takes the field types of a directory."""
        content = msgspec.json.encode({"dataset_info": {"features": features}})  # valid YAML
        self.task.output.write(path, content + b"\n")


def _get_deferred_path(partition: str, shard_index: int) -> str:
    return f"{DEFERRED_DIRECTORY.format(partition=partition)}/{shard_index}"


def _get_field_shapes(schema: pa.Schema) -> dict[str, Any]:
    return {field.name: schemas.get_field_shape(field) for field in schema}


def list_distinct_schemas(parts: list[PartFile]) -> list[pa.Schema]:
    """Return the different schemas of `parts`, in the order of their first occurrence."""
    return list(map(_deserialize_schema, dict.fromkeys(part.schema for part in parts)))


def _deserialize_schema(serialized: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(serialized))


def _build_check_error(cause: str) -> TsaftaError:
    return TsaftaError(f"The check of the output failed, so the run was not finalized: {cause}.")
