"""A step made from a plain function of one text."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings
from tsafta.core.batch import Batch
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.text_column import TextColumn
from tsafta.errors import UsageError


def build_function_step(function: Callable[[str], Any]) -> type[Step[Any]]:
    """Wrap a function as a step that is named after it.

    Args:
        function: Takes a text. It returns True to keep the record, False to remove it, or a
            string to replace the text.
    """
    step_name = re.sub(r"\W", "", getattr(function, "__name__", "")) or "function"

    class FunctionStep(Step[Settings]):
        name = step_name
        reasons = (Code(step_name, f"The function `{step_name}` rejected the text.", True),)
        edits = (Code(step_name, f"The function `{step_name}` changed the text.", True),)

        def apply(self, batch: Batch) -> None:
            for column in batch.texts:
                _apply_function(function, step_name, batch, column)

    return FunctionStep


def _apply_function(
    function: Callable[[str], Any], step_name: str, batch: Batch, column: TextColumn
) -> None:
    """Call `function` on each text, or on each turn of a conversation."""
    rows = np.flatnonzero(batch.active_mask)
    turns = column.select_rows(rows).split_turns()
    removed_mask, edited_mask = np.zeros((2, len(rows)), bool)
    texts = turns.texts.to_pylist()
    for index, (row, text) in enumerate(zip(turns.rows.tolist(), texts, strict=True)):
        result = function(text)
        if not isinstance(result, str | bool | np.bool_):
            raise UsageError(
                f"The step {step_name} must return True, False or a string, "
                f"got {type(result).__name__}."
            )
        if not isinstance(result, str):
            removed_mask[row] |= not result
        elif result != text:
            texts[index], edited_mask[row] = result, True
    batch.remove(rows[removed_mask], step_name, detail=f"{step_name} returned False")
    batch.rewrite(rows[edited_mask], turns.join(to_large_string(texts)).filter(edited_mask), column)
    batch.note_edit(rows[edited_mask], step_name)
