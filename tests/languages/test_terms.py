import random
import re
import unicodedata

import numpy as np
import pytest

from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.languages.profile import find_profile
from tsafta.languages.terms import TermMatcher
from tsafta.languages.word_lists import read_terms
from tsafta.text.tokenizer import scan_texts


def find_matches(terms, texts, folding=()):
    column = to_large_string(["left out", *texts])[1:]
    rows, term_indices = TermMatcher(terms, folding).find_terms(
        column, scan_texts(column, folding), np.ones(len(texts), bool)
    )
    return list(zip(rows.tolist(), term_indices.tolist(), strict=True))


# A term, texts that hold it, and texts that do not.
CASES = [
    ("kura", ["Kura!", "wata (KURA) ce", "'kura'", "kura-kura"], ["kurakurai", "kura2", "ƙura", ""]),
    ("ƙasa", ["ƘASA"], ["kasa"]),
    ("istanbul", ["İstanbul", "İSTANBUL"], ["ıstanbul"]),
    ("İzmir", ["izmir", "IZMIR"], []),
    ("ruwan sama", ["RUWAN  SAMA", "ruwan\nsama", "ruwan\xa0sama", "ruwan-sama", "ruwan ruwan sama"], ["ruwan. Sama", "ruwan, sama", "sama ruwan", "ruwan samaniya", "ruwan", "sama"]),
    ("oʻzbek", ["O'zbek", "o‘zbek", "o`zbek"], ["ozbek", "oʻzbekcha"]),
    ("togʻ", ["baland tog' bor", "tog’"], ["tog bor", "togʻlar"]),
    ("'yan", ["da ’Yan mata"], ["yan"]),
    ("sana", [], ["sana'a"]),
    ("ọkọ̀", [unicodedata.normalize("NFD", "Ọkọ̀ náà")], ["ọkọ", "oko"]),
    ("C++", ["in c++."], ["in C.", "C+", "C ++"]),
    ("#Kano", ["#kano"], ["Kano", "# Kano"]),
    ("COVID-19", ["covid‑19", "Covid 19", "ติดCOVID-19แล้ว"], ["covid-190"]),
    ("Dr. Musa", ["dr. musa", "Dr.Musa"], ["Dr, Musa"]),
    ("ሰላም ነው", ["ዛሬ፡ሰላም፡ነው።"], ["ሰላም።ነው"]),
    ("المغرب", ["في المغـــرب،"], ["المغربي"]),
    ("ยา", ["แม่ซื้อยาและผลไม้", "ยา", "😀😀กินยา", "ซื้อยา2เม็ด"], ["พยายามอ่านบทความที่ยาวและยาก", "ย่า", "ยาง"]),
    ("หมาก", ["ยายเคี้ยวหมาก"], ["เขาเคี้ยวหมากฝรั่ง"]),
    ("ตา", ["เขาเจ็บตามาก"], ["น้ำตาลหวาน", "ตาม"]),
    ("โรงพยาบาล", ["ไปโรงพยาบาลเมื่อวาน", "ไปโรง\u200bพยาบาล"], ["โรงเรียนพยาบาล"]),
    ("ซื้อยา", ["เขาซื้อยาให้น้อง"], ["เขาซื้อยางรถ"]),
    ("ซื้อ ยา", ["เขาซื้อยาให้น้อง", "เขาซื้อ ยา"], ["ซื้อ", "ยา"]),
    ("เด็ก", ["เด็กๆเล่นกัน"], []),
    ("ทำงาน", ["เขาทํางานทุกวัน"], []),
    ("วัคซีน Pfizer", ["ได้วัคซีนPFIZERแล้ว", "วัคซีน pfizer"], ["วัคซีน Pfizers", "วัคซีน"]),
    ("โควิด-19", ["ผู้ป่วยโควิด-19เพิ่มขึ้น"], ["โควิด-190"]),
    ("中国", ["𠮷😀我爱中国。"], ["其中国家很多"]),
    ("がっこう", [unicodedata.normalize("NFD", "「がっこう」")], []),
    ("ផឹកទឹក", ["ខ្ញុំផឹកទឹករាល់ថ្ងៃ", "ខ្ញុំ\u200bផឹក\u200bទឹក"], []),
    ("🖕", ["kai🖕🏽", "🖕\ufe0f"], ["kai 👍"]),
    ("❤\ufe0f", ["ina so ❤", "❤\ufe0f"], ["💙"]),
    ("🇲🇦", ["🇳🇬🇲🇦", "🇲🇦🇳🇬"], ["🇨🇲🇦🇹"]),
]  # fmt: skip


@pytest.mark.parametrize(
    ("term", "matching", "non_matching"), CASES, ids=[case[0] for case in CASES]
)
def test_find_terms_whole_words_match_and_substrings_do_not(term, matching, non_matching):
    assert find_matches([term], matching + non_matching) == [
        (row, 0) for row in range(len(matching))
    ]


def test_find_terms_across_two_rows_does_not_match():
    assert find_matches(["ruwan sama", "โรงเรียน"], ["ruwan", "sama", "โรง", "เรียน"]) == []


def test_find_terms_folded_variant_matches():
    assert find_matches(["أمريكا"], ["في امريكا"], find_profile("ary").folding) == [(0, 0)]


def test_find_terms_overlapping_terms_match_regex():
    rng = random.Random(0)
    words = ["da", "dan", "ba", "a"]
    terms = [" ".join(rng.choices(words, k=rng.randint(1, 4))) for _ in range(40)]
    gaps = [" ", " ", "  ", ", "]
    texts = ["".join(rng.choice(words) + rng.choice(gaps) for _ in range(rng.randrange(12))) for _ in range(200)]  # fmt: skip
    assert find_matches(terms, texts) == [
        (row, number)
        for row, text in enumerate(texts)
        for number, term in enumerate(terms)
        if re.search(rf"\b{term.replace(' ', ' +')}\b", text)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "kura\nɗan iska".encode(),
        "\ufeffkura \r\n\r\n  ɗan  iska\r\nKURA\r\n".encode(),
        "kura\rɗan iska\r".encode("utf-16"),
        "# insults, mild ones\nkura\nɗan iska\n".encode(),
        'Term;;\n"kura";;\n;;\n"ɗan iska";;\n'.encode(),
    ],
)
def test_read_terms_common_file_formats_are_parsed(tmp_path, content):
    (tmp_path / "terms.txt").write_bytes(content)
    assert read_terms(str(tmp_path / "terms.txt")) == ("kura", "ɗan iska")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"\n# none yet\n", "no terms"),
        ("жалаб".encode("cp1251"), "not UTF-8"),
        (b"kura\nkare, jaki\n", "Line 2 .* several"),
        (b"kura\t3\n", "Line 1 .* several"),
    ],
)
def test_read_terms_invalid_file_raises(tmp_path, content, message):
    if content:
        (tmp_path / "terms.txt").write_bytes(content)
    with pytest.raises(UsageError, match=message):
        read_terms(str(tmp_path / "terms.txt"))
