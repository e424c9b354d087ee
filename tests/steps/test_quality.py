import random

import pytest
from support import HAUSA, build_batch, build_context, generate_prose

from tsafta.steps.clean.quality import Quality

REFRAIN = "Ruwa ya sauka a gona\nMu je mu yi shuka\nRuwa ya sauka a gona\nMu je mu yi shuka"
VERSES = [
    "Damina ta zo da wuri\nManoma sun fito da safe",
    "Gero da dawa sun tsira\nGyaɗa ta yi ganye",
    "Yara suna ta murna\nIyaye na godiya",
    "Kaka za ta zo lafiya\nRumbu zai cika",
]
TOWNS = "Kano Zariya Katsina Daura Gusau Sakkwato Bauchi Gombe Yola Jalingo Dutse Hadeja Azare Potiskum Funtuwa Minna Bida Keffi Lafiya Jos".split()  # noqa: SIM905
MENU = ["Gida", "Labarai", "Wasanni", "Siyasa", "Kasuwanci", "Tuntuɓe mu", "Game da mu"]
RESULTS = " ".join(f"{a} {n % 4} - {n % 3} {b} Kano League" for n, (a, b) in enumerate(zip(TOWNS * 3, TOWNS[::-1] + TOWNS[3:] + TOWNS[7:], strict=False)))  # fmt: skip

GOOD = {
    "sentence": HAUSA[0],
    "article": "\n".join(HAUSA),
    "article on one line": " ".join(HAUSA),
    "no punctuation": " ".join(HAUSA).replace(".", "").replace(",", "").lower(),
    "capitals": " ".join(HAUSA).upper(),
    "title case": " ".join(HAUSA).title(),
    "article under a menu": " | ".join(MENU) + "\n" + "\n".join(HAUSA[:3]),
    "article with a list": "Ga jerin manyan garuruwan arewacin Najeriya:\n" + "\n".join(TOWNS * 2),
    "article with bullets": f"Garuruwa\n\n{HAUSA[6]}\n" + "\n".join(f"• {town} (gari)" for town in TOWNS),
    "article with a table": HAUSA[3] + "\n" + "\n".join(f"| {town} | {n * 37} | {n * 91} | 20{n:02} |" for n, town in enumerate(TOWNS)),
    "report with results": " ".join(HAUSA[:4]) + " " + RESULTS,
    "sentence with names": f"Garuruwan su ne {', '.join(TOWNS)}.",
    "song": "\n\n".join(f"{verse}\n{REFRAIN}" for verse in VERSES),
    "poem with commas": "Bahor keldi gullar ochildi,\nQushlar sayrar bogʻda,\nQuyosh kulib boqar,\nQorlar erir togʻda,\nAriqlarda suvlar,\nShildirab oqadi,\nBolalar quvnashib,\nVarrak uchiradi,\nDalalar yashnaydi,\nDehqon yer haydaydi,\nOnam non yopadi,\nDasturxon yozadi.",
    "poem without marks": "Bahor keldi yana\nQushlar sayrar bogʻda\nQuyosh kulib boqar\nQorlar erir togʻda\nAriqlarda suvlar\nShildirab oqadi\nBolalar quvnab\nVarrak uchirar koʻkka",
    "amharic poem": "ዝናቡ ዘነበ\nምድሩም ለመለመ\nገበሬው ተነሳ\nበሬውን ጠመደ።\nእርሻውን አረሰ\nዘሩንም በተነ\nመከሩ ደረሰ\nጎተራው ሞላ።",
    "chinese poem": "春风过小桥，\n细雨润新苗。\n远山云影淡，\n近水月光摇。",
    "dialogue": "- Ina kwana?\n- Lafiya lau.\n- Yaya gida?\n- Lafiya.\n- Yaya aiki?\n- Mun gode.",
    "quotations": "«Salom», dedi u. «Qalaysiz», dedim. «Yaxshi» dedi, «rahmat» dedi, «xayr» dedi",
    "tweet": "@musa_99 wallahi yau mun sha dariya 😂😂😂😂 #Kano #Arewa https://t.example/a1B2 https://t.example/c3D4",
    "shouting": "Kai!!!!!!!!!! Wannan abu ya yi kyau sosai........ ko ba haka ba????????",
    "darija": "واش هادشي بصح ؟؟؟ ,,, الله يهديكم ا خوتي ,,, حشومة عليكم 😡😡",
    "arabizi": "wa 3la slamtek a khouya, 7na m3ak f 2026 w 9lbna m3ak <3 <3",
    "arabic hashtags": "مبروك للمنتخب #ديما_مغرب #كاس_العالم_قطر #اسود_الاطلس #المغرب_فخر_العرب_و_افريقيا",
    "masks": "Kira <PHONE> ko <PHONE> ko <PHONE> ko <EMAIL> ko <EMAIL>",
    "figures": "A 2019 an girbi buhu 1,250,000, a 2020 kuma buhu 1,480,500 a jihar.",
    "formula": "Idan x = 5 kuma y = 3, to f(x) = 8 ke nan.",
    "headline": "Gwamnati Ta Fara Gyaran Hanyar Da Ta Haɗa Zariya Da Kaduna Kafin Ƙarshen Shekara",
    "headline in capitals": "TOSHKENTDAGI MAKTABLARDA OʻQUVCHILARGA YANGI DARSLIKLAR TARQATILISHI KELASI HAFTADAN BOSHLANISHI RASMAN EʼLON QILINDI",
    "article with a script": f"{HAUSA[0]} {HAUSA[1]} " + "window.ads = window.ads || []; ads.push({id: a.b}); " * 2,
    "danda as a bar": "आज सुबह गाँव में तेज़ बारिश हुई | किसान अपने खेतों की ओर गए | बच्चे स्कूल नहीं जा सके | शाम को मौसम साफ़ हो गया |",
    "thai": "เมื่อวานนี้ฝนตกหนักในหลายจังหวัดทางภาคเหนือ ทำให้น้ำในแม่น้ำสูงขึ้นอย่างรวดเร็ว ชาวบ้านที่อาศัยอยู่ริมฝั่งต้องขนของขึ้นที่สูง เจ้าหน้าที่ได้นำอาหารและน้ำดื่มไปแจกให้ผู้ที่เดือดร้อน และคาดว่าสถานการณ์จะดีขึ้นภายในสัปดาห์หน้า",
    "ethiopic word marks": "በዚህ፡ዓመት፡ዝናቡ፡ቀደም፡ብሎ፡ጀመረ፡፡ገበሬዎች፡ጥሩ፡ምርት፡ተስፋ፡ያደርጋሉ፡፡",
    "a sign used as a letter": "ⴷ<ⵗ ⴰⵡⵉⵍ<ⵏ ⵏ<ⴶ ⴰⵏ<ⵢ<ⵜ ⵏ<ⵔⵂⴰ ⴼ<ⵍ",
}  # fmt: skip

