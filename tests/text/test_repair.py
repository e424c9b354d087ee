"""The cases in repair_cases.jsonl are model-written. One without `repaired` must stay as it is."""

import json
import random
from pathlib import Path

import pytest

from tsafta import UsageError, repair
from tsafta.arrow.strings import to_large_string
from tsafta.text.repair import columns, mojibake
from tsafta.text.repair.hypotheses import build_code_page
from tsafta.text.repair.indicators import REPLACEMENT, find_indicators, find_text_indicators

LINES = Path(__file__).with_name("repair_cases.jsonl").read_bytes().splitlines()
CASES = [json.loads(line) for line in LINES]
CODE_PAGES = [
    "cp1252",
    "latin1",
    "mac_roman",
    "mac_latin2",
    "cp1250",
    "cp1251",
    "cp1256",
    "cp874",
    "cp850",
]
UNDAMAGED_TEXTS = [
    "Ɗalibai sun taru a ɗakin taro domin ƙara inganta karatu a faɗin ƙasar.",
    "Àwọn àgbẹ̀ ní ìpínlẹ̀ Ọ̀yọ́ sọ pé òjò tètè rọ̀ ní ọdún yìí.",
    "በዚህ ዓመት ዝናቡ ቀደም ብሎ ስለጀመረ ገበሬዎች ጥሩ ምርት ያገኛሉ።",
    "ذهب الفلاح إلى السوق في الصباح، واشترى القمح والشعير.",
    "ชาวนาบอกว่าปีนี้ฝนมาเร็วกว่าปกติ ทำให้มีน้ำเพียงพอ",
    "Oʻzbekistonning koʻplab qishloqlarida bugʻdoy hosili moʻl boʻldi.",
    "Ўзбекистоннинг кўплаб қишлоқларида буғдой ҳосили мўл бўлди.",
    "किसानों ने कहा कि इस साल बारिश जल्दी आई।",
    "农民们说今年的雨来得很早。",
]


def to_mojibake(text, page):
    return text.encode().decode("latin1").translate(build_code_page(page))


@pytest.mark.parametrize("case", CASES, ids=[case["why"][:50] for case in CASES])
def test_repair_stored_case_gives_expected_text(case):
    expected = case.get("mended", case["text"])
    assert repair(case["text"]) == expected
    assert repair(expected) == expected


@pytest.mark.parametrize("lang", ["uz", "ar", "th"])
def test_repair_language_hint_leaves_undamaged_text(lang):
    undamaged = [case["text"] for case in CASES if "mended" not in case]
    assert [repair(text, lang) for text in undamaged] == undamaged


@pytest.mark.parametrize("page", CODE_PAGES)
@pytest.mark.parametrize("text", UNDAMAGED_TEXTS, ids=range(len(UNDAMAGED_TEXTS)))
def test_repair_each_code_page_and_script_restores_text(text, page):
    damaged = to_mojibake(text, page)
    assert repair(damaged) == text
    assert repair(to_mojibake(damaged, page)) == text
    assert repair(to_mojibake(damaged, "cp1252")) == text
    assert repair(damaged.replace("\xa0", " ")) == text
    assert repair(f"{text} {damaged} {text}") == f"{text} {text} {text}"
    long = f"{text}\n" * 20
    assert repair(long + damaged + "\n" + long) == long + text + "\n" + long


def test_repair_language_hint_selects_legacy_code_page():
    damaged = (
        "كيف تم".encode("cp1256").decode("latin1") + " " + "ذلك".encode("cp1256").decode("latin1")
    )
    assert repair(damaged, "ar") == "كيف تم ذلك"
    word = "мама".encode("cp1251").decode("latin1") + " и папа".encode("cp1251").decode("latin1")
    assert repair(word + " дома".encode("cp1251").decode("latin1"), "ru") == "мама и папа дома"


def test_repair_unknown_language_raises():
    with pytest.raises(UsageError, match="Unknown language"):
        repair("Sannu", "hausaa")


def test_repair_random_text_is_idempotent():
    rng = random.Random(1)
    pieces = [
        *(case["text"] for case in CASES),
        *(to_mojibake(t, p) for t in UNDAMAGED_TEXTS for p in CODE_PAGES),
    ]
    pieces += ["\ud800", "\0", "\ufffd", " ", "\n"]
    for _ in range(1500):
        cuts = [(rng.choice(pieces), rng.randrange(30), rng.randrange(1, 40)) for _ in range(3)]
        once = repair("".join(piece[start % len(piece) :][:size] for piece, start, size in cuts))
        assert repair(once) == once


def test_find_indicators_any_offset_matches_within_one_row():
    for indicator in ("\ufffd", "aสปa", "â€™"):
        texts = [
            f"{'x' * left}{indicator}{'x' * right}" for left in range(45) for right in range(45)
        ]
        damage_bits = find_indicators(to_large_string(texts)).tolist()
        assert all(damage_bits)
        assert damage_bits == [find_text_indicators(text) for text in texts]
    assert find_indicators(to_large_string(["cafÃ", "©", "", "\ufffd"])).tolist() == [
        0,
        0,
        0,
        REPLACEMENT,
    ]


def test_find_indicators_undamaged_text_finds_none():
    assert not find_indicators(to_large_string(UNDAMAGED_TEXTS)).any()


def test_repair_long_text_restores_all_blocks():
    text = " ".join(UNDAMAGED_TEXTS[3:5] * 2000)
    assert repair(to_mojibake(text, "cp1252")) == text


def test_repair_binary_data_is_unchanged():
    noise = random.Random(2).randbytes(20_000).decode("latin1")
    assert repair(noise) == noise


def test_repair_rows_long_damaged_text_is_checked_once(monkeypatch):
    original = " ".join(UNDAMAGED_TEXTS * 2)
    damaged = to_mojibake(original, "cp1252")
    checked_texts, is_undamaged = [], mojibake.is_undamaged

    def record_check(utf8, *arguments):
        checked_texts.append(utf8.tobytes().decode())
        return is_undamaged(utf8, *arguments)

    for module in (columns, mojibake):
        monkeypatch.setattr(module, "is_undamaged", record_check)
    texts = to_large_string([original, damaged])
    rows, repaired = columns.repair_rows(texts, find_indicators(texts), mojibake.EncodingHint())
    assert (rows.tolist(), repaired.to_pylist()) == ([1], [original])
    assert checked_texts.count(damaged) == 1
