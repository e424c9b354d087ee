"""The JSON Lines writer."""

from collections.abc import Sequence
from typing import IO, Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import JSON_TYPE, OPTIONAL_MARKER, as_json, encode_json_key, has_marker
from tsafta.arrow.json_scalars import concat_strings, to_string_scalar
from tsafta.io import schemas
from tsafta.io.writer import TextWriter, get_string_bytes


class JsonLinesWriter(TextWriter):
    """Writes one JSON object per line."""

    extension = ".jsonl"

    def list_features(self, file_schemas: list[pa.Schema]) -> list[dict[str, Any]]:
        return schemas.build_features(self.unify_schemas(file_schemas), file_schemas)

    def write(self, table: pa.Table, file: IO[bytes], schema: pa.Schema | None = None) -> None:
        self.write_text(file, encode_json_lines(table))

    def write_tables(
        self, tables: Sequence[pa.Table], file: IO[bytes], schema: pa.Schema | None = None
    ) -> None:
        self.write_text(file, *map(encode_json_lines, tables))

    def count_records(self, content: bytes, required_fields: Sequence[str]) -> int:
        # msgspec cannot match a key that needs an escape.
        checked_names = [name for name in required_fields if "\\" not in encode_json_key(name)]
        names = {f"field{index}": name for index, name in enumerate(checked_names)}
        fields = [(name, msgspec.Raw) for name in names]
        record_type = msgspec.defstruct("Record", fields, rename=names, gc=False)
        return len(msgspec.json.Decoder(record_type).decode_lines(self.decompress_content(content)))


def encode_json_lines(table: pa.Table) -> memoryview:
    """Encode `table` as JSON Lines, column by column.

    A null omits its key in a JSON or `OPTIONAL_MARKER` column, and is `null` in the others.
    """
    is_first_optional = table[0].null_count > 0
    parts: list[Any] = ["{"] if is_first_optional else []
    for field, column in zip(table.schema, table.columns, strict=True):
        key, values = ("," if parts else "{") + encode_json_key(field.name), as_json(column)
        if not values.null_count:
            parts += [key, values]
        elif field.type != JSON_TYPE and not has_marker(field, OPTIONAL_MARKER):
            parts += [key, values.fill_null("null")]
        elif values.null_count < len(values):
            parts += [
                pc.if_else(values.is_valid(), to_string_scalar(key), to_string_scalar("")),
                values.fill_null(""),
            ]
    lines = concat_strings(*parts, "}\n")
    return get_string_bytes(
        pc.replace_substring_regex(lines, "^{,", "{") if is_first_optional else lines
    )
