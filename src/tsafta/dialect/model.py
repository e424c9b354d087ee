"""The dialect classifier: a linear model over hashed character n-grams, additive over words.

A word's evidence for a label is the sum of the weights of its n-grams, plus a fixed weight if it is
a marker. The logits of any span of a page are therefore a scaled sum over its words.
"""

import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from tsafta.dialect.words import Words, count_informative_words, detect_scripts
from tsafta.errors import UsageError, build_format_error
from tsafta.native.dtypes import Array, BoolArray, FloatArray, OffsetArray
from tsafta.native.kernel import compile_kernel, to_unsigned
from tsafta.native.primitives import prefetch_row
from tsafta.text.characters import load_character_table
from tsafta.text.ngrams import FEATURE_SLOT_COUNT, extract_features

FORMAT_VERSION = 1
OTHER_LABEL = "und"  # every model has this label, for all languages without their own
LINEAR_FILE = "linear.npz"  # in the directory of a model that also has a transformer
QUANTIZATION_STEP = 1 / 32  # weights are stored as int8
SIMD_WIDTH = 16  # rows of weights are padded to a multiple of this
PREFETCH_DISTANCE = 16  # features
MARKER_WEIGHT = 3.0
FOREIGN_SCRIPT_WEIGHT = 6.0
EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class DialectModel:
    """The parameters of the classifier.

    Attributes:
        labels: The varieties, the standard languages and `OTHER_LABEL`.
        scripts: For each label, the scripts of its examples, separated by spaces.
        vocabulary: For each label, its most frequent words, separated by spaces.
        feature_ids: The hashed features that have weights, in ascending order.
        weights: [feature, label], in units of `QUANTIZATION_STEP`.
        biases: [label].
    """

    labels: tuple[str, ...]
    scripts: tuple[str, ...]
    vocabulary: tuple[str, ...]
    feature_ids: Array
    weights: Array
    biases: FloatArray

    def compute_evidence(self, forms: pa.LargeStringArray, votes: FloatArray) -> FloatArray:
        """Return the evidence as [form, label]. `votes` is from `compute_marker_votes`."""
        sums, start = np.zeros((len(forms), self._padded_weights.shape[1]), np.int32), 0
        for features, offsets in extract_features(forms):
            _sum_weights(self._padded_weights, self._feature_rows, features, offsets, sums[start:])
            start += len(offsets) - 1
        fixed_evidence, is_foreign = compute_fixed_evidence(forms, votes, self.labels, self.scripts)
        sums[is_foreign] = 0
        return sums[:, : len(self.labels)].astype(np.float32) * QUANTIZATION_STEP + fixed_evidence

    def compute_log_odds(
        self, words: Words, evidence: FloatArray, offsets: OffsetArray
    ) -> FloatArray:
        """Return the one-versus-rest log odds of the spans that `offsets` delimit, by label."""
        scales = compute_length_scales(count_informative_words(words, offsets))
        logits = sum_rows(evidence, words.ids, offsets) * scales[:, None] + self.biases
        odds = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=np.float64) + EPSILON
        return np.log(odds) - np.log(odds.sum(axis=1, keepdims=True) - odds + EPSILON)

    def get_vocabulary(self, label: str) -> list[str]:
        """Return the most frequent forms of `label`, in descending order of frequency."""
        return self.vocabulary[self.labels.index(label)].split()

    def save(self, file: IO[bytes]) -> None:
        """Write the model in the format that `load_model` reads."""
        np.savez_compressed(
            file,
            allow_pickle=False,
            task="dialect",
            format=FORMAT_VERSION,
            labels=self.labels,
            scripts=self.scripts,
            vocabulary=np.frombuffer("\n".join(self.vocabulary).encode(), np.uint8),
            known=np.packbits(self._feature_rows),
            weights=self.weights,
            biases=self.biases,
        )

    @cached_property
    def _feature_rows(self) -> Array:
        """Each feature's row in `_padded_weights`. Features without weights have the zero row 0."""
        rows = np.zeros(FEATURE_SLOT_COUNT, np.int32)
        rows[self.feature_ids] = np.arange(1, len(self.feature_ids) + 1)
        return rows

    @cached_property
    def _padded_weights(self) -> Array:
        return np.pad(self.weights, ((1, 0), (0, -len(self.labels) % SIMD_WIDTH)))


