"""Linear text classifier over hashed words and character n-grams, for any set of labels.

Training (`fit_classifier`) needs scikit-learn; prediction needs only NumPy.
"""

import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import get_row_indices
from tsafta.errors import build_format_error
from tsafta.native.dtypes import Array
from tsafta.text.ngrams import FEATURE_SLOT_COUNT, extract_features

FORMAT = 1


@dataclass(frozen=True)
class Classifier:
    """A multinomial logistic regression model. The field names are the keys of its .npz file."""

    task: str  # identifies the kind of model, such as "toxicity"
    labels: tuple[str, ...]
    slots: Array  # the hash slots of the model's features
    scales: Array  # the importance of each feature
    weights: Array  # [label, feature]
    biases: Array  # by label

    def predict_probabilities(self, texts: pa.LargeStringArray) -> Array:
        """Return the probabilities, indexed by [text, label]."""
        return np.concatenate(
            [
                np.zeros((0, len(self.labels))),
                *(self.predict_from_features(*chunk) for chunk in extract_features(texts)),
            ]
        )

    def predict_from_features(self, features: Array, offsets: Array) -> Array:
        """Return the probabilities for a chunk of `extract_features`, by [text, label]."""
        rows, indices = get_row_indices(offsets), self._index_by_slot[features]
        rows, indices, row_count = rows[indices >= 0], indices[indices >= 0], len(offsets) - 1
        values = compute_feature_values(self.scales[indices], rows, row_count)
        sums = [np.bincount(rows, values * weights[indices], row_count) for weights in self.weights]
        logits = np.column_stack(sums) + self.biases
        exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
        return exponentials / exponentials.sum(axis=1, keepdims=True)

    def save(self, file: IO[bytes]) -> None:
        """Write the model to `file` in .npz format."""
        arrays = {name: np.asarray(getattr(self, name)) for name in self.__dataclass_fields__}
        np.savez_compressed(file, allow_pickle=False, format=FORMAT, **arrays)

    @classmethod
    def load(cls, file: IO[bytes], task: str) -> "Classifier":
        """Read a model that `save` wrote.

        Raises:
            ValueError: `file` is not a model for `task` in the current format.
        """
        try:
            with zipfile.ZipFile(file) as archive:
                stored = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                }
            version, stored_task = int(stored["format"]), str(stored.get("task"))
            if version == FORMAT and stored_task == task:
                arrays = (stored[name] for name in ("slots", "scales", "weights", "biases"))
                return cls(task, tuple(stored["labels"].tolist()), *arrays)
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
            raise ValueError(f"it is not a model from `tsafta train {task}`") from None
        if version > FORMAT:
            raise build_format_error("it", version, FORMAT)
        if stored_task != task:
            raise ValueError(f"it is a {stored_task} model, not a {task} model")
        raise ValueError(f"it has format {version}, and this tsafta reads {FORMAT}: train it again")

    @cached_property
    def _index_by_slot(self) -> Array:
        indices = np.full(FEATURE_SLOT_COUNT, -1, np.int32)
        indices[self.slots] = np.arange(len(self.slots))
        return indices


def compute_feature_values(scales: Array, rows: Array, row_count: int) -> Array:
    """Divide by the square root of each row's L2 norm, so that longer texts get larger logits."""
    norms = np.sqrt(np.bincount(rows, scales**2, row_count))
    return scales / np.sqrt(norms)[rows]
