"""Sum the scores of each span's words, and rank the languages by the sums.

A word's gap in a column is its cost there minus its cost in its best column. Costs and gaps are in
the fixed-point units of `table`.
"""

from typing import NamedTuple

import numpy as np

from tsafta.langid.prediction import TOP_K
from tsafta.langid.table import SIMD_WIDTH, UNITS_PER_NAT
from tsafta.native.dtypes import Array, BoolArray, ByteArray, FloatArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import prefetch_row

# Gaps are clipped, because any one word may be a name, a loanword or a typo.
MAX_WORD_GAP = 9 * UNITS_PER_NAT
MAX_CAPITALIZED_GAP = 4 * UNITS_PER_NAT
# The noise in a sum of n gaps grows as sqrt(n). Expected languages get this bonus times sqrt(n).
EXPECTED_BONUS = 3 * UNITS_PER_NAT // 2
# The terms of a word's fit. See `_compute_fit`.
MIN_FIT_GAIN, MAX_FIT_GAIN = -8 * UNITS_PER_NAT, 12 * UNITS_PER_NAT
MAX_FIT_GAP = 4 * UNITS_PER_NAT
FIT_BIAS = 2 * UNITS_PER_NAT
WORD_WEIGHT, CAPITALIZED_DISCOUNT = 3, 2
# A sort key is a sum above its column index, so that one vectorized minimum finds both.
COLUMN_BITS = 12
COLUMN_MASK = (1 << COLUMN_BITS) - 1
EXCLUDED_KEY = 1 << 30
PREFETCH_DISTANCE = 16  # words
CACHE_LINE_SIZE = 64
MAX_PREFETCH_WIDTH = 4 * CACHE_LINE_SIZE  # the hardware prefetcher follows a longer row
# The fields of a word record. They are interleaved, so that a word costs one CPU cache miss.
RECORD_WIDTH = 4
SCRIPT, SYMBOL_COUNT, COST, GAP_OFFSET = range(RECORD_WIDTH)


class ScoredWords(NamedTuple):
    """The sampled words of some spans, and their cached scores."""

    offsets: OffsetArray  # the words of each span
    entries: IndexArray  # [word]: its row in `records`
    is_capitalized: BoolArray  # [word]
    records: Array  # [entry, field]
    gaps: ByteArray  # from a record's `GAP_OFFSET`, one for each column of its script's table


class ColumnPriors(NamedTuple):
    """A `Prior`, resolved against the columns of each script's table."""

    # [column]: the columns of all scripts, concatenated
    label_indices: Array  # -1 for padding
    unigram_costs: Array
    prior_costs: Array  # added to a sum of n gaps, times sqrt(n)
    allowances: FloatArray  # how far, per word, an expected language may trail this column
    allowance_limits: FloatArray  # the largest allowance that this column may receive
    expected_columns: IndexArray  # of the expected languages, as indices within their script
    # [script]
    expected_offsets: OffsetArray  # into `expected_columns`
    column_offsets: OffsetArray
    script_votes: Array  # the weight of a word in the vote on the main script


class Ranking(NamedTuple):
    """The result of `rank_languages`, with one row for each span."""

    languages: Array  # [span, rank]: label indices
    gaps: FloatArray  # [span, rank]: the distance from rank 0, in nats
    fits: FloatArray  # in nats per word; unsupported languages are typically below 0
    weights: FloatArray  # the number of words behind the fit; a capitalized word counts as 1/3
    word_counts: Array  # the sampled words that have letters, in any script
    scripts: ByteArray


def allocate_ranking(span_count: int) -> Ranking:
    """Return a `Ranking` of zeros."""
    return Ranking(
        languages=np.zeros((span_count, TOP_K), np.int32),
        gaps=np.zeros((span_count, TOP_K), np.float32),
        fits=np.zeros(span_count, np.float32),
        weights=np.zeros(span_count, np.float32),
        word_counts=np.zeros(span_count, np.int64),
        scripts=np.zeros(span_count, np.uint8),
    )


@compile_helper
def _prefetch_words(words: ScoredWords, start: int, end: int, width: int) -> None:
    """Prefetch the gaps of the words `PREFETCH_DISTANCE` ahead, and records at twice that."""
    _, entries, _, records, gaps = words
    for word in range(start + PREFETCH_DISTANCE, min(end + PREFETCH_DISTANCE, len(entries))):
        later_word = min(word + PREFETCH_DISTANCE, len(entries) - 1)
        prefetch_row(records, entries[to_unsigned(later_word)], 0)
        gap_offset = records[to_unsigned(entries[to_unsigned(word)]), GAP_OFFSET]
        for column in range(0, width + CACHE_LINE_SIZE - 1, CACHE_LINE_SIZE):
            prefetch_row(gaps, gap_offset, min(column, width - 1))


@compile_helper
def _select_script(
    words: ScoredWords, start: int, end: int, script_votes: Array, votes: Array
) -> tuple[int, int]:
    """Return the script with the most votes, and the number of words that have letters.

    `votes` is a scratch buffer, which is zero before and after the call.
    """
    _, entries, _, records, _ = words
    main_script, word_count = to_unsigned(0), 0
    for word in range(start, end):
        script = to_unsigned(records[to_unsigned(entries[to_unsigned(word)]), SCRIPT])
        word_count += script > 0
        votes[script] += script_votes[script]
        main_script = script if votes[script] > votes[main_script] else main_script
    for word in range(start, end):
        votes[to_unsigned(records[to_unsigned(entries[to_unsigned(word)]), SCRIPT])] = 0
    return main_script, word_count


