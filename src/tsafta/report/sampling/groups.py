"""The groups from which examples are sampled, and each record's priority in its groups.

The sample of a group is its k records with the lowest priorities (bottom-k sampling). No priority
depends on the batch, so the sample does not depend on how the input was sharded.

    random/STRATUM   At random. The strata are disjoint, so a review can weight them by size.
    nearest/CODE     By distance from the limit.
    edited/CODE      At random, short texts first.
    moved/OLD/NEW    At random, of the records whose outcome changed under `--reuse`.
    largest/copies   By the size of the duplicate cluster.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pyarrow as pa

from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.core.batch import Batch, OutcomeChanges
from tsafta.core.catalog import RENAMED_ID, RENAMED_REFERENCE, Catalog
from tsafta.core.context import RunContext
from tsafta.native.dtypes import Array, IndexArray
from tsafta.report.sampling.axis import NEAR_MARGIN, compute_margins
from tsafta.report.sampling.outcomes import Outcomes, get_limits
from tsafta.report.sampling.strata import KEPT_STRATUM, TOXIC_CODE, is_reviewable
from tsafta.steps.clean.privacy import FIELD_EDIT

LARGEST_CLUSTERS = "largest/copies"
# These edits change no text, so they have no examples.
FIELD_EDITS = (FIELD_EDIT, RENAMED_ID.name, RENAMED_REFERENCE.name)
LENGTH_CLASS_BYTES = 6000  # edited texts are ordered by their size in multiples of this

KEPT_SAMPLE_SIZE = 100
FINDING_SAMPLE_SIZE = 50
NEAR_LIMIT_SAMPLE_SIZE = 20
EDIT_SAMPLE_SIZE = 20
RANKED_SAMPLE_SIZE = 10
UNREVIEWED_SAMPLE_SIZE = 6
MOVED_SAMPLE_SIZE = 10

_CONTENT_PROBE_COUNT = 6  # the bytes of a text that `hash_contents` reads
_GOLDEN_RATIO_64 = np.uint64(0x9E3779B97F4A7C15)
_HALF_WORD_BITS = np.uint64(32)


class Group(NamedTuple):
    """Row indices, with one uint64 priority each."""

    name: str
    rows: IndexArray
    priorities: Array


def get_sample_size(group_name: str, catalog: Catalog) -> int:
    """Return k, the number of records to sample from a group."""
    if group_name.startswith(("nearest/", "largest/")):
        return RANKED_SAMPLE_SIZE
    if group_name.startswith("moved/"):
        return MOVED_SAMPLE_SIZE
    stratum = group_name.removeprefix("random/")
    if not is_reviewable(stratum, catalog):
        return UNREVIEWED_SAMPLE_SIZE
    sizes = {
        KEPT_STRATUM: KEPT_SAMPLE_SIZE,
        "near": NEAR_LIMIT_SAMPLE_SIZE,
        "edited": EDIT_SAMPLE_SIZE,
    }
    return sizes.get(stratum.partition("/")[0], FINDING_SAMPLE_SIZE)


def select_bottom_k(group: Group, catalog: Catalog) -> Group:
    """Return a group's sample, ordered by priority. Ties are broken by input order."""
    name, rows, priorities = group
    sample_size = get_sample_size(name, catalog)
    if len(rows) > sample_size:
        cutoff = np.partition(priorities, sample_size - 1)[sample_size - 1]
        candidates = np.flatnonzero(priorities <= cutoff)
        rows, priorities = rows[candidates], priorities[candidates]
    order = np.lexsort((rows, priorities))[:sample_size]
    return Group(name, rows[order], priorities[order])


def hash_integers(integers: Array) -> Array:
    """Map integers to pseudo-random uint64 priorities, by two multiply-xorshift rounds."""
    hashes = integers.astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        hashes *= _GOLDEN_RATIO_64
        hashes ^= hashes >> _HALF_WORD_BITS
    return hashes


def hash_contents(texts: pa.LargeStringArray, rows: IndexArray) -> Array:
    """Derive non-zero priorities from each text's size and a few evenly spaced bytes.

    This serves the first pass, in which records have no global indices yet.
    """
    data, offsets = get_buffers(texts)
    starts, sizes = offsets[rows], offsets[rows + 1] - offsets[rows]
    keys = sizes.astype(np.uint64)
    for probe in range(1, _CONTENT_PROBE_COUNT + 1) if len(data) else ():
        probe_offsets = starts + sizes * probe // (_CONTENT_PROBE_COUNT + 1)
        keys = keys << np.uint64(8) | data.take(probe_offsets, mode="clip") * (sizes > 0)
    return hash_integers(keys) | np.uint64(1)


