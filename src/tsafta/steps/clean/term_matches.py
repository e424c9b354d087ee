"""Matches of a term list in a batch, as the evidence of a finding."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets
from tsafta.core.batch import Batch
from tsafta.core.findings import HIGHLIGHTS_TYPE
from tsafta.core.record_languages import RecordLanguages, get_labels, group_rows
from tsafta.core.text_column import TextColumn
from tsafta.languages.terms import compile_terms
from tsafta.languages.word_lists import join_matched_terms
from tsafta.native.dtypes import BoolArray, IndexArray
from tsafta.text.characters import Folding


class TermMatches(NamedTuple):
    """The distinct terms that occur in each record.

    Attributes:
        terms: The term list.
        term_indices: The index in `terms` of each match, in record order.
        counts: The number of matches in each record.
    """

    terms: tuple[str, ...]
    term_indices: IndexArray
    counts: IndexArray

    def select_rows(self, selected_mask: BoolArray) -> "TermMatches":
        """Return the matches of the selected records."""
        term_indices = self.term_indices[np.repeat(selected_mask, self.counts)]
        return TermMatches(self.terms, term_indices, self.counts[selected_mask])

    def join_terms(self) -> pa.Array:
        """Return each record's terms as one comma-separated string."""
        rows = np.repeat(np.arange(len(self.counts)), self.counts)
        return join_matched_terms(self.terms, rows, self.term_indices, len(self.counts))

    def build_highlights(self) -> pa.Array:
        """Return each record's terms, without wildcards, as an array of `HIGHLIGHTS_TYPE`."""
        terms = pa.array([term.strip("*") for term in self.terms], pa.string())
        text_indices = pa.array(np.zeros(len(self.term_indices), np.int32))
        items = pa.StructArray.from_arrays(
            [text_indices, terms.take(self.term_indices)], fields=list(HIGHLIGHTS_TYPE.value_type)
        )
        return pa.ListArray.from_arrays(compute_offsets(self.counts).astype(np.int32), items)


def match_terms(
    batch: Batch, terms: tuple[str, ...], folding: Folding, in_compounds: bool = False
) -> TermMatches:
    """Search the active records of `batch`. See `compile_terms` for `in_compounds`."""
    matcher = compile_terms(terms, folding, in_compounds=in_compounds)
    scan = batch.text.scan(folding)
    rows, term_indices = matcher.find_terms(batch.text.array, scan, batch.active_mask)
    return TermMatches(terms, term_indices, np.bincount(rows, minlength=len(batch)))


def match_terms_by_language(
    batch: Batch,
    get_terms: Callable[[str], tuple[str, ...]],
    languages: RecordLanguages,
    in_compounds: bool = False,
) -> TermMatches:
    """Like `match_terms`, with the folding of each record's label and `get_terms(label)`."""
    if languages.has_one_folding:
        return match_terms(batch, get_terms(""), languages.shared_folding, in_compounds)
    groups = group_rows(
        get_labels(batch), lambda label: (get_terms(label), languages.get_folding(label))
    )
    indices_by_term: dict[str, int] = {}
    matched_rows, matched_terms = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for (terms, folding), group in groups.items():
        indices = [indices_by_term.setdefault(term, len(indices_by_term)) for term in terms]
        if terms and len(rows := group[batch.active_mask[group]]):
            column = TextColumn(batch.text.name, batch.text.take_rows(rows))
            matcher = compile_terms(terms, folding, in_compounds=in_compounds)
            found_rows, term_indices = matcher.find_terms(
                column.array, column.scan(folding), batch.active_mask[rows]
            )
            matched_rows.append(rows[found_rows])
            matched_terms.append(np.array(indices)[term_indices])
    rows = np.concatenate(matched_rows)
    term_indices = np.concatenate(matched_terms)[np.argsort(rows, kind="stable")]
    counts = np.bincount(rows, minlength=len(batch))
    return TermMatches(tuple(indices_by_term), term_indices, counts)