JUNK = {
    **{f"menu with {mark!r}": (mark.join(MENU), "a menu") for mark in (" | ", "|", " • ", " - ", " / ", " » ", " > ", "\t", "\n", "\n* ")},
    "five words of menu": ("Bosh sahifa | Yangiliklar | Sport | Aloqa", "a menu"),
    "thai menu": ("หน้าแรก | ข่าว | กีฬา | บันเทิง | ติดต่อเรา | เกี่ยวกับเรา", "a menu"),
    "thai menu on lines": ("หน้าแรก\nข่าว\nกีฬา\nบันเทิง\nติดต่อเรา\nเข้าสู่ระบบ", "a menu"),
    "arabic menu": ("الرئيسية | أخبار | رياضة | اقتصاد | اتصل بنا | من نحن", "a menu"),
    "menu with spaces": ("Labarai Wasanni Siyasa Kasuwanci Lafiya Bidiyo Hotuna Rediyo Nishaɗi Ilimi Fasaha Shirye-shirye Rahotanni Tuntuɓa", "a menu"),
    "table": ("\n".join(f"| {town} | {n * 37} | 20{n:02} |" for n, town in enumerate(TOWNS)), "a menu"),
    "figures": ("12.5 13.1 14.8 2019 2020 2021 45% 47% 51% jimla 1,204", "a table"),
    "rows of a csv file": ("\n".join(f"{n},{town},{n * 37},0.{n}" for n, town in enumerate(TOWNS)), "a table"),
    "keywords": ("waya mai arha, sayi waya, waya kano, sabuwar waya, farashin waya, waya 2024, wayar hannu, kasuwar waya, caja", "a list"),
    "hashtags": (" ".join(f"#{town}" for town in TOWNS), "a list"),
    "stuffing": (" ".join(f"sabuwar waka {town} download mp3 waka" for town in TOWNS), "a low quality score"),
    "teasers": (" ".join(f"{text[:38]}... Karanta Labari » {n} Comments -" for n, text in enumerate(HAUSA)), "a low quality score"),
    "one phrase": ("saya yanzu ka samu kyauta " * 12, "repetition"),
    "one phrase a few times": ("saya yanzu ka samu kyauta " * 5, "repetition"),
    "one word": ("kyauta " * 10, "repetition"),
    "one line": (f"{HAUSA[0]}\n" * 8, "repetition"),
    "one paragraph": (" ".join(HAUSA * 10), "repetition"),
    "one thai phrase": ("ซื้อเลยวันนี้ลดราคาพิเศษ" * 15, "repetition"),
    "symbols": ("@@## gona $$%% ^^&& ruwa **(( ))++ gida ==~~ ##@@ rana %%$$ ||\\\\ dare ;;:: {{}} kifi [[]]", "symbols"),
    "script": ("function nuna(a) { var x = document.getElementById('gida'); if (x == null) { return false; } x.style.display = 'none'; }", "code"),
    "style sheet": (".menu { color: #333; margin: 0 auto; font-size: 14px; } .menu a:hover { text-decoration: none; padding: 4px; }", "code"),
    "json": ('{"id": 12, "suna": "Musa", "gari": {"jiha": "Kano", "lamba": null}, "aiki": ["noma", "kiwo"]}', "code"),
    "python": ("def jimla(lambobi):\n    total = 0\n    for n in lambobi:\n        total += n.value\n    print(total)\n    return max(total, 0)", "code"),
    "tags": ('<div class="menu"><a href="/gida">Gida</a><span id="x">Labarai</span></div>', "code"),
    "addresses": ("\n".join(f"https://www.misali.example/labarai/{town}.html?p=2" for town in TOWNS[:4]), "code"),
}  # fmt: skip


