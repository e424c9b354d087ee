"""The side output of `--sentences`: the kept texts as one sentence a record."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import as_text
from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.record_ids import get_record_ids
from tsafta.core.task_context import TaskContext
from tsafta.io.writers import open_writer
from tsafta.pipeline.output import SENTENCES_DIRECTORY
from tsafta.text.sentences import split_sentences

FIELD_NAMES = ["id", "document_id", "text"]


class SentenceFiles(Collector):
    """Writes `sentences/part-N` for each shard. It runs after `privacy`."""

    name = "sentences"

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["output"].sentences

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        rows = np.flatnonzero(batch.kept_mask)
        texts = batch.text.select_rows(rows).get_dialogue().array.to_pylist()
        sentences = [split_sentences(text) for text in texts]
        counts = np.array([len(parts) for parts in sentences], np.int64)
        if not counts.any():
            return Counter()
        offsets = compute_offsets(counts)
        indices = get_row_indices(offsets)
        ids = get_record_ids(batch, rows).take(indices)
        numbers = to_large_string(pa.array(np.arange(len(indices)) - offsets[indices] + 1))
        columns = [
            concat_strings(as_text(ids), "#", numbers),
            ids,
            to_large_string([sentence for parts in sentences for sentence in parts]),
        ]
        writer = open_writer(self.context.settings["output"])
        if writer.needs_schema:  # the type of `id` may differ between shards
            columns[1] = as_text(ids)
        table = pa.table(columns, FIELD_NAMES)
        path = f"{SENTENCES_DIRECTORY}/{task.format_part_name(batch.shard_index)}{writer.suffix}"
        with task.output.create_file(path) as file:
            writer.write(table, file, writer.describe_table(table) if writer.needs_schema else None)
        return Counter(records=len(table))

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        return Summary({"records": counters["records"]})
