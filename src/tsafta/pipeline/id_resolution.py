"""Rewrite record ids that are personal data or that collide across inputs, with their references.

An id marked as personal is replaced by the record's default id, which is independent of its
value. An id that an earlier input also has gets the suffix `~<input number>`. Both need a lookup
over the whole corpus: ids and references are shuffled by value, resolved, and sent back to their
shards, where `load_batch` applies them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    STRING_TYPES,
    as_json,
    as_text,
    combine_chunks,
    find_name,
    replace_rows,
    to_json_column,
)
from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.core.batch import Batch
from tsafta.core.record_ids import build_default_ids, get_record_ids
from tsafta.core.task_context import TaskContext
from tsafta.langid.cache import hash_spellings
from tsafta.native.dtypes import Array
from tsafta.pii.field_names import is_record_reference
from tsafta.pipeline.checkpoints import ID_CHANGES_DIRECTORY, save_id_changes
from tsafta.runtime.stage import Stage

KEY_SHUFFLE, CHANGE_SHUFFLE = "id-keys", "id-changes"
# Values of the shuffle column `field`. A reference has its field's index in `field_names`.
OUTPUT_ID, PERSONAL_ID = -1, -2
SEPARATOR = "~"
EARLIER_IDS_DIRECTORY = "earlier-ids"  # one table for each record file of the earlier batches


def has_personal_ids(batch: Batch) -> bool:
    """Return whether a step has marked any id of `batch` as personal data."""
    return find_name("id", batch.fields.column_names) in batch.personal_key_masks


@dataclass(frozen=True)
class IdResolver:
    """The stages that rewrite ids.

    Attributes:
        task: The run's work files.
        field_names: The fields of the entire input.
        earlier_file_count: Under `--append`, the number of tables in `EARLIER_IDS_DIRECTORY`.
        earlier_input_count: Under `--append`, the number of inputs of the earlier batches.
    """

    task: TaskContext
    field_names: tuple[str, ...]
    earlier_file_count: int = 0
    earlier_input_count: int = 0

    def build_stages(self, input_indices: Sequence[list[int]]) -> Iterator[Stage]:
        """Yield the stages in order. `input_indices` has the index of each shard's inputs."""
        title = "Checking ids"
        items = [*input_indices, *[None] * self.earlier_file_count]
        yield Stage(KEY_SHUFFLE, title, self._write_keys, items)
        partitions = self.task.plan_partitions(KEY_SHUFFLE)
        yield Stage(
            CHANGE_SHUFFLE, title, self._resolve_keys, partitions, consumed_shuffles=(KEY_SHUFFLE,)
        )
        yield Stage("id-columns", title, self._store_changes, range(self.task.shard_count))

    def _write_keys(self, shard_index: int, input_indices: list[int] | None) -> None:
        if input_indices is None:
            self._write_earlier_keys(shard_index)
            return
        batch = self.task.load_batch(shard_index)
        all_rows, empty_mask = np.arange(len(batch)), np.zeros(len(batch), bool)
        inputs = np.array(input_indices, np.int64)[batch.file_index] + self.earlier_input_count

        def build_table(
            field: int, rows: Array, values: pa.Array, default_ids: pa.Array | None = None
        ) -> pa.Table:
            records = rows + batch.first_record
            return _build_key_table(field, values, records, inputs[rows], default_ids)

        id_name = find_name("id", batch.fields.column_names)
        ids = as_text(get_record_ids(batch, all_rows))
        rows = np.flatnonzero(batch.personal_key_masks.get(id_name or "", empty_mask))
        default_ids = build_default_ids(batch, rows)
        tables = [
            build_table(OUTPUT_ID, all_rows, replace_rows(ids, rows, default_ids)),
            build_table(PERSONAL_ID, rows, ids.take(rows), default_ids),
        ]
        for field, name in enumerate(self.field_names):
            is_personal = batch.personal_key_masks.get(name, empty_mask)
            is_reference = is_record_reference(name) and name in batch.fields.column_names
            if name != id_name and (is_reference or is_personal.any()):
                values = as_text(batch.fields[name])
                rows = np.flatnonzero(values.is_valid() if is_reference else is_personal)
                tables.append(build_table(field, rows, values.take(rows)))
        self.task.write_shuffle(KEY_SHUFFLE, shard_index, pa.concat_tables(tables))
        self._reserve_separator(ids)

    def _write_earlier_keys(self, task_index: int) -> None:
        """Write stored ids as those of the first input, which are never changed."""
        path = f"{EARLIER_IDS_DIRECTORY}/{task_index - self.task.shard_count}"
        ids = combine_chunks(self.task.storage.read_table(path)["id"])
        zeros = np.zeros(len(ids), np.int64)
        table = _build_key_table(OUTPUT_ID, ids, zeros - 1, zeros)
        self.task.write_shuffle(KEY_SHUFFLE, task_index, table)
        # The suffix of an earlier input cannot equal a new one, so it needs no longer separator.
        ids = ids.filter(pc.match_substring(ids, SEPARATOR))
        numbers = pc.struct_field(pc.extract_regex(ids, rf"{SEPARATOR}(?P<n>[0-9]{{1,18}})$"), "n")
        is_possible = pc.greater(numbers.cast(pa.int64()), self.earlier_input_count)
        self._reserve_separator(ids.filter(is_possible))

    def _reserve_separator(self, ids: pa.Array) -> None:
        """A separator longer than any run of `SEPARATOR` in an id cannot cause a new collision."""
        run_length = 0
        while pc.match_substring(ids, SEPARATOR * (run_length + 1)).true_count:
            run_length += 1
        self.task.storage.write(f"id-separators/{run_length}", b"")

    def _resolve_keys(self, task_index: int, buckets: range) -> None:
        run_lengths = (self.task.storage / "id-separators").list_sizes()
        separator = SEPARATOR * (1 + max(int(name) for name in run_lengths if name.isdigit()))
        keys = pa.concat_tables(self.task.read_shuffle(KEY_SHUFFLE, buckets)).sort_by("record")
        changes = keys.select(["record", "field"]).append_column(
            "value", resolve_keys(keys, separator)
        )
        changes = changes.filter(changes["value"].is_valid())
        shard_indices = self.task.get_shard_indices(changes["record"].to_numpy())
        self.task.write_shuffle(CHANGE_SHUFFLE, task_index, changes, shard_indices)

    def _store_changes(self, shard_index: int, _: int) -> None:
        changes = self.task.read_shard_shuffle(CHANGE_SHUFFLE, shard_index).sort_by("record")
        # A repeated task must not load the batch again: that would apply its changes twice.
        if not len(changes) or self.task.storage.exists(f"{ID_CHANGES_DIRECTORY}/{shard_index}"):
            return
        batch = self.task.load_batch(shard_index)
        id_name = find_name("id", batch.fields.column_names) or "id"
        columns = {id_name: get_record_ids(batch, np.arange(len(batch)))}
        is_renamed, has_renamed_reference, empty_mask = np.zeros((3, len(batch)), bool)
        original_ids = pa.nulls(len(batch), pa.large_string())
        # In ascending order: a default id replaces a personal id, and can then get a suffix.
        for field in np.unique(changes["field"].to_numpy()).tolist():
            selected = changes.filter(pc.equal(changes["field"], field))
            rows = selected["record"].to_numpy() - batch.first_record
            name = id_name if field < 0 else self.field_names[field]
            column = columns[name] if name in columns else combine_chunks(batch.fields[name])
            if field == OUTPUT_ID:
                is_renamed[rows] = True
                original_ids = as_json(column).take(pa.array(range(len(batch)), mask=~is_renamed))
            elif field >= 0:
                is_personal = batch.personal_key_masks.get(name, empty_mask)
                has_renamed_reference[rows[~is_personal[rows]]] = True
            columns[name] = _replace_values(column, rows, combine_chunks(selected["value"]))
        save_id_changes(
            shard_index, self.task.storage, columns, original_ids, has_renamed_reference
        )


