"""The reader for Excel and OpenDocument workbooks."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any
from xml.parsers.expat import ExpatError

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tsafta.arrow.columns import find_name, to_json_column
from tsafta.errors import UsageError, suggest_choice
from tsafta.io import limits
from tsafta.io.header import SAMPLE_ROWS, Header, find_header
from tsafta.io.reader import Reader, ReadSettings, group_by_weight
from tsafta.io.sources.in_memory import encode_json_value
from tsafta.io.sources.source import Source
from tsafta.io.tables.workbook_sizes import check_workbook_size
from tsafta.io.text_field import find_text_field_by_name


class SpreadsheetReader(Reader):
    """Reads the sheet that `read.table` names, or else the only plausible visible sheet."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        _check_size(source)
        with source.wrap_read_errors(CalamineError), _open_workbook(source) as workbook:
            self.sheet, self.header = self._choose_sheet(workbook)
        limits.check_field_count(len(self.header.names), source.name)
        self.warnings += self.header.list_warnings(source.name)

    @classmethod
    def list_table_names(cls, source: Source, settings: ReadSettings) -> list[str]:
        _check_size(source)
        with source.wrap_read_errors(CalamineError), _open_workbook(source) as workbook:
            sheets = workbook.sheets_metadata  # hidden sheets included
            return [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]

    def detect_text_fields(self) -> tuple[str, ...]:
        match = find_text_field_by_name(self.header.names, self.settings.text_field)
        return (match,) if match else super().detect_text_fields()

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        with self.source.wrap_read_errors(CalamineError), _open_workbook(self.source) as workbook:
            rows = islice(_iter_rows(workbook, self.sheet), self.header.row_count, None)
            for group in group_by_weight(
                ((row, sum(map(_estimate_cell_size, row))) for row in rows), chunk_size
            ):
                yield self.header.build_table(
                    [_build_column(values) for values in zip(*group, strict=True)]
                )

    def _choose_sheet(self, workbook: CalamineWorkbook) -> tuple[str, Header]:
        file_name, requested_sheet = self.source.name, self.settings.table
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (requested_sheet or sheet.visible == SheetVisibleEnum.Visible)
        ]
        if requested_sheet:
            if not (match := find_name(requested_sheet, names)):
                raise UsageError(
                    f"{file_name} has no sheet {requested_sheet!r}. "
                    + suggest_choice(requested_sheet, names)
                )
            names = [match]
        if not names:
            raise UsageError(f"{file_name} has no visible worksheet.")
        headers = {name: self._find_sheet_header(workbook, name) for name in names}
        nonempty_sheets = [name for name in names if headers[name].names] or names[:1]
        candidates = [
            name for name in nonempty_sheets if headers[name].has_known_name
        ] or nonempty_sheets
        if len(candidates) > 1:
            raise UsageError(
                f"{file_name} has several sheets: {', '.join(nonempty_sheets)}. "
                "Name one with --table."
            )
        if len(nonempty_sheets) > 1:
            self.warn(
                f"Of the sheets of {file_name}, only {candidates[0]} was read. "
                "--table selects another sheet."
            )
        return candidates[0], headers[candidates[0]]

    def _find_sheet_header(self, workbook: CalamineWorkbook, sheet: str) -> Header:
        rows = islice(_iter_rows(workbook, sheet), SAMPLE_ROWS)
        return find_header(
            [[str(_convert_cell(cell)) for cell in row] for row in rows], self.settings.text_field
        )


@lru_cache(maxsize=1)  # each sheet of a workbook may get a reader
def _check_size(source: Source) -> None:
    if source.head.startswith(b"PK"):
        errors = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ExpatError, ValueError
        with source.wrap_read_errors(*errors), source.open_seekable() as file:
            check_workbook_size(file)


def _open_workbook(source: Source) -> CalamineWorkbook:
    with source.open_seekable() as file:
        file.seek(0)
        return CalamineWorkbook.from_filelike(file)


def _iter_rows(workbook: CalamineWorkbook, name: str) -> Iterator[list[Any]]:
    """Yield the non-empty rows of a sheet, all of equal width."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    rows = (
        (row[-sheet.width :] for row in sheet.iter_rows(preserve_errors=True))
        if sheet.height
        else ()
    )
    return (row for row in rows if any(not isinstance(cell, str) or cell.strip() for cell in row))


def _estimate_cell_size(cell: Any) -> int:
    return len(cell) if isinstance(cell, str) else 8


def _convert_cell(cell: Any) -> Any:
    """Convert a cell to a JSON value. Workbooks store integers and dates as floats."""
    if isinstance(cell, CellError):
        return cell.value  # such as `#N/A`, which is what a CSV export holds
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return int(cell)
    if isinstance(cell, datetime.timedelta):
        return str(cell)
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else cell


def _build_column(cells: Sequence[Any]) -> pa.Array:
    """Encode cells as JSON, since each has its own type. An empty cell is "", as in CSV."""
    return to_json_column([encode_json_value(_convert_cell(cell)) for cell in cells])
