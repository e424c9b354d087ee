"""The `language` step for pairs: each side must be in its language."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import pyarrow.compute as pc

from tsafta.alignment.pair_language import (
    HIGH_PROBABILITY,
    MEDIUM_PROBABILITY,
    MIN_COPIED_RATIO,
    SideIdentifier,
    SidePrediction,
    detect_copied_sides,
    detect_swapped_sides,
)
from tsafta.alignment.pair_sides import (
    SOURCE,
    TARGET,
    get_foldings,
    get_text_keys,
    select_complete_pairs,
)
from tsafta.alignment.placeholders import find_pairs_with_placeholders, remove_placeholders
from tsafta.alignment.unshared_words import WordOverlap, compute_word_overlap
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code, Rule
from tsafta.core.step import SCORE_DECIMALS, Step
from tsafta.core.task_context import TaskContext
from tsafta.core.text_column import TextColumn
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.langid import get_text_spans, load_identifier
from tsafta.langid.targets import LanguageTargets
from tsafta.native.dtypes import BoolArray, FloatArray, IndexArray
from tsafta.steps.clean.language import WRONG_LANGUAGE, IdentifierSettings
from tsafta.steps.ranking import rank_counts

MIN_LIST_WORDS = 6
MAX_LIST_LOWERCASE_RATIO = 0.3
MAX_LIST_ITEM_WORDS = 5
UNTRANSLATED = Code(
    "untranslated", "The target is still in the source's language.", is_reviewable=True
)
SWAPPED = Code("swapped", "The source and the target are swapped.", is_reviewable=True)
SCORE_RULE = Rule(
    "language_score",
    "min_score",
    "min",
    WRONG_LANGUAGE.name,
    "the probability that a side is in its language",
    default=0.05,
    bounds=(0, 1),
    title="Language score",
    other_reasons=(UNTRANSLATED.name, SWAPPED.name),
)


class PairLanguageSettings(IdentifierSettings):
    min_words: Annotated[
        int, about("A side with fewer unshared words is too short to identify.", ge=1)
    ] = 3


class PairLanguage(Step[PairLanguageSettings], Collector):
    """Removes copied, swapped and wrong-language pairs, and counts the wrong labels by side."""

    name = "language"
    Settings = PairLanguageSettings
    rules = (SCORE_RULE,)
    reasons = (WRONG_LANGUAGE, UNTRANSLATED, SWAPPED)

    def __init__(self, settings: PairLanguageSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        identifier = load_identifier(settings.model)
        self.targets = [
            LanguageTargets(profiles, identifier.supported_labels, identifier.thin_labels)
            for profiles in context.target_languages
        ]

    def apply(self, batch: Batch) -> None:
        rows = np.flatnonzero(select_complete_pairs(batch))
        placeholder_rows = find_pairs_with_placeholders([text.array for text in batch.texts])
        placeholder_rows = np.intersect1d(rows, placeholder_rows, assume_unique=True)
        self._identify_rows(batch, np.setdiff1d(rows, placeholder_rows, assume_unique=True))
        if len(placeholder_rows):
            subset = batch.select_rows(placeholder_rows)
            subset.texts = [
                TextColumn(
                    text.name,
                    to_large_string(list(map(remove_placeholders, text.array.to_pylist()))),
                )
                for text in subset.texts
            ]
            self._identify_rows(subset, np.arange(len(subset)))
            batch.merge_rows(subset, placeholder_rows)
            batch.scores[SCORE_RULE.score][placeholder_rows] = subset.scores[SCORE_RULE.score]

    def _identify_rows(self, batch: Batch, rows: IndexArray) -> None:
        equal_mask = np.equal(*get_text_keys(batch, get_foldings(self.context)))[rows]
        batch.scores[SCORE_RULE.score] = np.full(len(batch), np.nan)
        predictions, uncertain_mask = [], equal_mask.copy()
        for side, text in enumerate(batch.texts):
            spans = get_text_spans(text.scan()).select_spans(rows)
            prediction = self._create_identifier(side).predict_spans(text.array, text.scan(), spans)
            passed_mask = prediction.expected_scores >= HIGH_PROBABILITY
            _update_scores(batch, rows, prediction.expected_scores, passed_mask)
            uncertain_mask |= ~passed_mask
            predictions.append(prediction)
        predictions = [prediction.select_rows(uncertain_mask) for prediction in predictions]
        self._check_pairs(batch, rows[uncertain_mask], equal_mask[uncertain_mask], predictions)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        section: dict[str, dict[str, int]] = {f"wrong_{side}": {} for side in PAIR_SIDES}
        for (side, label), count in rank_counts(counters):
            section[f"wrong_{side}"][label] = count
        warnings = [
            f"The language model lacks {profile.name or profile.code} ({profile.label}), so that "
            "side was checked only for its script and for being clearly in another language."
            for targets in self.targets
            for profile in targets.unsupported_profiles
        ]
        return Summary(section, warnings)

    def _create_identifier(self, side: int) -> SideIdentifier:
        identifier = load_identifier(self.settings.model)
        return SideIdentifier(identifier, self.targets[side], self.targets[1 - side])

    def _check_pairs(
        self,
        batch: Batch,
        rows: IndexArray,
        equal_mask: BoolArray,
        predictions: list[SidePrediction],
    ) -> None:
        """Check the `rows` that have equal sides, or a side without a high score."""
        source, target = predictions
        overlaps = compute_word_overlap(batch.texts, rows)
        min_words, min_score = self.settings.min_words, SCORE_RULE.get_limit(self.settings)
        swapped_mask = ~equal_mask & detect_swapped_sides(predictions, overlaps)
        copied_mask = detect_copied_sides(equal_mask, predictions, overlaps, min_words, min_score)
        copied_mask &= ~swapped_mask

        ratios = [words.shared_counts / words.lowercase_counts.clip(min=1) for words in overlaps]
        values = np.where(equal_mask, 1, np.maximum(*ratios))[copied_mask].round(2)
        detail = "the fraction of words that occur on both sides"
        batch.remove(rows[copied_mask], UNTRANSLATED.name, values, MIN_COPIED_RATIO, detail)
        opposite_scores = np.maximum(source.opposite_scores, target.opposite_scores)
        values = opposite_scores[swapped_mask].round(SCORE_DECIMALS)
        detail = "each side is in the other's language"
        batch.remove(rows[swapped_mask], SWAPPED.name, values, MEDIUM_PROBABILITY, detail)

        removed_mask = copied_mask | swapped_mask
        scores = np.minimum(source.expected_scores, target.expected_scores)
        _update_scores(batch, rows, scores, removed_mask)
        for side in (SOURCE, TARGET):
            pending_mask = ~removed_mask & (predictions[side].expected_scores < HIGH_PROBABILITY)
            words = overlaps[side].select_rows(np.flatnonzero(pending_mask))
            self._check_side(batch, side, words, predictions[side].select_rows(pending_mask))

    def _check_side(
        self, batch: Batch, side: int, words: WordOverlap, full_prediction: SidePrediction
    ) -> None:
        """Identify a side by its unshared words, because names and terms occur in any language."""
        text, spans = batch.texts[side], words.unshared_spans
        min_words, min_score = self.settings.min_words, SCORE_RULE.get_limit(self.settings)
        identifier = self._create_identifier(side)
        prediction = identifier.predict_spans(text.array, words.unshared_scan, spans)
        # In a lightly edited copy the shared words are not terms, so the full text decides.
        is_edited_copy = (
            (words.shared_counts >= np.maximum(min_words, words.unshared_counts))
            & (full_prediction.expected_scores < min_score)
            & (full_prediction.opposite_scores >= MEDIUM_PROBABILITY)
            & (prediction.expected_scores < HIGH_PROBABILITY)
        )
        scores, opposite_scores, is_confident, labels = (
            np.where(is_edited_copy, full_values, unshared_values)
            for full_values, unshared_values in zip(full_prediction, prediction, strict=True)
        )
        word_counts = spans.ends - spans.starts
        is_headline = is_confident & (word_counts >= 2 * min_words)
        is_sentence = (word_counts >= min_words) & (words.unshared_counts > 0)
        # Names and the abbreviations in a table of results belong to no language.
        is_name_list = (words.word_counts >= MIN_LIST_WORDS) & (
            words.lowercase_counts < MAX_LIST_LOWERCASE_RATIO * words.word_counts
        )
        is_name_list &= np.asarray(pc.count_substring(text.array.take(spans.rows), ",")) >= (
            words.word_counts / MAX_LIST_ITEM_WORDS
        )
        is_table = 2 * words.number_counts > words.word_counts
        is_list = (is_name_list | is_table) & (opposite_scores < HIGH_PROBABILITY)
        scored_mask = (is_headline | is_sentence) & ~is_list
        _update_scores(batch, spans.rows, scores, scored_mask)

        failed_mask = scored_mask & (scores < min_score)
        is_untranslated = (opposite_scores >= MEDIUM_PROBABILITY) & (side == TARGET)
        expected_label = self.context.target_languages[side][0].label
        for reason, mask in (
            (UNTRANSLATED, failed_mask & is_untranslated),
            (WRONG_LANGUAGE, failed_mask & ~is_untranslated),
        ):
            wrong_labels = labels[mask].tolist()
            details = [
                f"found {label} in the {text.name}, not {expected_label}" for label in wrong_labels
            ]
            values = scores[mask].round(SCORE_DECIMALS)
            batch.remove(spans.rows[mask], reason.name, values, min_score, details)
            batch.counters.update((text.name, label) for label in wrong_labels)


def _update_scores(
    batch: Batch, rows: IndexArray, scores: FloatArray, selected_mask: BoolArray
) -> None:
    """Make a pair's score the minimum over its sides that are long enough to identify."""
    np.fmin.at(batch.scores[SCORE_RULE.score], rows[selected_mask], scores[selected_mask])
