"""Detection of whole lines in another language, such as a cookie notice, inside a text."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices, select_row_items
from tsafta.langid import Identifier, Predictions, Prior, Spans, get_language_code
from tsafta.langid.prediction import mask_labels
from tsafta.langid.targets import LanguageTargets
from tsafta.native.dtypes import Array, IndexArray
from tsafta.text.tokenizer import Scan

MIN_LINE_WORDS = 6
PREFILTER_WORDS = 3
# A line is foreign only if the target language trails by this many nats per word; a code-switched
# line trails by less. A prediction outside MAJOR_WEB_LANGUAGES is more often a confusion with a
# related language, so those languages count as companions, which raises their margin.
MARGIN_PER_WORD = 1.6
MAJOR_WEB_LANGUAGES = {"arb", "deu", "eng", "fra", "ita", "nld", "por", "rus", "spa", "tur"}
MAX_TARGET_SCORE = 0.25
MIN_KNOWN_PROBABILITY = 0.98
MIN_FIT = 0.45
QUOTATION_PATTERN = re.compile(
    r"""["“„«‹「『﴿﴾][^"“”„«»‹›「」『』﴿﴾]*["“”»›」』﴿﴾]?|(?<!\w)['‘][^\n]{0,1000}['’](?!\w)"""
)
COLONS = (":", "：", "፦", "፡-", ":-")


class PartitionedText(NamedTuple):
    """A text without its foreign lines, and those lines."""

    remaining: str
    foreign: str


def extract_foreign_lines(
    texts: pa.LargeStringArray,
    scan: Scan,
    rows: IndexArray,
    identifier: Identifier,
    targets: LanguageTargets,
) -> dict[int, PartitionedText]:
    """Separate the lines in another language from the texts of `rows`. Quotations remain.

    Returns:
        By row in ascending order, the texts for which both parts are non-empty.
    """
    rows = rows[np.diff(scan.line_offsets)[rows] > 1]
    line_indices, line_offsets = select_row_items(rows, scan.line_offsets)
    lines = Spans(
        rows[get_row_indices(line_offsets)],
        scan.line_word_offsets[line_indices],
        scan.line_word_offsets[line_indices + 1],
    )
    foreign = _find_foreign_lines(texts, scan, lines, identifier, targets)
    indices_by_row: defaultdict[int, list[int]] = defaultdict(list)
    for row, line in zip(lines.rows[foreign].tolist(), line_indices[foreign].tolist(), strict=True):
        indices_by_row[row].append(line - int(scan.line_offsets[row]))
    partitions = {
        row: _partition_text(texts[row].as_py(), indices) for row, indices in indices_by_row.items()
    }
    return {row: parts for row, parts in partitions.items() if parts.remaining and parts.foreign}


def _find_foreign_lines(
    texts: pa.LargeStringArray,
    scan: Scan,
    lines: Spans,
    identifier: Identifier,
    targets: LanguageTargets,
) -> IndexArray:
    """Return the indices of the `lines` that are in another language with high confidence."""
    target_codes = targets.prior.codes | targets.prior.companions

    def score_spans(spans: Spans, prior: Prior) -> tuple[Predictions, Array]:
        predictions = identifier.predict_languages(texts, scan, spans, prior)
        is_target = mask_labels(predictions.labels, target_codes)
        return predictions, predictions.sum_probabilities(is_target)

    # Prefilter: a few words from the middle of each line rule out nearly all lines.
    long_lines = np.flatnonzero(lines.ends - lines.starts >= MIN_LINE_WORDS)
    starts = (lines.starts[long_lines] + lines.ends[long_lines] - PREFILTER_WORDS) // 2
    samples = Spans(lines.rows[long_lines], starts, starts + PREFILTER_WORDS)
    predictions, scores = score_spans(
        samples, Prior(target_codes, allowance=0, is_primary_only=True)
    )
    candidates = long_lines[scores <= predictions.known_probability / 2]

    minor_codes = _list_minor_codes(identifier.supported_labels)
    prior = Prior(target_codes, minor_codes, MARGIN_PER_WORD, is_primary_only=True)
    predictions, scores = score_spans(lines.select_spans(candidates), prior)
    return candidates[
        (scores < MAX_TARGET_SCORE)
        & (predictions.word_counts >= MIN_LINE_WORDS)
        & (predictions.known_probability >= MIN_KNOWN_PROBABILITY)
        & ~(predictions.fit < MIN_FIT)  # NaN for a backend that does not measure the fit
        & ~targets.unsupported_script_mask[predictions.scripts]
    ]


@lru_cache(2)
def _list_minor_codes(labels: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(get_language_code, labels)) - MAJOR_WEB_LANGUAGES


def _partition_text(text: str, foreign_indices: list[int]) -> PartitionedText:
    lines = text.split("\n")
    quoted_indices: set[int] = set()
    for index in foreign_indices:
        # A quoted verse continues over several lines.
        if index - 1 in quoted_indices or _is_quotation(lines, index):
            quoted_indices.add(index)
    removed_indices = set(foreign_indices) - quoted_indices
    remaining = "\n".join(line for index, line in enumerate(lines) if index not in removed_indices)
    foreign = "\n".join(lines[index] for index in sorted(removed_indices))
    return PartitionedText(remaining.strip("\n"), foreign)


def _is_quotation(lines: list[str], index: int) -> bool:
    """Return whether a line follows a colon, or over a third of it is in quotation marks."""
    preceding_text = "".join(lines[max(index - 2, 0) : index]).rstrip()
    quoted_length = sum(map(len, QUOTATION_PATTERN.findall(lines[index])))
    return preceding_text.endswith(COLONS) or 3 * quoted_length > len(lines[index])
