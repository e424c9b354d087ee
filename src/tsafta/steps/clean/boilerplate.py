"""The `boilerplate` step: deletes lines that recur in different documents, and link remains."""

from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow.compute as pc

from tsafta.arrow.ragged import select_row_items, sum_by_row
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.corpus_step import CorpusStep
from tsafta.core.rules import Code
from tsafta.core.task_context import TaskContext
from tsafta.dedup.boilerplate import select_boilerplate
from tsafta.dedup.known_lines import KnownLines
from tsafta.dedup.line_search import LineSearch, RecurringLines
from tsafta.native.dtypes import BoolArray, OffsetArray
from tsafta.quality.bracketed_links import (
    EDIT_LINK,
    EMAIL_PLACEHOLDER,
    TEASER,
    find_bracket_rows,
    remove_bracketed_links,
)
from tsafta.quality.teasers import select_teasers
from tsafta.steps.clean.privacy import build_name_masker
from tsafta.steps.ranking import rank_counts
from tsafta.text.lines import remove_lines, split_into_lines

BOILERPLATE = Code(
    "boilerplate", "Lines that recur across documents are deleted.", is_reviewable=True
)
LINK_EDITS = (
    Code(EDIT_LINK, "The edit links of a wiki's headings are deleted.", is_reviewable=True),
    Code(TEASER, 'Links such as "Read also" are deleted with their titles.', is_reviewable=True),
    Code(EMAIL_PLACEHOLDER, "The placeholders of hidden email addresses are deleted."),
)
MAX_REPORTED_LINES = 100
MAX_REPORTED_LINE_LENGTH = 2000


class BoilerplateSettings(Settings):
    min_documents: Annotated[
        int,
        about("How many distinct documents must contain a line; more in a large corpus.", ge=2),
    ] = 3
    links: Annotated[
        Literal["remove", "keep"],
        about('What to do with wiki edit links, "read also" teasers and email placeholders.'),
    ] = "remove"


class Boilerplate(CorpusStep[BoilerplateSettings, RecurringLines], Collector):
    """Deletes boilerplate lines, and reports the most frequent ones."""

    name = "boilerplate"
    Settings = BoilerplateSettings
    edits = (BOILERPLATE, *LINK_EDITS)

    def __init__(self, settings: BoilerplateSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        known_lines = KnownLines(context.folding, build_name_masker(context).masker.mask_column)
        self.aggregation = LineSearch(
            settings.min_documents, context.folding, known_lines, context.span_patterns
        )

    def apply_result(self, batch: Batch, result: RecurringLines) -> None:
        folding, texts = self.context.folding, batch.text
        scan = texts.scan(folding)
        recurring_mask = np.zeros(len(scan.line_keys), bool)
        if len(result.rows):
            line_indices, _ = select_row_items(result.rows, scan.line_offsets)
            recurring_mask[line_indices] = select_boilerplate(result, scan)
        link_mask = batch.kept_mask & (self.settings.links == "remove")
        if (prose := texts.get_prose(self.context.span_patterns)) is not texts:
            # Brackets in a text with code or formulas may be syntax.
            link_mask &= np.asarray(pc.equal(prose.array, texts.array))
        teaser_mask = select_teasers(texts.array, scan, link_mask, folding)
        self._remove_lines(batch, scan.line_offsets, recurring_mask, teaser_mask)
        self._remove_bracketed_links(batch, link_mask)

    def _remove_lines(
        self, batch: Batch, offsets: OffsetArray, recurring_mask: BoolArray, teaser_mask: BoolArray
    ) -> None:
        deleted_mask = recurring_mask | teaser_mask
        if not len(rows := np.flatnonzero(sum_by_row(deleted_mask, offsets))):
            return
        line_indices, line_offsets = select_row_items(rows, offsets)
        lines = split_into_lines(batch.text.take_rows(rows))
        batch.rewrite(rows, remove_lines(lines, line_offsets, deleted_mask[line_indices]))
        for code, mask in ((BOILERPLATE.name, recurring_mask), (TEASER, teaser_mask)):
            if mask.any():
                batch.note_edit(sum_by_row(mask, offsets) > 0, code)
        recurring_lines = lines.filter(recurring_mask[line_indices])
        line_counts = pc.value_counts(recurring_lines).sort("descending", by="counts")
        for entry in line_counts[:MAX_REPORTED_LINES].to_pylist():
            if len(entry["values"]) <= MAX_REPORTED_LINE_LENGTH:
                batch.counters[entry["values"]] += entry["counts"]

    def _remove_bracketed_links(self, batch: Batch, selected_mask: BoolArray) -> None:
        texts, edited_texts = batch.text.array, {}
        for row in sorted(find_bracket_rows(texts)):
            if selected_mask[row]:
                text, codes = remove_bracketed_links(texts[row].as_py())
                for code in sorted(codes):
                    edited_texts[row] = text
                    batch.note_edit(np.array([row]), code)
        batch.rewrite(np.array(list(edited_texts), np.int64), list(edited_texts.values()))

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        line_counts = rank_counts(counters)[:MAX_REPORTED_LINES]
        return Summary({"lines": [{"line": line, "cut": count} for line, count in line_counts]})
