import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tsafta.arrow.strings import to_large_string
from tsafta.spam.model import load_shipped_model
from tsafta.spam.sampling import sample_word_windows
from tsafta.spam.terms import TERM_GROUPS, build_term_table, count_text_terms
from tsafta.spam.text_features import CUES, extract_text_features
from tsafta.spam.url_features import URL_CUES, extract_url_features
from tsafta.text.tokenizer import scan_texts

FIRST_ROW = np.array([0])


@pytest.mark.parametrize(
    ("text", "cue", "expected"),
    [
        ("ya zo.Amma ba ta zo ba. Sai www.shafi.ng da U.S.A", "glued_sentences", 1),
        ("kaya kaya da na gari na gari 1 1", "repeated_words", 2),
        ("yana amfani quality sosai, Quality kuma high quality ne", "stranded_english_words", 1),
        ("ደረጃ voltageልቴጅ ƙaƙƙarfa ọ̀rọ̀", "mixed_script_words", 1),
        ("ya zo , ya tafi . Sai, gobe", "spaces_before_punctuation", 2),
    ],
)
def test_extract_text_features_counts_cue(text, cue, expected):
    texts, english_table = to_large_string([text]), load_shipped_model().lexicon.english_table
    _, counts = extract_text_features(texts, scan_texts(texts), FIRST_ROW, english_table)
    assert counts[0, CUES.index(cue)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CASINOS and a Casino", 2),
        ("Рулетка, РУЛЕТКИ", 2),
        ("bet. (bet) BET", 3),
        ("better alphabet occasino", 0),
        ("Free Spin, free spinach, free", 1),
    ],
)
def test_count_text_terms_respects_case_and_word_bounds(text, expected):
    table, _ = build_term_table({"trade": ["casino*", "рулетк*", "bet", "free spin"]})
    texts = to_large_string([text, "s"])
    counts = count_text_terms(texts, scan_texts(texts), FIRST_ROW, table)
    assert counts.matches[0, TERM_GROUPS.index("trade")] == expected


def test_build_term_table_short_term_raises():
    with pytest.raises(ValueError, match="'ab' must have at least 4 bytes"):
        build_term_table({"trade": ["ab"]})


@pytest.mark.parametrize(
    ("url", "cue", "expected"),
    [
        ("https://HA.shop.com/", "subdomain_marker", 2),
        ("https://ha.com/", "subdomain_marker", 0),
        ("https://en.shop.com/", "subdomain_marker", 0),
        ("https://shop.com/ha", "path_marker", 2),
        ("https://shop.com/ha-NG/a", "path_marker", 2),
        ("https://shop.com/a/b/c?lang=ha", "path_marker", 2),
        ("https://shop.com/hausa-news/", "path_marker", 0),
        ("https://shop.com.ng/", "foreign_country", 0),
        ("https://shop.com/", "foreign_country", 1),
        ("https://shop.ru/", "foreign_country", 2),
        ("https://shop.com/%E0%B8%81%zz", "path_non_ascii", 3),
    ],
)
def test_extract_url_features_reports_cue(url, cue, expected):
    languages = to_large_string(["hau_Latn"]).dictionary_encode()
    features = extract_url_features(
        to_large_string([url]), languages, load_shipped_model().lexicon.locales
    )
    assert features.cues[0, URL_CUES.index(cue)] == expected


@settings(max_examples=50, deadline=None)
@given(st.integers(1, 300), st.integers(4, 100))
def test_sample_word_windows_are_disjoint_and_include_both_ends(word_count, max_word_count):
    words = scan_texts(to_large_string(["a b", "word " * word_count]))
    windows = sample_word_windows(words, np.array([1]), max_word_count)[0]
    indices = [index - 2 for start, end in windows for index in range(start, end)]
    assert indices == sorted(set(indices)) and len(indices) == min(word_count, max_word_count)
    assert (indices[0], indices[-1]) == (0, word_count - 1)
