"""Licence accounting: count records by source and licence, and summarize the resulting rights."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from tsafta.core.batch import Batch
from tsafta.io.sources.remote import FINEWEB2
from tsafta.native.dtypes import Array
from tsafta.provenance.licences import UNKNOWN, Licence, get_licence, parse_licences
from tsafta.provenance.manifest import Source
from tsafta.provenance.record_fields import get_field_text
from tsafta.provenance.rights import compute_rights

# The sources of the inputs that the manifest does not list.
UNLISTED = Source(name="not described")
UNLISTED_FINEWEB2 = Source(
    name="FineWeb-2",
    url="https://huggingface.co/datasets/HuggingFaceFW/fineweb-2",
    license="ODC-By-1.0",
)
STATES = ("read", "kept")

# Record counts by (state, source index, the (family, version) of each licence). Keys that start
# with anything but a state are ignored.
LicenceCounts = Counter[Any]


class LicenceGroup(NamedTuple):
    """The source and the licences that some records have in common."""

    source_index: int
    licences: tuple[Licence, ...]


class LicenceAccounting:
    """Attributes each record to a source and to its licences.

    A record's own `license` field takes precedence over the licence of its source.

    Args:
        file_names: The names of all inputs of the run.
        listed_sources: The sources of the manifest.
        listed_indices: By file name, the index in `listed_sources`, as from `assign_sources`.
        purposes: The intended uses, which decide between alternative licences.

    Attributes:
        sources: `listed_sources`, followed by `UNLISTED_FINEWEB2` and `UNLISTED`.
    """

    def __init__(
        self,
        file_names: Sequence[str],
        listed_sources: Sequence[Source] = (),
        listed_indices: Mapping[str, int] | None = None,
        purposes: tuple[str, ...] = (),
    ) -> None:
        self.file_names = file_names
        self.listed_sources = listed_sources
        self.listed_indices = listed_indices or {}
        self.purposes = purposes
        self.sources = [*listed_sources, UNLISTED_FINEWEB2, UNLISTED]

    def get_source_indices(self, batch: Batch) -> Array:
        """Return, for each record, the index of its source in `sources`."""
        index_by_file = np.array(list(map(self._get_source_index, batch.file_names)), np.int32)
        return index_by_file[batch.file_index]

    def group_records(self, batch: Batch) -> tuple[Array, list[LicenceGroup]]:
        """Group the records by source and `license` value, so that each value is parsed once.

        Returns:
            The group index of each record, and the groups.
        """
        encoded = get_field_text(batch, "license").dictionary_encode()
        spellings = [None, *encoded.dictionary.to_pylist()]
        spelling_indices = encoded.indices.fill_null(-1).to_numpy().astype(np.int64) + 1
        keys = self.get_source_indices(batch) * np.int64(len(spellings)) + spelling_indices
        encoded_keys = pa.array(keys).dictionary_encode()
        groups = []
        for key in encoded_keys.dictionary.to_pylist():
            source_index, spelling_index = divmod(key, len(spellings))
            spelling = spellings[spelling_index] or self.sources[source_index].license or ""
            licences = parse_licences(_to_expression(spelling), self.purposes)
            groups.append(LicenceGroup(source_index, licences))
        return encoded_keys.indices.to_numpy(), groups

    def count_records(self, batch: Batch) -> LicenceCounts:
        """Count the read and the kept records of `batch`. The counts of batches can be summed."""
        group_indices, groups = self.group_records(batch)
        counts: LicenceCounts = Counter()
        for state, indices in (("read", group_indices), ("kept", group_indices[batch.kept_mask])):
            for group, count in zip(groups, np.bincount(indices), strict=False):
                licence_ids = tuple((licence.family, licence.version) for licence in group.licences)
                counts[state, group.source_index, licence_ids] += count
        return +counts

    def summarize_corpus(self, counts: LicenceCounts) -> dict[str, Any]:
        """Return the record counts, licences and rights of all sources together."""
        return _summarize_sources(counts, range(len(self.sources)))

    def build_section(self, counts: LicenceCounts) -> dict[str, Any]:
        """Return the `sources` section of `report.json`."""
        file_counts = Counter(map(self._get_source_index, self.file_names))
        by_source = [
            asdict(source)
            | {"files": file_counts[index]}
            | _summarize_sources(counts, {index}, source.license)
            for index, source in enumerate(self.sources)
            if file_counts[index]
        ]
        licences = self._collect_licences(counts)
        notes = [
            f"{name} is the licence of a collection, and not of the pages in it. "
            "Each page remains its author's, under terms that are unknown."
            for name in sorted({licence.name for licence in licences if licence.collection})
        ]
        notes.append("This is a map of the licences as they were stated, not legal advice.")
        return {"corpus": self.summarize_corpus(counts), "by_source": by_source, "notes": notes}

    def list_manifest_warnings(self) -> list[str]:
        """Return warnings about unused patterns, unknown licences and unlisted inputs."""
        warnings = []
        used_indices = set(self.listed_indices.values())
        for index, source in enumerate(self.listed_sources):
            if index not in used_indices and source.files != UNLISTED.files:
                patterns = ", ".join(source.files)
                warnings.append(f"No input matches the manifest's files = {patterns}.")
            elif source.license and get_licence(UNKNOWN) in parse_licences(source.license):
                warnings.append(
                    f"The licence {source.license!r} of {source.label} counts as unknown."
                )
        unlisted = [name for name in self.file_names if name not in self.listed_indices]
        if self.listed_sources and unlisted:
            warnings.append(
                f"The manifest leaves out {len(unlisted):,} of the inputs, such as {unlisted[0]}."
            )
        return warnings

    def _get_source_index(self, file_name: str) -> int:
        unlisted_index = len(self.listed_sources) + (0 if file_name.startswith(FINEWEB2) else 1)
        return self.listed_indices.get(file_name, unlisted_index)

    def _collect_licences(self, counts: LicenceCounts) -> set[Licence]:
        """Return every licence that a source in use or a record states."""
        sources = {self.sources[self._get_source_index(name)] for name in self.file_names}
        if any(name.startswith(FINEWEB2) for name in self.file_names):
            sources.add(UNLISTED_FINEWEB2)
        record_licences = _count_by_licences(counts, "read", range(len(self.sources)))
        source_licences = (parse_licences(source.license or "") for source in sources)
        return set().union(*record_licences, *source_licences)


def _to_expression(spelling: str) -> str:
    """Convert a JSON list of licences, all of which apply, to an SPDX `AND` expression."""
    try:
        return " AND ".join(f"({name})" for name in msgspec.json.decode(spelling, type=list[str]))
    except ValueError:
        return spelling


def _count_by_licences(
    counts: LicenceCounts, state: str, source_indices: Collection[int]
) -> Counter[tuple[Licence, ...]]:
    totals: Counter[tuple[Licence, ...]] = Counter()
    for (key_state, *group), count in counts.items():
        if key_state == state and group[0] in source_indices:
            totals[tuple(get_licence(*licence_id) for licence_id in group[1])] += count
    return totals


def _summarize_sources(
    counts: LicenceCounts, source_indices: Collection[int], default_licence: str | None = None
) -> dict[str, Any]:
    """Return the record counts of some sources, and the rights in their kept records.

    If no record is kept, the read records determine the rights. If none was read,
    `default_licence` does.
    """
    read_counts, kept_counts = (
        _count_by_licences(counts, state, source_indices) for state in STATES
    )
    effective_counts = kept_counts or read_counts
    count_by_name = {
        " AND ".join(licence.name for licence in licences): count
        for licences, count in effective_counts.items()
    }
    all_licences = [licence for licences in effective_counts for licence in licences]
    return {
        "read": read_counts.total(),
        "kept": kept_counts.total(),
        "licences": dict(sorted(count_by_name.items(), key=lambda item: (-item[1], item[0]))),
        **compute_rights(all_licences or parse_licences(default_licence or "")),
    }
