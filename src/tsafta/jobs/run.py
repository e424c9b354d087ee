"""Running a job: from its settings to a finished run directory and its report."""

import logging
import os
import time
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import msgspec

from tsafta.config.loader import SettingsDict, merge_settings, validate_section, validate_settings
from tsafta.core.context import RunContext, TargetLanguages
from tsafta.core.task_context import STAGING_DIRECTORY
from tsafta.errors import UsageError
from tsafta.io.kinds import KindReadSettings
from tsafta.io.reader import Reader
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.remote import redact_url
from tsafta.io.sources.source import Source
from tsafta.jobs.append import BaseRun
from tsafta.jobs.job import Job
from tsafta.jobs.kinds import KindChoice, add_kind_defaults, choose_kind, expand_text_fields
from tsafta.jobs.labels import copy_review_answers, find_applied_labels, inherit_labels
from tsafta.languages.profile import find_profile, get_profile_settings
from tsafta.pipeline.planner import Pipeline
from tsafta.pipeline.reuse import (
    build_run_key,
    compute_digest,
    get_file_stamps,
    load_cache_index,
    open_previous_run,
    save_cache_index,
)
from tsafta.pipeline.run_directory import RunDirectory
from tsafta.pipeline.runner import RunTotals, run_pipeline
from tsafta.pipeline.shards import ShardPlan, plan_shards
from tsafta.report.page import write_staged_pages
from tsafta.report.progress import open_progress_bar
from tsafta.report.review.command import save_invocation
from tsafta.report.summary import build_report
from tsafta.runtime.executors import get_engine_name, open_executor
from tsafta.runtime.process import defer_garbage_collection
from tsafta.runtime.scheduler import Scheduler
from tsafta.runtime.storage import translate_client_errors
from tsafta.version import __version__

log = logging.getLogger("tsafta")

# These change where tasks run, but not the result.
EXECUTION_SETTINGS = ("workers", "engine", "address")


@defer_garbage_collection()
def run_job(
    job: Job,
    inputs: Any,
    out: str | os.PathLike[str],
    overrides: SettingsDict,
    overwrite: bool,
    append: bool = False,
) -> dict[str, Any]:
    """Run a job, or resume its interrupted run.

    Args:
        job: The steps to run.
        inputs: Paths, patterns, URLs or records in memory.
        out: The run directory.
        overrides: The settings from the user's file and options, not yet validated.
        overwrite: Whether to replace a finished run in `out`.
        append: Whether to add `inputs` to the finished run in `out`.

    Returns:
        The report.

    Raises:
        UsageError: The call, a setting or an input is invalid.
        TsaftaError: The run could not finish.
    """
    start_counter = time.perf_counter()
    overrides = expand_text_fields(job, overrides)
    cluster = _pop_cluster(overrides)
    directory = RunDirectory(os.fspath(out), job.output_type.partitions, append)
    base_run = BaseRun.load(job, directory, overwrite) if append else None
    if base_run:
        overrides = base_run.inherit_settings(overrides, find_applied_labels(os.fspath(out)))
    overrides = inherit_labels(job, job.complete_overrides(overrides), os.fspath(out), overwrite)
    user_profile = overrides.pop("profile", {})
    languages, settings = resolve_settings(job, overrides, user_profile)
    sources = find_sources(inputs, directory.storage.root)
    if source := next((source for source in sources if directory.is_output_path(source.url)), None):
        raise UsageError(f"The input {source.url} lies where the run would write. Change --out.")

    run = settings["run"]
    is_distributed = run.engine != "local"
    fingerprint = _compute_fingerprint(job, _describe_settings(settings, user_profile), sources)
    fingerprint += "-append" if append else ""
    with (
        translate_client_errors(),
        directory.acquire_lock(fingerprint, overwrite, is_shared=is_distributed) as start_time,
        closing(open_executor(run.engine, run.workers, cluster or run.address)) as executor,
        open_progress_bar() as progress,
    ):
        if report := directory.finish_published_run():
            return report
        scheduler = Scheduler(executor, directory.work, progress, job.user_modules)
        if not directory.is_staged:
            readers, choice = job.open_readers(sources, settings, languages), None
            if base_run:  # its settings include the defaults of its kind
                base_run.check_unchanged()
            elif isinstance(settings["read"], KindReadSettings):
                readers, choice = choose_kind(readers, settings["read"])
                kind_overrides = add_kind_defaults(job, choice.kind, overrides)
                _, settings = resolve_settings(job, kind_overrides, user_profile)
            effective_settings = _describe_settings(settings, user_profile)
            if is_distributed:
                settings = {name: section.resolve_paths() for name, section in settings.items()}
            file_names = tuple(source.name for source in sources)
            urls = tuple(redact_url(source.url) for source in sources)
            context = RunContext(
                languages, file_names, settings, start_time, urls=urls, user_profile=user_profile
            )
            context = job.select_steps(context)
            pipeline = job.build_pipeline(context)
            if base_run:
                plan, totals = base_run.process_batch(pipeline, readers, context, scheduler)
            else:
                plan, totals = _process_input(job, pipeline, readers, context, scheduler, choice)
                totals.warnings += _warn_of_unused_settings(job, settings, overrides)
            seconds = time.perf_counter() - start_counter
            report = build_report(
                job.name, pipeline, totals, plan, effective_settings, start_time, seconds
            )
            if base_run:
                report = base_run.merge_batch(report, pipeline)
            for name, page in job.render_pages(report, context).items():
                directory.work.write(f"{STAGING_DIRECTORY}/{name}", page.encode())
            save_invocation(
                inputs, len(sources), job.user_modules, effective_settings, directory.work
            )
            write_staged_pages(report, pipeline.collectors, directory.work)
            directory.stage_report(report)
        report = directory.publish(scheduler)
        copy_review_answers(run.reuse, directory.storage)
    for warning in report["warnings"]:
        log.warning(warning)
    return report


