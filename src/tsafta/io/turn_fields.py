"""Extracts the turns of conversations from record fields, and writes edited turns back in place."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    JSON_TYPE,
    STRING_TYPES,
    as_json,
    as_strings,
    combine_chunks,
    decode_dictionary,
    is_list,
    replace_rows,
    to_json_column,
)
from tsafta.arrow.json_members import split_json_members
from tsafta.arrow.json_scalars import concat_strings, to_string_scalar
from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import from_buffers, get_buffers, to_large_string
from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.text.turns import join_turns, split_turns

# The keys of a message or of a content part that hold text, or further parts.
CONTENT_KEYS = ("content", "value", "text", "parts", "message", "utterance", "reasoning_content")
ROLE_KEYS = ("role", "from")
CONTEXT_ROLES = ("system", "system_prompt", "developer", "tool", "function", "observation")
MAX_DEPTH = 6

KeyPaths = list[list[str]]  # for each field, the keys that remain of its dotted path


class TurnFields(tuple[str, ...]):
    """The fields, or dotted paths, whose strings together are one text: a conversation."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """The name of that text."""
        return "+".join(self)


class _Strings(NamedTuple):
    """The strings at any depth of a column.

    Attributes:
        texts: The strings, in the order of their records and positions.
        rows: The row of each string.
        is_context: Whether each string belongs to a turn with one of `CONTEXT_ROLES`.
        rebuild: Returns the column with a replacement for `texts`.
    """

    texts: pa.LargeStringArray
    rows: IndexArray
    is_context: BoolArray
    rebuild: Callable[[pa.LargeStringArray], pa.Array]


def extract_conversations(
    fields: pa.Table, paths: Sequence[str], row_count: int
) -> tuple[pa.LargeStringArray, pa.Table]:
    """Join each record's turns into one text.

    Returns:
        The texts, null for a record without turns, and `fields` with an empty string for each turn.
    """
    strings, order = _find_turns(fields, paths)
    counts = np.zeros((row_count, 2), np.int64)
    np.add.at(counts, (strings.rows, strings.is_context.astype(int)), 1)
    has_group = np.column_stack([np.ones(row_count, bool), counts[:, 1] > 0])
    texts = join_turns(
        strings.texts.take(order),
        compute_offsets(counts[has_group]),
        compute_offsets(has_group.sum(axis=1)),
    )
    # A record with context turns alone has no text. They stay in `fields`.
    has_turns = counts[:, 0] > 0
    remaining = pc.if_else(has_turns[strings.rows], to_string_scalar(""), strings.texts)
    return pc.if_else(has_turns, texts, None), _replace_fields(fields, strings.rebuild(remaining))


def insert_conversations(
    fields: pa.Table, paths: Sequence[str], texts: pa.LargeStringArray
) -> pa.Table:
    """Invert `extract_conversations`, given the possibly edited text of each row of `fields`."""
    strings, order = _find_turns(fields, paths)
    has_text = np.asarray(texts.is_valid())
    indices = order[has_text[strings.rows[order]]]
    turns = split_turns(texts.filter(has_text)).texts.take(np.argsort(indices))
    return _replace_fields(
        fields, strings.rebuild(replace_rows(strings.texts, np.sort(indices), turns))
    )


def _find_turns(fields: pa.Table, paths: Sequence[str]) -> tuple[_Strings, IndexArray]:
    """Return the turns, and the order in which they are joined. `rebuild` returns a struct."""
    key_paths: defaultdict[str, KeyPaths] = defaultdict(list)
    for path in paths:
        name, *keys = [path] if path in fields.column_names else path.split(".")
        if name in fields.column_names:
            key_paths[name].append(keys)
    children = [_find_strings(combine_chunks(fields[n]), keys, 0) for n, keys in key_paths.items()]
    children = [
        child._replace(is_context=child.is_context | (name.lower() in CONTEXT_ROLES))
        for name, child in zip(key_paths, children, strict=True)
    ]
    strings = _merge_strings(
        children, lambda columns: pa.StructArray.from_arrays(columns, list(key_paths))
    )
    return strings, np.lexsort((strings.is_context, strings.rows))


def _replace_fields(fields: pa.Table, columns: pa.StructArray) -> pa.Table:
    for index, field in enumerate(columns.type):
        position = fields.column_names.index(field.name)
        new_field = fields.field(position).with_type(field.type)
        fields = fields.set_column(position, new_field, columns.field(index))
    return fields


def _find_strings(values: pa.Array, key_paths: KeyPaths, depth: int) -> _Strings:
    values = decode_dictionary(values)
    data_type = values.type
    if not len(values) or depth > MAX_DEPTH:
        return _merge_strings([], lambda _: values)
    if pa.types.is_list(data_type) or pa.types.is_large_list(data_type):
        return _find_in_lists(values, key_paths, depth)
    if pa.types.is_struct(data_type) and data_type.num_fields:
        return _find_in_structs(values, key_paths, depth)
    if is_list(data_type) or pa.types.is_map(data_type) or isinstance(data_type, pa.JsonType):
        return _find_strings(to_json_column(as_json(values)), key_paths, depth)
    if data_type == JSON_TYPE:
        return _find_in_json(values.storage, key_paths, depth)
    if data_type not in STRING_TYPES:
        return _merge_strings([], lambda _: values)
    texts = to_large_string(values)
    rows = np.flatnonzero(texts.is_valid())
    return _Strings(
        texts.take(rows),
        rows,
        np.zeros(len(rows), bool),
        lambda new_texts: replace_rows(texts, rows, new_texts).cast(data_type),
    )


def _find_in_lists(lists: pa.Array, key_paths: KeyPaths, depth: int) -> _Strings:
    offsets = compute_offsets(np.asarray(pc.list_value_length(lists).fill_null(0)))
    items = _find_strings(lists.flatten(), key_paths, depth + 1)

    def rebuild_lists(texts: pa.LargeStringArray) -> pa.Array:
        new_items = items.rebuild(texts)
        list_type = lists.type if new_items.type == lists.type.value_type else None
        return type(lists).from_arrays(offsets, new_items, list_type, mask=lists.is_null())

    return items._replace(rows=get_row_indices(offsets)[items.rows], rebuild=rebuild_lists)


def _find_in_structs(structs: pa.StructArray, key_paths: KeyPaths, depth: int) -> _Strings:
    names, columns = [field.name for field in structs.type], structs.flatten()
    is_context = np.zeros(len(structs), bool)
    for name, column in zip(names, columns, strict=True):
        if name in ROLE_KEYS:
            is_context |= _is_context_role(as_strings(column))
    keys, child_paths = _select_keys(key_paths)
    indices = [index for index, name in enumerate(names) if name in keys]

    def rebuild_structs(new_columns: list[pa.Array]) -> pa.Array:
        children = [structs.field(index) for index in range(len(names))]
        for index, column in zip(indices, new_columns, strict=True):
            is_required = not structs.type.field(index).nullable and column.type in STRING_TYPES
            children[index] = column.fill_null("") if is_required else column
        fields = [f.with_type(c.type) for f, c in zip(structs.type, children, strict=True)]
        return pa.StructArray.from_arrays(children, fields=fields, mask=structs.is_null())

    children = [_find_strings(columns[index], child_paths, depth + 1) for index in indices]
    strings = _merge_strings(children, rebuild_structs)
    return strings._replace(is_context=strings.is_context | is_context[strings.rows])


def _find_in_json(values: pa.LargeStringArray, key_paths: KeyPaths, depth: int) -> _Strings:
    texts = as_strings(to_json_column(values))
    string_rows = np.flatnonzero(texts.is_valid())
    is_object = np.asarray(pc.starts_with(values, "{").fill_null(False))
    is_container = is_object | np.asarray(pc.starts_with(values, "[").fill_null(False))
    members, offsets = split_json_members(pc.if_else(is_container, values, None))
    rows = get_row_indices(offsets)
    is_key = is_object[rows] & ((np.arange(len(members)) - offsets[rows]) % 2 == 0)
    key_indices = np.flatnonzero(is_key)
    names = as_strings(to_json_column(members.take(key_indices)))

    keys, child_paths = _select_keys(key_paths)
    is_context = np.zeros(len(values), bool)
    role_indices = key_indices[np.asarray(pc.is_in(names, to_large_string(ROLE_KEYS)))] + 1
    roles = as_strings(to_json_column(members.take(role_indices)))
    is_context[rows[role_indices[_is_context_role(roles)]]] = True
    # An array passes its key paths on to its items.
    selections = [
        (np.flatnonzero(~is_object[rows]), key_paths),
        (key_indices[np.asarray(pc.is_in(names, to_large_string(keys)))] + 1, child_paths),
    ]
    children = []
    for indices, paths in selections:
        child = _find_strings(to_json_column(members.take(indices)), paths, depth + 1)
        children.append(child._replace(rows=rows[indices[child.rows]]))
    own_strings = _Strings(texts.take(string_rows), string_rows, is_context[string_rows], as_json)

    def rebuild_json(columns: list[pa.Array]) -> pa.Array:
        new_strings, *new_children = columns
        new_members = members
        for (indices, _), column in zip(selections, new_children, strict=True):
            new_members = replace_rows(new_members, indices, column.storage)
        is_last = np.arange(1, len(members) + 1) == offsets[rows + 1]
        delimiters = to_large_string([",", ":", ""]).take(is_key + 2 * is_last)
        data, member_offsets = get_buffers(concat_strings(new_members, delimiters))
        contents = from_buffers(data, member_offsets[offsets])
        opening, closing = (
            to_large_string(list(brackets)).take(is_object.astype(int)) for brackets in ("[{", "]}")
        )
        new_values = pc.if_else(is_container, concat_strings(opening, contents, closing), values)
        return to_json_column(replace_rows(new_values, string_rows, new_strings))

    strings = _merge_strings([own_strings, *children], rebuild_json)
    return strings._replace(is_context=strings.is_context | is_context[strings.rows])


def _select_keys(key_paths: KeyPaths) -> tuple[list[str], KeyPaths]:
    """Return the keys of an object that lead to turns, and the key paths below them."""
    keys = [key for path in key_paths for key in path[:1] or CONTENT_KEYS]
    return keys, [path[1:] for path in key_paths]


def _is_context_role(roles: pa.LargeStringArray) -> BoolArray:
    return np.asarray(pc.is_in(pc.ascii_lower(roles), to_large_string(CONTEXT_ROLES)))


def _merge_strings(
    children: list[_Strings], rebuild_parent: Callable[[list[pa.Array]], pa.Array]
) -> _Strings:
    """Merge strings by row. `rebuild_parent` takes the rebuilt column of each child."""
    rows = np.concatenate([np.empty(0, np.int64), *(child.rows for child in children)])
    order = np.argsort(rows, kind="stable")
    texts = pa.concat_arrays([to_large_string([]), *(child.texts for child in children)])
    is_context = np.concatenate([np.empty(0, bool), *(child.is_context for child in children)])
    starts = compute_offsets(np.array([len(child.rows) for child in children], np.int64))

    def rebuild(new_texts: pa.LargeStringArray) -> pa.Array:
        unsorted = new_texts.take(np.argsort(order))
        return rebuild_parent(
            [child.rebuild(unsorted[starts[i] : starts[i + 1]]) for i, child in enumerate(children)]
        )

    return _Strings(texts.take(order), rows[order], is_context[order], rebuild)
