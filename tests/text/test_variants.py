import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsafta.arrow.strings import to_large_string
from tsafta.dedup.passages import PassageIndex
from tsafta.languages.profile import find_profile
from tsafta.languages.terms import TermMatcher
from tsafta.text.ngrams import extract_features
from tsafta.text.tokenizer import scan_texts
from tsafta.text.variants import INITIAL_CAPACITY, fold_variants, fold_words

VARIANTS = [
    ("ﺃﻋﻠﻨﺖ ﻭﺯﺍﺭﺓ ﻻ ﷲ", "أعلنت وزارة لا الله"),
    ("laﬁya oﬃce", "lafiya office"),
    ("𝗛𝘂𝗸𝘂𝗺𝗮𝗿 𝑠ℎ𝑖 ＢＢＣ", "Hukumar shi BBC"),
    ("ท\u0e4dาน\u0e4d\u0e49าเเละ", "ทำน้ำและ"),
    ("ນ\u0ecd\u0ec9າເເລະ", "ນ້ຳແລະ"),
    ("അവന്\u200d സ്കൂളില്\u200d", "അവൻ സ്കൂളിൽ"),
    ("হঠাত্\u200d", "হঠাৎ"),
    ("s\u03b5 ɔ\u03b5 \u03b5ne aↄ", "sɛ ɔɛ ɛne aɔ"),
    ("кiтап Вилoят Чăваш", "кітап Вилоят Чӑваш"),
    ("m\u0430ktab", "maktab"),
]
DISTINCT_TEXTS = ["ọkọ̀ ọkọ oko", "Facebookда", "ένα ε", "cop сор", "m² ﷺ", "ന്ന", "เก 👩\u200d💻"]
PIECES = [*" \n.a1ɔɛεкiเก\u0e4d\u0e49าﬁﻻ𝗛ന്\u200d"]


def fold_text(text):
    return fold_variants(to_large_string([text])).texts[0].as_py()


@pytest.mark.parametrize(("variant", "usual"), VARIANTS)
def test_scan_texts_variant_hashes_like_usual_form(variant, usual):
    assert (fold_text(variant), fold_text(usual)) == (usual, usual)
    first, second = (scan_texts(to_large_string([text])) for text in (variant, usual))
    for name in ("keys", "line_keys", "word_hashes", "word_scripts"):
        assert getattr(first, name).tolist() == getattr(second, name).tolist()


@pytest.mark.parametrize(("variant", "usual"), VARIANTS)
def test_term_matcher_variant_matches_in_both_directions(variant, usual):
    texts = to_large_string([f"x {variant}.", f"x {usual}.", "x"])
    matcher = TermMatcher([usual, variant], ())
    rows, terms = matcher.find_terms(texts, scan_texts(texts), np.ones(3, bool))
    assert (rows.tolist(), terms.tolist()) == ([0, 0, 1, 1], [0, 1, 0, 1])


@pytest.mark.parametrize("text", DISTINCT_TEXTS)
def test_fold_variants_text_without_variants_is_unchanged(text):
    assert fold_text(text) == text


def test_fold_variants_above_initial_capacity_folds_all():
    assert fold_text("ﬁ " * 2 * INITIAL_CAPACITY) == "fi " * 2 * INITIAL_CAPACITY


def test_fold_variants_sequence_across_rows_is_unchanged():
    assert not len(fold_variants(pa.array(["เ", "เ", "a", "б", None], pa.large_string())).rows)


@given(st.lists(st.text(PIECES, max_size=12), max_size=5))
def test_scan_texts_offsets_refer_to_stored_text(texts):
    column = to_large_string(["ﬁ", *texts]).slice(1)
    scan, folded_texts = scan_texts(column), fold_variants(column).texts
    for row, text in enumerate(texts):
        utf8 = text.encode()
        assert folded_texts[row].as_py() == fold_text(text)
        line_starts = scan.line_starts[scan.line_offsets[row] : scan.line_offsets[row + 1]]
        assert line_starts.tolist() == [0, *(i + 1 for i, byte in enumerate(utf8) if byte == 10)]
        end = 0
        for word in range(scan.word_offsets[row], scan.word_offsets[row + 1]):
            start = int(scan.word_starts[word])
            assert start >= end
            end = start + int(scan.word_sizes[word])
            assert end <= len(utf8)
            assert not {" ", "\n", "."} & set(utf8[start:end].decode())


def test_fold_words_selected_words_are_folded():
    data = np.frombuffer("ab laﬁya".encode(), np.uint8)
    data, starts, sizes = fold_words(data, np.array([3, 0]), np.array([7, 2], np.uint8))
    assert (data.tobytes(), starts.tolist(), sizes.tolist()) == (b"lafiyaab", [0, 6], [6, 2])


def test_find_passages_variant_returns_span_of_stored_text():
    index = PassageIndex.from_texts(to_large_string(["tsafta ta fi magani a fili"]), (), 13, 6)
    text = "𝗞𝘂𝗺𝗮 tsafta ta ﬁ magani a ﬁli"
    _, spans = index.find_passages(to_large_string(["ﬁ", text]), ())
    assert text.encode()[slice(*spans[1])].decode() == "tsafta ta ﬁ magani a ﬁli"


def test_extract_features_variant_equals_usual_form():
    (first, _), (second, _) = (next(extract_features(to_large_string([t]))) for t in VARIANTS[0])
    assert first.tolist() == second.tolist()


@pytest.mark.parametrize(
    ("language", "usual", "variant", "is_equal"),
    [
        ("pes", "کمی", "كمي", True),
        ("urd", "کی", "كي", True),
        ("arz", "كبير", "کبیر", True),
        ("pbt", "سړی", "سړي", False),
        ("snd", "کي", "كي", False),
    ],
)
def test_find_profile_arabic_script_folds_yeh_and_kaf(language, usual, variant, is_equal):
    texts = to_large_string([usual, variant])
    keys = scan_texts(texts, find_profile(language).folding).keys
    assert (keys[0] == keys[1]) == is_equal
    assert keys[0] == scan_texts(texts).keys[0]
