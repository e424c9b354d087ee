"""`--flag` and `--remove`."""

import pytest
from dialects import DARIJA, FRENCH_BEFORE, mine_records
from pairs import PAIRS, audit_pairs
from support import HAUSA, clean_records, read_output_bytes

from tsafta.errors import UsageError

ENGLISH = (
    "The committee is expected to publish its report on the new market before the end of the year."
)
TEXTS = [HAUSA[0], ENGLISH, "Sannu", f"{HAUSA[1]} blorg"]


def test_flag_removal_code_keeps_record_with_flag(tmp_path):
    kept, [removed], report = clean_records(tmp_path, TEXTS, flag="wrong_language")
    assert [record["flags"] for record in kept] == [[], ["wrong_language"], []]
    assert (kept[1]["text"], kept[1]["language"]) == (ENGLISH, "eng_Latn")
    assert (removed["reason"], report["flags"]) == ("too_short", {"wrong_language": 1})


def test_remove_flag_code_removes_record(tmp_path):
    (tmp_path / "terms.txt").write_text("blorg\n")
    settings = {"toxicity.lexicon": tmp_path / "terms.txt"}
    _, removed, _ = clean_records(tmp_path, TEXTS, remove="toxic", set=settings)
    assert [record["reason"] for record in removed] == ["wrong_language", "too_short", "toxic"]


def test_flag_in_audit_keeps_pair_with_flag(tmp_path):
    source, target = PAIRS[0]
    pairs = [(f"{source} #rain", target), *PAIRS[1:]]
    kept, removed, _ = audit_pairs(tmp_path, pairs, flag="entity_mismatch")
    assert (kept[0]["flags"], removed) == (["entity_mismatch"], [])


def test_flag_with_reuse_matches_fresh_run(tmp_path):
    clean_records(tmp_path / "first", TEXTS)
    clean_records(tmp_path / "reused", TEXTS, flag="wrong_language", reuse=tmp_path / "first/out")
    clean_records(tmp_path / "fresh", TEXTS, flag="wrong_language")
    assert read_output_bytes(tmp_path / "reused/out") == read_output_bytes(tmp_path / "fresh/out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flag": "unreadable"}, "no text to keep"),
        ({"flag": "near_duplicate"}, "use --skip"),
        ({"flag": "to_short"}, "Did you mean too_short"),
        ({"flag": "toxic", "remove": "toxic"}, "both --flag and --remove"),
    ],
)
def test_invalid_code_raises_usage_error(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        clean_records(tmp_path, TEXTS, **options)


@pytest.mark.parametrize("passages", [False, True])
def test_flag_in_mine_keeps_whole_cleaned_text(tmp_path, passages):
    french = " ".join([FRENCH_BEFORE] * 12)
    kept, removed, _ = mine_records(
        tmp_path,
        [DARIJA, f"<b>{french}</b>"],
        flag=["off_target", "not_dialect"],
        set={"dialect.passages": passages},
    )
    assert ([record["text"] for record in kept], removed) == ([DARIJA, french], [])
    assert [record["flags"] for record in kept] == [[], ["not_dialect", "off_target"]]
