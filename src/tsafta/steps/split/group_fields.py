"""The values of `--group-by`: a field, or the built-in `site` and `file`."""

import hashlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.errors import UsageError
from tsafta.native.dtypes import HashArray
from tsafta.provenance.record_fields import get_field_text
from tsafta.spam.record_sites import find_record_sites
from tsafta.steps.split.input_runs import InputFile

DEFAULT_ID = r"^(?P<file>.*):\d+(?:#\d+)?$"


def get_group_values(batch: Batch, name: str, files: Mapping[str, InputFile]) -> pa.Array:
    """Return each record's value of `name`, or null. A record's own field has precedence.

    Raises:
        UsageError: `name` is `file`, and a run does not state which input a record came from.
    """
    values = get_field_text(batch, name)
    if name == "site":
        return pc.coalesce(values, find_record_sites(batch)[1])
    if name == "file":
        values = pc.coalesce(values, _find_origin_files(batch, files))
        if values.filter(batch.kept_mask).null_count:
            raise UsageError(
                "--group-by file is not possible: the run has several inputs, and its records have "
                "ids of their own. Clean with --sources, then use --group-by source_name."
            )
    return values


def hash_group_values(name: str, values: pa.Array) -> HashArray:
    """Return a 64-bit hash of `name` and each of `values`, which has no nulls."""
    encoded = values.dictionary_encode()
    digests = b"".join(
        hashlib.blake2b(f"{name}\0{value}".encode(), digest_size=8).digest()
        for value in encoded.dictionary.to_pylist()
    )
    return np.frombuffer(digests, "<u8")[encoded.indices.to_numpy()]


def _find_origin_files(batch: Batch, files: Mapping[str, InputFile]) -> pa.Array:
    """Return each record's file. For a record of a run, that is the input that the run read."""
    origins = [files[name].origin_names or (name,) for name in batch.file_names]
    only_names = to_large_string([names[0] if len(names) == 1 else None for names in origins])
    all_names = to_large_string([name for names in set(origins) for name in names])
    id_files = pc.extract_regex(get_field_text(batch, "id"), DEFAULT_ID).flatten()[0]
    id_files = pc.if_else(pc.is_in(id_files, all_names), id_files, None)
    return pc.coalesce(only_names.take(batch.file_index), id_files)
