"""`--append`: the settings, files and text fields that a new batch takes from a finished run."""

import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from tsafta.config.loader import SettingsDict, merge_settings, validate_section
from tsafta.core.context import RunContext
from tsafta.core.task_context import STAGING_DIRECTORY
from tsafta.errors import UsageError
from tsafta.io.json.document import JsonDocumentReader
from tsafta.io.json.lines_reader import JsonLinesReader
from tsafta.io.kinds import detect_text_fields
from tsafta.io.reader import Reader
from tsafta.io.text_field import TextFields
from tsafta.io.turn_fields import TurnFields
from tsafta.jobs.job import Job
from tsafta.jobs.options import to_string_list
from tsafta.languages.profile import find_profile
from tsafta.pipeline.earlier_batches import EarlierBatches
from tsafta.pipeline.part_files import find_part_source, list_part_files
from tsafta.pipeline.planner import Pipeline
from tsafta.pipeline.run_directory import RunDirectory
from tsafta.pipeline.runner import RunTotals, run_pipeline
from tsafta.pipeline.shards import Shard, ShardPlan, plan_shards
from tsafta.redaction import REDACTED
from tsafta.report.batch_examples import merge_examples
from tsafta.report.batches import merge_reports
from tsafta.report.summary import FORMAT_VERSION
from tsafta.runtime.scheduler import Scheduler
from tsafta.steps.labels.steps import Labels
from tsafta.text.masks import MASK_PATTERN

# These apply to one call. A batch does not inherit them.
CALL_SETTINGS = {
    "run.workers",
    "run.engine",
    "run.address",
    "run.reuse",
    "labels.files",
    "read.limit",
}
# These describe the inputs, as do the other `read` settings. A batch inherits and may change them.
INPUT_SETTINGS = {"run.shard_bytes", "sources.manifest"}
LANGUAGE_SETTINGS = {"run.lang", "run.source_lang", "run.target_lang"}


