"""JSON documents: an array, indented objects, or a table nested in one object.

A streaming kernel rewrites the document as JSON Lines, so a syntax error affects only one record.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from tsafta.io.json.lines_reader import JsonLinesReader, parse_first_record
from tsafta.io.json.tables import can_contain_table, extract_table, list_json_tables
from tsafta.io.reader import SAMPLE_BYTES, ReadSettings
from tsafta.io.sources.source import Source
from tsafta.native.dtypes import ByteArray, IndexArray
from tsafta.native.kernel import compile_kernel, to_unsigned

QUOTE, BACKSLASH, COMMA, COLON, SPACE, NEWLINE = b'"\\,: \n'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
STATE_SIZE = 6  # the variables that `_split_records` carries from block to block
_LEADING_COMMENTS = re.compile(rb"\A((//|#|```).*\n\s*)*")
_DOCUMENT_START = re.compile(rb'\s*(\{|\[\s*([{"\]]|$))')
_OBJECT_LINE = re.compile(rb'^\{[ \t]*".*\}\r?$', re.MULTILINE)


def is_document(head: bytes, may_be_one_line: bool) -> bool:
    """Return whether `head` starts a JSON document rather than JSON Lines.

    Args:
        head: The start of the file, in UTF-8.
        may_be_one_line: The result for a single line that starts an object and does not parse.
    """
    head = _LEADING_COMMENTS.sub(b"", head, count=1)
    if not _DOCUMENT_START.match(head):
        return False
    lines = head.strip().split(b"\n")
    if (record := parse_first_record(head)) is not None:
        return len(lines) == 1 and can_contain_table(record)
    if len(lines) == 1:
        return may_be_one_line or lines[0].startswith(b"[")
    return 2 * len(_OBJECT_LINE.findall(head)) < len(lines) or lines[0].strip() == b"["


class JsonDocumentReader(JsonLinesReader):
    """Reads a JSON document sequentially, by converting it to JSON Lines."""

    @classmethod
    def list_table_names(cls, source: Source, settings: ReadSettings) -> list[str]:
        chunks = cls(source, settings)._iter_top_level_chunks(SAMPLE_BYTES)
        value = _get_only_value(list(islice(chunks, 2)))
        return list_json_tables(value, settings) if value else []

    def plan_parts(self, chunk_size: int) -> None:
        return None

    def iter_chunks(self, chunk_size: int) -> Iterator[bytes]:
        chunks = self._iter_top_level_chunks(chunk_size)
        first_chunks = list(islice(chunks, 2))
        value = _get_only_value(first_chunks)
        if value and (table := extract_table(value, self.settings, self.source.name, self.warn)):
            return self.iter_line_chunks(_convert_to_lines(iter([table])), chunk_size)
        return chain(first_chunks, chunks)

    def _iter_top_level_chunks(self, chunk_size: int) -> Iterator[bytes]:
        blocks = _convert_to_lines(self.iter_blocks(chunk_size))
        return filter(bytes.strip, self.iter_line_chunks(blocks, chunk_size))


def _get_only_value(first_chunks: list[bytes]) -> bytes | None:
    """Return the file's top-level value if it has exactly one, given its first two chunks."""
    is_single = len(first_chunks) == 1 and b"\n" not in first_chunks[0].strip()
    return first_chunks[0] if is_single else None


def _convert_to_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    state = np.zeros(STATE_SIZE, np.int64)
    for block in blocks:
        output = np.empty(2 * len(block), np.uint8)  # each byte may gain a newline
        output_size = _split_records(np.frombuffer(block, np.uint8), output, state)
        yield output[:output_size].tobytes()


@compile_kernel
def _split_records(data: ByteArray, output: ByteArray, state: IndexArray) -> int:
    """Copy one block, with each record on its own line, and return the output size.

    A resumable state machine tracks strings and bracket depth. The brackets and commas of a
    top-level array become newlines, and other whitespace outside strings collapses to one space.
    """
    depth, in_list, in_string, is_escaped, after_space, previous_byte = state
    output_size = 0
    for offset in range(len(data)):
        byte = data[to_unsigned(offset)]
        if in_string and byte != NEWLINE:  # an unterminated string ends with its line
            in_string = 1 if is_escaped or byte != QUOTE else 0
            is_escaped = 1 if not is_escaped and byte == BACKSLASH else 0
            output[to_unsigned(output_size)] = byte
            output_size += 1
            continue
        in_string, is_escaped = 1 if byte == QUOTE else 0, 0
        if byte <= SPACE:
            if after_space:
                continue
            byte = SPACE
        elif depth == 0 and (byte == COMMA or byte == (CLOSE_LIST if in_list else OPEN_LIST)):
            in_list = in_list if byte == COMMA else 1 - in_list
            byte = NEWLINE
        elif byte == OPEN_OBJECT and (depth == 0 or (depth == 1 and previous_byte != COLON)):
            # At depth 1, this recovers from a record that lacks its closing brace.
            output[output_size] = NEWLINE
            output_size += 1
            depth = 1
        elif byte in (OPEN_LIST, OPEN_OBJECT):
            depth += 1
        elif depth and byte in (CLOSE_LIST, CLOSE_OBJECT):
            depth -= 1
        after_space = 1 if byte in (SPACE, NEWLINE) else 0
        previous_byte = previous_byte if after_space else byte
        output[output_size] = byte
        output_size += 1
    state[0], state[1], state[2] = depth, in_list, in_string
    state[3], state[4], state[5] = is_escaped, after_space, previous_byte
    return output_size
