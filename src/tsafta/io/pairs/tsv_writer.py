"""The TSV writer for machine translation toolkits: one row per line, without quoting."""

from collections.abc import Sequence
from typing import IO, Annotated, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_text, combine_chunks
from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.strings import to_large_string
from tsafta.config.settings import about
from tsafta.io.csv.column_types import DelimitedWriter
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.io.writer import OutputSettings, get_string_bytes

# Tab, and every character that some tool treats as a line boundary.
SEPARATOR_CHARACTERS = r"[\t-\r\x1c-\x1e\x{85}\x{2028}\x{2029}]+"


class PairOutputSettings(OutputSettings):
    """The `output` settings for pairs, with more formats."""

    format: Annotated[
        Literal["jsonl", "parquet", "csv", "tsv", "lines", "tmx", "sqlite"],
        about(
            "The format of the files. `lines` is `tsv`, and each side as a file of lines too. "
            "`tmx` is `jsonl`, and the kept pairs as TMX too."
        ),
    ] = "jsonl"  # type: ignore[assignment]


def replace_line_breaks(texts: pa.Array) -> pa.LargeStringArray:
    """Replace each sequence of tabs and line breaks with a space, and null with ""."""
    return pc.replace_substring_regex(texts.fill_null(""), SEPARATOR_CHARACTERS, " ")


def _order_columns(names: list[str]) -> list[str]:
    return list(dict.fromkeys([*(side for side in PAIR_SIDES if side in names), *names]))


class TsvWriter(DelimitedWriter):
    """Writes a header row, with `source` and `target` as the first columns."""

    extension = ".tsv"

    def format_header(self, names: list[str]) -> list[str]:
        return replace_line_breaks(to_large_string(names)).to_pylist()

    def unify_schemas(self, file_schemas: list[pa.Schema]) -> pa.Schema:
        schema = super().unify_schemas(file_schemas)
        return pa.schema(map(schema.field, _order_columns(schema.names)))

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        names = _order_columns((schema or table.schema).names)
        parts: list[Any] = []
        for name in names:
            if name in table.column_names:
                parts.append(replace_line_breaks(as_text(combine_chunks(table[name]))))
            parts.append("\t")
        header = "\t".join(self.format_header(names)) + "\n"
        self.write_text(file, header.encode(), get_string_bytes(concat_strings(*parts[:-1], "\n")))

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int:
        return self.decompress_content(content).count(b"\n") - 1
