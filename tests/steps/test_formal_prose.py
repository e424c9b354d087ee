"""The samples are model-written, in the style of real statutes."""

import pytest
from support import HAUSA, build_batch, build_context

from tsafta.steps.clean.quality import Quality

STATUTES = {
    "definitions": """3-modda. Asosiy tushunchalar
yaylov uchastkasi — chorva mollarini oʻtlatish uchun ajratilgan yaylov yerlarining chegaralangan qismi;
yaylov foydalanuvchisi — yaylov uchastkasidan foydalanish huquqiga ega yuridik yoki jismoniy shaxs;
yaylov almashinuvi — yaylov uchastkalaridan mavsumlar boʻyicha navbatma-navbat foydalanish tizimi;
yaylov infratuzilmasi — yaylov uchastkalaridan foydalanishni taʼminlovchi quduqlar, yoʻllar, qoʻralar;
yaylov monitoringi — yaylov uchastkalari holatini muntazam kuzatish, baholash, prognoz qilish tizimi.""",
    "powers": """7-modda. Vazirlikning vakolatlari
Vazirlik:
urugʻchilik sohasidagi yagona davlat siyosatini amalga oshiradi;
urugʻchilik sohasidagi davlat dasturlarini ishlab chiqadi hamda amalga oshiradi;
urugʻchilik sohasidagi normativ-huquqiy hujjatlarni ishlab chiqadi hamda tasdiqlaydi;
urugʻchilik sohasidagi davlat nazoratini amalga oshiradi;
urugʻchilik sohasidagi davlat organlari faoliyatini muvofiqlashtiradi;
urugʻchilik sohasidagi kadrlarni tayyorlashni, qayta tayyorlashni tashkil etadi;
urugʻchilik sohasidagi xalqaro hamkorlikni amalga oshiradi.""",
    "penalties": """54-modda. Suvdan foydalanish qoidalarini buzish
Suv obyektlaridan foydalanish qoidalarini buzish, —
fuqarolarga bazaviy hisoblash miqdorining bir baravaridan uch baravarigacha, mansabdor shaxslarga esa — uch baravaridan besh baravarigacha miqdorda jarima solishga sabab boʻladi.
Suv hisobini yuritish qoidalarini buzish, —
fuqarolarga bazaviy hisoblash miqdorining uch baravaridan besh baravarigacha, mansabdor shaxslarga esa — besh baravaridan oʻn baravarigacha miqdorda jarima solishga sabab boʻladi.
Suv inshootlarini shikastlantirish, —
fuqarolarga bazaviy hisoblash miqdorining besh baravaridan oʻn baravarigacha, mansabdor shaxslarga esa — oʻn baravaridan yigirma baravarigacha miqdorda jarima solishga sabab boʻladi.""",
    "one paragraph": "Kutubxona fondini saqlash toʻgʻrisidagi qonunchilik ushbu Qonundan hamda kutubxona fondini saqlashga doir qonunchilik hujjatlaridan iboratdir. Kutubxona fondini saqlash talablari kutubxona fondi egalari, kutubxona fondi foydalanuvchilari, kutubxona fondini saqlovchi tashkilotlar zimmasiga yuklatiladi. Kutubxona fondini saqlash talablarini buzganlikda aybdor shaxslar kutubxona fondiga yetkazilgan zararni qonunchilikda belgilangan tartibda qoplaydi.",
    "one sentence": "Ijaraga beruvchi ijaraga oluvchining ijara haqini toʻlash muddatlarini buzganligi, ijaraga olingan mol-mulkni ijara shartnomasida koʻrsatilmagan maqsadlarda ishlatganligi yoxud ijaraga olingan mol-mulkni ijaraga beruvchining roziligisiz ikkilamchi ijaraga berganligi aniqlangan taqdirda ijara shartnomasini muddatidan ilgari bekor qilishni, ijaraga olingan mol-mulkni qaytarishni hamda ijara shartnomasi bekor qilinishi oqibatida yetkazilgan zararlarning oʻrnini qoplashni talab qilishga haqli.",
    "cyrillic": """12-модда. Аризачининг ҳуқуқлари
Аризачи:
ариза кўриб чиқилишининг бориши тўғрисида ахборот олиш;
ариза юзасидан шахсан тушунтиришлар бериш;
ариза юзасидан тўпланган материаллар мазмунини ўрганиш;
ариза юзасидан қўшимча материаллар тақдим этиш;
ариза юзасидан адвокат ёрдамидан фойдаланиш;
ариза юзасидан қабул қилинган қарор устидан шикоят қилиш;
ариза юзасидан етказилган зарарнинг ўрни қопланишини талаб қилиш ҳуқуқига эга.""",
    "state bodies": """Oʻzbekiston Respublikasi Hisob palatasi raisi Oʻzbekiston Respublikasi Prezidenti taqdimiga binoan Oʻzbekiston Respublikasi Oliy Majlisi Senati tomonidan tasdiqlanadi.
Oʻzbekiston Respublikasi Hisob palatasi hisoboti Oʻzbekiston Respublikasi Oliy Majlisi Qonunchilik palatasiga hamda Oʻzbekiston Respublikasi Vazirlar Mahkamasiga yuboriladi.
Oʻzbekiston Respublikasi Hisob palatasi xarajatlari Oʻzbekiston Respublikasi Davlat budjeti mablagʻlari hisobidan moliyalashtiriladi.""",
    "amendment notes": """9-modda. Litsenziya berish
Litsenziya litsenziya talabgorining arizasiga koʻra litsenziyalovchi organ tomonidan beriladi.
(9-modda birinchi qismi Oʻzbekiston Respublikasining 2019-yil 4-martdagi OʻRQ-111-sonli Qonuni tahririda — Qonunchilik maʼlumotlari milliy bazasi, 05.03.2019-y., 03/19/111/2701-son)
Litsenziya berishni rad etish toʻgʻrisidagi qaror litsenziya talabgoriga yozma shaklda yuboriladi.
(9-modda ikkinchi qismi Oʻzbekiston Respublikasining 2021-yil 2-apreldagi OʻRQ-222-sonli Qonuni tahririda — Qonunchilik maʼlumotlari milliy bazasi, 03.04.2021-y., 03/21/222/0375-son)""",
    "turkish": """MADDE 8 – (1) Kooperatif yönetim kurulunun görevleri şunlardır:
a) Kooperatif ortaklarının ortaklık başvurularını incelemek, sonuçlandırmak,
b) Kooperatif ortaklarının ortaklık paylarını kooperatif defterlerine kaydetmek,
c) Kooperatif genel kurulunu kooperatif anasözleşmesine uygun biçimde toplamak,
ç) Kooperatif genel kurulu kararlarını kooperatif ortaklarına duyurmak,
d) Kooperatif bütçesini hazırlayarak kooperatif genel kuruluna sunmak,
e) Kooperatif mallarını kooperatif amaçlarına uygun biçimde yönetmek.""",
}  # fmt: skip
FILMS = "jangari tarjima hind turk koreys tarixiy qoʻrqinchli fantastik yangi eski multfilm serial".split()  # noqa: SIM905
NAMES = """Bisi Akande Lagelu Motor Park Tayo Fashola Segun Odegbami Ogunpa Market Funke Adesiyan
Kola Daisi Agodi Gardens Yemi Farounbi Lekan Salami Stadium Bola Ige Dotun Oyelade Mapo Hall Ronke
Ojo Akin Mabogunje Remi Babalola Bodija Estate Sade Adu Tope Alabi Jide Kosoko Iyabo Obasanjo""".split()  # noqa: SIM905


