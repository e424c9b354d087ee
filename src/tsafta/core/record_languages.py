"""`RecordLanguages`: the profile of each record, from the label that `language` gave it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from tsafta.arrow.ragged import compute_offsets, splice_rows
from tsafta.core.batch import Batch
from tsafta.core.text_column import TextColumn
from tsafta.languages.profile import Profile, find_label_profile, find_shared_folding
from tsafta.native.dtypes import IndexArray
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import Scan, scan_texts

LABEL_FIELD = "language"
UNKNOWN_LABEL = "und"

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class RecordLanguages:
    """Maps labels to profiles.

    Attributes:
        targets: The target languages. There are none under `--lang auto`.
        user_profile: The `[profile]` section of the user's settings.
    """

    targets: tuple[Profile, ...]
    user_profile: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @cached_property
    def shared_folding(self) -> Folding:
        """The folding that is correct for a record of any target language."""
        return find_shared_folding(self.targets)

    @cached_property
    def has_one_folding(self) -> bool:
        """Whether `shared_folding` includes the whole folding of every record's language."""
        shared_pairs = set(self.shared_folding)
        return bool(self.targets) and all(shared_pairs >= set(p.folding) for p in self.targets)

    def get_profiles(self, label: str) -> tuple[Profile, ...]:
        """Return the profiles that apply to `label`: all targets if it is not one of them."""
        code = label.partition("_")[0]
        if self.targets:
            return tuple(p for p in self.targets if p.code == code) or self.targets
        return () if code == UNKNOWN_LABEL else (find_label_profile(label, self.user_profile),)

    def get_folding(self, label: str) -> Folding:
        """Return the folding for a record with `label`."""
        own_folding = find_shared_folding(self.get_profiles(label))
        return self.shared_folding if set(own_folding) <= set(self.shared_folding) else own_folding

    def hash_words(self, column: TextColumn, batch: Batch, rows: IndexArray) -> Scan:
        """Scan `column`, which holds the `rows` of `batch`, with each record's own folding.

        Returns:
            A scan in which only `keys`, `word_hashes` and `word_offsets` are valid.
        """
        scan = column.scan(self.shared_folding)
        if self.has_one_folding:
            return scan
        for folding, indices in group_rows(get_labels(batch).take(rows), self.get_folding).items():
            if folding != self.shared_folding:
                scan = _replace_hashes(
                    scan, indices, scan_texts(column.take_rows(indices), folding)
                )
        return scan


def get_labels(batch: Batch) -> pa.Array:
    """Return each record's label, which is `und` if `language` has not run."""
    if annotation := batch.annotations.get(LABEL_FIELD):
        return annotation.values.cast(pa.string()).fill_null(UNKNOWN_LABEL)
    return pa.repeat(UNKNOWN_LABEL, len(batch))


def group_rows(labels: pa.Array, get_key: Callable[[str], Key]) -> dict[Key, IndexArray]:
    """Return the ascending indices of `labels` by key. `get_key` runs once per distinct label."""
    encoded = labels.dictionary_encode()
    key_indices: defaultdict[Key, int] = defaultdict(lambda: len(key_indices))
    by_label = [key_indices[get_key(label)] for label in encoded.dictionary.to_pylist()]
    by_row = np.array(by_label, np.int64)[encoded.indices.to_numpy()]
    groups = np.split(np.argsort(by_row, kind="stable"), np.cumsum(np.bincount(by_row)))
    return dict(zip(key_indices, groups[:-1], strict=True))


def _replace_hashes(scan: Scan, rows: IndexArray, new: Scan) -> Scan:
    keys, word_counts = scan.keys.copy(), scan.word_counts.copy()
    keys[rows], word_counts[rows] = new.keys, new.word_counts
    hashes = splice_rows(
        scan.word_hashes, scan.word_offsets, rows, new.word_hashes, new.word_offsets
    )
    return scan._replace(keys=keys, word_hashes=hashes, word_offsets=compute_offsets(word_counts))
