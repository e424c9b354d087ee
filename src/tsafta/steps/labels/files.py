"""Reading the files of `--labels`: the answers of a review, or rows of an id or a site."""

import codecs
import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa

from tsafta.errors import UsageError
from tsafta.redaction import redact_url
from tsafta.runtime.storage import Storage

APPLIED_LABELS_FILE = "applied-labels.jsonl"  # in the run directory
VERSION_FIELD = "tsafta_labels"
FORMAT_VERSION = 1
# The answers that keep a record, for each question that judges a whole record or site.
ACCEPTING_ANSWERS = {
    **dict.fromkeys(("text", "pair", "site"), ("good",)),
    "dialect": ("dialect", "partly"),
}
UNSURE = "unsure"  # valid for every question, and excluded from the estimates

LABEL_SCHEMA = pa.schema(
    {
        "id": pa.large_string(),
        "site": pa.large_string(),
        "keep": pa.bool_(),  # null cancels an earlier label
        "checksum": pa.int64(),  # of the record's masked texts
        "source": pa.large_string(),  # like `text`, as the review showed it
        "text": pa.large_string(),
    }
)


class _Row(msgspec.Struct):
    id: str | int | float | None = None
    site: str | None = None
    keep: bool | msgspec.UnsetType | None = msgspec.UNSET
    checksum: int | None = None
    version: int | None = msgspec.field(default=None, name=VERSION_FIELD)


class _ReviewRow(msgspec.Struct):
    question: str
    answer: str
    source: str | None = None
    text: str | None = None
    is_sentence: bool = False  # it has the id of its record, but does not judge all of it


def check_version(version: Any, file: object) -> None:
    """Raise `UsageError` if `version`, the `VERSION_FIELD` of a row in `file`, is too new."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UsageError(f"{file} was written by a newer tsafta. Upgrade to use these labels.")


def read_labels(urls: Sequence[str]) -> pa.Table:
    """Read labels files into a table of `LABEL_SCHEMA`, in order.

    Raises:
        UsageError: A file is unreadable, or one of its lines is not a label.
    """
    return pa.Table.from_pylist([row for url in urls for row in _iter_rows(url)], LABEL_SCHEMA)


def _iter_rows(url: str) -> Iterator[dict[str, Any]]:
    storage, display_name = Storage.from_url(url), redact_url(url)
    directory, name = posixpath.split(storage.root)
    try:
        content = Storage(storage.filesystem, directory).read(name)
    except OSError as error:
        cause = error.strerror or "No such file"
        raise UsageError(f"Cannot read the labels in {display_name}: {cause}.") from None
    for line_number, line in enumerate(content.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            if line.strip() and (row := _parse_line(line, display_name)):
                yield row
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(
                f"Line {line_number} of {display_name} is not a label: {error}. Expected a row "
                'such as {"id": "a", "keep": true} or {"site": "example.com", "keep": false}.'
            ) from None


def _parse_line(line: bytes, file_name: str) -> dict[str, Any] | None:
    """Return the label in `line`, or None for an answer that does not judge a record."""
    row = msgspec.json.decode(line, type=_Row)
    check_version(row.version, file_name)
    keep, shown_texts = row.keep, {}
    if row.version is not None:
        review = msgspec.json.decode(line, type=_ReviewRow)
        shown_texts = {"source": review.source, "text": review.text}
        if keep is msgspec.UNSET:
            if review.question not in ACCEPTING_ANSWERS or review.is_sentence:
                return None
            is_accepted = review.answer in ACCEPTING_ANSWERS[review.question]
            keep = None if review.answer == UNSURE else is_accepted
    if keep is msgspec.UNSET:
        raise msgspec.ValidationError("it has no `keep`")
    if row.id is not None:
        return {"id": str(row.id), "keep": keep, "checksum": row.checksum, **shown_texts}
    if not row.site:
        raise msgspec.ValidationError("it has neither `id` nor `site`")
    return {"site": row.site, "keep": keep}
