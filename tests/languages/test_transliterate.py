import random

import pytest

from tsafta import UsageError
from tsafta.languages.transliteration import (
    STANDARD,
    find_script,
    load_spelling_rules,
    transliterate,
)

BOTH_WAYS = [
    ("Ўзбекистон ғалабаси, қишлоқ ҳаёти", "Oʻzbekiston gʻalabasi, qishloq hayoti"),
    ("ер, етти, поезд, эълон, шеър, аэропорт", "yer, yetti, poyezd, eʼlon, sheʼr, aeroport"),
    ("йўл, йўқ, ёз, юз, яхши, тайёр", "yoʻl, yoʻq, yoz, yuz, yaxshi, tayyor"),
    ("Шаҳар ШАҲАР Ш. Чўлпон ЁШЛАР Ёшлар", "Shahar SHAHAR Sh. Choʻlpon YOSHLAR Yoshlar"),
    ("АҚШда БМТнинг ЎзМУ", "AQSHda BMTning OʻzMU"),
    ("Исҳоқ, санъат, МАЪНО, мўъжиза", "Isʼhoq, sanʼat, MAʼNO, moʻjiza"),
    ("цирк, станция, милиция, концерт, лицей", "sirk, stansiya, militsiya, konsert, litsey"),
    ("кетса, айтсин, ҳурматсиз, пенсия, сирка", "ketsa, aytsin, hurmatsiz, pensiya, sirka"),
    ("сентябрь, октябрда, апрель, фильми", "sentabr, oktabrda, aprel, filmi"),
    ("объект, съезд, компьютер, павильон, район", "obyekt, syezd, kompyuter, pavilyon, rayon"),
    ("XIX аср, V боб, Х. Алиев", "XIX asr, V bob, X. Aliyev"),
    ("Facebook ва Windows", "Facebook va Windows"),
    ("<PHONE>га <EMAIL> орқали", "<PHONE>ga <EMAIL> orqali"),
    ("сайт:https://kun.uz/янги?a=b ва gazeta.uz", "sayt:https://kun.uz/янги?a=b va gazeta.uz"),
    ("ali.vali@mail.uz, @kanal, www.misol.xyz", "ali.vali@mail.uz, @kanal, www.misol.xyz"),
    ("«тоғ»\n\t'китоб'  2024, 中文 ไทย", "«togʻ»\n\t'kitob'  2024, 中文 ไทย"),
]


@pytest.mark.parametrize(("cyrillic", "latin"), BOTH_WAYS)
def test_transliterate_uzbek_converts_in_both_directions(cyrillic, latin):
    assert transliterate(cyrillic, "uzn", "Latn") == latin
    assert transliterate(latin, "uzn", "Cyrl") == cyrillic
    assert transliterate(latin, "uzn", "Latn") == latin
    assert transliterate(cyrillic, "uzn", "Cyrl") == cyrillic


@pytest.mark.parametrize("mark", "'‘’`ʻʼ")
def test_transliterate_any_apostrophe_style_is_accepted(mark):
    text = "O_g_il to_g_ri ma_no tog_ SAN_AT".replace("_", mark)
    assert transliterate(text, "uzn", "Cyrl") == "Ўғил тўғри маъно тоғ САНЪАТ"
    assert load_spelling_rules("uzn", STANDARD).apply(text) == "Oʻgʻil toʻgʻri maʼno togʻ SANʼAT"


@pytest.mark.parametrize(
    "text", ["'kino' ‘radio’ 'keling' ‘pedagog’ 'barg'", "don't Telegram'da", "https://x.uz/o'z"]
)
def test_standard_spelling_other_apostrophes_are_unchanged(text):
    assert load_spelling_rules("uzn", STANDARD).apply(text) == text


def test_transliterate_decomposed_and_borrowed_letters_are_converted():
    assert transliterate("и\u0306у\u0306л ӯзбек һаво", "uzn", "Latn") == "yoʻl oʻzbek havo"


def test_transliterate_foreign_cyrillic_word_is_unchanged():
    assert transliterate("Қазақ тілі", "uzn", "Latn") == "Qazaq тілі"


def test_transliterate_random_syllables_round_trip():
    rng = random.Random(3)
    for _ in range(300):
        word = "".join(rng.choice("бдзқғҳшчх") + rng.choice("аиоуў") for _ in range(3))
        word = rng.choice([str.lower, str.upper, str.capitalize])(word)
        assert transliterate(transliterate(word, "uzn", "Latn"), "uzn", "Cyrl") == word


def test_find_script_code_or_name_is_accepted():
    assert [find_script("uzn", name) for name in ("latn", "Cyrillic")] == ["Latn", "Cyrl"]
    with pytest.raises(UsageError, match="Latn, Cyrl"):
        find_script("uzn", "Arab")
    with pytest.raises(UsageError, match="only for: ary, uzn"):
        find_script("hau", "Latn")


def test_transliterate_apostrophe_after_modifier_becomes_hard_sign():
    assert transliterate("No‘’mon ''kitob''", "uzn", "Cyrl") == "Нўъмон ''китоб''"
