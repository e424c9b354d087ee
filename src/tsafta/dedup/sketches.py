"""MinHash sketches that distinguish articles with a common line from duplicates of one article."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import (
    compute_offsets,
    get_row_indices,
    is_in,
    select_row_items,
    sum_by_row,
)
from tsafta.dedup.minhash import compute_shingles, compute_signatures
from tsafta.native.dtypes import Array, BoolArray, ByteArray, FloatArray, HashArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel
from tsafta.text.lines import split_into_lines
from tsafta.text.tokenizer import Scan

MIN_PROSE_WORDS = 8  # a shorter line may be a heading, a byline or a menu item
SKETCH_LENGTH = 64
MIN_SIMILAR_HASHES = SKETCH_LENGTH // 4
# More recurring prose than this is more likely an article with comments than a footer. Each
# document that differs only in its unique lines then counts as AMBIGUOUS_WEIGHT of an article.
MAX_FOOTER_WORDS = 60
AMBIGUOUS_WEIGHT = 0.1
# Comments follow an article, so a few recurring paragraphs below a post are a footer even if they
# are longer. Unlike a new headline on a reposted article, a post ends a sentence or is long.
MAX_TRAILING_FOOTER_WORDS = 200
MAX_TRAILING_FOOTER_LINES = 3
MIN_UNPUNCTUATED_POST_WORDS = 18
SENTENCE_END_PATTERN = r"[.።፡۔।။។。]\PL{0,2}$"

SKETCH_DTYPE = np.dtype(
    [
        ("full", np.uint8, SKETCH_LENGTH),  # of the prose lines, or of all lines if there are none
        ("unique", np.uint8, SKETCH_LENGTH),  # of the prose lines that do not recur
        ("template", np.uint64),  # the hash of the recurring prose; 0 without unique prose
        ("weight", np.float64),
    ]
)


class _SketchColumns(NamedTuple):
    """The fields of `SKETCH_DTYPE`, as contiguous arrays."""

    full: ByteArray
    unique: ByteArray
    template: HashArray
    weight: FloatArray


def compute_sketches(
    texts: pa.LargeStringArray, scan: Scan, recurring_keys: HashArray, post_weight: float
) -> Array:
    """Return one `SKETCH_DTYPE` for each text.

    Args:
        texts: The documents.
        scan: The tokens of `texts`.
        recurring_keys: The keys of the corpus's recurring lines.
        post_weight: The article count of a post that its footer makes similar to another post.
    """
    word_counts, offsets = np.diff(scan.line_word_offsets), scan.line_offsets
    is_prose = word_counts >= MIN_PROSE_WORDS
    is_template = is_prose & is_in(scan.line_keys, recurring_keys)
    is_unique = is_prose & ~is_template
    has_no_prose = (sum_by_row(is_prose, offsets) == 0)[get_row_indices(offsets)]

    def hash_lines(line_mask: BoolArray) -> Array:
        word_offsets = compute_offsets(sum_by_row(word_counts * line_mask, offsets))
        word_hashes = scan.word_hashes[np.repeat(line_mask, word_counts)]
        return compute_signatures(*compute_shingles(word_hashes, word_offsets))[:, :SKETCH_LENGTH]

    sketches = np.empty(len(scan.keys), SKETCH_DTYPE)
    sketches["full"] = hash_lines(is_prose | has_no_prose)
    sketches["unique"] = hash_lines(is_unique)
    template_keys = sum_by_row(scan.line_keys.view(np.int64) * is_template, offsets)
    sketches["template"] = np.where(sum_by_row(is_unique, offsets) > 0, template_keys, 0)
    template_words = sum_by_row(word_counts * is_template, offsets)
    sketches["weight"] = np.where(template_words > MAX_FOOTER_WORDS, AMBIGUOUS_WEIGHT, 1)
    sketches["weight"][_find_posts_above_footers(texts, scan, is_unique, is_template)] = post_weight
    return sketches


def _find_posts_above_footers(
    texts: pa.LargeStringArray, scan: Scan, is_unique: BoolArray, is_template: BoolArray
) -> Array:
    """Return the rows in which all recurring prose is a footer below unique sentences."""
    word_counts, offsets = np.diff(scan.line_word_offsets), scan.line_offsets
    unique_counts = compute_offsets(is_unique)
    has_unique_below = unique_counts[offsets[get_row_indices(offsets) + 1]] > unique_counts[1:]
    footer_words = sum_by_row(word_counts * is_template, offsets)
    post_words = sum_by_row(word_counts * is_unique, offsets)
    rows = np.flatnonzero(
        (sum_by_row(is_template & has_unique_below, offsets) == 0)
        & (sum_by_row(is_template, offsets) <= MAX_TRAILING_FOOTER_LINES)
        & (footer_words > 0)
        & (footer_words <= MAX_TRAILING_FOOTER_WORDS)
    )
    line_indices, line_offsets = select_row_items(rows, offsets)
    ends = pc.utf8_slice_codeunits(split_into_lines(texts.take(rows)), -3)
    is_sentence = np.asarray(pc.match_substring_regex(ends, SENTENCE_END_PATTERN))
    has_sentence = sum_by_row(is_sentence & is_unique[line_indices], line_offsets) > 0
    return rows[has_sentence | (post_words[rows] >= MIN_UNPUNCTUATED_POST_WORDS)]


def count_articles(sketches: Array, offsets: OffsetArray, max_count: int) -> FloatArray:
    """Count the distinct articles in each range of `sketches`, and stop at `max_count`."""
    counts = np.zeros(len(offsets) - 1)
    columns = _SketchColumns(*(np.array(sketches[name]) for name in _SketchColumns._fields))
    _count_clusters(columns, offsets, max_count, np.empty(len(sketches), np.int64), counts)
    return counts


@compile_helper
def _are_similar(signatures: ByteArray, left: int, right: int) -> bool:
    match_count = 0
    for index in range(SKETCH_LENGTH):
        match_count += signatures[left, index] == signatures[right, index]
    return match_count >= MIN_SIMILAR_HASHES


@compile_kernel
def _count_clusters(
    sketches: _SketchColumns, offsets: OffsetArray, max_count: int, leaders: Array, counts: Array
) -> None:
    """Leader clustering: a document adds to the count unless it is similar to an earlier leader."""
    full, unique, templates, weights = sketches
    for line in range(len(counts)):
        leader_count = 0
        for document in range(offsets[line], offsets[line + 1]):
            weight = 1.0
            for leader in leaders[:leader_count]:
                if not _are_similar(full, document, leader):
                    continue
                # Short posts with one long footer are similar overall. Unlike edited duplicates,
                # they have identical recurring lines and unrelated unique lines.
                same_template = templates[document] == templates[leader] != 0
                is_distinct = same_template and not _are_similar(unique, document, leader)
                weight = weights[document] if is_distinct else 0.0
                if not weight:
                    break
            if weight:
                leaders[leader_count] = document
                leader_count += 1
                counts[line] += weight
                if counts[line] >= max_count:
                    break
