"""The built-in identifier. All sample text is model-written."""

import random
import unicodedata

import numpy as np
import pytest
from support import HAUSA, generate_prose

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.langid import Prior, Spans, built_in, get_text_spans, load_identifier
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model
from tsafta.langid.table import UNITS_PER_NAT, build_table, score_words, unpack_languages
from tsafta.langid.training import build_vocabulary, fit_weights
from tsafta.text.tokenizer import scan_texts

SAMPLES = {
    "hau_Latn": HAUSA[1],
    "yor_Latn": "Àwọn àgbẹ̀ ní ìpínlẹ̀ Ọ̀yọ́ sọ pé òjò tètè rọ̀ ní ọdún yìí, wọ́n sì ń retí pé àwọn yóò kórè iṣu púpọ̀.",
    "swh_Latn": "Wakulima wa mkoa huu wanasema mvua zimeanza mapema mwaka huu na wanatarajia mavuno mengi.",
    "uzn_Latn": "Oʻzbekistonning koʻplab qishloqlarida bu yil bugʻdoy hosili moʻl boʻldi.",
    "uzn_Cyrl": "Ўзбекистоннинг кўплаб қишлоқларида бу йил буғдой ҳосили мўл бўлди.",
    "rus_Cyrl": "В этом году во многих сёлах собрали хороший урожай пшеницы.",
    "amh_Ethi": "በዚህ ዓመት ዝናቡ ቀደም ብሎ ስለጀመረ ገበሬዎች ጥሩ ምርት እንደሚያገኙ ተስፋ ያደርጋሉ።",
    "tha_Thai": "ปีนี้ฝนตกเร็วกว่าปกติ ชาวนาจึงหวังว่าจะได้ผลผลิตมากขึ้น",
    "jpn_Jpan": "今日は天気がとても良いので、公園に散歩に行きました。",
    "arb_Arab": "أعلنت وزارة الصحة اليوم عن افتتاح مستشفى جديد في العاصمة لتقديم الخدمات الطبية للمواطنين",
    "ary_Arab": "واش نتا مزيان أخويا؟ أنا غادي نمشي للدار دابا حيت عييت بزاف",
    "ary_Latn": "wach nta mzyan a khoya? ana ghadi nmchi l dar daba hit 3yit bzaf",
    "pcm_Latn": "Di goment don tok say dem go repair di road wey spoil for our area before rain start.",
    "eng_Latn": "hello how are you doing today my friend, I love this song so much",
    "fra_Latn": "Les élèves se sont réunis à l'école pour préparer la fête de fin d'année.",
}


def predict_texts(texts, identifier=None, **prior):
    texts = to_large_string(texts)
    scan = scan_texts(texts)
    return (identifier or load_identifier()).predict_languages(
        texts, scan, get_text_spans(scan), Prior(**prior)
    )


def strip_marks(text):
    letters = unicodedata.normalize("NFD", text.translate(str.maketrans("ɓɗƙƊқғҳ", "bdkDкгх", "ʻ")))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


@pytest.mark.parametrize("transform", [str, str.upper, str.title, strip_marks])
def test_identify_any_case_or_marks_returns_language(transform):
    results = tsafta.identify([transform(text) for text in SAMPLES.values()])
    assert [result.language for result in results] == list(SAMPLES)


def test_predict_languages_nfd_and_apostrophe_variants_score_equally():
    texts = [text.lower() for text in SAMPLES.values() if " " in text]
    variants = [unicodedata.normalize("NFD", text).replace("ʻ", "`") for text in texts]
    # Separate identifiers, so that the second result cannot come from the word cache.
    first, second = (
        predict_texts(column, built_in.BuiltInIdentifier(Model(BUILT_IN_MODEL_PATH)))
        for column in (texts, variants)
    )
    assert (first.scores == second.scores).all()


def test_identify_presentation_forms_return_language():
    wide = "".join(chr(ord(c) + 0xFEE0) if c.isalpha() else c for c in SAMPLES["swh_Latn"])
    shaped = "ﺃﻋﻠﻨﺖ ﻭﺯﺍﺭﺓ ﺍﻟﺼﺤﺔ ﺍﻟﻴﻮﻡ ﻋﻦ ﺍﻓﺘﺘﺎﺡ ﻣﺴﺘﺸﻔﻰ ﺟﺪﻳﺪ"
    assert [r.language for r in tsafta.identify([wide, shaped])] == ["swh_Latn", "arb_Arab"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "und"),
        (None, "und"),
        ("ok", "und"),
        ("12 45 78 90 33 😀", "und"),
        ("https://example.org/the/news www.example.com @the_editor #breaking", "und"),
        ("asdf qwer zxcv hjkl uiop vbnm asdfg sdfgh", "und_Latn"),
        ("dcbed407 e3e6b605 b99e8306 dda748a6 f00c11ab 9e1d77c2", "und_Latn"),
        ("ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎠᏂᏴᏫᏯ ᎠᏁᎲ ᎾᎿ ᎤᏪᏘ", "und_Cher"),
    ],
)
def test_identify_junk_or_unsupported_language_returns_und(text, expected):
    [result] = tsafta.identify([text])
    assert (result.language, result.language_score) == (expected, 0)


def test_predict_languages_shuffled_letters_have_low_fit():
    shuffled = "".join(random.Random(0).sample(HAUSA[0], len(HAUSA[0])))
    prose_fit, shuffled_fit = predict_texts([HAUSA[0], shuffled]).fit
    assert prose_fit > 0.6 and shuffled_fit < 0.1


