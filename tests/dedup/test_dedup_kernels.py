"""The MinHash, resolver and Jaccard kernels, compared with plain Python."""

from itertools import accumulate, chain, combinations

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tsafta.dedup import minhash
from tsafta.dedup.jaccard import find_similar_pairs
from tsafta.dedup.resolver import MAX_CANDIDATES_PER_BAND, DuplicateResolver

HASH_LISTS = st.lists(st.lists(st.integers(0, 2**64 - 1), max_size=12), max_size=5)
SMALL_SETS = st.lists(
    st.frozensets(st.integers(1, 8), min_size=1), max_size=MAX_CANDIDATES_PER_BAND
)
THRESHOLDS = st.sampled_from([0.25, 0.5, 0.75, 1.0])


def to_ragged(lists):
    offsets = np.array([0, *accumulate(map(len, lists))], np.int64)
    return np.array(list(chain(*lists)), np.uint64), offsets


def hash_sequence(values, seed=0):
    for value in values:
        seed = (seed * minhash.MULTIPLIER + value) % 2**64
    seed = (seed ^ seed >> 32) * 0xD6E8FEB86659FD93 % 2**64
    return seed ^ seed >> 32


def compute_signature(shingles):
    return [
        min((shingle * factor % 2**32 for shingle in shingles), default=2**32 - 1)
        for factor in minhash.PERMUTATION_FACTORS.tolist()
    ]


def compute_band_keys(shingles, width):
    signature = compute_signature(shingles)
    starts = range(0, len(signature), width)
    return [hash_sequence(signature[start : start + width], start // width + 1) for start in starts]


def compute_jaccard(left, right):
    return len(left & right) / len(left | right)


def find_components(node_count, edges):
    components = [frozenset([node]) for node in range(node_count)]
    for left, right in edges:
        merged = components[left] | components[right]
        for node in merged:
            components[node] = merged
    return components


@given(HASH_LISTS)
def test_compute_shingles_any_words_match_reference(texts):
    hashes, offsets = minhash.compute_shingles(*to_ragged(texts))
    expected = [
        [hash_sequence(words[start : start + 5]) for start in range(len(words) - 4)]
        for words in texts
    ]
    assert [hashes.tolist(), offsets.tolist()] == [array.tolist() for array in to_ragged(expected)]


@given(HASH_LISTS, st.sampled_from(minhash.BAND_WIDTHS))
def test_signatures_and_band_keys_any_shingles_match_reference(texts, width):
    signatures = minhash.compute_signatures(*to_ragged(texts))
    assert signatures.tolist() == list(map(compute_signature, texts))
    expected = [compute_band_keys(shingles, width) for shingles in texts]
    assert minhash.compute_band_keys(signatures, width).tolist() == expected


@given(SMALL_SETS, THRESHOLDS, st.integers(0, MAX_CANDIDATES_PER_BAND))
def test_find_similar_pairs_two_blocks_match_pairwise_components(sets, threshold, boundary):
    boundary = min(boundary, len(sets))
    column = pa.array(list(map(sorted, sets)), pa.large_list(pa.uint32()))
    edges = find_similar_pairs(column, np.array([0, boundary, len(sets)]), threshold)
    expected = [
        (left, right)
        for left, right in combinations(range(len(sets)), 2)
        if (left < boundary) == (right < boundary)
        and compute_jaccard(sets[left], sets[right]) >= threshold
    ]
    components = find_components(len(sets), zip(*edges, strict=True))
    assert components == find_components(len(sets), expected)


@given(SMALL_SETS, THRESHOLDS, st.integers(1, 5))
def test_duplicate_resolver_any_chunks_match_greedy_reference(id_sets, threshold, chunk_size):
    sets = [{hash_sequence([item]) for item in items} for items in id_sets]
    keys = pa.array([hash_sequence(sorted(items), 99) for items in sets], pa.uint64())
    column = pa.array([[*items, min(items)] for items in sets], pa.large_list(pa.uint64()))
    table, resolver = pa.table({"key": keys, "shingles": column}), DuplicateResolver(threshold)
    for start in range(0, len(sets), chunk_size):
        resolver.add_members(table.slice(start, chunk_size))
    representatives, similarities, is_exact = resolver.get_resolution()

    bands = [set(compute_band_keys(items, minhash.choose_band_width(threshold))) for items in sets]
    kept_rows = []
    for row, items in enumerate(sets):
        scores = {
            other: compute_jaccard(items, sets[other])
            for other in kept_rows
            if bands[row] & bands[other]
        }
        first_row, best_score = sets.index(items), max(scores.values(), default=0)
        assert is_exact[row] == (first_row < row)
        if first_row < row:
            assert representatives[row] == representatives[first_row]
        elif best_score >= threshold:
            assert similarities[row] == scores[representatives[row]] == best_score
        else:
            assert (representatives[row], similarities[row]) == (row, 0)
            kept_rows.append(row)
