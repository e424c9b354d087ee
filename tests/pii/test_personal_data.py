import random
import re

import pytest

from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import find_profile
from tsafta.pii import checksums
from tsafta.pii.candidates import find_candidates
from tsafta.pii.field_names import infer_pii_kind
from tsafta.pii.masker import Masker
from tsafta.pii.normalization import PiiKind
from tsafta.text.masks import MASK_NAMES

# Each line is a language code and a text, in which personal data is annotated as ⟦KIND value⟧.
ANNOTATED_TEXTS = r"""
hau Musa Kano ⟦PHONE 0803 555 0142⟧, ⟦PHONE 08065550177⟧/⟦PHONE 0703-555-0119⟧ ko ⟦PHONE (0809) 555 0111⟧.
hau ⟦PHONE 0803 555 0142⟧ ⟦PHONE 0806 555 0177⟧ ⟦PHONE +2348035550142⟧,⟦PHONE 08065550177⟧
hau Daga ⟦PHONE +234 (0) 803 555 0142⟧ da ⟦PHONE (+234) 803-555-0142⟧ da ⟦PHONE 00234 803 555 0142⟧ da ⟦PHONE 2348035550142⟧
hau (⟦PHONE 0803 555 0142⟧) a shekarar 2023 ⟦PHONE 0806 555 0177⟧ 24 ga wata
hau 1. ⟦PHONE 08035550142⟧ 2-⟦PHONE 08065550177⟧ ranar 12/03/2024 ⟦PHONE 0703 555 0119⟧ 10:30
hau A Yamai ⟦PHONE 96 55 01 42⟧, Accra ⟦PHONE 024 555 0142⟧, Landan ⟦PHONE +44 20 7946 0958⟧
hau Lambar waya: ⟦PHONE 803 555 0142⟧ ko ku kira ⟦PHONE 96550142⟧
hau Tel: ⟦PHONE 020 7946 0958⟧, WhatsApp:⟦PHONE 08035550142⟧ Tel⟦PHONE 08035550142⟧
hau ⟦PHONE 0803&nbsp;555&#160;0142⟧; ⟦PHONE 0803 <b>555</b> 0142⟧; ⟦PHONE &#48;803&#x2011;555–0142⟧
hau "layi\n⟦PHONE 0803\u00a0555\u200b0142⟧\n⟦EMAIL musa\u0040example.org⟧\n"
hau https://wa.me/⟦PHONE 2348035550142⟧ da <a href="tel:⟦PHONE +2348035550142⟧">
swh Piga ⟦PHONE 0754 555 014⟧ au ⟦PHONE 0722-555014⟧ au ⟦PHONE +255 754 555 014⟧ au ⟦PHONE 255754555014⟧
amh አበበ ⟦PHONE 0911 55 01 42⟧፣ ⟦PHONE 011-555-0142⟧ ወይም ⟦PHONE +251-91-155-0142⟧
uzn Ali ⟦PHONE 90 555 01 42⟧. Vali ⟦PHONE 93-555-01-77⟧. Soli ⟦PHONE (71) 255-01-42⟧. G'ani ⟦PHONE 998 90 555 01 42⟧
uzn ⟦PHONE 905550142⟧ raqamiga yozing. Tel.: ⟦PHONE 255-01-42⟧, ⟦PHONE 255-01-77⟧, ⟦PHONE (8 371) 255-01-19⟧, ⟦PHONE 935550177⟧
tha โทร⟦PHONE 081-555-0142⟧ได้ หรือ ⟦PHONE ๐ ๒๕๕๕ ๐๑๗๗⟧ โทร. ⟦PHONE 0-2555-0177⟧-9 ต่อ 3697 3527
tha หรือ ⟦PHONE 02-555-0177⟧-9 หรือ ⟦PHONE 053-555-017⟧-8
uzn murojaat qiling: ⟦PHONE 8 371 555 01 42⟧, ⟦PHONE 8-90-555-01-42⟧
tha ดูที่https://example.org/หรือโทร⟦PHONE 0815550142⟧ ได้
ary عيط ⟦PHONE 06 12 34 56 78⟧ ولا ⟦PHONE ٠٦٦١٥٥٠١٤٢⟧ ولا ⟦PHONE 06.63.55.01.19⟧ ⟦PHONE 05 22 55 01 42⟧
ary السي محمد ⟦PHONE 42 01 55 61 06⟧ أو ⟦PHONE 212661550142⟧+
arb أحمد ⟦PHONE ٠١٠٠ ٥٥٥ ٠١٤٢⟧ وعلي ⟦PHONE ٠٠٩٦٦٥٠٥٥٥٠١٤٢⟧ وهاتف: ⟦PHONE 71 555 014⟧
eng Jo ⟦PHONE (202) 555-0142⟧, Al ⟦PHONE 1-800-555-0142⟧, Di ⟦PHONE 202.555.0142⟧, Ed ⟦PHONE 020 7946 0958⟧
hau Musa <⟦EMAIL musa.o'neil+a@mail.example.co.uk⟧>, ⟦EMAIL ɗanjuma@example.ng⟧.Sannan ⟦EMAIL A_B@EXAMPLE.ORG⟧.
hau '⟦EMAIL musa@example.org⟧' ⟦EMAIL musa [at] example [dot] org⟧ ⟦EMAIL musa @ gmail.com⟧ ⟦EMAIL musa&#64;example&#46;org⟧
hau ⟦EMAIL musa@example.com⟧Da fatan mailto:⟦EMAIL 08035550142@example.org⟧?subject=a https://example.org/?to=⟦EMAIL musa%40example.org⟧&a=1
tha ที่⟦EMAIL somchai@example.co.th⟧ภายใน และ⟦EMAIL иван@почта.рф⟧
swh ⟦CARD 4111 1111 1111 1111⟧ 12/25, ⟦CARD 5555-5555-5555-4444⟧ ⟦CARD 378282246310005⟧ ⟦CARD 3782 822463 10005⟧
uzn Karta ⟦CARD 8600 1234 5678 9012⟧
swh ⟦IBAN GB82 WEST 1234 5698 7654 32⟧ KABLA ya ⟦IBAN DE89370400440532013000⟧.
swh ⟦IP 203.0.113.45⟧:8080, 10.0.0.1, DNS ⟦IP 8.8.8.8⟧, ⟦IP 2001:db8::8a2e:370:7334⟧ na http://⟦IP 198.51.100.7⟧/a.
hau Lambar NIN dinsa ita ce ⟦ID 527 183 940 61⟧, bvn: ⟦ID 22518394061⟧, ⟦ID GHA-723456789-0⟧
hau {"phone_number": ⟦PHONE 8035550142⟧, "nin": ⟦ID 52718394061⟧, "text": "an yanke
hau Legas ⟦PHONE 01-2715000⟧ da Abuja ⟦PHONE (09) 461 5000⟧ da Kano _⟦PHONE 08035550142⟧_ da Jos ⟦PHONE 009 234 803 555 0142⟧
hau NIN ofis, a kira ⟦PHONE 08035550142⟧. Passport No. ⟦ID A01234567⟧
swh Kitambulisho namba ⟦ID 23456789⟧ na ⟦ID 19900115-14112-00001-23⟧
tha ผู้สมัคร ⟦ID 1-1017-02034-51-5⟧ และ ⟦ID 1101702034515⟧ เลขบัตรประชาชน⟦ID ๑๒๓๔๕๖๗๘๙๐๑๒๐⟧
uzn JSHSHIR: ⟦ID 31501901234567⟧, pasport seriyasi ⟦ID AA 1234567⟧
ary رقم البطاقة الوطنية ⟦ID BK123456⟧ و CIN: ⟦ID J 45678⟧
arb الارقام الاتية: ⟦PHONE 0020105550142⟧
arb المواطن ⟦ID 29001150101234⟧ ورقم الهوية ⟦ID ١٠٢٣٤٥٦٧٨٩⟧
eng SSN ⟦ID 123456789⟧, or ⟦ID 219-09-9999⟧
"""