def _build_key_table(
    field: int, values: pa.Array, records: Array, inputs: Array, default_ids: pa.Array | None = None
) -> pa.Table:
    data, offsets = get_buffers(values)
    columns = {
        "key": hash_spellings(data, offsets[:-1], np.diff(offsets)),
        "value": values,
        "record": records,
        "input": inputs,
        "field": np.full(len(values), field, np.int32),
        "default_id": default_ids or pa.nulls(len(values), pa.large_string()),
    }
    return pa.table(columns)


def resolve_keys(keys: pa.Table, separator: str) -> pa.LargeStringArray:
    """Return the new value of each id and reference, or null where it is unchanged.

    A reference resolves to the first record with that id in its own input, else in the nearest
    earlier input that has one, else in the first input that has one.

    Args:
        keys: Every id and reference with certain values, sorted by `record`.
        separator: Joins a colliding id and the 1-based number of its input.
    """
    values, default_ids = combine_chunks(keys["value"]), combine_chunks(keys["default_id"])
    fields, inputs = keys["field"].to_numpy(), keys["input"].to_numpy()
    id_rows = np.flatnonzero(fields < 0)
    if not len(id_rows):
        return pa.nulls(len(keys), pa.large_string())
    codes = values.dictionary_encode().indices.to_numpy().astype(np.int64)
    sort_keys = codes << 32 | inputs
    # One target for each distinct pair of id and input: its first record.
    target_keys, first_indices = np.unique(sort_keys[id_rows], return_index=True)
    target_rows, target_codes = id_rows[first_indices], target_keys >> 32
    collides = np.append(False, target_codes[1:] == target_codes[:-1])
    suffixes = to_large_string(pa.array(inputs[target_rows] + 1, mask=~collides))
    new_values = pc.coalesce(
        default_ids.take(target_rows), concat_strings(values.take(target_rows), separator, suffixes)
    )
    targets = np.maximum(
        np.searchsorted(target_keys, sort_keys, side="right") - 1,
        np.searchsorted(target_codes, codes),
    ).clip(max=len(target_keys) - 1)
    resolved = new_values.take(pa.array(targets, mask=target_codes[targets] != codes))
    return pc.coalesce(default_ids, resolved)


def _replace_values(column: pa.Array, rows: Array, values: pa.LargeStringArray) -> pa.Array:
    """Put strings into `rows`. A column of another type becomes JSON, which allows mixed types."""
    if column.type in STRING_TYPES:
        return replace_rows(to_large_string(column), rows, values).cast(column.type)
    return to_json_column(replace_rows(as_json(column), rows, as_json(values)))
