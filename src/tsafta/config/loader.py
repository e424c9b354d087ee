"""Reading, merging and validating settings."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from tsafta.config.settings import Settings
from tsafta.errors import UsageError, suggest_choice
from tsafta.redaction import REDACTED

SettingsDict = dict[str, dict[str, Any]]  # by section, then by key
# `["quality.min_words=12"]`, `{"quality.min_words": 12}` or `{"quality": {"min_words": 12}}`
Assignments = str | Iterable[str] | Mapping[str, Any]


def read_config(path: str | os.PathLike[str]) -> SettingsDict:
    """Read a TOML file, or the settings in a run's `report.json`.

    Raises:
        UsageError: The file is unreadable, or has a key outside a section.
    """
    try:
        text = Path(path).read_text("utf-8-sig")
        is_report = Path(path).suffix == ".json"
        sections = msgspec.json.decode(text)["settings"] if is_report else tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{path} is not a settings file: {error}") from None
    for name, section in sections.items():
        if not isinstance(section, dict):
            raise UsageError(f"In {path}, {name} must be inside a section, such as [run].")
    return sections


def parse_assignments(assignments: Assignments) -> SettingsDict:
    """Convert the values of `--set`, or a mapping, to sections.

    Raises:
        UsageError: A string has no `=`.
    """
    if isinstance(assignments, Mapping):
        pairs = list(assignments.items())
    else:
        pairs = []
        for assignment in [assignments] if isinstance(assignments, str) else assignments:
            name, separator, value = assignment.partition("=")
            if not separator:
                raise UsageError(f"--set takes SECTION.KEY=VALUE, not {assignment!r}.")
            pairs.append((name.strip(), value.strip()))
    sections: SettingsDict = {}
    for name, value in pairs:
        section, _, key = name.partition(".")
        is_section = not key and isinstance(value, Mapping)
        sections.setdefault(section, {}).update(value if is_section else {key: value})
    return sections


def merge_settings(sources: Iterable[SettingsDict]) -> SettingsDict:
    """Merge settings key by key. A later source overrides an earlier one."""
    merged: SettingsDict = {}
    for sections in sources:
        for name, section in sections.items():
            merged.setdefault(name, {}).update(section)
    return merged


def validate_settings(
    section_types: Mapping[str, type[Settings]], overrides: SettingsDict
) -> dict[str, Any]:
    """Return every section as an instance of its class, with `overrides` applied.

    Raises:
        UsageError: A section or key is unknown, or a value is invalid.
    """
    valid_names = [
        f"{name}.{key}"
        for name, section_type in section_types.items()
        for key in section_type.__struct_fields__
    ]
    for name, values in overrides.items():
        for key in values:
            if (full_name := f"{name}.{key}".rstrip(".")) not in valid_names:
                same_key = [
                    valid for valid in valid_names if valid.partition(".")[2] in (key, name)
                ]
                advice = suggest_choice(full_name, valid_names)
                advice = f"Did you mean {same_key[0]}?" if len(same_key) == 1 else advice
                raise UsageError(f"Unknown setting {full_name}. {advice}")
        if name not in section_types:
            raise UsageError(f"Unknown section [{name}]. {suggest_choice(name, section_types)}")
    return {
        name: validate_section(name, section_type, overrides.get(name, {}))
        for name, section_type in section_types.items()
    }


def validate_section(name: str, section_type: type[Settings], values: Mapping[str, Any]) -> Any:
    """Return one section as an instance of `section_type`. Unknown keys are ignored.

    Raises:
        UsageError: A value is invalid.
    """
    converted = {
        field.name: _convert_value(f"{name}.{field.name}", values[field.name], field.type)
        for field in msgspec.structs.fields(section_type)
        if field.name in values
    }
    try:
        return section_type(**converted)
    except ValueError as error:
        raise UsageError(f"In the settings of {name}: {error}") from None


def _convert_value(name: str, value: Any, value_type: Any) -> Any:
    """Convert to `value_type`. On the command line, a list is one string with commas."""
    if REDACTED in str(value):
        raise UsageError(
            f"{name} is {value!r}: a report omits the credentials and query of a URL. "
            f"Give the full URL again, with its option or with --set {name}=URL."
        )
    members = _flatten_union(inspect.type_info(value_type))
    choices = [str(choice) for member in members for choice in getattr(member, "values", ())]
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str):
        if any(isinstance(member, inspect.CollectionType) for member in members):
            value = [item.strip(" '\"") for item in value.strip("[]").split(",") if item.strip()]
        elif value.lower() in choices:
            value = value.lower()
    try:
        return msgspec.convert(value, value_type, strict=False)
    except msgspec.ValidationError as error:
        advice = f"Choose from: {', '.join(choices)}" if choices else str(error).replace("`", "")
        raise UsageError(f"{name} cannot be {value!r}. {advice}.") from None


def _flatten_union(type_info: inspect.Type) -> list[inspect.Type]:
    if isinstance(type_info, inspect.Metadata):
        return _flatten_union(type_info.type)
    if isinstance(type_info, inspect.UnionType):
        return [leaf for member in type_info.types for leaf in _flatten_union(member)]
    return [type_info]
