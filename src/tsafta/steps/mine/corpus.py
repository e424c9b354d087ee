"""The `corpus` collector: statistics and checks of the mined corpus, its lexicon and a sample."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.task_context import TaskContext
from tsafta.dialect.model import OTHER_LABEL
from tsafta.dialect.perplexity import compute_perplexity
from tsafta.dialect.varieties import load_variety
from tsafta.dialect.words import detect_scripts, find_words
from tsafta.languages.word_lists import read_terms
from tsafta.native.dtypes import IndexArray
from tsafta.provenance.urls import split_record_urls
from tsafta.runtime.stage import Stage
from tsafta.steps.mine import lexicon, sample
from tsafta.steps.mine.dialect import Dialect, build_detector
from tsafta.steps.mine.passages import KeptPassages
from tsafta.text.characters import load_character_table

MAX_DOMAINS = 50
# The words in a URL that indicate each kind of site. The first kind that matches wins.
SITE_KINDS = {
    "social": "facebook fb instagram twitter x youtube youtu tiktok reddit snapchat telegram",
    "literature": "wattpad riwaya riwayat qisas 9isas 9issas hikayat zajal poems poetry poesie "
    "novels stories wikisource",
    "news_and_forums": "news press akhbar actu actualite actualites journal forum forums montada "
    "muntada thread threads showthread viewtopic",
}


class Corpus(Collector):
    """Writes the report section `corpus`, `lexicon.tsv` and `sample.jsonl`."""

    name = "corpus"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        if self.is_enabled:
            self.detector = build_detector(context)
            self.site_patterns = _build_site_patterns(self.detector.dialect)
            dictionary = context.settings[Dialect.name].dictionary
            self.lexicon = lexicon.Lexicon(self.detector.dialect, dictionary)
            if dictionary:
                read_terms(dictionary)  # fail now, and not at the end of the run

    @property
    def is_enabled(self) -> bool:
        return Dialect.name in self.context.selected_steps

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        kept = batch.get_attachment(KeptPassages)
        assert kept is not None
        self.lexicon.map_batch(kept, batch.shard_index, task)
        sample.write_candidates(kept, batch, task)

        counters = Counter[Any]()
        counters["records"] = len(kept.rows)
        counters["bytes"] = pc.binary_length(kept.texts).to_numpy().sum()
        counters["code_switched"] = kept.is_code_switched.sum()
        word_counts = np.diff(kept.passages.word_offsets)[kept.dialect_mask]
        scripts = kept.scripts[kept.dialect_mask]
        for script in np.unique(scripts).tolist():
            counters["script", script] = word_counts[scripts == script].sum()
        domains, site_kinds = self._classify_sites(batch, kept.rows)
        categories = {
            "stratum": to_large_string(kept.sentences.strata.tolist()),
            "domain": domains,
            "site": site_kinds,
            "region": batch.annotations["region"].values,
        }
        for category, values in categories.items():
            for entry in pc.value_counts(values.drop_null()).to_pylist():
                counters[category, entry["values"]] = entry["counts"]
        return counters

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        yield self.lexicon.build_stage(task)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        return Summary(_summarize_counters(counters) | self._write_files(task))

    def _write_files(self, task: TaskContext) -> dict[str, Any]:
        """Write the lexicon and the sample, and return the statistics that derive from them."""
        totals = self.lexicon.write_file(task)
        sentences, strata = sample.write_sample(task)
        coverage = {
            "coverage": _compute_ratio(totals["known"], totals["words"]),
            "distinct_coverage": _compute_ratio(totals["distinct_known"], totals["distinct"]),
        }
        return {
            "words": totals["words"],
            "distinct_words": totals["distinct"],
            "lexicon": {
                "file": lexicon.FILE_NAME,
                "entries": min(totals["entries"], lexicon.MAX_ENTRIES),
            },
            "dictionary": coverage if self.lexicon.dictionary else None,
            "perplexity": self._compute_perplexities(sentences),
            "sample": {
                "file": sample.FILE_NAME,
                "sentences": len(sentences),
                "strata": dict(strata),
            },
        }

    def _classify_sites(self, batch: Batch, rows: IndexArray) -> tuple[pa.Array, pa.Array]:
        """Return the domain and the kind of site of each of `rows`."""
        hosts = paths = pa.nulls(len(rows), pa.large_string())
        for field_hosts, field_paths in split_record_urls(batch, rows):
            hosts, paths = pc.coalesce(hosts, field_hosts), pc.coalesce(paths, field_paths)
        kinds, paths = pa.repeat("unknown", len(rows)), pc.utf8_lower(paths)
        for kind, pattern in reversed(self.site_patterns.items()):
            # A path such as /share/facebook does not make a site a social network.
            for values in (hosts,) if kind == "social" else (hosts, paths):
                is_match = pc.match_substring_regex(values, pattern).fill_null(False)
                kinds = pc.if_else(is_match, kind, kinds)
        return pc.replace_substring_regex(hosts, r"^www\.", ""), kinds

    def _compute_perplexities(self, sentences: pa.LargeStringArray) -> dict[str, Any]:
        """Return, by script, the perplexity under the dialect and the best standard language."""
        model, dialect, words = self.detector.model, self.detector.dialect, find_words(sentences)
        script_names = np.array(load_character_table().script_names)
        word_scripts = script_names[detect_scripts(words.forms)[words.ids]]
        standard_scripts = {
            label: model.scripts[index]
            for index, label in enumerate(model.labels)
            if not self.detector.dialect_mask[index] and label != OTHER_LABEL
        }
        results = {}
        for script in model.scripts[self.detector.label_index].split():
            if forms := words.forms.take(words.ids[word_scripts == script]).to_pylist():
                labels = [label for label, scripts in standard_scripts.items() if script in scripts]
                perplexities = {
                    label: round(compute_perplexity(forms, model.get_vocabulary(label)), 2)
                    for label in [dialect, *labels]
                }
                best_label = min(labels, key=perplexities.__getitem__, default=None)
                results[script] = {
                    "dialect": perplexities[dialect],
                    "standard": best_label and perplexities[best_label],
                    "standard_language": best_label,
                }
        return results


def _build_site_patterns(dialect: str) -> dict[str, str]:
    sites, patterns = load_variety(dialect).sites, {}
    for kind, words in SITE_KINDS.items():
        alternatives = "|".join(map(re.escape, [*words.split(), *sites.get(kind, "").split()]))
        patterns[kind] = rf"(^|[./_-])({alternatives})([./_-]|$)"
    return patterns


def _summarize_counters(counters: Counter[Any]) -> dict[str, Any]:
    scripts, sites, strata, domains, regions = (
        _get_histogram(counters, category)
        for category in ("script", "site", "stratum", "domain", "region")
    )
    word_count = sum(scripts.values())
    return {
        "megabytes": round(counters["bytes"] / 1e6, 6),
        "sentences": sum(strata.values()),
        "scripts": {script: _compute_ratio(count, word_count) for script, count in scripts.items()},
        "code_switched": _compute_ratio(counters["code_switched"], counters["records"]),
        "domains": dict(list(domains.items())[:MAX_DOMAINS]),
        "site_kinds": {kind: sites.get(kind, 0) for kind in [*SITE_KINDS, "unknown"]},
        "regions": regions,
        "strata": strata,
    }


def _get_histogram(counters: Counter[Any], category: str) -> dict[str, int]:
    """Return the counters with keys `(category, value)` by value, in descending order."""
    items = [
        (key[1], count)
        for key, count in counters.items()
        if isinstance(key, tuple) and key[0] == category
    ]
    return dict(sorted(items, key=lambda item: (-item[1], item[0])))


def _compute_ratio(count: int, total: int) -> float:
    return round(count / total, 4) if total else 0.0
