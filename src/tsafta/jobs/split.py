"""The steps and settings of `split`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from tsafta.core.context import RunContext, TargetLanguages
from tsafta.errors import UsageError
from tsafta.io.pairs.detection import TextFieldsReader, open_detected_reader, reject_line_pairs
from tsafta.io.pairs.fields import PairFieldsReader, PairReadSettings
from tsafta.io.pairs.readers import open_pair_readers
from tsafta.io.reader import Reader
from tsafta.io.sources.remote import redact_url
from tsafta.io.sources.source import Source
from tsafta.jobs.audit import AuditRunSettings
from tsafta.jobs.job import Job
from tsafta.languages.profile import Profile, find_profile
from tsafta.report.card.body import CARD
from tsafta.report.card.split import render_split_card
from tsafta.report.card.totals import Totals
from tsafta.steps.split.assignment import Split
from tsafta.steps.split.input_runs import find_input_runs
from tsafta.steps.split.licences import SplitLicences
from tsafta.steps.split.output import SplitOutput


class SplitRunSettings(AuditRunSettings):
    def list_languages(self) -> list[Sequence[str]]:
        return super().list_languages() if self.source_lang or self.target_lang else []


class SplitJob(Job):
    def open_readers(
        self, sources: Sequence[Source], settings: Mapping[str, Any], languages: TargetLanguages
    ) -> Iterable[Reader]:
        files = find_input_runs([redact_url(source.url) for source in sources]).files
        batch_indices = dict(zip(sources, (file.batch_index for file in files), strict=True))
        sources = sorted(sources, key=batch_indices.__getitem__)
        if languages:
            pairs = open_pair_readers(sources, settings["read"], (languages[0][0], languages[1][0]))
            return (
                TextFieldsReader(reader.reader, reader.field_paths)
                if type(reader) is PairFieldsReader
                else reader
                for reader in pairs
            )
        readers = [open_detected_reader(source, settings["read"]) for source in sources]
        if not settings["read"].text_field:
            reject_line_pairs(readers)
        return readers

    def render_pages(self, report: dict[str, Any], context: RunContext) -> dict[str, str]:
        runs = list(find_input_runs(context.urls).reports.values())
        profiles = context.profiles or [profile for run in runs for profile in _list_profiles(run)]
        return {CARD: render_split_card(report, profiles, runs)}


def _list_profiles(report: dict[str, Any]) -> list[Profile]:
    """Return the profiles of the languages that a run kept."""
    run, profiles = report["settings"]["run"], []
    names = [*run.get("lang", ()), *map(run.get, ("source_lang", "target_lang", "dialect"))]
    if "auto" in names:
        names = list(report.get("language", {}).get("kept", ()))
    for name in filter(None, names):
        with suppress(UsageError):  # a label of the user's own model
            profiles.append(find_profile(name, report["settings"].get("profile", {})))
    return profiles


SPLIT = SplitJob(
    name="split",
    steps=(Split,),
    run_settings=SplitRunSettings,
    read_settings=PairReadSettings,
    collectors=(SplitLicences, Totals),
    output_type=SplitOutput,
)