def get_details(text):
    batch = build_batch([text])
    Quality(Quality.Settings(), build_context("uzn")).apply(batch)
    return batch.get_findings()["detail"].to_pylist()


@pytest.mark.parametrize("separator", ["\n", "\n\n", " "])
@pytest.mark.parametrize("name", STATUTES)
def test_quality_statute_is_kept(name, separator):
    assert get_details(STATUTES[name].replace("\n", separator)) == []


def test_quality_long_code_with_one_penalty_formula_is_kept():
    penalty = STATUTES["penalties"].splitlines()[2]
    offences = [f"{name} {film} namoyishini oʻtkazmaslik, —" for name, film in zip(NAMES, FILMS, strict=False)]  # fmt: skip
    assert get_details("\n".join(f"{offence} {penalty}" for offence in offences)) == []


@pytest.mark.parametrize(
    "text",
    [
        " ".join(f"yangi kino {name} skachat mp4 kino" for name in NAMES[:20]) + ".",
        ", ".join(f"{film} kino skachat" for film in FILMS * 2) + ".",
        " ".join(f"Bugun doʻkonimizdan eng arzon narxda yangi {film} disklarini xarid qiling va bepul sovgʻa yutib olish imkoniyatini qoʻldan boy bermang." for film in FILMS),
        " ".join(f"Yangi kino skachat qilish bepul {index} qism." for index in range(12)),
    ],
)  # fmt: skip
def test_quality_punctuated_keyword_stuffing_is_removed(text):
    assert get_details(text)


@pytest.mark.parametrize("heading", ["", "Tags\n", "Latest stories.\n2020-01-05\nPage 1 | Next\n"])
def test_quality_tag_cloud_of_names_is_removed(heading):
    assert any(
        detail.startswith("a tag cloud") for detail in get_details(heading + " ".join(NAMES))
    )


@pytest.mark.parametrize(
    "text",
    [
        "Àwọn tí ó wá ni " + ", ".join(map(" ".join, zip(NAMES[::2], NAMES[1::2], strict=False))) + ".",
        " ".join(HAUSA).replace(".", "").replace(",", "").title(),
        "\n".join([*HAUSA[:4], " ".join(NAMES)]),
    ],
)  # fmt: skip
def test_quality_prose_with_many_capitals_is_kept(text):
    assert get_details(text) == []