def assign_strata(
    batch: Batch, outcomes: Outcomes, scores: Mapping[str, Array], context: RunContext
) -> dict[str, IndexArray]:
    """Partition the rows of a batch into the strata that `strata.py` describes."""
    strata = {f"removed/{reason}": failures.rows for reason, failures in outcomes.removed.items()}
    unassigned_mask = batch.kept_mask.copy()
    if TOXIC_CODE in outcomes.flagged:
        rows = strata[f"flagged/{TOXIC_CODE}"] = outcomes.flagged[TOXIC_CODE].rows
        unassigned_mask[rows] = False
    limits = get_limits(context)
    for score_name, values in scores.items():
        rule = context.catalog.rules[score_name].rule
        margins = compute_margins(rule, values, limits[score_name])
        if len(rows := np.flatnonzero(unassigned_mask & (margins >= 0) & (margins < NEAR_MARGIN))):
            strata[f"near/{score_name}"] = rows
            unassigned_mask[rows] = False
    return strata | {KEPT_STRATUM: np.flatnonzero(unassigned_mask)}


def iter_nearest_groups(outcomes: Outcomes, random_priorities: Array) -> Iterator[Group]:
    """Yield a group for each removal and flag code, ordered by distance from the limit."""
    for kind, failures_by_code in (("removed", outcomes.removed), ("flagged", outcomes.flagged)):
        for code, (rows, distances) in failures_by_code.items():
            # The bit patterns of non-negative floats sort in the same order as their values.
            sort_keys = distances.astype(np.float32).view(np.uint32)
            priorities = _pack_priorities(sort_keys, random_priorities[rows])
            yield Group(f"nearest/{kind}/{code}", rows, priorities)


def iter_kept_groups(batch: Batch, random_priorities: Array) -> Iterator[Group]:
    """Yield a group for each edit code, and the group of duplicate cluster representatives."""
    sizes = np.sum([np.diff(get_buffers(text.original)[1]) for text in batch.texts], axis=0)
    for code, edited_mask in batch.edits.items():
        if code in FIELD_EDITS:
            continue
        rows = np.flatnonzero(edited_mask & batch.kept_mask)
        # Salt by code. Otherwise the same text would be the first example of every edit.
        salted_priorities = hash_integers(random_priorities[rows] + np.uint64(crc32(code.encode())))
        priorities = _pack_priorities(sizes[rows] // LENGTH_CLASS_BYTES, salted_priorities)
        yield Group(f"edited/{code}", rows, priorities)
    cluster_sizes = get_cluster_sizes(batch)
    rows = np.flatnonzero(batch.kept_mask & (cluster_sizes > 1))
    descending_keys = ~cluster_sizes[rows].astype(np.uint32)
    yield Group(LARGEST_CLUSTERS, rows, _pack_priorities(descending_keys, random_priorities[rows]))


def iter_moved_groups(batch: Batch, random_priorities: Array) -> Iterator[Group]:
    """Yield a group for each pair of a previous and a different current outcome."""
    if (changes := batch.get_attachment(OutcomeChanges)) is None:
        return
    moves = concat_strings(
        "moved/", to_large_string(changes.before), "/", to_large_string(changes.now)
    ).dictionary_encode()
    for index, name in enumerate(moves.dictionary.to_pylist()):
        rows = changes.rows[moves.indices.to_numpy() == index]
        yield Group(name, rows, random_priorities[rows])


def get_cluster_sizes(batch: Batch) -> Array:
    """Return the size of each record's duplicate cluster, or 1 if the run has no such step."""
    if "cluster_size" not in batch.annotations:
        return np.ones(len(batch), np.int64)
    return batch.annotations["cluster_size"].values.to_numpy(False)


def _pack_priorities(sort_keys: Array, random_priorities: Array) -> Array:
    """Put the sort key in the high 32 bits, and a random tiebreaker in the low 32 bits."""
    return sort_keys.astype(np.uint64) << _HALF_WORD_BITS | random_priorities >> _HALF_WORD_BITS
