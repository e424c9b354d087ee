"""The CSV writer. Its output is safe to open in a spreadsheet."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import STRING_TYPES, as_json, as_text, combine_chunks
from tsafta.arrow.json_scalars import concat_strings, to_string_scalar
from tsafta.arrow.strings import to_large_string
from tsafta.io.csv.column_types import DelimitedWriter

# Leading apostrophes match too, so that removing one from an escaped cell restores its value.
FORMULA = r"^'*([\t\r\n]|[\s\pZ\pC]*[-=+@－＝＋＠])"


class CsvWriter(DelimitedWriter):
    """Writes every value in quotes, and a null as an empty cell."""

    extension = ".csv"

    def format_header(self, names: list[str]) -> list[str]:
        return _escape_formulas(to_large_string(names)).to_pylist()

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        from pyarrow import csv

        names = (schema or table.schema).names
        absent = pa.nulls(len(table), pa.large_string())
        columns = [
            _format_cells(combine_chunks(table[name])) if name in table.column_names else absent
            for name in names
        ]
        buffer = pa.BufferOutputStream()
        csv.write_csv(pa.table(columns, self.format_header(names)), buffer)
        # Without a BOM, Excel decodes the file with the system's legacy code page.
        self.write_text(file, BOM_UTF8, memoryview(buffer.getvalue()))

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int:
        from pyarrow import csv

        content = self.decompress_content(content)
        names = self.format_header(list(required_fields))
        return csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(newlines_in_values=True),
            csv.ConvertOptions(
                include_columns=names, column_types=dict.fromkeys(names, pa.string())
            ),
        ).num_rows


def _format_cells(column: pa.Array) -> pa.LargeStringArray:
    """Convert values to text, and escape formulas in strings. The number -5 is not escaped."""
    if pa.types.is_dictionary(column.type):
        return _format_cells(column.dictionary).take(column.indices)
    texts = as_text(column)
    if column.type in STRING_TYPES:
        return _escape_formulas(texts)
    is_string = pc.starts_with(as_json(column), '"')
    return pc.if_else(is_string, _escape_formulas(texts), texts) if is_string.true_count else texts


def _escape_formulas(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Prevent CSV injection: prefix an apostrophe to each text that matches `FORMULA`."""
    is_formula = pc.match_substring_regex(texts, FORMULA)
    if not is_formula.true_count:
        return texts
    prefixes = pc.if_else(is_formula, to_string_scalar("'"), to_string_scalar(""))
    return concat_strings(prefixes, texts)