def apply_quality(texts, **settings):
    batch = build_batch(texts)
    Quality(Quality.Settings(**settings), build_context("hau")).apply(batch)
    return batch


def get_findings(text, **settings):
    return apply_quality([text], **settings).get_findings().to_pylist()


@pytest.mark.parametrize("name", GOOD)
def test_quality_prose_is_kept(name):
    assert get_findings(GOOD[name]) == []


@pytest.mark.parametrize("name", JUNK)
def test_quality_junk_is_removed_with_evidence(name):
    text, cause = JUNK[name]
    matching = [finding for finding in get_findings(text) if finding["detail"].startswith(cause)]
    assert [(finding["code"], finding["removes"]) for finding in matching] == [
        ("low_quality", True)
    ]
    assert (matching[0]["value"] < matching[0]["limit"]) == ("score" in cause)


@pytest.mark.parametrize(
    ("text", "words"), [("", 0), (" \n ", 0), ("!!! ???", 0), ("Sahifa topilmadi.", 2), ("እንደምን፡አደሩ።", 2)]
)  # fmt: skip
def test_quality_few_words_is_too_short(text, words):
    assert [(f["code"], f["value"], f["limit"]) for f in get_findings(text)] == [
        ("too_short", words, 5)
    ]


def test_quality_extreme_limits_keep_all_records():
    limits = {name: 1 for name in Quality.Settings.__struct_fields__ if name.startswith("max_")}
    texts = ["", *(text for text, _ in JUNK.values())]
    assert apply_quality(texts, min_words=0, min_score=0, **limits).kept_mask.all()


def test_quality_score_ranks_prose_above_junk():
    texts = [GOOD["article"], GOOD["article under a menu"], JUNK["teasers"][0]]
    article, with_menu, junk = apply_quality(texts).annotations["quality_score"][0].to_pylist()
    assert 1 >= article > with_menu > 0.5 > junk >= 0


def test_quality_adult_terms_flag_and_keep_record():
    adult = "Kalli sabon bidiyon batsa na XXX da porn kyauta a wannan shafi namu yanzu."
    news = "Majalisa ta zartar da dokar hana fina-finan batsa a faɗin jihar baki ɗaya."
    batch = apply_quality([adult, news])
    assert batch.get_finding_masks()["adult"].tolist() == [True, False]
    assert batch.kept_mask.all()


def test_quality_scores_do_not_depend_on_batch():
    rng = random.Random(0)
    fragments = [*"|,.-«»<>{}\n\n\t…😂", "é" * 200, "ก" * 99, "\u0301", " ", "12"]
    texts = [*GOOD.values(), *(text for text, _ in JUNK.values()), "- " + RESULTS, "«" + RESULTS]
    for _ in range(60):
        parts = [
            rng.choice([generate_prose(rng, 3), *rng.sample(fragments, 3)])
            for _ in range(rng.randrange(200))
        ]
        texts.append("".join(parts))
    rng.shuffle(texts)
    full_batch = apply_quality(texts)
    for row, text in enumerate(texts):
        single_batch = apply_quality([text])
        assert single_batch.kept_mask[0] == full_batch.kept_mask[row]
        for name, values in single_batch.scores.items():
            assert values[0] == full_batch.scores[name][row]
            assert "share" not in name or 0 <= values[0] <= 1


def test_quality_empty_batch_has_empty_annotation():
    assert len(apply_quality([]).annotations["quality_score"][0]) == 0
