import random

import pytest
from support import generate_prose, read_jsonl, write_dirty_corpus, write_jsonl

import tsafta
from tsafta.pipeline import counters, runner
from tsafta.runtime import scheduler, shuffle


def run_clean(source, out, **options):
    report = tsafta.clean(source, "hau", out=out, workers=1, **options)
    counts = {key: report[key] for key in ("funnel", "reasons", "edits", "language", "boilerplate")}
    lines = [
        b"".join(path.read_bytes() for path in sorted((out / partition).glob("*.jsonl")))
        for partition in ("kept", "removed")
    ]
    return counts, lines


@pytest.mark.parametrize("seed", range(3))
def test_clean_any_shard_size_matches_single_shard(tmp_path, seed):
    source = write_dirty_corpus(tmp_path / "in.jsonl", 150, seed)
    size = random.Random(seed).randrange(2000, 12000)
    expected = run_clean(source, tmp_path / "single")
    assert expected == run_clean(source, tmp_path / "sharded", set={"run.shard_bytes": size})
    assert expected[0]["reasons"].keys() >= {"exact_duplicate", "near_duplicate", "unreadable"}
    assert expected[0]["edits"].keys() >= {"boilerplate", "markup", "mojibake", "phone"}


@pytest.fixture
def small_limits(monkeypatch):
    """Make a few records need merge stages, many partitions and several rounds of shuffles."""
    monkeypatch.setattr(shuffle, "MAX_FILES_PER_READ", 3)
    monkeypatch.setattr(shuffle, "PARTITION_BYTES", 4000)
    monkeypatch.setattr(shuffle, "BLOCK_BYTES", 300)
    monkeypatch.setattr(scheduler, "MAX_TASKS_PER_SUBMISSION", 3)
    monkeypatch.setattr(counters, "MAX_FILES_PER_TASK", 4)


def test_multi_round_shuffle_matches_single_round(tmp_path, request):
    source = write_dirty_corpus(tmp_path / "in.jsonl")
    expected = run_clean(source, tmp_path / "single")
    request.getfixturevalue("small_limits")
    assert expected == run_clean(source, tmp_path / "sharded", set={"run.shard_bytes": 8000})


def test_release_memory_only_with_many_shards_and_once_per_stage(tmp_path, monkeypatch):
    source, calls = write_dirty_corpus(tmp_path / "in.jsonl", 40), []
    monkeypatch.setattr(scheduler, "release_freed_memory", lambda: calls.append(None))
    run_clean(source, tmp_path / "single")
    assert not calls

    stages, run_stage = [], scheduler.Scheduler.run_stage
    monkeypatch.setattr(runner, "MIN_SHARDS_TO_RELEASE_MEMORY", 2)
    monkeypatch.setattr(
        scheduler.Scheduler,
        "run_stage",
        lambda self, stage: stages.append(stage) or run_stage(self, stage),
    )
    run_clean(source, tmp_path / "sharded", set="run.shard_bytes=4000")
    names = [stage.name for stage in stages if stage.releases_memory and stage.items]
    assert len(calls) == len(names) > 0
    assert not any(name.startswith("pass-") for name in names)


def test_near_duplicates_long_chain_is_resolved_in_input_order(tmp_path, small_limits):
    words = generate_prose(random.Random(0), 700).split()
    texts = [" ".join(words[start : start + 24]) for start in range(0, 660, 4)]
    source, only = write_jsonl(tmp_path / "in.jsonl", texts), "near_duplicates"
    tsafta.clean(
        source, "hau", out=tmp_path / "out", workers=1, only=only, set="run.shard_bytes=4000"
    )
    assert [record["text"] for record in read_jsonl(tmp_path / "out/kept")] == texts[::2]


def test_exact_duplicates_shard_of_over_65536_records_finds_representatives(tmp_path):
    texts = [f"lamba ta {index}" for index in range(70_000)]
    texts[69_000], texts[69_999] = texts[5], texts[66_000]
    large = write_jsonl(tmp_path / "a.jsonl", texts)
    small = tmp_path / "b.txt"
    small.write_text(f"{texts[67_000]}\n")
    options = {"only": "exact_duplicates", "set": "run.shard_bytes=100000000", "workers": 1}
    tsafta.clean([large, small], "hau", out=tmp_path / "out", **options)
    representatives = [record["duplicate_of"] for record in read_jsonl(tmp_path / "out/removed")]
    assert representatives == ["a.jsonl:6", "a.jsonl:66001", "a.jsonl:67001"]


def test_clean_empty_input_reports_no_records(tmp_path):
    (tmp_path / "in.jsonl").write_text("\n\n")
    report = tsafta.clean(tmp_path / "in.jsonl", "hau", out=tmp_path / "out")
    assert (report["read"], report["warnings"]) == (0, ["The input holds no records."])
