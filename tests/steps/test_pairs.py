"""The checks of `audit`, one at a time. All samples are model-written."""

import random

import pytest
from pairs import ENGLISH, PAIRS, audit_pairs, generate_pairs, list_reasons, write_pairs
from support import HAUSA

from tsafta.alignment.entities import REDACTED_NUMBER, EntityDifference
from tsafta.steps import Highlight
from tsafta.steps.audit.entities import _describe_difference

FRENCH = (
    "Les médecins ont conseillé aux mères de faire vacciner leurs enfants avant la saison froide."
)
AMHARIC = "ሐኪሞች እናቶች ቅዝቃዜው ከመግባቱ በፊት ልጆቻቸውን ለክትባት ወደ ሆስፒታል እንዲወስዱ መክረዋል።"
THAI = "แพทย์แนะนำให้มารดาพาลูกไปฉีดวัคซีนที่โรงพยาบาลก่อนที่ฤดูหนาวจะมาถึง"


def test_language_copied_swapped_and_foreign_sides_get_distinct_reasons(tmp_path):
    pairs = [
        PAIRS[0],
        (ENGLISH[1], ENGLISH[1]),
        (HAUSA[3], ENGLISH[3]),
        (ENGLISH[2], FRENCH),
        (ENGLISH[4], ENGLISH[5].replace("girls", "ɗalibai")),
    ]
    _, removed, _ = audit_pairs(tmp_path, pairs, only="language")
    assert list_reasons(removed) == {
        1: "untranslated",
        2: "swapped",
        3: "wrong_language",
        4: "untranslated",
    }
    findings = [record["findings"][0] for record in removed]
    assert all(None not in (finding["value"], finding["limit"]) for finding in findings)
    assert "fra_Latn in the target" in findings[2]["detail"]


@pytest.mark.parametrize(
    "target",
    [
        "The president met the ƙasa governors in Abuja on this day.",
        "The ɗan president met the governors in the capital today.",
        "Many people said that the ƙasa was calm after the long meeting.",
    ],
)
def test_language_english_with_one_hausa_word_is_untranslated(tmp_path, target):
    pairs = [("The president met the governors in the capital today.", target)]
    assert list_reasons(audit_pairs(tmp_path, pairs, only="language")[1]) == {0: "untranslated"}


def test_language_shared_names_and_terms_are_kept(tmp_path):
    pairs = [
        ("Ngozi Okonjo-Iweala", "Ngozi Okonjo-Iweala"),
        ("Manchester United beat West Ham United.", "Manchester United ta doke West Ham United."),
        ("He joined the World Health Organization.", "Ya shiga World Health Organization."),
        ("Yes.", "Eh."),
    ]
    assert audit_pairs(tmp_path, pairs, only="language")[1] == []


