"""Language codes from users, FineWeb-2, GlotLID and Wikipedia."""

import re

import pytest

import tsafta
from tsafta.errors import UsageError
from tsafta.langid.external import normalize_label
from tsafta.langid.fasttext import convert_wikipedia_codes
from tsafta.languages import codes
from tsafta.languages.profile import find_profile


@pytest.mark.parametrize("word", sorted(codes.RESERVED_WORDS))
def test_find_profile_reserved_word_raises_with_usable_label(word):
    for spelling in (word, word.upper(), word.title()):
        with pytest.raises(UsageError, match="name each language") as error:
            find_profile(spelling)
    if code := codes.find_code(word):
        label = re.search(r"write (\w+)", str(error.value))[1]
        assert find_profile(label).code == code


def test_find_profile_reserved_code_is_reachable_by_name_or_own_profile():
    assert find_profile("Allar").code == "all"
    assert find_profile("any", {"code": "any"}).name == "Anyin"


@pytest.mark.parametrize("code", ["daf", "eml", "kzj", "nah", "oto", "tpw"])
def test_find_profile_non_iso_fineweb2_label_is_accepted(code):
    profile = find_profile(f"{code}_Latn")
    assert profile.label == normalize_label(f"{code}_Latn") == f"{code}_Latn"
    assert profile.name == codes.NON_ISO_NAMES[code]


def test_find_profile_language_group_name_is_accepted():
    assert find_profile("Nahuatl").code == "nah"


def test_convert_wikipedia_codes_lid176_labels_map_to_their_languages():
    labels = convert_wikipedia_codes(["als", "sq", "bh", "sh", "sw", "no", "eml", "zh-yue"])
    expected = ["gsw", "als", "bho", "hbs", "swh", "nob", "eml", "yue"]
    assert list(map(normalize_label, labels)) == expected


@pytest.mark.parametrize("labels", [["als_Latn", "gsw_Latn"], ["als", "eng"]])
def test_convert_wikipedia_codes_iso_labels_are_unchanged(labels):
    assert convert_wikipedia_codes(labels) == labels


def test_inspect_tmx_with_reserved_code_is_read(tmp_path):
    path = tmp_path / "memory.tmx"
    variants = "".join(f'<tuv xml:lang="{code}"><seg>a b</seg></tuv>' for code in ("es", "mix"))
    path.write_text(f'<tmx version="1.4"><header/><body><tu>{variants}</tu></body></tmx>')
    assert tsafta.inspect(path)["records"] == 1
