"""Converts a processed batch to the tables that are written."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    ADDED_MARKER,
    JSON_TYPE,
    OPTIONAL_MARKER,
    PLAIN_MARKER,
    as_json,
    as_strings,
    combine_chunks,
    convert_json_nulls,
    decode_dictionary,
    take_rows,
    to_json_column,
)
from tsafta.arrow.ragged import compute_offsets
from tsafta.core.batch import AnnotationTarget, Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.core.text_column import TextColumn
from tsafta.io.turn_fields import insert_conversations
from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.pii.field_names import is_record_reference

# The added fields whose values are record ids. They are serialized like `id`.
ADDED_REFERENCE_FIELDS = ("duplicate_of",)
CODES_PER_KEY = 32  # the low half of a 64-bit key; the high half indexes the preceding codes


class OutputColumn(NamedTuple):
    """A column and its field metadata: any union of the markers of `arrow.columns`."""

    values: pa.Array
    markers: dict[bytes, bytes] | None = None


def build_kept_records(batch: Batch, field_order: Sequence[str] = ()) -> pa.Table:
    """Return the kept records with their edited texts, annotations, `edits` and `flags`."""
    rows = np.flatnonzero(batch.kept_mask)
    added_fields = _select_annotations(batch, rows, "kept") | {
        "edits": _build_code_lists(batch.edits, rows),
        "flags": _build_code_lists(batch.get_finding_masks(), rows),
    }
    texts = [text.array for text in batch.texts]
    return build_records(batch, rows, texts, added_fields, field_order)


def build_removed_records(
    batch: Batch, field_order: Sequence[str] = (), ids_only: bool = False
) -> pa.Table:
    """Return the removed records as they were read, with `reason` and `findings`.

    Args:
        batch: The processed batch.
        field_order: See `build_records`.
        ids_only: Write a record's `location` instead of its fields. The records in
            `batch.write_text_mask` get both.
    """
    rows = np.flatnonzero(~batch.kept_mask)
    evidence = {"reason": batch.get_reasons(), "findings": _build_finding_lists(batch, rows)}
    originals = [text.original for text in batch.texts]
    if not ids_only:
        added_fields = evidence | _select_annotations(batch, rows, "removed")
        return build_records(batch, rows, originals, added_fields, field_order)

    assert batch.record_numbers is not None
    file_names = pa.array(batch.get_output_files())
    location = [file_names.take(batch.file_index[rows]), batch.record_numbers[rows]]
    evidence["location"] = pa.StructArray.from_arrays(location, ["file", "record"])
    columns = {"id": OutputColumn(get_record_ids(batch, rows), PLAIN_MARKER)}
    columns |= {name: OutputColumn(values) for name, values in evidence.items()}
    for name, values in _select_annotations(batch, rows, "all").items():
        columns[name] = OutputColumn(values, OPTIONAL_MARKER | ADDED_MARKER)
    if (full_mask := batch.write_text_mask[rows]).any():
        added_fields = {name: values.filter(full_mask) for name, values in evidence.items()}
        added_fields |= _select_annotations(batch, rows[full_mask], "removed")
        full_records = build_records(batch, rows[full_mask], originals, added_fields, field_order)
        indices = pa.array(np.cumsum(full_mask) - 1, mask=~full_mask)
        columns = {
            field.name: columns.get(field.name)
            or OutputColumn(
                take_rows(combine_chunks(values), indices), (field.metadata or {}) | OPTIONAL_MARKER
            )
            for field, values in zip(full_records.schema, full_records.columns, strict=True)
        }
    return _build_table(columns)


def build_records(
    batch: Batch,
    rows: IndexArray,
    texts: Sequence[pa.Array],
    added_fields: dict[str, pa.Array],
    field_order: Sequence[str] = (),
) -> pa.Table:
    """Return selected records with their id, their input fields and additional fields.

    Args:
        batch: The batch that holds the records.
        rows: The selected rows, in ascending order.
        texts: For each of `batch.texts`, the texts to write, with one value per record of `batch`.
        added_fields: The additional fields, with one value per selected row.
        field_order: The fields of the entire input, so that all shards use the same order.
    """
    input_fields = dict(zip(batch.fields.column_names, batch.fields.columns, strict=True))
    columns = {"id": OutputColumn(get_record_ids(batch, rows), PLAIN_MARKER)}
    for name in dict.fromkeys([*field_order, *input_fields]):
        if name in input_fields and name != "id":
            values = take_rows(combine_chunks(input_fields[name]), rows)
            # A reference is serialized like the id that it joins to.
            columns[name] = OutputColumn(
                values, PLAIN_MARKER if is_record_reference(name) else None
            )
    for text, values in zip(batch.texts, texts, strict=True):
        _insert_texts(columns, text, take_rows(values, rows))
    for name, values in added_fields.items():
        markers = OPTIONAL_MARKER | (
            PLAIN_MARKER if name in ADDED_REFERENCE_FIELDS else ADDED_MARKER
        )
        _add_field(columns, name, OutputColumn(values, markers))
    return _build_table(columns)


def build_input_records(batch: Batch, rows: IndexArray, field_order: Sequence[str]) -> pa.Table:
    """Return `rows` as they were read, without an added id or any other added field."""
    columns = {
        name: OutputColumn(take_rows(combine_chunks(batch.fields[name]), rows))
        for name in field_order
        if name in batch.fields.column_names
    }
    for text in batch.texts:
        # A nested text is still in the field that holds it.
        if text.name in columns or text.turn_fields:
            _insert_texts(columns, text, take_rows(text.original, rows))
    return _build_table(columns)


def _insert_texts(columns: dict[str, OutputColumn], text: TextColumn, values: pa.Array) -> None:
    if not text.turn_fields:
        columns[text.name] = _build_text_column(text, values, columns)
        return
    fields = pa.table({name: column.values for name, column in columns.items()})
    fields = insert_conversations(fields, text.turn_fields, values)
    for name, column in columns.items():
        markers = (
            (column.markers or {}) | PLAIN_MARKER if name in text.turn_fields else column.markers
        )
        columns[name] = OutputColumn(combine_chunks(fields[name]), markers)


def _build_table(columns: dict[str, OutputColumn]) -> pa.Table:
    schema = pa.schema(
        pa.field(name, column.values.type, metadata=column.markers)
        for name, column in columns.items()
    )
    return pa.table([column.values for column in columns.values()], schema)


def _build_text_column(
    text: TextColumn, values: pa.Array, columns: dict[str, OutputColumn]
) -> OutputColumn:
    """Merge `values` with the non-string values in the text's field, or else take its type."""
    non_strings = columns[text.name].values if text.name in columns else pa.nulls(len(values))
    if non_strings.null_count < len(non_strings):
        values = to_json_column(pc.coalesce(as_json(non_strings), as_json(values)))
    elif pa.types.is_dictionary(non_strings.type):  # its index type may be too narrow now
        values = values.cast(pa.string()).dictionary_encode()
    elif non_strings.type != pa.large_string():
        values = values.cast(pa.string())
    return OutputColumn(values, OPTIONAL_MARKER | PLAIN_MARKER)