@compile_helper
def _sum_gaps(
    words: ScoredWords, start: int, end: int, script: int, width: int, sums: Array
) -> int:
    """Sum the clipped gaps of the words in `script` by column. Return the number of those words."""
    _, entries, is_capitalized, records, gaps = words
    for column in range(width):
        sums[column] = 0
    count = 0
    for word in range(start, end):
        entry = to_unsigned(entries[to_unsigned(word)])
        if to_unsigned(records[entry, SCRIPT]) == script:
            count += 1
            cap = np.uint8(
                MAX_CAPITALIZED_GAP if is_capitalized[to_unsigned(word)] else MAX_WORD_GAP
            )
            gap_offset = records[entry, GAP_OFFSET]
            for column in range(width):
                sums[column] += min(gaps[to_unsigned(gap_offset + column)], cap)
    return count


@compile_helper
def _compute_fit(
    words: ScoredWords, start: int, end: int, script: int, column: int, unigram_cost: int
) -> tuple[float, float]:
    """Return the weighted mean fit of the words to `column`, and the total weight.

    A word fits if it costs less than under a unigram model of its symbols, and if its gap is small.
    """
    _, entries, is_capitalized, records, gaps = words
    total_fit = total_weight = 0
    for word in range(start, end):
        entry = to_unsigned(entries[to_unsigned(word)])
        gap = to_signed(gaps[to_unsigned(records[entry, GAP_OFFSET]) + column])
        gain = unigram_cost * records[entry, SYMBOL_COUNT] - records[entry, COST] - gap
        fit = min(max(gain, MIN_FIT_GAIN), MAX_FIT_GAIN) - min(gap, MAX_FIT_GAP) + FIT_BIAS
        weight = WORD_WEIGHT - CAPITALIZED_DISCOUNT * is_capitalized[to_unsigned(word)]
        weight *= to_unsigned(records[entry, SCRIPT]) == script
        total_fit += weight * fit
        total_weight += weight
    return total_fit / total_weight / UNITS_PER_NAT, total_weight / WORD_WEIGHT


@compile_kernel
def rank_languages(
    words: ScoredWords, priors: ColumnPriors, rows: IndexArray, ranking: Ranking
) -> None:
    """Rank the languages of each span's main script, and write span i to `rows[i]` of `ranking`."""
    offsets = words.offsets
    label_indices, unigram_costs, prior_costs, allowances, limits = priors[:5]
    expected_columns, expected_offsets, column_offsets, script_votes = priors[5:]
    languages, gaps, fits, weights, word_counts, scripts = ranking
    sums = np.empty(len(label_indices), np.uint16)
    sort_keys = np.empty(len(sums), np.int32)
    votes = np.zeros(len(script_votes), np.int64)
    width = SIMD_WIDTH  # prefetching assumes that the next spans have the previous span's script
    for span, row in enumerate(rows):
        start, end = offsets[span], offsets[span + 1]
        _prefetch_words(words, start, end, min(width, MAX_PREFETCH_WIDTH))
        script, word_counts[row] = _select_script(words, start, end, script_votes, votes)
        first = column_offsets[script]
        width = column_offsets[script + to_unsigned(1)] - first
        word_count = _sum_gaps(words, start, end, script, width, sums)
        scripts[row], weights[row], fits[row] = script, word_count, -np.inf
        if not width:
            continue

        root_count = np.float32(np.sqrt(word_count))
        min_key = np.int32(EXCLUDED_KEY)
        for column in range(width):
            prior_cost = np.int32(np.float32(prior_costs[to_unsigned(first + column)]) * root_count)
            sort_key = np.int32((sums[column] + prior_cost) << COLUMN_BITS | column)
            is_padding = label_indices[to_unsigned(first + column)] < 0
            sort_keys[column] = np.int32(EXCLUDED_KEY) if is_padding else sort_key
            min_key = min(min_key, sort_keys[column])
        best_column = min_key & COLUMN_MASK  # before the expected languages get their bonus
        fits[row], weights[row] = _compute_fit(
            words, start, end, script, to_unsigned(best_column), unigram_costs[first + best_column]
        )

        bonus = EXPECTED_BONUS * np.sqrt(word_count)
        for index in range(expected_offsets[script], expected_offsets[script + to_unsigned(1)]):
            column = expected_columns[index]
            allowance = min(allowances[first + best_column], limits[first + column])
            sort_keys[column] -= int(bonus + allowance * word_count) << COLUMN_BITS
            min_key = min(min_key, sort_keys[column])

        # Partial selection sort. A selected column excludes the other columns of its label.
        best_sum = min_key >> COLUMN_BITS
        for rank in range(TOP_K):
            label = languages[row, rank] = label_indices[first + (min_key & COLUMN_MASK)]
            gap = ((min_key >> COLUMN_BITS) - best_sum) / UNITS_PER_NAT
            gaps[row, rank] = np.inf if min_key == EXCLUDED_KEY else gap
            min_key = np.int32(EXCLUDED_KEY)
            for column in range(width if rank < TOP_K - 1 else 0):
                is_selected = label_indices[to_unsigned(first + column)] == label
                sort_keys[column] = np.int32(EXCLUDED_KEY) if is_selected else sort_keys[column]
                min_key = min(min_key, sort_keys[column])
