"""Markers, folding and spellings. The words are model-written."""

import pytest

from tsafta.arrow.strings import to_large_string
from tsafta.dialect.forms import fold_words
from tsafta.dialect.perplexity import compute_perplexity
from tsafta.dialect.spellings import build_pronouncer, find_loan_source
from tsafta.dialect.varieties import compute_marker_votes
from tsafta.dialect.words import find_words
from tsafta.languages.transliteration import transliterate


def compute_votes(words):
    return compute_marker_votes(fold_words(to_large_string(words.split())), ["ary"])[:, 0].tolist()


def test_compute_marker_votes_words_and_patterns_get_votes():
    assert all(
        compute_votes("ديال وبزاف Zwiiiin كنمشيو كايقولو ماكليتش kaymchi makhdemtch n3awnek")
    )


def test_compute_marker_votes_similar_standard_words_get_none():
    assert not any(compute_votes("كان كانت كامل كاتب كتاب كنيسة كيف مارش match marche 2024"))


def test_fold_words_variants_and_neutral_words_are_folded():
    assert fold_words(
        to_large_string(["ZWIIIIN", "أَنا", "مدرسـة", "hhhhh", "2024"])
    ).to_pylist() == [
        "zwin",
        "انا",
        "مدرسه",
        "",
        "",
    ]


def test_find_words_handles_urls_and_masks_are_skipped():
    words = find_words(to_large_string(["@zwin salam https://example.ma/bzaf <PHONE> 3likom", ""]))
    assert set(words.forms.take(words.ids).to_pylist()) - {""} == {"salam", "3likom"}
    assert words.offsets[1] == words.offsets[2]


@pytest.mark.parametrize(
    ("arabizi", "arabic"),
    [
        ("Wach nta labas? had lfilm zwine bzaf", "واش نتا لاباس? هاد الفيلم زوين بزاف"),
        ("ma3jbnich 7it l9it", "ماعجبنيش حيت لقيت"),
        ("merci khouya, c'est 200dh f 2024", "merci خويا, c'est 200dh ف 2024"),
        (
            "@zwin #bzaf <PHONE> https://example.ma/daba دابا",
            "@zwin #bzaf <PHONE> https://example.ma/daba دابا",
        ),
    ],
)
def test_transliterate_arabizi_gives_arabic_script(arabizi, arabic):
    assert transliterate(arabizi, "ary", "Arab") == arabic


@pytest.mark.parametrize(
    ("word", "expected"), [("zwine", "zwin"), ("زوين", "zwin"), ("wa7ed", "waħəd"), ("خدم", "xdəm")]
)
def test_build_pronouncer_either_script_gives_ipa(word, expected):
    assert build_pronouncer("ary")(word) == expected


@pytest.mark.parametrize(
    ("word", "source"),
    [
        ("tomobil", "fra"),
        ("الطوبيس", "fra"),
        ("والطوموبيل", "fra"),
        ("فالبلايا", "spa"),
        ("lkuzina", "spa"),
        ("بزاف", ""),
    ],
)
def test_find_loan_source_with_or_without_article_gives_language(word, source):
    assert find_loan_source("ary", [word]) == source


def test_compute_perplexity_matching_vocabulary_is_lower():
    words = ["bghit", "dyalna"]
    assert (
        1
        < compute_perplexity(words, ["dyal", "bghina", "mchit"])
        < compute_perplexity(words, ["dans", "bien", "mais"])
    )
