"""Recall and false positives of phone number masking, against libphonenumber's matcher."""

import random
import re
from collections.abc import Iterator

import phonenumbers
from phonenumbers import PhoneNumberFormat, PhoneNumberType, format_number

import tsafta
from benchmarks.harness.context import Context
from benchmarks.harness.records import run_on_texts
from benchmarks.harness.tables import Table, compute_mean
from tsafta.languages.profile import find_profile

DATASETS = ("news", "uzbek-latin", "thai-government", "darija-news", "arabic-wikipedia")
CASE_COUNT = 500
CONTEXT_WORDS = 6
NATIVE_DIGIT_RATIO = 0.3
ASCII_DIGITS, ARABIC_DIGITS, THAI_DIGITS = "0123456789", "٠١٢٣٤٥٦٧٨٩", "๐๑๒๓๔๕๖๗๘๙"
# The language, its documents, the countries of its phone numbers, and its digits.
CORPORA = [
    ("hau", "news/hau_Latn", ["NG", "NE", "GH"], ASCII_DIGITS),
    ("swh", "news/swh_Latn", ["KE", "TZ"], ASCII_DIGITS),
    ("amh", "news/amh_Ethi", ["ET"], ASCII_DIGITS),
    ("uzn", "uzbek-latin", ["UZ"], ASCII_DIGITS),
    ("tha", "thai-government", ["TH"], THAI_DIGITS),
    ("ary", "darija-news", ["MA"], ARABIC_DIGITS),
    ("arb", "arabic-wikipedia", ["EG", "SA", "DZ", "IQ", "JO", "AE"], ARABIC_DIGITS),
    ("eng", "news/eng_Latn", ["US", "GB", "NG", "ZA"], ASCII_DIGITS),
]


def generate_valid_phone(rng: random.Random, country: str) -> phonenumbers.PhoneNumber:
    line_type = rng.choice([PhoneNumberType.MOBILE] * 3 + [PhoneNumberType.FIXED_LINE])
    example = phonenumbers.example_number_for_type(country, line_type)
    prefix = format_number(example, PhoneNumberFormat.E164)[:-6]
    while True:
        phone = phonenumbers.parse(f"{prefix}{rng.randrange(10**6):06}")
        if phonenumbers.is_valid_number(phone):
            return phone


def generate_phone_text(rng: random.Random, country: str) -> str:
    """Return a valid phone number in one of up to twelve formats."""
    phone = generate_valid_phone(rng, country)
    national = format_number(phone, PhoneNumberFormat.NATIONAL)
    international = format_number(phone, PhoneNumberFormat.INTERNATIONAL)
    country_code, subscriber = international.split(" ", 1)
    groups = re.findall(r"\d+", national)
    formats = [
        national,
        "-".join(groups),
        ".".join(groups),
        f"({groups[0]}) {'-'.join(groups[1:])}",
        international,
        international.replace(" ", ""),
        f"({country_code}) {subscriber}",
        f"{country_code} (0) {subscriber}",
        f"00{international[1:]}",
        "00" + re.sub(r"\D", "", international),
    ]
    # Without a leading zero, a plus sign or a label, ungrouped digits look like an amount.
    if (digits := "".join(groups)).startswith("0"):
        formats += [digits, f"{digits[:4]} {digits[4:]}"]
    return rng.choice(formats)


def generate_other_number(rng: random.Random) -> str:
    """Return an amount, date, time range, coordinate, score, ISBN or version number."""

    def join_integers(count: int, minimum: int, maximum: int, separator: str) -> str:
        return separator.join(str(rng.randint(minimum, maximum)) for _ in range(count))

    amount, year = f"{rng.randrange(10**6, 10**11):,}", rng.randint(1950, 2030)
    date = f"{rng.randint(1, 12):02}/{rng.randint(1, 12):02}/{year}"
    return rng.choice(
        [
            *(amount.replace(",", separator) for separator in (",", " ", ".", "")),
            *(date.replace("/", separator) for separator in "/-. "),
            f"{year}-{year + rng.randint(1, 20)}",
            f"{rng.randint(0, 11):02}.30-{rng.randint(12, 23)}.00",
            f"{rng.uniform(-90, 90):.7f}, {rng.uniform(-180, 180):+.7f}",
            join_integers(rng.randint(4, 9), 1, 49, " "),
            " ".join(join_integers(2, 0, 7, "-") for _ in range(4)),
            f"ISBN 0-{rng.randint(100, 999)}-{rng.randint(10000, 99999)}-{rng.randrange(10)}",
            f"978{rng.randrange(10**10):010}",
            f"{join_integers(2, 0, 20, '.')}.{rng.randint(0, 99999)}",
        ]
    )


def generate_cases(
    rng: random.Random, texts: list[str], countries: list[str], digits: str
) -> Iterator[tuple[int, str, str]]:
    """Yield a phone count, a text with those phones, and the same text with another number."""
    words = [word for word in " ".join(texts[:200]).split() if not re.search(r"[\d@]", word)]
    while True:
        index = rng.randrange(CONTEXT_WORDS, len(words) - CONTEXT_WORDS)
        prefix = " ".join(words[index - CONTEXT_WORDS : index])
        suffix = " ".join(words[index : index + CONTEXT_WORDS])
        phone_count = rng.choice([1, 1, 2])
        phones = [generate_phone_text(rng, rng.choice(countries)) for _ in range(phone_count)]
        inserted = rng.choice([" ", ", ", "/", " - "]).join(phones)
        if rng.random() < NATIVE_DIGIT_RATIO:
            inserted = inserted.translate(str.maketrans(ASCII_DIGITS, digits))
        other_number = generate_other_number(rng)
        yield phone_count, f"{prefix} {inserted} {suffix}", f"{prefix} {other_number} {suffix}"


def count_baseline_matches(text: str, language: str) -> int:
    countries = find_profile(language).countries
    matchers = (phonenumbers.PhoneNumberMatcher(text, country) for country in countries)
    return len({match.end for matcher in matchers for match in matcher})


def mask_texts(texts: list[str], language: str) -> list[str]:
    records = run_on_texts(tsafta.clean, texts, language, only="privacy")
    return [record["text"] for record in records]


def score_cases(cases: list[tuple[int, str, str]], language: str) -> dict:
    """Score both tools. tsafta gets credit for a text only if no digit remains in it."""
    phone_counts, positives, negatives = map(list, zip(*cases, strict=True))
    masked_count = baseline_count = 0
    for phone_count, text, masked in zip(
        phone_counts, positives, mask_texts(positives, language), strict=True
    ):
        masked_count += 0 if re.search(r"\d", masked) else phone_count
        baseline_count += min(phone_count, count_baseline_matches(text, language))
    changed_mask = list(map(str.__ne__, negatives, mask_texts(negatives, language)))
    baseline_mask = [count_baseline_matches(text, language) > 0 for text in negatives]
    return {
        "recall": masked_count / sum(phone_counts),
        "false_positive_rate": compute_mean(changed_mask),
        "baseline_recall": baseline_count / sum(phone_counts),
        "baseline_false_positive_rate": compute_mean(baseline_mask),
    }


def run_benchmark(context: Context) -> Iterator[Table]:
    rng, rows = random.Random(1), []
    for language, name, countries, digits in context.select_cases(CORPORA):
        generator = generate_cases(rng, context.read_texts(f"documents/{name}"), countries, digits)
        cases = [next(generator) for _ in range(min(context.limit or CASE_COUNT, CASE_COUNT))]
        rows.append({"corpus": name, **score_cases(cases, language)})
    yield Table("inserted numbers", rows)