NON_PERSONAL = """
12/03/2024 10:30, 2024-08-15T10:30:00.123456+01:00, 01.02.2020-03.04.2021, 08 03 2024
08.30-16.30, 0800-1700, 09:00 - 17:00, ๐๘.๓๐ - ๑๖.๓๐ น.
2023-2024, 1990 1995 2000 2005, 2009 - 2010 - 2011 - 2012, 2560 2561 2562 2563
naira 8,035,550,142; ₦8035550142; 905 550 142 so'm; 7 035 767 701 FCFA; 96 550 142; 905550142
+1 250 000 000, +12.5000001, +2 345 678, -0.8035550142, 0,8035550142
9.0765432, 7.3986543; 12.0022 8.5920; 0.123 0.456 0.789 0.012
10 20 30 40; 90 85 77 72; 01 02 03 04 05; 12 05 33 21 44 56 78 90; 7-6 (7-5) 6-2 7-6; 21-11 21-12; 10 5 5 0 158 91 67
ISBN 0-306-40615-2, ISBN-10: 0674026071, 978-978-555-014-6, doi:10.1016/0022-2836(81)90087-5
version 192.168.1.20, 3.11.7, 1.2.3.4, Flash Player 14.0.0.125, Chrome/120.0.6099.71, 1.250.500.125
INV-08035550142, order no. 0803555014, IMG_08035550142.jpg, a3f08035550142b7, 8851234567890
duba https://example.org/labari/08035550142?id=0661550142 ko example.com/0815550142
@musa da @bbc.hausa, ku bi mu @ bbc.com, logo@2x.png, 5@3.50, medium.com/@musa.sani
ya ci cin 52718394061, NIN 2023, passport 1500000, simu 2500000, phone 1 250 500, 4111 1111 1111 1112
10:30::45, std::vector, 00:1a:2b:3c:4d:5e, 163 (2002-2003)
"""
ANNOTATION = re.compile(r"⟦(\w+) (.*?)⟧")
CASES = [line.split(" ", 1) for line in ANNOTATED_TEXTS.strip().split("\n")]
LANGUAGES = ["hau", "swh", "amh", "uzn", "tha", "ary", "arb", "eng", "fra"]


