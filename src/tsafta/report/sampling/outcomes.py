"""The outcomes and scores of a batch's records, as arrays."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import combine_chunks
from tsafta.core.batch import Batch
from tsafta.core.catalog import READ_STEP
from tsafta.core.context import RunContext
from tsafta.native.dtypes import Array, IndexArray


class Failures(NamedTuple):
    """The records that have a finding with one code.

    Attributes:
        rows: Their row indices, in ascending order.
        distances: `|value - limit| / |limit|` of each finding, or infinity if it has no limit.
    """

    rows: IndexArray
    distances: Array


@dataclass(frozen=True)
class Outcomes:
    """A batch's findings, grouped by code.

    Attributes:
        findings: All findings.
        removed: The removed records, by the code that removed them.
        flagged: The kept records, by each code that flagged them.
    """

    findings: pa.Table
    removed: dict[str, Failures]
    flagged: dict[str, Failures]

    @classmethod
    def from_batch(cls, batch: Batch) -> "Outcomes":
        """Group the findings that `batch` has so far."""
        findings = batch.get_findings()
        rows = findings["row"].to_numpy()
        values, limits = (
            combine_chunks(findings[name]).to_numpy(False) for name in ("value", "limit")
        )
        relative_distances = abs(values - limits) / np.where(limits, abs(limits), 1)
        distances = np.nan_to_num(relative_distances, nan=np.inf, posinf=np.inf)
        encoded_codes = pc.dictionary_encode(combine_chunks(findings["code"]))
        codes, code_ids = encoded_codes.dictionary.to_pylist(), encoded_codes.indices.to_numpy()

        def group_by_code(selected_mask: Array, keys: Array) -> dict[str, Failures]:
            """Group the first selected finding of each distinct key."""
            indices = np.flatnonzero(selected_mask)
            indices = indices[np.unique(keys[indices], return_index=True)[1]]
            return {
                code: Failures(rows[members], distances[members])
                for code_id, code in enumerate(codes)
                if len(members := indices[code_ids[indices] == code_id])
            }

        removed = group_by_code(np.asarray(findings["removes"]), rows)
        flagged = group_by_code(batch.kept_mask[rows], rows * len(codes) + code_ids)
        return cls(findings, removed, flagged)


def get_limits(context: RunContext) -> dict[str, float]:
    """Return the limit of each rule of the run, by the name of its score."""
    return {
        score_name: rule.get_limit(context.settings.get(step_name))
        for score_name, (step_name, rule) in context.catalog.rules.items()
    }


def collect_scores(
    batch: Batch, outcomes: Outcomes, context: RunContext, exempt: bool = False
) -> dict[str, Array]:
    """Return the score of each rule as float32, with NaN where the rule did not apply.

    A rule does not apply to a record that an earlier step removed or that its condition exempts.
    With `exempt`, return only the scores of the records that a condition exempts.
    """
    step_order = [READ_STEP, *(name for name in context.settings if name in context.selected_steps)]
    last_step_indices = np.full(len(batch), len(step_order), np.int16)
    for reason, failures in outcomes.removed.items():
        declaration = context.catalog.reasons.get(reason)
        step_name = declaration.step if declaration else READ_STEP
        # Every check runs on a readable pair, even if an earlier check removed it.
        if len(batch.texts) == 1 or (declaration and step_name == READ_STEP):
            last_step_indices[failures.rows] = step_order.index(step_name)

    scores, limits = {}, get_limits(context)
    for score_name, (step_name, rule) in context.catalog.rules.items():
        # A score that is its own condition is absent where it is 0, and not exempt.
        if exempt and rule.condition in (None, score_name):
            continue
        if score_name in batch.scores:
            values = batch.scores[score_name].astype(np.float32)
        elif score_name in batch.annotations:
            values = batch.annotations[score_name].values.to_numpy(False).astype(np.float32)
        else:
            continue
        applicable_mask = last_step_indices >= step_order.index(step_name)
        if rule.reason in outcomes.removed:  # the catalog may attribute it to an earlier step
            rows = outcomes.removed[rule.reason].rows
            applicable_mask[rows] |= rule.find_failures(values[rows], limits[score_name])
        if rule.condition:
            applicable_mask &= (batch.scores[rule.condition] > 0) != exempt
        values[~applicable_mask] = np.nan
        scores[score_name] = values
    return scores
