"""The report's table of the largest sites: their outcomes, mean scores and examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text
from tsafta.core.batch import Batch
from tsafta.core.record_ids import get_record_ids
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import Array
from tsafta.spam.site_ranking import load_ranked_records, load_ranked_sites

EXAMPLES_DIRECTORY = "site-examples"
EXAMPLES_FILE = "site-examples.arrow"  # its ids and texts are not masked
MAX_EXAMPLE_LENGTH = 800  # in characters
SCORE_SCALE = 10_000  # scores are summed as integers, so the order of addition has no effect


def count_site_outcomes(
    batch: Batch, score_names: Sequence[str], task: TaskContext
) -> Counter[tuple[int, str]]:
    """Count by (site rank, measure), and store the batch's example records."""
    records = load_ranked_records(task, batch.shard_index)
    rows, ranks, lengths = (records[name].to_numpy() for name in ("row", "rank", "characters"))
    counters: Counter[tuple[int, str]] = Counter()
    if not len(rows):
        return counters
    kept_mask = batch.kept_mask[rows]
    measures: dict[str, Array] = {
        "kept": kept_mask,
        "removed": ~kept_mask,
        "kept_characters": lengths * kept_mask,
        "removed_characters": lengths * ~kept_mask,
        "scored": ~np.isnan(batch.scores[score_names[0]][rows]),
    }
    for name in score_names:
        measures[name] = np.rint(np.nan_to_num(batch.scores[name][rows]) * SCORE_SCALE)
    for name, values in measures.items():
        totals = np.bincount(ranks, values).astype(np.int64).tolist()
        counters.update({(rank, name): total for rank, total in enumerate(totals) if total})
    if (is_example := records["is_example"].to_numpy()).any():
        examples = _build_examples(batch, rows[is_example], ranks[is_example])
        task.storage.write_table(f"{EXAMPLES_DIRECTORY}/{batch.shard_index}", examples)
    return counters


def build_site_table(
    counters: Counter[Any], score_names: Sequence[str], task: TaskContext
) -> list[dict[str, Any]]:
    """Return one entry for each ranked site, and store their examples in `EXAMPLES_FILE`."""
    sites, shard_indices = load_ranked_sites(task)
    if sites:
        paths = (f"{EXAMPLES_DIRECTORY}/{index}" for index in shard_indices)
        examples = pa.concat_tables(map(task.storage.read_table, paths))
        task.storage.write_table(EXAMPLES_FILE, examples)
    entries = []
    for rank, site in enumerate(sites):
        entry: dict[str, Any] = {"site": site}
        for name in ("kept", "removed", "kept_characters", "removed_characters"):
            entry[name] = counters[rank, name]
        divisor = counters[rank, "scored"] * SCORE_SCALE
        for name in score_names:
            entry[name] = round(counters[rank, name] / divisor, 4) if divisor else None
        entries.append(entry)
    return entries


def _build_examples(batch: Batch, rows: Array, ranks: Array) -> pa.Table:
    """The text is null for a removed record that an earlier pass reduced to its id."""
    reason_indices = np.cumsum(~batch.kept_mask)[rows] - 1
    columns = {
        "rank": ranks,
        "record_index": batch.first_record + rows,
        "id": as_text(get_record_ids(batch, rows)),
        "reason": batch.get_reasons().take(pa.array(reason_indices, mask=batch.kept_mask[rows])),
        "text": pc.utf8_slice_codeunits(batch.text.original.take(rows), 0, MAX_EXAMPLE_LENGTH),
    }
    return pa.table(columns)
