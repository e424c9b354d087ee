"""`audit --repair` on planted shifts."""

import random
from collections import Counter
from collections.abc import Iterator

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import is_kept, run_job
from benchmarks.harness.tables import Table

DATASETS = ("ntrex",)
OFFSET_RANGES = [(1, 1), (2, 10), (11, 50), (51, 200)]
SPAN_ROWS = (20, 300)

Pair = tuple[str, str]


def plant_shift(
    pairs: list[Pair], distance: int, rng: random.Random
) -> tuple[list[Pair], set[Pair]]:
    """Delete `distance` texts from one side, and as many from the other side further down.

    Returns:
        The rows, and the true pairs whose texts are now in different rows.
    """
    row_count = min(rng.randint(*SPAN_ROWS), len(pairs) // 4)
    start = rng.randrange(len(pairs) - row_count - 2 * distance)
    end = start + distance + row_count
    sides = [list(side) for side in zip(*pairs, strict=True)]
    first_side = rng.randrange(2)
    del sides[first_side][start : start + distance], sides[1 - first_side][end : end + distance]
    return list(zip(*sides, strict=True)), set(pairs[start + distance : end])


def count_repairs(pairs: list[Pair], label: str, distance: int, rng: random.Random) -> Counter:
    """Plant one shift in `pairs`, and count the outcomes of `--repair`."""
    rows, shifted_pairs = plant_shift(pairs, distance, rng)
    records = [{"source": source, "target": target} for source, target in rows]
    options = {"skip": "encoding,noise,duplicates,privacy", "repair": True}
    kept = filter(is_kept, run_job(tsafta.audit, records, "eng", label, **options)[0])
    repaired = {(row["source"], row["target"]) for row in kept if "realigned" in row["edits"]}
    return Counter(
        shifted=len(shifted_pairs),
        restored=len(repaired & shifted_pairs),
        repaired=len(repaired),
        wrong=len(repaired - set(pairs)),
    )


def run_benchmark(context: Context) -> Iterator[Table]:
    rng, rows = random.Random(0), []
    corpora = {
        label: [
            (row["source"], row["target"]) for row in context.read_records(f"pairs/ntrex/{label}")
        ]
        for label in context.list_files("pairs/ntrex")
    }
    for low, high in context.select_cases(OFFSET_RANGES):
        counts = Counter()
        for label, pairs in corpora.items():
            counts += count_repairs(pairs, label, rng.randint(low, high), rng)
        rows.append(
            {
                "offsets": f"{low} to {high}",
                "shifted rows": counts["shifted"],
                "restored": counts["restored"] / counts["shifted"],
                "wrong among repaired": counts["wrong"] / max(counts["repaired"], 1),
            }
        )
    yield Table("planted shifts", rows)
