"""Features of URLs: language markers, the top-level domain, terms and byte 4-grams."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.spam.text_features import HashedFeatures
from tsafta.text.tokenizer import MULTIPLIER

MAX_URL_BYTES = 160
MAX_HASHED_BYTES = 80
URL_CUES = (
    "subdomain_marker",  # 2: the page's language code; 1: other two letters, or no known code
    "path_marker",  # the same, in one of the first two path segments or in `lang=`
    "foreign_country",  # 0: a country of the language; 1: generic or unknown; 2: another country
    "path_length",
    "path_hyphens",
    "path_digits",
    "path_non_ascii",
    "host_digits",
)


class UrlFeatures(NamedTuple):
    data: Array  # percent-decoded, in lower case, without the scheme; not always valid UTF-8
    offsets: Array
    ngrams: HashedFeatures
    cues: Array  # [row, cue], in the order of URL_CUES


def extract_url_features(
    urls: pa.LargeStringArray, languages: pa.DictionaryArray, locales: Mapping[str, str]
) -> UrlFeatures:
    """Extract the features of URLs.

    Args:
        urls: Without nulls.
        languages: For each URL, the page's label, such as `hau_Latn` or `hau`; "" if unknown.
        locales: For an ISO 639-3 code, its two-letter code (or "--") followed by the top-level
            domains of its countries, all concatenated: "hangne".
    """
    known = [locales.get(label[:3], "--") for label in languages.dictionary.to_pylist()]
    codes = np.zeros((len(known), max(map(len, known), default=2) // 2 + 1), np.int64)
    for index, locale in enumerate(known):
        codes[index, : len(locale) // 2] = np.frombuffer(locale.encode(), ">u2")
    data, offsets = get_buffers(urls)
    capacity = int(np.minimum(np.diff(offsets), MAX_URL_BYTES).sum())
    features = UrlFeatures(
        np.empty(capacity, np.uint8),
        np.zeros(len(urls) + 1, np.int64),
        HashedFeatures(np.empty(capacity, np.uint32), np.zeros(len(urls) + 1, np.int64)),
        np.zeros((len(urls), len(URL_CUES)), np.int32),
    )
    _decode_urls(data, offsets, features.data, features.offsets)
    _extract_features(features, codes, languages.indices.to_numpy().astype(np.int64))
    hashes, hash_offsets = features.ngrams
    return features._replace(ngrams=HashedFeatures(hashes[: hash_offsets[-1]], hash_offsets))


@compile_helper
def _is_letter(byte: int) -> bool:
    return 0x61 <= byte <= 0x7A


@compile_helper
def _parse_hex_digit(byte: int) -> int:
    if 0x30 <= byte <= 0x39:
        return byte - 0x30
    return (byte | 0x20) - 0x57 if 0x61 <= byte | 0x20 <= 0x66 else -0x100


@compile_kernel
def _decode_urls(data: Array, offsets: Array, decoded: Array, decoded_offsets: Array) -> None:
    size = 0
    for row in range(len(offsets) - 1):
        index, end, limit = offsets[row], offsets[row + 1], size + MAX_URL_BYTES
        for offset in range(index, min(index + 8, end - 1)):
            if data[offset] == 0x2F and data[offset + 1] == 0x2F:
                index = offset + 2
                break
        while index < end and size < limit:
            byte = to_signed(data[index])
            if byte == 0x25 and index + 2 < end:
                high, low = to_signed(data[index + 1]), to_signed(data[index + 2])
                value = _parse_hex_digit(high) * 16 + _parse_hex_digit(low)
                if value >= 0:
                    byte = value
                    index += 2
            decoded[size] = byte | (0x41 <= byte <= 0x5A) << 5
            size += 1
            index += 1
        decoded_offsets[row + 1] = size


@compile_helper
def _score_marker(data: Array, start: int, end: int, language_code: int) -> int:
    """Score the token at `start` as in `URL_CUES`. English is no marker of another language."""
    if start + 2 > end or not (_is_letter(data[start]) and _is_letter(data[start + 1])):
        return 0
    code = to_signed(data[start]) << 8 | to_signed(data[start + 1])
    following = data[start + 2] if start + 2 < end else 0x2F
    if code == 0x656E:
        return 0
    if following == 0x2F or following == 0x2E or following == 0x26 or following == 0x3F:
        return 1 + (code == language_code)
    has_region = (following == 0x2D or following == 0x5F) and start + 5 < end
    return 2 * (has_region and data[start + 5] == 0x2F and code == language_code)


@compile_kernel
def _extract_features(features: UrlFeatures, codes: Array, language_indices: Array) -> None:
    data, hashes, count = features.data, features.ngrams.hashes, 0
    for row in range(len(language_indices)):
        start, end = features.offsets[row], features.offsets[row + 1]
        locale, cues = codes[language_indices[row]], features.cues[row]
        host_end, dot_count = start, 0
        while host_end < end and data[host_end] != 0x2F and data[host_end] != 0x3F:
            dot_count += data[host_end] == 0x2E
            cues[7] += 0x30 <= data[host_end] <= 0x39
            host_end += 1
        if dot_count > 1:
            cues[0] = _score_marker(data, start, host_end, locale[0])
        cues[2] = 1
        if host_end - start > 3 and data[host_end - 3] == 0x2E and locale[1] != 0:
            country = to_signed(data[host_end - 2]) << 8 | to_signed(data[host_end - 1])
            cues[2] = 2
            for index in range(1, len(locale)):
                if locale[index] == country:
                    cues[2] = 0
        cues[3] = end - host_end
        window, slash_count = to_unsigned(0), 0
        for index in range(start, end):
            byte = data[index]
            is_digit = 0x30 <= byte <= 0x39
            window = (
                window << to_unsigned(8) | to_unsigned(0x30 if is_digit else byte)
            ) & to_unsigned(0xFFFFFFFF)
            if index >= host_end:
                slash_count += byte == 0x2F
                if (byte == 0x2F and slash_count <= 2) or window == 0x616E673D:  # "ang="
                    cues[1] = max(cues[1], _score_marker(data, index + 1, end, locale[0]))
                cues[4] += byte == 0x2D
                cues[5] += is_digit
                cues[6] += byte >= 0x80
            is_sampled = index < start + MAX_HASHED_BYTES - 12 or index >= end - 12
            if is_sampled and window & to_unsigned(0x80808080) == 0:
                key = window | to_unsigned(1 + (index > host_end)) << to_unsigned(56)
                hashes[count] = key * to_unsigned(MULTIPLIER) >> to_unsigned(32)
                count += 1
        features.ngrams.offsets[row + 1] = count
