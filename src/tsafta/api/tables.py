"""The three jobs on a table in memory. They run the same pipeline, in a temporary directory."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tsafta.api.audit import audit
from tsafta.api.clean import clean
from tsafta.api.frames import ROW_FIELD, ArrowAdapter, create_adapter
from tsafta.api.mine import mine
from tsafta.api.options import Names
from tsafta.api.result import RunResult, Table
from tsafta.arrow.columns import combine_chunks
from tsafta.config.loader import merge_settings, parse_assignments
from tsafta.errors import UsageError

# A table is in input order, and has every removed record in full, also in `mine`.
OUTPUT_SETTINGS = {"output": {"format": "parquet", "removed": "full", "partition_by": "none"}}
DIRECTORY_OPTIONS = ("out", "format", "overwrite", "append")


def clean_table(frame: Table, lang: Names | None = None, **options: Any) -> RunResult[Table]:
    """Like `clean`, but return tables instead of writing a directory.

    Args:
        frame: A pandas or Polars frame, an Arrow table, a Hugging Face dataset or a list of dicts.
        lang: The languages to keep.
        **options: The other options of `clean`.

    Returns:
        The kept and the removed records, in the type of `frame`, and the report. A pandas frame
        keeps its index, and a dataset its features.

    Raises:
        UsageError: `frame`, an option or a setting is invalid.
    """
    return _run_on_table(clean, frame, {"lang": lang, **options})


def audit_table(
    frame: Table, source_lang: str | None = None, target_lang: str | None = None, **options: Any
) -> RunResult[Table]:
    """Like `audit`, but on a table. See `clean_table`."""
    languages = {"source_lang": source_lang, "target_lang": target_lang}
    return _run_on_table(audit, frame, languages | options)


def mine_table(frame: Table, dialect: str | None = None, **options: Any) -> RunResult[Table]:
    """Like `mine`, but on a table. See `clean_table`."""
    return _run_on_table(mine, frame, {"dialect": dialect, **options})


def _run_on_table(job: Callable[..., Any], frame: Any, options: dict[str, Any]) -> RunResult[Any]:
    if name := next((name for name in DIRECTORY_OPTIONS if name in options), None):
        raise UsageError(
            f"{job.__name__}_table writes no directory, so it takes no {name}. "
            f"Use tsafta.{job.__name__}."
        )
    adapter = create_adapter(frame)
    settings = merge_settings([parse_assignments(options.pop("set", None) or ()), OUTPUT_SETTINGS])
    with tempfile.TemporaryDirectory(prefix="tsafta-") as directory:
        report = job(adapter.to_input(), out=directory, set=settings, **options)
        kept, removed = (_read_partition(Path(directory, name)) for name in ("kept", "removed"))
    if removed is None and kept is not None:
        removed = kept[:0].append_column("reason", pa.array([], pa.string()))
    elif kept is None and removed is not None:
        kept = removed[:0].drop_columns(["reason", "findings"])
    return RunResult(_convert_table(kept, adapter), _convert_table(removed, adapter), report)


def _read_partition(directory: Path) -> pa.Table | None:
    paths = sorted(directory.rglob("part-*.parquet"))
    return pa.concat_tables(pq.ParquetFile(path).read() for path in paths) if paths else None


def _convert_table(table: pa.Table | None, adapter: ArrowAdapter) -> Any:
    if table is None:  # the input has no rows
        return adapter.frame
    return adapter.from_output(table.drop_columns(ROW_FIELD), combine_chunks(table[ROW_FIELD]))
