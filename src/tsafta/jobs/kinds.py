"""Chooses the kind of a run from its inputs, and adds the defaults of that kind to its settings."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from tsafta.config.loader import SettingsDict, merge_settings, validate_section
from tsafta.core.collector import Summary
from tsafta.errors import UsageError
from tsafta.io.kinds import Kind, KindReadSettings, detect_kind, detect_text_fields
from tsafta.io.reader import Reader, ReadSettings
from tsafta.io.text_field import NoTextError
from tsafta.io.turn_fields import TurnFields
from tsafta.jobs.job import Job

MAX_SAMPLED_INPUTS = 16


class KindChoice(NamedTuple):
    """The kind of a run, and the names of the kinds of all sampled inputs."""

    kind: Kind
    input_kinds: list[str]

    def build_summary(self) -> Summary:
        """Return the `kind` section of the report."""
        warning = (
            f"The inputs are of several kinds ({', '.join(self.input_kinds)}), and all got the "
            f"defaults of {self.kind.name}. Clean each kind in its own run, or choose with --kind."
        )
        section = {"name": self.kind.name, "reason": self.kind.reason}
        return Summary(section, [warning] if len(self.input_kinds) > 1 else [])

    def select_read_settings(self, settings: ReadSettings) -> ReadSettings:
        """Return the settings that `--reuse` compares. Only `chat` changes which text is read."""
        if self.kind.name == "chat":
            return settings
        return ReadSettings(
            **{name: getattr(settings, name) for name in ReadSettings.__struct_fields__}
        )


def expand_text_fields(job: Job, overrides: SettingsDict) -> SettingsDict:
    """Convert a list in `read.text_field` to its first name and `read.extra_text_fields`.

    Raises:
        UsageError: There are several names, but `job` reads one text field.
    """
    names = overrides.get("read", {}).get("text_field")
    if not isinstance(names, list | tuple):
        return overrides
    read = {"text_field": names[0] if names else None, "extra_text_fields": list(names[1:])}
    if not issubclass(job.read_settings, KindReadSettings) and read.pop("extra_text_fields"):
        raise UsageError(f"{job.name} takes one --text-field, got {len(names)}: {names}.")
    return merge_settings([overrides, {"read": read}])


def choose_kind(
    readers: Iterable[Reader], settings: KindReadSettings
) -> tuple[Iterable[Reader], KindChoice]:
    """Choose `chat` if any input is one, and otherwise the kind with the most sampled bytes.

    Returns:
        A replacement for `readers`, which this function consumes, and the choice.

    Raises:
        UsageError: The text field of an input is missing or ambiguous.
    """
    remaining: Iterator[Reader] = iter(readers)
    # With a limit, no input after the one that reaches it may be opened.
    opened = list(islice(remaining, 1 if settings.limit else None))
    kinds: dict[str, Kind] = {}
    sizes: Counter[str] = Counter()
    stride = max(1, math.ceil(len(opened) / MAX_SAMPLED_INPUTS))
    for index, reader in enumerate(opened):
        with suppress(NoTextError):
            if isinstance(detect_text_fields(reader), TurnFields) or index % stride == 0:
                kind = detect_kind(reader, settings)
                kinds[kind.reason] = kind
                sizes[kind.reason] += reader.source.size
    default = Kind("document", "the input has no text", {})
    kind = max(kinds.values(), key=lambda k: (k.name == "chat", sizes[k.reason]), default=default)
    return chain(opened, remaining), KindChoice(kind, sorted({k.name for k in kinds.values()}))


def add_kind_defaults(job: Job, kind: Kind, overrides: SettingsDict) -> SettingsDict:
    """Return `overrides` on top of the defaults of `kind`."""
    run = validate_section("run", job.run_settings, overrides.get("run", {}))
    skip = [*run.skip, *(name for name in kind.skipped_steps if name not in (*run.only, *run.skip))]
    return merge_settings([kind.defaults, overrides, {"run": {"skip": skip}}])
