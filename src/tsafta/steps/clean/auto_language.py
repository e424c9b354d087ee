"""The `language` step of `clean`, which under `--lang auto` labels records and removes none."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.core.record_languages import get_labels, group_rows
from tsafta.langid import UNKNOWN, load_identifier
from tsafta.langid.decision import SCORE_DECIMALS, Decision, IdentifiedTexts, mask_short_texts
from tsafta.langid.foreign_lines import PartitionedText, extract_foreign_lines
from tsafta.langid.prediction import MIN_SHORT_TEXT_SCORE, NO_PRIOR
from tsafta.langid.targets import LanguageTargets
from tsafta.languages.profile import Profile
from tsafta.runtime.process import release_freed_memory
from tsafta.steps.clean.language import SCORE_RULE, WRONG_LANGUAGE, Language, move_foreign_lines


class AutoLanguage(Language):
    """With target languages, this is `Language`."""

    def apply(self, batch: Batch) -> None:
        if not self.context.is_auto:
            super().apply(batch)
            return
        release_freed_memory()  # a mixed batch fills the tables and caches of every script
        identified = self.identify_records(batch, NO_PRIOR)
        min_score = SCORE_RULE.get_limit(self.settings)
        decision = assign_labels(identified, min_score, self.settings.min_words)
        self.apply_decision(batch, identified, decision)
        mask = decision.unconfirmed_mask
        detail = "no language was identified"
        batch.flag(mask, WRONG_LANGUAGE.name, decision.scores[mask], min_score, detail)

    def cut_foreign_lines(
        self, batch: Batch, identified: IdentifiedTexts, decision: Decision
    ) -> None:
        if not self.context.is_auto:
            super().cut_foreign_lines(batch, identified, decision)
            return
        texts, scan, model = identified.texts, identified.scan, self.settings.model
        rows = np.flatnonzero(decision.identified_mask & (np.diff(scan.line_offsets) > 1))
        partitions: dict[int, PartitionedText] = {}
        labels: pa.Array = get_labels(batch).take(rows)
        for profiles, indices in group_rows(labels, self.context.languages.get_profiles).items():
            targets = _build_targets(profiles, model)
            partitions |= extract_foreign_lines(
                texts, scan, rows[indices], load_identifier(model), targets
            )
        move_foreign_lines(batch, dict(sorted(partitions.items())))


def assign_labels(identified: IdentifiedTexts, min_score: float, min_words: int) -> Decision:
    """Give each text its most probable label. No text fails.

    Args:
        identified: Texts that were identified without a prior.
        min_score: A text with a lower probability is unconfirmed, and gets `und_<Script>`.
        min_words: A shorter text needs `MIN_SHORT_TEXT_SCORE` too, and otherwise gets `und`.
    """
    predictions = identified.predictions
    labels, label_indices = predictions.get_best_labels()
    unknown_index = labels.index(UNKNOWN)  # the labels `und_<Script>` follow it
    scores = predictions.scores[:, 0].astype(float).round(SCORE_DECIMALS)
    short_mask = mask_short_texts(identified, min_words)
    limits = np.maximum(min_score, short_mask * MIN_SHORT_TEXT_SCORE)
    identified_mask = (label_indices < unknown_index) & (scores >= limits)
    unknown_indices = unknown_index + predictions.scripts.astype(int) * ~short_mask
    label_indices = np.where(identified_mask, label_indices, unknown_indices)
    unconfirmed_mask, failed_mask = ~identified_mask & ~short_mask, np.zeros_like(short_mask)
    return Decision(labels, label_indices, scores, identified_mask, unconfirmed_mask, failed_mask)


@lru_cache(2048)
def _build_targets(profiles: tuple[Profile, ...], model: str) -> LanguageTargets:
    identifier = load_identifier(model)
    return LanguageTargets(profiles, identifier.supported_labels, identifier.thin_labels)
