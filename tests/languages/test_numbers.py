"""Numbers are compared by value. All samples are model-written."""

import random

import icu
import pytest

from tsafta.languages.numbers.compare import compare_numbers
from tsafta.languages.numbers.lexicon import load_lexicon
from tsafta.languages.numbers.mentions import find_numbers


def list_unmatched(english, other, code):
    difference = compare_numbers((english, other), ("eng", code))
    return tuple([mention.written for mention in side] for side in difference[:2])


SAME = [
    ("hau", "75 goats", "awaki saba'in da biyar"),
    ("hau", "15 goats", "awaki goma sha biyar"),
    ("hau", "18 goats", "awaki sha takwas"),
    ("hau", "2,300 people", "mutane dubu biyu da ɗari uku"),
    ("hau", "300 bags", "buhu dari uku"),
    ("hau", "2.5 million naira", "naira miliyan 2.5"),
    ("hau", "N5bn", "naira biliyan biyar"),
    ("hau", "twenty-two cows", "shanu 22"),
    ("hau", "1,000 trees", "bishiyoyi 1 000"),
    ("hau", "at 3 pm", "da ƙarfe 15:00"),
    ("hau", "in 2018-19", "a 2018 zuwa 2019"),
    ("hau", "for three decades", "shekaru talatin"),
    ("hau", "half a century", "shekaru 50"),
    ("hau", "in two weeks", "cikin kwanaki 14"),
    ("swh", "for 40 years", "kwa miongo minne"),
    ("hau", "Help the jobless.", "11- A taimaki marasa aiki."),
    ("hau", "(2) Help the jobless.", "A taimaki marasa aiki."),
    ("hau", "in the year 1440", "a shekarar 1440 (2019)"),
    ("hau", "open 24/7", "a buɗe koyaushe"),
    ("hau", "1/2 of them", "rabinsu"),
    ("hau", "3/4 of them", "kashi 75"),
    ("cmn", "in 2019", "在二〇一九年"),
    ("hau", "COVID-19 is spreading", "korona tana yaɗuwa"),
    ("yor", "26 people", "ènìyàn mẹ́rìndínlọ́gbọ̀n"),
    ("yor", "26 people", "eniyan merindinlogbon"),
    ("yor", "30 and 43 percent", "ìdá ọgbọ̀n àti ìdá mẹ́tàlélógójì"),
    ("yor", "his 34th start", "ìgbà kẹrìnlélọ́gbọ̀n rẹ̀"),
    ("yor", "on the 30th", "lọ́gbọ̀njọ́"),
    ("yor", "100 million dollars", "ọgọ́rùn mílíọ̀nù dọ́là"),
    ("swh", "250 cows", "ng'ombe mia mbili na hamsini"),
    ("swh", "6,400 cows", "ng'ombe elfu sita, mia nne"),
    ("swh", "five thousand, two of them ill", "5,000, 2 kati yao wagonjwa"),
    ("swh", "2 children", "watoto wawili"),
    ("swh", "at 8 am", "saa mbili asubuhi"),
    ("uzn", "1,500 books", "bir ming besh yuzta kitob"),
    ("uzn", "45 books", "қирқ беш китоб"),
    ("amh", "75 pupils", "፸፭ ተማሪዎች"),
    ("amh", "25 pupils", "ሃያ አምስት ተማሪዎች"),
    ("amh", "in 2020", "በ2012 ዓ.ም"),
    ("tha", "250 pupils", "นักเรียน ๒๕๐ คน"),
    ("tha", "21 pupils", "มีนักเรียนยี่สิบเอ็ดคน"),
    ("tha", "in 2020", "ปี พ.ศ. 2563"),
    ("arb", "25 books", "خمسة وعشرون كتابا"),
    ("arb", "3.5 metres", "٣٫٥ متر"),
    ("fra", "97 books", "quatre-vingt-dix-sept livres"),
    ("fra", "1,234.5 tonnes", "1\u202f234,5 tonnes"),
    ("fra", "at 6.30pm", "à 18h30"),
    ("fra", "at 6:30 p.m.", "à 18 h 30"),
    ("fra", "at 2300", "à 23h"),
    ("fra", "the 19th century", "le XIXe siècle"),
    ("deu", "40 years", "vierzig Jahre"),
    ("ibo", "3 goats", "ewu atọ"),
    ("ibo", "1,500 people", "mmadụ otu puku na narị ise"),
    ("ibo", "N30 million", "nde naịra iri atọ"),
    ("wol", "347 sacks", "ñetti téeméer ak ñeent-fukk ak juróom-ñaari saaku"),
    ("wol", "thirteen years", "fukki at ak ñett"),
    ("bam", "the 5th time", "tako duurunan"),
    ("bam", "3,500 francs", "dɔrɔmɛ 700"),
    ("bam", "19,850,000 FCFA", "sefawari 19 170 000"),
    ("swh", "12,500 people and 3.5 km", "watu 12 , 500 na kilomita 3 . 5"),
    ("fra", "17 miles away", "à 27 km"),
    ("fra", "five miles away", "à 8 km"),
    ("fra", "30 feet (9 m) high", "haut de 9 m"),
    ("fra", "at 95°F", "à 35 °C"),
    ("hau", "COVID 19 is spreading", "korona tana yaɗuwa"),
    ("ary", "Open the door", "7ell lbab 3afak"),
    ("ary", "I have 150 dirhams", "3ndi 150dh"),
]
DIFFERENT = [
    ("hau", "48 houses", "gidaje", ["48"], []),
    ("hau", "houses", "gidaje 48", [], ["48"]),
    ("hau", "in 1987", "a 1978", ["1987"], ["1978"]),
    ("hau", "75 goats", "awaki hamsin da biyar", ["75"], ["hamsin biyar"]),
    ("hau", "five goats", "awaki shida", ["five"], ["shida"]),
    ("hau", "three decades", "shekaru hamsin", ["three"], ["hamsin"]),
    ("hau", "3. Help the jobless.", "5. A taimaki marasa aiki.", ["3"], ["5"]),
    ("hau", "on 1/2/2020", "a 2020", ["1", "2"], []),
    ("hau", "1.5 metres", "mita 15", ["1.5"], ["15"]),
    ("hau", "2 million", "biliyan 2", ["2 (million)"], ["2 (biliyan)"]),
    ("yor", "36 years", "ọdún mẹ́rìndínlọ́gbọ̀n", ["36"], []),
    ("yor", "40 people", "ènìyàn mẹ́rìnlélógójì", ["40"], []),
    ("yor", "300 people", "àwọn ènìyàn", ["300"], []),
    ("swh", "7 children", "watoto watano", ["7"], ["watano"]),
    ("amh", "32 chapters", "፵፫ ምዕራፎች", ["32"], ["፵፫"]),
    ("tha", "in 2020", "ปี พ.ศ. 2554", ["2020"], ["2554"]),
    ("fra", "at 6.30pm", "à 17 h 30", ["6.30"], ["17 h 30"]),
    ("fra", "17 miles away", "à 45 km", ["17"], ["45"]),
    ("fra", "17 goats", "27 chèvres", ["17"], ["27"]),
    ("bam", "500 people", "mɔgɔ 100", ["500"], ["100"]),
    ("wol", "152 beds", "ay lal", ["152"], []),
    ("ary", "I have 150 dirhams", "3ndi 250 derhem", ["150"], ["250"]),
    ("lug", "in 1987", "mu 1978", ["1987"], ["1978"]),
    ("ibo", "in 1987", "na 1978", ["1987"], ["1978"]),
]


