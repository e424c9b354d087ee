"""The size of a zipped workbook in memory, measured before Calamine loads it.

Calamine holds a sheet as a dense rectangle, with a copy of a shared string or a repeated cell in
each cell that uses it.
"""

import codecs
import re
import zipfile
from functools import cache, partial
from itertools import chain
from typing import IO
from xml.parsers import expat

from tsafta.io import limits

CELL_BYTES = 32
BLOCK_BYTES = 1 << 16
# Only sizes matter, so the bytes that expat refuses and Calamine accepts become letters.
_TO_ASCII = bytes(byte if 32 <= byte < 127 or byte in b"\t\n\r" else 120 for byte in range(256))
_ROOT = re.compile(rb"<(?:[\w.-]+:)?(sst|worksheet|document-content)[\s>]")
_ODS_CELLS = ("table:table-cell", "table:covered-table-cell")


def check_workbook_size(file: IO[bytes]) -> None:
    """Check the in-memory size of an xlsx or ods file against `EXPANSION_ALLOWANCE_BYTES`.

    Raises:
        OSError: The workbook exceeds the limit.
        ExpatError: A sheet is not well-formed XML.
    """
    archive = zipfile.ZipFile(file)
    _check_size(sum(member.file_size for member in archive.infolist()))
    members = []
    for member in archive.infolist():
        if member.filename == "content.xml" or member.filename.lower().startswith("xl"):
            with archive.open(member) as stream:
                if root := _ROOT.search(stream.read(BLOCK_BYTES)):
                    members.append((root[1], member))
    string_sizes: list[int] = []
    for name, member in sorted(members, key=lambda item: item[0]):  # `sst` before `worksheet`
        scanner = _OdsScanner() if name == b"document-content" else _XlsxScanner(string_sizes)
        with archive.open(member) as stream:
            scanner.scan_xml(stream)


class _SheetScanner:
    """Tracks the bounding box of the non-empty cells, and the bytes of their strings."""

    def __init__(self) -> None:
        self.text_bytes = 0
        self.row = self.column = 0  # counted from 1
        self.first_row = self.first_column = 1 << 62
        self.last_row = self.last_column = 0

    def scan_xml(self, stream: IO[bytes]) -> None:
        parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler = self.handle_start_tag
        parser.EndElementHandler = self.handle_end_tag
        parser.CharacterDataHandler = self.add_text
        first = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        for block in chain([first], iter(partial(stream.read, BLOCK_BYTES), b"")):
            parser.Parse(block.translate(_TO_ASCII))
            _check_size(self.compute_size())
        parser.Parse(b"", True)
        _check_size(self.compute_size())

    def compute_size(self) -> int:
        height = max(self.last_row - self.first_row + 1, 0)
        return self.text_bytes + CELL_BYTES * height * (self.last_column - self.first_column + 1)

    def add_cell(self, row: int, column: int) -> None:
        self.first_row, self.last_row = min(self.first_row, row), max(self.last_row, row)
        self.first_column = min(self.first_column, column)
        self.last_column = max(self.last_column, column)

    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def handle_end_tag(self, name: str) -> None:
        raise NotImplementedError

    def add_text(self, text: str) -> None:
        raise NotImplementedError


class _XlsxScanner(_SheetScanner):
    """Scans the shared string table into `string_sizes`, or a worksheet that refers to it."""

    def __init__(self, string_sizes: list[int]) -> None:
        super().__init__()
        self.string_sizes = string_sizes
        self.is_shared = False
        self.texts: list[str] = []

    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if name == "c":
            self.is_shared = attributes.get("t") == "s"
            letters = (reference := attributes.get("r", "")).rstrip("0123456789")
            self.column = _parse_column(letters) or self.column + 1
            self.row = int(reference[len(letters) :] or self.row)
        elif name == "row":
            self.row, self.column = int(attributes.get("r") or self.row + 1), 0
        elif name in ("v", "si"):
            self.texts = []

    def handle_end_tag(self, name: str) -> None:
        name = name.rpartition(":")[2]
        if name == "si":
            self.string_sizes.append(sum(map(len, self.texts)))
        elif name in ("v", "is"):
            self.add_cell(self.row, self.column)
            if self.is_shared and self.string_sizes:
                text = "".join(self.texts).strip()
                index = int(text) if text.isdigit() else 0
                self.text_bytes += sum(self.string_sizes[index : index + 1])
            self.texts = []

    def add_text(self, text: str) -> None:
        self.texts.append(text)


class _OdsScanner(_SheetScanner):
    """Sums over all sheets, because Calamine loads them together."""

    def __init__(self) -> None:
        super().__init__()
        self.row_repeats = self.column_repeats = 1
        self.has_value = False

    def handle_start_tag(self, name: str, attributes: dict[str, str]) -> None:
        if name == "table:table-row":
            self.row_repeats, self.column = (
                _parse_count(attributes, "table:number-rows-repeated"),
                0,
            )
        elif name in _ODS_CELLS:
            self.column_repeats = _parse_count(attributes, "table:number-columns-repeated")
            values = [text for key, text in attributes.items() if re.search("value|formula", key)]
            self.has_value = bool(values)
            if values:
                self.add_cell(self.row + 1, self.column + 1)
                self.add_cell(self.row + self.row_repeats, self.column + self.column_repeats)
                self._add_bytes(max(map(len, values)))
        elif name == "text:s":
            self._add_bytes(_parse_count(attributes, "text:c"))
        elif name.startswith("text:"):
            self._add_bytes(1)

    def handle_end_tag(self, name: str) -> None:
        if name in _ODS_CELLS:
            self.column, self.has_value = self.column + self.column_repeats, False
        elif name == "table:table-row":
            self.row += self.row_repeats
        elif name == "table:table":
            size = self.compute_size()
            _SheetScanner.__init__(self)
            self.text_bytes = size

    def add_text(self, text: str) -> None:
        self._add_bytes(len(text))

    def _add_bytes(self, byte_count: int) -> None:
        if self.has_value:
            self.text_bytes += byte_count * self.row_repeats * self.column_repeats


def _parse_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)


@cache
def _parse_column(letters: str) -> int:
    """Convert column letters to a 1-based index: `A` is 1 and `AA` is 27."""
    return sum((ord(letter) & 31) * 26**power for power, letter in enumerate(letters[:-9:-1]))


def _check_size(byte_count: int) -> None:
    if byte_count > limits.EXPANSION_ALLOWANCE_BYTES:
        raise OSError(
            "it expands to over 1 GB, the limit for a workbook, counting repeated values and "
            "the empty cells between values. Save the sheet as CSV"
        )
