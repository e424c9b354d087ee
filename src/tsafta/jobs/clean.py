"""The steps and settings of `clean`."""

from collections.abc import Sequence
from typing import Annotated, Any

from tsafta.config.loader import SettingsDict, merge_settings, validate_section
from tsafta.config.settings import about
from tsafta.core.context import RunContext
from tsafta.errors import UsageError
from tsafta.io.kinds import KindReadSettings
from tsafta.jobs.job import Job, RunSettings
from tsafta.pipeline.language_output import LanguageOutputWriter
from tsafta.report.card.body import CARD, render_card
from tsafta.report.card.totals import Totals
from tsafta.report.sampling.collector import ReportSampler
from tsafta.steps.clean.auto_language import AutoLanguage
from tsafta.steps.clean.auto_privacy import AutoPrivacy
from tsafta.steps.clean.boilerplate import Boilerplate
from tsafta.steps.clean.duplicates import ExactDuplicates, NearDuplicates
from tsafta.steps.clean.encoding import Encoding
from tsafta.steps.clean.enrich import Enrich, UnwrapIds
from tsafta.steps.clean.keywords import Keywords
from tsafta.steps.clean.leakage import Leakage
from tsafta.steps.clean.noise import Noise
from tsafta.steps.clean.privacy import MarkPersonalKeys
from tsafta.steps.clean.quality import Quality
from tsafta.steps.clean.sentence_files import SentenceFiles
from tsafta.steps.clean.site_cap import SiteCap
from tsafta.steps.clean.sources import Sources
from tsafta.steps.clean.spam import Spam
from tsafta.steps.clean.spelling import Spelling
from tsafta.steps.clean.toxicity import Toxicity
from tsafta.steps.labels.steps import MATCH_STEPS, Labels

AUTO = "auto"


class CleanRunSettings(RunSettings):
    lang: Annotated[tuple[str, ...], about("The languages to keep, or `auto` for all.")] = ()

    def list_languages(self) -> list[Sequence[str]]:
        if not self.lang:
            raise UsageError("Name the language to keep with --lang, such as --lang hau_Latn.")
        if AUTO not in map(str.lower, self.lang):
            return [self.lang]
        if len(self.lang) > 1:
            raise UsageError(
                f"--lang {','.join(self.lang)}: auto keeps every language, so give it alone. "
                "To sort a list of languages, give --set output.partition_by=language."
            )
        return [()]


class CleanJob(Job):
    def complete_overrides(self, overrides: SettingsDict) -> SettingsDict:
        run = validate_section("run", CleanRunSettings, overrides.get("run", {}))
        if run.list_languages() != [()]:
            return overrides
        return merge_settings([{"output": {"partition_by": "language"}}, overrides])

    def select_steps(self, context: RunContext) -> RunContext:
        context = super().select_steps(context)
        needs_labels = context.is_auto or context.settings["output"].partition_by == "language"
        if needs_labels and AutoLanguage.name not in context.selected_steps:
            option = "--lang auto" if context.is_auto else "output.partition_by=language"
            raise UsageError(f"{option} needs the step language, which --only or --skip omits.")
        return context

    def render_pages(self, report: dict[str, Any], context: RunContext) -> dict[str, str]:
        if not context.is_auto:
            return super().render_pages(report, context)
        labels = report["language"]["kept"]
        profiles = [p for label in labels for p in context.languages.get_profiles(label)]
        return {CARD: render_card(report, profiles)}


CLEAN = CleanJob(
    name="clean",
    steps=(
        *MATCH_STEPS,
        Sources,
        Encoding,
        Noise,
        AutoLanguage,
        Spelling,
        Boilerplate,
        Quality,
        Spam,
        Toxicity,
        Keywords,
        Leakage,
        Labels,
        SiteCap,
        ExactDuplicates,
        NearDuplicates,
    ),
    run_settings=CleanRunSettings,
    output_type=LanguageOutputWriter,
    user_steps_before=ExactDuplicates,
    read_steps=(MarkPersonalKeys, UnwrapIds),
    output_steps=(AutoPrivacy, Enrich),
    collectors=(SentenceFiles, Totals, ReportSampler),
    read_settings=KindReadSettings,
)
