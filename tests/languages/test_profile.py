import pytest

from tsafta.errors import UsageError
from tsafta.jobs.languages import languages
from tsafta.languages import codes
from tsafta.languages.profile import find_profile


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("hau_Latn", "hau_Latn"),
        ("HAU_LATN", "hau_Latn"),
        ("ha", "hau"),
        ("Hausa", "hau"),
        ("uz", "uzn"),
        ("uz-Cyrl", "uzn_Cyrl"),
        ("sw", "swh"),
        ("darija", "ary"),
        ("ar", "arb"),
        ("fa", "pes"),
        ("om", "gaz"),
        ("somali", "som"),
        ("Nigerian Pidgin", "pcm"),
        ("fre", "fra"),
        ("pt-BR", "por"),
        ("cmn_Hani", "zho_Hani"),
        ("ajp_Arab", "ajp_Arab"),
        ("hmn", "hmn"),
        ("Tiv", "tiv"),
        ("Luganda", "lug"),
        ("isiZulu", "zul"),
        ("ga", "gle"),
        ("Ewe", "ewe"),
        ("En", "eng"),
        ("Zul", "zul"),
    ],
)
def test_find_profile_name_or_code_gives_label(name, label):
    assert find_profile(name).label == label


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [
        ("hausaa_Latn", "hausaa"),
        ("Hauza", "Hausa"),
        ("hau_Latm", "Latn"),
        ("Tamazight", "Central Atlas Tamazight"),
        ("Ga", "gaa for Ga, or gle for Irish"),
        ("Mon", "mnw for Mon"),
        ("qq", r"'qq'\. Give"),
    ],
)
def test_find_profile_invalid_name_raises_with_suggestion(name, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        find_profile(name)


def test_find_profile_without_file_uses_cldr_defaults():
    profile = find_profile("Khmer")
    assert (profile.scripts, profile.countries[0]) == (("Khmr",), "KH")


def test_find_profile_user_profile_applies_only_to_its_language():
    user_profile = {"code": "so", "countries": ["SO", "KE"], "fold": {"x": "h"}}
    assert find_profile("som", user_profile).folding == (("x", "h"),)
    assert find_profile("hau", user_profile).folding == ()


def test_find_profile_private_use_code_is_accepted():
    assert find_profile("qaa", {"code": "qaa", "scripts": ["Latn"]}).scripts == ("Latn",)


def test_iso_excerpt_every_row_matches_full_table():
    rows = [line.split("\t") for line in codes.EXCERPT.read_text("utf-8").splitlines()]
    assert {code for code, *_ in rows} == {support.label[:3] for support in languages()}
    for code, short, name in rows:
        assert codes.lookup_code(code) == (short or None, name)
        assert codes._find_in_iso(code) == codes._find_in_iso(short or code) == code
