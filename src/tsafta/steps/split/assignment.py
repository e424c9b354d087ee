"""The `split` step: assigns each group of linked records to train, dev or test."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code
from tsafta.core.task_context import TaskContext
from tsafta.dedup.grouping import Grouping
from tsafta.dedup.similarity_graph import SimilarityGraph
from tsafta.errors import UsageError
from tsafta.languages.profile import merge_all_foldings
from tsafta.pipeline.run_directory import SPLIT_NAMES
from tsafta.steps.split.group_fields import get_group_values
from tsafta.steps.split.input_runs import find_input_runs, is_masked
from tsafta.steps.split.output import Destinations
from tsafta.steps.split.search import Assignment, SplitSearch
from tsafta.steps.split.split_rule import SET_ASIDE, SplitRule


class SplitSettings(Settings):
    dev: Annotated[float, about("The fraction of the records for dev.", ge=0, lt=1)] = 0.05
    test: Annotated[float, about("The fraction of the records for test.", ge=0, lt=1)] = 0.05
    seed: Annotated[int, about("Another number gives another split.")] = 0
    threshold: Annotated[
        float,
        about(
            "The minimum Jaccard similarity of word 5-grams that keeps two texts in one split.",
            ge=0.2,
            le=1,
        ),
    ] = 0.5
    group_by: Annotated[
        tuple[str, ...],
        about("Records with an equal value in one of these fields stay in one split."),
    ] = ()


class Split(CorpusStep[SplitSettings, Assignment], Collector):
    """Attaches `Destinations` to each batch, and counts the records by split and group size."""

    name = "split"
    Settings = SplitSettings
    reasons = (Code("links_splits", "The appended record is linked to records of two splits."),)

    def __init__(self, settings: SplitSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        if settings.dev + settings.test >= 1:
            raise UsageError(
                f"--dev ({settings.dev}) + --test ({settings.test}) must be less than 1. "
                "Give fractions, such as 0.05."
            )
        files, reports = find_input_runs(context.urls)
        self.files = dict(zip(context.file_names, files, strict=True))
        self.is_partitioned = all(file.label for file in files)
        self.unmasked_names = [
            name
            for name, file in self.files.items()
            if not (file.run and is_masked(reports[file.run]))
        ]
        grouping = Grouping(SimilarityGraph(merge_all_foldings(), settings.threshold))
        rule = SplitRule(settings.dev, settings.test, settings.seed)
        self.aggregation = SplitSearch(grouping, rule, settings.group_by, self.files)

    def apply_result(self, batch: Batch, result: Assignment) -> None:
        detail = "it is similar to, or in one group with, records of two splits"
        batch.remove(result.split_indices == SET_ASIDE, "links_splits", detail=detail)
        suffixes, file_suffixes = np.unique(
            [f"/{self.files[name].label}" * self.is_partitioned for name in batch.file_names],
            return_inverse=True,
        )
        directories = [f"{name}{suffix}" for suffix in suffixes for name in SPLIT_NAMES]
        indices = file_suffixes[batch.file_index] * len(SPLIT_NAMES) + result.split_indices
        batch.attach_result(Destinations(directories, indices))
        batch.attach_result(result)

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        assignment = batch.get_attachment(Assignment)
        assert assignment is not None
        split_indices, group_sizes = (array[batch.kept_mask] for array in assignment)
        split_counts = np.bincount(split_indices, minlength=len(SPLIT_NAMES)).tolist()
        counters: Counter[Any] = Counter(dict(zip(SPLIT_NAMES, split_counts, strict=True)))
        counters["unreadable"] = int(np.count_nonzero(~batch.readable_mask))
        counters["set_aside"] = int(np.count_nonzero(batch.readable_mask & ~batch.kept_mask))
        # A logarithmic histogram has few keys.
        for exponent, count in enumerate(np.bincount(np.log2(group_sizes).astype(int)).tolist()):
            counters["groups", 1 << exponent] = count
        for name in self.settings.group_by:
            values = get_group_values(batch, name, self.files)
            counters["no_value", name] = values.filter(batch.kept_mask).null_count
        return +counters

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        size_keys = sorted(key for key in counters if key[0] == "groups")
        histogram = {str(key[1]): counters[key] for key in size_keys}
        section = {
            **{split_name: counters[split_name] for split_name in SPLIT_NAMES},
            "in_groups": sum(histogram.values()) - histogram.get("1", 0),
            "records_by_least_group_size": histogram,
            "masked": not self.unmasked_names,
        }
        total = sum(histogram.values())
        for name in self.settings.group_by:
            if total and counters["no_value", name] == total:
                raise UsageError(
                    f"--group-by {name}: no record has "
                    + ("a URL. Name a field instead." if name == "site" else "that field.")
                )
        return Summary(section, list(self._iter_warnings(counters, total)))

    def _iter_warnings(self, counters: Counter[Any], total: int) -> Iterator[str]:
        for split_name, fraction in (("dev", self.settings.dev), ("test", self.settings.test)):
            count = counters[split_name]
            if total and fraction and not fraction / 2 <= count / total <= fraction * 2:
                cause = "few groups" if self.settings.group_by else "many near duplicates"
                yield (
                    f"{split_name} has {count:,} of {total:,} records, not {fraction:.1%}: there "
                    f"are too few records, or too {cause}. Try another --seed or --{split_name}."
                )
        for name in self.settings.group_by:
            if count := counters["no_value", name]:
                yield f"{count:,} records have no value for --group-by {name}, so it omits them."
        if counters["unreadable"]:
            yield f"{counters['unreadable']:,} unreadable or textless records are in removed/."
        if counters["set_aside"]:
            yield f"{counters['set_aside']:,} new records link two splits, so are in removed/."
        if self.unmasked_names:
            yield (
                f"Personal data may be unmasked: {self.unmasked_names[0]} is not from a run with "
                "the `privacy` step, and split masks nothing. Split the output of clean or audit."
            )
