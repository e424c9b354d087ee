"""Detect payment card numbers and IBANs by their format and check digits."""

import re
from collections.abc import Iterator

from tsafta.pii.checksums import is_valid_luhn, is_valid_mod_97
from tsafta.pii.context_words import load_word_list
from tsafta.pii.non_personal import is_amount, is_fraction, is_series
from tsafta.pii.normalization import NormalizedText, PiiKind, Span

CARD = re.compile(
    r"(?=[2-9])(?<![0-9A-Za-z_+])(?<!\d[.-])(?=("
    r"\d{4}( {1,2}|[.-]| - )(?:\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{4,5})|\d{15,16}|\d{19}"
    r")((?:\2\d{3})?)(?![0-9A-Za-z]))"
)
# Visa, Mastercard, Mir, JCB, Maestro, Verve, Discover, UnionPay, RuPay, Uzcard and Humo; then Verve
# and UnionPay at 19 digits, American Express, and Diners Club.
ISSUER_PREFIX = re.compile(
    r"(?=\d{16}\Z)(?:[456]|2[2-7]|35|8[126]|9860)|(?=\d{19}\Z)(?:50|6[25])|3[47]\d{13}\Z|3[068]\d{12}\Z"
)
IBAN = re.compile(
    r"(?<![0-9A-Za-z])(?=([A-Z]{2}\d\d(?:[ -]?[A-Z0-9]){11,30}|[a-z]{2}\d\d(?: ?[a-z0-9]){11,30}))"
)
ACCOUNT_PREFILTER = re.compile(r"\d(?:[ .-]{0,3}[0-9A-Za-z]){12}")  # matches in every card and IBAN
ALPHANUMERIC_GROUP = re.compile(r"[0-9A-Za-z]+")
MIN_IBAN_LENGTH = 15


def find_cards(normalized: NormalizedText) -> Iterator[Span]:
    """Yield the numbers that have a known issuer prefix and a valid Luhn check digit."""
    previous_end = 0
    for card in CARD.finditer(normalized.text):
        start = card.start()
        for formatted in (card[1], card[1] + card[3]):
            groups, end = ALPHANUMERIC_GROUP.findall(formatted), start + len(formatted)
            digits = "".join(groups)
            if (
                start < previous_end
                or not ISSUER_PREFIX.match(digits)
                or not is_valid_luhn(digits)
                or is_series(groups)
            ):
                continue
            left_context, right_context = (
                normalized.get_left_context(start),
                normalized.get_right_context(end),
            )
            if len(groups) > 1 or not (
                load_word_list("other").is_label(left_context)
                or is_amount(left_context, right_context)
                or is_fraction(left_context, formatted, right_context)
            ):
                previous_end = end
                yield start, end, PiiKind.CARD


def find_ibans(normalized: NormalizedText) -> Iterator[Span]:
    """Yield the IBANs whose check digits are valid."""
    previous_end = 0
    for iban in IBAN.finditer(normalized.text):
        number = ""
        # An upper-case word may follow the IBAN, so the check digits determine its end.
        for group in ALPHANUMERIC_GROUP.finditer(normalized.text, *iban.span(1)):
            number += group[0]
            ends_at_boundary = not ALPHANUMERIC_GROUP.match(normalized.text, group.end())
            is_mostly_digits = 2 * sum(map(str.isdigit, number)) > len(number) >= MIN_IBAN_LENGTH
            if (
                iban.start() >= previous_end
                and ends_at_boundary
                and is_mostly_digits
                and is_valid_mod_97(number)
            ):
                previous_end = group.end()
                yield iban.start(), previous_end, PiiKind.IBAN
                break
