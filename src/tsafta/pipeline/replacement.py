"""Replacing the files of a previous run without losing any that the user wrote or edited."""

import posixpath
from collections.abc import Sequence
from itertools import count
from typing import Any

import msgspec

from tsafta.pipeline.manifest import (
    REPORT,
    FileSignature,
    is_file_unchanged,
    load_signatures,
    read_signatures,
)
from tsafta.runtime.storage import Storage

BACKUP_PREFIX = "backup"


class FileReplacement(msgspec.Struct):
    """One file to add, replace or remove."""

    name: str
    signatures: list[FileSignature]  # of every version of the file that tsafta wrote
    is_staged: bool  # otherwise the file is only removed


class ReplacementPlan(msgspec.Struct):
    """Stored before the first change, since the previous manifest is among the replaced files."""

    report_digest: str  # of the staged run
    backup_directory: str
    files: list[FileReplacement]


def plan_replacement(
    staged: Storage,
    output: Storage,
    report_digest: str,
    previous_report: dict[str, Any] | None,
    interrupted_plan: ReplacementPlan | None,
) -> ReplacementPlan:
    """List the files to add, replace or remove in `output`.

    Args:
        staged: The staging directory of the new run.
        output: The run directory.
        report_digest: Identifies the staged run.
        previous_report: The report of the finished run in `output`, if there is one.
        interrupted_plan: The plan of another run that stopped while it moved its files.
    """
    signatures = load_signatures(output, previous_report) if previous_report else {}
    for file in interrupted_plan.files if interrupted_plan else ():
        signatures.setdefault(file.name, []).extend(file.signatures)
    staged_files = read_signatures(staged)
    for name, signature in staged_files.items():
        signatures.setdefault(name, []).append(signature)
    # The manifest of an appended run also lists the files of its earlier batches.
    retained_names = staged_files.keys() - {REPORT, *staged.list_files()}
    files = [
        FileReplacement(name, signatures[name], name in staged_files)
        for name in sorted(signatures.keys() - retained_names)
    ]
    directories = (f"{BACKUP_PREFIX}-{index}" for index in count(1))
    backup_directory = next(name for name in directories if not output.exists(name))
    return ReplacementPlan(report_digest, backup_directory, files)


def remove_report(output: Storage, plan: ReplacementPlan) -> None:
    """Mark `output` as holding no finished run."""
    report = next(file for file in plan.files if file.name == REPORT)
    _move_changed_file_to_backup(output, plan.backup_directory, report)
    output.delete(REPORT)


def back_up_report(output: Storage, plan: ReplacementPlan) -> None:
    """Copy the report to the backup directory if it was edited, and leave it in place."""
    report = next(file for file in plan.files if file.name == REPORT)
    if not is_file_unchanged(output, REPORT, report.signatures):
        output.write(f"{plan.backup_directory}/{REPORT}", output.read(REPORT))


def replace_files(
    staged: Storage,
    output: Storage,
    backup_directory: str,
    _: int,
    files: Sequence[FileReplacement],
) -> None:
    """Apply the entries `files` of a plan. This is a `Stage` task, and is idempotent."""
    for file in files:
        if not file.is_staged:
            _move_changed_file_to_backup(output, backup_directory, file)
            output.delete(file.name)
        elif staged.exists(file.name):  # or it was moved before an interruption
            _move_changed_file_to_backup(output, backup_directory, file)
            staged.move(file.name, output.get_path(file.name))


def _move_changed_file_to_backup(
    output: Storage, backup_directory: str, file: FileReplacement
) -> None:
    if output.exists(file.name) and not is_file_unchanged(output, file.name, file.signatures):
        backup_name = f"{backup_directory}/{file.name}"
        output.make_directory(posixpath.dirname(backup_name))
        output.move(file.name, output.get_path(backup_name))
