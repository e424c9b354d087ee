"""The run directory: what it may contain before a run, and how a finished run replaces that.

All work files are in a hidden subdirectory. `report.json` is moved out of it last, so a directory
that has one holds a complete run. `--append` leaves the previous report in place until then.
"""

import hashlib
import logging
import posixpath
import re
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from tsafta.core.task_context import STAGING_DIRECTORY
from tsafta.errors import UsageError
from tsafta.io.sources.remote import redact_url
from tsafta.pipeline.manifest import MANIFEST, REPORT, build_manifest, load_signatures
from tsafta.pipeline.output import OUTPUT_PARTITIONS, SENTENCES_DIRECTORY
from tsafta.pipeline.replacement import (
    ReplacementPlan,
    back_up_report,
    plan_replacement,
    remove_report,
    replace_files,
)
from tsafta.pipeline.reuse import MOVED_DIRECTORY
from tsafta.pipeline.score_cache import CACHE_DIRECTORY
from tsafta.runtime.lock import LOCK_FILE, LockHeldError, lock_directory
from tsafta.runtime.scheduler import MARKER_DIRECTORY, Scheduler
from tsafta.runtime.stage import Stage
from tsafta.runtime.storage import Storage

WORK_DIRECTORY = ".tsafta"
START_FILE = "start"
REPLACEMENT_PLAN = "replacement-plan.json"
# The top-level files and directories that any job may write, besides `OUTPUT_PARTITIONS`.
RUN_FILES = (
    REPORT,
    "report.html",
    "review.json",
    "README.md",
    "lexicon.tsv",
    "sample.jsonl",
    "applied-labels.jsonl",
)
SPLIT_NAMES = ("train", "dev", "test")
# File managers create these in any directory that they display.
FILE_MANAGER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
MAX_FILES_PER_TASK = 256
MAX_NAMES_IN_WARNING = 5

logger = logging.getLogger("tsafta")


class RunStart(msgspec.Struct):
    """Identifies an unfinished run, and records when it first started."""

    fingerprint: str  # of the input and the settings
    time: float


