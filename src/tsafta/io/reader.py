"""The `Reader` interface, its settings and its result types."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
import pyarrow as pa

from tsafta.arrow.columns import concat_fields
from tsafta.config.settings import Settings, about
from tsafta.io.sources.source import Source
from tsafta.io.text_field import choose_text_field, find_text_field_by_name

SAMPLE_BYTES = 1 << 16
MAX_SAMPLE_CHUNKS = 16  # chunks to search for a text field that the first records lack
# The minimum weight of a record: steps need as much memory for it as for this many bytes of text.
RECORD_WEIGHT = 200
FIELD_WEIGHT = 24  # the weight per field of the file, present in the record or not


class ReadSettings(Settings):
    """The `read` section of the settings."""

    text_field: Annotated[
        str | None, about("The text field. Detected if there is exactly one candidate.")
    ] = None
    table: Annotated[str | None, about("The SQLite table, sheet or JSON list to read.")] = None
    encoding: Annotated[
        str | None, about("The encoding of files that have no BOM; UTF-8 if not given.")
    ] = None
    text_unit: Annotated[
        Literal["auto", "line", "paragraph", "file"],
        about("The record unit of a text file. `auto` is `line`, but rejects hard-wrapped prose."),
    ] = "auto"
    limit: Annotated[
        Annotated[int, msgspec.Meta(ge=1)] | None, about("The maximum number of records to read.")
    ] = None


class UnreadableRecord(NamedTuple):
    """A record that could not be parsed, and the reason."""

    raw: str  # the input line, with invalid UTF-8 backslash-escaped
    reason: str

    @classmethod
    def from_line(cls, line: bytes, reason: object) -> "UnreadableRecord":
        """Build an instance from the input bytes, and a message or an exception."""
        if isinstance(reason, UnicodeDecodeError):
            reason = "not valid UTF-8"
        return cls(line.decode(errors="backslashreplace").rstrip("\r\n"), str(reason))


@dataclass
class ParsedRows:
    """The records of one chunk.

    Attributes:
        fields: One row for each record. The row of an unreadable record is all null.
        count: The number of records. `fields` cannot tell it if it has no columns.
        unreadable: The unreadable records, by row index.
    """

    fields: pa.Table
    count: int
    unreadable: dict[int, UnreadableRecord] = field(default_factory=dict)


# A sequence of complete, unparsed records: cheap to split off a stream, and serializable.
Chunk: TypeAlias = bytes | pa.Table


class Reader:
    """Reads one input. The constructor inspects its head; the instance is pickled for workers.

    Reading has two phases, so that the expensive one runs in parallel: `iter_chunks` splits the
    file sequentially, and `parse_chunk` converts any single chunk to records.
    """

    record_weight = RECORD_WEIGHT
    # For `--kind auto`: `records` have fields to inspect, `pages` are separate documents, and
    # `running_text` is consecutive parts of a book or of subtitles.
    content: Literal["records", "pages", "running_text"] = "records"
    text_fields: tuple[str, ...] = ()  # the cached result of `io.kinds.detect_text_fields`

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        self.source = source
        self.settings = settings
        self.warnings: list[str] = []  # for the report, e.g. a truncated file

    @classmethod
    def list_table_names(cls, source: Source, settings: ReadSettings) -> list[str]:
        """Return the `settings.table` values that cover `source`; empty if it has no named tables.

        This is a class method because a constructor rejects a file with several tables.
        """
        return []

    def warn(self, warning: str) -> None:
        """Add `warning` to `warnings`, once."""
        if warning not in self.warnings:
            self.warnings.append(warning)

    def detect_text_fields(self) -> tuple[str, ...]:
        """Return the names of the text fields, inferred from the first records.

        Raises:
            UsageError: The text field is missing or ambiguous.
        """
        requested_field, sample = self.settings.text_field, []
        for _, chunk in zip(range(MAX_SAMPLE_CHUNKS), self.iter_chunks(SAMPLE_BYTES), strict=False):
            sample.append(self.parse_chunk(chunk))
            if text_field := find_text_field_by_name(
                sample[-1].fields.column_names, requested_field
            ):
                return (text_field,)
        fields = concat_fields([rows.fields for rows in sample], [rows.count for rows in sample])
        return (choose_text_field(fields, requested_field, self.source.name),)

    def read_sample(self) -> pa.Table:
        """Return the fields of the first records."""
        chunk = next(iter(self.iter_chunks(SAMPLE_BYTES)), None)
        return pa.table({}) if chunk is None else self.parse_chunk(chunk).fields

    def iter_chunks(self, chunk_size: int) -> Iterator[Chunk]:
        """Yield the entire file in order, in chunks that weigh about `chunk_size`."""
        raise NotImplementedError

    def plan_parts(self, chunk_size: int) -> list[Any] | None:
        """Return arguments for `read_part` that cover the file; None if it has no random access."""
        return None

    def read_part(self, part: Any) -> Chunk:
        """Read one of the parts that `plan_parts` returned."""
        raise NotImplementedError

    def parse_chunk(self, chunk: Any) -> ParsedRows:
        """Parse a chunk from `iter_chunks` or `read_part`."""
        return ParsedRows(chunk, chunk.num_rows)


def estimate_chunk_weight(chunk: Chunk, record_weight: int = RECORD_WEIGHT) -> int:
    """Estimate the cost of processing a chunk, in equivalent bytes of text."""
    if isinstance(chunk, pa.Table):
        return max(sum(map(_estimate_decoded_size, chunk.columns)), record_weight * chunk.num_rows)
    return max(len(chunk), record_weight * chunk.count(b"\n"))


def group_by_weight(
    weighted_items: Iterable[tuple[Any, int]], target_weight: int
) -> Iterator[list[Any]]:
    """Group consecutive `(item, weight)` pairs into lists of at least `target_weight`.

    The last list may weigh less.
    """
    group, group_weight = [], 0
    for item, weight in weighted_items:
        group.append(item)
        group_weight += max(weight, RECORD_WEIGHT)
        if group_weight >= target_weight:
            yield group
            group, group_weight = [], 0
    if group:
        yield group


def _estimate_decoded_size(column: pa.ChunkedArray) -> int:
    """Estimate a column's decoded bytes, using the mean value size for a dictionary."""
    if not pa.types.is_dictionary(column.type):
        return column.nbytes
    parts = column.chunks
    return sum(len(part) * part.dictionary.nbytes // max(len(part.dictionary), 1) for part in parts)
