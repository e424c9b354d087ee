"""The constants of a run, from which its steps are constructed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tsafta.core.catalog import Catalog
from tsafta.core.record_languages import RecordLanguages
from tsafta.core.rules import Action
from tsafta.languages.profile import Profile
from tsafta.text.characters import Folding

# For each of `Batch.texts`, the profiles of the languages to keep; none to keep all.
TargetLanguages = tuple[tuple[Profile, ...], ...]


@dataclass(frozen=True)
class RunContext:
    """What a step may know about its run.

    Attributes:
        target_languages: The languages to keep in each text of a record.
        file_names: The names of the inputs, as in `Batch.file_names`.
        settings: Every section of the settings, by name.
        start_time: When the run first started, in seconds since the Unix epoch.
        selected_steps: The names of the steps that `--only` and `--skip` leave.
        urls: The absolute path or redacted URL of each input.
        catalog: The rules and codes of the selected steps.
        action_overrides: By reason code, the action that `--flag` or `--remove` sets.
        span_patterns: Regular expressions for the protected spans that the job adds.
        user_profile: The `[profile]` section of the user's settings.
    """

    target_languages: TargetLanguages
    file_names: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    start_time: float = 0.0
    selected_steps: tuple[str, ...] = ()
    urls: tuple[str, ...] = ()
    catalog: Catalog = field(default_factory=Catalog)
    action_overrides: Mapping[str, Action] = field(default_factory=dict)
    span_patterns: tuple[str, ...] = ()
    user_profile: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_auto(self) -> bool:
        """Whether the run keeps every language: `--lang auto`."""
        return self.target_languages == ((),)

    @cached_property
    def languages(self) -> RecordLanguages:
        """The profile and the folding of each record."""
        return RecordLanguages(self.profiles, self.user_profile)

    @property
    def profiles(self) -> tuple[Profile, ...]:
        """The profiles of all target languages."""
        return tuple(profile for profiles in self.target_languages for profile in profiles)

    @property
    def folding(self) -> Folding:
        """The spelling variants that are equal in a record of any target language."""
        return self.languages.shared_folding
