"""The model file: an Arrow IPC file with one row for each `Table`.

It is memory-mapped, so a process reads only the pages of the scripts that it identifies.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from tsafta.errors import UsageError, build_format_error
from tsafta.langid import model_format_1
from tsafta.langid.features import get_script_group
from tsafta.langid.table import CONSTANT_COUNT, Table, Weights, build_table, unpack_languages
from tsafta.text.characters import load_character_table

FORMAT_PREFIX, FORMAT_VERSION = "tsafta-language-", 2
FILE_SIGNATURE = b"ARROW1"
BUILT_IN_MODEL_PATH = Path(__file__).with_name("model.arrow")
ARRAY_FIELDS = Table._fields[1:]


class Model:
    """A model file, opened for reading.

    Attributes:
        tables: By script, its primary table, and then its secondary table if it has one. The
            secondary table is used only for text that fits no language of the primary one.
        thin_labels: The labels that were trained on little running text, or on none.

    Raises:
        UsageError: `path` is not a model, or has a newer format.
    """

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                is_arrow = file.read(len(FILE_SIGNATURE)) == FILE_SIGNATURE
            if is_arrow:
                rows = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
                header = json.loads(rows.schema.metadata[b"header"])
            else:
                header = model_format_1.read_header(path)
            version = int(str(header["format"]).removeprefix(FORMAT_PREFIX))
            if version > FORMAT_VERSION:
                raise build_format_error(f"The language model {path}", version, FORMAT_VERSION)
            self.tables = _map_tables(rows) if is_arrow else model_format_1.read_tables(path)
        except UsageError:
            raise
        except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile):
            raise UsageError(f"{path} is not a language model that tsafta can read.") from None
        self.thin_labels = frozenset(header.get("thin_labels", ()))


def _map_tables(rows: pa.RecordBatch) -> dict[str, list[Table]]:
    """Return zero-copy views of the tables in `rows`."""
    tables = defaultdict(list)
    for row, script in enumerate(rows["script"].to_pylist()):
        constants, offsets, entries, dense_rows = (
            rows[name][row].values.to_numpy() for name in ARRAY_FIELDS
        )
        width = len(constants) // CONSTANT_COUNT
        labels = tuple(rows["labels"][row].as_py().split())
        tables[script].append(
            Table(
                labels,
                constants.reshape(-1, width),
                offsets,
                entries,
                dense_rows.reshape(-1, width),
            )
        )
    return dict(tables)


def add_languages(
    tables: Mapping[str, Sequence[Table]], languages: Iterable[Weights]
) -> dict[str, list[Table]]:
    """Return `tables` with each of `languages` added to the primary table of its script."""
    script_names = load_character_table().script_names
    languages_by_script = defaultdict(list)
    for language in languages:
        languages_by_script[script_names[get_script_group(language.label[-4:])]].append(language)
    result = {script: list(script_tables) for script, script_tables in tables.items()}
    for script, columns in languages_by_script.items():
        key_bits, secondary_tables = None, []
        if script in result:
            primary, *secondary_tables = result[script]
            key_bits, columns = primary.key_bits, unpack_languages(primary) + columns
        columns.sort(key=lambda language: language.label)
        result[script] = [build_table(columns, key_bits), *secondary_tables]
    return result


def write_model(
    path: Path, tables: Mapping[str, Sequence[Table]], thin_labels: Iterable[str] = ()
) -> None:
    """Write a model atomically. The arguments are the attributes of `Model`."""
    rows = [(script, table) for script in sorted(tables) for table in tables[script]]
    columns = {
        "script": pa.array([script for script, _ in rows]),
        "labels": pa.array([" ".join(table.labels) for _, table in rows]),
    }
    for name in ARRAY_FIELDS:
        arrays = [getattr(table, name).ravel() for _, table in rows]
        offsets = np.cumsum([0, *map(len, arrays)])
        columns[name] = pa.LargeListArray.from_arrays(offsets, np.concatenate(arrays))
    header = {"format": f"{FORMAT_PREFIX}{FORMAT_VERSION}", "thin_labels": sorted(thin_labels)}
    batch = pa.record_batch(columns, metadata={"header": json.dumps(header)})
    partial_path = path.with_name(path.name + ".part")
    with pa.ipc.new_file(partial_path, batch.schema) as writer:
        writer.write_batch(batch)
    partial_path.replace(path)
