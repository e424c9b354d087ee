"""Replace personal data with masks such as `<PHONE>`, in one text or in a column."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.native.dtypes import IndexArray
from tsafta.pii import accounts, addresses, identity
from tsafta.pii.answers import mask_answers
from tsafta.pii.candidates import find_candidates
from tsafta.pii.embedded_json import NESTED_ESCAPE, mask_json_documents, mask_json_literal
from tsafta.pii.non_personal import find_non_personal_numbers
from tsafta.pii.normalization import NormalizedText, PiiKind
from tsafta.pii.phones import Countries, find_phones
from tsafta.text.json_documents import DOCUMENT_START
from tsafta.text.snippets import (
    EditResult,
    edit_rows,
    edit_snippets,
    extract_snippets,
    find_rows_at,
)
from tsafta.text.turns import TURN_SEPARATOR

MAIN_COUNTRY_COUNT = 4  # per language
MAX_URL_BYTES = 1 << 13  # the usual limit of web servers; a longer text is masked as prose
SPELLED_AT = re.compile(r"[\[(][Aa][Tt]")
LONG_NUMBER = re.compile(r"\d(?:\D{0,4}\d){4}")
DATE = re.compile(r"(?<!\d)(?:19|20)\d\d-[01]\d-[0-3]\d(?!\d)")
ADDRESS_TOKEN = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]*+:[0-9A-Fa-f:]++")
# In a field whose name indicates the kind, these patterns need no further evidence. `E+12` is the
# exponent of a number that Excel has rounded.
ANY_NUMBER = {
    PiiKind.PHONE: re.compile(r"\(?\+?\d(?:[ ().-]{0,3}\d){5,}(?:E\+\d\d)?"),
    PiiKind.ID: re.compile(
        r"(?:\b[A-Za-z]{1,3}-?|\b[A-Z]{1,3} )?\d(?:[ ./-]?\d){4,}(?:-?[0-9A-Z])*"
    ),
}


@dataclass(frozen=True)
class Masker:
    """Masks personal data. `countries` selects the national phone and identity formats."""

    countries: Countries

    @classmethod
    def from_countries(cls, countries_by_language: Iterable[Sequence[str]]) -> "Masker":
        """Build a masker from the ISO 3166 codes of each language, most likely country first."""
        country_lists = list(countries_by_language)
        main_countries = dict.fromkeys(
            country for countries in country_lists for country in countries[:MAIN_COUNTRY_COUNT]
        )
        all_countries = main_countries | dict.fromkeys(
            country for countries in country_lists for country in countries
        )
        return cls(Countries(tuple(all_countries), tuple(main_countries)))

    def mask_column(self, texts: pa.LargeStringArray) -> EditResult:
        """Return the masked texts and, as `edits`, the `PiiKind` bits of each text."""
        bounds = find_candidates(texts)
        masked, kinds = self._mask_candidates(texts, bounds)
        if not len(bounds):
            return EditResult(masked, kinds)
        is_nested = pc.match_substring_regex(extract_snippets(texts, bounds), NESTED_ESCAPE)
        nested_rows = find_rows_at(texts, bounds[::2][np.asarray(is_nested)])
        rows = np.union1d(np.flatnonzero(kinds), nested_rows)
        rows = rows[np.asarray(pc.match_substring_regex(texts.take(rows), DOCUMENT_START))]
        if len(rows):
            editor = partial(mask_json_documents, self._mask_prose)
            documents, kinds[rows] = edit_rows(texts.take(rows), np.arange(len(rows)), editor)
            masked = replace_rows(masked, rows, documents)
        masked, answer_kinds = self.mask_answers(masked)
        return EditResult(masked, kinds | answer_kinds)

    def mask_answers(self, texts: pa.LargeStringArray) -> EditResult:
        """Mask the numbers whose label is in the previous turn. `texts` are otherwise masked."""
        data, offsets = get_buffers(texts)
        separators = np.flatnonzero(data[offsets[0] : offsets[-1]] == ord(TURN_SEPARATOR))
        if not len(separators):
            return EditResult(texts, np.zeros(len(texts), np.uint16))
        rows = np.intersect1d(
            find_rows_at(texts, separators + offsets[0]),
            find_rows_at(texts, find_candidates(texts)[::2]),
        )
        return edit_rows(texts, rows, partial(mask_answers, self.mask_snippet))

    def mask_literal(self, literal: str) -> tuple[str, int]:
        """Mask a JSON string `literal`, given without its quotes, that holds a JSON document."""
        return mask_json_literal(self._mask_prose, literal)

    def _mask_prose(self, text: str) -> tuple[str, int]:
        texts = to_large_string([text])
        masked, kinds = self._mask_candidates(texts, find_candidates(texts))
        return masked[0].as_py(), int(kinds[0])

    def _mask_candidates(self, texts: pa.LargeStringArray, bounds: IndexArray) -> EditResult:
        masked, kinds = edit_snippets(texts, bounds, self.mask_snippet)
        # A snippet does not show whether its text is a single URL. Few texts change, so only those
        # are checked.
        changed_rows = np.flatnonzero(kinds)
        changed_rows = changed_rows[np.diff(get_buffers(texts)[1])[changed_rows] <= MAX_URL_BYTES]
        originals = dict(
            zip(changed_rows.tolist(), texts.take(changed_rows).to_pylist(), strict=True)
        )
        url_rows = [row for row, text in originals.items() if _is_single_url(text)]
        if not url_rows:
            return EditResult(masked, kinds)
        masked_urls = edit_rows(texts, np.array(url_rows), _mask_url)
        kinds[url_rows] = masked_urls.edits[url_rows]
        is_url = np.isin(np.arange(len(texts)), url_rows)
        return EditResult(pc.if_else(is_url, masked_urls.texts, masked), kinds)

    def mask_snippet(self, text: str, max_passes: int = 3) -> tuple[str, int]:
        """Return the masked `text`, and the `PiiKind` bits of the masks that were inserted."""
        normalized = self._detect_spans(text)
        masked, kinds = normalized.apply_masks()
        # A mask can create a word boundary that exposes adjacent personal data.
        if (
            kinds
            and max_passes > 1
            and ("@" in normalized.text or LONG_NUMBER.search(normalized.text))
        ):
            masked, more_kinds = self.mask_snippet(masked, max_passes - 1)
            kinds |= more_kinds
        return masked, kinds

    def _detect_spans(self, text: str) -> NormalizedText:
        normalized = NormalizedText(text)
        # Cheap substring checks skip most detectors. Earlier detectors take precedence.
        if "@" in normalized.text or SPELLED_AT.search(normalized.text):
            normalized.mark_spans(addresses.find_emails(normalized))
        if normalized.text.count(":") > 1:
            normalized.mark_spans(addresses.find_ipv6_addresses(normalized))
        if normalized.text.count(".") > 2:
            normalized.mark_spans(addresses.find_ipv4_addresses(normalized))
        if LONG_NUMBER.search(normalized.text):
            if "/" in normalized.text or ":" in normalized.text:
                normalized.mark_spans(addresses.find_dial_links(normalized))
                normalized.mark_spans(addresses.find_urls(normalized))
            if accounts.ACCOUNT_PREFILTER.search(normalized.text):
                normalized.mark_spans(accounts.find_ibans(normalized))
                normalized.mark_spans(accounts.find_cards(normalized))
            normalized.mark_spans(find_non_personal_numbers(normalized))
            normalized.mark_spans(identity.find_labelled_ids(normalized))
            normalized.mark_spans(
                identity.find_formatted_ids(
                    normalized, self.countries.all_countries, self.countries.main_countries
                )
            )
            normalized.mark_spans(find_phones(normalized, self.countries))
        return normalized


def mask_all_numbers(text: str, kind: PiiKind) -> tuple[str, int]:
    """Mask every number in `text` as `kind`, except in dates and URLs."""
    normalized = NormalizedText(text)
    normalized.mark_spans(addresses.find_emails(normalized))
    normalized.mark_spans(addresses.find_urls(normalized))
    normalized.mark_spans((*date.span(), None) for date in DATE.finditer(normalized.text))
    normalized.mark_spans(
        (*number.span(), kind) for number in ANY_NUMBER[kind].finditer(normalized.text)
    )
    return normalized.apply_masks()


def mask_named_value(value: str, kind: PiiKind) -> tuple[str, int]:
    """Mask the value of a field whose name says that it holds data of `kind`."""
    if kind is not PiiKind.IP:
        return mask_all_numbers(value, kind)
    masked = ADDRESS_TOKEN.sub(_mask_labelled_address, value)
    return masked, PiiKind.IP.value if masked != value else 0


def _mask_labelled_address(address: re.Match[str]) -> str:
    return Masker.from_countries([]).mask_snippet(f"IP {address[0]}")[0].removeprefix("IP ")


def _is_single_url(text: str) -> bool:
    return bool(addresses.SINGLE_URL.fullmatch(text.replace("\\/", "/")))


def _mask_url(url: str) -> tuple[str, int]:
    """Mask only e-mail addresses and dial links: the other numbers in a URL are keys."""
    normalized = NormalizedText(url)
    normalized.mark_spans(addresses.find_emails(normalized))
    normalized.mark_spans(addresses.find_dial_links(normalized))
    return normalized.apply_masks()
