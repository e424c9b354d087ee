"""The corpus aggregation that the checks of `audit` share.

The length ratio and the lexicon are learned from a bottom-k sample by content hash, so they do not
depend on how the input is sharded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.alignment.entity_candidates import EntityCandidates, find_entity_candidates
from tsafta.alignment.learned_numbers import find_spelled_figures, learn_number_words
from tsafta.alignment.length_ratio import (
    PRIOR_WEIGHT,
    LengthRatio,
    fit_length_ratio,
    measure_lengths,
)
from tsafta.alignment.length_tolerance import LETTERS_PER_DIGIT, MAX_SPELLED_DIGITS
from tsafta.alignment.pair_sides import (
    combine_keys,
    get_foldings,
    get_language_codes,
    get_text_keys,
    select_complete_pairs,
)
from tsafta.alignment.search import (
    FEATURES_DIRECTORY,
    AlignmentResult,
    build_alignment_stages,
    build_term_columns,
    load_alignment,
    train_and_save_model,
)
from tsafta.alignment.word_counts import WordCounts, count_words
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.task_context import TaskContext
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.languages.numbers.lexicon import load_lexicon
from tsafta.native.dtypes import Array, BoolArray, HashArray
from tsafta.runtime.stage import Stage
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan

SAMPLE_SIZE = 30_000  # pairs
EXCLUDED_KEY = np.iinfo(np.uint64).max  # the sample key of a pair that must not be sampled
MEASUREMENTS_DIRECTORY = "pair-measurements"  # the features that `load_result` returns
NUMBER_WORDS_FILE = "number-words"
RATIOS_FILE = "pair-ratios"


class PairAnalysis(NamedTuple):
    """The results for one batch.

    Attributes:
        lengths: The lengths of the sources and of the targets.
        length_ratio: Their distribution in the corpus.
        entity_candidates: The pairs whose numbers or tags may differ.
        alignment: The scores and the shifted spans, or None if that step is skipped.
        word_counts: The counts of the sources and of the targets.
        copied_ratio: The typical fraction of a source's words that its target also has.
        has_learned_number: The pairs in which a learned word stands for a missing figure.
    """

    lengths: list[Array]
    length_ratio: LengthRatio
    entity_candidates: EntityCandidates
    alignment: AlignmentResult | None
    word_counts: list[WordCounts]
    copied_ratio: float
    has_learned_number: BoolArray


@dataclass(frozen=True)
class PairStatistics:
    """An `Aggregation` that computes what the selected steps need, in one pass."""

    step_names: frozenset[str]
    language_codes: tuple[str, str]
    foldings: tuple[Folding, ...]

    @classmethod
    def from_context(cls, context: RunContext) -> Self:
        """Create the aggregation. It compares equal for all steps of a run."""
        step_names = frozenset(context.selected_steps)
        return cls(step_names, get_language_codes(context), get_foldings(context))

    def _list_unlisted_sides(self) -> list[str]:
        """Return the sides whose number words are learned. That needs the stems of `alignment`."""
        return [
            side
            for side, code in zip(PAIR_SIDES, self.language_codes, strict=True)
            if "alignment" in self.step_names and not load_lexicon(code).words.cardinals
        ]

    def map_batch(self, batch: Batch, task: TaskContext) -> None:
        # Compute everything that needs tokens in this pass, while the scans are cached.
        get_text_keys(batch, self.foldings)
        candidates = find_entity_candidates(batch.texts, self.language_codes)
        word_counts = count_words(batch.texts)
        lengths = [measure_lengths(text.array) for text in batch.texts]
        _add_spelled_lengths(lengths, word_counts, candidates)
        columns = {
            f"{side}_length": values for side, values in zip(PAIR_SIDES, lengths, strict=True)
        }
        source = word_counts[0]
        copied_ratios = source.copied_words / np.maximum(source.words, 1, dtype=np.float32)
        features = pa.table(columns | self._build_features(batch) | {"copied_ratio": copied_ratios})
        for name in (f"{side}_lacked_figure" for side in self._list_unlisted_sides()):
            features = features.append_column(name, pa.array(getattr(candidates, name)))
        task.storage.write_table(f"{FEATURES_DIRECTORY}/{batch.shard_index}", features)
        columns |= candidates._asdict()
        for side, counts in zip(PAIR_SIDES, word_counts, strict=True):
            columns |= {f"{side}_{name}": values for name, values in counts._asdict().items()}
        task.storage.write_table(f"{MEASUREMENTS_DIRECTORY}/{batch.shard_index}", pa.table(columns))

    def build_stages(self, task: TaskContext) -> Iterator[Stage]:
        yield Stage("pair-sample", "Learning", self._train_models, [task])
        if "alignment" in self.step_names:
            yield from build_alignment_stages(task)

    def load_result(self, batch: Batch, task: TaskContext) -> PairAnalysis:
        table = task.storage.read_table(f"{MEASUREMENTS_DIRECTORY}/{batch.shard_index}")
        content = task.storage.read(RATIOS_FILE)
        length_ratio, copied_ratio = msgspec.json.decode(content, type=tuple[LengthRatio, float])
        has_learned_number = np.zeros(len(batch), bool)
        for side, keys in msgspec.json.decode(task.storage.read(NUMBER_WORDS_FILE)).items():
            features = task.storage.read_table(f"{FEATURES_DIRECTORY}/{batch.shard_index}")
            has_learned_number |= find_spelled_figures(features, side, keys)
        return PairAnalysis(
            _get_lengths(table),
            length_ratio,
            EntityCandidates(*(table[name].to_numpy() for name in EntityCandidates._fields)),
            load_alignment(task, batch.shard_index) if "alignment" in self.step_names else None,
            [
                WordCounts(*(table[f"{side}_{name}"].to_numpy() for name in WordCounts._fields))
                for side in PAIR_SIDES
            ],
            copied_ratio,
            has_learned_number,
        )

    def _build_features(self, batch: Batch) -> dict[str, Array | pa.Array]:
        complete_mask = select_complete_pairs(batch)
        content_keys = [_compute_content_keys(text.scan()) for text in batch.texts]
        sample_keys = np.where(
            batch.kept_mask & complete_mask, combine_keys(*content_keys), EXCLUDED_KEY
        )
        columns = {"is_complete": complete_mask, "sample_key": sample_keys}
        if "alignment" in self.step_names:
            for text, keys in zip(batch.texts, content_keys, strict=True):
                columns |= build_term_columns(text, keys)
        return columns

    def _train_models(self, _: int, task: TaskContext) -> None:
        sample = _sample_pairs(task)
        length_ratio = fit_length_ratio(*_get_lengths(sample))
        ratios = sample["copied_ratio"].to_numpy()
        copied_ratio = float(ratios.sum(dtype=float)) / (len(ratios) + PRIOR_WEIGHT)
        words = {side: learn_number_words(sample, side) for side in self._list_unlisted_sides()}
        task.storage.write(NUMBER_WORDS_FILE, msgspec.json.encode(words))
        task.storage.write(RATIOS_FILE, msgspec.json.encode((length_ratio, copied_ratio)))
        if "alignment" in self.step_names:
            train_and_save_model(task, sample, length_ratio)


def _add_spelled_lengths(
    lengths: list[Array], word_counts: list[WordCounts], candidates: EntityCandidates
) -> None:
    """Lengthen a side whose digits the other side spells out, at most to that side's length."""
    has_number_words = candidates.source_has_number_word, candidates.target_has_number_word
    for side, other in ((0, 1), (1, 0)):
        digit_counts = word_counts[side].digits - word_counts[other].digits
        rows = np.flatnonzero((digit_counts > 0) & has_number_words[other])
        extra_lengths = LETTERS_PER_DIGIT * digit_counts[rows].clip(max=MAX_SPELLED_DIGITS)
        lengths[side][rows] += (lengths[other][rows] - lengths[side][rows]).clip(0, extra_lengths)


