"""Numbers that resemble personal data are unchanged, and personal data next to them is still masked."""

from datetime import datetime

import phonenumbers
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tsafta.arrow.strings import to_large_string
from tsafta.languages.profile import find_profile
from tsafta.pii.masker import Masker

LANGUAGES = ["hau", "swh", "amh", "uzn", "tha", "ary", "arb", "eng", "fra", "ind"]
TIMESTAMP_FORMATS = [
    "%Y%m%d%H%M",
    "%Y%m%d%H%M%S",
    "%d.%m.%y %H.%M",
    "%d/%m/%y %H.%M.%S",
    "%Y-%m-%d-%H-%M-%S",
    "%Y.%m.%d.%H.%M",
    "%d-%m-%Y-%H-%M",
    "%d %m %Y %H %M",
    "%b %d %Y %H.%M",
    "%H.%M.%S.%f",
    "%H.%M.%S-%H.%M.%S",
    "%H.%M %H.%S %H.%M",
    "%d.%m.%y-%d.%m.%y",
    "%Y::%H:%M:%S",
    "%Y:%m:%d::%H:%M",
]
NON_GLOBAL_NETWORKS = [
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "224.0.0.0/4",
    "240.0.0.0/4",
]
DATETIMES = st.datetimes(datetime(2000, 1, 1), datetime(2035, 1, 1))


def mask_texts(language, texts):
    masker = Masker.from_countries([find_profile(language).countries])
    return masker.mask_column(to_large_string(texts)).texts.to_pylist()


def assert_unchanged(*texts):
    for language in LANGUAGES:
        assert mask_texts(language, texts) == list(texts)


@given(DATETIMES)
def test_mask_timestamp_in_any_format_is_unchanged(moment):
    assert_unchanged(*(f"a {moment.strftime(pattern)} ne" for pattern in TIMESTAMP_FORMATS))


@given(DATETIMES, st.sampled_from(["06 12 34 56 78", "06.12.10.11.12", "06-12-10-11-12"]))
def test_mask_phone_after_timestamp_is_masked(moment, phone):
    patterns = ["%d/%m/%Y", "%d %m %Y", "%d.%m.%y", "%Y", "%H.%M", "%d.%m.%y %H.%M"]
    texts = [f"le {moment.strftime(pattern)} {phone} merci" for pattern in patterns]
    for masked_text in mask_texts("ary", texts):
        assert masked_text.endswith("<PHONE> merci")


@given(
    DATETIMES,
    st.sampled_from(
        [
            ("hau", "0803 555 0142"),
            ("hau", "0803-555-0142"),
            ("hau", "08035550142"),
            ("ary", "06.12.34.56.78"),
            ("tha", "081-555-0142"),
            ("uzn", "90 555 01 42"),
        ]
    ),
)
@example(datetime(2024, 3, 12, 0, 7), ("hau", "0803 555 0142"))
def test_mask_phone_after_time_and_hyphen_is_masked(moment, language_and_phone):
    language, phone = language_and_phone
    patterns = ["%H.%M", "%H:%M", "%H:%M:%S", "%H.%M.%S", "08.00-%H.%M", "%d/%m/%Y %H:%M"]
    times = [moment.strftime(pattern) for pattern in patterns]
    masked_texts = mask_texts(language, [f"a {time}-{phone} ne" for time in times])
    assert masked_texts == [f"a {time}-<PHONE> ne" for time in times]


@given(st.integers(10**14, 10**17), st.sampled_from(["0.", "0,", "12,", "-3,", "37٫", "."]))
def test_mask_long_decimal_is_unchanged(fraction, integer_part):
    assert_unchanged(f"kurs {integer_part}{fraction} ga teng")


@given(st.sampled_from(NON_GLOBAL_NETWORKS).flatmap(lambda cidr: st.ip_addresses(network=cidr)))
def test_mask_non_global_ipv4_is_unchanged(address):
    assert_unchanged(f"IP {address} ko http://{address}:8080/a, ko {address}.")