def resolve_settings(
    job: Job, overrides: SettingsDict, user_profile: dict[str, Any]
) -> tuple[TargetLanguages, dict[str, Any]]:
    """Return the target languages, and every section of the settings as a validated object."""
    run = validate_section("run", job.run_settings, overrides.get("run", {}))
    languages = tuple(
        tuple(find_profile(name, user_profile) for name in names) for names in run.list_languages()
    )
    # A built-in profile's settings apply only if its language is the only one.
    codes = {profile.code for profiles in languages for profile in profiles}
    defaults = get_profile_settings(codes.pop()) if len(codes) == 1 else {}
    defaults = {name: section for name, section in defaults.items() if name in job.sections}
    return languages, validate_settings(job.sections, merge_settings([defaults, overrides]))


def _describe_settings(settings: dict[str, Any], user_profile: dict[str, Any]) -> dict[str, Any]:
    return msgspec.to_builtins(settings) | ({"profile": user_profile} if user_profile else {})


def _process_input(
    job: Job,
    pipeline: Pipeline,
    readers: Iterable[Reader],
    context: RunContext,
    scheduler: Scheduler,
    choice: KindChoice | None,
) -> tuple[ShardPlan, RunTotals]:
    settings = context.settings
    run, read, writer = settings["run"], settings["read"], job.open_writer(settings)
    cached_read = choice.select_read_settings(read) if choice else read
    run_key = build_run_key(job.name, pipeline.all_steps, cached_read, run.shard_bytes)
    previous_index = run.reuse and load_cache_index(run.reuse, run_key)
    plan = plan_shards(readers, run.shard_bytes, read.limit, scheduler)
    previous_run = None
    if previous_index:
        previous_run = open_previous_run(run.reuse, previous_index, run_key, plan)
    totals = run_pipeline(pipeline, plan.shards, writer, scheduler, job.output_type, previous_run)
    save_cache_index(run_key, plan, totals.pass_count, scheduler.storage / STAGING_DIRECTORY)
    if choice:
        totals.summaries["kind"] = choice.build_summary()
    return plan, totals


def _pop_cluster(overrides: SettingsDict) -> Any:
    """Return a `SparkSession` or Dask `Client` in `run.engine`, and leave its name there."""
    engine = overrides.get("run", {}).get("engine")
    if get_engine_name(engine) is engine:
        return None
    overrides["run"]["engine"] = get_engine_name(engine)
    return engine


def _warn_of_unused_settings(
    job: Job, settings: dict[str, Any], overrides: SettingsDict
) -> list[str]:
    """Return a warning for each configured step that `--only` leaves out."""
    only = settings["run"].only
    return [
        f"--only leaves out the step {step.name}, so its options and settings did nothing."
        for step in job.all_steps
        if only and step.name not in only and step.name in overrides
        if settings[step.name] != step.Settings()
    ]


def _compute_fingerprint(job: Job, settings: dict[str, Any], sources: list[Source]) -> str:
    """Hash everything that determines the result. A run resumes only under the same hash."""
    file_stamps = [get_file_stamps(section) for section in settings.values()]
    inputs = [(source.url, source.size, source.version) for source in sources]
    result_settings = settings | {"run": settings["run"] | dict.fromkeys(EXECUTION_SETTINGS)}
    code_versions = [__version__, *(module.name for module in job.user_modules)]
    return compute_digest(code_versions, job.name, result_settings, file_stamps, inputs)
