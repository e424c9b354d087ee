"""Finding the label of each record.

An id alone can name the wrong record: an input may repeat an id, and a default id moves to another
record when a line is inserted. A label that has a text or a checksum therefore has to match too.
"""

import re
import unicodedata
from collections import defaultdict
from typing import Any
from zlib import crc32

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.native.dtypes import IndexArray
from tsafta.provenance.urls import get_record_urls, split_urls
from tsafta.spam.sites import find_sites
from tsafta.steps.clean.privacy import Privacy

NO_LABEL = -1
SHINGLE_LENGTH = 6  # in characters
# The review shows a text after its edits, so not all of its shingles occur in the input.
MIN_SHINGLE_OVERLAP = 0.7

_NON_ALPHANUMERIC = re.compile(r"[\W_]+")


def match_ids(
    labels: pa.Table, batch: Batch, rows: IndexArray, ids: pa.Array, privacy: Privacy
) -> IndexArray:
    """Return the index in `labels` of the last label that matches each of `rows`, or `NO_LABEL`.

    Args:
        labels: A table of `LABEL_SCHEMA`.
        batch: The records.
        rows: Row indices in `batch`.
        ids: The id of each of `rows`, as text.
        privacy: Masks the texts as the review did.
    """
    label_indices = np.flatnonzero(pc.is_in(labels["id"], ids, skip_nulls=True))
    labels_by_id = defaultdict(list)
    for index, label in zip(label_indices, labels.take(label_indices).to_pylist(), strict=True):
        labels_by_id[label["id"]].append((index, label))
    candidates = np.flatnonzero(pc.is_in(ids, to_large_string(list(labels_by_id))))
    matches = np.full(len(rows), NO_LABEL)
    record_texts = mask_record_texts(batch, rows[candidates], privacy)
    for candidate, texts in zip(candidates.tolist(), record_texts, strict=True):
        for index, label in labels_by_id[ids[candidate].as_py()]:
            if _is_same_record(label, texts):
                matches[candidate] = index
    return matches


def match_sites(labels: pa.Table, batch: Batch) -> IndexArray:
    """Return the index of the last label of each record's host, else of its site, or `NO_LABEL`."""
    label_indices = np.flatnonzero(labels["site"].is_valid())[::-1]
    url_columns = get_record_urls(batch) if len(label_indices) else []
    if not url_columns:
        return np.full(len(batch), NO_LABEL)
    names = _extract_hosts(to_large_string(labels["site"].take(label_indices)))
    hosts = pc.coalesce(*map(_extract_hosts, url_columns))
    matches = pc.coalesce(
        *(
            pc.index_in(to_large_string(keys), names, skip_nulls=True)
            for keys in (hosts, find_record_sites(batch))
        )
    )
    return np.append(label_indices, NO_LABEL)[matches.fill_null(-1).to_numpy()]


def find_record_sites(batch: Batch, rows: IndexArray | None = None) -> pa.Array:
    """Return the site of each of `rows`, or of all records. It is null without a URL."""
    nulls = pa.nulls(len(batch) if rows is None else len(rows), pa.large_string())
    return pc.coalesce(*map(find_sites, get_record_urls(batch, rows)), nulls)


def mask_record_texts(batch: Batch, rows: IndexArray, privacy: Privacy) -> list[tuple[str, ...]]:
    """Return the input texts of each of `rows`, repaired, without noise, and masked."""
    if not len(rows):
        return []
    originals = (text.original.take(rows).fill_null("") for text in batch.texts)
    columns = (privacy.mask_original_texts(texts)[1].to_pylist() for texts in originals)
    return list(zip(*columns, strict=True))


def compute_checksum(masked_texts: tuple[str, ...]) -> int:
    """Return the CRC-32 of an item of `mask_record_texts`."""
    return crc32("\0".join(masked_texts).encode())


def _extract_hosts(urls: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(split_urls(urls)[0], r"^www\.", "")


def _is_same_record(label: dict[str, Any], texts: tuple[str, ...]) -> bool:
    if label["checksum"] is not None:
        return label["checksum"] == compute_checksum(texts)
    return _is_excerpt(label["source"], texts[0]) and _is_excerpt(label["text"], texts[-1])


def _is_excerpt(excerpt: str | None, text: str) -> bool:
    """Return whether most shingles of the lines of `excerpt` occur in `text`. None matches all."""
    if excerpt is None:
        return True
    shingles = [
        line[start : start + SHINGLE_LENGTH]
        for line in map(_fold_text, excerpt.splitlines())
        for start in range(max(len(line) - SHINGLE_LENGTH, 0) + 1 if line else 0)
    ]
    folded_text = _fold_text(text)
    overlap = sum(shingle in folded_text for shingle in shingles)
    return overlap >= MIN_SHINGLE_OVERLAP * len(shingles)


def _fold_text(text: str) -> str:
    """Remove case, combining marks, spaces and punctuation, which edits can change."""
    return _NON_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", text).casefold())