@dataclass(frozen=True)
class BaseRun:
    """The finished run in `directory`, to which `job` appends."""

    job: Job
    directory: RunDirectory
    report: dict[str, Any]

    @classmethod
    def load(cls, job: Job, directory: RunDirectory, overwrite: bool) -> "BaseRun":
        """Read the report of the run.

        Raises:
            UsageError: There is no finished run of `job`, or `overwrite` is set.
        """
        url = directory.url
        if overwrite:
            raise UsageError("--append adds to a run and --overwrite replaces it. Choose one.")
        directory.storage.check_access(f"--out {url}")
        if not (report := directory.read_report()):
            raise UsageError(f"--append needs a finished run in --out, and {url} holds none.")
        if report["format_version"] > FORMAT_VERSION:
            raise UsageError(f"Cannot append to {url}: a newer tsafta wrote it. Upgrade tsafta.")
        if report["job"] != job.name:
            raise UsageError(
                f"Cannot append to {url}: it is a run of {report['job']}, not {job.name}."
            )
        return cls(job, directory, report)

    def inherit_settings(self, overrides: SettingsDict, label_files: list[str]) -> SettingsDict:
        """Return the run's settings, with those of `overrides` that a batch may change.

        Args:
            overrides: The user's settings.
            label_files: The labels that the run applied. The user's labels come after them.

        Raises:
            UsageError: `overrides` changes another setting, or lacks one that the report masks.
        """
        stored, sections = self.report["settings"], self.job.sections
        if overrides.get("run", {}).get("reuse"):
            raise self._build_error("--reuse needs the same input, and --append adds other input")
        self._check_user_steps()
        inherited = {
            name: {
                key: value
                for key, value in values.items()
                if name == "profile" or key in sections[name].__struct_fields__
                if f"{name}.{key}" not in CALL_SETTINGS
            }
            for name, values in stored.items()
        }
        # A step that a later release has added did not run on the earlier batches.
        added_steps = [name for name in sections if name not in (*stored, Labels.name)]
        inherited["run"]["skip"] = [*inherited["run"]["skip"], *added_steps]
        merged = merge_settings([inherited, overrides])
        for name, values in merged.items():
            for key, value in values.items():
                if key in overrides.get(name, {}):
                    values[key] = self._choose_value(name, key, value, inherited)
                elif _is_masked(value):
                    raise self._build_error(
                        f"its report masks {name}.{key}. Give that setting again"
                    )
        label_files = [*label_files, *to_string_list(merged.get(Labels.name, {}).get("files"))]
        return merge_settings(
            [merged, {Labels.name: {"files": label_files}} if label_files else {}]
        )

    def check_unchanged(self) -> None:
        """Call it under the lock. Raises `UsageError` if another run has replaced the report."""
        if self.directory.read_report() != self.report:
            raise self._build_error("another run has just changed it. Repeat the command")

    def process_batch(
        self,
        pipeline: Pipeline,
        readers: Iterable[Reader],
        context: RunContext,
        scheduler: Scheduler,
    ) -> tuple[ShardPlan, RunTotals]:
        """Take the new inputs through `pipeline`, and stage their records.

        Raises:
            UsageError: The input has no readable record or is of another kind, or a file of kept
                records is missing.
        """
        settings = context.settings
        plan = plan_shards(readers, settings["run"].shard_bytes, settings["read"].limit, scheduler)
        if plan.shards:
            earlier, shards = self._open_batches(plan.shards, context)
            writer, output_type = self.job.open_writer(settings), self.job.output_type
            totals = run_pipeline(pipeline, shards, writer, scheduler, output_type, earlier=earlier)
            if totals.file_record_counts.total() > totals.reasons["unreadable"]:
                return plan, totals
        raise self._build_error("the input holds no readable record. Check the input")

    def merge_batch(self, batch_report: dict[str, Any], pipeline: Pipeline) -> dict[str, Any]:
        """Add the run's examples to those of the batch, and return the report of all batches."""
        storage, work = self.directory.storage, self.directory.work
        merge_examples(storage, self.report, batch_report, work, pipeline.collectors)
        return merge_reports(self.report, batch_report, storage, work / STAGING_DIRECTORY)

    def _open_batches(
        self, shards: list[Shard], context: RunContext
    ) -> tuple[EarlierBatches, list[Shard]]:
        """Return the run's records, and `shards` with their texts in the run's text fields."""
        storage, names = self.directory.storage, self.report["files"]
        existing_names = set(storage.list_files())
        kept_files = list_part_files(names, "kept")
        if missing_names := sorted(set(kept_files) - existing_names):
            raise self._build_error(f"{missing_names[0]} is missing. Restore that file")
        removed_files = [n for n in list_part_files(names, "removed") if n in existing_names]
        fields = shards[0][0].output_fields or shards[0][0].text_fields
        if kept_files:
            fields = self._detect_text_fields(kept_files[0], context) or fields
        for split in (split for shard in shards for split in shard):
            if isinstance(split.text_fields, TurnFields) != isinstance(fields, TurnFields):
                raise self._build_error(
                    f"its texts are in {', '.join(fields)}, and {split.reader.source.name} has "
                    f"another kind of text, in {', '.join(split.text_fields)}. Use another --out"
                )
        if not isinstance(fields, TurnFields):
            shards = [[replace(split, output_fields=fields) for split in s] for s in shards]
        return EarlierBatches(storage, self.report, kept_files, removed_files, fields), shards

    def _detect_text_fields(self, name: str, context: RunContext) -> TextFields | None:
        """Return None if the fields that the run has added make the text field ambiguous."""
        read_type, stored = self.job.read_settings, self.report["settings"]["read"]
        values = {key: stored[key] for key in stored.keys() & set(read_type.__struct_fields__)}
        read = validate_section("read", read_type, values | {"table": None, "encoding": None})
        sources = [find_part_source(self.directory.storage, name)]
        settings = {**context.settings, "read": read}
        with suppress(UsageError):
            readers = self.job.open_readers(sources, settings, context.target_languages)
            # A file of one record can look like a JSON document, whose records are in a list.
            if isinstance(reader := next(iter(readers)), JsonDocumentReader):
                reader = JsonLinesReader(sources[0], read)
            return detect_text_fields(reader)
        return None

    def _check_user_steps(self) -> None:
        stored = self.report["settings"]
        if missing := sorted(stored.keys() - {"profile", *self.job.sections}):
            raise self._build_error(f"it ran your step {missing[0]}. Give its file to --step again")
        for step in (step for module in self.job.user_modules for step in module.list_steps()):
            if step.name not in stored:
                raise self._build_error(f"it did not run the step {step.name}. Omit that --step")

    def _choose_value(self, name: str, key: str, value: Any, inherited: SettingsDict) -> Any:
        """Return the value to use for a setting that the user has given."""
        setting, section_type = f"{name}.{key}", self.job.sections.get(name)
        if name == "read" or setting in CALL_SETTINGS | INPUT_SETTINGS:
            return value
        given, stored = value, inherited.get(name, {}).get(key)
        if section_type:
            given = getattr(validate_section(name, section_type, {key: value}), key)
            stored = inherited.get(name, {}).get(key, getattr(section_type(), key))
        elif name != "profile":
            return value  # `validate_settings` reports the unknown section
        given, stored = msgspec.json.decode(msgspec.json.encode([given, stored]))
        if _is_masked(stored) or _normalize_paths(given, stored) == stored:
            return value
        if setting == "run.skip" and set(given) <= set(stored):
            return stored
        if setting == "run.only" and {*given, Labels.name} == {*stored, Labels.name}:
            return stored
        if setting in LANGUAGE_SETTINGS:
            profile = inherited.get("profile", {})
            if _find_codes(given, profile) == _find_codes(stored, profile):
                return stored
        raise self._build_error(
            f"{setting} was {stored!r} and is now {given!r}. Omit the setting, or clean all "
            "inputs again in a new --out"
        )

    def _build_error(self, cause: str) -> UsageError:
        return UsageError(f"Cannot append to {self.directory.url}: {cause}.")


def _is_masked(value: Any) -> bool:
    return REDACTED in str(value) or MASK_PATTERN.search(str(value)) is not None


def _normalize_paths(given: Any, stored: Any) -> Any:
    """Replace each existing path by the stored one of the same file name: files may have moved."""
    if isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored):
        return list(map(_normalize_paths, given, stored))
    # Unlike `Path.exists`, this accepts any string, such as a keyword that exceeds NAME_MAX.
    is_path = isinstance(given, str) and os.path.exists(given)  # noqa: PTH110
    return (
        stored
        if is_path and posixpath.basename(given) == posixpath.basename(str(stored))
        else given
    )


def _find_codes(names: str | list[str] | None, user_profile: dict[str, Any]) -> set[str]:
    names = [names] if isinstance(names, str) else names or []
    return {name if name == "auto" else find_profile(name, user_profile).code for name in names}
