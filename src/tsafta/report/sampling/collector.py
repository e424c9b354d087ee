"""`ReportSampler`: collects what `report.html` and `tsafta review` show."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow.compute as pc

from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array, BoolArray, IndexArray
from tsafta.provenance.urls import split_record_urls
from tsafta.report.sampling.axis import BIN_COUNT, LENGTH_AXIS, Axis
from tsafta.report.sampling.conflicts import build_conflict_keys
from tsafta.report.sampling.example_builder import build_examples
from tsafta.report.sampling.groups import (
    Group,
    assign_strata,
    hash_contents,
    hash_integers,
    iter_kept_groups,
    iter_moved_groups,
    iter_nearest_groups,
    select_bottom_k,
)
from tsafta.report.sampling.merge import (
    REPRESENTATIVE_DIRECTORY,
    SAMPLE_DIRECTORY,
    build_merge_stages,
    load_samples,
)
from tsafta.report.sampling.outcomes import Outcomes, collect_scores, get_limits
from tsafta.report.sampling.strata import DUPLICATE_CODES
from tsafta.report.sampling.tables import build_representative_table, build_sample_table
from tsafta.runtime.stage import Stage
from tsafta.steps.clean.auto_privacy import AutoPrivacy
from tsafta.steps.clean.privacy import PrivacySettings

EXAMPLES_FILE = "examples.msgpack"  # in the work directory
STATISTICS_SAMPLE_SIZE = 5_000  # the expected number of records whose length and domain count
MAX_DOMAINS = 15
MAX_HOST_LENGTH = 255
# The key in `Batch.scores` of the priorities that `RetainSampledTexts` used; 0 for other records.
CONTENT_PRIORITY = "content_priority"


class ReportSampler(Collector):
    """Builds the `evidence` section of `report.json`, and writes the examples to `EXAMPLES_FILE`.

    Its counter keys:

        ("stratum", name)
        ("score", score name, bin, is kept)
        ("exempt", score name, bin, is kept)
        ("length", text index, bin, is kept)
        ("domain", host, is kept)
        ("sampled", "records")
    """

    name = "evidence"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self.privacy = AutoPrivacy(PrivacySettings(), context)

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        outcomes = Outcomes.from_batch(batch)
        scores = collect_scores(batch, outcomes, self.context)
        strata = assign_strata(batch, outcomes, scores, self.context)
        priorities = hash_integers(np.arange(len(batch)) + batch.first_record)

        counters: Counter[Any] = Counter(
            {("stratum", name): len(rows) for name, rows in strata.items()}
        )
        exempt_scores = collect_scores(batch, outcomes, self.context, exempt=True)
        for kind, columns in (("score", scores), ("exempt", exempt_scores)):
            for name, values in columns.items():
                scored_mask = ~np.isnan(values)
                axis = Axis.from_rule(self.context.catalog.rules[name].rule)
                bins = axis.assign_bins(values[scored_mask])
                _add_histogram(counters, (kind, name), bins, batch.kept_mask[scored_mask])
        sampling_rate = STATISTICS_SAMPLE_SIZE / max(task.record_count, STATISTICS_SAMPLE_SIZE)
        sampled_rows = np.flatnonzero(priorities.astype(np.uint32) < sampling_rate * 2.0**32)
        _add_statistics(counters, batch, sampled_rows)

        groups = self._select_groups(batch, outcomes, strata, priorities)
        conflict_keys = build_conflict_keys(batch, outcomes, self.context)
        samples = build_sample_table(batch, groups, outcomes.findings, scores, conflict_keys)
        for directory, table in (
            (SAMPLE_DIRECTORY, samples),
            (REPRESENTATIVE_DIRECTORY, build_representative_table(batch, conflict_keys)),
        ):
            task.storage.write_table(f"{directory}/{batch.shard_index}", table)
        return counters

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        return build_merge_stages(task.storage, task.shard_count, self.context.catalog)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        examples = {}
        if task.shard_count:
            tables = load_samples(task.storage, task.shard_count, self.context.catalog)
            examples = build_examples(*tables, self.privacy)
        task.storage.write(EXAMPLES_FILE, msgspec.msgpack.encode(examples))
        return Summary(self._build_section(counters))

    def _select_groups(
        self, batch: Batch, outcomes: Outcomes, strata: dict[str, IndexArray], priorities: Array
    ) -> list[Group]:
        """Return this batch's bottom-k sample of each group."""
        if (content_priorities := batch.scores.get(CONTENT_PRIORITY)) is not None:
            priorities = np.where(content_priorities, content_priorities, priorities)
        groups = [Group(f"random/{name}", rows, priorities[rows]) for name, rows in strata.items()]
        groups += [*iter_nearest_groups(outcomes, priorities), *iter_kept_groups(batch, priorities)]
        groups += iter_moved_groups(batch, priorities)
        if self.context.settings["output"].removed != "full":
            visible_mask = _find_visible_records(batch, outcomes)
            groups = [
                Group(name, rows[visible_mask[rows]], group_priorities[visible_mask[rows]])
                for name, rows, group_priorities in groups
            ]
        return [select_bottom_k(group, self.context.catalog) for group in groups]

    def _build_section(self, counters: Counter[Any]) -> dict[str, Any]:
        def get_bin_counts(kind: str, name: str | int, is_kept: bool) -> list[int]:
            return [counters[kind, name, index, is_kept] for index in range(BIN_COUNT)]

        totals: dict[str, Counter[Any]] = {
            kind: Counter() for kind in ("score", "exempt", "stratum", "domain")
        }
        for (kind, name, *_), count in (+counters).items():
            if kind in totals:
                totals[kind][name] += count
        domains = totals["domain"]
        top_domains = sorted(domains, key=lambda host: (-domains[host], host))[:MAX_DOMAINS]
        return {
            "measures": {
                name: {
                    "limit": limit,
                    "kept": get_bin_counts("score", name, True),
                    "removed": get_bin_counts("score", name, False),
                    "exempt": np.add(
                        get_bin_counts("exempt", name, True), get_bin_counts("exempt", name, False)
                    ).tolist(),
                }
                for name, limit in get_limits(self.context).items()
                if name in totals["score"] or name in totals["exempt"]
            },
            "strata": dict(sorted(totals["stratum"].items())),
            "surveyed": counters["sampled", "records"],
            "lengths": [
                get_bin_counts("length", text_index, True)
                for text_index in range(len(self.context.target_languages))
            ],
            "domains": [
                {"domain": host, "read": domains[host], "kept": counters["domain", host, True]}
                for host in top_domains
            ],
        }


