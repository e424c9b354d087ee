"""Batches on disk between passes. The input is stored once, and each pass adds its changes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, combine_chunks, to_json_column
from tsafta.core.batch import Batch
from tsafta.core.catalog import RENAMED_ID, RENAMED_REFERENCE
from tsafta.core.text_column import TextColumn
from tsafta.native.dtypes import Array, BoolArray, IndexArray, OffsetArray
from tsafta.runtime.storage import Storage

RECORDS_DIRECTORY = "records"
ID_CHANGES_DIRECTORY = "ids"
# The attributes of `Batch` that are stored with each pass: arrays, and dicts of arrays.
MASK_ATTRIBUTES = (
    "kept_mask",
    "readable_mask",
    "active_mask",
    "write_text_mask",
    "retain_text_mask",
)
DICT_ATTRIBUTES = ("edits", "scores", "personal_key_masks")


def list_text_directories(pass_count: int) -> tuple[str, ...]:
    """Return the work directories that hold text after `pass_count` passes."""
    states = (f"state-{pass_index}" for pass_index in range(pass_count))
    return (RECORDS_DIRECTORY, ID_CHANGES_DIRECTORY, *states)


def save_checkpoint(batch: Batch, storage: Storage, pass_index: int) -> None:
    """Store a batch at the end of a pass."""
    if pass_index == 0:
        _save_records(batch, storage)
    state: dict[str, Any] = {name: getattr(batch, name) for name in MASK_ATTRIBUTES}
    for attribute in DICT_ATTRIBUTES:
        state |= {f"{attribute}:{key}": values for key, values in getattr(batch, attribute).items()}
    for name, (values, target) in batch.annotations.items():
        state[f"annotation:{target}:{name}"] = values
    for text in batch.texts:
        is_edited = (text.edit_counts > 0) & batch.active_mask
        texts = text.array if is_edited.any() else text.original
        state[f"text:{text.name}"] = texts.take(pa.array(np.arange(len(batch)), mask=~is_edited))
    storage.write_table(f"state-{pass_index}/{batch.shard_index}", pa.table(state))
    storage.write_table(f"findings-{pass_index}/{batch.shard_index}", batch.get_findings())


def save_id_changes(
    shard_index: int,
    storage: Storage,
    fields: dict[str, pa.Array],
    original_ids: pa.LargeStringArray,
    has_renamed_reference: BoolArray,
) -> None:
    """Store the rewritten id and reference columns that `CheckpointLoader` puts into a shard.

    Args:
        shard_index: The shard's index.
        storage: The work directory.
        fields: The new columns, by field name.
        original_ids: As JSON, the previous id of each renamed record; null for other records.
        has_renamed_reference: The records that refer to a renamed record.
    """
    columns = {f"field:{name}": values for name, values in fields.items()}
    columns |= {"input_id": original_ids, "has_renamed_reference": has_renamed_reference}
    storage.write_table(f"{ID_CHANGES_DIRECTORY}/{shard_index}", pa.table(columns))


@dataclass(frozen=True, eq=False)
class CheckpointLoader:
    """Loads a shard as it was after `pass_count` passes.

    Attributes:
        storage: The work directory.
        pass_count: The number of complete passes.
        record_offsets: The index in the run of each shard's first record.
        file_offsets: The index of that record in its own input.
    """

    storage: Storage
    pass_count: int
    record_offsets: OffsetArray
    file_offsets: OffsetArray

    def __call__(self, shard_index: int) -> Batch:
        records = self.storage.read_table(f"{RECORDS_DIRECTORY}/{shard_index}")
        states = [
            self.storage.read_table(f"state-{pass_index}/{shard_index}")
            for pass_index in range(self.pass_count)
        ]
        batch = _restore_records(shard_index, records, states)
        _restore_state(batch, states[-1])
        batch.findings = [self.storage.read_table(f"findings-{self.pass_count - 1}/{shard_index}")]
        batch.first_record = int(self.record_offsets[shard_index])
        file_starts = np.searchsorted(batch.file_index, np.arange(len(batch.file_names)))
        file_starts[0] -= self.file_offsets[shard_index]
        batch.record_numbers = np.arange(1, len(batch) + 1) - file_starts[batch.file_index]
        if self.storage.exists(path := f"{ID_CHANGES_DIRECTORY}/{shard_index}"):
            _apply_id_changes(batch, self.storage.read_table(path))
        return batch


def _save_records(batch: Batch, storage: Storage) -> None:
    columns = {f"field:{name}": batch.fields[name] for name in batch.fields.column_names}
    columns |= {f"text:{text.name}": text.original for text in batch.texts}
    columns["file_index"] = batch.file_index
    metadata = {
        "files": msgspec.json.encode([batch.file_names, batch.file_aliases]),
        "turn_fields": msgspec.json.encode(batch.text.turn_fields),
    }
    table = pa.table(columns, metadata=metadata)
    storage.write_table(f"{RECORDS_DIRECTORY}/{batch.shard_index}", table)


def _restore_records(shard_index: int, records: pa.Table, states: list[pa.Table]) -> Batch:
    active_mask = _to_numpy(states[-1]["active_mask"])
    turn_fields = tuple(msgspec.json.decode(records.schema.metadata[b"turn_fields"]))
    texts = []
    for name, original in _select_columns(records, "text:").items():
        versions = [original, *(combine_chunks(state[f"text:{name}"]) for state in states)]
        load_rows = partial(_load_texts, versions, active_mask)
        texts.append(TextColumn(name, original, load_rows, turn_fields))
    file_names, file_aliases = msgspec.json.decode(records.schema.metadata[b"files"])
    fields = pa.table(_select_columns(records, "field:"))
    file_index = _to_numpy(records["file_index"])
    return Batch(shard_index, file_names, file_index, fields, texts, file_aliases=file_aliases)


def _restore_state(batch: Batch, state: pa.Table) -> None:
    for name in MASK_ATTRIBUTES:
        setattr(batch, name, _to_numpy(state[name]))
    for attribute in DICT_ATTRIBUTES:
        columns = _select_columns(state, f"{attribute}:")
        setattr(batch, attribute, {key: _to_numpy(values) for key, values in columns.items()})
    for key, values in _select_columns(state, "annotation:").items():
        target: Any
        target, _, name = key.partition(":")
        batch.annotate(name, values, target)


def _apply_id_changes(batch: Batch, changes: pa.Table) -> None:
    fields = dict(zip(batch.fields.column_names, batch.fields.columns, strict=True))
    batch.fields = pa.table(fields | _select_columns(changes, "field:"))
    batch.note_edit(_to_numpy(changes["has_renamed_reference"]), RENAMED_REFERENCE.name)
    original_ids = combine_chunks(changes["input_id"])
    batch.note_edit(_to_numpy(original_ids.is_valid()), RENAMED_ID.name)
    if original_ids.null_count < len(original_ids):
        if "input_id" in batch.annotations:  # the id as read, before a step normalized it
            original_ids = pc.coalesce(as_json(batch.annotations["input_id"].values), original_ids)
        batch.annotate("input_id", to_json_column(original_ids), on="both")


def _load_texts(
    versions: list[pa.LargeStringArray], active_mask: BoolArray, rows: IndexArray
) -> pa.LargeStringArray:
    """Return the latest version of each of `rows`; an empty string where no step needs it."""
    # `take` from a concatenation would copy every version. `choose` copies each text once.
    choices = np.zeros(len(active_mask), np.int8)
    for choice, texts in enumerate(versions, start=1):
        choices[np.asarray(texts.is_valid()) & active_mask] = choice
    if len(rows) < len(choices):
        choices, versions = choices[rows], [texts.take(rows) for texts in versions]
    return pc.choose(choices, pa.scalar("", pa.large_string()), *versions)


def _select_columns(table: pa.Table, prefix: str) -> dict[str, pa.Array]:
    names = [name for name in table.column_names if name.startswith(prefix)]
    return {name.removeprefix(prefix): combine_chunks(table[name]) for name in names}


def _to_numpy(column: pa.Array | pa.ChunkedArray) -> Array:
    return combine_chunks(column).to_numpy(zero_copy_only=False, writable=True)
