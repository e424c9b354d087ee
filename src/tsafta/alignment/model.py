"""A logistic model of whether a target translates a source, rather than a neighbouring row."""

import io
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from tsafta.alignment.length_ratio import LengthRatio
from tsafta.alignment.lexicon import MAX_TRANSLATIONS, Lexicon, StemLists, train_lexicon
from tsafta.alignment.terms import NAME_FLAG, STEM_BITS, Terms
from tsafta.native.dtypes import Array, FloatArray, IndexArray
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned

MAX_STEM_ID = (1 << 16) - 1
CODE_COUNT = NAME_FLAG  # the number of phonetic codes, without the flag
# Sums over the terms of both texts, each matched against the other text.
PRESENCE, ABSENCE, WORD_MATCH_IDF, NAME_MATCH_IDF, MATCHED_NAMES, UNMATCHED_NAMES = range(6)
# One for each of `compute_features`; fitted by `scripts/train_alignment_weights.py`.
FEATURE_WEIGHTS = (0.062, -0.573, 0.111, 0.185, -0.958, -2.562, -1.479, 1.781, 1.042)
MAX_DAMPING = 1.5
MAX_IDF = 5
IDF_PRIOR_PAIRS, IDF_PRIOR_COUNT = 200, 2
NAME_PRIOR_COUNT = 5  # of matched and of unmatched names


class PairSide(NamedTuple):
    """The sources or the targets of a sequence of pairs."""

    terms: Terms
    folds: Array
    lengths: Array


class LanguageStatistics(NamedTuple):
    """What the model has learned about one side.

    Attributes:
        stem_ids: Maps a stem's hash to its id in the lexicons.
        code_idfs: The inverse document frequency of each phonetic code.
        lexicon: The translations of its stems.
    """

    stem_ids: Array
    code_idfs: Array
    lexicon: Lexicon


@dataclass
class AlignmentModel:
    """The statistics of one corpus.

    Attributes:
        length_ratio: The distribution of the length ratio.
        languages: The statistics of the source and of the target.
        name_match_rate: The fraction of names whose phonetic code occurs in the translation.
    """

    length_ratio: LengthRatio
    languages: list[LanguageStatistics]
    name_match_rate: float = 1.0

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """Parse the result of `to_bytes`."""
        load = partial(np.load, io.BytesIO(content))
        expected, spread, name_match_rate = load().tolist()
        languages = [
            LanguageStatistics(load(), load(), Lexicon(load(), load(), load())) for _ in range(2)
        ]
        return cls(LengthRatio(expected, spread), languages, name_match_rate)

    def to_bytes(self) -> bytes:
        """Serialize the model as a sequence of `.npy` arrays."""
        buffer = io.BytesIO()
        np.save(buffer, np.array([*self.length_ratio, self.name_match_rate]))
        for language in self.languages:
            for array in (language.stem_ids, language.code_idfs, *language.lexicon):
                np.save(buffer, array)
        return buffer.getvalue()

    def encode_stems(self, sides: list[PairSide]) -> list[PairSide]:
        """Replace the stems' hashes by their ids. The other methods require this form."""
        return [
            side._replace(terms=side.terms._replace(stems=language.stem_ids.take(side.terms.stems)))
            for side, language in zip(sides, self.languages, strict=True)
        ]

    def score_pairs(
        self, sides: list[PairSide], source_rows: IndexArray, target_rows: IndexArray
    ) -> FloatArray:
        """Return the log odds that each of `target_rows` translates its one of `source_rows`."""
        # The rounding of a matrix product can depend on the number of rows, so sum explicitly.
        features = self.compute_features(sides, source_rows, target_rows)
        products = (weight * value for weight, value in zip(FEATURE_WEIGHTS, features, strict=True))
        return sum(products, np.zeros(len(source_rows)))

    def compute_features(
        self, sides: list[PairSide], source_rows: IndexArray, target_rows: IndexArray
    ) -> list[Array]:
        """Return one column for each of `FEATURE_WEIGHTS`."""
        sums = self.match_terms(sides, source_rows, target_rows)
        lengths = sides[0].lengths[source_rows], sides[1].lengths[target_rows]
        spreads = self.length_ratio.compute_spreads(*lengths)
        # The words of a long text are correlated, so each gets a lower weight.
        damping = (spreads / self.length_ratio.spread).clip(max=MAX_DAMPING)
        return [
            *(sums[:, column] * damping for column in range(MATCHED_NAMES)),
            sums[:, UNMATCHED_NAMES] * damping * self.name_match_rate,
            np.log1p((self.length_ratio.compute_errors(*lengths) / spreads / 2) ** 2),
            np.log(spreads),
            np.log(damping),
            np.ones(len(source_rows)),
        ]

    def match_terms(
        self, sides: list[PairSide], source_rows: IndexArray, target_rows: IndexArray
    ) -> FloatArray:
        """Return the sums from `PRESENCE` to `UNMATCHED_NAMES` for each pair."""
        sums = np.zeros((len(source_rows), UNMATCHED_NAMES + 1))
        rows = source_rows, target_rows
        for side, other_side in ((0, 1), (1, 0)):
            _accumulate_matches(
                rows[side],
                rows[other_side],
                sides[side].folds,
                sides[side].terms,
                sides[other_side].terms,
                self.languages[side].lexicon,
                self.languages[other_side].code_idfs,
                sums,
            )
        return sums


