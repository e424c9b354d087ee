"""Keys that join a sampled pair to the other kept translations of its source."""

import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.json_scalars import concat_strings
from tsafta.arrow.strings import to_large_string
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.report.sampling.outcomes import Outcomes

CONFLICT_CODE = "conflicting_targets"
KEY_PREFIX = "\0source:"  # the keys share a column with record ids


def build_conflict_keys(batch: Batch, outcomes: Outcomes, context: RunContext) -> pa.Array:
    """Return a key of the source for each pair that has the flag `CONFLICT_CODE`, else null."""
    keys = pa.nulls(len(batch), pa.large_string())
    if CONFLICT_CODE not in outcomes.flagged or len(batch.texts) == 1:
        return keys
    from tsafta.alignment.near_keys import compute_near_keys  # only `audit` loads its kernels
    from tsafta.alignment.pair_sides import get_foldings

    rows = outcomes.flagged[CONFLICT_CODE].rows
    hashes = compute_near_keys(batch.text.take_rows(rows), get_foldings(context)[0])
    return replace_rows(keys, rows, concat_strings(KEY_PREFIX, to_large_string(pa.array(hashes))))
