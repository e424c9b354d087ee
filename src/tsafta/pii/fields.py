"""Mask personal data at any depth of an Arrow column, and preserve its type."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import JSON_TYPE, is_list
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.pii.field_names import FieldClass, Role, classify_field
from tsafta.pii.json_values import mask_json
from tsafta.pii.keys import (
    MAX_PERSONAL_NUMBER,
    MIN_NAMED_NUMBER,
    MIN_PERSONAL_NUMBER,
    find_personal_numbers,
    mask_keys,
    mask_names,
)
from tsafta.pii.masker import Masker, mask_named_value
from tsafta.pii.normalization import PiiKind
from tsafta.text.aliases import assign_aliases
from tsafta.text.snippets import edit_rows

STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
LIST_TYPES = {
    build_type(pa.null()).id: build_type
    for build_type in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
}


def mask_field(
    masker: Masker, field: pa.Field, values: pa.Array, parent_class: FieldClass = None
) -> pa.Array:
    """Mask the values of one field, recursively.

    Args:
        field: Its name selects the rules, and its nullability the replacement for a number.
        parent_class: The class of the enclosing field.

    Returns:
        An array of the same type. A flat column without personal data is returned itself.
    """
    field_class = classify_field(field.name, parent_class)
    data_type = values.type
    if data_type in STRING_TYPES:
        return _mask_strings(masker, values, field_class)
    if data_type in BINARY_TYPES:  # some Parquet writers store strings as binary
        texts = to_large_string([_decode_utf8(value) for value in values.to_pylist()])
        masked = _mask_strings(masker, texts, field_class)
        if masked is texts:
            return values
        return pc.coalesce(masked.cast(pa.large_binary()), values.cast(pa.large_binary())).cast(
            data_type
        )
    if isinstance(data_type, pa.BaseExtensionType):
        storage = values.storage
        if data_type == JSON_TYPE or isinstance(data_type, pa.JsonType):
            masked = mask_json(masker, to_large_string(storage), field_class).cast(storage.type)
        else:
            masked = mask_field(masker, field, storage, field_class)
        return pa.ExtensionArray.from_storage(data_type, masked)
    if pa.types.is_dictionary(data_type):
        dictionary = values.dictionary
        if (masked := mask_field(masker, field, dictionary, field_class)) is dictionary:
            return values
        unique = masked.dictionary_encode()
        indices = unique.indices.take(values.indices).cast(data_type.index_type)
        return pa.DictionaryArray.from_arrays(indices, unique.dictionary, ordered=data_type.ordered)
    if pa.types.is_struct(data_type) and data_type.num_fields:
        children = [
            mask_field(masker, child, values.field(index), field_class)
            for index, child in enumerate(data_type)
        ]
        return pa.StructArray.from_arrays(children, fields=list(data_type), mask=values.is_null())
    if pa.types.is_map(data_type):
        return _replace_items(values, _mask_entries(masker, data_type, values.values, field_class))
    if hasattr(data_type, "value_field"):  # every list type
        return _replace_items(
            values,
            mask_field(
                masker, data_type.value_field.with_name(field.name), values.values, field_class
            ),
        )
    if pa.types.is_run_end_encoded(data_type):
        masked = mask_field(masker, field, values.values, field_class)
        runs = pa.RunEndEncodedArray.from_arrays(values.run_ends, masked, data_type)
        return runs[values.offset : values.offset + len(values)]
    if (
        pa.types.is_integer(data_type)
        or pa.types.is_floating(data_type)
        or pa.types.is_decimal(data_type)
    ):
        return _mask_numbers(masker, field, values, field_class)
    return values


def mask_nested_names(masker: Masker, values: pa.Array) -> pa.Array:
    """Mask the names of struct fields at any depth. Return `values` itself if none changes."""
    masked_type = _mask_type(masker, values.type)
    return values if masked_type == values.type else values.view(masked_type)


def _mask_type(masker: Masker, data_type: pa.DataType) -> pa.DataType:
    def mask_child(field: pa.Field) -> pa.Field:
        return field.with_type(_mask_type(masker, field.type))

    if pa.types.is_struct(data_type):
        names = [field.name for field in data_type]
        aliases = assign_aliases(names, mask_names(masker, names))
        return pa.struct(
            [
                mask_child(field).with_name(aliases.get(field.name, field.name))
                for field in data_type
            ]
        )
    if pa.types.is_map(data_type):
        children = map(mask_child, (data_type.key_field, data_type.item_field))
        return pa.map_(*children, keys_sorted=data_type.keys_sorted)
    if pa.types.is_fixed_size_list(data_type):
        return pa.list_(mask_child(data_type.value_field), data_type.list_size)
    if is_list(data_type) and data_type.id in LIST_TYPES:
        return LIST_TYPES[data_type.id](mask_child(data_type.value_field))
    return data_type


def _mask_numbers(
    masker: Masker, field: pa.Field, values: pa.Array, field_class: FieldClass
) -> pa.Array:
    """Replace personal numbers by null, or by 0 if `field` is not nullable."""
    if field_class is Role.MEASUREMENT:
        return values
    numbers = values.cast(pa.float64(), safe=False).fill_null(0).to_numpy()
    if isinstance(field_class, PiiKind):
        is_personal = numbers >= MIN_NAMED_NUMBER
    else:
        is_personal = (numbers >= MIN_PERSONAL_NUMBER) & (numbers < MAX_PERSONAL_NUMBER)
        is_personal &= numbers == np.floor(numbers)
        if is_personal.any():
            digits = to_large_string(values.filter(is_personal).cast(pa.int64(), safe=False))
            is_personal[is_personal] = find_personal_numbers(
                masker, digits, field_class is Role.KEY
            )
    if not is_personal.any():
        return values
    # Zeroed first: a null hides a value, but the Arrow buffer still holds its bytes.
    zeroed = pc.if_else(is_personal, pa.scalar(0).cast(pa.int8()).cast(values.type), values)
    return pc.if_else(is_personal, None, zeroed) if field.nullable else zeroed


def _mask_strings(masker: Masker, values: pa.Array, field_class: FieldClass) -> pa.Array:
    texts = masked = to_large_string(values)
    if isinstance(field_class, PiiKind):
        rows = np.flatnonzero(np.diff(get_buffers(texts)[1]))
        masked = edit_rows(texts, rows, partial(mask_named_value, kind=field_class)).texts
    masked = (
        mask_keys(masker, masked) if field_class is Role.KEY else masker.mask_column(masked).texts
    )
    return values if masked is texts else masked.cast(values.type)


def _decode_utf8(value: bytes | None) -> str | None:
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return None


def _replace_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Return `lists` with the same offsets and validity, and with `items` as the child array."""
    list_buffers = lists.buffers()[: lists.type.num_buffers]
    return pa.Array.from_buffers(lists.type, len(lists), list_buffers, -1, lists.offset, [items])


def _mask_entries(
    masker: Masker, map_type: pa.MapType, entries: pa.Array, field_class: FieldClass
) -> pa.Array:
    """Mask the entries of a map. Each key is classified as the field name of its value."""
    keys, items = entries.field(0), entries.field(1)
    masked = mask_field(masker, map_type.item_field.with_name(""), items)
    for key in keys.unique().to_pylist() if keys.type in STRING_TYPES else ():
        if classify_field(key, field_class):
            masked_by_key = mask_field(
                masker, map_type.item_field.with_name(key), items, field_class
            )
            masked = pc.if_else(pc.equal(keys, key), masked_by_key, masked)
    parts = [mask_field(masker, map_type.key_field.with_name(""), keys), masked]
    return pa.StructArray.from_arrays(parts, fields=list(entries.type))