class RetainSampledTexts(Step[Settings]):
    """If removed records are written as ids, retains the texts that `ReportSampler` can sample."""

    name = "retain_sampled_texts"
    is_internal = True

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["output"].removed != "full"

    def apply(self, batch: Batch) -> None:
        outcomes, removed_rows = Outcomes.from_batch(batch), np.flatnonzero(~batch.kept_mask)
        priorities = batch.scores[CONTENT_PRIORITY] = np.zeros(len(batch), np.uint64)
        priorities[removed_rows] = hash_contents(batch.text.original, removed_rows)
        random_groups = [
            Group(f"random/removed/{reason}", rows, priorities[rows])
            for reason, (rows, _) in outcomes.removed.items()
        ]
        for group in (*random_groups, *iter_nearest_groups(outcomes, priorities)):
            batch.retain_text_mask[select_bottom_k(group, self.context.catalog).rows] = True


def _find_visible_records(batch: Batch, outcomes: Outcomes) -> BoolArray:
    """Return a mask of the records whose text is available when `output.removed` is not `full`."""
    visible_mask = batch.kept_mask | batch.write_text_mask | batch.retain_text_mask
    for reason in outcomes.removed.keys() & DUPLICATE_CODES:
        visible_mask[outcomes.removed[reason].rows] = True
    return visible_mask


def _add_histogram(
    counters: Counter[Any], key: tuple[str, str | int], bins: IndexArray, kept_mask: Array | bool
) -> None:
    for cell, count in enumerate(np.bincount(2 * bins + kept_mask).tolist()):
        if count:
            counters[*key, cell // 2, bool(cell % 2)] = count


def _add_statistics(counters: Counter[Any], batch: Batch, rows: IndexArray) -> None:
    """Count the domains of `rows`, and the text lengths of those that are kept."""
    counters["sampled", "records"] = len(rows)
    kept_mask = batch.kept_mask[rows]
    for text_index, text in enumerate(batch.texts):
        lengths = pc.utf8_length(text.take_rows(rows[kept_mask])).to_numpy()
        _add_histogram(counters, ("length", text_index), LENGTH_AXIS.assign_bins(lengths), True)
    if url_columns := split_record_urls(batch, rows):
        hosts = pc.coalesce(*(hosts for hosts, _ in url_columns))
        hosts = pc.replace_substring_regex(hosts, r"^www\.", "")
        hosts = pc.utf8_slice_codeunits(hosts, 0, MAX_HOST_LENGTH)
        for is_kept in (True, False):
            values, counts = pc.value_counts(
                hosts.filter(kept_mask == is_kept).drop_null()
            ).flatten()
            for host, count in zip(values.to_pylist(), counts.to_pylist(), strict=True):
                counters["domain", host, is_kept] = count