def mask_texts(language, *texts):
    masker = Masker.from_countries([find_profile(language).countries])
    return masker.mask_column(to_large_string(texts)).texts.to_pylist()


@pytest.mark.parametrize(("language", "annotated_text"), CASES)
def test_mask_column_personal_data_is_masked_and_context_unchanged(language, annotated_text):
    expected = ANNOTATION.sub(r"<\1>", annotated_text)
    assert mask_texts(language, ANNOTATION.sub(r"\2", annotated_text), expected) == [
        expected,
        expected,
    ]


@pytest.mark.parametrize("language", LANGUAGES)
def test_mask_column_non_personal_numbers_are_unchanged(language):
    texts = NON_PERSONAL.strip().split("\n")
    assert mask_texts(language, *texts) == texts


@pytest.mark.parametrize("separator", ["\xa0", "\u200b ", " \u200f", "Â\xa0", "\u2009", "  ", "\n"])
def test_mask_column_any_space_character_is_masked(separator):
    assert mask_texts("hau", f"Musa 0803{separator}555{separator}0142.") == ["Musa <PHONE>."]


def test_mask_column_single_url_masks_only_emails_and_dial_links():
    unchanged_urls = [
        "http://203.0.113.45/a",
        "https://example.org/مصر/08035550142",
        "www.a.ng/a,08035550142",
        "/labari/08035550142",
    ]
    assert mask_texts("hau", *unchanged_urls) == unchanged_urls
    assert mask_texts(
        "hau",
        "https://api.whatsapp.com/send?phone=2348035550142&text=a",
        "https://example.org/08035550142?from=musa@example.org",
        "tel:+2348035550142",
    ) == [
        "https://api.whatsapp.com/send?phone=<PHONE>&text=a",
        "https://example.org/08035550142?from=<EMAIL>",
        "tel:<PHONE>",
    ]