@given(
    st.sampled_from(
        ["8.0.0.0/7", "11.0.0.0/8", "41.0.0.0/8", "172.32.0.0/11", "208.0.0.0/4"]
    ).flatmap(lambda cidr: st.ip_addresses(network=cidr))
)
def test_mask_public_ipv4_is_masked(address):
    assert mask_texts("hau", [f"IP {address} ne"]) == ["IP <IP> ne"]


@given(st.integers(1000, 9999), st.integers(0, 9999))
def test_mask_ethiopic_full_stop_between_numbers_is_unchanged(first_number, second_number):
    assert_unchanged(f"በ{first_number}::{second_number} ላይ")


@pytest.mark.parametrize(
    "text",
    [
        "kurs 0,4111111111111111 yoki 12,4111111111111111 yoki 37٫4111111111111111 yoki .4111111111111111",
        "ulush 0,08035550142 yoki 12,08035550142% edi",
        "o'sish +28.715631410 yoki +44.2079460958° edi",
        "jami 125.200.150.250 soʻm, Rp 168.138.242.158, 57.134.123.205,50 FCFA, ₫120.130.140.150",
        "08.00-09.30 10.00-11.30, 08.00-09.30-10.00-11.30, 08.00.00-09.30.00",
        "server narxi 112.150.200.100 so'm",
        "เวลา 1101702034515 และ created_at=1101702034515",
        "IP 0.0.0.0, IP 255.255.255.0, fe80::1234:5678, fd12:3456:789a:1::1, ff02::1:2",
        "በ2012:2013::2014 ላይ",
    ],
)
def test_mask_ordinary_number_is_unchanged(text):
    assert_unchanged(text)


@pytest.mark.parametrize(
    ("language", "template", "value", "mask"),
    [
        ("hau", "0,{}", "4111111111111111", "<CARD>"),
        ("hau", "layi 12,{},Musa", "4111111111111111", "<CARD>"),
        ("hau", "Kati No.{}", "4111111111111111", "<CARD>"),
        ("hau", "gida na 12,{} ne", "08035550142", "<PHONE>"),
        ("hau", "Musa {} ne", "+234.8035550142", "<PHONE>"),
        ("hau", "Phone: {}", "+234.80355501", "<PHONE>"),
        ("hau", "Musa {} ne", "+224 224.12.34.56", "<PHONE>"),
        ("amh", "በ1998::{} ላይ", "0911 55 01 42", "<PHONE>"),
        ("arz", "هاتف {}", "201106062148", "<PHONE>"),
        ("tha", "ผู้สมัคร {} คน", "1101702034515", "<ID>"),
        ("eng", "National ID {}", "1101702034515", "<ID>"),
        ("hau", "daga {} ne", "125.200.150.250", "<IP>"),
        ("hau", "IP: {} $", "125.200.150.250", "<IP>"),
        ("hau", "daga {} ne", "172.32.150.7", "<IP>"),
        ("hau", "daga {} ne", "2001:4860:4860::8888", "<IP>"),
        ("hau", "daga {} ne", "2601:40::1", "<IP>"),
        ("hau", "daga {} ne", "2002:c633:6407::1", "<IP>"),
        ("hau", "daga {} ne", "fe80::21a:2bff:fe3c:4d5e", "<IP>"),
        ("hau", "daga {} ne", "0000:0000:0000:0000:0000:ffff:c633:6407", "<IP>"),
    ],
)
def test_mask_similar_personal_data_is_masked(language, template, value, mask):
    assert mask_texts(language, [template.format(value)]) == [template.format(mask)]


def test_mask_unix_milliseconds_outside_thai_is_unchanged():
    text = "The log shows 1101702034515 here"
    assert mask_texts("eng", [text]) == [text]


@pytest.mark.parametrize("calling_code", sorted(phonenumbers.COUNTRY_CODES_FOR_NON_GEO_REGIONS))
def test_mask_non_geographic_calling_code_is_masked(calling_code):
    number = phonenumbers.example_number_for_non_geo_entity(calling_code)
    formatted = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)
    values = [formatted, formatted.replace(" ", ""), formatted.replace("+", "00")]
    assert mask_texts("hau", [f"Musa {value} ne" for value in values]) == ["Musa <PHONE> ne"] * 3
