"""Removal of pairs that have an empty side, either in the input or after the `noise` step."""

import numpy as np
import pyarrow.compute as pc

from tsafta.alignment.placeholders import (
    escape_placeholders,
    find_placeholder_rows,
    unescape_placeholders,
)
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.rules import Code
from tsafta.core.step import Step, TextEdits
from tsafta.core.text_column import TextColumn
from tsafta.steps.clean.noise import Noise

EMPTY = Code("empty", "One side of the pair is empty.")


class Empty(Step[Settings]):
    """Runs as part of `read`, so no check applies to the pairs that it removes."""

    name = "empty"
    reasons = (EMPTY,)
    is_internal = True

    def apply(self, batch: Batch) -> None:
        for text in batch.texts:
            is_blank = pc.or_(pc.equal(text.original, ""), pc.utf8_is_space(text.original))
            blank_mask = np.asarray(is_blank.fill_null(False))
            batch.remove(blank_mask, EMPTY.name, detail=f"the {text.name} is empty")


class PairNoise(Noise):
    """Like `Noise`, but keeps placeholders, and removes a pair if it leaves a side empty."""

    def transform_texts(self, texts: TextColumn) -> TextEdits:
        rows = find_placeholder_rows(texts.array)
        escaped = escape_placeholders(texts.array, rows)
        if escaped is texts.array:
            return super().transform_texts(texts)
        edited, masks = super().transform_texts(TextColumn(texts.name, escaped))
        return TextEdits(unescape_placeholders(edited, rows), masks)

    def apply(self, batch: Batch) -> None:
        super().apply(batch)
        for text in batch.texts:
            empty_mask = pc.binary_length(text.array).to_numpy() == 0
            detail = f"the {text.name} contains only markup or noise"
            batch.remove(empty_mask, EMPTY.name, detail=detail)