def test_identify_prior_decides_only_close_scores():
    ambiguous = "Abantu bahamba emini"  # valid in both Xhosa and Zulu
    for code in ("xho", "zul"):
        results = tsafta.identify([ambiguous, SAMPLES["swh_Latn"]], lang=code)
        assert [result.top_langs[0]["language"] for result in results] == [
            f"{code}_Latn",
            "swh_Latn",
        ]


def test_predict_languages_line_spans_are_independent():
    texts = to_large_string([f"{HAUSA[0]}\n{SAMPLES['fra_Latn']}"])
    scan = scan_texts(texts)
    lines = Spans(np.zeros(2, int), scan.line_word_offsets[:-1], scan.line_word_offsets[1:])
    labels, indices = load_identifier().predict_languages(texts, scan, lines).get_best_labels()
    assert [labels[index] for index in indices] == ["hau_Latn", "fra_Latn"]


def test_predict_languages_any_order_and_cache_size_give_same_result(monkeypatch):
    rng = random.Random(1)
    texts = [generate_prose(rng, rng.choice([0, 2, 9, 60, 900])) for _ in range(20)]
    texts += [f"{rng.choice(texts)} {text} {'x' * 300}" for text in SAMPLES.values()]
    texts += [" ".join(rng.randbytes(3).hex() for _ in range(200)) for _ in range(10)]
    expected = predict_texts(texts, codes=frozenset({"hau"}))
    monkeypatch.setattr(built_in, "PRIMARY_CACHE_CAPACITY", 600)
    monkeypatch.setattr(built_in, "SECONDARY_CACHE_CAPACITY", 200)
    small_cache_identifier = built_in.BuiltInIdentifier(Model(BUILT_IN_MODEL_PATH))
    reversed_result = predict_texts(texts[::-1], small_cache_identifier, codes=frozenset({"hau"}))
    for column, other in zip(expected[1:], reversed_result[1:], strict=True):
        assert (column == other[::-1]).all()


def test_predict_languages_random_characters_give_valid_probabilities():
    rng = random.Random(2)
    code_points = [*range(0x20, 0x2000), *range(0xFB00, 0x10100), *range(0x1F600, 0x1F640)]
    texts = ["".join(map(chr, rng.choices(code_points, k=rng.randrange(200)))) for _ in range(300)]
    predictions = predict_texts([*texts, "a" + "\u0301" * 500, "ab" * 64, "กิ" * 999])
    assert (predictions.scores >= 0).all() and (predictions.scores.sum(axis=1) < 1.0001).all()
    assert ((predictions.fit >= 0) & (predictions.fit <= 1)).all()


def test_fit_weights_word_probabilities_sum_to_one():
    rng = random.Random(3)
    training_words = ["".join(rng.choices("ab", k=rng.randint(1, 3))) for _ in range(300)]
    table = build_table(
        [fit_weights("aaa_Latn", build_vocabulary(to_large_string([" ".join(training_words)])))]
    )
    # Three equal letters collapse to two, so `aaa` and `bbb` are not distinct words.
    features = build_vocabulary(
        to_large_string([" ".join(set(training_words) - {"aaa", "bbb"})])
    ).features
    gaps = np.zeros((len(features.word_keys), 32), np.uint8)
    costs = score_words(table, features, np.arange(len(features.word_keys)), gaps)
    assert np.exp(-costs / UNITS_PER_NAT).sum() == pytest.approx(1, abs=0.15)


def test_unpack_languages_rebuilt_table_scores_equally():
    [table] = Model(BUILT_IN_MODEL_PATH).tables["Deva"]
    rebuilt = build_table(unpack_languages(table), table.key_bits)
    features = build_vocabulary(
        to_large_string(["इस साल बारिश जल्दी शुरू हुई और किसान बहुत खुश हैं"])
    ).features
    gaps = np.zeros((2, len(features.word_keys), table.width), np.uint8)
    words = np.arange(len(features.word_keys))
    costs = [
        score_words(candidate, features, words, output)
        for candidate, output in zip((table, rebuilt), gaps, strict=True)
    ]
    assert (costs[0] == costs[1]).all() and (gaps[0] == gaps[1]).all()


def test_built_in_model_size_is_within_limit():
    assert BUILT_IN_MODEL_PATH.stat().st_size < 40_000_000


@pytest.mark.parametrize("content", [b"", b"not a model", b"PK\3\4 cut short", b"ARROW1 cut short"])
def test_load_identifier_invalid_file_is_refused(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(UsageError, match="not a language model"):
        load_identifier(str(tmp_path / "model"))


@pytest.mark.parametrize(
    ("text", "secondary_label"),
    [("lol bro ina kwana", "tgo_Latn"), ("Congrats boss ina kwana", "loz_Latn")],
)
def test_identify_secondary_label_within_margin_retains_core_language(
    monkeypatch, text, secondary_label
):
    assert tsafta.identify([text])[0].language == "hau_Latn"
    predictions = predict_texts([text], codes=frozenset({secondary_label[:3]}))
    assert predictions.labels[predictions.languages[0, 0]] == secondary_label
    monkeypatch.setattr(built_in, "MIN_OVERRIDE_GAP", 0)
    assert tsafta.identify([text])[0].language == secondary_label
