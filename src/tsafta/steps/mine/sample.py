"""`sample.jsonl`: a stratified sample of kept sentences, for native speakers to judge.

It is a bottom-k sample: a sentence's priority is a hash of its position in the input, and each
stratum keeps the lowest priorities. The result is therefore independent of the sharding.
"""

from collections import Counter

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import as_json, to_json_column
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.core.step import SCORE_DECIMALS
from tsafta.core.task_context import TaskContext
from tsafta.dialect.passages import extract_spans, to_probability
from tsafta.io.json.lines_writer import encode_json_lines
from tsafta.native.dtypes import Array, HashArray, IndexArray
from tsafta.steps.mine.passages import KeptPassages

FILE_NAME = "sample.jsonl"
SAMPLE_SIZE = 2000
MAX_SENTENCE_LENGTH = 2000  # characters
OFFSET_BITS = 28
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def write_candidates(kept: KeptPassages, batch: Batch, task: TaskContext) -> None:
    """Store the batch's bottom-k sample of each stratum, for `write_sample` to merge."""
    words, (offsets, indices, strata) = kept.passages.words, kept.sentences
    first_words = offsets[indices]
    rows = kept.rows[np.searchsorted(words.offsets, first_words, side="right") - 1]
    starts = words.starts[first_words]
    priorities = _compute_priorities(batch.first_record + rows, starts)
    quotas = dict.fromkeys(np.unique(strata), SAMPLE_SIZE)
    selected = np.sort(_select_bottom_k(strata, priorities, quotas))
    texts = extract_spans(kept.texts, words, indices[selected], offsets)
    log_odds = kept.passages.log_odds[kept.passage_indices[first_words[selected]]]
    columns = {
        "id": as_json(get_record_ids(batch, rows[selected])),
        "text": to_large_string([text[:MAX_SENTENCE_LENGTH] for text in texts]),
        "start": starts[selected],
        "stratum": to_large_string(strata[selected].tolist()),
        "dialect_score": to_probability(log_odds).round(SCORE_DECIMALS),
        "priority": priorities[selected],
    }
    task.storage.write_table(f"sample/{batch.shard_index}", pa.table(columns))


def write_sample(task: TaskContext) -> tuple[pa.LargeStringArray, Counter[str]]:
    """Merge the candidates of all shards, and write the file.

    Returns:
        The sampled sentences, and their number by stratum.
    """
    merged: pa.Table | None = None
    for shard_index in range(task.shard_count):
        table = task.storage.read_table(f"sample/{shard_index}")
        if merged is not None:
            table = pa.concat_tables([merged, table])
        strata = table["stratum"].unique().to_pylist()
        merged = _sample_table(table, dict.fromkeys(strata, SAMPLE_SIZE))
    if merged is None or not len(merged):
        task.output.write(FILE_NAME, b"")
        return to_large_string([]), Counter()
    quotas = _allocate_quotas(Counter(merged["stratum"].to_pylist()))
    table = _sample_table(merged, quotas).sort_by("priority").drop_columns("priority")
    lines = encode_json_lines(table.set_column(0, "id", to_json_column(table["id"])))
    task.output.write(FILE_NAME, bytes(lines))
    return to_large_string(table["text"]), quotas


def _allocate_quotas(stratum_sizes: Counter[str]) -> Counter[str]:
    """Divide `SAMPLE_SIZE` with max-min fairness, so that rare strata are judged too."""
    quotas: Counter[str] = Counter()
    for size, stratum in sorted((size, stratum) for stratum, size in stratum_sizes.items()):
        equal_quota = (SAMPLE_SIZE - quotas.total()) // (len(stratum_sizes) - len(quotas))
        quotas[stratum] = min(size, equal_quota)
    return quotas


def _sample_table(table: pa.Table, quotas: dict[str, int]) -> pa.Table:
    strata = np.array(table["stratum"].to_pylist(), str)
    return table.take(_select_bottom_k(strata, table["priority"].to_numpy(), quotas))


def _select_bottom_k(strata: Array, priorities: HashArray, quotas: dict[str, int]) -> IndexArray:
    order = np.argsort(priorities, kind="stable")
    selections = [order[strata[order] == stratum][:quota] for stratum, quota in quotas.items()]
    return np.concatenate([order[:0], *selections])


def _compute_priorities(record_indices: IndexArray, starts: Array) -> HashArray:
    """Hash each sentence's record and offset, with two rounds of multiply and xorshift."""
    hashes = (record_indices.astype(np.uint64) << np.uint64(OFFSET_BITS)) + starts.astype(np.uint64)
    for _ in range(2):
        hashes = (hashes + np.uint64(1)) * HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return hashes
