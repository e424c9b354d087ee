"""The adapter for external backends, which take whole strings and have their own label sets."""

import re
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices
from tsafta.arrow.strings import from_buffers, get_buffers
from tsafta.errors import build_missing_extra_error
from tsafta.langid.features import get_script_group
from tsafta.langid.prediction import NO_PRIOR, TOP_K, UNKNOWN, Predictions, Prior, get_language_code
from tsafta.langid.sampling import Spans, sample_words
from tsafta.languages import codes
from tsafta.native.dtypes import Array, FloatArray, IndexArray
from tsafta.text.characters import load_character_table
from tsafta.text.tokenizer import Scan

EXPECTED_PRIOR_ODDS = 10  # of an expected language against any other
SCRIPT_SAMPLE_SIZE = 32  # the number of words that vote on a span's script
SCRIPT_BITS = 8
NO_LINGUISTIC_CONTENT = "zxx"


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or raise a `UsageError` that says how to install `extra`."""
    try:
        return import_module(module)
    except ImportError:
        raise build_missing_extra_error(extra, "This language model") from None


class ExternalIdentifier:
    """An `Identifier` over a backend. A subclass implements `predict_top_k`."""

    thin_labels: frozenset[str] = frozenset()

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = [normalize_label(label) for label in labels]
        self._codes = np.array([get_language_code(label) for label in self._labels])
        self.supported_labels = tuple(
            label for label in self._labels if get_language_code(label) != UNKNOWN
        )

    def predict_top_k(self, texts: pa.LargeStringArray, k: int) -> tuple[IndexArray, FloatArray]:
        """Return the indices and probabilities of the `k` most probable labels, as [text, rank]."""
        raise NotImplementedError

    def predict_languages(
        self, texts: pa.LargeStringArray, scan: Scan, spans: Spans, prior: Prior = NO_PRIOR
    ) -> Predictions:
        """See `Identifier.predict_languages`."""
        label_indices, scores = self.predict_top_k(_extract_span_texts(texts, scan, spans), TOP_K)
        scripts, word_counts = _detect_span_scripts(texts, scan, spans)
        scores *= (self._codes != UNKNOWN)[label_indices] * (scripts > 0)[:, None]
        # The floor of 0.5 keeps the backend's best label, however low its probability is.
        known_probability = (scores[:, 0] > 0) * np.maximum(sum(scores.T), 0.5)

        is_expected = np.isin(self._codes, list(prior.codes))[label_indices]
        increments = scores * is_expected * (EXPECTED_PRIOR_ODDS - 1)
        scores = (scores + increments) / (1 + increments.sum(axis=1, keepdims=True))
        order = np.argsort(-scores, axis=1, kind="stable")
        label_indices = np.take_along_axis(label_indices, order, 1)

        # Each distinct pair of a backend label and a script becomes one output label.
        pairs, pair_indices = np.unique(
            label_indices << SCRIPT_BITS | scripts[:, None], return_inverse=True
        )
        unpacked_pairs = (divmod(pair, 1 << SCRIPT_BITS) for pair in pairs.tolist())
        return Predictions(
            labels=tuple(
                _add_script(self._labels[index], group) for index, group in unpacked_pairs
            ),
            languages=pair_indices.reshape(label_indices.shape),
            scores=np.take_along_axis(scores, order, 1),
            known_probability=known_probability,
            fit=np.full(len(scores), np.nan),
            word_counts=word_counts,
            scripts=scripts,
        )


def normalize_label(label: str) -> str:
    """Convert a label such as `ha` or `zh-Hant` to the code that `--lang` resolves it to.

    A valid script suffix is kept. The labels for text in no language become `und`.
    """
    name, _, script = label.replace("-", "_").partition("_")
    if name in (UNKNOWN, NO_LINGUISTIC_CONTENT):
        return UNKNOWN
    code = codes.find_code(name if re.fullmatch("[a-z]{2,3}", name) else label) or name
    is_script = script in load_character_table().script_names or script in codes.COMPOUND_SCRIPTS
    return f"{code}_{script}" if is_script else code


@cache
def _add_script(label: str, script_group: int) -> str:
    """Append the text's script to a label that has none. Japanese gets `Jpan`, not `Hani`."""
    if "_" in label:
        return label
    scripts = codes.get_profile_defaults(label)["scripts"]
    compounds = [script for script in scripts if script in codes.COMPOUND_SCRIPTS]
    if len(compounds) == 1 and get_script_group(compounds[0]) == script_group:
        return f"{label}_{compounds[0]}"
    return f"{label}_{load_character_table().script_names[script_group]}"


def _extract_span_texts(
    texts: pa.LargeStringArray, scan: Scan, spans: Spans
) -> pa.LargeStringArray:
    """Return each span up to the next word. A text's first and last span extend to its ends."""
    data, offsets = get_buffers(texts)
    text_starts, text_ends = offsets[spans.rows], offsets[spans.rows + 1]
    word_starts = np.append(scan.word_starts, 0)
    is_first = spans.starts == scan.word_offsets[spans.rows]
    is_last = spans.ends == scan.word_offsets[spans.rows + 1]
    starts = np.where(is_first, text_starts, text_starts + word_starts[spans.starts])
    ends = np.where(is_last, text_ends, text_starts + word_starts[spans.ends])
    view = data.data
    slices = [view[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    span_offsets = np.append(0, np.maximum(ends - starts, 0).cumsum())
    return from_buffers(np.frombuffer(b"".join(slices), np.uint8), span_offsets)


def _detect_span_scripts(
    texts: pa.LargeStringArray, scan: Scan, spans: Spans
) -> tuple[Array, Array]:
    """Return each span's majority script group, and an estimate of its number of prose words."""
    lengths = spans.ends - spans.starts
    sample_sizes = np.minimum(lengths, SCRIPT_SAMPLE_SIZE)
    words = sample_words(texts, scan, spans, sample_sizes)
    groups = np.array([get_script_group(name) for name in load_character_table().script_names])
    word_groups = groups[scan.word_scripts[words.word_indices]]
    # Column 0 is always group 0, which is for numbers and gets no votes.
    present_groups, columns = np.unique(np.append(0, word_groups), return_inverse=True)
    width = len(present_groups)
    cells = get_row_indices(words.offsets) * width + columns[1:]
    votes = np.bincount(cells, minlength=len(lengths) * width).reshape(-1, width)
    votes[:, 0] = 0
    word_counts = votes.sum(axis=1) * lengths // np.maximum(sample_sizes, 1)
    return present_groups[votes.argmax(axis=1)], word_counts
