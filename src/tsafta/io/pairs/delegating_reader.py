"""The base class for readers that wrap another reader."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from tsafta.arrow.columns import concat_fields
from tsafta.io.reader import SAMPLE_BYTES, Chunk, ParsedRows, Reader, ReadSettings


class DelegatingReader(Reader):
    """Forwards all reading to `reader`, and shares its list of warnings."""

    def __init__(self, reader: Reader, settings: ReadSettings) -> None:
        super().__init__(reader.source, settings)
        self.reader, self.warnings = reader, reader.warnings

    def iter_chunks(self, chunk_size: int) -> Iterator[Chunk]:
        return self.reader.iter_chunks(chunk_size)

    def plan_parts(self, chunk_size: int) -> list[Any] | None:
        return self.reader.plan_parts(chunk_size)

    def read_part(self, part: Any) -> Chunk:
        return self.reader.read_part(part)

    def parse_chunk(self, chunk: Any) -> ParsedRows:
        return self.reader.parse_chunk(chunk)


def read_sample_fields(reader: Reader) -> pa.Table:
    """Return the fields of the first chunk, as a sample for text field detection."""
    sample = [reader.parse_chunk(chunk) for chunk in islice(reader.iter_chunks(SAMPLE_BYTES), 1)]
    return concat_fields([rows.fields for rows in sample], [rows.count for rows in sample])
