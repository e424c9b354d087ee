"""The `keywords` step: keeps the records that contain the requested words or phrases."""

from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError
from tsafta.languages.word_lists import deduplicate_terms
from tsafta.steps.clean.term_matches import match_terms_by_language
from tsafta.text.whitespace import normalize_whitespace

NO_KEYWORD = Code("no_keyword", "Does not contain the requested keywords.")
MAX_REPORTED_COMBINATIONS = 100
OUTCOMES = ("found", "kept")  # the records with a match, and those of them in the output


class KeywordsSettings(Settings):
    words: Annotated[
        tuple[str, ...], about("Words or phrases that a record must contain. `--keyword` adds one.")
    ] = ()
    match: Annotated[
        Literal["all", "any"], about("Whether a record needs all the keywords, or any one.")
    ] = "all"


class Keywords(Step[KeywordsSettings], Collector):
    """Filters by keyword, and counts the records by keyword and by combination."""

    name = "keywords"
    Settings = KeywordsSettings
    reasons = (NO_KEYWORD,)

    def __init__(self, settings: KeywordsSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        for word in settings.words:
            if not normalize_whitespace(word)[0]:
                raise UsageError(f"A keyword is empty: {word!r}. Give a word or a phrase.")
        self.words = deduplicate_terms(settings.words)

    @property
    def is_enabled(self) -> bool:
        return bool(self.words)

    def apply(self, batch: Batch) -> None:
        matches = match_terms_by_language(
            batch, lambda _: self.words, self.context.languages, in_compounds=True
        )
        matched_words = matches.join_terms()
        batch.scores["keyword"] = matched_words.to_numpy(zero_copy_only=False)
        # A keyword may contain a comma, so a combination is identified by its keywords' indices.
        index_matches = matches._replace(terms=tuple(map(str, range(len(self.words)))))
        batch.scores["keyword_indices"] = index_matches.join_terms().to_numpy(zero_copy_only=False)

        min_count = len(self.words) if self.settings.match == "all" else 1
        rows = np.flatnonzero(matches.counts < min_count)
        details = pc.if_else(
            pa.array(matches.counts[rows] > 0),
            pc.binary_join_element_wise("contains only ", matched_words.take(rows), ""),
            "contains none of the keywords",
        )
        batch.remove(rows, NO_KEYWORD.name, matches.counts[rows], min_count, details)

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        combinations = batch.scores["keyword_indices"]
        has_match = combinations != ""
        counters: Counter[Any] = Counter(("found", key) for key in combinations[has_match])
        counters.update(("kept", key) for key in combinations[has_match & batch.kept_mask])
        return counters

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        by_keyword = {word: dict.fromkeys(OUTCOMES, 0) for word in self.words}
        combinations = []
        keys = {key for _, key in counters}
        for key in sorted(keys, key=lambda key: (-counters["found", key], key)):
            words = [self.words[int(index)] for index in key.split(", ")]
            counts = {outcome: counters[outcome, key] for outcome in OUTCOMES}
            combinations.append({"keywords": words, **counts})
            for word in words:
                for outcome, count in counts.items():
                    by_keyword[word][outcome] += count
        unmatched = ", ".join(repr(word) for word in self.words if not by_keyword[word]["found"])
        return Summary(
            {"by_keyword": by_keyword, "by_combination": combinations[:MAX_REPORTED_COMBINATIONS]},
            [f"No record contains these keywords as whole words: {unmatched}."]
            if unmatched
            else [],
        )
