"""The `sources` step: add provenance fields, and filter by licence, domain and required field."""

from collections import Counter
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text, find_name
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.context import RunContext
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.core.task_context import TaskContext
from tsafta.native.dtypes import BoolArray
from tsafta.provenance.accounting import LicenceAccounting
from tsafta.provenance.manifest import assign_sources, read_manifest
from tsafta.provenance.record_fields import get_field_text
from tsafta.provenance.rights import PURPOSES, explain_restriction
from tsafta.provenance.urls import match_listed_domains, read_domains, split_record_urls, split_urls

# The output fields that the manifest supplies, and the attribute of `Source` for each.
MANIFEST_FIELDS = {
    "source_name": "name",
    "source_url": "url",
    "license": "license",
    "collected_at": "collected_at",
}
URL_COUNT_KEY = ("with_address",)  # counts the records that have a host


class SourcesSettings(Settings):
    path_fields = ("exclude_domains",)

    manifest: Annotated[
        str | None, about("A TOML file that describes the inputs. `--sources` sets it.")
    ] = None
    exclude_domains: Annotated[
        str | None,
        about("A file with one domain per line. Removes their records, with subdomains."),
    ] = None
    require: Annotated[tuple[str, ...], about("Fields that a record must have a value in.")] = ()
    redistribute: Annotated[
        bool, about("Remove records whose licence is unknown or forbids redistribution.")
    ] = False
    commercial: Annotated[
        bool, about("Remove records whose licence is unknown or forbids commercial use.")
    ] = False


class Sources(Step[SourcesSettings], Collector):
    """Adds the manifest's fields to records, enforces the settings, and reports the licences."""

    name = "sources"
    Settings = SourcesSettings
    reasons = (
        Code("licence", "The licence does not allow the stated purpose."),
        Code("excluded_domain", "The domain is on the list to exclude."),
        Code("missing_field", "A required field has no value."),
    )

    def __init__(self, settings: SourcesSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        sources, source_indices = [], {}
        if settings.manifest:
            inputs = dict(zip(context.file_names, context.urls or context.file_names, strict=True))
            sources = read_manifest(settings.manifest)
            source_indices = assign_sources(sources, inputs, settings.manifest)
        purposes = tuple(purpose for purpose in PURPOSES if getattr(settings, purpose))
        self.accounting = LicenceAccounting(context.file_names, sources, source_indices, purposes)
        if settings.exclude_domains:  # an invalid file must fail before any record is read
            read_domains(settings.exclude_domains, context.start_time)

    def apply(self, batch: Batch) -> None:
        for field_name, attribute in MANIFEST_FIELDS.items():
            self._add_manifest_field(batch, field_name, attribute)
        if self.accounting.purposes:
            self._check_licences(batch)
        if self.settings.exclude_domains:
            self._check_domains(batch, self.settings.exclude_domains)
        for name in self.settings.require:
            batch.remove(~_has_value(batch, name), "missing_field", detail=f"no value in {name!r}")

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        return self.accounting.count_records(batch)

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        section = self.accounting.build_section(counters)
        warnings = self.accounting.list_manifest_warnings()
        if self.settings.exclude_domains and not counters[URL_COUNT_KEY]:
            warnings.append("sources.exclude_domains removed nothing: no record has a `url` field.")
        warnings += [
            f"Text under {first} and under {second} cannot be passed on as one work."
            for first, second in section["corpus"]["cannot_combine"]
        ]
        return Summary(section, warnings)

    def _get_manifest_values(self, attribute: str) -> list[str | None]:
        """Return `attribute` of each of `accounting.sources`, with None for the unlisted ones."""
        values = [getattr(source, attribute) for source in self.accounting.listed_sources]
        return values + [None] * (len(self.accounting.sources) - len(values))

    def _add_manifest_field(self, batch: Batch, field_name: str, attribute: str) -> None:
        """Add the manifest's value to the records that have no value in `field_name`."""
        values = self._get_manifest_values(attribute)
        if not any(values):
            return
        source_indices = self.accounting.get_source_indices(batch)
        is_added = np.array(list(map(bool, values)))[source_indices]
        is_added &= get_field_text(batch, field_name).is_null().to_numpy(zero_copy_only=False)
        listed_values = values[: len(self.accounting.listed_sources)]
        encoded = pa.array([value or "" for value in listed_values]).dictionary_encode()
        batch.annotate(
            field_name, encoded.take(pa.array(source_indices, mask=~is_added)), on="both"
        )

    def _check_licences(self, batch: Batch) -> None:
        group_indices, groups = self.accounting.group_records(batch)
        restrictions = [
            explain_restriction(group.licences, self.accounting.purposes) for group in groups
        ]
        is_restricted = np.array([text is not None for text in restrictions], bool)[group_indices]
        details = to_large_string(restrictions).take(group_indices[is_restricted])
        batch.remove(is_restricted, "licence", detail=details)

    def _check_domains(self, batch: Batch, path: str) -> None:
        source_hosts, _ = split_urls(to_large_string(self._get_manifest_values("url")))
        host_columns = [hosts for hosts, _ in split_record_urls(batch)]
        if (domain_column := batch.get_raw_column("domain")) is not None:
            host_columns.append(split_urls(as_text(domain_column))[0])
        # The host of the source is the fallback for records without a URL.
        fallback_hosts = source_hosts.take(self.accounting.get_source_indices(batch))
        first_hosts = pc.coalesce(*host_columns, fallback_hosts)
        batch.counters[URL_COUNT_KEY] += len(first_hosts) - first_hosts.null_count
        domains = read_domains(path, self.context.start_time)
        matches = pc.coalesce(
            *(match_listed_domains(hosts, domains) for hosts in [first_hosts, *host_columns[1:]])
        )
        is_excluded = matches.is_valid().to_numpy(zero_copy_only=False)
        batch.remove(is_excluded, "excluded_domain", detail=matches.drop_null())


def _has_value(batch: Batch, name: str) -> BoolArray:
    """Return a mask of the records with a non-empty text, input field or annotation `name`."""
    if find_name(name, [batch.text.name]):
        return pc.binary_length(batch.text.array).to_numpy() > 0
    has_value = get_field_text(batch, name).is_valid()
    if annotation_name := find_name(name.lower().replace("licence", "license"), batch.annotations):
        has_value = pc.or_(has_value, batch.annotations[annotation_name].values.is_valid())
    return has_value.to_numpy(zero_copy_only=False)
