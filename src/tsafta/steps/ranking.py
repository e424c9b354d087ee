"""Deterministic ordering of counters for report sections."""

from collections.abc import Mapping
from typing import Any


def rank_counts(counts: Mapping[Any, int]) -> list[tuple[Any, int]]:
    """Sort by descending count. Unlike in `most_common`, ties do not depend on the shard order."""
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