def _get_lengths(table: pa.Table) -> list[Array]:
    return [table[f"{side}_length"].to_numpy() for side in PAIR_SIDES]


def _compute_content_keys(scan: Scan) -> HashArray:
    """Hash each text as a bag of words, which ignores numbers, punctuation and word order."""
    prefix_sums = np.zeros(len(scan.word_hashes) + 1, np.uint64)
    np.cumsum(scan.word_hashes * (scan.word_scripts > 0), out=prefix_sums[1:])
    return np.diff(prefix_sums[scan.word_offsets])


def _sample_pairs(task: TaskContext) -> pa.Table:
    """Return the features of the first pair with each of the `SAMPLE_SIZE` lowest keys."""

    def read_features(shard_index: int) -> pa.Table:
        return task.storage.read_table(f"{FEATURES_DIRECTORY}/{shard_index}")

    keys, records = np.empty(0, np.uint64), np.empty(0, np.int64)
    for shard_index in range(task.shard_count):
        shard_keys = read_features(shard_index)["sample_key"].to_numpy()
        rows = np.flatnonzero(shard_keys < (keys[-1] if len(keys) == SAMPLE_SIZE else EXCLUDED_KEY))
        keys, first_indices = np.unique(np.concatenate([keys, shard_keys[rows]]), return_index=True)
        records = np.concatenate([records, task.record_offsets[shard_index] + rows])
        keys, records = keys[:SAMPLE_SIZE], records[first_indices[:SAMPLE_SIZE]]
    records.sort()
    shard_records = np.split(records, np.searchsorted(records, task.record_offsets[1:-1]))
    return pa.concat_tables(
        read_features(index).take(shard_records[index] - task.record_offsets[index])
        for index in range(task.shard_count)
    )