def train_alignment_model(sample: list[PairSide], length_ratio: LengthRatio) -> AlignmentModel:
    """Learn the statistics of a corpus from the sources and the targets of a sample."""
    stem_ids = [_assign_stem_ids(side.terms.stems) for side in sample]
    stem_lists = [
        StemLists(side.terms.stem_offsets, ids.take(side.terms.stems))
        for side, ids in zip(sample, stem_ids, strict=True)
    ]
    languages = [
        LanguageStatistics(
            stem_ids[index],
            _compute_code_idfs(side),
            train_lexicon(stem_lists[index], stem_lists[1 - index], side.folds),
        )
        for index, side in enumerate(sample)
    ]
    model, rows = AlignmentModel(length_ratio, languages), np.arange(len(sample[0].folds))
    sums = model.match_terms(model.encode_stems(sample), rows, rows)
    matched, unmatched = sums[:, MATCHED_NAMES:].sum(axis=0) + NAME_PRIOR_COUNT
    model.name_match_rate = matched / (matched + unmatched)
    return model


def _assign_stem_ids(stems: Array) -> Array:
    """Give the stems that occur more than once an id, in descending order of frequency."""
    counts = np.bincount(stems, minlength=1 << STEM_BITS)
    repeated = np.flatnonzero(counts > 1)
    repeated = repeated[np.argsort(-counts[repeated], kind="stable")[:MAX_STEM_ID]]
    stem_ids = np.zeros(len(counts), np.uint16)
    stem_ids[repeated] = 1 + np.arange(len(repeated))
    return stem_ids


def _compute_code_idfs(side: PairSide) -> Array:
    counts = np.bincount(side.terms.codes % CODE_COUNT, minlength=CODE_COUNT)
    idfs = np.log((len(side.folds) + IDF_PRIOR_PAIRS) / (counts + IDF_PRIOR_COUNT)) - 1
    return idfs.clip(0, MAX_IDF).astype(np.float32)


@compile_kernel
def _accumulate_matches(
    rows: IndexArray,
    other_rows: IndexArray,
    folds: Array,
    terms: Terms,
    other_terms: Terms,
    lexicon: Lexicon,
    code_idfs: Array,
    sums: FloatArray,
) -> None:
    """Match the terms of each of `rows` against those of `other_rows`, and add to `sums`."""
    stem_offsets, stems, code_offsets, codes = terms
    other_stem_offsets, other_stems, other_code_offsets, other_codes = other_terms
    translations, presence_weights, absence_weights = lexicon
    # Generation stamps: the last pair, from 1, whose other text had the stem or the code. This
    # avoids clearing a set for each pair.
    stem_stamps, code_stamps = np.zeros(MAX_STEM_ID + 1, np.int32), np.zeros(CODE_COUNT, np.int32)
    for pair in range(len(rows)):
        row, other_row = rows[pair], other_rows[pair]
        for index in range(other_stem_offsets[other_row], other_stem_offsets[other_row + 1]):
            stem_stamps[other_stems[to_unsigned(index)]] = pair + 1
        stem_stamps[0] = 0
        for index in range(other_code_offsets[other_row], other_code_offsets[other_row + 1]):
            code_stamps[to_unsigned(other_codes[to_unsigned(index)] % CODE_COUNT)] = pair + 1

        fold = folds[row]
        presence = absence = np.float64(0)
        for index in range(stem_offsets[row], stem_offsets[row + 1]):
            stem, best_weight = stems[to_unsigned(index)], 0.0
            for rank in range(MAX_TRANSLATIONS):
                is_present = stem_stamps[translations[stem, fold, rank]] > pair
                best_weight = max(best_weight, presence_weights[stem, fold, rank] * is_present)
            presence += best_weight
            absence += absence_weights[stem, fold, 0] * (best_weight == 0)
        sums[pair, PRESENCE] += presence
        sums[pair, ABSENCE] += absence

        for index in range(code_offsets[row], code_offsets[row + 1]):
            code = to_unsigned(codes[to_unsigned(index)] % CODE_COUNT)
            is_name, is_present = codes[to_unsigned(index)] >= NAME_FLAG, code_stamps[code] > pair
            # Branchless: each flag selects between two adjacent columns.
            sums[pair, WORD_MATCH_IDF + to_signed(is_name)] += code_idfs[code] * is_present
            sums[pair, UNMATCHED_NAMES - to_signed(is_present)] += is_name
