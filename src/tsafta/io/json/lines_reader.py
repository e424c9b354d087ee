"""The JSON Lines reader."""

import io
from itertools import filterfalse

import pyarrow as pa

from tsafta.arrow.columns import to_json_column
from tsafta.io import limits
from tsafta.io.json.parser import (
    JSON_ERRORS,
    NESTING_ERROR,
    Record,
    build_columns,
    decode_record,
    find_too_deep_rows,
    parse_uniform_lines,
)
from tsafta.io.lines import LineReader
from tsafta.io.reader import FIELD_WEIGHT, ParsedRows, ReadSettings, UnreadableRecord
from tsafta.io.sources.source import Source
from tsafta.io.text_field import find_text_field_by_name
from tsafta.text.utf8 import is_valid_utf8

SHORT_RECORD_LINE_COUNT = (
    200  # with more lines in the head, absent fields may outweigh a record's bytes
)


class JsonLinesReader(LineReader):
    """Reads one JSON object per line. Field values stay unparsed, in `JSON_TYPE` columns."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        head = self.head
        # If all lines are strings, each is a text. Among objects, a string is unreadable.
        self.has_string_records = head.lstrip(b"[ \t\r\n")[:1] == b'"' and b"\n{" not in head
        if head.count(b"\n") > SHORT_RECORD_LINE_COUNT:
            names = {name for line in head.split(b"\n") for name in parse_first_record(line) or ()}
            limits.check_field_count(len(names), source.name)
            self.record_weight = max(self.record_weight, FIELD_WEIGHT * len(names))

    def detect_text_fields(self) -> tuple[str, ...]:
        record = parse_first_record(self.head)
        text_field = find_text_field_by_name(record or (), self.settings.text_field)
        return (text_field,) if text_field else super().detect_text_fields()

    def parse_chunk(self, chunk: bytes) -> ParsedRows:
        lines = list(filterfalse(bytes.isspace, io.BytesIO(chunk)))
        objects = [b'{"text":%b}' % line for line in lines] if self.has_string_records else lines
        errors: dict[int, object] = {}
        columns = parse_uniform_lines(objects) if lines and is_valid_utf8(chunk) else None
        if columns is None or find_too_deep_rows(columns.values()):
            records = [
                _decode_or_store_error(line, row, errors) for row, line in enumerate(objects)
            ]
            columns = build_columns(records, self.source.name)
            if deep_rows := find_too_deep_rows(columns.values()):
                errors |= dict.fromkeys(deep_rows, NESTING_ERROR)
                records = [{} if row in deep_rows else record for row, record in enumerate(records)]
                columns = build_columns(records, self.source.name)
        fields = pa.table({name: to_json_column(values) for name, values in columns.items()})
        unreadable = {
            row: UnreadableRecord.from_line(lines[row], errors[row]) for row in sorted(errors)
        }
        return ParsedRows(fields, len(lines), unreadable)


def parse_first_record(text: bytes) -> Record | None:
    """Parse the first non-blank line of `text`; return None if it is not a JSON object."""
    try:
        return decode_record(text.lstrip().partition(b"\n")[0])
    except JSON_ERRORS:
        return None


def _decode_or_store_error(line: bytes, row: int, errors: dict[int, object]) -> Record:
    try:
        return decode_record(line)
    except RecursionError:
        errors[row] = NESTING_ERROR
    except ValueError as error:
        errors[row] = error.with_traceback(None)
    return {}
