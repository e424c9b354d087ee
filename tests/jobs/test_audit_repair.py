"""`audit --repair`, and the report of shifted rows without it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pairs import PAIRS, audit_files, audit_pairs, generate_pairs, list_reasons

from tsafta.alignment import offsets

CLEAN = generate_pairs(1500)
SOURCES, TARGETS = map(list, zip(*CLEAN, strict=True))


def list_pairs(records):
    return [(record["source"], record["target"]) for record in records]


def shift_rows(start, row_count, offset):
    """Delete `abs(offset)` texts of one side at `start`, and of the other `row_count` later."""
    sides, distance = [SOURCES[:], TARGETS[:]], abs(offset)
    end = start + distance + row_count
    del sides[offset < 0][start : start + distance], sides[offset > 0][end : end + distance]
    return list(zip(*sides, strict=True)), CLEAN[start + distance : end]


def repair_pairs(directory, pairs, **options):
    return audit_pairs(directory, pairs, skip="language", repair=True, **options)


def test_repair_swapped_pair_is_exchanged_then_deduplicated(tmp_path):
    pairs = [PAIRS[0][::-1], *PAIRS[1:4], PAIRS[1][::-1]]
    kept, removed, _ = audit_pairs(tmp_path, pairs, repair=True)
    assert list_pairs(kept) == PAIRS[:4]
    assert [record["edits"] for record in kept] == [["swapped"], [], [], []]
    assert list_reasons(removed) == {4: "exact_duplicate"}
    assert list_pairs(removed) == [PAIRS[1][::-1]]


@settings(max_examples=6, deadline=None)
@given(st.integers(0, 800), st.integers(20, 150), st.integers(1, 200), st.sampled_from([-1, 1]))
def test_repair_any_offset_restores_only_true_pairs(tmp_path_factory, start, count, distance, sign):
    rows, expected = shift_rows(start, count, sign * distance)
    kept, removed, _ = repair_pairs(tmp_path_factory.mktemp("run"), rows)
    realigned = list_pairs(record for record in kept if "realigned" in record["edits"])
    assert set(realigned) <= set(expected) and len(realigned) >= 0.9 * count
    assert set(list_pairs(kept)) <= set(CLEAN)
    assert len(kept) + len(removed) == len(rows)


@pytest.mark.parametrize("offset", [-200, 31])
def test_audit_far_shift_is_removed_whole_and_warning_names_repair(tmp_path, offset):
    rows, _ = shift_rows(300, 80, offset)
    _, removed, report = audit_pairs(tmp_path, rows, skip="language")
    assert set(range(300, 380 + abs(offset))) <= set(list_reasons(removed))
    assert [span["by"] for span in report["alignment"]["slides"]] == [offset]
    assert any("--repair" in warning for warning in report["warnings"])


@pytest.mark.parametrize("side", [0, 1])
def test_repair_split_line_is_merged(tmp_path, side):
    sides = [SOURCES[:], TARGETS[:]]
    words = sides[side][500].split()
    sides[side][500:501] = " ".join(words[:5]), " ".join(words[5:])
    del sides[side][600]
    kept, _, _ = repair_pairs(tmp_path, list(zip(*sides, strict=True)))
    assert CLEAN[500] in list_pairs(kept)
    assert set(list_pairs(kept)) <= set(CLEAN) and len(kept) >= len(CLEAN) - 5


def test_repair_output_does_not_depend_on_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(offsets, "BLOCK_ROWS", 512)
    monkeypatch.setattr("tsafta.alignment.search.BLOCK_ROWS", 512)
    rows, expected = shift_rows(400, 150, -60)
    large, small = (
        repair_pairs(tmp_path, rows, set={"run.shard_bytes": size}) for size in (1 << 20, 20_000)
    )
    assert large[:2] == small[:2]
    assert set(expected) <= set(list_pairs(small[0]))


def test_repair_line_files_with_a_lost_line_are_realigned(tmp_path):
    paths = [tmp_path / "a.en", tmp_path / "a.ha"]
    for path, lines in zip(paths, (SOURCES, TARGETS[:1300] + TARGETS[1301:]), strict=True):
        path.write_text("\n".join(lines) + "\n")
    with pytest.raises(ValueError, match="--repair"):
        audit_files(tmp_path / "out", paths)
    kept, _, report = audit_files(tmp_path / "out", paths, skip="language", repair=True)
    assert set(list_pairs(kept)) <= set(CLEAN) and len(kept) >= len(CLEAN) - 5
    assert any("numbers of lines" in warning for warning in report["warnings"])
