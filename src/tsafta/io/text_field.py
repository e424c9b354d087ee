"""Detection and renaming of the field that contains a record's text."""

import re
from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, as_strings, combine_chunks, find_name, to_json_column
from tsafta.arrow.json_members import JsonObjects
from tsafta.errors import UsageError, suggest_choice
from tsafta.io.turn_fields import TurnFields

# A field is the text if it has at least this many times the characters of every other field.
DOMINANCE_RATIO = 4
# Otherwise the longest field is the text, if it is the only candidate with such a name.
TEXT_NAME = re.compile(
    r"((raw|full|main|clean|plain|page|article)[ _-]?)?"
    r"(text|content|body|sentence|article|document|paragraph|tweet|comment|message|post)s?",
    re.IGNORECASE,
)
NON_TEXT_NAME = re.compile(r"(?i:(.*[ _-])?(id|uuid|url|uri|link|hash|date|path))|.*[a-z]I[dD]")
# A value without letters, or a single token that is a URL, a path or an identifier.
NON_TEXT_VALUE = r"^(\PL*|[!-~]*([0-9/@]|www\.)[!-~]*|https?://\S+)$"

TextFields = tuple[str, ...]


class NoTextError(UsageError):
    """No field can be the text. With several inputs, only this file's records are removed."""


def find_text_field_by_name(names: Iterable[str], requested_field: str | None) -> str | None:
    """Return the name that matches `requested_field` (default `text`), in any letter case."""
    return find_name(requested_field or "text", names)


def choose_text_field(sample: pa.Table, requested_field: str | None, file_name: str) -> str:
    """Choose the text field from sample records, by name or else by length.

    Args:
        sample: The first records of the file.
        requested_field: The value of `read.text_field`: a name or a dotted path.
        file_name: The file's name, for error messages.

    Raises:
        NoTextError: No field contains text.
        UsageError: `requested_field` is missing, or several fields are candidates.
    """
    names = sample.column_names
    if field_name := find_text_field_by_name(names, requested_field):
        return field_name
    if not names:
        return requested_field or "text"
    if requested_field and get_nested_field(sample, requested_field) is not None:
        return requested_field
    if requested_field:
        error_type = (
            UsageError
            if any(_count_text_characters(sample, name) for name in names)
            else NoTextError
        )
        raise error_type(
            f"{file_name} has no field {requested_field!r}. "
            + suggest_choice(requested_field, names)
        )
    sizes = {name: _count_text_characters(sample, name) for name in names}
    longest = max(sizes, key=sizes.__getitem__)
    candidates = [name for name in names if sizes[name] * DOMINANCE_RATIO > sizes[longest]]
    if len(candidates) == 1 or [*filter(TEXT_NAME.fullmatch, candidates)] == [longest]:
        return longest
    raise (UsageError if candidates else NoTextError)(
        f"Cannot tell which field of {file_name} holds the text: {', '.join(candidates or names)}. "
        "Name it with --text-field, a nested one as outer.inner."
    )


def map_output_fields(input_fields: Iterable[TextFields]) -> dict[TextFields, TextFields]:
    """Map the inputs' text field names to shared output names, where the inputs disagree.

    Documents share `text`, and pairs `source` and `target`. Pairs keep their names if one name is
    the source in one input and the target in another, because renaming would mix the directions.
    """
    distinct = list(dict.fromkeys(f for f in input_fields if not isinstance(f, TurnFields)))
    mapping: dict[TextFields, TextFields] = {}
    for shared_names in (("text",), ("source", "target")):
        variants = [fields for fields in distinct if len(fields) == len(shared_names)]
        names_by_side = [set(names) for names in zip(*variants, strict=True)]
        if len(variants) > 1 and (
            len(names_by_side) == 1 or names_by_side[0].isdisjoint(names_by_side[1])
        ):
            mapping |= {fields: shared_names for fields in variants if fields != shared_names}
    return mapping


def rename_text_fields(table: pa.Table, old_names: TextFields, new_names: TextFields) -> pa.Table:
    """Rename the text columns. Another column with one of `new_names` gets the prefix `input_`."""
    for name in old_names:
        if name not in table.column_names and (nested := get_nested_field(table, name)) is not None:
            table = table.append_column(name, nested)
    renames = dict(zip(old_names, new_names, strict=True))
    for name in set(new_names) - set(old_names):
        renames[name] = f"input_{name}"
        while renames[name] in table.column_names:
            renames[name] = f"input_{renames[name]}"
    return table.rename_columns([renames.get(name, name) for name in table.column_names])


def get_nested_field(fields: pa.Table, path: str) -> pa.Array | None:
    """Return the values at a dotted path such as `page.body`; None if no record has one."""
    outer, *inner = path.split(".")
    if not inner or outer not in fields.column_names:
        return None
    values: Any = combine_chunks(fields[outer])
    for name in inner:
        if pa.types.is_struct(values.type) and values.type.get_field_index(name) >= 0:
            values = pc.struct_field(values, [name])
        elif name in (objects := JsonObjects(as_json(values))).keys:
            values = to_json_column(objects[name])
        else:
            return None
    return values if values.null_count < len(values) else None


def _count_text_characters(sample: pa.Table, name: str) -> int:
    """Count a field's characters; return 0 if its name or most of its values are not text."""
    if NON_TEXT_NAME.fullmatch(name.strip()):
        return 0
    values = as_strings(sample[name])
    is_code = pc.match_substring_regex(values, NON_TEXT_VALUE)
    if is_code.true_count > is_code.false_count:
        return 0
    return pc.sum(pc.utf8_length(values)).as_py() or 0
