"""The size of the kept text in characters, words and tokens."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.task_context import TaskContext
from tsafta.errors import UsageError, build_missing_extra_error
from tsafta.text.sizes import count_characters_and_words

MAX_TEXTS_PER_CALL = 256  # bounds the memory of the tokenizer's results


class Totals(Collector):
    """Sums the sizes of all texts of the kept records, as they are written."""

    name = "totals"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self.tokenizer_name = context.settings["output"].tokenizer
        if self.tokenizer_name:
            if (path := Path(self.tokenizer_name).expanduser()).exists():
                self.tokenizer_name = str(path.resolve())  # for workers in another directory
            _load_tokenizer(self.tokenizer_name, context.start_time)

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        rows = np.flatnonzero(batch.kept_mask)
        counters: Counter[Any] = Counter(records=len(rows))
        for text in batch.texts if len(rows) else ():
            character_count, word_count = count_characters_and_words(text.array, rows)
            counters.update(characters=character_count, words=word_count)
            if self.tokenizer_name:
                counters["tokens"] += self._count_tokens(text.take_rows(rows))
        return counters

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        units = ["records", "characters", "words", *(["tokens"] if self.tokenizer_name else [])]
        return Summary({unit: counters[unit] for unit in units})

    def _count_tokens(self, texts: pa.Array) -> int:
        tokenizer = _load_tokenizer(self.tokenizer_name, self.context.start_time)
        token_count = 0
        for start in range(0, len(texts), MAX_TEXTS_PER_CALL):
            strings = texts[start : start + MAX_TEXTS_PER_CALL].to_pylist()
            token_count += sum(
                map(len, tokenizer.encode_batch_fast(strings, add_special_tokens=False))
            )
        return token_count


@lru_cache(1)
def _load_tokenizer(name: str, start_time: float) -> Any:
    """Load a file, a model directory or a Hub model. `start_time` limits the cache to one run."""
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise build_missing_extra_error("impact", "--tokenizer") from None
    path = Path(name, "tokenizer.json") if Path(name).is_dir() else Path(name)
    try:
        is_file = path.suffix == ".json" or path.exists()
        tokenizer = Tokenizer.from_file(str(path)) if is_file else Tokenizer.from_pretrained(name)
    except Exception as error:  # `tokenizers` raises no subclass
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UsageError(
            f"Cannot load --tokenizer {name}: {cause}. Give a tokenizer.json file or a Hub model."
        ) from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
