"""Rank spans against a fixed set of tables, with a cache of word scores.

It works as a cascade: a small sample of words decides most spans, and only the ambiguous ones get
larger samples.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import get_buffers
from tsafta.langid.cache import WordCache, hash_spellings
from tsafta.langid.features import Features, extract_features, get_script_group
from tsafta.langid.prediction import Prior, get_language_code
from tsafta.langid.ranking import (
    COST,
    GAP_OFFSET,
    RECORD_WIDTH,
    SCRIPT,
    SYMBOL_COUNT,
    ColumnPriors,
    Ranking,
    ScoredWords,
    allocate_ranking,
    rank_languages,
)
from tsafta.langid.relatives import get_allowance_limits, get_extra_allowances
from tsafta.langid.sampling import SampledWords, Spans, sample_words
from tsafta.langid.table import MAX_GAP, UNITS_PER_NAT, Table, score_words
from tsafta.native.dtypes import Array, ByteArray, IndexArray
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import Scan

CHUNKS_PER_CACHE = 8  # a chunk of sampled words is this much smaller than the cache
# The first sample is every 16th word, clipped to these bounds.
FIRST_SAMPLE_STRIDE = 16
FIRST_SAMPLE_BOUNDS = (7, 32)
# A sample decides a span if it has this fit, and the second language trails by this many nats plus,
# for each sampled word, the item of `MIN_WORD_GAPS` for the first or the second sample.
MIN_DECISIVE_FIT = 3
MIN_DECISIVE_GAP = 5
MIN_WORD_GAPS = (1, 0.4)
# A word's votes for the main script of its span. Latin words occur in text of every script, and the
# reverse is rare.
LATIN_VOTES, DEFAULT_VOTES, EXPECTED_SCRIPT_VOTES = 1, 2, 3


class Ranker:
    """Ranks the languages of `tables`. It is thread-safe.

    Args:
        tables: By script, the tables whose columns compete.
        labels: The labels that a `Ranking` refers to.
        thin_labels: The labels against which an expected language gets a larger allowance.
        cache_capacity: The number of words whose scores are cached.
        sample_sizes: The number of words in the second sample, and in the third if there is one.
    """

    def __init__(
        self,
        tables: Mapping[str, Sequence[Table]],
        labels: Sequence[str],
        thin_labels: frozenset[str],
        cache_capacity: int,
        sample_sizes: Sequence[int],
    ) -> None:
        self._tables = {get_script_group(script): tables[script] for script in tables}
        self._codes = [get_language_code(label) for label in labels]
        self._thin_codes = set(self._codes) - set(map(get_language_code, set(labels) - thin_labels))
        self._sample_sizes = sample_sizes
        self._widths = np.zeros(len(load_character_table().script_names), np.int64)
        indices_by_label = {label: index for index, label in enumerate(labels)}
        label_indices, limits, constants = [], [], []
        for group in sorted(self._tables):
            for table in self._tables[group]:
                padding = [-1] * (table.width - len(table.labels))
                label_indices += [indices_by_label[label] for label in table.labels] + padding
                limits += get_allowance_limits(table.labels) + padding
                constants.append(table.constants)
                self._widths[group] += table.width
        self._label_indices = np.array(label_indices, np.int32)
        self._allowance_limits = np.array(limits, float)
        _, _, self._unigram_costs, _, self._prior_costs = np.concatenate(constants, axis=1)

        self._get_column_priors = lru_cache(64)(self._build_column_priors)
        self._cache = WordCache(cache_capacity)
        self._word_records = np.zeros((cache_capacity, RECORD_WIDTH), np.int32)
        # A word's row is only as wide as its script's tables, so most pages are never touched.
        self._gaps = np.zeros(cache_capacity * self._widths.max(), np.uint8)
        self._gaps_size = 0

    def rank_spans(
        self, texts: pa.LargeStringArray, scan: Scan, spans: Spans, prior: Prior
    ) -> Ranking:
        """Rank the languages of each span. `word_counts` is extrapolated to the whole span."""
        lengths = spans.ends - spans.starts
        ranking = allocate_ranking(len(lengths))
        priors, data = self._get_column_priors(prior), get_buffers(texts)[0]
        chunk_size = self._cache.capacity // CHUNKS_PER_CACHE

        def rank_samples(rows: IndexArray, sample_sizes: Array) -> None:
            thresholds = np.arange(chunk_size, sample_sizes.sum(), chunk_size)
            boundaries = np.searchsorted(sample_sizes.cumsum(), thresholds)
            for start, end in pairwise([0, *boundaries, len(rows)]):
                chunk = rows[start:end]
                words = sample_words(
                    texts, scan, spans.select_spans(chunk), sample_sizes[start:end]
                )
                self._rank_chunk(data, words, priors, chunk, ranking)

        sample_sizes = (lengths // FIRST_SAMPLE_STRIDE).clip(*FIRST_SAMPLE_BOUNDS)
        sample_sizes = np.minimum(lengths, sample_sizes)
        rank_samples(np.arange(len(lengths)), sample_sizes)

        for sample_size, min_word_gap in zip(self._sample_sizes, MIN_WORD_GAPS, strict=False):
            is_decided = (
                (ranking.gaps[:, 1] >= MIN_DECISIVE_GAP + min_word_gap * sample_sizes)
                & (ranking.fits >= MIN_DECISIVE_FIT)
                & (3 * ranking.weights > sample_sizes)  # over a third of the sample was usable
            )
            rows = np.flatnonzero((sample_sizes < lengths) & ~is_decided)
            sample_sizes[rows] = np.minimum(lengths[rows], sample_size)
            rank_samples(rows, sample_sizes[rows])
        word_counts = ranking.word_counts * (lengths / np.maximum(sample_sizes, 1))
        return ranking._replace(word_counts=word_counts)

    def _rank_chunk(
        self,
        data: ByteArray,
        words: SampledWords,
        priors: ColumnPriors,
        rows: IndexArray,
        ranking: Ranking,
    ) -> None:
        hashes = hash_spellings(data, words.starts, words.sizes)
        with self._cache.reserve_entries(hashes) as (entries, misses):
            if len(misses):
                self._cache_scores(data, words, misses, entries[misses[0]])
            scored_words = ScoredWords(
                words.offsets, entries, words.is_capitalized, self._word_records, self._gaps
            )
            rank_languages(scored_words, priors, rows, ranking)

    def _cache_scores(
        self, data: ByteArray, words: SampledWords, misses: IndexArray, first_entry: int
    ) -> None:
        """Score the words at `misses`, whose cache entries are consecutive from `first_entry`."""
        features = extract_features(data, words.starts[misses], words.sizes[misses])
        records = self._word_records[first_entry:][: len(misses)]
        records[:, SCRIPT] = features.scripts
        records[:, SYMBOL_COUNT] = np.diff(features.offsets)
        offset = self._gaps_size if first_entry else 0  # entry 0 is new only in an empty cache
        for group in np.flatnonzero(np.bincount(features.scripts)).tolist():
            if tables := self._tables.get(group):
                word_indices, width = np.flatnonzero(features.scripts == group), self._widths[group]
                gaps = self._gaps[offset:][: len(word_indices) * width].reshape(-1, width)
                records[word_indices, COST] = _score_jointly(tables, features, word_indices, gaps)
                records[word_indices, GAP_OFFSET] = offset + width * np.arange(len(word_indices))
                offset += gaps.size
        self._gaps_size = offset

    def _build_column_priors(self, prior: Prior) -> ColumnPriors:
        label_indices, column_offsets = self._label_indices, compute_offsets(self._widths)
        extras = get_extra_allowances(prior, self._thin_codes)
        allowances = np.array([prior.allowance + extras.get(code, 0.0) for code in self._codes])
        is_expected = np.array([*(code in prior.codes for code in self._codes), False])
        is_expected = is_expected[label_indices]
        expected_scripts = get_row_indices(column_offsets)[is_expected]
        script_votes = np.full(len(self._widths), DEFAULT_VOTES)
        script_votes[[0, get_script_group("Latn")]] = 0, LATIN_VOTES
        script_votes[expected_scripts] = EXPECTED_SCRIPT_VOTES
        return ColumnPriors(
            label_indices=label_indices,
            unigram_costs=self._unigram_costs,
            prior_costs=self._prior_costs * ~is_expected,
            allowances=UNITS_PER_NAT * allowances[label_indices],
            allowance_limits=UNITS_PER_NAT * (prior.allowance + self._allowance_limits),
            expected_columns=np.flatnonzero(is_expected) - column_offsets[expected_scripts],
            expected_offsets=np.searchsorted(expected_scripts, np.arange(len(column_offsets))),
            column_offsets=column_offsets,
            script_votes=script_votes,
        )


def _score_jointly(
    tables: Sequence[Table], features: Features, word_indices: IndexArray, gaps: ByteArray
) -> Array:
    """Do what `score_words` does, for the concatenated columns of `tables`."""
    if len(tables) == 1:
        return score_words(tables[0], features, word_indices, gaps)
    parts = [np.empty((len(word_indices), table.width), np.uint8) for table in tables]
    costs = np.array(
        [
            score_words(table, features, word_indices, part)
            for table, part in zip(tables, parts, strict=True)
        ]
    )
    excess_costs = np.minimum(costs - costs.min(axis=0), MAX_GAP).astype(np.uint8)[:, :, None]
    for part, excess in zip(parts, excess_costs, strict=True):  # a saturating addition
        np.minimum(part, MAX_GAP - excess, out=part)
        part += excess
    np.concatenate(parts, axis=1, out=gaps)
    return costs.min(axis=0)
