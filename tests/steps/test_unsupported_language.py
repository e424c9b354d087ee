"""Target languages that the identifier lacks or knows thinly. All sample text is model-written."""

import pytest
from pairs import ENGLISH, audit_pairs, list_reasons
from support import HAUSA, clean_records

IGALA = "Abo ogbogaga efewo Ida ka kini omi lo ojoji odo eyi, ma nwu ma nedo kini ma a ne ujenwu wewe kwefu oko ma."
TIV = "Mbakaha mba ken tar Benue kaa er ura va fese ken inyom ne, nahan ve veren ishima er vea zua a yiagh kpishi sha sule ve."
FRENCH = "Les agriculteurs ont déclaré que la pluie est arrivée tôt cette année et qu'ils espèrent une bonne récolte."
RUSSIAN = "В этом году во многих сёлах собрали хороший урожай пшеницы."
ZULU = "Abalimi bathi imvula ifike ngesikhathi kulo nyaka futhi banethemba lokuthi bazothola isivuno esikhulu."
ARABIC = "أعلنت وزارة الصحة اليوم عن افتتاح مستشفى جديد في العاصمة لتقديم الخدمات الطبية للمواطنين"


def get_outcomes(directory, texts, language, **options):
    """Return the language of each kept text and the reason of each removed one, in input order."""
    records = [{"id": index, "text": text} for index, text in enumerate(texts)]
    kept, removed, _ = clean_records(directory, records, language, only="language", **options)
    outcomes = {record["id"]: record["language"] for record in kept} | list_reasons(removed)
    return [outcomes[index] for index in range(len(texts))]


def test_clean_unsupported_target_removes_known_languages(tmp_path):
    others = [*ENGLISH, *HAUSA, FRENCH, ZULU]
    outcomes = get_outcomes(tmp_path, [IGALA, "Thank you", RUSSIAN, *others], "igl")
    assert outcomes == ["und_Latn", "und", "wrong_script", *["wrong_language"] * len(others)]


def test_clean_supported_and_unsupported_targets_keeps_both(tmp_path):
    outcomes = get_outcomes(tmp_path, [IGALA, HAUSA[0], ENGLISH[0]], ["igl", "hau"])
    assert outcomes == ["und_Latn", "hau_Latn", "wrong_language"]


@pytest.mark.parametrize(
    ("language", "text", "expected"), [("afb", ARABIC, "und_Arab"), ("ayl", ARABIC, "und_Arab")]
)
def test_clean_confusable_relative_is_kept(tmp_path, language, text, expected):
    assert get_outcomes(tmp_path, [text], language) == [expected]


def test_clean_external_identifier_removes_english(tmp_path):
    pytest.importorskip("pycld2")
    outcomes = get_outcomes(
        tmp_path, [IGALA, ENGLISH[0], HAUSA[0]], "igl", set={"language.model": "cld2"}
    )
    assert outcomes == ["und_Latn", "wrong_language", "wrong_language"]


@pytest.mark.parametrize("is_source", [False, True])
def test_audit_unsupported_side_removes_known_languages(tmp_path, is_source):
    pairs = [(ENGLISH[0], IGALA), (ENGLISH[0], FRENCH), (ENGLISH[0], HAUSA[0]), (FRENCH, IGALA)]
    languages = {"source": "igl", "target": "eng"} if is_source else {"target": "igl"}
    pairs = [pair[::-1] if is_source else pair for pair in pairs]
    _, removed, _ = audit_pairs(tmp_path, pairs, only="language", **languages)
    assert list_reasons(removed) == dict.fromkeys([1, 2, 3], "wrong_language")


def test_clean_thin_target_keeps_unconfirmed_text_and_removes_known_languages(tmp_path):
    outcomes = get_outcomes(tmp_path, [TIV, IGALA, ENGLISH[0], HAUSA[0], FRENCH], "tiv")
    assert outcomes == ["tiv_Latn", "und_Latn", *["wrong_language"] * 3]


def test_clean_thin_target_warns_only_about_unconfirmed_text(tmp_path):
    *_, report = clean_records(tmp_path / "confirmed", [TIV], "tiv", only="language")
    assert report["warnings"] == []
    *_, report = clean_records(tmp_path / "unconfirmed", [TIV, IGALA], "tiv", only="language")
    [warning] = report["warnings"]
    assert "little training text for Tiv" in warning and "und_Latn" in warning


def test_clean_well_trained_target_removes_unconfirmed_text(tmp_path):
    assert get_outcomes(tmp_path, [TIV, IGALA], "hau") == ["wrong_language"] * 2
