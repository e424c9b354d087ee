"""Multi-pattern matching of term lists, at the word starts of texts and anywhere in URLs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import load_uint64
from tsafta.spam.sampling import count_sampled_words, sample_word_windows
from tsafta.text.tokenizer import MULTIPLIER, Scan

TERM_GROUPS = (
    "gambling_topic",  # games and betting, which a news report names too
    "gambling_promotion",  # offers and operators
    "adult_topic",  # sex, which a health page names too
    "adult_explicit",
    "reporting",  # police, courts and medicine: evidence against promotion
    "trade",  # exporters' catalogues
    "scripture",  # religious texts, which people translate into many languages
    "placeholder",  # left behind by translation software
)
MAX_SAMPLED_WORDS = 1024
EXAMPLE_COUNT = 2
BUCKET_BITS = 16
# A whole-word term may be one byte shorter than a bucket key, if one of these follows it.
TERMINATORS = b' \n.,:;!?)"/-'


class TermTable(NamedTuple):
    """Patterns sorted by the bucket of their first bytes, and by falling length in a bucket."""

    bucket_offsets: Array
    pattern_offsets: Array
    pattern_bytes: Array
    term_indices: Array  # a term has one pattern for each of its non-ASCII letter cases
    groups: Array
    is_prefix: Array


class TermCounts(NamedTuple):
    sampled_words: Array  # [row]
    matches: Array  # [row, group]
    distinct_terms: Array  # [row, group]
    examples: Array  # [row, group, EXAMPLE_COUNT]: the first distinct term indices, or -1


def build_term_table(terms_by_group: Mapping[str, Sequence[str]]) -> tuple[TermTable, list[str]]:
    """Compile lower-case terms. One that ends in `*` matches any word that starts with it.

    Returns:
        The table, and the terms by their index, without the `*`.

    Raises:
        ValueError: A term is too short to be assigned a bucket.
    """
    terms: list[str] = []
    patterns = []
    for group, entries in terms_by_group.items():
        for entry in entries:
            term, is_prefix = entry.removesuffix("*"), entry.endswith("*")
            for variant in dict.fromkeys([term, term.capitalize(), term.upper()]):
                pattern = variant.encode().lower()
                details = (-len(pattern), pattern, len(terms), TERM_GROUPS.index(group), is_prefix)
                patterns += [(bucket, *details) for bucket in _list_buckets(pattern, entry)]
            terms.append(term)
    buckets, sizes, contents, indices, groups, prefixes = zip(*sorted(set(patterns)), strict=True)
    table = TermTable(
        compute_offsets(np.bincount(buckets, minlength=1 << BUCKET_BITS)).astype(np.uint16),
        compute_offsets(-np.array(sizes)),
        np.array(list(b"".join(contents)), np.uint8),
        np.array(indices, np.int16),
        np.array(groups, np.uint8),
        np.array(prefixes),
    )
    return table, terms


def _list_buckets(pattern: bytes, entry: str) -> list[int]:
    """What `_find_bucket` returns for the pattern, followed by each of `TERMINATORS`."""
    key_size = 4 if pattern[0] < 0x80 else 6
    if len(pattern) + (not entry.endswith("*")) < key_size:
        raise ValueError(f"The term {entry!r} must have at least {key_size} bytes.")
    heads = {bytes([*pattern, terminator][:key_size]) for terminator in TERMINATORS}
    keys = [int.from_bytes([b | (b < 0x80) << 5 for b in head], "little") for head in heads]
    return [key * MULTIPLIER % (1 << 64) >> 64 - BUCKET_BITS for key in keys]


def count_text_terms(
    texts: pa.LargeStringArray, words: Scan, rows: Array, table: TermTable
) -> TermCounts:
    """Count the longest term that starts at each sampled word of the texts at `rows`."""
    data, offsets = get_buffers(texts)
    windows = sample_word_windows(words, rows, MAX_SAMPLED_WORDS)
    shape = (len(rows), len(TERM_GROUPS))
    counts = TermCounts(
        count_sampled_words(windows),
        np.zeros(shape, np.int32),
        np.zeros(shape, np.int32),
        np.full((*shape, EXAMPLE_COUNT), -1, np.int16),
    )
    last_rows = np.full(len(table.groups), -1)
    _count_at_words(
        data, offsets[rows], offsets[rows + 1], words, windows, table, last_rows, counts
    )
    return counts


def count_substring_terms(data: Array, starts: Array, ends: Array, table: TermTable) -> Array:
    """Count the terms at any byte of each span of lower-case `data`, as [span, group]."""
    matches = np.zeros((len(starts), len(TERM_GROUPS)), np.int32)
    _count_at_bytes(data, starts, ends, table, matches)
    return matches


@compile_helper
def _find_bucket(data: Array, start: int, end: int) -> Any:
    """Hash the first 4 bytes of an ASCII start, or the first 6 of any other."""
    if start + 8 <= end:
        head = load_uint64(data, start)
    else:
        head = to_unsigned(0)
        for index in range(end - start):
            head |= to_unsigned(data[start + index]) << to_unsigned(8 * index)
    # SWAR: set bit 5 of every ASCII byte, which lower-cases letters and turns padding into spaces.
    head |= (~head & to_unsigned(0x8080808080808080)) >> to_unsigned(2)
    head &= to_unsigned(0xFFFFFFFFFFFF) if head & to_unsigned(0x80) else to_unsigned(0xFFFFFFFF)
    return head * to_unsigned(MULTIPLIER) >> to_unsigned(64 - BUCKET_BITS)


@compile_helper
def _match_pattern(data: Array, start: int, end: int, table: TermTable, pattern: int) -> int:
    """The end offset of the pattern if it occurs at `start`, else -1."""
    offset = table.pattern_offsets[pattern]
    size = table.pattern_offsets[pattern + 1] - offset
    if start + size > end:
        return -1
    for index in range(size):
        byte = to_signed(data[to_unsigned(start + index)])
        if byte | (0x41 <= byte <= 0x5A) << 5 != table.pattern_bytes[to_unsigned(offset + index)]:
            return -1
    return start + size


@compile_kernel
def _count_at_words(
    data: Array,
    text_starts: Array,
    text_ends: Array,
    words: Scan,
    windows: Array,
    table: TermTable,
    last_rows: Array,
    counts: TermCounts,
) -> None:
    word_starts, word_sizes, buckets = words.word_starts, words.word_sizes, table.bucket_offsets
    for row in range(len(windows)):
        text_start, text_end, last_word = text_starts[row], text_ends[row], windows[row, -1, 1] - 1
        for window in range(windows.shape[1]):
            for index in range(windows[row, window, 0], windows[row, window, 1]):
                start = text_start + word_starts[to_unsigned(index)]
                bucket = _find_bucket(data, start, text_end)
                for pattern in range(buckets[bucket], buckets[bucket + to_unsigned(1)]):
                    end = _match_pattern(data, start, text_end, table, pattern)
                    if end < 0:
                        continue
                    last = index
                    while last < last_word and text_start + word_starts[last + 1] < end:
                        last += 1
                    word_end = text_start + word_starts[last] + word_sizes[last]
                    if word_end > end and not table.is_prefix[pattern]:
                        continue
                    group, term = table.groups[pattern], table.term_indices[pattern]
                    counts.matches[row, group] += 1
                    if last_rows[term] != row:
                        last_rows[term] = row
                        if counts.distinct_terms[row, group] < EXAMPLE_COUNT:
                            counts.examples[row, group, counts.distinct_terms[row, group]] = term
                        counts.distinct_terms[row, group] += 1
                    break


@compile_kernel
def _count_at_bytes(
    data: Array, starts: Array, ends: Array, table: TermTable, matches: Array
) -> None:
    buckets = table.bucket_offsets
    for row in range(len(starts)):
        end = ends[row]
        for start in range(starts[row], end):
            bucket = _find_bucket(data, start, end)
            for pattern in range(buckets[bucket], buckets[bucket + to_unsigned(1)]):
                match_end = _match_pattern(data, start, end, table, pattern)
                if match_end < 0:
                    continue
                is_word_end = match_end == end or not 0x61 <= data[match_end] <= 0x7A
                if is_word_end or table.is_prefix[pattern]:
                    matches[row, table.groups[pattern]] += 1
                    break
