"""The stages that train the alignment model, score every pair and find the shifted spans."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.alignment.length_ratio import LengthRatio
from tsafta.alignment.lexicon import FOLD_COUNT
from tsafta.alignment.model import AlignmentModel, PairSide, train_alignment_model
from tsafta.alignment.offsets import BLOCK_ROWS, CONTEXT_ROWS, align_rows, list_blocks
from tsafta.alignment.row_scorer import RowScorer
from tsafta.alignment.shifts import RowMatches
from tsafta.alignment.terms import Terms, extract_terms
from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.ragged import find_run_offsets
from tsafta.core.task_context import TaskContext
from tsafta.core.text_column import TextColumn
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.native.dtypes import Array, FloatArray, HashArray, OffsetArray
from tsafta.runtime.stage import Stage

# Work files. Each directory has one file for each shard.
FEATURES_DIRECTORY = "pair-features"
SCORES_DIRECTORY = "pair-scores"
SPANS_DIRECTORY = "shard-spans"
MODEL_FILE = "alignment-model"
MISALIGNMENT_RATE_FILE = "misalignment-rate"
SPANS_SHUFFLE = "shifted-spans"

MIN_SPAN_ROWS = 3
MAX_SPAN_GAP = 6  # closer spans with equal offsets are merged
# The prior of the misalignment rate, and its weight in pairs.
PRIOR_RATE, PRIOR_WEIGHT = 0.02, 50
EM_ITERATIONS = 20
MAX_LOG_ODDS = 20


class ShiftedSpan(msgspec.Struct):
    """Consecutive rows whose translations are all at the same offset from their sources.

    Attributes:
        first_record: The index of its first record in the run.
        row_count: Its length.
        offset: How many rows below its source each translation is.
        file_name: The input of its first record.
        record_number: The 1-based number of that record in the input.
    """

    first_record: int
    row_count: int
    offset: int
    file_name: str
    record_number: int


class AlignmentResult(NamedTuple):
    """The alignment of one batch.

    Attributes:
        scores: See `RowAlignment`.
        min_scores: See `RowAlignment`.
        matches: See `RowAlignment`.
        shifted_spans: The spans that overlap the batch.
        misalignment_rate: The estimate for the whole corpus.
    """

    scores: FloatArray
    min_scores: FloatArray
    matches: RowMatches
    shifted_spans: list[ShiftedSpan]
    misalignment_rate: float


def build_term_columns(text: TextColumn, content_keys: HashArray) -> dict[str, pa.Array]:
    """Return the alignment columns of one side for the feature table."""
    terms = extract_terms(text.array, text.scan())
    return {
        f"{text.name}_stems": pa.LargeListArray.from_arrays(terms.stem_offsets, terms.stems),
        f"{text.name}_codes": pa.LargeListArray.from_arrays(terms.code_offsets, terms.codes),
        f"{text.name}_content_key": pa.array(content_keys),
    }


def to_pair_sides(features: pa.Table) -> list[PairSide]:
    """Convert a feature table to the input of the model."""

    def flatten_column(name: str) -> tuple[OffsetArray, Array]:
        lists = combine_chunks(features[name])
        offsets = lists.offsets.to_numpy()
        return offsets - offsets[0], lists.flatten().to_numpy().copy()

    return [
        PairSide(
            Terms(*flatten_column(f"{side}_stems"), *flatten_column(f"{side}_codes")),
            (features[f"{side}_content_key"].to_numpy() % np.uint64(FOLD_COUNT)).astype(np.uint8),
            features[f"{side}_length"].to_numpy(),
        )
        for side in PAIR_SIDES
    ]


def train_and_save_model(task: TaskContext, sample: pa.Table, length_ratio: LengthRatio) -> None:
    """Train on a sample of the feature tables, and estimate the misalignment rate from it."""
    sides, rows = to_pair_sides(sample), np.arange(len(sample))
    model = train_alignment_model(sides, length_ratio)
    rate = _estimate_misalignment_rate(model.score_pairs(model.encode_stems(sides), rows, rows))
    task.storage.write(MISALIGNMENT_RATE_FILE, msgspec.json.encode(rate))
    task.storage.write(MODEL_FILE, model.to_bytes())


def build_alignment_stages(task: TaskContext) -> Iterator[Stage]:
    """Yield the stages that follow `train_and_save_model`."""
    yield Stage("pair-scores", "Aligning", partial(_score_shard, task), range(task.shard_count))
    yield Stage("pair-spans", "Aligning", _merge_spans, [task])


def load_alignment(task: TaskContext, shard_index: int) -> AlignmentResult:
    """Read one shard's results of `build_alignment_stages`."""
    table = task.storage.read_table(f"{SCORES_DIRECTORY}/{shard_index}")
    spans = task.read_shard_shuffle(SPANS_SHUFFLE, shard_index).to_pylist()
    return AlignmentResult(
        table["score"].to_numpy(),
        table["min_score"].to_numpy(),
        RowMatches(*(table[name].to_numpy() for name in RowMatches._fields)),
        msgspec.convert(spans, list[ShiftedSpan]),
        msgspec.json.decode(task.storage.read(MISALIGNMENT_RATE_FILE)),
    )


