"""The error taxonomy: how many pairs pass, how many fail each check, and how the checks overlap."""

from collections import Counter
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tsafta.core.batch import Batch
from tsafta.core.collector import Collector, Summary
from tsafta.core.task_context import TaskContext
from tsafta.steps.ranking import rank_counts


class Taxonomy(Collector):
    """Counts the pairs by the sorted tuple of their reason codes."""

    name = "taxonomy"

    def collect_batch(self, batch: Batch, task: TaskContext) -> Counter[Any]:
        findings = batch.get_findings()
        removals = findings.filter(findings["removes"])
        codes = sorted(pc.unique(removals["code"]).to_pylist())
        bitsets = np.zeros(len(batch), np.int64)
        for bit, code in enumerate(codes):
            rows = removals["row"].filter(pc.equal(removals["code"], code)).to_numpy()
            bitsets[rows] |= 1 << bit
        return Counter(
            {
                tuple(code for bit, code in enumerate(codes) if bitset >> bit & 1): count
                for bitset, count in zip(*np.unique(bitsets, return_counts=True), strict=True)
            }
        )

    def summarize_run(self, counters: Counter[Any], task: TaskContext) -> Summary:
        failure_counts, overlap_counts = Counter[str](), Counter[tuple[str, ...]]()
        for codes, count in counters.items():
            failure_counts.update(dict.fromkeys(codes, count))
            overlap_counts.update(dict.fromkeys(combinations(codes, 2), count))
        failures = {
            code: {"pairs": count, "alone": counters[(code,)]}
            for code, count in rank_counts(failure_counts)
        }
        overlaps = [
            {"codes": list(codes), "pairs": count} for codes, count in rank_counts(overlap_counts)
        ]
        pass_rate = round(counters[()] / counters.total(), 4) if counters else None
        return Summary({"pass_rate": pass_rate, "failures": failures, "overlaps": overlaps})
