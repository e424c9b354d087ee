"""The side outputs of `--format lines` and `--format tmx`, which hold the kept pairs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from tsafta.alignment.language_pairs import GROUP_SCORE
from tsafta.arrow.columns import as_text
from tsafta.arrow.json_scalars import concat_strings
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector
from tsafta.core.record_ids import get_record_ids
from tsafta.core.task_context import TaskContext
from tsafta.io.pairs.names import PAIR_SIDES, Languages
from tsafta.io.pairs.tmx_writer import serialize_tmx
from tsafta.io.pairs.tsv_writer import TsvWriter, replace_line_breaks
from tsafta.io.writer import COMPRESSION_SUFFIXES, get_string_bytes
from tsafta.native.dtypes import IndexArray
from tsafta.steps.audit.language_pairs import get_group_languages


class LineFiles(Collector):
    """Writes `kept/part-N.LANGUAGE` for each side of each shard, or else `kept/part-N.tmx`.

    With several language pairs, each has its own files: `kept/part-N.SOURCE-TARGET.tmx`.
    """

    name = "line_files"

    @property
    def is_enabled(self) -> bool:
        return self.context.settings["output"].format in ("lines", "tmx")

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        settings = self.context.settings["output"]
        keys = batch.scores.get(GROUP_SCORE, np.zeros(len(batch), int))
        for key in np.unique(keys[batch.kept_mask]).tolist():
            languages = get_group_languages(self.context, key)
            stem = f"kept/{task.format_part_name(batch.shard_index)}"
            if len(self.context.profiles) > len(PAIR_SIDES):
                stem += f".{languages[0].label}-{languages[1].label}"
            rows = np.flatnonzero(batch.kept_mask & (keys == key))
            for extension, parts in self._serialize_files(batch, rows, languages):
                path = f"{stem}.{extension}{COMPRESSION_SUFFIXES[settings.compression]}"
                with task.output.create_file(path) as file:
                    TsvWriter(settings).write_text(file, *parts)
        return Counter()

    def _serialize_files(
        self, batch: Batch, rows: IndexArray, languages: Languages
    ) -> Iterator[tuple[str, list[bytes | memoryview]]]:
        texts = [text.take_rows(rows) for text in batch.texts]
        if self.context.settings["output"].format == "tmx":
            yield "tmx", serialize_tmx(as_text(get_record_ids(batch, rows)), texts, languages)
            return
        labels = [profile.label for profile in languages]
        for values, extension in zip(
            texts, labels if len(set(labels)) > 1 else PAIR_SIDES, strict=True
        ):
            yield extension, [get_string_bytes(concat_strings(replace_line_breaks(values), "\n"))]