def _estimate_misalignment_rate(scores: FloatArray) -> float:
    """Return the maximum a posteriori mixture weight, by expectation-maximization."""
    odds, rate = np.exp(scores.clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)), PRIOR_RATE
    for _ in range(EM_ITERATIONS):
        expected_count = (rate / (rate + (1 - rate) * odds)).sum()
        rate = (expected_count + PRIOR_RATE * PRIOR_WEIGHT) / (len(odds) + PRIOR_WEIGHT)
    return float(rate)


def _score_shard(task: TaskContext, shard_index: int, _: int) -> None:
    """Score a shard with its whole blocks and their context, so that sharding has no effect."""
    shard_start, shard_end = task.record_offsets[shard_index : shard_index + 2].tolist()
    blocks = list_blocks(shard_start, shard_end)
    start = max(blocks.start - CONTEXT_ROWS, 0)
    end = blocks.start + len(blocks) * BLOCK_ROWS + CONTEXT_ROWS
    first_shard, last_shard = task.get_shard_indices(np.array([start, end])).tolist()
    shards = range(min(shard_index, first_shard), min(last_shard + 1, task.shard_count))
    features = pa.concat_tables(
        task.storage.read_table(f"{FEATURES_DIRECTORY}/{index}") for index in shards
    ).slice(start - task.record_offsets[shards.start], end - start)
    model = AlignmentModel.from_bytes(task.storage.read(MODEL_FILE))
    sides = model.encode_stems(to_pair_sides(features))
    scores, min_scores, matches = align_rows(
        RowScorer(model, sides, features["is_complete"].to_numpy()),
        [features[f"{side}_content_key"].to_numpy() for side in PAIR_SIDES],
        range(blocks.start - start, blocks.stop - start, BLOCK_ROWS),
    )
    rows = slice(shard_start - start, shard_end - start)
    columns = {"score": scores, "min_score": min_scores, **matches._asdict()}
    table = pa.table({name: values[rows] for name, values in columns.items()})
    task.storage.write_table(f"{SCORES_DIRECTORY}/{shard_index}", table)
    spans = _find_spans(task, shard_index, matches.span_offsets[rows])
    task.storage.write(f"{SPANS_DIRECTORY}/{shard_index}", msgspec.json.encode(spans))


def _find_spans(task: TaskContext, shard_index: int, offsets: Array) -> list[ShiftedSpan]:
    if not offsets.any():
        return []
    batch, boundaries = task.load_batch(shard_index), find_run_offsets(offsets).tolist()
    assert batch.record_numbers is not None
    return [
        ShiftedSpan(
            batch.first_record + start,
            end - start,
            int(offsets[start]),
            batch.file_names[batch.file_index[start]],
            int(batch.record_numbers[start]),
        )
        for start, end in pairwise(boundaries)
        if offsets[start]
    ]


def _merge_spans(_: int, task: TaskContext) -> None:
    """Merge adjacent spans across shards, and send each result to the shards that it overlaps."""
    spans: list[ShiftedSpan] = []
    for shard_index in range(task.shard_count):
        content = task.storage.read(f"{SPANS_DIRECTORY}/{shard_index}")
        for span in msgspec.json.decode(content, type=list[ShiftedSpan]):
            if spans and _is_continuation(spans[-1], span):
                spans[-1].row_count = span.first_record + span.row_count - spans[-1].first_record
            else:
                spans.append(span)
    rows, shard_indices = [], []
    for span in spans:
        if span.row_count >= MIN_SPAN_ROWS:
            records = span.first_record + np.array([0, span.row_count - 1])
            first_shard, last_shard = task.get_shard_indices(records)
            for shard_index in range(first_shard, last_shard + 1):
                rows.append(msgspec.structs.asdict(span))
                shard_indices.append(shard_index)
    buckets = np.array(shard_indices, np.int64)
    task.write_shuffle(SPANS_SHUFFLE, 0, pa.Table.from_pylist(rows), buckets)


def _is_continuation(previous: ShiftedSpan, span: ShiftedSpan) -> bool:
    gap = span.first_record - previous.first_record - previous.row_count
    return span.offset == previous.offset and gap < MAX_SPAN_GAP
