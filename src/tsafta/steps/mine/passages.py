"""`KeptPassages`: the segmentation that the `spans` step shares with the `corpus` collector."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices, sum_by_row
from tsafta.dialect.passages import Passages, to_probability
from tsafta.dialect.words import count_informative_words, detect_scripts, is_informative
from tsafta.native.dtypes import Array, BoolArray, IndexArray, OffsetArray
from tsafta.text.characters import load_character_table

MIN_CONFIDENT_SCORE = 0.9  # the boundary between the strata `sure` and `unsure`


class Sentences(NamedTuple):
    """The sentences of the kept records."""

    word_offsets: OffsetArray  # of all sentences
    dialect_indices: IndexArray  # the sentences that are in the dialect
    strata: Array  # for each of those, a name such as `Latn/mixed/sure`


@dataclass(frozen=True)
class KeptPassages:
    """The passages of a batch's kept records.

    Attributes:
        rows: The rows of the kept records in the batch.
        texts: Their texts.
        passages: The segmentation of `texts`.
        dialect_mask: By passage, whether it is in the dialect.
    """

    rows: IndexArray
    texts: pa.LargeStringArray
    passages: Passages
    dialect_mask: BoolArray

    @cached_property
    def passage_indices(self) -> IndexArray:
        """By word, the passage that contains it."""
        return get_row_indices(self.passages.word_offsets)

    @cached_property
    def dialect_word_indices(self) -> IndexArray:
        """The informative words of the passages in the dialect."""
        in_dialect = self.dialect_mask[self.passage_indices]
        return np.flatnonzero(in_dialect & is_informative(self.passages.words))

    @cached_property
    def scripts(self) -> Array:
        """By passage, the ISO 15924 code of the script of most of its words."""
        words, word_offsets = self.passages.words, self.passages.word_offsets
        word_scripts = detect_scripts(words.forms)[words.ids]
        candidates = np.flatnonzero(np.bincount(word_scripts, minlength=1)[1:]) + 1
        counts = [sum_by_row(word_scripts == script, word_offsets) for script in candidates]
        # The row of zeros selects script 0 for a passage without letters.
        best = np.argmax([np.zeros(len(self.dialect_mask)), *counts], axis=0)
        return np.array(load_character_table().script_names)[np.append(0, candidates)[best]]

    @cached_property
    def is_code_switched(self) -> BoolArray:
        """By kept record, whether it has a passage in another language."""
        return sum_by_row(~self.dialect_mask, self.passages.offsets) > 0

    @cached_property
    def sentences(self) -> Sentences:
        passages = self.passages
        offsets = np.union1d(np.flatnonzero(passages.words.breaks), passages.word_offsets)
        sentence_passages = self.passage_indices[offsets[:-1]]
        has_words = count_informative_words(passages.words, offsets) > 0
        indices = np.flatnonzero(self.dialect_mask[sentence_passages] & has_words)
        is_mixed = self.is_code_switched[get_row_indices(passages.offsets)]
        is_confident = to_probability(passages.page_log_odds) >= MIN_CONFIDENT_SCORE
        strata = np.char.add(self.scripts, np.where(is_mixed, "/mixed", "/plain"))
        strata = np.char.add(strata, np.where(is_confident, "/sure", "/unsure"))
        return Sentences(offsets, indices, strata[sentence_passages[indices]])
