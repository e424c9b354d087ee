"""Extract hosts and paths from the URLs of records, and match hosts against domain lists."""

import re
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_strings, take_rows
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.errors import UsageError
from tsafta.native.dtypes import Array
from tsafta.provenance.manifest import read_text
from tsafta.provenance.record_fields import find_field

URL_FIELDS = ("url", "uri", "link", "warc-target-uri", "metadata.url", "meta.url", "source_url")
URL_PATTERN = (
    r"^(?:[a-zA-Z][\w+.-]*://|//)?(?:[^/?#@\s]*@)?"
    r"(?P<host>[^\s/?#:@<>\\]+[.。][^\s/?#:@<>\\]+|\[[\da-fA-F:.]+\])(?::\d*)?"
    r"(?P<path>/[^?#]*|)(?:[?#]|$)"
)
COLUMN_HEADERS = {"domain", "domains", "host", "hosts", "site", "sites", "url", "urls", "website"}
MAX_DOMAIN_LABELS, MAX_DOMAIN_LENGTH = 127, 255  # RFC 1035


def get_record_urls(batch: Batch, rows: Array | None = None) -> list[pa.Array]:
    """Return each of `URL_FIELDS` that `batch` has, as strings, for `rows` or for all records."""
    rows = np.arange(len(batch)) if rows is None else rows
    columns = (find_field(batch, name) for name in URL_FIELDS)
    return [as_strings(take_rows(column, rows)) for column in columns if column is not None]


def split_record_urls(batch: Batch, rows: Array | None = None) -> list[tuple[pa.Array, pa.Array]]:
    """Return the hosts and paths of each column of `get_record_urls`."""
    return list(map(split_urls, get_record_urls(batch, rows)))


def split_urls(urls: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Return lower-case hosts, and paths. Both are null where a value is not a URL."""
    hosts, paths = pc.extract_regex(pc.utf8_trim_whitespace(urls), URL_PATTERN).flatten()
    return pc.utf8_rtrim(pc.utf8_lower(hosts), "."), paths


def match_listed_domains(hosts: pa.Array, domains: frozenset[str]) -> pa.Array:
    """Return, for each host, the longest of `domains` that equals it or is a parent, or null."""
    distinct = hosts.dictionary_encode()
    matches = []
    for host in distinct.dictionary.to_pylist():
        labels = _encode_idna(host).split(".")[-MAX_DOMAIN_LABELS:]
        suffixes = (".".join(labels[start:]) for start in range(len(labels)))
        matches.append(next((domain for domain in suffixes if domain in domains), None))
    return to_large_string(matches).take(distinct.indices)


@lru_cache(1)
def read_domains(path: str, start_time: float) -> frozenset[str]:
    """Read a file with one domain or URL on each line, and return IDNA-encoded domains.

    Args:
        start_time: Part of the cache key, so that each run reads the file again.

    Raises:
        UsageError: The file is unreadable, or a line is not a domain.
    """
    lines = read_text(path, "the list of domains").splitlines()
    cells = [re.split(r"[,;\t]|(?:^|\s)#", line.strip())[0].strip(" \"'") for line in lines]
    hosts = split_urls(to_large_string([cell.lstrip("*.") for cell in cells]))[0].to_pylist()
    domains = set()
    for line_number, (cell, host) in enumerate(zip(cells, hosts, strict=True), 1):
        if host:
            bare_host = host.removeprefix("www.")
            domains.add(_encode_idna(bare_host if "." in bare_host else host))
        elif re.fullmatch(r"\*?\.\w+", cell):  # a top-level domain
            domains.add(_encode_idna(cell.lstrip("*.").lower()))
        elif cell and cell.lower() not in COLUMN_HEADERS:
            raise UsageError(f"Line {line_number} of {path} is not a domain: {cell[:60]!r}.")
    return frozenset(domains)


def _encode_idna(host: str) -> str:
    with suppress(UnicodeError):
        return (
            host
            if host.isascii() or len(host) > MAX_DOMAIN_LENGTH
            else host.encode("idna").decode()
        )
    return host
