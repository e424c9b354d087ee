"""Word shingles, MinHash signatures and band keys for locality-sensitive hashing (LSH)."""

import numpy as np

from tsafta.arrow.ragged import compute_offsets
from tsafta.native.dtypes import Array, HashArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import mix_bits

SHINGLE_WORDS = 5
SIGNATURE_LENGTH = 96
BAND_WIDTHS = (12, 8, 6, 4, 3, 2)  # divisors of SIGNATURE_LENGTH
MULTIPLIER = 0x9E3779B97F4A7C15  # 2**64 / golden ratio
# Multiplication by an odd factor permutes the 32-bit integers. The factors do not come from a
# random generator, whose stream may change between releases of NumPy.
PERMUTATION_FACTORS = np.array(
    [pow(MULTIPLIER, index + 1, 1 << 64) >> 32 | 1 for index in range(SIGNATURE_LENGTH)], np.uint32
)


def compute_shingles(
    word_hashes: HashArray, word_offsets: OffsetArray
) -> tuple[HashArray, OffsetArray]:
    """Hash every n-gram of `SHINGLE_WORDS` words. A shorter text has no shingle."""
    offsets = compute_offsets(np.maximum(np.diff(word_offsets) - SHINGLE_WORDS + 1, 0))
    hashes = np.empty(offsets[-1], np.uint64)
    _fill_shingles(word_hashes, word_offsets, hashes, offsets)
    return hashes, offsets


def compute_signatures(shingle_hashes: HashArray, offsets: OffsetArray) -> Array:
    """Return each text's minimum shingle under each of `SIGNATURE_LENGTH` permutations."""
    signatures = np.empty((len(offsets) - 1, SIGNATURE_LENGTH), np.uint32)
    _fill_signatures(shingle_hashes, offsets, PERMUTATION_FACTORS, signatures)
    return signatures


def choose_band_width(threshold: float, max_miss_rate: float = 0.02) -> int:
    """Return the widest band whose false negative rate at `threshold` is within `max_miss_rate`."""
    for width in BAND_WIDTHS:
        if (1 - threshold**width) ** (SIGNATURE_LENGTH // width) <= max_miss_rate:
            return width
    return 1


def compute_band_keys(signatures: Array, width: int) -> HashArray:
    """Hash each band of `width` values. Similar texts probably have an equal key in some band."""
    keys = np.empty((len(signatures), SIGNATURE_LENGTH // width), np.uint64)
    _fill_band_keys(signatures, width, keys)
    return keys


def compute_lsh_keys(
    shingle_hashes: HashArray, offsets: OffsetArray, threshold: float | None
) -> HashArray:
    """Return the band keys for `threshold`, or zero columns if it is None."""
    if threshold is None:
        return np.empty((len(offsets) - 1, 0), np.uint64)
    signatures = compute_signatures(shingle_hashes, offsets)
    return compute_band_keys(signatures, choose_band_width(threshold))


@compile_kernel
def _fill_shingles(
    word_hashes: HashArray, word_offsets: OffsetArray, hashes: HashArray, offsets: OffsetArray
) -> None:
    for row in range(len(offsets) - 1):
        first_word, first_shingle = word_offsets[row], offsets[row]
        for index in range(offsets[row + 1] - first_shingle):
            value = to_unsigned(0)
            for word in range(SHINGLE_WORDS):
                word_hash = word_hashes[to_unsigned(first_word + index + word)]
                value = value * to_unsigned(MULTIPLIER) + word_hash
            hashes[to_unsigned(first_shingle + index)] = mix_bits(value)


@compile_kernel
def _fill_signatures(
    hashes: HashArray, offsets: OffsetArray, factors: Array, signatures: Array
) -> None:
    for row in range(len(offsets) - 1):
        signature = signatures[row]
        for permutation in range(SIGNATURE_LENGTH):
            signature[permutation] = 0xFFFFFFFF
        # Unrolling by 4 saves 75% of the stores. Repeating the last shingle keeps the minimum.
        last = offsets[row + 1] - 1
        for index in range(offsets[row], last + 1, 4):
            a = np.uint32(hashes[to_unsigned(index)])
            b = np.uint32(hashes[to_unsigned(min(index + 1, last))])
            c = np.uint32(hashes[to_unsigned(min(index + 2, last))])
            d = np.uint32(hashes[to_unsigned(min(index + 3, last))])
            for permutation in range(len(factors)):
                factor = factors[permutation]
                min_ab = min(np.uint32(a * factor), np.uint32(b * factor))
                min_cd = min(np.uint32(c * factor), np.uint32(d * factor))
                signature[permutation] = min(signature[permutation], min(min_ab, min_cd))


@compile_kernel
def _fill_band_keys(signatures: Array, width: int, keys: HashArray) -> None:
    for row in range(len(keys)):
        for band in range(keys.shape[1]):
            key = to_unsigned(band + 1)
            for index in range(band * width, (band + 1) * width):
                value = to_unsigned(signatures[row, to_unsigned(index)])
                key = key * to_unsigned(MULTIPLIER) + value
            keys[row, band] = mix_bits(key)