def _add_field(columns: dict[str, OutputColumn], name: str, column: OutputColumn) -> None:
    """Set a field where `column` has a value. A different input value moves to `input_<name>`."""
    if name in columns:
        old_values, new_values = columns.pop(name).values, column.values
        old_json, new_json = as_json(old_values), as_json(new_values)
        conflict_mask = pc.not_equal(_normalize_json(old_json), _normalize_json(new_json))
        if conflict_mask.true_count:
            indices = pc.if_else(conflict_mask, np.arange(len(old_values)), None)
            conflicts = OutputColumn(take_rows(old_values, indices), OPTIONAL_MARKER)
            _add_field(columns, f"input_{name}", conflicts)
        non_null_json = convert_json_nulls(new_json)
        if non_null_json.null_count == len(non_null_json) and old_values.type != JSON_TYPE:
            column = OutputColumn(old_values)
        elif non_null_json.null_count:
            old_values, new_values = decode_dictionary(old_values), decode_dictionary(new_values)
            if old_values.type == new_values.type != JSON_TYPE:
                merged_values = pc.coalesce(new_values, old_values)
            else:
                merged_values = to_json_column(pc.coalesce(non_null_json, old_json, new_json))
            column = column._replace(values=merged_values)
    columns[name] = column


def _normalize_json(values: pa.LargeStringArray) -> pa.LargeStringArray:
    """Normalize string escapes, spaces after commas and a trailing `.0`, for comparison."""
    values = convert_json_nulls(values)
    strings = as_json(as_strings(to_json_column(values)))
    if strings.null_count == values.null_count:
        return strings
    encoded = values.dictionary_encode()
    normalized = pc.replace_substring_regex(encoded.dictionary, r"(,) |\.0+$", r"\1")
    return pc.coalesce(strings, normalized.take(encoded.indices))


def _build_finding_lists(batch: Batch, removed_rows: IndexArray) -> pa.Array:
    findings = batch.get_findings()
    findings = findings.filter(~batch.kept_mask[findings["row"].to_numpy()]).sort_by("row")
    counts = np.bincount(findings["row"].to_numpy(), minlength=len(batch))[removed_rows]
    evidence = findings.select(["code", "value", "limit", "detail"]).to_struct_array()
    return pa.ListArray.from_arrays(compute_offsets(counts), combine_chunks(evidence))


def _select_annotations(
    batch: Batch, rows: IndexArray, target: AnnotationTarget
) -> dict[str, pa.Array]:
    targets = ("all",) if target == "all" else (target, "both", "all")
    return {
        name: take_rows(annotation.values, rows)
        for name, annotation in batch.annotations.items()
        if annotation.target in targets
    }


def _build_code_lists(masks: dict[str, BoolArray], rows: IndexArray) -> pa.DictionaryArray:
    """Return, for each row, the sorted codes whose mask is set.

    Few distinct lists occur, so rows are dictionary-encoded by a bit set, `CODES_PER_KEY` codes
    at a time, and only the distinct lists are built.
    """
    codes = sorted(masks)
    code_lists: list[list[str]] = [[]]
    indices = np.zeros(len(rows), np.int32)
    for start in range(0, len(codes), CODES_PER_KEY):
        key_codes = list(enumerate(codes[start : start + CODES_PER_KEY]))
        keys = indices.astype(np.int64) << CODES_PER_KEY
        for bit, code in key_codes:
            keys |= masks[code][rows].astype(np.int64) << bit
        encoded = pa.array(keys).dictionary_encode()
        indices = encoded.indices.to_numpy()
        code_lists = [
            code_lists[key >> CODES_PER_KEY] + [code for bit, code in key_codes if key >> bit & 1]
            for key in encoded.dictionary.to_pylist()
        ]
    return pa.DictionaryArray.from_arrays(indices, pa.array(code_lists, pa.list_(pa.string())))
