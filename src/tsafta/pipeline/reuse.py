"""`--reuse`: which cached scores of a previous run are valid, and which outcomes have changed."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import replace_rows
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch, OutcomeChanges
from tsafta.core.record_ids import get_record_ids
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError
from tsafta.io.json.lines_writer import encode_json_lines
from tsafta.io.sources.remote import redact_url
from tsafta.pipeline.manifest import REPORT
from tsafta.pipeline.score_cache import CACHE_DIRECTORY, PreviousRun, ScoreCache, get_limits
from tsafta.pipeline.shards import ShardPlan
from tsafta.pipeline.user_steps import compute_step_digest
from tsafta.redaction import redact_settings
from tsafta.runtime.storage import Storage
from tsafta.version import __version__

FORMAT_VERSION = 1
INDEX_PATH = f"{CACHE_DIRECTORY}/index.json"
MOVED_DIRECTORY = "moved"


class StepKey(msgspec.Struct):
    """The cache key of one step.

    Attributes:
        name: The step's name.
        digest: Covers its code, the target languages, the action overrides, its files and all
            its settings except `limits`.
        limits: The limits of its rules, by setting.
    """

    name: str
    digest: str = msgspec.field(name="key")
    limits: dict[str, float] = msgspec.field(name="thresholds")


class RunKey(NamedTuple):
    """The configuration of the current run, as far as cached scores depend on it."""

    job: str
    steps: list[StepKey]
    read_settings: Settings
    shard_bytes: int

    @property
    def read_digest(self) -> str:
        return compute_digest([self.read_settings, self.shard_bytes])


class CacheIndex(msgspec.Struct):
    """The stored description of a score cache. Settings are hashed: they may be personal data."""

    job: str
    read_digest: str = msgspec.field(name="reading")
    steps: list[StepKey]
    pass_count: int = msgspec.field(name="passes")
    input_digest: str = msgspec.field(name="inputs")
    format_version: int = FORMAT_VERSION


def compute_digest(*values: Any) -> str:
    """Return the SHA-256 of the canonical JSON of `values`."""
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).hexdigest()


def get_file_stamps(settings: dict[str, Any]) -> list[tuple[int, int]]:
    """Return the size and modification time of each file that a settings section names."""
    values = settings.values()
    names = [name for value in values for name in (value if type(value) is tuple else [value])]
    # Unlike `Path.is_file`, this accepts any string, such as a keyword that exceeds NAME_MAX.
    paths = [Path(name) for name in names if isinstance(name, str) and os.path.isfile(name)]  # noqa: PTH113
    return [(path.stat().st_size, path.stat().st_mtime_ns) for path in paths]


def build_run_key(
    job: str, steps: Sequence[Step[Any]], read_settings: Settings, shard_bytes: int
) -> RunKey:
    """Build the cache key of the current run of `job`. `steps` are all of its steps, in order."""
    return RunKey(job, [_build_step_key(step) for step in steps], read_settings, shard_bytes)


def load_cache_index(url: str, current: RunKey) -> CacheIndex:
    """Load the cache index of the run at `url`.

    Raises:
        UsageError: There is no finished run, or its format, job or read settings differ.
    """
    storage, url = Storage.from_url(url), redact_url(url)
    storage.check_access(f"--reuse {url}")
    if not (storage.exists(REPORT) and storage.exists(INDEX_PATH)):
        raise UsageError(f"--reuse needs the directory of a finished run, and {url} is not one.")
    content = msgspec.json.decode(storage.read(INDEX_PATH))
    if content["format_version"] > FORMAT_VERSION:
        raise UsageError(
            f"Cannot reuse {url}: it has format {content['format_version']}, and this tsafta "
            f"reads up to format {FORMAT_VERSION}. Upgrade tsafta, or omit --reuse."
        )
    previous = msgspec.convert(content, CacheIndex)
    if previous.job != current.job:
        raise UsageError(f"Cannot reuse {url}: it is a run of {previous.job}, not {current.job}.")
    # The digest also differs after a release has added a setting, so the report decides.
    if previous.read_digest != current.read_digest:
        previous_settings = msgspec.json.decode(storage.read(REPORT))["settings"]
        if changes := _describe_read_changes(previous_settings, current):
            raise UsageError(f"Cannot reuse {url}: {'; '.join(changes)}.")
    return previous


def save_cache_index(key: RunKey, plan: ShardPlan, pass_count: int, output: Storage) -> None:
    """Write the index of the current run's score cache to `output`."""
    index = CacheIndex(key.job, key.read_digest, key.steps, pass_count, _compute_input_digest(plan))
    output.write(INDEX_PATH, msgspec.json.encode(index))


