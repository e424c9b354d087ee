"""Pairs in tabular formats: two fields, or two keys of an object such as `translation`."""

import re
from collections.abc import Collection
from typing import Annotated, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, as_strings, encode_json_key, find_name, to_json_column
from tsafta.arrow.json_members import JsonObjects
from tsafta.arrow.json_scalars import concat_strings, to_string_scalar
from tsafta.config.settings import about
from tsafta.errors import UsageError, suggest_choice
from tsafta.io import limits
from tsafta.io.pairs.delegating_reader import DelegatingReader, read_sample_fields
from tsafta.io.pairs.names import PAIR_SIDES, Languages, find_side_by_name
from tsafta.io.reader import ParsedRows, Reader, ReadSettings
from tsafta.io.text_field import NON_TEXT_NAME, NON_TEXT_VALUE
from tsafta.languages import codes

_ROLE = r"({})([ _-]?(text|sentence|segment|string))?"
ROLE_NAMES = [
    re.compile(_ROLE.format(names), re.IGNORECASE)
    for names in ("source|src|original|input", "target|tgt|trg|translation|translated|output")
]
# A field is a label, not a text, if the longest field has this many times its characters.
DOMINANCE_RATIO = 8


class PairReadSettings(ReadSettings):
    """The `read` settings for pairs."""

    source_field: Annotated[
        str | None,
        about("In `audit`, the source field. Detected if there is exactly one candidate."),
    ] = None
    target_field: Annotated[str | None, about("In `audit`, the target field.")] = None
    source_lang_field: Annotated[
        str | None, about("In `audit`, the field in which each row names its source language.")
    ] = None
    target_lang_field: Annotated[str | None, about("The same for the target language.")] = None


class FieldPath(NamedTuple):
    """A top-level field, or one key of a field whose values are objects."""

    field: str
    key: str | None = None

    @property
    def name(self) -> str:
        return (self.field if self.key is None else self.key).strip()

    def __str__(self) -> str:
        return self.field if self.key is None else f"{self.field}.{self.key}"


class PairFieldsReader(DelegatingReader):
    """Wraps a reader, and renames the fields of the two sides to `source` and `target`."""

    def __init__(self, reader: Reader, settings: PairReadSettings, languages: Languages) -> None:
        super().__init__(reader, settings)
        fields = read_sample_fields(reader)
        self.field_paths = [FieldPath(side) for side in PAIR_SIDES]
        self.has_fields = fields.num_columns > 0
        if self.has_fields:
            requested_fields = settings.source_field, settings.target_field
            sizes = {
                path: count_text_characters(path, values)
                for path, values in extract_string_columns(fields).items()
            }
            for name in filter(None, (settings.source_lang_field, settings.target_lang_field)):
                sizes.pop(FieldPath(find_name(name, fields.column_names) or name), None)
            self.field_paths = self._choose_fields(sizes, requested_fields, languages)

    def detect_text_fields(self) -> tuple[str, ...]:
        return PAIR_SIDES

    def parse_chunk(self, chunk: Any) -> ParsedRows:
        rows = self.reader.parse_chunk(chunk)
        sides, columns = extract_sides(rows, dict(zip(PAIR_SIDES, self.field_paths, strict=True)))
        other_fields = {
            f"input_{name}" if name in PAIR_SIDES else name: values
            for name, values in columns.items()
        }
        return ParsedRows(pa.table(sides | other_fields), rows.count, rows.unreadable)

    def _choose_fields(
        self,
        sizes: dict[FieldPath, int],
        requested_fields: tuple[str | None, ...],
        languages: Languages,
    ) -> list[FieldPath]:
        """Choose each side's field: by option, language name, role name, and lastly by order."""
        chosen = [
            find_field_path(name, sizes, self.source.name) if name else None
            for name in requested_fields
        ]
        if chosen[0] and chosen[0] == chosen[1]:
            raise UsageError("--source-field and --target-field name the same field.")
        candidates = [path for path in sizes if sizes[path] * DOMINANCE_RATIO > max(sizes.values())]
        for side in (0, 1):
            by_language = [
                path for path in sizes if find_side_by_name(path.name, languages) == side
            ]
            by_role = [path for path in sizes if ROLE_NAMES[side].fullmatch(path.name)]
            tiers = (  # in order of priority; the first with exactly one unused field decides
                [path for path in by_language if path in candidates],
                [path for path in by_role if path in candidates],
                [path for path in by_language if not NON_TEXT_NAME.fullmatch(path.name)],
                by_role,
            )
            unused = ([path for path in tier if path not in chosen] for tier in tiers)
            chosen[side] = chosen[side] or next(
                (tier[0] for tier in unused if len(tier) == 1), None
            )

        unassigned = [path for path in candidates if path not in chosen]
        if None in chosen and (
            len(unassigned) != chosen.count(None) or any(map(_is_language_field, unassigned))
        ):
            labels = " and ".join(profile.label for profile in languages)
            raise UsageError(
                f"Cannot tell which fields of {self.source.name} hold {labels}: "
                f"{', '.join(map(str, sizes))}. Name them with --source-field and --target-field."
            )
        if not any(chosen):
            self.warn(
                f"In {self.source.name}, took {unassigned[0]} as the source "
                f"and {unassigned[1]} as the target."
            )
        return [path or unassigned.pop(0) for path in chosen]


