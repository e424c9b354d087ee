import random
import unicodedata

import numpy as np
import pytest

from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import find_profile
from tsafta.text.lines import remove_lines, split_into_lines
from tsafta.text.tokenizer import rescan_rows, scan_texts

ALPHABET = "ab Ɗ'ʻọ̀́\n\n.|1٣กินไ้ข漢😀\u200d፡\t"


def generate_texts(rng, count):
    return ["".join(rng.choices(ALPHABET, k=rng.randrange(30))) for _ in range(count)]


def split_words(text):
    scan, data = scan_texts(to_large_string([text])), text.encode()
    spans = zip(scan.word_starts.tolist(), scan.word_sizes.tolist(), strict=True)
    return [data[start : start + size].decode() for start, size in spans]


def compute_key(text, language="eng"):
    return scan_texts(to_large_string([text]), find_profile(language).folding).keys[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Koʻcha, ta'lim va 'so‘z'.", ["Koʻcha", "ta'lim", "va", "so‘z"]),
        ("ọkọ̀ orílẹ̀-èdè 2024", ["ọkọ̀", "orílẹ̀", "èdè", "2024"]),
        ("እንደምን፡አደሩ።", ["እንደምን", "አደሩ"]),
        ("می\u200cروند l9it", ["می\u200cروند", "l9it"]),
        ("😀 | ...", []),
    ],
)
def test_scan_texts_spaced_script_splits_words(text, expected):
    assert split_words(text) == expected


@pytest.mark.parametrize(
    ("text", "dictionary_words"),
    [
        ("นักเรียนและครูมาประชุมกันที่ห้องสมุดของโรงเรียน", 11),
        ("ນັກຮຽນແລະຄູມາປະຊຸມກັນຢູ່ຫ້ອງສະໝຸດຂອງໂຮງຮຽນ", 10),
        ("សិស្សនិងគ្រូបានជួបជុំគ្នានៅបណ្ណាល័យរបស់សាលា", 10),
        ("ကျောင်းသားတွေလည်း မိဘတွေကို ကူညီကြပါတယ်", 10),
        ("学生和老师在学校的图书馆开会讨论教学问题", 11),
        ("学生と先生は学校の図書館で会議を開きました", 12),
    ],
)
def test_scan_texts_unspaced_script_approximates_word_count(text, dictionary_words):
    assert "".join(split_words(text)) == text.replace(" ", "")
    assert 0.6 * dictionary_words <= len(split_words(text)) <= 1.5 * dictionary_words


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("hau", "Ɗan ƙasa, ya zo.", "ƊAN  ƘASA ,\nYA ZO."),
        ("uzn", "bogʻ va taʼlim", "bog` va ta'lim"),
        ("yor", "ẹ̀kọ́", unicodedata.normalize("NFD", "ẹ̀kọ́").replace("\u0323", "\u0329")),
        ("arb", "أعلن البلد", "اعلن البـــلد"),
        ("amh", "ሀገር ፀሐይ", "ሐገር፡ጸሀይ"),
        ("tha", "ฝนมาเร็ว กว่าปกติ", "ฝนมา เร็วกว่าปกติ"),
    ],
)
def test_scan_texts_spelling_variants_have_equal_keys(language, first, second):
    assert compute_key(first, language) == compute_key(second, language)


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [
        ("yor", "ọkọ̀", "ọkọ́"),
        ("yor", "ọ̀kọ", "ọkọ̀"),
        ("hau", "ƙasa", "kasa"),
        ("tir", "ሀገር", "ሐገር"),
        ("tha", "ป่า", "ป้า"),
        ("hau", "ci 3-1", "ci 3.1"),
        ("hau", "a ba", "ab a"),
    ],
)
def test_scan_texts_different_words_have_different_keys(language, first, second):
    assert compute_key(first, language) != compute_key(second, language)


def test_scan_texts_nfc_and_nfd_have_equal_hashes():
    rng = random.Random(1)
    texts = ["".join(rng.choices("aoeṄs \u0323\u0300\u0301'.", k=30)) for _ in range(500)]
    composed, decomposed = (
        scan_texts(to_large_string([unicodedata.normalize(form, text) for text in texts]))
        for form in ("NFC", "NFD")
    )
    assert np.array_equal(composed.word_hashes, decomposed.word_hashes)


def test_scan_texts_scalar_and_swar_paths_have_equal_hashes():
    """Near the end of a text, the scan cannot take several letters at once."""
    rng = random.Random(3)
    alphabets = ["abZ", "كتبأـَ٣", "сўзҒ\u0301", "aɗọсب1"]
    pieces = ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(1, 19))) for _ in range(900)]
    alone, followed = (
        scan_texts(to_large_string([piece + end for piece in pieces])) for end in ("", "،" * 9)
    )
    assert np.array_equal(alone.word_hashes, followed.word_hashes)
    assert np.array_equal(alone.word_sizes, followed.word_sizes)


def test_scan_texts_single_letter_words_fit_capacity():
    assert split_words("a b " * 50) == ["a", "b"] * 50


def test_rescan_rows_changed_rows_match_full_scan():
    rng = random.Random(2)
    for _ in range(30):
        texts = generate_texts(rng, 20)
        old = scan_texts(to_large_string(texts))
        rows = np.array(sorted(rng.sample(range(20), 4)))
        for row, text in zip(rows, generate_texts(rng, 4), strict=True):
            texts[row] = text
        for patched, fresh in zip(
            rescan_rows(old, to_large_string(texts), rows, ()),
            scan_texts(to_large_string(texts)),
            strict=True,
        ):
            assert np.array_equal(patched, fresh)


def test_remove_lines_orphaned_empty_lines_are_removed():
    texts = to_large_string(["x\n\na\n\nx\n\nb\n\nx", "x\nx", "c\nx\nd"])
    lines = split_into_lines(texts)
    removed_mask = np.array([line == "x" for line in lines.to_pylist()])
    assert remove_lines(lines, scan_texts(texts).line_offsets, removed_mask).to_pylist() == [
        "a\n\nb",
        "",
        "c\nd",
    ]
