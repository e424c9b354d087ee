"""`RunResult`: the records and the report of a run, in memory."""

import html
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import pyarrow as pa

from tsafta.api.options import PathLike
from tsafta.arrow.columns import combine_chunks, concat_fields
from tsafta.errors import UsageError
from tsafta.io.json.type_inference import to_native_column
from tsafta.io.sources.discovery import find_sources
from tsafta.pipeline.part_files import open_part_reader

Table = TypeVar("Table")

CHUNK_BYTES = 16 << 20
RECORD_SUFFIXES = (".jsonl", ".parquet", ".csv", ".tsv", ".sqlite")


@dataclass(frozen=True, repr=False)
class RunResult(Generic[Table]):
    """The outcome of a run. A notebook displays its funnel.

    Attributes:
        kept: The kept records.
        removed: The removed records, with their `reason` and `findings`.
        report: The report, as in `report.json`.
    """

    kept: Table
    removed: Table
    report: dict[str, Any]

    def __repr__(self) -> str:
        report = self.report
        return f"<RunResult of {report['job']}: {report['kept']:,} of {report['read']:,} kept>"

    def _repr_html_(self) -> str:
        rows, previous_count = [], self.report["read"]
        for entry in self.report["funnel"]:
            cells = (
                entry["step"],
                f"{previous_count - entry['remaining']:,}",
                f"{entry['remaining']:,}",
            )
            rows.append(
                "<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in cells) + "</tr>"
            )
            previous_count = entry["remaining"]
        header = "<tr><th>step</th><th>removed</th><th>remaining</th></tr>"
        caption = f"Kept {self.report['kept']:,} of {self.report['read']:,} records"
        return f"<table><caption>{caption}</caption>{header}{''.join(rows)}</table>"


def load_run(directory: PathLike) -> RunResult[pa.Table]:
    """Read a finished run into memory.

    Args:
        directory: A local run directory of any job and output format.

    Returns:
        Arrow tables, and the report. For `split`, `kept` has all splits, with the column `split`.

    Raises:
        UsageError: `directory` holds no finished run.
    """
    directory = Path(directory)
    if not (directory / "report.json").is_file():
        raise UsageError(f"{directory} holds no finished run: it has no report.json.")
    report = json.loads((directory / "report.json").read_bytes())
    tables = {
        partition: _read_records(directory, partition, report["files"])
        for partition in report["written"]
    }
    removed = tables.pop("removed")
    if "kept" not in tables:
        tables = {
            name: table.append_column("split", pa.repeat(name, len(table)))
            for name, table in tables.items()
            if len(table)
        }
    return RunResult(_merge_tables(list(tables.values())), _merge_tables([removed]), report)


def _read_records(directory: Path, partition: str, file_names: list[str]) -> pa.Table:
    """Read the part files of one output directory. Fields from JSON stay unparsed."""
    paths = [
        path
        for path in (directory / name for name in file_names if name.startswith(f"{partition}/"))
        if path.name.startswith("part-") and set(path.suffixes) & set(RECORD_SUFFIXES)
    ]
    tables = []
    for source in find_sources(paths) if paths else ():
        reader = open_part_reader(source)
        tables += [reader.parse_chunk(chunk).fields for chunk in reader.iter_chunks(CHUNK_BYTES)]
    return _concat_tables(tables)


def _merge_tables(tables: list[pa.Table]) -> pa.Table:
    table = _concat_tables(tables)
    columns = [to_native_column(combine_chunks(column)) for column in table.columns]
    return pa.table(columns, table.column_names)


def _concat_tables(tables: list[pa.Table]) -> pa.Table:
    return tables[0] if len(tables) == 1 else concat_fields(tables, list(map(len, tables)))
