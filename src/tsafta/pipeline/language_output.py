"""`output.partition_by=language`: writes the kept records to `kept/<label>/`.

A file for each shard and label would give a crawl millions of tiny files. Each shard therefore
stores its records as one *segment* per label, and a later stage joins the segments into files.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import msgspec
import pyarrow as pa

from tsafta.arrow.columns import as_text, combine_chunks, decode_dictionary, take_rows
from tsafta.core.record_languages import LABEL_FIELD, UNKNOWN_LABEL, group_rows
from tsafta.pipeline.output import (
    DATASETS_SAMPLE_BYTES,
    DATASETS_TYPES_PATH,
    OutputWriter,
    PartFile,
    ShardFiles,
    list_distinct_schemas,
)
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage

SEGMENT_DIRECTORY = "segments"
MAX_TASK_BYTES = 24 << 20  # of Arrow data; also the limit of one file
SEGMENT_OVERHEAD_BYTES = 8 << 10  # the memory of an empty record batch

Item = TypeVar("Item")


class Segment(NamedTuple):
    """The records of one label in one shard."""

    shard_index: int
    batch_index: int  # in the shard's file of segments
    size: int  # in memory


class PlannedFile(NamedTuple):
    """An output file, and the segments that it consists of."""

    label: str
    segments: list[Segment]


class LanguageOutputWriter(OutputWriter):
    """An `OutputWriter` that follows `output.partition_by`."""

    @property
    def is_partitioned(self) -> bool:
        return self.writer.settings.partition_by == "language"

    def write_part(
        self, partition: str, shard_index: int, table: pa.Table, required_fields: list[str]
    ) -> PartFile:
        if partition != "kept" or not self.is_partitioned:
            return super().write_part(partition, shard_index, table, required_fields)
        # Every segment would otherwise hold the dictionaries of its whole shard.
        columns = [decode_dictionary(combine_chunks(column)) for column in table.columns]
        fields = [field.with_type(c.type) for field, c in zip(table.schema, columns, strict=True)]
        table = pa.table(columns, pa.schema(fields))
        part = PartFile(len(table), required_fields, self.serialize_schema(table))
        labels = as_text(table[LABEL_FIELD]).fill_null(UNKNOWN_LABEL)
        with (
            self.task.storage.create_file(f"{SEGMENT_DIRECTORY}/{shard_index}") as file,
            pa.ipc.new_file(file, table.schema) as segment_writer,
        ):
            for label, rows in sorted(group_rows(labels, _to_directory_name).items()):
                segment = pa.record_batch([take_rows(c, rows) for c in columns], table.schema)
                segment_writer.write_batch(segment)
                part.segment_sizes[label] = segment.nbytes
        return part

    def finalize_output(self, shard_results: list[Any], scheduler: Scheduler) -> dict[str, Any]:
        if not self.is_partitioned:
            return super().finalize_output(shard_results, scheduler)
        shards = msgspec.convert(shard_results, list[ShardFiles])
        kept_parts = {i: parts.pop("kept") for i, parts in enumerate(shards) if "kept" in parts}
        summary = super().finalize_output(msgspec.to_builtins(shards), scheduler)
        distinct_schemas = list_distinct_schemas(list(kept_parts.values()))
        files_by_label = self._write_labels(kept_parts, distinct_schemas, scheduler)
        by_language = {
            label: self.check_files(f"kept/{label}", files)
            for label, files in files_by_label.items()
        }
        kept = summary["kept"] = {
            key: sum(counts[key] for counts in by_language.values()) for key in summary["kept"]
        }
        kept["by_language"] = by_language
        if kept_parts and (features := self.writer.list_features(distinct_schemas)):
            kept["features"] = features
            if self.writer.suffix.startswith(".jsonl"):
                kept["features_inferable"] = False  # the first label may lack a field
                self.declare_features(DATASETS_TYPES_PATH, features)
                for label, counts in by_language.items():
                    if counts["files"] > 1 or counts["bytes"] > DATASETS_SAMPLE_BYTES:
                        path = DATASETS_TYPES_PATH.replace("/", f"/{label}/")
                        self.declare_features(path, features)
        return summary

    def _write_labels(
        self, parts: dict[int, PartFile], distinct_schemas: list[pa.Schema], scheduler: Scheduler
    ) -> dict[str, dict[int, PartFile]]:
        """Join the segments. Returns the files by label, then by the index of their first shard."""
        if not parts:
            return {}
        schema = self.writer.unify_schemas(distinct_schemas) if self.writer.needs_schema else None
        required_fields = set.intersection(*(set(part.required_fields) for part in parts.values()))
        files = list(_plan_files(parts))
        groups = list(_pack_items((file, sum(s.size for s in file.segments)) for file in files))
        task = partial(self._write_planned_files, schema, sorted(required_fields))
        results = scheduler.run_stage(Stage("write-languages", "Sorting", task, groups))
        written = (
            part for group in msgspec.convert(results, list[list[PartFile]]) for part in group
        )
        files_by_label: dict[str, dict[int, PartFile]] = {}
        for (label, segments), part in zip(files, written, strict=True):
            files_by_label.setdefault(label, {})[segments[0].shard_index] = part
        return files_by_label

    def _write_planned_files(
        self, schema: pa.Schema | None, required_fields: list[str], _: int, files: list[PlannedFile]
    ) -> list[PartFile]:
        batches: dict[Segment, pa.RecordBatch] = {}
        all_segments = sorted(segment for file in files for segment in file.segments)
        for shard_index, shard_segments in groupby(all_segments, lambda s: s.shard_index):
            with self.task.storage.open_table(f"{SEGMENT_DIRECTORY}/{shard_index}") as reader:
                batches |= {s: reader.get_batch(s.batch_index) for s in shard_segments}
        parts = []
        for label, segments in files:
            runs = groupby(map(batches.pop, segments), lambda batch: batch.schema.serialize())
            tables = [pa.Table.from_batches(list(run)).combine_chunks() for _, run in runs]
            parts.append(part := PartFile(sum(map(len, tables)), required_fields))
            self.write_file(f"kept/{label}", segments[0].shard_index, part, tables, schema)
        return parts


def _plan_files(parts: dict[int, PartFile]) -> Iterator[PlannedFile]:
    """Divide each label's segments, in shard order, into files."""
    segments_by_label: defaultdict[str, list[Segment]] = defaultdict(list)
    for shard_index, part in parts.items():
        for batch_index, (label, size) in enumerate(sorted(part.segment_sizes.items())):
            segment = Segment(shard_index, batch_index, size + SEGMENT_OVERHEAD_BYTES)
            segments_by_label[label].append(segment)
    for label, segments in sorted(segments_by_label.items()):
        for group in _pack_items((segment, segment.size) for segment in segments):
            yield PlannedFile(label, group)


def _pack_items(sized_items: Iterable[tuple[Item, int]]) -> Iterator[list[Item]]:
    """Group consecutive items up to `MAX_TASK_BYTES`. A larger item forms its own group."""
    group: list[Item] = []
    group_size = 0
    for item, size in sized_items:
        if group and group_size + size > MAX_TASK_BYTES:
            yield group
            group, group_size = [], 0
        group.append(item)
        group_size += size
    if group:
        yield group


def _to_directory_name(label: str) -> str:
    """Replace path separators and glob characters, which a user's model may have in its labels."""
    return re.sub(r"[^\w-]", "_", label) or UNKNOWN_LABEL
