"""`audit` from end to end."""

import pytest
from pairs import (
    ENGLISH,
    PAIRS,
    audit_files,
    audit_pairs,
    generate_pairs,
    list_reasons,
    write_pairs,
)
from support import HAUSA, read_output_bytes, run_command

FAULTY = [
    *PAIRS[:5],
    (ENGLISH[5], ENGLISH[5]),
    (ENGLISH[6].replace("the road", "the 75 km road"), "Gwamnati ta fara"),
    PAIRS[0],
]
LANGUAGES = ("--source-lang", "en", "--target-lang", "Hausa")


def test_audit_faulty_pairs_get_all_findings_and_taxonomy(tmp_path):
    kept, removed, report = audit_pairs(tmp_path, FAULTY, skip="alignment")
    assert [(record["source"], record["target"]) for record in kept] == PAIRS[:5]
    assert list_reasons(removed) == {5: "untranslated", 6: "length_ratio", 7: "exact_duplicate"}
    assert [finding["code"] for finding in removed[1]["findings"]] == [
        "length_ratio",
        "number_mismatch",
    ]
    taxonomy = report["taxonomy"]
    assert taxonomy["pass_rate"] == 5 / 8
    assert taxonomy["failures"]["number_mismatch"] == {"pairs": 1, "alone": 0}
    assert taxonomy["overlaps"] == [{"codes": ["length_ratio", "number_mismatch"], "pairs": 1}]


def test_audit_command_prints_taxonomy(tmp_path):
    path = write_pairs(tmp_path / "in.jsonl", FAULTY)
    process = run_command("audit", path, *LANGUAGES, "--out", tmp_path / "out", "--workers", 1)
    assert process.returncode == 0, process.stderr
    assert "Pass rate: 62.5%" in process.stdout
    assert "number_mismatch" in process.stdout


def test_audit_command_without_target_language_exits_2(tmp_path):
    path = write_pairs(tmp_path / "in.jsonl", PAIRS)
    process = run_command("audit", path, *LANGUAGES[:2], "--out", tmp_path / "out")
    assert process.returncode == 2
    assert "--target-lang" in process.stderr and "Traceback" not in process.stderr


def test_audit_output_does_not_depend_on_shards(tmp_path):
    clean = generate_pairs(300)
    shifted = [(clean[row][0], clean[row + 2][1]) for row in range(100, 130)]
    path = write_pairs(
        tmp_path / "in.jsonl", [*FAULTY, *clean[:100], *shifted, *clean[130:], *FAULTY]
    )
    results = [
        audit_files(tmp_path / str(size), path, skip="language", set={"run.shard_bytes": size})
        for size in (1 << 20, 3000)
    ]
    assert results[0][:2] == results[1][:2]
    assert results[0][2]["alignment"] == results[1][2]["alignment"]
    assert results[0][2]["alignment"]["slid_stretches"] == 1


def test_audit_phone_numbers_are_compared_then_masked(tmp_path):
    pairs = [
        (f"{ENGLISH[0]} Call 0803 555 0142.", f"{HAUSA[0]} Kira 0803 555 0142."),
        (f"{ENGLISH[1]} Call 0803 555 0142.", f"{HAUSA[1]} Kira 0803 555 0987."),
    ]
    kept, removed, _ = audit_pairs(tmp_path, pairs)
    assert kept[0]["target"].endswith("Kira <PHONE>.")
    assert list_reasons(removed) == {1: "number_mismatch"}
    everything = b"".join(read_output_bytes(tmp_path / "out").values())
    assert b"0142" not in everything and b"0987" not in everything


@pytest.mark.parametrize(
    "pairs", [PAIRS[:1], [("", "")], [(None, "Eh"), ("?", "!")], [("7", "7")] * 9]
)
def test_audit_degenerate_corpus_loses_no_record(tmp_path, pairs):
    kept, removed, report = audit_pairs(tmp_path, pairs)
    assert len(kept) + len(removed) == report["read"] == len(pairs)


def test_audit_tuples_and_line_file_directory_are_read(tmp_path):
    (tmp_path / "in").mkdir()
    for suffix, side in zip(("en", "hau"), zip(*PAIRS, strict=True), strict=True):
        (tmp_path / f"in/dev.{suffix}").write_text("\n".join(side), "utf-8")
    for inputs in (PAIRS, tmp_path / "in"):
        kept, _, _ = audit_files(tmp_path / "out", inputs)
        assert [(record["source"], record["target"]) for record in kept] == PAIRS