def open_previous_run(
    url: str, previous: CacheIndex, current: RunKey, plan: ShardPlan
) -> PreviousRun:
    """Return the part of the score cache at `url` that is valid for the current run.

    Raises:
        UsageError: The contents or the order of the inputs differ.
    """
    if previous.input_digest != _compute_input_digest(plan):
        raise UsageError(
            f"Cannot reuse {redact_url(url)}: it read other input. "
            "--reuse needs files with the same contents, in the same order."
        )
    step_pairs = zip(previous.steps, current.steps, strict=False)
    digests = {step.name: step.digest for step in current.steps}
    valid_steps = [step for step in previous.steps if digests.get(step.name) == step.digest]
    return PreviousRun(
        Storage.from_url(url) / CACHE_DIRECTORY,
        previous.pass_count,
        frozenset(step.name for step, _ in takewhile(lambda pair: pair[0] == pair[1], step_pairs)),
        {step.name: step.limits for step in valid_steps},
    )


def record_outcome_changes(
    batch: Batch, cache: ScoreCache, task: TaskContext
) -> Counter[tuple[str, str]]:
    """List in `moved/` the records whose outcome differs from the previous one, and count them."""
    removed_rows = np.flatnonzero(~batch.kept_mask)
    outcomes = replace_rows(pa.repeat("kept", len(batch)), removed_rows, batch.get_reasons())
    if (previous_outcomes := cache.swap_outcomes(outcomes)) is None:
        return Counter()
    rows = np.flatnonzero(pc.not_equal(previous_outcomes, outcomes))
    before, now = previous_outcomes.take(rows), outcomes.take(rows)
    batch.attach_result(OutcomeChanges(rows, before, now))
    if len(rows):
        changes = pa.table({"id": get_record_ids(batch, rows), "before": before, "now": now})
        path = f"{MOVED_DIRECTORY}/{task.format_part_name(batch.shard_index)}.jsonl"
        task.output.write(path, bytes(encode_json_lines(changes)))
    return Counter(zip(before.to_pylist(), now.to_pylist(), strict=True))


def _build_step_key(step: Step[Any]) -> StepKey:
    limits, settings = get_limits(step), msgspec.to_builtins(step.settings)
    fixed_settings = {name: value for name, value in settings.items() if name not in limits}
    digest = compute_digest(
        __version__,
        compute_step_digest(type(step)),
        dict(step.context.user_profile) if step.context.is_auto else step.context.target_languages,
        dict(step.context.action_overrides),
        fixed_settings,
        get_file_stamps(fixed_settings),
    )
    return StepKey(step.name, digest, limits)


def _describe_read_changes(previous_settings: dict[str, Any], current: RunKey) -> list[str]:
    """Name each changed setting. One that the previous run lacks counts as having its default."""
    previous_values = _to_report_values(type(current.read_settings)()) | previous_settings["read"]
    value_pairs = {
        f"read.{name}": (previous_values[name], value)
        for name, value in _to_report_values(current.read_settings).items()
    }
    value_pairs["run.shard_bytes"] = previous_settings["run"]["shard_bytes"], current.shard_bytes
    return [
        f"{name} was {old!r} and is now {new!r}"
        for name, (old, new) in value_pairs.items()
        if old != new
    ]


def _to_report_values(settings: Settings) -> dict[str, Any]:
    """Return `settings` as they would be read back from `report.json`."""
    return redact_settings(msgspec.json.decode(msgspec.json.encode(settings)))


def _compute_input_digest(plan: ShardPlan) -> str:
    """Hash the inputs' contents but not their names, so that files may be moved or copied."""
    contents = [
        {key: value for key, value in description.items() if key != "name"}
        for description in plan.inputs
    ]
    return compute_digest(
        contents, [[split.input_index for split in shard] for shard in plan.shards]
    )
