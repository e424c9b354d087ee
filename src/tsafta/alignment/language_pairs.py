"""Runs with several language pairs: the rows of each pair form a corpus of their own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import take_rows
from tsafta.arrow.ragged import compute_offsets
from tsafta.core.batch import Batch
from tsafta.core.corpus_step import Aggregation
from tsafta.core.task_context import TaskContext
from tsafta.core.text_column import TextColumn
from tsafta.errors import UsageError
from tsafta.native.dtypes import IndexArray
from tsafta.runtime.stage import Stage

# In `Batch.scores`: the index of the row's pair in the product of the two lists of languages.
GROUP_SCORE = "language_pair"
SIZES_DIRECTORY = "group-sizes"
INDEX_FILE = "group-index"

GroupIndex = dict[int, dict[int, int]]  # row counts, by group and by shard


class Group(NamedTuple):
    """The `rows` of a batch that have one language pair, and a `batch` of only those."""

    rows: IndexArray
    batch: Batch


def split_groups(batch: Batch) -> dict[int, Group]:
    """Copy each group of `batch`, with its scores and findings. See `merge_groups`."""
    keys = np.unique(batch.scores[GROUP_SCORE]).tolist()
    return {key: _select_group(batch, key) for key in keys}


def merge_groups(batch: Batch, groups: list[Group]) -> None:
    """Copy to `batch` what a step has done to all of its `groups`."""
    for rows, subset in groups:
        del subset.findings[0]  # the earlier findings
        batch.merge_rows(subset, rows)
        for name, values in subset.scores.items():
            batch.scores.setdefault(name, np.zeros(len(batch), values.dtype))[rows] = values
    order = np.argsort(np.concatenate([group.rows for group in groups] or [np.empty(0, int)]))
    for name, (_, target) in groups[0].batch.annotations.items() if groups else ():
        column = pa.concat_arrays([group.batch.annotations[name].values for group in groups])
        batch.annotate(name, column.take(order), target)


@dataclass(frozen=True)
class GroupedAggregation:
    """An `Aggregation` that runs another one for each group.

    Attributes:
        first_aggregation: That of group 0. It decides which steps share a pass.
        create_aggregation: Returns that of a group.
    """

    first_aggregation: Aggregation[Any]
    create_aggregation: Callable[[int], Aggregation[Any]] = field(compare=False)

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        if task.first_part_number:
            raise UsageError(
                "--append cannot extend a run with several language pairs. "
                "Run again on all inputs, with --overwrite."
            )
        sizes = np.column_stack(np.unique(batch.scores[GROUP_SCORE], return_counts=True))
        content = msgspec.json.encode(sizes.tolist())
        task.storage.write(f"{SIZES_DIRECTORY}/{batch.shard_index}", content)

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        prefix, title = type(self.first_aggregation).__name__, "Grouping by language"
        yield Stage(f"{prefix}-index", title, _write_index, [task])
        yield Stage(f"{prefix}-map", title, partial(self._map_shard, task), range(task.shard_count))
        for key, sizes in _read_index(task).items():
            group_task = _create_group_task(task, key, sizes)
            for stage in self.create_aggregation(key).build_stages(group_task):
                yield replace(stage, name=f"{prefix}-{key}-{stage.name}")

    def load_result(self, batch: Batch, task: TaskContext) -> dict[int, tuple[int, int, Any]]:
        """Return, by group: its shard index and first record in its own corpus, and its result."""
        return {
            key: (
                subset.shard_index,
                subset.first_record,
                self.create_aggregation(key).load_result(subset, group_task),
            )
            for key, subset, group_task in _iter_group_shards(batch, task)
        }

    def _map_shard(self, task: TaskContext, shard_index: int, _: int) -> None:
        for key, subset, group_task in _iter_group_shards(task.load_batch(shard_index), task):
            self.create_aggregation(key).map_batch(subset, group_task)


def _select_group(batch: Batch, key: int) -> Group:
    is_selected = batch.scores[GROUP_SCORE] == key
    rows, ids = np.flatnonzero(is_selected), batch.get_raw_column("id")
    subset = replace(
        batch,
        file_index=batch.file_index[rows],
        fields=pa.table({} if ids is None else {"id": take_rows(ids, rows)}),
        texts=[TextColumn(text.name, text.take_rows(rows)) for text in batch.texts],
        record_numbers=None if batch.record_numbers is None else batch.record_numbers[rows],
        scores={name: values[rows] for name, values in batch.scores.items()},
        edits={},
        annotations={},
    )
    subset.kept_mask, subset.active_mask = batch.kept_mask[rows], batch.active_mask[rows]
    findings = batch.get_findings()
    findings = findings.filter(pc.take(is_selected, findings["row"]))
    subset.findings = [findings.set_column(0, "row", [rows.searchsorted(findings["row"])])]
    return Group(rows, subset)


def _write_index(_: int, task: TaskContext) -> None:
    index: GroupIndex = {}
    for shard_index in range(task.shard_count):
        for key, size in msgspec.json.decode(task.storage.read(f"{SIZES_DIRECTORY}/{shard_index}")):
            index.setdefault(key, {})[shard_index] = size
    task.storage.write(INDEX_FILE, msgspec.json.encode(index))


def _read_index(task: TaskContext) -> GroupIndex:
    return msgspec.json.decode(task.storage.read(INDEX_FILE), type=GroupIndex)


def _create_group_task(task: TaskContext, key: int, sizes: dict[int, int]) -> TaskContext:
    """Return a context whose shards are the non-empty parts of one group."""
    offsets = compute_offsets(np.array(list(sizes.values()), np.int64))
    loader = partial(_load_group_shard, task, key, list(sizes))
    return TaskContext(task.storage / f"group-{key}", len(sizes), loader, offsets)


def _load_group_shard(task: TaskContext, key: int, shard_indices: list[int], index: int) -> Batch:
    shards = _iter_group_shards(task.load_batch(shard_indices[index]), task, [key])
    return next(shards)[1]


def _iter_group_shards(
    batch: Batch, task: TaskContext, keys: list[int] | None = None
) -> Iterator[tuple[int, Batch, TaskContext]]:
    """Yield the key of each group of `batch`, its rows as a shard of that group, and its task."""
    index = _read_index(task)
    for key in keys or np.unique(batch.scores[GROUP_SCORE]).tolist():
        subset, group_task = (
            _select_group(batch, key).batch,
            _create_group_task(task, key, index[key]),
        )
        subset.shard_index = list(index[key]).index(batch.shard_index)
        subset.first_record = int(group_task.record_offsets[subset.shard_index])
        yield key, subset, group_task
