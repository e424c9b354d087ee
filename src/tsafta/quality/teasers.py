"""Find teasers: lines such as "Read also: Title", which link to another article."""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import find_run_offsets, is_in
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import BoolArray, HashArray, IndexArray
from tsafta.quality.link_labels import is_label, load_labels
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan, scan_texts

MAX_TITLE_WORDS = 30
MAX_LABEL_WORDS = 6
DELIMITER = re.compile(r"[:：፡፦៖|»›>→👉…]|\.\.\.| [-–—] ")
SENTENCE_END = re.compile(r"[.።۔।။។]\W*$")
# A second sentence is the article's text, which the extractor joined to the title.
INNER_SENTENCE_END = re.compile(r"\w{5}[.።۔।။។] +\S")
BULLETS = ("- ", "• ", "* ", "» ")


def select_teasers(
    texts: pa.LargeStringArray, scan: Scan, selected_mask: BoolArray, folding: Folding
) -> BoolArray:
    """Return a mask of the lines of `scan` that belong to a teaser.

    Args:
        texts: The column to search.
        scan: The tokens of `texts`.
        selected_mask: The rows to search. Only those with a candidate line reach Python.
        folding: The folding of `scan`.
    """
    teaser_mask = np.zeros(len(scan.line_keys), bool)
    candidates = _find_candidate_lines(scan, folding)
    rows = np.searchsorted(scan.line_offsets, candidates, "right") - 1
    run_offsets = find_run_offsets(rows) if len(rows) else ()
    for start, end in pairwise(run_offsets):
        if selected_mask[row := rows[start]]:
            lines = texts[row].as_py().split("\n")
            row_mask = teaser_mask[scan.line_offsets[row] : scan.line_offsets[row + 1]]
            for index in (candidates[start:end] - scan.line_offsets[row]).tolist():
                row_mask[index : index + _count_teaser_lines(lines, index)] = True
            # A text is never deleted completely.
            row_mask &= any(
                line for line, is_teaser in zip(lines, row_mask, strict=True) if not is_teaser
            )
    return teaser_mask


def _find_candidate_lines(scan: Scan, folding: Folding) -> IndexArray:
    """Return the indices of the short lines of `scan` that start like a teaser's label."""
    word_counts = np.diff(scan.line_word_offsets)
    lines = np.flatnonzero((word_counts > 0) & (word_counts <= MAX_LABEL_WORDS + MAX_TITLE_WORDS))
    single_words, word_pairs = _hash_label_prefixes(folding)
    first_indices = scan.line_word_offsets[lines]
    return lines[
        is_in(scan.word_hashes[first_indices], single_words)
        | is_in(_hash_word_pairs(scan, first_indices), word_pairs)
    ]


def _count_teaser_lines(lines: list[str], index: int) -> int:
    """Return the line count of the teaser that starts at `lines[index]`; 0 if there is none."""
    line = re.sub(r"^\W+", "", lines[index])
    label, *rest = DELIMITER.split(line, maxsplit=1)
    title = "".join(rest)
    if not is_label(label, "teaser") or INNER_SENTENCE_END.search(title):
        return 0
    if any(map(str.isalnum, title)):
        # A full stop or a quotation marks an instruction, such as "Read this: 'Love all.'"
        return 0 if SENTENCE_END.search(title) else 1
    # The titles follow on their own lines: a bulleted list, or one title after a colon.
    end = index + 1
    while end < len(lines) and lines[end].startswith(BULLETS) and _is_title(lines[end]):
        end += 1
    if end == index + 1 < len(lines) and line.endswith(":") and _is_title(lines[end]):
        end += 1
    return end - index


def _is_title(line: str) -> bool:
    is_sentence = SENTENCE_END.search(line) or INNER_SENTENCE_END.search(line)
    # The length in characters bounds a title in a script without spaces.
    return not is_sentence and len(line.split()) <= MAX_TITLE_WORDS and 0 < len(line) <= 160


@lru_cache(maxsize=4)
def _hash_label_prefixes(folding: Folding) -> tuple[HashArray, HashArray]:
    """Return the hashes of the labels of one word, and of the first two words of the others."""
    scan = scan_texts(to_large_string(load_labels("teaser")), folding)
    first_indices, is_single = scan.word_offsets[:-1], scan.word_counts == 1
    single_words = scan.word_hashes[first_indices[is_single]]
    return single_words, _hash_word_pairs(scan, first_indices[~is_single])


def _hash_word_pairs(scan: Scan, first_indices: IndexArray) -> HashArray:
    second_words = scan.word_hashes.take(first_indices + 1, mode="clip")
    return scan.word_hashes[first_indices] * np.uint64(31) + second_words
