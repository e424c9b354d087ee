"""The URLs and sites of a batch's records, from the fields that the `sources` step reads."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.native.dtypes import BoolArray
from tsafta.provenance.urls import get_record_urls, match_listed_domains, read_domains, split_urls
from tsafta.spam.sites import find_sites


def find_record_sites(batch: Batch) -> tuple[pa.LargeStringArray, pa.LargeStringArray]:
    """Return each record's first valid URL, and its site. Both are null if it has none."""
    urls = sites = pa.nulls(len(batch), pa.large_string())
    columns = get_record_urls(batch)
    if (domain_column := batch.get_raw_column("domain")) is not None:
        columns.append(as_text(domain_column))
    for column in columns:
        candidates = pc.if_else(sites.is_null(), to_large_string(column), None)
        sites = pc.coalesce(sites, find_sites(candidates))
        urls = pc.coalesce(urls, pc.if_else(sites.is_valid(), candidates, None))
    return urls, sites


def find_trusted_records(batch: Batch, urls: pa.Array, path: str, start_time: float) -> BoolArray:
    """Return a mask of the records whose host is in the domain list at `path`, or below one.

    For a record without a URL, the URL of its source in the manifest counts.
    """
    if (source_urls := batch.annotations.get("source_url")) is not None:
        urls = pc.coalesce(urls, to_large_string(source_urls.values.dictionary_decode()))
    matches = match_listed_domains(split_urls(urls)[0], read_domains(path, start_time))
    return np.asarray(matches.is_valid())
