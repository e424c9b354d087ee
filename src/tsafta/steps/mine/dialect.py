"""The `dialect` step: keep the records that have a passage in the dialect."""

from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import compute_offsets, sum_by_row
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS, Step
from tsafta.dialect.model import OTHER_LABEL
from tsafta.dialect.passages import DialectDetector, Passages, extract_spans, to_probability
from tsafta.errors import UsageError
from tsafta.native.dtypes import IndexArray

BUILT_IN_DIALECTS = ("ary",)  # the built-in model's other labels are only negative classes
# A removed record that reaches this fraction of the threshold is written with its text.
NEAR_THRESHOLD_RATIO = 0.5

NOT_DIALECT = Code("not_dialect", "No passage is in the dialect.", is_reviewable=True)
PASSAGES = Code("passages", "Only the passages in the dialect are kept.")
SCORE_RULE = Rule(
    "dialect_score",
    "threshold",
    "min",
    NOT_DIALECT.name,
    "the probability that the best passage is in the dialect",
    title="Dialect score",
)


class DialectSettings(Settings):
    path_fields = ("model", "dictionary")

    model: Annotated[
        str | None, about("A model from `tsafta train dialect`, instead of the built-in one.")
    ] = None
    threshold: Annotated[
        float, about("The lowest `dialect_score` of a kept record.", gt=0, le=1)
    ] = 0.5
    markers: Annotated[
        tuple[str, ...], about("Words that indicate the dialect, besides the built-in ones.")
    ] = ()
    uncertain: Annotated[
        float,
        about("Scores between this and 1 minus this go to the transformer.", ge=0, le=0.5),
    ] = 0.2
    passages: Annotated[
        bool, about("Write the passages in the dialect, one per line, instead of the whole text.")
    ] = False
    unify: Annotated[
        bool, about("Add `text_unified`: the text with each dialect word in standard spelling.")
    ] = False
    dictionary: Annotated[
        str | None, about("A file of words, one per line. The report states its coverage.")
    ] = None


class Dialect(Step[DialectSettings]):
    """Scores each record by its best passage, and optionally cuts the other passages."""

    name = "dialect"
    Settings = DialectSettings
    rules = (SCORE_RULE,)
    reasons = (NOT_DIALECT,)
    edits = (PASSAGES,)

    def __init__(self, settings: DialectSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        self.detector = build_detector(context)

    def apply(self, batch: Batch) -> None:
        rows, threshold = np.flatnonzero(batch.kept_mask), self.settings.threshold
        texts = batch.text.array.take(rows)
        passages = self.detector.segment_texts(texts)
        best_passages = passages.find_best_passages()  # -1 selects the values appended below
        log_odds = np.append(passages.page_log_odds, -np.inf)[best_passages]
        scores = batch.scores[SCORE_RULE.score] = np.full(len(batch), np.nan)
        scores[rows] = to_probability(log_odds).round(SCORE_DECIMALS)
        annotation = pa.array(np.nan_to_num(scores), mask=~batch.kept_mask)
        batch.annotate(SCORE_RULE.score, annotation, on="all")

        is_failed = SCORE_RULE.find_failures(scores[rows], threshold)
        failed_rows, labels = rows[is_failed], self.detector.model.labels
        competing_labels = np.append(passages.competing_labels, labels.index(OTHER_LABEL))
        details = to_large_string([f"the likeliest other language is {label}" for label in labels])
        details = details.take(competing_labels[best_passages[is_failed]])
        batch.remove(failed_rows, NOT_DIALECT.name, scores[failed_rows], threshold, details)
        batch.write_text_mask = ~batch.kept_mask & (scores >= NEAR_THRESHOLD_RATIO * threshold)
        if self.settings.passages:
            self._extract_passages(batch, rows, texts, passages)
        clear_removed_texts(batch, failed_rows)

    def _extract_passages(
        self, batch: Batch, rows: IndexArray, texts: pa.Array, passages: Passages
    ) -> None:
        """Replace each kept, code-switched text by its passages in the dialect, one per line."""
        selected_mask = passages.select_dialect_passages(self.settings.threshold)
        selected_counts = sum_by_row(selected_mask, passages.offsets)
        passage_counts = np.diff(passages.offsets)
        # A flagged record has no passage in the dialect, and stays whole.
        is_mixed = (
            batch.kept_mask[rows] & (selected_counts > 0) & (selected_counts < passage_counts)
        )
        selected = np.flatnonzero(selected_mask & np.repeat(is_mixed, passage_counts))
        excerpts = extract_spans(texts, passages.words, selected, passages.word_offsets)
        offsets = compute_offsets(selected_counts[is_mixed])
        lines = pa.LargeListArray.from_arrays(offsets, to_large_string(excerpts))
        batch.rewrite(rows[is_mixed], pc.binary_join(lines, pa.scalar("\n", pa.large_string())))
        batch.note_edit(rows[is_mixed], PASSAGES.name)


def clear_removed_texts(batch: Batch, rows: IndexArray) -> None:
    """Empty the removed texts of `rows`, so that later steps skip them. Output has them as read."""
    removed_rows = rows[~batch.kept_mask[rows]]
    batch.rewrite(removed_rows, pa.repeat(pa.scalar("", pa.large_string()), len(removed_rows)))


def build_detector(context: RunContext) -> DialectDetector:
    """Build the detector that the `dialect` settings describe.

    Raises:
        UsageError: The model cannot be loaded, lacks the dialect, or needs a missing extra.
    """
    settings, code = context.settings[Dialect.name], context.profiles[0].code
    detector = DialectDetector(code, settings.model or None, settings.markers, settings.uncertain)
    labels = [label for label in detector.model.labels if label != OTHER_LABEL]
    if not settings.model and code not in BUILT_IN_DIALECTS:
        raise UsageError(
            f"The built-in model finds {', '.join(BUILT_IN_DIALECTS)}, not {code}. Train a model "
            "with `tsafta train dialect`, then add --set dialect.model=MODEL."
        )
    if code not in labels:
        raise UsageError(f"{settings.model} knows {', '.join(labels)}, but not {code}.")
    if detector.has_transformer:
        import tsafta.dialect.transformer  # noqa: F401  (fail early if the extra is missing)
    return detector
