"""The lexicon prefilter: score texts with one table lookup for each word.

A word's log ratio is its evidence for the dialect against the standard languages. The table holds
those of the model's frequent words and of the markers.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.dialect.forms import FOLDING
from tsafta.dialect.model import DialectModel
from tsafta.dialect.passages import DialectDetector
from tsafta.dialect.varieties import expand_word_forms, get_marker_forms
from tsafta.native.dtypes import Array, BoolArray, FloatArray, HashArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import Scan, scan_texts

TABLE_BITS = 20
QUANTIZATION_STEP = 1 / 8  # log ratios are stored as int8
UNKNOWN_WORD_LOG_RATIO = 0.25  # a dialect has no fixed spelling, so many of its words are unlisted
OTHER_SCRIPT_LOG_RATIO = -2.0
MIN_LOG_RATIO = -2.0  # without a floor, one loanword would split a span


class LexiconScores(NamedTuple):
    """The result of `score_by_lexicon`, with one item for each text."""

    word_counts: Array  # of the words in a script of the dialect
    totals: FloatArray  # the sum of the log ratios of all words
    best_span_scores: FloatArray  # the largest sum over consecutive words


class _Lexicon(NamedTuple):
    log_ratios: Array  # indexed by the top `TABLE_BITS` of a word's hash
    is_dialect_script: BoolArray


class _ScannedWords(NamedTuple):
    offsets: OffsetArray
    hashes: HashArray
    scripts: Array


def score_by_lexicon(detector: DialectDetector, scan: Scan) -> LexiconScores:
    """Score each text of a `scan` that was made with `FOLDING`."""
    words = _ScannedWords(scan.word_offsets, scan.word_hashes, scan.word_scripts)
    word_counts, totals, best_sums = np.zeros((3, len(scan.keys)), np.int64)
    _sum_log_ratios(words, _build_lexicon(detector, detector.model), word_counts, totals, best_sums)
    return LexiconScores(word_counts, totals * QUANTIZATION_STEP, best_sums * QUANTIZATION_STEP)


def find_candidate_spans(
    detector: DialectDetector,
    texts: pa.LargeStringArray,
    scan: Scan,
    rows: IndexArray,
    thresholds: FloatArray,
) -> tuple[IndexArray, pa.LargeStringArray]:
    """Find the spans whose summed log ratios reach a threshold.

    Args:
        detector: The dialect and its model.
        texts: A column of texts.
        scan: The result of `scan_texts(texts, FOLDING)`.
        rows: The texts to search.
        thresholds: One for each of `texts`.

    Returns:
        The row and the text of each span.
    """
    words = _ScannedWords(scan.word_offsets, scan.word_hashes, scan.word_scripts)
    lexicon = _build_lexicon(detector, detector.model)
    spans = np.empty((scan.word_counts[rows].sum(), 3), np.int64)
    span_count = _find_spans(words, lexicon, rows, thresholds / QUANTIZATION_STEP, spans)
    span_rows, first_words, last_words = spans[:span_count].T
    data, offsets = get_buffers(texts)
    starts = offsets[span_rows] + scan.word_starts[first_words]
    ends = offsets[span_rows] + scan.word_starts[last_words] + scan.word_sizes[last_words]
    # `Scan` truncates the size of a very long word, possibly inside a character.
    excerpts = [
        data[start:end].tobytes().decode(errors="ignore")
        for start, end in zip(starts, ends, strict=True)
    ]
    return span_rows, to_large_string(excerpts)


@lru_cache(2)
def _build_lexicon(detector: DialectDetector, model: DialectModel) -> _Lexicon:
    """`model` is part of the cache key, because the file that `detector` names may change."""
    labels = [detector.dialect, *np.array(model.labels)[~detector.dialect_mask]]
    vocabulary = to_large_string([word for label in labels for word in model.get_vocabulary(label)])
    user_markers = expand_word_forms(" ".join(detector.markers))
    forms = pc.unique(pa.concat_arrays([vocabulary, get_marker_forms(), user_markers]))
    log_ratios = detector.compute_log_ratios(detector.compute_evidence(forms)[0])

    scan = scan_texts(forms, FOLDING)
    order = np.argsort(np.abs(log_ratios), kind="stable")  # the larger magnitude wins a collision
    order = order[scan.word_counts[order] == 1]
    slots = scan.word_hashes[scan.word_offsets[order]] >> np.uint64(64 - TABLE_BITS)
    table = np.full(1 << TABLE_BITS, round(UNKNOWN_WORD_LOG_RATIO / QUANTIZATION_STEP), np.int8)
    quantized = np.rint(np.maximum(log_ratios[order], MIN_LOG_RATIO) / QUANTIZATION_STEP)
    table[slots] = quantized.clip(max=127)
    dialect_scripts = model.scripts[detector.label_index].split()
    is_dialect_script = np.isin(load_character_table().script_names, dialect_scripts)
    is_dialect_script[0] = True  # an Arabizi word may start with a digit
    return _Lexicon(table, is_dialect_script)


@compile_helper
def _get_log_ratio(words: _ScannedWords, lexicon: _Lexicon, word: int) -> int:
    slot = words.hashes[to_unsigned(word)] >> to_unsigned(64 - TABLE_BITS)
    log_ratio = to_signed(lexicon.log_ratios[slot])
    is_dialect_script = lexicon.is_dialect_script[words.scripts[to_unsigned(word)]]
    return log_ratio if is_dialect_script else int(OTHER_SCRIPT_LOG_RATIO / QUANTIZATION_STEP)


@compile_kernel
def _find_spans(
    words: _ScannedWords, lexicon: _Lexicon, rows: IndexArray, thresholds: FloatArray, spans: Array
) -> int:
    """CUSUM: a span ends where its running sum drops to 0. Return the number of spans.

    Each row of `spans` receives a text's row, a first word and a last word.
    """
    offsets, count = words.offsets, 0
    for row in rows:
        first_word, running_sum, best_sum = offsets[row], 0, 0
        for word in range(offsets[row], offsets[row + 1]):
            running_sum += _get_log_ratio(words, lexicon, word)
            best_sum = max(best_sum, running_sum)
            if running_sum <= 0 or word + 1 == offsets[row + 1]:
                if best_sum >= thresholds[row]:
                    spans[count, 0], spans[count, 1], spans[count, 2] = row, first_word, word
                    count += 1
                first_word, running_sum, best_sum = word + 1, 0, 0
    return count


@compile_kernel
def _sum_log_ratios(
    words: _ScannedWords, lexicon: _Lexicon, word_counts: Array, totals: Array, best_sums: Array
) -> None:
    """Sum the log ratios of each text, and find its maximum subarray with Kadane's algorithm."""
    offsets, scripts, is_dialect_script = words.offsets, words.scripts, lexicon.is_dialect_script
    for row in range(len(offsets) - 1):
        word_count = total = running_sum = best_sum = 0
        for word in range(offsets[row], offsets[row + 1]):
            log_ratio = _get_log_ratio(words, lexicon, word)
            word_count += is_dialect_script[scripts[to_unsigned(word)]]
            total += log_ratio
            running_sum = max(running_sum + log_ratio, 0)
            best_sum = max(best_sum, running_sum)
        word_counts[row], totals[row], best_sums[row] = word_count, total, best_sum
