"""A table nested in one JSON object, as pandas and web APIs write it."""

import re
from collections.abc import Callable, Iterable, Iterator

import msgspec

from tsafta.arrow.columns import find_name
from tsafta.errors import UsageError, suggest_choice
from tsafta.io.json.parser import JSON_ERRORS, Record, decode_record
from tsafta.io.reader import ReadSettings
from tsafta.io.text_field import find_text_field_by_name

_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_decode_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_object = msgspec.json.Decoder(Record).decode


def can_contain_table(document: Record) -> bool:
    """Return whether an object has a list of objects, or only arrays and objects as values."""
    values = list(map(bytes, document.values()))
    return any(map(_LIST_OF_OBJECTS.match, values)) or all(value[:1] in b"[{" for value in values)


def extract_table(
    line: bytes, settings: ReadSettings, file_name: str, warn: Callable[[str], None]
) -> bytes | None:
    """Return the table in an object as a JSON array; None if the object is one record itself.

    Raises:
        UsageError: The object has several lists of records and `settings.table` selects none.
    """
    try:
        document = decode_record(line, max_field_count=len(line))  # its members may be the rows
        lists = _find_named_lists(document, settings)
        rows = [] if lists or _is_conversation(document) else list(_iter_pandas_rows(document))
    except JSON_ERRORS:
        return None
    if not lists:
        return msgspec.json.encode(rows) if rows else None
    selected = lists[_select_list(document, lists, settings.table, file_name, warn)]
    if _LIST_OF_OBJECTS.match(selected):
        return selected
    return msgspec.json.encode([{"text": item} for item in _decode_array(selected)])


def list_json_tables(line: bytes, settings: ReadSettings) -> list[str]:
    """Return the names of an object's lists; empty if it is one record or one pandas table."""
    try:
        return list(_find_named_lists(decode_record(line, max_field_count=len(line)), settings))
    except JSON_ERRORS:
        return []


def _find_named_lists(document: Record, settings: ReadSettings) -> dict[str, bytes]:
    """Return the lists of a wrapper such as `{"version": 1, "data": [...]}`, by dotted path."""
    largest = bytes(max(document.values(), key=len))
    has_text = find_text_field_by_name(document, settings.text_field)
    is_wrapper = _LIST_OF_OBJECTS.match(largest) and not has_text and not _is_conversation(document)
    if has_text or not (is_wrapper or settings.table):
        return {}
    lists = dict(_walk_lists(document))
    if document.keys() == {"schema", "data"}:  # pandas' orient="table": `schema` holds no records
        lists = {name: value for name, value in lists.items() if not name.startswith("schema.")}
    return lists if is_wrapper or find_name(settings.table or "", lists) else {}


def _is_conversation(document: Record) -> bool:
    """Return whether the largest value lists messages of the OpenAI or the ShareGPT format."""
    largest = bytes(max(document.values(), key=len))
    if not _LIST_OF_OBJECTS.match(largest):
        return False
    keys = _decode_object(_decode_array(largest)[0]).keys()
    return keys >= {"role", "content"} or keys >= {"from", "value"}


def _walk_lists(members: Record, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """Yield the path and the JSON of each list that contains a string, in objects at any depth."""
    for key, raw in members.items():
        value = bytes(raw)
        if value.startswith(b"{"):
            yield from _walk_lists(_decode_object(value), f"{prefix}{key}.")
        elif value.startswith(b"[") and (b'"' in value or _LIST_OF_OBJECTS.match(value)):
            yield prefix + key, value


def _select_list(
    document: Record,
    lists: dict[str, bytes],
    table: str | None,
    file_name: str,
    warn: Callable[[str], None],
) -> str:
    """Return the list that `table` names, or else the only top-level list of objects."""
    if table is not None and (list_name := find_name(table, lists)) is not None:
        return list_name
    candidates = [
        name for name in lists if name in document and _LIST_OF_OBJECTS.match(lists[name])
    ]
    if len(candidates) != 1 and table:
        raise UsageError(f"{file_name} has no list {table!r}. {suggest_choice(table, lists)}")
    if len(candidates) != 1:
        raise UsageError(
            f"{file_name} has several lists: {', '.join(lists)}. Name one with --table."
        )
    (selected,) = candidates
    if table:  # it may name a table of another input
        warn(f"{file_name} has no list {table!r}. Its list {selected!r} was read.")
    if skipped := [name for name in lists if name != selected]:
        warn(
            f"Only the list {selected!r} of {file_name} was read, not {', '.join(skipped)}. "
            "--table selects another list."
        )
    return selected


def _iter_pandas_rows(document: Record) -> Iterator[Record]:
    """Yield the rows of pandas' `split`, `index`, `list` or `columns` orientation."""
    if {"columns", "data"} <= document.keys() <= {"columns", "data", "index"}:
        names = [str(name) for name in msgspec.json.decode(document["columns"], type=list)]
        yield from (
            dict(zip(names, _decode_array(row), strict=True))
            for row in _decode_array(document["data"])
        )
    elif all(map(str.isdigit, document)):
        yield from _add_index_field(list(document), map(_decode_object, document.values()))
    elif all(bytes(value).startswith(b"[") for value in document.values()):
        rows = zip(*map(_decode_array, document.values()), strict=True)
        yield from (dict(zip(document, row, strict=True)) for row in rows)
    else:
        columns = {name: _decode_object(value) for name, value in document.items()}
        keys = list(dict.fromkeys(key for column in columns.values() for key in column))
        if all(map(str.isdigit, keys)) and all(
            len(column) == len(keys) for column in columns.values()
        ):
            yield from _add_index_field(
                keys, ({name: column[key] for name, column in columns.items()} for key in keys)
            )


def _add_index_field(keys: list[str], rows: Iterable[Record]) -> Iterable[Record]:
    """Add `keys` to `rows` as the field `index`, unless they are the default range index."""
    if keys == list(map(str, range(len(keys)))):
        return rows
    labels = (msgspec.Raw(msgspec.json.encode(key)) for key in keys)
    return ({"index": label} | row for label, row in zip(labels, rows, strict=True))
