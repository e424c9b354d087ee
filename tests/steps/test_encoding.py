import pyarrow as pa
import pytest
from support import HAUSA, build_batch, build_context, clean_records

from tsafta import UsageError
from tsafta.config.settings import Settings
from tsafta.core.context import RunContext
from tsafta.io.reader import ParsedRows
from tsafta.languages.profile import find_profile
from tsafta.pipeline.batch_reader import make_batch
from tsafta.steps.clean.encoding import Encoding


def apply_encoding(texts):
    batch = build_batch(texts)
    Encoding(Settings(), build_context("hau")).apply(batch)
    return batch


def test_encoding_mixed_batch_edits_only_damaged_records():
    batch = apply_encoding([HAUSA[1].encode().decode("latin1"), HAUSA[1], "", None])
    assert batch.text.array.to_pylist() == [HAUSA[1], HAUSA[1], "", ""]
    assert batch.edits["mojibake"].tolist() == [True, False, False, False]


@pytest.mark.parametrize(
    ("lost", "length", "outcome"),
    [
        (" \ufffd " * 2, 20, "kept"),
        (" \ufffd " * 3, 299, "removed"),
        (" \ufffd " * 3, 300, "kept"),
        ("a\ufffd " * 2, 20, "flagged"),
        ("a\ufffd " * 3, 2999, "removed"),
        ("a\ufffd " * 3, 3000, "flagged"),
        ("\ufffdɗ ที่\ufffd ب\ufffd", 2000, "removed"),
        ("a\ufffd \ufffd \ufffd 1\ufffd", 2000, "flagged"),
        ("a\ufffd\ufffd\ufffda", 2000, "flagged"),
    ],
)
def test_encoding_replacement_characters_flag_or_remove_by_ratio(lost, length, outcome):
    batch = apply_encoding([lost.ljust(length)])
    findings = [row for table in batch.findings for row in table.to_pylist()]
    expected = {"kept": [], "flagged": [False], "removed": [True]}[outcome]
    assert [finding["removes"] for finding in findings] == expected
    assert all(finding["code"] == "damaged_encoding" for finding in findings)
    assert batch.kept_mask[0] == (outcome != "removed")


def test_encoding_misdecoded_replacement_characters_remove_original_text(tmp_path):
    text = "\ufffdalibai a \ufffdakin taro na \ufffdasa".encode().decode("cp1252")
    kept, removed, _ = clean_records(tmp_path, [text], only="encoding")
    assert not kept
    assert (removed[0]["text"], removed[0]["reason"]) == (text, "damaged_encoding")


def test_encoding_pair_repairs_both_sides():
    table = pa.table({"source": ["Itâ€™s here", "ok"], "target": ["Yana É—aki", "\ufffd" * 5]})
    batch = make_batch(0, ["in"], [(0, ParsedRows(table, 2))], ["source", "target"])
    Encoding(Settings(), RunContext(((find_profile("en"),), (find_profile("ha"),)))).apply(batch)
    assert [text.array[0].as_py() for text in batch.texts] == ["It’s here", "Yana ɗaki"]
    assert batch.kept_mask.tolist() == [True, False]
    highlights = batch.get_findings()["highlights"].to_pylist()
    assert highlights == [[{"text_index": 1, "term": "\ufffd"}]]


def test_encoding_unknown_legacy_encoding_raises():
    profile = find_profile("hau", {"legacy_encodings": ["cp99999"]})
    with pytest.raises(UsageError, match="cp99999"):
        Encoding(Settings(), RunContext(((profile,),)))


def test_encoding_glyph_numbers_count_as_lost_letters():
    batch = apply_encoding(["(cid:409)asa bu(cid:599)e ri(cid:409)a", "ri(cid:409)a", "(c) (cid)"])
    assert batch.kept_mask.tolist() == [False, True, True]
    assert batch.get_findings()["detail"].to_pylist() == ["3 (cid:N)", "1 (cid:N)"]