class RunDirectory:
    """The directory that `--out` names.

    Attributes:
        url: Its URL without credentials, for messages.
        partitions: The subdirectories that receive records.
        appends: Whether the run adds to the finished run in the directory.
        storage: Its files.
        work: The work directory inside it.
    """

    def __init__(
        self, url: str, partitions: tuple[str, ...] = OUTPUT_PARTITIONS, appends: bool = False
    ) -> None:
        _check_protocol(url)
        self.url, self.partitions, self.appends = redact_url(url), partitions, appends
        self.storage = Storage.from_url(url)
        self.work = replace(
            self.storage / WORK_DIRECTORY,
            checksummed_root=self.storage.get_path(f"{WORK_DIRECTORY}/{STAGING_DIRECTORY}"),
        )

    def is_output_path(self, url: str) -> bool:
        """Return whether a run would replace or delete the file at `url`."""
        paths, root = [Storage.from_url(url).root], self.storage.root
        if self.storage.is_local:
            path, root = Path(paths[0]), Path(root).resolve().as_posix()
            # If the file is a symbolic link, both the link and its target count.
            paths = [path.resolve().as_posix(), (path.parent.resolve() / path.name).as_posix()]
        names = (
            WORK_DIRECTORY,
            CACHE_DIRECTORY,
            MOVED_DIRECTORY,
            *OUTPUT_PARTITIONS,
            SENTENCES_DIRECTORY,
            *SPLIT_NAMES,
            *RUN_FILES,
        )
        prefixes = tuple(f"{root}/{name}/" for name in names)
        return any(f"{path}/".startswith(prefixes) for path in paths)

    @contextmanager
    def acquire_lock(
        self, fingerprint: str, overwrite: bool, is_shared: bool = False
    ) -> Iterator[float]:
        """Lock the directory, and start a run or resume an unfinished one.

        Args:
            fingerprint: Identifies the input and the settings. A run resumes only if it matches.
            overwrite: Whether a different run in the directory may be replaced.
            is_shared: Workers may run as other users, as on a cluster with a shared disk.

        Yields:
            The time at which the run first started, in seconds since the epoch.

        Raises:
            UsageError: The directory is locked, is not writable or holds other files.
        """
        filesystem, root = self.storage.filesystem, self.storage.root
        self.storage.check_access(f"--out {self.url}", needs_delete=True)
        if filesystem.isfile(root):
            raise UsageError(f"--out must name a directory, and {self.url} is a file.")
        overwrite = overwrite or self.appends  # an unfinished run holds only work files
        existed = filesystem.isdir(root)
        self._check_symbolic_links()
        self._check_contents(overwrite)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock_directory(self.work))
            except LockHeldError:
                raise UsageError(f"Another run is writing to {self.url}.") from None
            except OSError as error:
                raise UsageError(f"Cannot write to {self.url}: {error}") from None
            if self.storage.is_local:
                _set_private_mode(Path(self.work.root), is_shared)
            start, is_resumed = self._start_or_resume(fingerprint, overwrite)
            try:
                yield start.time
            except BaseException as error:
                if (
                    isinstance(error, UsageError) and not is_resumed
                ):  # a resumed run would fail again
                    self._clear_work_directory()
                else:
                    logger.info("The run is not finished. The same command resumes it.")
                raise
            finally:
                if not self.work.exists(START_FILE):
                    stack.close()
                    self.storage.delete(WORK_DIRECTORY)
                    if not existed and filesystem.isdir(root) and not self.storage.list_sizes():
                        filesystem.rmdir(root)

    @property
    def is_staged(self) -> bool:
        """Whether all output is staged, so that only `publish` remains."""
        return self.work.exists(f"{STAGING_DIRECTORY}/{REPORT}")

    def finish_published_run(self) -> dict[str, Any] | None:
        """If the run stopped after it had moved its report, clean up and return that report."""
        if not (self.work.exists(REPLACEMENT_PLAN) and self.storage.exists(REPORT)):
            return None
        plan = msgspec.json.decode(self.work.read(REPLACEMENT_PLAN), type=ReplacementPlan)
        if plan.report_digest != hashlib.sha256(self.storage.read(REPORT)).hexdigest():
            return None
        self._remove_work_files()
        return self.read_report()

    def stage_report(self, report: dict[str, Any]) -> None:
        """Add the manifest and the report to the staged files.

        Raises:
            UsageError: The run read no record, and would replace one that did.
        """
        if not _count_readable_records(report) and _count_readable_records(self.read_report()):
            raise UsageError(
                f"The input holds no readable record, so --overwrite left the run in {self.url} "
                "unchanged. Check the input, or give --out another directory."
            )
        staged = self.work / STAGING_DIRECTORY
        retained = {}
        if self.appends and (previous := self.read_report()):
            signatures = load_signatures(self.storage, previous)
            names = signatures.keys() & set(previous["files"]) - {MANIFEST}
            retained = {name: signatures[name] for name in sorted(names)}
        report["files"] = sorted({*staged.list_files(), *retained, MANIFEST})
        content = msgspec.json.format(msgspec.json.encode(report)) + b"\n"
        staged.write(MANIFEST, msgspec.json.encode(build_manifest(staged, content, retained)))
        staged.write(REPORT, content)

    def publish(self, scheduler: Scheduler) -> dict[str, Any]:
        """Replace any previous run by the staged one, and return its report. Idempotent."""
        staged = self.work / STAGING_DIRECTORY
        content = staged.read(REPORT)
        report = msgspec.json.decode(content)
        plan = self._load_replacement_plan(hashlib.sha256(content).hexdigest())
        (back_up_report if self.appends else remove_report)(self.storage, plan)
        for directory in {*self.partitions, *map(posixpath.dirname, report["files"])}:
            self.storage.make_directory(directory)
        # An object store moves a file by copying it, so the moves run as parallel tasks.
        files = [file for file in plan.files if file.name != REPORT]
        starts = range(0, len(files), MAX_FILES_PER_TASK)
        groups = [files[start : start + MAX_FILES_PER_TASK] for start in starts]
        task = partial(replace_files, staged, self.storage, plan.backup_directory)
        scheduler.run_stage(Stage("publish", "Finishing", task, groups))
        emptied = {posixpath.dirname(file.name) for file in plan.files if not file.is_staged}
        for directory in (MOVED_DIRECTORY, *(name for name in emptied if "/" in name)):
            if not (self.storage / directory).list_sizes():
                self.storage.delete(directory)
        # Delete the unmasked text before the report marks the run as finished.
        self._clear_work_directory(keep=(STAGING_DIRECTORY, START_FILE, REPLACEMENT_PLAN))
        self._warn_about_user_files(plan, report["files"])
        staged.move(REPORT, self.storage.get_path(REPORT))
        self._remove_work_files()
        return report

    def _remove_work_files(self) -> None:
        # As long as the run can be resumed, its plan must show that it was published.
        self.work.delete(START_FILE)
        self._clear_work_directory()

    def _load_replacement_plan(self, report_digest: str) -> ReplacementPlan:
        plan = None
        if self.work.exists(REPLACEMENT_PLAN):
            plan = msgspec.json.decode(self.work.read(REPLACEMENT_PLAN), type=ReplacementPlan)
        if plan is None or plan.report_digest != report_digest:
            staged, previous_report = self.work / STAGING_DIRECTORY, self.read_report()
            plan = plan_replacement(staged, self.storage, report_digest, previous_report, plan)
            self.work.write(REPLACEMENT_PLAN, msgspec.json.encode(plan))
        return plan

    def _warn_about_user_files(self, plan: ReplacementPlan, run_files: list[str]) -> None:
        if backups := (self.storage / plan.backup_directory).list_files():
            logger.warning(
                "Moved files that you may have written or edited to %s: %s.",
                posixpath.join(self.url, plan.backup_directory),
                _format_names(backups),
            )
        names = {
            f"{partition}/{name}"
            for partition in self.partitions
            for name in (self.storage / partition).list_files()
        }
        names -= {*run_files, *(file.name for file in plan.files)}
        if user_files := sorted(
            name for name in names if posixpath.basename(name) not in FILE_MANAGER_FILES
        ):
            logger.warning(
                "%s also holds files that this run did not write: %s. "
                "A program that loads a whole directory will read them too.",
                self.url,
                _format_names(user_files),
            )

    def _check_symbolic_links(self) -> None:
        if not self.storage.is_local:
            return
        root = Path(self.storage.root)
        names = (WORK_DIRECTORY, CACHE_DIRECTORY, MOVED_DIRECTORY, *self.partitions)
        entries = (path for name in ("kept", CACHE_DIRECTORY) for path in root.glob(f"{name}/*"))
        for path in (*(root / name for name in names), *filter(Path.is_dir, entries)):
            if path.is_symlink():
                raise UsageError(
                    f"{path} is a symbolic link to {path.readlink()}, and the run would replace "
                    "files there. Remove the link, or give --out another directory."
                )

    def _check_contents(self, overwrite: bool) -> None:
        names = self.storage.list_sizes().keys() - FILE_MANAGER_FILES - {WORK_DIRECTORY}
        if not names or self.work.exists(START_FILE):
            return
        if self.read_report():
            if not overwrite:
                raise UsageError(f"{self.url} holds a finished run. --overwrite replaces it.")
        elif not overwrite or names & {*self.partitions, *RUN_FILES}:
            raise UsageError(
                f"{self.url} holds files that are not a run of tsafta, such as {min(names)}. "
                "Give --out an empty or a new directory."
            )

    def read_report(self) -> dict[str, Any] | None:
        """Return the report of the finished run in the directory, if there is one."""
        with suppress(FileNotFoundError, IsADirectoryError, ValueError):
            report = msgspec.json.decode(self.storage.read(REPORT), type=dict)
            if report.keys() >= {"tsafta", "started", "seconds", "read", "reasons", "files"}:
                return report
        return None

    def _start_or_resume(self, fingerprint: str, overwrite: bool) -> tuple[RunStart, bool]:
        if self.work.exists(START_FILE):
            start = msgspec.json.decode(self.work.read(START_FILE), type=RunStart)
            if start.fingerprint == fingerprint:
                logger.info("Resuming the unfinished run in %s.", self.url)
                return start, True
            if not overwrite:
                raise UsageError(
                    f"{self.url} holds an unfinished run of other input or settings. "
                    "Repeat its command to resume it, or add --overwrite to restart it."
                )
        self.finish_published_run()  # its plan is obsolete
        self._clear_work_directory(keep=(REPLACEMENT_PLAN,))
        start = RunStart(fingerprint, time.time())
        self.work.write(START_FILE, msgspec.json.encode(start))
        return start, False

    def _clear_work_directory(self, keep: tuple[str, ...] = ()) -> None:
        # Delete the completion markers first, so that none refers to a deleted file.
        for name in sorted(self.work.list_sizes(), key=lambda name: name != MARKER_DIRECTORY):
            if name not in (LOCK_FILE, *keep):
                self.work.delete(name)


