import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import find_profile
from tsafta.steps.clean.encoding import build_encoding_hint
from tsafta.text.repair.columns import repair_texts

REPAIRS = [
    ("escapes", r"su ri\u0199a zuwa", "su riƙa zuwa"),
    ("escapes", r"b'Ya ce \'ri\xc6\x99a\'\nto'", "Ya ce 'riƙa'\nto"),
    ("escapes", r"\u12e8\u12a8\u1270 \u12a0\u1235", "የከተ አስ"),
    ("escapes", r"\u0199asa \ud83d\ude00 \ud83d", "ƙasa 😀 \\ud83d"),
    ("escapes", "\\u0199asa\n```\nx\\u0199\n```", "ƙasa\n```\nx\\u0199\n```"),
    ("private_use", "ผู\uf70bใหญ\uf70a ป\uf702 ป\uf710\uf714น", "ผู้ใหญ่ ปี ปั้น"),
    ("private_use", "ให\uf88eมี", "ให้มี"),
    ("mixed_script", "Bu m\u0430ktab yangi", "Bu maktab yangi"),
    ("mixed_script", "Вилoят марказида янги", "Вилоят марказида янги"),
    ("mixed_script", "ескi көпiрдi жөндеу", "ескі көпірді жөндеу"),
    ("mixed_script", "Maқoлa yчyH paҳMaT, бизHиHr Ba", "Мақола учун раҳмат, бизнинг ва"),
    ("mixed_script", "Зaйдя B личHый kaбиHeT Apple Pay", "Зайдя в личный кабинет Apple Pay"),
    (
        "legacy_font",
        "Qungiyar ta ba da kuxi a vangaren Qatar",
        "Ƙungiyar ta ba da kuɗi a ɓangaren Qatar",
    ),
    (
        "legacy_font",
        "Xaya daga qasashen: Mexico, Vaccines, taxi",
        "Ɗaya daga ƙasashen: Mexico, Vaccines, taxi",
    ),
]
SOUND_TEXTS = [
    r'name = "ri\u0199a"',
    r"print('ri\xc6\x99a')",
    r'{"text": "ri\u0199a"}',
    r"Rubuta `ri\u0199a` a nan",
    r"Yi amfani da [\u0600-\u06ff]",
    r"Ana rubuta ƙasa kamar \u0199asa",
    r"In JSON the word is ri\u0199a",
    r"Rubuta \u0199 ko \u0257 ko \u0253",
    r"C:\users\xavier a\u0000b caf\xe9",
    "menu \uf70b icon",
    "Бугун BBCга ва Operaда, Facebookу ХIХ аср",
    "кIант ду",
    "PPARγ da TNFα",
    "Duba https://example.org/cтатья yanzu",
    "Shugaban Qatar da Iraqi sun je Mexico",
    "ƙasar da ƙungiyar suna da qasa",
    "xan je gida da safe amma xai zo yanxu xaya",
    "Mana barumsaa kan qabu fi qofa jalqaba",
    "Duba qasar.com da @qasar",
]


def repair_column(texts):
    hint = build_encoding_hint([find_profile("hau")])
    return repair_texts(to_large_string(texts), hint, np.ones(len(texts), bool))


@pytest.mark.parametrize(("edit", "damaged", "expected"), REPAIRS)
def test_repair_texts_damage_is_repaired_with_its_edit(edit, damaged, expected):
    repaired = repair_column(["", damaged, expected])
    assert repaired.texts.to_pylist() == ["", expected, expected]
    assert {name: rows.tolist() for name, rows in repaired.rows_by_edit.items() if len(rows)} == {
        edit: [1]
    }
    assert tsafta.repair(damaged, "hau") == expected


@pytest.mark.parametrize("text", SOUND_TEXTS)
def test_repair_texts_sound_text_is_unchanged(text):
    assert repair_column([text]).texts.to_pylist() == [text]
    assert tsafta.repair(text, "hau") == text


def test_repair_other_language_keeps_legacy_font_keys():
    assert tsafta.repair("kuxi da qasar", "uzn") == "kuxi da qasar"


def test_repair_texts_escaped_mojibake_is_decoded_twice():
    damaged = "Ɗalibai sun shiga ɗakin taro".encode().decode("cp1252")
    escaped = "".join(c if c.isascii() else f"\\u{ord(c):04x}" for c in damaged)
    assert repair_column([escaped]).texts.to_pylist() == ["Ɗalibai sun shiga ɗakin taro"]


@given(st.text("abƙɗẹሰก😀 ", max_size=20))
def test_repair_printed_bytes_round_trip(suffix):
    text = f"riƙa {suffix}"
    assert tsafta.repair(repr(text.encode())) == text