def load_model(name: str | None) -> DialectModel:
    """Load a file or directory that `train dialect` wrote, or for None the built-in model.

    Raises:
        UsageError: `name` cannot be read, is not a dialect model, or has a newer format.
    """
    path = Path(name or str(files("tsafta.dialect") / "model.npz"))
    path = path / LINEAR_FILE if path.is_dir() else path
    try:
        return _read_model(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise UsageError(f"Cannot read the dialect model {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError):
        raise UsageError(f"{path} is not a model from `tsafta train dialect`.") from None


@lru_cache(2)
def _read_model(path: Path, _modification_time: int) -> DialectModel:
    with zipfile.ZipFile(path) as archive:

        def read_array(name: str) -> Array:
            return np.lib.format.read_array(archive.open(f"{name}.npy"))

        if (task := read_array("task")) != "dialect":
            raise UsageError(f"{path} is a {task} model, not a dialect model.")
        if (version := int(read_array("format"))) > FORMAT_VERSION:
            raise build_format_error(f"The dialect model {path}", version, FORMAT_VERSION)
        return DialectModel(
            labels=tuple(read_array("labels").tolist()),
            scripts=tuple(read_array("scripts").tolist()),
            vocabulary=tuple(read_array("vocabulary").tobytes().decode().split("\n")),
            feature_ids=np.flatnonzero(np.unpackbits(read_array("known"))),
            weights=read_array("weights"),
            biases=read_array("biases"),
        )


def compute_fixed_evidence(
    forms: pa.LargeStringArray, votes: FloatArray, labels: tuple[str, ...], scripts: tuple[str, ...]
) -> tuple[FloatArray, BoolArray]:
    """Return the evidence that is not trained, and a mask of the forms in a script of no label."""
    evidence = MARKER_WEIGHT * votes
    other_index = labels.index(OTHER_LABEL)
    used_scripts = " ".join(scripts[:other_index] + scripts[other_index + 1 :]).split()
    is_unused_script = ~np.isin(load_character_table().script_names, used_scripts)
    is_unused_script[0] = False  # forms without letters
    is_foreign = is_unused_script[detect_scripts(forms)]
    evidence[is_foreign, other_index] = FOREIGN_SCRIPT_WEIGHT
    return evidence, is_foreign


def compute_length_scales(word_counts: Array) -> FloatArray:
    """Return the factor for each span's summed evidence, which corrects for correlated words."""
    return (1 / np.sqrt(word_counts + 1)).astype(np.float32)


def sum_rows(table: FloatArray, rows: Array, offsets: OffsetArray) -> FloatArray:
    """Return `table[rows[start:end]].sum(axis=0)` for each range of `offsets`."""
    sums = np.zeros((len(offsets) - 1, table.shape[1]), np.float32)
    _sum_rows(table, rows, offsets, sums)
    return sums


@compile_kernel
def _sum_weights(
    weights: Array, feature_rows: Array, features: Array, offsets: OffsetArray, sums: Array
) -> None:
    """An embedding bag with prefetching. It overwrites `features` with their rows."""
    for index in range(len(features)):
        features[index] = feature_rows[to_unsigned(features[index])]
    for word in range(len(offsets) - 1):
        for index in range(offsets[word], offsets[word + 1]):
            prefetch_row(weights, features[min(index + PREFETCH_DISTANCE, len(features) - 1)], 0)
            row = to_unsigned(features[to_unsigned(index)])
            for block_start in range(0, weights.shape[1], SIMD_WIDTH):
                for lane in range(SIMD_WIDTH):
                    column = to_unsigned(block_start + lane)
                    sums[word, column] += weights[row, column]


@compile_kernel
def _sum_rows(table: FloatArray, rows: Array, offsets: OffsetArray, sums: FloatArray) -> None:
    """A segmented sum of gathered rows."""
    for span in range(len(sums)):
        for index in range(offsets[span], offsets[span + 1]):
            row = to_unsigned(rows[to_unsigned(index)])
            for column in range(table.shape[1]):
                sums[span, column] += table[row, column]
