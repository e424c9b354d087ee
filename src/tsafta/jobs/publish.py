"""`publish`: upload the card and the kept records of a run or a split to the Hugging Face Hub."""

import hashlib
import logging
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from tsafta.errors import UsageError
from tsafta.hub.history import CommitMetadata
from tsafta.hub.merging import merge_parts, plan_merged_files
from tsafta.hub.upload import (
    DATA_FILE,
    Upload,
    assign_dataset_paths,
    upload_dataset,
    validate_repo_name,
)
from tsafta.io.reader import ReadSettings
from tsafta.jobs.options import PathLike
from tsafta.pipeline.batch_reader import read_batches
from tsafta.pipeline.run_directory import REPORT
from tsafta.provenance.accounting import LicenceAccounting, LicenceCounts
from tsafta.provenance.licences import UNKNOWN, Licence, get_licence, parse_licences
from tsafta.provenance.rights import compute_rights
from tsafta.report.card.body import CARD
from tsafta.report.card.licence import get_licence_summary, replace_licences
from tsafta.report.card.metadata import add_subdirectory_pattern
from tsafta.report.summary import FORMAT_VERSION
from tsafta.steps.split.input_runs import is_masked

RECORD_FILE = re.compile(r"kept/([\w-]+/)?part-\d+\.(jsonl|parquet|csv|tsv)(\.gz|\.zst)?")
RUN_ID_LENGTH = 16  # hexadecimal digits

log = logging.getLogger("tsafta")


def publish(
    folder: PathLike,
    repo: str,
    *,
    public: bool = False,
    license: str | None = None,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Upload the card and the records of a finished run or split as a Hub dataset.

    The token comes from `hf auth login` or `HF_TOKEN`.

    Args:
        folder: The local output directory of `clean`, `audit`, `mine` or `split`.
        repo: The dataset, as `OWNER/NAME`. It is created if it does not exist.
        public: Make the dataset public. By default it is private.
        license: The licence of the records whose licence is unknown.
        dry_run: Validate and list the files, but send no request.

    Returns:
        `url` (None in a dry run), `public`, `files`, `records` and `bytes`.

    Raises:
        UsageError: The run is incomplete, or its licences do not allow `public`. Both are checked
            before the first request.
        TsaftaError: The upload failed.
    """
    validate_repo_name(repo)
    run_directory = Path(folder).expanduser()
    report = _read_report(run_directory)
    files = {name: run_directory / name for name in report["files"] if DATA_FILE.fullmatch(name)}
    for path in (run_directory / CARD, *files.values()):
        if not path.is_file():
            raise UsageError(f"{path} is missing. Repeat the run with --overwrite.")
    summary = _apply_default_licence(_summarize_licences(report, files), license)
    restriction = _explain_public_restriction(summary)
    if public and restriction:
        raise UsageError(f"{run_directory} cannot be made public: {restriction}")
    card = _read_card(run_directory / CARD)
    if summary["licences"] != get_licence_summary(report)["licences"]:
        card = replace_licences(card, summary)
    plan = plan_merged_files(files)
    if (nested_plan := assign_dataset_paths(plan)) != plan:
        card, plan = add_subdirectory_pattern(card), nested_plan
    if not is_masked(report):
        log.warning("These records skipped `privacy`, so personal data in them is not masked.")

    result = {"url": None, "public": public, "files": [CARD, *plan], "records": report["kept"]}
    result["bytes"] = sum(path.stat().st_size for path in files.values())
    if not dry_run:
        run_identity = [report[key] for key in ("inputs", "settings", "written")]
        run_id = hashlib.sha256(msgspec.json.encode(run_identity)).hexdigest()[:RUN_ID_LENGTH]
        metadata = CommitMetadata(run_id, redistributable=not restriction)
        with tempfile.TemporaryDirectory(prefix="tsafta-") as directory:
            merged = {name: merge_parts(plan[name], Path(directory, name)) for name in plan}
            result["url"] = upload_dataset(Upload(repo, card, merged, public, metadata))
    return result


def _read_report(run_directory: Path) -> dict[str, Any]:
    """Return the `report.json` of a run, or raise `UsageError` if it cannot be published."""
    try:
        report = msgspec.json.decode((run_directory / REPORT).read_bytes(), type=dict)
        version, kept_count = int(report["format_version"]), report["kept"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(
            f"{run_directory} is not the local directory of a finished run or split."
        ) from None
    if version > FORMAT_VERSION:
        raise UsageError(
            f"{run_directory} was made by a newer tsafta. Update tsafta to publish it."
        )
    if report["job"] == "split" and "sources" not in report:
        raise UsageError(
            f"The split in {run_directory} has no card. Repeat tsafta split with --overwrite."
        )
    if not kept_count:
        raise UsageError(
            f"The run in {run_directory} kept no records, so there is nothing to publish."
        )
    return report


def _read_card(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not in UTF-8. Save it again, as UTF-8.") from None


def _summarize_licences(report: dict[str, Any], files: dict[str, Path]) -> dict[str, Any]:
    """Return the licence summary. Without the `sources` step, read the records' licence fields."""
    features = report["written"].get("kept", {}).get("features")
    if "sources" in report or (features and "licen" not in str(features).lower()):
        return get_licence_summary(report)
    paths = [path for name, path in files.items() if RECORD_FILE.fullmatch(name)]
    accounting = LicenceAccounting(file_names=())
    counts: LicenceCounts = Counter()
    for batch in read_batches(paths, ReadSettings(text_field="id")):
        batch.kept_mask[:] = True  # including records whose `id` is not a string
        counts.update(accounting.count_records(batch))
    return accounting.summarize_corpus(counts)


def _apply_default_licence(summary: dict[str, Any], default_licence: str | None) -> dict[str, Any]:
    """Return `summary` with `default_licence` assigned to the records of unknown licence."""
    if default_licence is None:
        return summary
    if get_licence(UNKNOWN) in (default_licences := parse_licences(default_licence)):
        raise UsageError(
            f"Unknown licence {default_licence!r}. Give an SPDX id, such as CC-BY-4.0."
        )
    counts, all_licences = Counter[str](), list[Licence]()
    for expression, count in summary["licences"].items():
        licences = default_licences if expression == UNKNOWN else parse_licences(expression)
        counts[" AND ".join(licence.name for licence in licences)] += count
        all_licences += licences
    if UNKNOWN not in summary["licences"]:
        log.warning("--license changes nothing: every record has a licence of its own.")
    return {"licences": dict(counts), **compute_rights(all_licences)}


def _explain_public_restriction(summary: dict[str, Any]) -> str | None:
    """Return why the dataset must not be public, or None if it may be."""
    for expression, count in summary["licences"].items():
        if expression == UNKNOWN:
            return (
                f"the licence of {count:,} records is unknown. If you know it, state it with "
                "--license, or describe the inputs with `clean --sources`."
            )
        if any(licence.redistribute != "yes" for licence in parse_licences(expression)):
            return (
                f"{count:,} records are under {expression}, which does not allow redistribution "
                "of the cleaned text. `clean --set sources.redistribute=true` removes such records."
            )
    for first, second in summary["cannot_combine"]:
        return (
            f"{first} and {second} cannot be combined. Clean and publish those sources separately."
        )
    return None
