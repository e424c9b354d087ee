"""Tables with several language pairs: rows that name their languages, and multi-way tables."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import (
    as_json,
    as_strings,
    as_text,
    combine_chunks,
    find_name,
    to_json_column,
)
from tsafta.arrow.json_scalars import concat_strings
from tsafta.errors import UsageError, suggest_choice
from tsafta.io.pairs.delegating_reader import DelegatingReader
from tsafta.io.pairs.fields import FieldPath, PairFieldsReader, PairReadSettings, extract_sides
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.io.reader import ParsedRows, Reader
from tsafta.languages.profile import Profile, find_profile

TARGET_LANGUAGE_FIELD = "target_lang"  # which `MultiwayReader` adds
CHUNK_BYTES = 16 << 20

LanguageLists = Sequence[Sequence[Profile]]  # of the sources and of the targets


def is_multiway(settings: PairReadSettings, languages: LanguageLists) -> bool:
    """Return whether each row holds a target in every one of several languages."""
    return len(languages[1]) > 1 and not settings.target_lang_field


def get_language_fields(settings: PairReadSettings, languages: LanguageLists) -> list[str | None]:
    """Return, for each side, the field of a parsed row that names its language, if any."""
    if is_multiway(settings, languages):
        return [settings.source_lang_field, TARGET_LANGUAGE_FIELD]
    return [settings.source_lang_field, settings.target_lang_field]


@lru_cache(1 << 12)
def _find_tag_profile(tag: str) -> Profile | None:
    with suppress(UsageError):
        return find_profile(tag.strip(), {}) if tag.strip() else None
    return None


def find_language_index(tag: str, profiles: Sequence[Profile]) -> int:
    """Return the index of the profile that `tag` names, preferably with its script; else -1."""
    if (named := _find_tag_profile(tag)) is None:
        return next((i for i, profile in enumerate(profiles) if tag == profile.code), -1)
    matches = [
        (profile.target_script != named.target_script, index)
        for index, profile in enumerate(profiles)
        if profile.code == named.code
        and len({profile.target_script, named.target_script} - {None}) < 2
    ]
    return min(matches)[1] if matches else -1


def list_field_languages(readers: Iterable[Reader], field_name: str) -> list[str]:
    """Read the inputs, and return the distinct known languages in one field.

    Raises:
        UsageError: No row names a known language in that field.
    """
    tags, field_names = set[str](), dict[str, None]()
    for reader in readers:
        for chunk in reader.iter_chunks(CHUNK_BYTES):
            fields = reader.parse_chunk(chunk).fields
            field_names |= dict.fromkeys(fields.column_names)
            if name := find_name(field_name, fields.column_names):
                tags.update(pc.unique(as_strings(fields[name])).drop_null().to_pylist())
    if not find_name(field_name, field_names):
        advice = suggest_choice(field_name, field_names)
        raise UsageError(f"The input has no language field {field_name!r}. {advice}")
    profiles = filter(None, map(_find_tag_profile, tags))
    names = {"_".join(filter(None, (profile.code, profile.target_script))) for profile in profiles}
    if not names:
        raise UsageError(f"The field {field_name!r} names no known language, such as hau or ha.")
    return sorted(names)


class MultiwayReader(DelegatingReader):
    """Reads a table with a column for each language as one pair for each row and target."""

    def __init__(
        self, reader: Reader, settings: PairReadSettings, languages: LanguageLists
    ) -> None:
        super().__init__(reader, settings)
        self.labels = [profile.label for profile in languages[1]]
        self.field_paths: dict[str, FieldPath] = {}
        for target in languages[1]:
            pair_reader = PairFieldsReader(reader, settings, (languages[0][0], target))
            source_path, target_path = pair_reader.field_paths
            if pair_reader.has_fields and target_path in self.field_paths.values():
                raise UsageError(
                    f"{self.source.name} needs one field for each of {', '.join(self.labels)}, "
                    "named after the language. If each row names its language, give "
                    "--target-lang-field."
                )
            self.field_paths |= {"source": source_path, target.label: target_path}

    def detect_text_fields(self) -> tuple[str, ...]:
        return PAIR_SIDES

    def parse_chunk(self, chunk: Any) -> ParsedRows:
        rows, target_count = self.reader.parse_chunk(chunk), len(self.labels)
        texts, other_fields = extract_sides(rows, self.field_paths)
        row_indices, label_indices = np.divmod(np.arange(rows.count * target_count), target_count)
        targets = pa.concat_arrays([as_json(texts[label]) for label in self.labels])
        labels = pa.array(self.labels, pa.large_string()).take(label_indices)
        fields = {
            "source": combine_chunks(texts["source"]).take(row_indices),
            "target": to_json_column(targets.take(label_indices * rows.count + row_indices)),
            TARGET_LANGUAGE_FIELD: labels,
        }
        for name, column in other_fields.items():
            values = combine_chunks(column).take(row_indices)
            if name.casefold() == "id":
                values = concat_strings(as_text(values), ":", labels)
            fields[f"input_{name}" if name in fields else name] = values
        unreadable = {
            row * target_count + index: line
            for row, line in rows.unreadable.items()
            for index in range(target_count)
        }
        return ParsedRows(pa.table(fields), len(row_indices), unreadable)
