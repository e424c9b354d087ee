import pytest
from support import HAUSA, build_batch, build_context, clean_records

from tsafta.errors import UsageError
from tsafta.steps.clean.keywords import Keywords, KeywordsSettings

TEXTS = [HAUSA[0], "A KANO an ga tsuntsaye a sama.", "An yi ruwan sama jiya.", "Kanon Dabo."]


def build_step(*words, **settings):
    return Keywords(KeywordsSettings(words=words, **settings), build_context("hau"))


def test_keywords_match_all_removes_partial_matches():
    build_step("ruwan sama", "Kano", "kano").apply(batch := build_batch(TEXTS))
    assert batch.scores["keyword"].tolist() == ["ruwan sama, Kano", "Kano", "ruwan sama", ""]
    assert [(f["row"], f["value"], f["limit"], f["detail"]) for f in batch.get_findings().to_pylist()] == [
        (1, 1, 2, "contains only Kano"),
        (2, 1, 2, "contains only ruwan sama"),
        (3, 0, 2, "contains none of the keywords"),
    ]  # fmt: skip


def test_keywords_match_any_keeps_partial_matches():
    build_step("ruwan sama", "Kano", match="any").apply(batch := build_batch(TEXTS))
    assert batch.kept_mask.tolist() == [True, True, True, False]


def test_keywords_thai_word_matches_compound_but_not_idiom():
    texts = ["พรุ่งนี้ไปฉีดวัคซีน", "เขาดื่มน้ำทุกวัน", "บ้านอยู่ริมแม่น้ำ", "ใส่น้ำตาลมาก"]
    build_step("วัคซีน", "น้ำ", match="any").apply(batch := build_batch(texts))
    assert batch.kept_mask.tolist() == [True, True, False, False]


def test_keywords_no_words_disable_step_and_blank_word_raises():
    assert not build_step().is_enabled
    for blank in (" ", "\u200b"):
        with pytest.raises(UsageError, match="empty"):
            build_step("Kano", blank)


def test_keywords_report_counts_words_and_combinations(tmp_path):
    words, settings = ["Kano", "wuri, kuma", "Legas"], {"keywords.match": "any"}
    *_, report = clean_records(tmp_path, [*TEXTS, TEXTS[1]], keyword=words, set=settings, only="keywords,exact_duplicates")  # fmt: skip
    assert report["keywords"] == {
        "by_keyword": {
            "Kano": {"found": 3, "kept": 2},
            "wuri, kuma": {"found": 1, "kept": 1},
            "Legas": {"found": 0, "kept": 0},
        },
        "by_combination": [
            {"keywords": ["Kano"], "found": 2, "kept": 1},
            {"keywords": ["Kano", "wuri, kuma"], "found": 1, "kept": 1},
        ],
    }
    assert any("'Legas'" in warning for warning in report["warnings"])
