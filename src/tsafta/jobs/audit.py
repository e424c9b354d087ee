"""The steps and settings of `audit`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from tsafta.config.settings import about
from tsafta.core.context import RunContext, TargetLanguages
from tsafta.errors import UsageError
from tsafta.io.pairs.fields import PairReadSettings
from tsafta.io.pairs.language_fields import get_language_fields, list_field_languages
from tsafta.io.pairs.readers import open_multilingual_readers, open_pair_readers, open_table_readers
from tsafta.io.pairs.tsv_writer import PairOutputSettings, TsvWriter
from tsafta.io.reader import Reader
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.source import Source
from tsafta.io.writer import Writer
from tsafta.jobs.job import Job, RunSettings
from tsafta.pipeline.planner import Pipeline
from tsafta.report.card.totals import Totals
from tsafta.report.sampling.collector import ReportSampler
from tsafta.steps.audit.alignment import Alignment
from tsafta.steps.audit.copied_words import CopiedWords
from tsafta.steps.audit.duplicates import PairDuplicates
from tsafta.steps.audit.embeddings import Embeddings
from tsafta.steps.audit.empty import Empty, PairNoise
from tsafta.steps.audit.entities import Entities
from tsafta.steps.audit.language import PairLanguage
from tsafta.steps.audit.language_pairs import AssignLanguages, group_step
from tsafta.steps.audit.leakage import PairLeakage
from tsafta.steps.audit.length import Length
from tsafta.steps.audit.line_files import LineFiles
from tsafta.steps.audit.ranking import Ranking, validate_keep_best
from tsafta.steps.audit.repair import Realign, SwapSides
from tsafta.steps.audit.repetition import Repetition
from tsafta.steps.audit.score import PairScore
from tsafta.steps.audit.taxonomy import Taxonomy
from tsafta.steps.clean.encoding import Encoding
from tsafta.steps.clean.privacy import MarkPersonalKeys, Privacy
from tsafta.steps.labels.steps import MATCH_STEPS, Labels

# These steps assume one language on each side, so they run separately for each language pair.
LANGUAGE_PAIR_STEPS = (
    *(SwapSides, Realign, PairLanguage, Length, Entities, Repetition, CopiedWords),
    *(Alignment, Embeddings, PairScore, PairDuplicates),
)


def find_input_languages(inputs: Any, settings: PairReadSettings, field_name: str) -> str:
    """Return the languages that the rows name in one field, as a value for `--target-lang`.

    Raises:
        UsageError: The input cannot be read twice, or the field names no known language.
    """
    if isinstance(inputs, Iterator) or "-" in (
        inputs if isinstance(inputs, list | tuple) else [str(inputs)]
    ):
        raise UsageError(
            "This input can be read only once, so list its languages: --target-lang hau,yor."
        )
    return ",".join(
        list_field_languages(open_table_readers(find_sources(inputs), settings), field_name)
    )


class AuditRunSettings(RunSettings):
    source_lang: Annotated[str | None, about("In `audit`, the language of the sources.")] = None
    target_lang: Annotated[str | None, about("In `audit`, the language of the targets.")] = None
    repair: Annotated[
        bool, about("In `audit`, exchange swapped sides and realign shifted rows.")
    ] = False

    def list_languages(self) -> list[Sequence[str]]:
        if not (self.source_lang and self.target_lang):
            raise UsageError("Name both languages, such as --source-lang eng --target-lang hau.")
        return [
            list(dict.fromkeys(map(str.strip, names.split(","))))
            for names in (self.source_lang, self.target_lang)
        ]


class AuditJob(Job):
    def open_readers(
        self, sources: Sequence[Source], settings: Mapping[str, Any], languages: TargetLanguages
    ) -> Iterable[Reader]:
        if any(get_language_fields(settings["read"], languages)) or len(languages[0]) > 1:
            return open_multilingual_readers(sources, settings["read"], languages)
        return open_pair_readers(
            sources, settings["read"], (languages[0][0], languages[1][0]), settings["run"].repair
        )

    def select_steps(self, context: RunContext) -> RunContext:
        context = super().select_steps(context)
        validate_keep_best(context)
        return context

    def build_pipeline(self, context: RunContext) -> Pipeline:
        pipeline = super().build_pipeline(context)
        if all(len(profiles) == 1 for profiles in context.target_languages):
            return pipeline
        grouped_steps: dict[object, Any] = {
            step: group_step(step, context)
            for step in pipeline.steps
            if isinstance(step, LANGUAGE_PAIR_STEPS)
        }
        return replace(
            pipeline,
            steps=[grouped_steps.get(step, step) for step in pipeline.steps],
            collectors=[grouped_steps.get(step, step) for step in pipeline.collectors],
        )

    def open_writer(self, settings: Mapping[str, Any]) -> Writer:
        if settings["output"].format in ("tsv", "lines"):
            return TsvWriter(settings["output"])
        if settings["output"].format == "sqlite":
            from tsafta.io.pairs.sqlite_writer import SqliteWriter  # slow to import

            return SqliteWriter(settings["output"])
        return super().open_writer(settings)


AUDIT = AuditJob(
    name="audit",
    steps=(
        *MATCH_STEPS,
        Encoding,
        PairNoise,
        SwapSides,
        Realign,
        PairLanguage,
        Length,
        Entities,
        Repetition,
        CopiedWords,
        Alignment,
        Embeddings,
        PairScore,
        PairLeakage,
        Labels,
        PairDuplicates,
        Ranking,
    ),
    user_steps_before=Ranking,
    run_settings=AuditRunSettings,
    read_settings=PairReadSettings,
    output_settings=PairOutputSettings,
    is_exhaustive=True,
    read_steps=(Empty, AssignLanguages, MarkPersonalKeys),
    output_steps=(Privacy,),
    collectors=(LineFiles, Taxonomy, Totals, ReportSampler),
)
