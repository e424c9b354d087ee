"""One column of texts, with its original values and its cached tokenization."""

import weakref
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import replace_rows
from tsafta.errors import TsaftaError
from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.text.characters import Folding
from tsafta.text.protected_spans import TAG_SPANS, SpanPatterns, hide_spans
from tsafta.text.tokenizer import Scan, rescan_rows, scan_texts
from tsafta.text.turns import Turns, count_turns, remove_context, split_turns


class TextColumn:
    """The documents of a batch, or one side of its pairs.

    Attributes:
        name: The output field.
        original: The texts as read, null where missing. Removed records are written with these.
        edit_counts: How often each text was replaced in the current pass.
        turn_fields: If each text is a conversation (see `text.turns`), the fields of its turns.
    """

    def __init__(
        self,
        name: str,
        original: pa.LargeStringArray,
        load_rows: Callable[[IndexArray], pa.LargeStringArray] | None = None,
        turn_fields: tuple[str, ...] = (),
    ) -> None:
        """Pass `load_rows` if earlier passes have edited texts. It returns the current ones."""
        self.name = name
        self.original = original
        self.edit_counts = np.zeros(len(original), np.uint8)
        self.turn_fields = turn_fields
        self._load_rows = load_rows
        self._dialogue: TextColumn | None = None
        self._prose: dict[SpanPatterns, TextColumn | None] = {}
        # The column from which this one was derived, and the rows in which they differ. The
        # reference is weak, because a cycle would delay freeing the batch.
        self._base: tuple[weakref.ref[TextColumn], IndexArray] | None = None
        self._selection: tuple[IndexArray, TextColumn] | None = None
        self._scans: dict[Folding, Scan] = {}
        self._stale_masks: dict[Folding, BoolArray] = {}
        if load_rows is None:
            self.array = pc.fill_null(original, "") if original.null_count else original

    def __len__(self) -> int:
        return len(self.original)

    @cached_property
    def array(self) -> pa.LargeStringArray:
        """The current texts, without nulls."""
        return self.take_rows(np.arange(len(self)))

    def take_rows(self, rows: IndexArray) -> pa.LargeStringArray:
        """Return the current texts of `rows`, without materializing the other rows."""
        if self._load_rows is None or "array" in vars(self):
            return self.array.take(rows)
        return self._load_rows(rows)

    def replace_rows(self, rows: IndexArray, texts: pa.LargeStringArray) -> None:
        """Replace the texts of `rows`, which are in ascending order."""
        self.replace_column(rows, replace_rows(self.array, rows, texts))

    def replace_column(self, edited_rows: IndexArray, column: pa.LargeStringArray) -> None:
        """Replace all texts by a `column` that differs only in `edited_rows`.

        Raises:
            TsaftaError: The edit adds or removes a turn of a conversation.
        """
        if self.turn_fields and not np.array_equal(
            count_turns(column.take(edited_rows)), count_turns(self.take_rows(edited_rows))
        ):
            raise TsaftaError(
                f"A step changed the number of turns in {self.name!r}. "
                "It must edit the turns that `split_turns` returns, or be skipped."
            )
        self.array = column
        if len(edited_rows):
            for prose in filter(None, self._prose.values()):
                prose._base = None
            self._dialogue, self._prose = None, {}
        self.edit_counts[edited_rows] += 1
        self._selection = None
        for stale_mask in self._stale_masks.values():
            stale_mask[edited_rows] = True

    def select_rows(self, rows: IndexArray) -> "TextColumn":
        """Return `rows` as a separate column. Equal consecutive selections share their scan."""
        if self._selection is None or not np.array_equal(self._selection[0], rows):
            selection = TextColumn(self.name, self.take_rows(rows), turn_fields=self.turn_fields)
            self._selection = rows, selection
        return self._selection[1]

    def split_turns(self) -> Turns:
        """Return the turns of the current texts. A text that is no conversation is one turn."""
        return split_turns(self.array, bool(self.turn_fields))

    def get_dialogue(self) -> "TextColumn":
        """Return a read-only column without system prompts and tool results, or else `self`."""
        if not self.turn_fields:
            return self
        if self._dialogue is None:
            self._dialogue = TextColumn(self.name, remove_context(self.array))
        return self._dialogue

    def get_prose(self, patterns: SpanPatterns = ()) -> "TextColumn":
        """Return `get_dialogue()` with spaces in place of protected spans, such as code.

        Words and lines have the same byte offsets and line indices as in `array`.

        Args:
            patterns: The spans that the job adds: `RunContext.span_patterns`.
        """
        base = self.get_dialogue()
        if patterns not in self._prose:
            rows, hidden = hide_spans(
                base.array, patterns + TAG_SPANS if self.turn_fields else patterns
            )
            self._prose[patterns] = None
            if len(rows):
                prose = TextColumn(self.name, replace_rows(base.array, rows, hidden))
                prose._base = weakref.ref(base), rows
                self._prose[patterns] = prose
        prose_column = self._prose[patterns]
        return base if prose_column is None else prose_column

    def scan(self, folding: Folding = ()) -> Scan:
        """Return the words and lines of the current texts.

        The result is cached for each `folding`, and only edited rows are tokenized again.
        """
        if folding not in self._scans and self._base and (base := self._base[0]()) is not None:
            rows = self._base[1]
            self._scans[folding] = rescan_rows(base.scan(folding), self.array, rows, folding)
        elif folding not in self._scans:
            self._scans[folding] = scan_texts(self.array, folding)
        elif len(rows := np.flatnonzero(self._stale_masks[folding])):
            self._scans[folding] = rescan_rows(self._scans[folding], self.array, rows, folding)
        self._stale_masks[folding] = np.zeros(len(self), bool)
        return self._scans[folding]
