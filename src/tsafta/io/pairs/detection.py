"""Detection of whether an input contains documents or pairs. Fields keep their names."""

import re
from collections.abc import Sequence

import msgspec

from tsafta.errors import UsageError
from tsafta.io.documents.plain_text import PlainTextReader
from tsafta.io.pairs.delegating_reader import DelegatingReader, read_sample_fields
from tsafta.io.pairs.fields import (
    DOMINANCE_RATIO,
    ROLE_NAMES,
    FieldPath,
    PairReadSettings,
    count_text_characters,
    extract_string_columns,
    find_field_path,
)
from tsafta.io.pairs.readers import find_unit_reader
from tsafta.io.reader import Reader
from tsafta.io.registry import open_reader
from tsafta.io.sources.source import Source
from tsafta.io.text_field import NoTextError, find_text_field_by_name
from tsafta.languages import codes

LANGUAGES_HINT = "Name its languages with --source-lang and --target-lang."
MAX_TEXT_FIELDS = 255


class TextFieldsReader(DelegatingReader):
    """Wraps a reader, and reports `paths` as its text fields."""

    def __init__(self, reader: Reader, paths: Sequence[FieldPath]) -> None:
        super().__init__(reader, reader.settings)
        self.names = tuple(map(str, paths))
        self.record_weight = reader.record_weight

    def detect_text_fields(self) -> tuple[str, ...]:
        return self.names[:MAX_TEXT_FIELDS]


def open_detected_reader(source: Source, settings: PairReadSettings) -> Reader:
    """Open a reader whose text fields are one document field or the sides of a pair.

    Raises:
        UsageError: The field options conflict, the text fields are ambiguous, or the input is TMX,
            XLIFF or PO.
    """
    requested_fields = [name for name in (settings.source_field, settings.target_field) if name]
    if len(requested_fields) == 1 or (requested_fields and settings.text_field):
        raise UsageError("Give --text-field, or else both --source-field and --target-field.")
    if find_unit_reader(source):
        raise UsageError(f"{source.name} is a translation memory. {LANGUAGES_HINT}")
    text_field = settings.text_field or settings.source_field
    reader = open_reader(source, msgspec.structs.replace(settings, text_field=text_field))
    if settings.text_field:
        return reader
    fields = read_sample_fields(reader)
    if not fields.num_columns or (
        not requested_fields and find_text_field_by_name(fields.column_names, None)
    ):
        return reader
    sizes = {
        path: count_text_characters(path, values)
        for path, values in extract_string_columns(fields).items()
    }
    if requested_fields:
        return TextFieldsReader(
            reader, [find_field_path(name, sizes, source.name) for name in requested_fields]
        )
    candidates = [path for path in sizes if sizes[path] * DOMINANCE_RATIO > max(sizes.values())]
    by_role = [path for role in ROLE_NAMES for path in candidates if role.fullmatch(path.name)]
    translation_keys = [path for path in sizes if path.field == "translation" and path.key]
    for paths in (translation_keys, by_role):
        if len(paths) > 1:
            return TextFieldsReader(reader, paths)
    try:
        reader.detect_text_fields()
    except NoTextError:
        pass
    except UsageError as error:
        if len(candidates) != 2:
            raise UsageError(f"{error} For pairs: --source-field and --target-field.") from None
        return TextFieldsReader(reader, candidates)
    return reader


def reject_line_pairs(readers: Sequence[Reader]) -> None:
    """Reject files such as `train.en` and `train.ha`, which lose their alignment as documents.

    Raises:
        UsageError: Two plain-text file names differ only in a language or a side name.
    """
    names_by_pattern: dict[tuple[str, ...], str] = {}
    for name in (reader.source.name for reader in readers if isinstance(reader, PlainTextReader)):
        parts = re.split(r"[./_ -]", name)
        for index, part in enumerate(parts):
            if part in ("src", "tgt", "trg", "source", "target") or codes.find_code(part):
                other = names_by_pattern.setdefault((*parts[:index], "", *parts[index + 1 :]), name)
                if other != name:
                    raise UsageError(
                        f"{other} and {name} look like the two sides of a corpus of pairs. "
                        f"{LANGUAGES_HINT} If they are not, give --text-field text."
                    )
