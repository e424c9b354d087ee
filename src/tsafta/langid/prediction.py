"""The interface of language identifiers: `Prior` in, `Predictions` out."""

from functools import lru_cache, reduce
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from tsafta.langid.sampling import Spans
from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import Scan

TOP_K = 3  # the number of languages in a prediction
UNKNOWN = "und"
MIN_KNOWN_PROBABILITY = 0.5
# A text with fewer than `MIN_WORD_COUNT` words gets a label only with `MIN_SHORT_TEXT_SCORE`.
MIN_WORD_COUNT = 3
MIN_SHORT_TEXT_SCORE = 0.8


class Prior(NamedTuple):
    """The languages that the user expects. They win where the scores are close.

    Attributes:
        codes: The ISO 639-3 codes of the expected languages.
        companions: The codes of languages that their speakers code-switch with.
        allowance: How far an expected language may trail another and win, in nats per word.
        is_primary_only: Whether an identifier may skip the rare languages that are not expected.
    """

    codes: frozenset[str] = frozenset()
    companions: frozenset[str] = frozenset()
    allowance: float = 0.15
    is_primary_only: bool = False


NO_PRIOR = Prior()


class Predictions(NamedTuple):
    """The result of an identifier, with one row for each span.

    Attributes:
        labels: The labels that `languages` refers to.
        languages: [row, rank]: indices into `labels`, the most probable first.
        scores: [row, rank]: their probabilities.
        known_probability: The probability that the span is in any supported language.
        fit: From 0 to 1, how well the span fits the model of the most probable language. It is
            NaN for external backends.
        word_counts: An estimate of the number of words, without numbers and links.
        scripts: The main script group, or 0 for a span without letters.
    """

    labels: tuple[str, ...]
    languages: Array
    scores: FloatArray
    known_probability: FloatArray
    fit: FloatArray
    word_counts: Array
    scripts: Array

    def sum_probabilities(self, label_mask: BoolArray | list[bool]) -> FloatArray:
        """Return, for each row, the total probability of the `labels` in `label_mask`."""
        selected_scores = self.scores * np.asarray(label_mask, bool)[self.languages]
        return reduce(np.add, selected_scores.T)  # `sum(axis=1)` is slow on so short an axis

    def get_best_labels(self) -> tuple[list[str], Array]:
        """Return each row's best label, dictionary-encoded.

        Returns:
            The dictionary, which is `labels`, `und`, and `und_<Script>` for each script; and each
            row's index into it. An unreliable prediction gets one of the `und` labels.
        """
        script_names = load_character_table().script_names
        labels = [*self.labels, UNKNOWN, *(f"{UNKNOWN}_{name}" for name in script_names[1:])]
        unknown_index = len(self.labels)
        indices = np.where(
            self.known_probability < MIN_KNOWN_PROBABILITY,
            unknown_index + self.scripts.astype(int),
            self.languages[:, 0],
        )
        is_short = self.word_counts < MIN_WORD_COUNT
        indices[is_short & (self.scores[:, 0] < MIN_SHORT_TEXT_SCORE)] = unknown_index
        return labels, indices


class Identifier(Protocol):
    """A language identifier."""

    @property
    def supported_labels(self) -> tuple[str, ...]:
        """Labels such as `hau_Latn`, or `hau` if the identifier does not distinguish scripts."""

    @property
    def thin_labels(self) -> frozenset[str]:
        """The labels that were trained on too little running text to be relied on."""

    def predict_languages(
        self, texts: pa.LargeStringArray, scan: Scan, spans: Spans, prior: Prior = NO_PRIOR
    ) -> Predictions:
        """Identify the language of each span.

        Args:
            texts: A column of texts.
            scan: The result of `scan_texts(texts)`.
            spans: Ranges of the words in `scan`. `get_text_spans` returns one for each text.
            prior: The expected languages.
        """


def get_language_code(label: str) -> str:
    """Return a label without its script: `hau` for `hau_Latn`."""
    return label.partition("_")[0]


@lru_cache(256)
def mask_labels(labels: tuple[str, ...], codes: frozenset[str]) -> BoolArray:
    """Return a cached, read-only mask of the `labels` whose language is in `codes`."""
    mask = np.array([get_language_code(label) in codes for label in labels], bool)
    mask.flags.writeable = False
    return mask
