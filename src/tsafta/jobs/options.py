"""Converting the keyword arguments of a command's function to settings."""

import os
from typing import Any

from tsafta.config.loader import (
    Assignments,
    SettingsDict,
    merge_settings,
    parse_assignments,
    read_config,
    validate_settings,
)
from tsafta.io.reader import ReadSettings

PathLike = str | os.PathLike[str]


def collect_overrides(
    config: PathLike | None, assignments: Assignments | None, options: dict[str, Any]
) -> SettingsDict:
    """Merge the three sources of a user's settings.

    Args:
        config: A settings file. It has the lowest priority.
        assignments: The values of `--set`. They have the highest priority.
        options: The values of the other options, by `section.key`. Empty ones are ignored.
    """
    options = {name: value for name, value in options.items() if value not in (None, [], ())}
    from_file = read_config(config) if config else {}
    return merge_settings(
        [from_file, parse_assignments(options), parse_assignments(assignments or ())]
    )


def build_read_settings(options: dict[str, Any]) -> ReadSettings:
    """Validate the options of a command whose only settings are the `read` section.

    Raises:
        UsageError: An option is unknown or has an invalid value.
    """
    overrides = {name: value for name, value in options.items() if value is not None}
    return validate_settings({"read": ReadSettings}, {"read": overrides})["read"]


def to_string_list(values: Any) -> list[str]:
    """Normalize the value of a repeatable option: None, one string or path, or several."""
    items = [values] if isinstance(values, str | os.PathLike) else values or ()
    return [os.fspath(item) for item in items]
