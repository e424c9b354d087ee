import pytest
from support import build_batch, build_context

from tsafta import UsageError
from tsafta.steps.clean.spelling import Spelling, SpellingSettings


def apply_spelling(texts, labels, languages=("uz",), **settings):
    batch = build_batch(texts)
    if labels:
        batch.annotate("language", labels)
    Spelling(SpellingSettings(**settings), build_context(*languages)).apply(batch)
    return batch


def test_spelling_default_settings_disable_step():
    assert not Spelling(SpellingSettings(), build_context("uz")).is_enabled


def test_spelling_transliteration_updates_label():
    texts = ["Бугун ҳаво яхши.", "U «Спасибо» dedi.", "Салом"]
    batch = apply_spelling(texts, ["uzn_Cyrl", "uzn_Latn", "und"], script="Latn")
    assert batch.text.array.to_pylist() == ["Bugun havo yaxshi.", texts[1], "Salom"]
    assert batch.annotations["language"][0].to_pylist() == ["uzn_Latn", "uzn_Latn", "und"]
    assert batch.edits["transliterated"].tolist() == [True, False, True]


def test_spelling_other_target_languages_are_unchanged():
    batch = apply_spelling(
        ["Салом", "Привет", "Да"], ["uzn_Cyrl", "rus_Cyrl", "und"], ("uz", "ru"), script="Latn"
    )
    assert batch.text.array.to_pylist() == ["Salom", "Привет", "Да"]


def test_spelling_standard_without_labels_is_applied():
    batch = apply_spelling(["O'zbek 'tili'", "Oʻzbek"], None, standard=True)
    assert batch.text.array.to_pylist() == ["Oʻzbek 'tili'", "Oʻzbek"]
    assert batch.edits["spelling"].tolist() == [True, False]


@pytest.mark.parametrize("settings", [{"script": "Latn"}, {"standard": True}])
def test_spelling_language_without_rules_raises(settings):
    with pytest.raises(UsageError, match="hau"):
        Spelling(SpellingSettings(**settings), build_context("ha"))


def test_spelling_single_script_target_warns():
    settings = SpellingSettings(script="Latn")
    assert (
        "--lang uzn "
        in Spelling(settings, build_context("uzn_Latn")).summarize_run({}, None).warnings[0]
    )
    assert not Spelling(settings, build_context("uzn")).summarize_run({}, None).warnings


def test_spelling_text_in_target_script_converts_only_lines_in_its_language():
    latin = "Qishloq maktabida yangi kutubxona ochildi."
    russian = "Спасибо за статью, было очень интересно прочитать об этом."
    text = f"{latin}\nМақола учун раҳмат, жуда яхши ёзилган.\n{russian}"
    batch = apply_spelling([latin, text], ["uzn_Latn"] * 2, script="Latn")
    expected = f"{latin}\nMaqola uchun rahmat, juda yaxshi yozilgan.\n{russian}"
    assert batch.text.array.to_pylist() == [latin, expected]
    assert batch.edits["transliterated"].tolist() == [False, True]
