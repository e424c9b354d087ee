"""The steps and settings of `mine`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from tsafta.config.loader import SettingsDict
from tsafta.config.settings import about
from tsafta.dialect.varieties import get_variety_label
from tsafta.errors import UsageError
from tsafta.io.writer import OutputSettings
from tsafta.jobs.job import Job, RunSettings
from tsafta.report.card.totals import Totals
from tsafta.report.sampling.collector import ReportSampler, RetainSampledTexts
from tsafta.steps.clean.duplicates import ExactDuplicates, NearDuplicates
from tsafta.steps.clean.encoding import Encoding
from tsafta.steps.clean.enrich import Enrich, UnwrapIds
from tsafta.steps.clean.privacy import MarkPersonalKeys, Privacy
from tsafta.steps.labels.steps import MATCH_STEPS, Labels
from tsafta.steps.mine.corpus import Corpus
from tsafta.steps.mine.dialect import Dialect
from tsafta.steps.mine.noise import SparingNoise
from tsafta.steps.mine.prefilter import Prefilter
from tsafta.steps.mine.spans import Spans


class MineRunSettings(RunSettings):
    dialect: Annotated[str, about("The dialect to find.")] = ""

    def list_languages(self) -> list[Sequence[str]]:
        if not self.dialect:
            raise UsageError("Name the dialect to find with --dialect, such as --dialect ary.")
        return [[self.dialect]]


class MineOutputSettings(OutputSettings):
    removed: Annotated[
        Literal["full", "ids"],
        about("With `ids`, only removed records near the threshold are written with their text."),
    ] = "ids"


class MineJob(Job):
    def complete_overrides(self, overrides: SettingsDict) -> SettingsDict:
        """Add a profile for the variety of a user's model, whose name may be in no standard."""
        name = overrides.get("run", {}).get("dialect")
        if not (name and overrides.get("dialect", {}).get("model")):
            return overrides
        return {"profile": {"code": get_variety_label(str(name)), "aliases": [name]}} | overrides


MINE = MineJob(
    name="mine",
    steps=(
        *MATCH_STEPS,
        Encoding,
        SparingNoise,
        Prefilter,
        Dialect,
        Labels,
        RetainSampledTexts,
        ExactDuplicates,
        NearDuplicates,
    ),
    run_settings=MineRunSettings,
    output_settings=MineOutputSettings,
    user_steps_before=RetainSampledTexts,
    read_steps=(MarkPersonalKeys, UnwrapIds),
    output_steps=(Privacy, Spans, Enrich),
    collectors=(Corpus, Totals, ReportSampler),
)
