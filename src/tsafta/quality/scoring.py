"""Quality score: how closely a text resembles prose, from language-independent signals.

The model is a logistic regression with non-negative weights, so every signal can only lower the
score and a low score can be explained. `scripts/train_quality_model.py` writes the weights and the
stop words to `data/`.
"""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets, get_row_indices
from tsafta.arrow.strings import from_buffers, get_buffers, to_large_string
from tsafta.languages.word_lists import load_built_in_terms
from tsafta.native.dtypes import Array
from tsafta.quality.layout import count_layout_features
from tsafta.quality.repetition import COMMON_SLOTS, count_repetitions
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan, scan_texts

Counts = dict[str, Array]

# The model's features, each with the description that `explain_low_scores` gives.
SIGNALS = {
    "stuffed_words": "the same few words again and again",
    "repeated_pairs": "repeated pairs of words",
    "repeated_phrases": "repeated phrases",
    "bare_words": "long runs without small common words",
    "fragment_words": "fragments instead of sentences",
    "run_on_words": "few sentence ends",
    "items": "menu items",
    "terms": "terms parted by commas",
    "dashes": "many dashes",
    "bars": "many bars and bullets",
    "ellipses": "snippets that break off",
    "signs": "many signs",
    "joins": "web addresses",
    "names": "many capitals in mid-sentence",
    "script_changes": "changes of script",
}
# Additive smoothing of the word count, so that one dash in a short sentence is not a high rate.
PRIOR_WORDS = 10
PASSAGE_WORDS = 80


def count_features(texts: pa.LargeStringArray, scan: Scan, common_word_table: Array) -> Counts:
    """Return the repetition and layout counts of each text, by feature name."""
    counts, repeated_lines = count_repetitions(scan, common_word_table)
    counts |= count_layout_features(texts, scan, repeated_lines)
    return counts | {"fragment_words": counts["words"] - counts["prose_words"]}


@lru_cache(maxsize=4)
def build_common_word_table(folding: Folding, extra_words: tuple[str, ...] = ()) -> Array:
    """Build the hash table of the stop words of all languages, plus `extra_words`."""
    words = " ".join(
        [*load_built_in_terms("data/common_words.txt", "tsafta.quality"), *extra_words]
    )
    table = np.zeros(COMMON_SLOTS, bool)
    table[scan_texts(to_large_string([words]), folding).word_hashes % COMMON_SLOTS] = True
    return table


def compute_signals(counts: Counts) -> Array:
    """Return the model's input, indexed by [signal, text]: the square root of each rate.

    The square root gives the first occurrence of a feature more weight than the tenth.
    """
    rates = np.array([counts[name] for name in SIGNALS], np.float32)
    rates /= (counts["words"] + PRIOR_WORDS).astype(np.float32)
    return np.sqrt(rates, out=rates)


def compute_quality_scores(counts: Counts) -> Array:
    """Return the score of each text, from 0 (low quality) to 1 (clean prose)."""
    logits = np.full(len(counts["words"]), load_model()["bias"], np.float32)
    # A matrix product would make the rounding depend on a row's position in its batch.
    for name, values in zip(SIGNALS, compute_signals(counts), strict=True):
        logits += values * load_model()["weights"][name]
    return np.round(1 / (1 + np.exp(logits.astype(np.float64))), 4)


def score_best_passages(
    texts: pa.LargeStringArray, scan: Scan, rows: Array, folding: Folding, common_word_table: Array
) -> Array:
    """Return, for each of `rows`, the highest score of a passage of `PASSAGE_WORDS` words.

    The result is 0 for a text with fewer than two passages.
    """
    best_scores = np.zeros(len(rows))
    passage_counts = scan.word_counts[rows] // PASSAGE_WORDS
    if len(long_rows := np.flatnonzero(passage_counts >= 2)):
        passage_offsets = compute_offsets(passage_counts[long_rows])
        passage_rows = get_row_indices(passage_offsets)
        first_word = (np.arange(len(passage_rows)) - passage_offsets[passage_rows]) * PASSAGE_WORDS
        starts = scan.word_starts[scan.word_offsets[rows[long_rows]][passage_rows] + first_word]
        data, offsets = get_buffers(texts.take(rows[long_rows]))
        passages = from_buffers(
            data, np.append(offsets[passage_rows] + starts * (first_word > 0), offsets[-1])
        )
        scores = compute_quality_scores(
            count_features(passages, scan_texts(passages, folding), common_word_table)
        )
        best_scores[long_rows] = np.maximum.reduceat(scores, passage_offsets[:-1])
    return best_scores


def explain_low_scores(counts: Counts, rows: Array) -> list[str]:
    """Describe, for each of `rows`, the two signals that most exceed those of good pages."""
    weights, good_page_means = (
        [load_model()[part][name] for name in SIGNALS] for part in ("weights", "usual")
    )
    excess = (
        compute_signals({name: values[rows] for name, values in counts.items()}).T - good_page_means
    ) * weights
    descriptions = list(SIGNALS.values())
    return [
        f"{descriptions[first]}; {descriptions[second]}"
        for first, second in np.argsort(-excess)[:, :2].tolist()
    ]


@cache
def load_model() -> dict[str, Any]:
    """Load the bias, the weights and the mean signals of good pages (key "usual")."""
    return json.loads((files("tsafta.quality") / "data/quality.json").read_bytes())
