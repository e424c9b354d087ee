"""The identifier for tsafta's own models.

The primary tables, which are narrow and fast, rank every span. A span that fits none of their
languages well is ranked again, together with the secondary table of its script. The second
ranking replaces a core language only by a margin.
"""

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa

from tsafta.langid.features import get_script_group
from tsafta.langid.model import Model
from tsafta.langid.prediction import NO_PRIOR, Predictions, Prior, get_language_code, mask_labels
from tsafta.langid.ranker import Ranker
from tsafta.langid.ranking import Ranking
from tsafta.langid.sampling import Spans
from tsafta.langid.table import PRIOR_COST, WORD_COUNT
from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.text.tokenizer import Scan

MIN_TRAINING_WORDS = 50  # a label with fewer is not listed as supported
PRIMARY_CACHE_CAPACITY, PRIMARY_SAMPLE_SIZES = 1 << 18, (80, 400)  # words
SECONDARY_CACHE_CAPACITY, SECONDARY_SAMPLE_SIZES = 1 << 14, (128,)
# The primary result is final if its fit is at least MIN_FINAL_FIT + FIT_MARGIN / sqrt(words).
MIN_FINAL_FIT, FIT_MARGIN = 4, 8
# Among so many secondary labels, one often leads by chance on a short or code-switched text. A core
# language with at least MIN_RETAINED_FIT is replaced only if it trails by MIN_OVERRIDE_GAP nats.
MIN_RETAINED_FIT, MIN_OVERRIDE_GAP = 2, 4
PROSE_FIT = 9  # the typical fit of running text, in nats per word


class BuiltInIdentifier:
    """An `Identifier` over a `Model`. It is thread-safe."""

    def __init__(self, model: Model) -> None:
        self._model = model
        word_counts: Counter[str] = Counter()
        for tables in model.tables.values():
            for table in tables:
                for label, count in zip(table.labels, table.constants[WORD_COUNT].tolist()):  # noqa: B905
                    word_counts[label] += count
        self.labels = tuple(sorted(word_counts))
        self.supported_labels = tuple(
            label for label in self.labels if word_counts[label] >= MIN_TRAINING_WORDS
        )
        self.thin_labels = model.thin_labels
        primary_tables = {script: tables[:1] for script, tables in model.tables.items()}
        self._primary_ranker = Ranker(
            primary_tables,
            self.labels,
            self.thin_labels,
            PRIMARY_CACHE_CAPACITY,
            PRIMARY_SAMPLE_SIZES,
        )
        core_labels = {
            label
            for primary_table, *_ in model.tables.values()
            for column, label in enumerate(primary_table.labels)
            if primary_table.constants[PRIOR_COST, column] == 0
        }
        self._core_mask = np.array([label in core_labels for label in self.labels])
        self._secondary_codes = {
            get_script_group(script): {
                get_language_code(label) for table in tables[1:] for label in table.labels
            }
            for script, tables in model.tables.items()
            if len(tables) > 1
        }

    @cached_property
    def _secondary_ranker(self) -> Ranker:
        return Ranker(
            self._model.tables,
            self.labels,
            self.thin_labels,
            SECONDARY_CACHE_CAPACITY,
            SECONDARY_SAMPLE_SIZES,
        )

    def predict_languages(
        self, texts: pa.LargeStringArray, scan: Scan, spans: Spans, prior: Prior = NO_PRIOR
    ) -> Predictions:
        """See `Identifier.predict_languages`."""
        ranking = self._primary_ranker.rank_spans(texts, scan, spans, prior)
        rows = np.flatnonzero(self._needs_secondary_table(ranking, prior))
        if len(rows):
            revised = self._secondary_ranker.rank_spans(
                texts, scan, spans.select_spans(rows), prior
            )
            # A word's gap grows with the number of columns, which lowers the fit of the same text.
            is_confirmed = revised.languages[:, 0] == ranking.languages[rows, 0]
            np.maximum(revised.fits, ranking.fits[rows], out=revised.fits, where=is_confirmed)
            is_accepted = is_confirmed | self._mask_overrides(
                ranking.languages[rows, 0], ranking.fits[rows], revised, prior
            )
            for values, revised_values in zip(ranking, revised, strict=True):
                values[rows[is_accepted]] = revised_values[is_accepted]
        return self._build_predictions(ranking)

    def _needs_secondary_table(self, ranking: Ranking, prior: Prior) -> BoolArray:
        expected_scripts = [
            script for script, codes in self._secondary_codes.items() if codes & prior.codes
        ]
        has_expected_column = np.isin(ranking.scripts, expected_scripts)
        is_unexpected = ~mask_labels(self.labels, prior.codes)[ranking.languages[:, 0]]
        if prior.is_primary_only:  # the caller asks only whether a span is in an expected language
            return has_expected_column & is_unexpected
        has_secondary_table = np.isin(ranking.scripts, list(self._secondary_codes))
        # An expected language wins close cases anyway, so it needs no margin.
        margins = is_unexpected * FIT_MARGIN / np.sqrt(np.maximum(ranking.weights, 1))
        return has_expected_column | has_secondary_table & (ranking.fits < MIN_FINAL_FIT + margins)

    def _mask_overrides(
        self, primary_languages: Array, primary_fits: FloatArray, revised: Ranking, prior: Prior
    ) -> BoolArray:
        """Return the spans where `revised` may replace the best language of the primary ranking."""
        is_primary = revised.languages == primary_languages[:, None]
        # For a language outside `revised.languages`, the last rank's gap is a lower bound.
        gaps = np.where(is_primary, revised.gaps, revised.gaps[:, -1:]).min(axis=1)
        is_expected = mask_labels(self.labels, prior.codes)[revised.languages]
        return (
            ~self._core_mask[primary_languages]
            | (primary_fits < MIN_RETAINED_FIT)
            | (gaps >= MIN_OVERRIDE_GAP)
            | (is_expected & ~is_primary).any(axis=1)
        )

    def _build_predictions(self, ranking: Ranking) -> Predictions:
        # The words of a text are correlated, so the temperature grows with the root of their count.
        root_count = np.sqrt(np.maximum(ranking.weights, 1))
        temperature = 0.7 + 0.9 * root_count[:, None]
        known_probability = (1 + np.tanh(ranking.fits * root_count / 4)) / 2
        odds = np.exp(-ranking.gaps / temperature)
        return Predictions(
            labels=self.labels,
            languages=ranking.languages,
            scores=odds * (known_probability / sum(odds.T))[:, None],
            known_probability=known_probability,
            fit=(ranking.fits / PROSE_FIT).clip(0, 1),
            word_counts=ranking.word_counts,
            scripts=ranking.scripts,
        )
