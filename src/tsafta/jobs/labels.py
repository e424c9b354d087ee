"""Labels across runs: `--reuse`, `--overwrite` and `--append` continue with a run's labels."""

from tsafta.config.loader import SettingsDict, merge_settings
from tsafta.jobs.job import Job
from tsafta.jobs.options import to_string_list
from tsafta.pipeline.manifest import REPORT
from tsafta.report.review.labels import LABELS_FILE
from tsafta.runtime.storage import Storage
from tsafta.steps.labels.files import APPLIED_LABELS_FILE
from tsafta.steps.labels.steps import Labels


def find_applied_labels(run_url: str) -> list[str]:
    """Return the URL of the labels that the run at `run_url` applied, if it has any."""
    has_labels = Storage.from_url(run_url).exists(APPLIED_LABELS_FILE)
    return [f"{run_url.rstrip('/')}/{APPLIED_LABELS_FILE}"] if has_labels else []


def inherit_labels(job: Job, overrides: SettingsDict, out: str, overwrite: bool) -> SettingsDict:
    """Return `overrides` with the labels of the reused or replaced run, unless it names labels.

    `--only` does not leave out the `labels` step; only `--skip` does.
    """
    if Labels not in job.steps:
        return overrides
    run = overrides.get("run", {})
    if Labels.name in (skip := to_string_list(run.get("skip"))):
        # The settings then have no trace of labels, so `--config` with `--labels` applies new ones.
        skip.remove(Labels.name)
        return merge_settings([overrides, {"run": {"skip": skip}, Labels.name: {"files": []}}])
    files = overrides.get(Labels.name, {}).get("files")
    for option, url in (("--reuse", run.get("reuse")), ("--out", overwrite and out)):
        if url and not files:
            Storage.from_url(str(url)).check_access(f"{option} {url}")
            files = find_applied_labels(str(url))
    if not files:
        return overrides
    additions: SettingsDict = {Labels.name: {"files": files}}
    if names := to_string_list(run.get("only")):
        additions["run"] = {"only": list(dict.fromkeys([*names, Labels.name]))}
    return merge_settings([overrides, additions])


def copy_review_answers(reused_url: str | None, output: Storage) -> None:
    """Copy the `labels.jsonl` of the reused run to a finished run that has none."""
    if reused_url and output.exists(REPORT) and not output.exists(LABELS_FILE):
        reused = Storage.from_url(reused_url)
        if reused.exists(LABELS_FILE):
            output.write(LABELS_FILE, reused.read(LABELS_FILE))
