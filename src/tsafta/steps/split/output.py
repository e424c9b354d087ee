"""The writer of `split`: one directory for each split, and one schema for all of them."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.native.dtypes import Array
from tsafta.pipeline.output import OutputWriter, PartFile, ShardFiles, list_distinct_schemas
from tsafta.pipeline.records import build_input_records, build_removed_records
from tsafta.pipeline.run_directory import SPLIT_NAMES
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.stage import Stage


class Destinations(NamedTuple):
    """The output directories of a batch, such as `dev/hau_Latn`, and each record's index there."""

    directories: list[str]
    indices: Array


class SplitOutput(OutputWriter):
    """Writes each record unchanged to the directory of its split."""

    partitions = (*SPLIT_NAMES, "removed")
    resolves_ids = False

    def partition_batch(self, batch: Batch) -> Iterator[tuple[str, pa.Table, list[str]]]:
        destinations = batch.get_attachment(Destinations)
        assert destinations is not None
        for index, directory in enumerate(destinations.directories):
            if len(rows := np.flatnonzero(batch.kept_mask & (destinations.indices == index))):
                yield directory, build_input_records(batch, rows, self.field_order), []
        if not batch.kept_mask.all():
            records = build_removed_records(batch, self.field_order)
            yield "removed", records, ["id", "reason", "findings"]

    def write_part(
        self, partition: str, shard_index: int, table: pa.Table, required_fields: list[str]
    ) -> PartFile:
        part = super().write_part(partition, shard_index, table, required_fields)
        part.schema = part.schema or self.serialize_schema(table)
        return part

    def finalize_output(self, shard_results: list[Any], scheduler: Scheduler) -> dict[str, Any]:
        """Like the base method, but every split has the same `features`."""
        shards = msgspec.convert(shard_results, list[ShardFiles])
        directories = sorted({directory for parts in shards for directory in parts})
        schemas = list_distinct_schemas(
            [part for parts in shards for name, part in parts.items() if name != "removed"]
        )
        if self.writer.needs_schema:
            unified_schemas = dict.fromkeys(directories, self.writer.unify_schemas(schemas))
            unified_schemas["removed"] = self._merge_schemas(shards, "removed")
            task = partial(self._write_deferred_parts, unified_schemas)
            results = scheduler.run_stage(Stage("write", "Saving", task, shards))
            shards = msgspec.convert(results, list[ShardFiles])
        summary = {name: self._check_partition(shards, name) for name in self.partitions}
        for directory in directories:
            split_name, _, label = directory.partition("/")
            if label:
                counts, totals = self._check_partition(shards, directory), summary[split_name]
                totals |= Counter(counts) + Counter({key: totals[key] for key in counts})
                totals.setdefault("by_language", {})[label] = counts
        if schemas and (features := self.writer.list_features(schemas)):
            for split_name in SPLIT_NAMES:
                summary[split_name]["features"] = features
        return summary
