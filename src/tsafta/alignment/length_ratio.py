"""A log-normal model of the length ratio of a translation, with robust estimates."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.alignment.letters import LATIN_LETTER_WEIGHT, build_letter_weights
from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array, ByteArray, FloatArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point

# Additive smoothing of both lengths, so that one extra word does not fail a short pair.
SMOOTHING_LENGTH = 5
REFERENCE_LENGTH = 100  # `LengthRatio.spread` applies to pairs of this length
SPREAD_EXPONENT = 0.3
DEFAULT_SPREAD = 0.2
SPREAD_BOUNDS = (0.08, 0.28)
PRIOR_WEIGHT = 20  # of the defaults, in pairs
# The spread is estimated from a low quantile of the absolute errors, so it is valid even if half
# the corpus is misaligned. The second value is that quantile of the half-normal distribution.
ERROR_QUANTILE, HALF_NORMAL_QUANTILE = 0.4, 0.5244


class LengthRatio(NamedTuple):
    """The distribution of the target's length divided by the source's.

    Attributes:
        expected: The median ratio.
        spread: The standard deviation of the ratio's logarithm.
    """

    expected: float = 1.0
    spread: float = DEFAULT_SPREAD

    def compute_errors(self, source_lengths: Array, target_lengths: Array) -> FloatArray:
        """Return the logarithm of each target's length divided by its expected length."""
        scaled_lengths = target_lengths / self.expected
        return np.log((scaled_lengths + SMOOTHING_LENGTH) / (source_lengths + SMOOTHING_LENGTH))

    def compute_spreads(self, source_lengths: Array, target_lengths: Array) -> FloatArray:
        """Return the standard deviation of each pair's error. It is larger for short pairs."""
        lengths = np.maximum(source_lengths, target_lengths / self.expected)
        lengths = lengths.clip(SMOOTHING_LENGTH, 3 * REFERENCE_LENGTH)
        return self.spread * (REFERENCE_LENGTH / lengths) ** SPREAD_EXPONENT


def fit_length_ratio(source_lengths: Array, target_lengths: Array) -> LengthRatio:
    """Estimate the distribution from a sample. A small sample is shrunk toward the defaults."""
    if not (pair_count := len(source_lengths)):
        return LengthRatio()
    sample_weight = pair_count / (pair_count + PRIOR_WEIGHT)
    expected = float(np.median((target_lengths + 1) / (source_lengths + 1)) ** sample_weight)
    unit_ratio, lengths = LengthRatio(expected, 1.0), (source_lengths, target_lengths)
    errors = abs(unit_ratio.compute_errors(*lengths)) / unit_ratio.compute_spreads(*lengths)
    spread = np.clip(np.quantile(errors, ERROR_QUANTILE) / HALF_NORMAL_QUANTILE, *SPREAD_BOUNDS)
    spread = sample_weight * spread + (1 - sample_weight) * DEFAULT_SPREAD
    return LengthRatio(expected, float(spread))


def measure_lengths(texts: pa.LargeStringArray) -> FloatArray:
    """Measure in Latin letters: a syllabic character counts as more than 1, a tone mark as 0."""
    totals = np.empty(len(texts), np.int64)
    _sum_letter_weights(*get_buffers(texts), build_letter_weights(), totals)
    return totals / LATIN_LETTER_WEIGHT


@compile_kernel
def _sum_letter_weights(
    data: ByteArray, offsets: OffsetArray, weights: Array, totals: Array
) -> None:
    for row in range(len(totals)):
        position, total = offsets[row], 0
        while position < offsets[row + 1]:
            code_point, size = decode_code_point(data, position)
            total += to_signed(weights[to_unsigned(code_point)])
            position += size
        totals[row] = total
