"""Small runs for the tests of the report and the review. All text here is model-written."""

import json
import random
import threading
from contextlib import contextmanager

from support import HAUSA, generate_prose, write_jsonl

import tsafta
from tsafta.jobs.review import open_review

THAI = [
    "ชาวนาในจังหวัดสุพรรณบุรีบอกว่าปีนี้ฝนมาเร็วกว่าทุกปี และหวังว่าจะเก็บเกี่ยวข้าวได้มากขึ้นเมื่อถึงปลายฤดู",
    "นักเรียนและครูมารวมตัวกันที่ห้องประชุมใหญ่ เพื่อพูดคุยเรื่องการพัฒนาการศึกษาของโรงเรียนในชนบททั่วประเทศ",
    "แพทย์แนะนำให้ผู้ปกครองพาเด็กไปรับวัคซีนที่โรงพยาบาลใกล้บ้านก่อนที่อากาศจะเริ่มหนาวในเดือนหน้า",
]
DARIJA = [
    "واش نتا غادي تجي معانا للسوق دابا ولا بغيتي تبقى فالدار حيت الجو سخون بزاف هاد النهار",
    "البارح مشيت عند خالتي وكلينا الكسكسو وكان بنين بزاف ولكن ماقدرتش نكمل حيت كنت شبعان",
    "علاش ماكتجاوبش فالتيليفون راه كنعيط ليك من الصباح باش نقول ليك شنو وقع فالخدمة ديالي",
]
ARABIC = [
    "أعلنت وزارة الفلاحة أن الأمطار التي شهدتها البلاد خلال الشهر الماضي ساهمت في تحسن مخزون السدود.",
    "وأوضح التقرير أن عدد الطلاب المسجلين في الجامعات ارتفع هذه السنة مقارنة مع السنوات السابقة.",
]
AMHARIC = "በዚህ ዓመት ዝናቡ ቀደም ብሎ ስለመጣ ገበሬዎች ብዙ ምርት እንደሚያገኙ ተስፋ ያደርጋሉ።"
ENGLISH = "The farmers of the northern valley say that the rain has come early this year."
FOOTER = "Ku biyo mu a shafukanmu na sada zumunta."

# Unescaped, each of these would render as an element or execute.
MARKUP = (
    '</div></style></script><img src=x onerror="window.hit=1"><script>window.hit=1</script>{{7*7}}'
)
FILE_NAME = "<img src=x onerror=window.hit=1> amina@example.org .jsonl"
SECRETS = ("amina@example.org", "555 0142", "5550142", "4111 1111")
CONTACT = "amina@example.org +234 803 555 0142"


def build_hausa_records():
    rng = random.Random(0)
    texts = [f"{text}\n{FOOTER}" for text in HAUSA[:4]]
    texts += [f"<p>{HAUSA[4]}</p> Kira {CONTACT}", HAUSA[5].encode().decode("latin-1")]
    texts += [HAUSA[6], HAUSA[6], HAUSA[6].upper(), HAUSA[7], f"{HAUSA[7]} Madalla."]
    texts += [f"{ENGLISH} Write to {CONTACT} or pay by 4111 1111 1111 1111.", AMHARIC, ARABIC[0]]
    texts += ["Sannu", "Sannu da zuwa", "Mun gode da zuwanku", "Ina kwana"]
    # This personal data matches only after markup removal or encoding repair.
    texts += [
        f"{generate_prose(rng, 20)} amina<b>@</b>example.org",
        f"{ENGLISH} amina<b>@</b>example.org",
    ]
    texts += [f"{generate_prose(rng, 20)} +234\u00a0803\u00a0555 0142".encode().decode("latin-1")]
    texts += [generate_prose(rng, 30) for _ in range(30)]
    records = [{"text": text, "url": "https://www.labarai.example/a"} for text in texts]
    return [*records, {"id": MARKUP, MARKUP: 1}, {"id": f"{MARKUP}+2348035550142", "text": "Kai"}]


def run_hausa(directory, **options):
    source = write_jsonl(directory / FILE_NAME, build_hausa_records())
    with source.open("a", encoding="utf-8") as file:
        file.write('{"text": "' + f"{MARKUP} {CONTACT}\n")
    tsafta.clean(source, "hau", out=directory / "out", workers=1, overwrite=True, **options)
    return directory / "out"


def run_thai(directory):
    texts = [*THAI, THAI[0], f"<p>{THAI[1][::-1]}</p>", ENGLISH, f"{THAI[2][:60]} {CONTACT}"]
    source = write_jsonl(directory / "thai.jsonl", texts)
    tsafta.clean(source, "tha", out=directory / "out", workers=1)
    return directory / "out"


def run_darija(directory, **options):
    texts = [f"{ARABIC[0]}\n{DARIJA[0]}\n{ARABIC[1]}", f"{CONTACT} {DARIJA[1]}", DARIJA[2]]
    texts += [f"{ARABIC[index % 2]} {index} " * 4 for index in range(80)]
    source = write_jsonl(directory / FILE_NAME, texts)
    tsafta.mine(source, "ary", out=directory / "out", workers=1, **options)
    return directory / "out"


def run_pairs(directory):
    pairs = [
        ("The school has 450 pupils this year.", "Makarantar tana da ɗalibai a bana."),
        ("The market opens early in the morning.", "Kasuwa tana buɗewa da sassafe."),
        (f"Write to us at {CONTACT} today.", f"Ku rubuto mana a {CONTACT} yau."),
        (ENGLISH, ENGLISH),
    ]
    records = [{"id": MARKUP, "source": source, "target": target} for source, target in pairs]
    source = write_jsonl(directory / "pairs.jsonl", records)
    tsafta.audit(source, "eng", "hau", out=directory / "out", workers=1)
    return directory / "out"


@contextmanager
def serve_review(run_directory):
    with open_review(run_directory) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def read_labels(run_directory):
    return [json.loads(line) for line in (run_directory / "labels.jsonl").read_bytes().splitlines()]


def open_report(page, run_directory):
    page.goto((run_directory / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(element => element.open = true)")


def press_key(page, key):
    page.keyboard.press(key)
    page.wait_for_selector("main[aria-busy=false]")