def extract_sides(
    rows: ParsedRows, paths: dict[str, FieldPath]
) -> tuple[dict[str, pa.Array], dict[str, pa.Array]]:
    """Return the column at each of `paths`, under its name there, and the remaining fields."""
    columns = dict(zip(rows.fields.column_names, rows.fields.columns, strict=True))
    sides = dict.fromkeys(paths, to_json_column(pa.nulls(rows.count)))
    for field in dict.fromkeys(path.field for path in paths.values() if path.field in columns):
        keys = {side: path.key for side, path in paths.items() if path.field == field}
        if None in keys.values():
            sides |= dict.fromkeys(keys, columns.pop(field))
            continue
        objects = JsonObjects(as_json(columns[field]))
        sides |= {side: to_json_column(objects[str(key)]) for side, key in keys.items()}
        columns[field] = _drop_keys(as_json(columns[field]), objects, list(keys.values()))
        if columns[field].null_count == rows.count:
            del columns[field]
    return sides, columns


def find_field_path(name: str, paths: Collection[FieldPath], file_name: str) -> FieldPath:
    """Return the path with the dotted form or last component `name`, in any letter case.

    Raises:
        UsageError: None of `paths` matches.
    """
    by_name = {path.name: path for path in paths} | {str(path): path for path in paths}
    if match := find_name(name, by_name):
        return by_name[match]
    raise UsageError(f"{file_name} has no field {name!r}. {suggest_choice(name, map(str, paths))}")


def _is_language_field(path: FieldPath) -> bool:
    """Return whether a field is named after a language, so it cannot be assigned by order."""
    return (len(path.name) == 2 or path.field == "translation") and bool(codes.find_code(path.name))


def extract_string_columns(fields: pa.Table) -> dict[FieldPath, pa.LargeStringArray]:
    """Return the strings of each field, or of each key if the field's values are objects."""
    columns: dict[FieldPath, pa.LargeStringArray] = {}
    for field in fields.column_names:
        objects = JsonObjects(as_json(fields[field]))
        keys = objects.keys[: limits.MAX_FIELD_COUNT]
        columns |= {FieldPath(field, key): as_strings(to_json_column(objects[key])) for key in keys}
        if not keys:
            columns[FieldPath(field)] = as_strings(fields[field])
    return columns


def count_text_characters(path: FieldPath, values: pa.LargeStringArray) -> int:
    """Count a field's characters; return 0 if it contains identifiers rather than text.

    A field named `id` counts if it contains spaces, because `id` is also the code of Indonesian.
    """
    is_code = pc.match_substring_regex(values.filter(pc.not_equal(values, "")), NON_TEXT_VALUE)
    has_spaces = pc.match_substring(values, " ").true_count
    is_id = NON_TEXT_NAME.fullmatch(path.name) and not has_spaces
    if is_id or is_code.true_count > is_code.false_count:
        return 0
    return pc.sum(pc.utf8_length(values)).as_py() or 0


def _drop_keys(
    values: pa.LargeStringArray, objects: JsonObjects, side_keys: list[str | None]
) -> pa.Array:
    """Return JSON `values` without `side_keys`. Non-objects stay; emptied objects become null."""
    non_objects = pc.if_else(pc.starts_with(values, "{"), None, values)
    members = [
        concat_strings(encode_json_key(key), objects[key], ",")
        for key in objects.keys
        if key not in side_keys
    ]
    if not members:
        return to_json_column(non_objects)
    joined_members = pc.utf8_rtrim(
        concat_strings(*(member.fill_null("") for member in members)), ","
    )
    return to_json_column(
        pc.if_else(
            pc.equal(joined_members, to_string_scalar("")),
            non_objects,
            concat_strings("{", joined_members, "}"),
        )
    )