def test_find_candidates_common_metadata_finds_none():
    values = [
        "https://example.org/2024/08/15/labari-12345678?id=08035550142",
        "2024-08-15T10:30:00.123456Z",
        "2024-08-15 10:30:00",
        "<urn:uuid:1b4e28ba-2fa1-11d2-883f-001612345678>",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
        "[0.12345678, -12.3456789, 1.2345678e-05]",
        "s3://bucket/CC-MAIN-2024-10/segments/1707947473347.0/warc/a-00012.warc.gz",
        "segments/1707947473347.0/CC-MAIN-20240220211055-20240221001055-00000.warc.gz",
        "1723717800",
        "1723717800000",
        "1234567890123456789",
    ]
    assert not len(find_candidates(to_large_string(values)))


def generate_texts(count):
    rng = random.Random(3)
    fragments = [
        value for _, annotated_text in CASES for _, value in ANNOTATION.findall(annotated_text)
    ]
    fragments += [
        *re.split("[,;] ", NON_PERSONAL),
        "Tel:",
        "NIN",
        "kira",
        "โทร",
        "ko",
        "12",
        "<PHONE>",
    ]
    separators = [
        " ",
        ", ",
        "\n",
        "/",
        " - ",
        "",
        " wata kalma mai tsawo da wasu kalmomi masu yawa " * 3,
    ]
    return [
        "".join(rng.choice(fragments) + rng.choice(separators) for _ in range(rng.randrange(5)))
        for _ in range(count)
    ]


def test_mask_column_masked_text_is_unchanged():
    masked_texts = mask_texts("hau", *generate_texts(1500))
    assert mask_texts("hau", *masked_texts) == masked_texts


def test_mask_column_batched_matches_single_text():
    texts = generate_texts(200)
    assert mask_texts("hau", *texts) == [mask_texts("hau", text)[0] for text in texts]


def test_mask_column_random_fragments_change_only_by_masks():
    rng = random.Random(4)
    fragments = [*"0189 .:/@&#;%\\uxa<>([+-๐٠é", "\\u0e5", "&#x", "http://", "0803555014"]
    texts = ["".join(rng.choices(fragments, k=rng.randrange(12))) for _ in range(5000)]
    for text, result in zip(texts, mask_texts("hau", *texts), strict=True):
        assert result == text or re.search("<[A-Z]+>", result)


@pytest.mark.parametrize(
    ("is_valid", "number"),
    [
        (checksums.is_valid_luhn, "79927398713"),
        (checksums.is_valid_mod_97, "GB82WEST12345698765432"),
        (checksums.is_valid_mod_11, "1101702034515"),
        (checksums.is_valid_mod_11_2, "11010519491231002X"),
        (checksums.is_valid_weights_731, "5207273"),
        (checksums.is_valid_verhoeff, "2363"),
    ],
)
def test_checksum_wrong_check_digit_is_invalid(is_valid, number):
    assert is_valid(number)
    assert not is_valid(number[:-1] + "7")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (
            PiiKind.PHONE,
            "phone Phone_Number homePhoneNo tel2 msisdn contact_number lambar_waya phone_home الهاتف",
        ),
        (PiiKind.ID, "nin BVN national_id nationalId passport_no id_number cin เลขบัตรประชาชน"),
        (
            None,
            "id user_id hotel phone_price is_mobile_site number cinema fan nid phonemes microphone",
        ),
    ],
)
def test_infer_pii_kind_field_name_returns_kind(kind, names):
    assert {name: infer_pii_kind(name) for name in names.split()} == dict.fromkeys(
        names.split(), kind
    )


def test_pii_kind_member_names_equal_mask_names():
    assert tuple(PiiKind.__members__) == MASK_NAMES
