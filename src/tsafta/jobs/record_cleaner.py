"""The steps of `clean` that need no other record, applied in this process."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import combine_chunks
from tsafta.arrow.strings import to_large_string
from tsafta.config.loader import Assignments
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.text_column import TextColumn
from tsafta.io.json.type_inference import to_native_column
from tsafta.jobs.clean import CLEAN
from tsafta.jobs.options import collect_overrides, to_string_list
from tsafta.jobs.run import resolve_settings
from tsafta.pipeline.records import build_kept_records, build_removed_records

INPUT_NAME = "input"


class RecordCleaner:
    """Cleans texts without files, workers or corpus steps. It can be pickled."""

    def __init__(self, lang: str | Iterable[str], assignments: Assignments | None = None) -> None:
        overrides = collect_overrides(None, assignments, {"run.lang": to_string_list(lang)})
        user_profile = overrides.pop("profile", {})
        languages, settings = resolve_settings(CLEAN, overrides, user_profile)
        context = RunContext(languages, (INPUT_NAME,), settings, user_profile=user_profile)
        pipeline = CLEAN.build_pipeline(CLEAN.select_steps(context))
        self.steps = [step for step in pipeline.all_steps if not isinstance(step, CorpusStep)]

    def clean_texts(self, texts: Sequence[str]) -> list[dict[str, Any]]:
        """Return each text's output record, without an id. A removed one has a `reason`."""
        column = TextColumn("text", to_large_string(list(texts)))
        batch = Batch(0, [INPUT_NAME], np.zeros(len(texts), np.int32), pa.table({}), [column])
        batch.record_numbers = np.arange(1, len(texts) + 1)
        for step in self.steps:
            batch.active_mask = batch.kept_mask.copy()
            batch.action_overrides = step.context.action_overrides
            step.apply(batch)
        kept, removed = (
            _to_records(build_kept_records(batch)),
            _to_records(build_removed_records(batch)),
        )
        return [next(kept if is_kept else removed) for is_kept in batch.kept_mask]


def _to_records(table: pa.Table) -> Iterator[dict[str, Any]]:
    names = [name for name in table.column_names if name != "id"]
    columns = [to_native_column(combine_chunks(table[name])).to_pylist() for name in names]
    for values in zip(*columns, strict=True):
        yield {name: value for name, value in zip(names, values, strict=True) if value is not None}