def _check_protocol(url: str) -> None:
    if re.search(r"(^|::)hf://", url):
        raise UsageError(
            f"--out cannot be {redact_url(url)}: the work files hold unmasked text, and would "
            "stay in the repository's history. Write to a local directory, then run tsafta publish."
        )
    if re.search(r"(^|::)https?://", url):
        raise UsageError(
            f"--out cannot be {redact_url(url)}: HTTP is read-only. "
            "Give a local directory or an object store, such as s3://bucket/corpus."
        )


def _set_private_mode(work_directory: Path, is_shared: bool) -> None:
    """Deny other users access. Files keep the modes of the umask, which they need as output.

    With `is_shared`, users who may write to the directory keep their access.
    """
    mode = stat.S_IMODE(work_directory.stat().st_mode)
    for write_bit, all_bits in ((stat.S_IWGRP, stat.S_IRWXG), (stat.S_IWOTH, stat.S_IRWXO)):
        if not (is_shared and mode & write_bit):
            mode &= ~all_bits
    with suppress(PermissionError):  # FAT and some network mounts have no modes
        work_directory.chmod(mode)


def _count_readable_records(report: dict[str, Any] | None) -> int:
    return report["read"] - report["reasons"].get("unreadable", 0) if report else 0


def _format_names(names: list[str]) -> str:
    omitted_count = len(names) - MAX_NAMES_IN_WARNING
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(names[:MAX_NAMES_IN_WARNING]) + suffix