@pytest.mark.parametrize(("code", "target"), [("hau", HAUSA[2]), ("amh", AMHARIC), ("tha", THAI)])
def test_length_truncated_target_in_small_file_is_removed(tmp_path, code, target):
    pairs = [(ENGLISH[2], target), (ENGLISH[2], target[: len(target) * 3 // 10])]
    _, removed, _ = audit_pairs(tmp_path, pairs, code, only="length")
    assert list_reasons(removed) == {1: "length_ratio"}
    assert removed[0]["findings"][0]["value"] < removed[0]["findings"][0]["limit"]


def test_length_ratio_with_quarter_bad_pairs_is_learned(tmp_path):
    pairs = [
        (source, target if row % 4 == 0 else " ".join([target] * 3))
        for row, (source, target) in enumerate(generate_pairs(400))
    ]
    _, removed, report = audit_pairs(tmp_path, pairs, only="length")
    assert set(list_reasons(removed)) == set(range(0, 400, 4))
    assert report["length"]["ratio"] == pytest.approx(3, rel=0.1)


def test_length_spelled_out_number_is_kept(tmp_path):
    pairs = [("They have 7,777.", "Suna da dubu bakwai da ɗari bakwai da saba'in da bakwai.")]
    assert audit_pairs(tmp_path, pairs, only="length,entities")[1] == []


def test_length_page_code_is_removed_and_wrapped_text_kept(tmp_path):
    code = "var slot = 1; window.ads = []; .post{margin:0;color:red} .side{float:left} Labarai"
    pairs = [
        (ENGLISH[0], f"<p>{HAUSA[0]}</p>"),
        (ENGLISH[1], code),
        (ENGLISH[2], "<br>"),
        ("a", " "),
    ]
    kept, removed, _ = audit_pairs(tmp_path, pairs, only="noise,length")
    assert [record["target"] for record in kept] == [HAUSA[0]]
    assert list_reasons(removed) == {1: "markup", 2: "empty", 3: "empty"}


@pytest.mark.parametrize(
    ("source", "target", "detail"),
    [
        ("It hit 48 houses.", "Ta shafi gidaje.", "the target lacks 48"),
        ("It hit 2 houses.", "Ta shafi gidaje biyu.", None),
        ("He came today.", "Ya zo yau (13-8-2014).", "the source lacks 13; 8; 2014"),
        ("Call 0803 555 0142.", "Kira mu.", "the target lacks a long number"),
        ("Join #TsaftaKano.", "Ku zo.", "the target lacks #TsaftaKano"),
        ("Join #TsaftaKano.", "Ku zo # tsaftakano!", None),
        ("Join #TsaftaKano.", "Ku zo#TsaftaKano", None),
        ("Ask @amina now.", "Tambayi@amina yanzu.", None),
        ("#Kano and #Zaria", "#Kano da #Kano", "the target lacks #Zaria"),
        ("See WWW.EXAMPLE.ORG now", "Duba yanzu", "the target lacks WWW.EXAMPLE.ORG"),
        (
            "Ask @amina_7.",
            "Tambayi @amina.",
            "the target lacks @amina_7, and the source lacks @amina",
        ),
        ("See https://example.org/a1.", "Duba example.org/a1", None),
        ("See www.example.org now", "Duba yanzu", "the target lacks www.example.org"),
        ("Men and/or women.Now", "Maza ko mata", None),
    ],
)
def test_entities_mismatch_detail_names_missing_entity(tmp_path, source, target, detail):
    _, removed, _ = audit_pairs(tmp_path, [(source, target)], only="entities")
    details = [finding["detail"] for record in removed for finding in record["findings"]]
    assert details == ([detail] if detail else [])


@pytest.mark.parametrize("seed", range(3))
def test_alignment_unrelated_targets_are_removed(tmp_path, seed):
    clean = generate_pairs(900, seed)
    pairs, misaligned_rows = clean[:800], random.Random(seed).sample(range(800), 40)
    for row, (_, target) in zip(misaligned_rows, clean[800:], strict=False):
        pairs[row] = pairs[row][0], target
    _, removed, _ = audit_pairs(tmp_path, pairs, only="alignment")
    assert list_reasons(removed) == dict.fromkeys(misaligned_rows, "misaligned")


def test_alignment_repeated_misaligned_pair_is_removed(tmp_path):
    *pairs, first, second = generate_pairs(802)
    pairs[::20] = [(first[0], second[1])] * 40
    _, removed, _ = audit_pairs(tmp_path, pairs, only="alignment")
    assert set(list_reasons(removed)) == set(range(0, 800, 20))


@pytest.mark.parametrize("offset", [1, -1, 4])
def test_alignment_shifted_span_reports_start_and_size(tmp_path, offset):
    clean = generate_pairs(800)
    pairs = [
        (entry[0], clean[row - offset * (300 <= row < 340)][1]) for row, entry in enumerate(clean)
    ]
    options = {"only": "alignment", "set": {"run.shard_bytes": 20_000}}
    _, removed, report = audit_pairs(tmp_path, pairs, **options)
    assert set(list_reasons(removed)) == set(range(300, 340))
    assert report["alignment"]["slides"] == [
        {"file": "in.jsonl", "record": 301, "by": offset, "pairs": 40}
    ]
    assert "from record 301 of in.jsonl" in report["warnings"][0]


def test_duplicates_equal_pair_is_removed_and_conflicts_flagged(tmp_path):
    other = (
        "Likitoci sun ba iyaye mata shawarar kai yaransu asibiti don rigakafi kafin sanyi ya zo."
    )
    pairs = [PAIRS[0], PAIRS[2], (ENGLISH[2], other), (ENGLISH[0].upper(), f" {HAUSA[0]}")]
    kept, removed, _ = audit_pairs(tmp_path, pairs)
    assert [(entry["id"], entry["reason"], entry["duplicate_of"]) for entry in removed] == [
        (3, "exact_duplicate", 0)
    ]
    assert [(entry["cluster_size"], entry["flags"]) for entry in kept] == [
        (2, []),
        (1, ["conflicting_targets"]),
        (1, ["conflicting_targets"]),
    ]


def test_leakage_either_side_in_test_set_is_removed(tmp_path):
    test_set = write_pairs(tmp_path / "test.jsonl", [(ENGLISH[1].lower(), "Wani abu dabam.")])
    lines = tmp_path / "test.ha"
    lines.write_text(HAUSA[3].replace(",", " ,") + "\n", "utf-8")
    _, removed, _ = audit_pairs(tmp_path, PAIRS, exclude=[test_set, lines])
    assert list_reasons(removed) == {1: "contaminated", 3: "contaminated"}


def test_entities_mismatch_highlights_each_side_without_long_numbers():
    difference = EntityDifference(["48", REDACTED_NUMBER], ["84"])
    assert _describe_difference(difference)[1] == [Highlight(0, "48"), Highlight(1, "84")]
