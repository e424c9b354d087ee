"""`Job`: the steps, settings, readers and writer of one command."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from tsafta.config.loader import SettingsDict
from tsafta.config.settings import Settings, about
from tsafta.core.catalog import READ_STEP, build_catalog
from tsafta.core.collector import Collector
from tsafta.core.context import RunContext, TargetLanguages
from tsafta.core.rules import Action
from tsafta.core.step import Step
from tsafta.errors import UsageError, suggest_choice
from tsafta.io.reader import Reader, ReadSettings
from tsafta.io.registry import open_reader
from tsafta.io.sources.source import Source
from tsafta.io.writer import OutputSettings, Writer
from tsafta.io.writers import open_writer
from tsafta.pipeline.output import OutputWriter
from tsafta.pipeline.planner import Pipeline
from tsafta.pipeline.user_steps import StepModule, StepSource, load_step_module
from tsafta.report.card.body import CARD, render_card
from tsafta.runtime.executors import DEFAULT_SHARD_BYTES
from tsafta.steps.clean.privacy import Privacy

StepTypes = Sequence[type[Step[Any]]]

# Reason codes that `--flag` cannot override, with the advice for each.
UNFLAGGABLE_CODES = {
    **dict.fromkeys(("unreadable", "missing_text"), "Such a record has no text to keep."),
    **dict.fromkeys(("exact_duplicate", "near_duplicate"), "To keep duplicates, use --skip."),
}


class RunSettings(Settings):
    only: Annotated[tuple[str, ...], about("Run these steps and no others.")] = ()
    skip: Annotated[tuple[str, ...], about("Do not run these steps.")] = ()
    flag: Annotated[tuple[str, ...], about("Keep and flag records that get these codes.")] = ()
    remove: Annotated[tuple[str, ...], about("Remove records that get these flags.")] = ()
    workers: Annotated[int, about("The number of processes; 0 for one per core.", ge=0)] = 0
    engine: Annotated[Literal["local", "spark", "dask"], about("Where tasks run.")] = "local"
    address: Annotated[
        str | None, about("A Spark master or Dask scheduler. Without it, one starts locally.")
    ] = None
    reuse: Annotated[
        str | None, about("A finished run of the same input, whose cached scores are used.")
    ] = None
    shard_bytes: Annotated[int, about("The input size of one task.", ge=1, le=1 << 30)] = (
        DEFAULT_SHARD_BYTES
    )

    def list_languages(self) -> list[Sequence[str]]:
        """Return the names of the languages to keep in each text of a record.

        Raises:
            UsageError: The job needs a language that was not given.
        """
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Job:
    """The definition of a command that runs a pipeline. See `Pipeline` for the lists of steps.

    Attributes:
        user_steps_before: The step before which a user's steps run. None means after `steps`.
        user_modules: The code of a user's steps, which workers load before any task.
        span_patterns: Regular expressions for the protected spans that the job adds.
    """

    name: str
    run_settings: type[RunSettings]
    read_settings: type[ReadSettings] = ReadSettings
    output_settings: type[OutputSettings] = OutputSettings
    read_steps: StepTypes = ()
    steps: StepTypes = ()
    output_steps: StepTypes = ()
    collectors: Sequence[type[Collector]] = ()
    is_exhaustive: bool = False
    output_type: type[OutputWriter] = OutputWriter
    user_steps_before: type[Step[Any]] | None = None
    user_modules: tuple[StepModule, ...] = ()
    span_patterns: tuple[str, ...] = ()

    @property
    def all_steps(self) -> list[type[Step[Any]]]:
        return [*self.read_steps, *self.steps, *self.output_steps]

    @property
    def sections(self) -> dict[str, type[Settings]]:
        """The class of each section of the settings, by name."""
        return {
            "run": self.run_settings,
            "read": self.read_settings,
            **{step.name: step.Settings for step in self.all_steps if not step.is_internal},
            "output": self.output_settings,
        }

    def add_user_steps(self, sources: Iterable[StepSource]) -> "Job":
        """Return this job with more steps.

        Raises:
            UsageError: A step cannot be loaded, or its name is in use.
        """
        modules = tuple(map(load_step_module, sources))
        user_steps = [step for module in modules for step in module.list_steps()]
        used_names = {"profile", *self.sections, *(step.name for step in self.all_steps)}
        used_names |= {collector.name for collector in self.collectors}
        for step in user_steps:
            if step.name in used_names:
                raise UsageError(f"{self.name} already has a step or section named {step.name!r}.")
            used_names.add(step.name)
        steps, next_step = list(self.steps), self.user_steps_before
        index = steps.index(next_step) if next_step else len(steps)
        steps[index:index] = user_steps
        return replace(self, steps=steps, user_modules=modules)

    def complete_overrides(self, overrides: SettingsDict) -> SettingsDict:
        """Return the user's settings, with any that this job derives from them."""
        return overrides

    def open_readers(
        self, sources: Sequence[Source], settings: Mapping[str, Any], languages: TargetLanguages
    ) -> Iterable[Reader]:
        """Return a reader for each input."""
        return (open_reader(source, settings["read"]) for source in sources)

    def open_writer(self, settings: Mapping[str, Any]) -> Writer:
        """Return the writer of the output format."""
        return open_writer(settings["output"])

    def render_pages(self, report: dict[str, Any], context: RunContext) -> dict[str, str]:
        """Return the job's documents for the run directory, by file name."""
        return {CARD: render_card(report, context.profiles)}

    def select_steps(self, context: RunContext) -> RunContext:
        """Return `context` with the steps that `--only` and `--skip` leave, and their catalog.

        Raises:
            UsageError: One of the options names a step or code that the job lacks.
        """
        run = context.settings["run"]
        step_names = [step.name for step in self.all_steps if not step.is_internal]
        for name in (*run.only, *run.skip):
            if name not in (READ_STEP, *step_names):
                raise UsageError(
                    f"{self.name} has no step {name!r}. {suggest_choice(name, step_names)}"
                )
        selected = tuple(name for name in run.only or step_names if name not in run.skip)
        step_types = (step for step in self.all_steps if step.is_internal or step.name in selected)
        return replace(
            context,
            selected_steps=selected,
            catalog=build_catalog(step_types),
            span_patterns=self.span_patterns,
            action_overrides=self._resolve_actions(run),
        )

    def _resolve_actions(self, run: RunSettings) -> dict[str, Action]:
        valid_codes = build_catalog(self.all_steps).reasons
        for code in (*run.flag, *run.remove):
            # A user's step need not declare its codes.
            if code not in valid_codes and not self.user_modules:
                advice = suggest_choice(
                    code, [name for name in valid_codes if name not in UNFLAGGABLE_CODES]
                )
                raise UsageError(f"{self.name} has no reason code {code!r}. {advice}")
            if code in run.flag and code in run.remove:
                raise UsageError(f"{code} is given to both --flag and --remove. Choose one.")
            if code in run.flag and code in UNFLAGGABLE_CODES:
                raise UsageError(f"--flag {code} is not possible. {UNFLAGGABLE_CODES[code]}")
        actions: dict[str, Action] = dict.fromkeys(run.flag, "flag")
        return actions | dict.fromkeys(run.remove, "remove")

    def build_pipeline(self, context: RunContext) -> Pipeline:
        """Construct the selected steps and the collectors, and leave out the disabled ones."""
        read_steps = _create_steps(self.read_steps, context)
        steps = _create_steps(self.steps, context)
        output_steps = _create_steps(self.output_steps, context)
        collectors: list[Collector] = [
            step for step in (*steps, *output_steps) if isinstance(step, Collector)
        ]
        for collector_type in self.collectors:
            if (collector := collector_type(context)).is_enabled:
                collectors.append(collector)
        pipeline = Pipeline(read_steps, steps, output_steps, collectors, self.is_exhaustive)
        privacy = next((step for step in output_steps if isinstance(step, Privacy)), None)
        return replace(pipeline, mask_strings=privacy.mask_strings) if privacy else pipeline


def _create_steps(step_types: StepTypes, context: RunContext) -> list[Step[Any]]:
    steps = (
        step_type(
            Settings() if step_type.is_internal else context.settings[step_type.name], context
        )
        for step_type in step_types
        if step_type.is_internal or step_type.name in context.selected_steps
    )
    return [step for step in steps if step.is_enabled]
