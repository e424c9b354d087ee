"""The `Writer` interface and its settings."""

import io
from collections.abc import Sequence
from typing import IO, Annotated, Any, ClassVar, Literal

import pyarrow as pa
from xopen import xopen

from tsafta.arrow.columns import concat_fields
from tsafta.arrow.strings import get_buffers
from tsafta.config.settings import Settings, about
from tsafta.io import schemas

COMPRESSION_SUFFIXES = {"none": "", "gzip": ".gz", "zstd": ".zst"}


class OutputSettings(Settings):
    """The `output` section of the settings."""

    format: Annotated[Literal["jsonl", "parquet", "csv"], about("The format of the files.")] = (
        "jsonl"
    )
    compression: Annotated[
        Literal["none", "gzip", "zstd"],
        about("How the files are compressed. With `none`, Parquet uses Snappy inside its files."),
    ] = "none"
    removed: Annotated[
        Literal["full", "ids"],
        about("`ids` writes a removed record as its id, reason, findings and location alone."),
    ] = "full"
    partition_by: Annotated[
        Literal["none", "language"],
        about("In `clean`, `language` writes `kept/<label>/`. It is the default of `--lang auto`."),
    ] = "none"
    tokenizer: Annotated[
        str | None,
        about("A tokenizer.json file or a Hub model, with which the card counts tokens."),
    ] = None
    enrich: Annotated[
        bool, about("In `clean`, add a hash, a length, a domain and more to each kept record.")
    ] = False
    sentences: Annotated[
        bool, about("In `clean`, also write one sentence a record to `sentences/`.")
    ] = False


class Writer:
    """Serializes tables in one output format."""

    # If all files of a directory need the same columns, the pipeline defers writing until
    # `describe_table` has seen every table, and passes the result of `unify_schemas` to `write`.
    needs_schema: ClassVar[bool] = False

    def __init__(self, settings: OutputSettings) -> None:
        self.settings = settings

    @property
    def suffix(self) -> str:
        """The file name suffix, including that of the compression."""
        raise NotImplementedError

    def describe_table(self, table: pa.Table) -> pa.Schema:
        """Return the schema of one shard, as input for `unify_schemas`."""
        return schemas.describe_table(table)

    def unify_schemas(self, file_schemas: list[pa.Schema]) -> pa.Schema:
        """Merge the results of `describe_table` into the schema of every file."""
        return schemas.unify_schemas(file_schemas)

    def list_features(self, file_schemas: list[pa.Schema]) -> list[dict[str, Any]]:
        """List the fields for a dataset card; none if the files state their own types.

        Args:
            file_schemas: The result of `describe_table` for each shard.
        """
        return []

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        """Write `table` to `file`, with the columns of `schema` if `needs_schema` is set."""
        raise NotImplementedError

    def write_tables(
        self, tables: Sequence[pa.Table], file: IO[bytes], schema: pa.Schema | None = None
    ) -> None:
        """Like `write`, for consecutive tables whose columns and types may differ."""
        # A column without values may have another type than it has in `schema`.
        typed_tables = [
            table.select([i for i, c in enumerate(table.columns) if c.null_count < len(c)])
            for table in tables
        ]
        self.write(concat_fields(typed_tables, list(map(len, tables))), file, schema)

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int | None:
        """Parse a written file and return its record count; None if the format cannot be checked.

        Raises:
            ValueError: The content is invalid, or a record lacks one of `required_fields`.
            OSError: The compressed data is corrupt.
        """
        return None


class TextWriter(Writer):
    """Base class for line-based formats. Compression is deterministic and per file."""

    extension: ClassVar[str]

    @property
    def suffix(self) -> str:
        return self.extension + COMPRESSION_SUFFIXES[self.settings.compression]

    def write_text(self, file: IO[bytes], *parts: bytes | memoryview) -> None:
        """Write `parts` to `file`, with the configured compression."""
        if self.settings.compression == "none":
            file.writelines(parts)
            return
        with xopen(file, "wb", threads=0, format=self.suffix.rpartition(".")[2]) as stream:
            for part in parts:
                stream.write(part)

    def decompress_content(self, content: bytes) -> bytes:
        """Reverse the compression of `write_text`."""
        if self.settings.compression == "none":
            return content
        with xopen(io.BytesIO(content), "rb", threads=0) as stream:
            return stream.read()


def get_string_bytes(strings: pa.LargeStringArray) -> memoryview:
    """Return the concatenated bytes of `strings`, without a copy."""
    data, offsets = get_buffers(strings)
    return data[offsets[0] : offsets[-1]].data