@pytest.mark.parametrize(("code", "english", "other"), SAME)
def test_compare_numbers_equal_values_match_in_both_directions(code, english, other):
    assert list_unmatched(english, other, code) == ([], [])
    assert compare_numbers((other, english), (code, "eng")) == ([], [], True)


@pytest.mark.parametrize(("code", "english", "other", "lost", "added"), DIFFERENT)
def test_compare_numbers_different_values_are_reported(code, english, other, lost, added):
    assert list_unmatched(english, other, code) == (lost, added)
    assert compare_numbers((english, other), ("eng", code)).is_certain


@pytest.mark.parametrize(
    ("code", "english", "other"),
    [
        ("lug", "152 beds", "ebitanda kikumi mu ataano mu bibiri"),
        ("yor", "2,600 prisoners", "ẹlẹ́wọ̀n ẹgbẹ̀tàlá"),
        ("ary", "I have 40 books", "3ndi rb3in ktab"),
    ],
)
def test_compare_numbers_unknown_numeral_without_rival_is_uncertain(code, english, other):
    difference = compare_numbers((english, other), ("eng", code))
    assert len(difference.lost) == 1 and not difference.is_certain


@pytest.mark.parametrize(
    ("code", "locale"),
    [("eng", "en"), ("fra", "fr"), ("swh", "sw"), ("tha", "th"), ("arb", "ar")],
)
def test_find_numbers_icu_spellout_round_trips(code, locale):
    speller = icu.RuleBasedNumberFormat(icu.URBNFRuleSetTag.SPELLOUT, icu.Locale(locale))
    rng = random.Random(0)
    for number in [*range(2, 101), *(rng.randrange(100, 10_000) for _ in range(150))]:
        spelled = speller.format(number).replace("\u200b", "")  # as people write Thai
        mentions = find_numbers(spelled, load_lexicon(code)).mentions
        assert any(number in mention.values for mention in mentions), spelled


def test_compare_numbers_cached_passage_does_not_keep_scale():
    assert list_unmatched("2 or 3 million", "2,000,000 ko 3,000,000", "hau") == ([], [])
    assert list_unmatched("2 or 3", "2,000,000 ko 3", "hau") == (["2"], ["2,000,000"])


def test_compare_numbers_identical_texts_match():
    rng = random.Random(1)
    pieces = [*"0123456789.,:-/% h", " h ", "٣", "፼", "²", "9" * 30, " two ", " million ", " and "]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randrange(14)))
        assert list_unmatched(text, text, "eng") == ([], []), text
