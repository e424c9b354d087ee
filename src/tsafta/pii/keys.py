"""Personal data in values that identify something: ids, foreign keys, file names and numbers.

Such values have no surrounding words, and most are arbitrary digits. A bare run of digits in a
key therefore counts as a phone number only if it starts with a calling code.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array
from tsafta.pii.masker import Masker
from tsafta.text.snippets import EditResult

# Digit groups as in a phone, card or identity number or an IP address. Other ids skip the rules.
GROUPED_DIGITS = (
    r"(?:^|[^\d().-]|\D[.-])"
    r"(?:\(?\d{1,5}(?:[().-]{1,2}\d{1,5}){2,}|\(?\d{2,4}[().-]{1,2}(?:\d{1,3}[.-])?\d{7,10}"
    r"|0\d{1,4}[.-]\d{6})(?:$|[^\d.-]|[.-]\D)"
)
CANDIDATE = (
    rf"(?i)[^!-~]|[@&%+\\]|[\[(]at|tel:|phone|wa\.me|^[a-z]{{2}}\d\d\w{{11}}|{GROUPED_DIGITS}"
    r"|[\da-f]{4}:[\da-f]{0,4}:"
)
UUID = r"(?i)^(<urn:uuid:)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}>?$"
# Prose, labelled numbers and IBANs: the prose rules apply to all of their digits.
HAS_CONTEXT = r"[^!-~]|(?i:tel:|phone|wa\.me|@)|^[A-Z]{2}\d\d[A-Z0-9]{11,30}$"
# A bare run of digits, or a date followed by a counter.
ARBITRARY_DIGITS = r"(^|[^+\d().-])[.-]?(?:\d{8,}|(?:19|20)\d\d-[01]\d-[0-3]\d-[\d.-]*)"
CARD_DIGITS = r"[2-689]\d{14,15}"
MIN_NAMED_NUMBER = 100_000  # smaller values in a field such as `mobile` are counts or flags
MIN_PERSONAL_NUMBER, MAX_PERSONAL_NUMBER = 1e8, 1e16  # in a field of any other name


def build_phone_pattern(masker: Masker) -> str:
    """Return a regex for a main country's calling code followed by a national number."""
    codes = sorted(
        {plan.calling_code for plan in masker.countries.iter_plans(main_only=True)} - {"1", "7"}
    )
    return rf"(?:{'|'.join(codes)})\d{{7,10}}" if codes else r"[^\s\S]"


def find_personal_keys(masker: Masker, keys: pa.LargeStringArray) -> Array:
    """Return a boolean mask of the ids or foreign keys that contain personal data."""
    phone = rf"(?:^|[^\dA-Za-z])(?P<phone>(?:00)?{build_phone_pattern(masker)})(?:$|[^\dA-Za-z])"
    is_personal = np.zeros(len(keys), bool)
    rows = np.flatnonzero(_match_rows(keys, f"{CANDIDATE}|{phone}"))
    rows = rows[~_match_rows(keys.take(rows), UUID)]
    if len(rows):
        keys = keys.take(rows)
        stripped = pc.replace_substring_regex(keys, ARBITRARY_DIGITS, r"\1x")
        probes = pc.if_else(_match_rows(keys, HAS_CONTEXT), keys, stripped)
        phones = pc.struct_field(pc.extract_regex(keys, phone), "phone").fill_null("")
        kinds = _mask_segments(masker, probes, "_").edits | masker.mask_column(phones).edits
        is_personal[rows] = kinds > 0
    return is_personal


def mask_keys(masker: Masker, keys: pa.LargeStringArray) -> pa.LargeStringArray:
    """Mask the keys that `find_personal_keys` selects. Return `keys` itself if there are none."""
    is_personal = find_personal_keys(masker, keys)
    if not is_personal.any():
        return keys
    masked, kinds = _mask_segments(masker, keys.filter(is_personal), "_")
    # A phone number remains if the prose rules classify it as part of a URL or a code.
    masked = pc.if_else(kinds > 0, masked, pa.scalar("<PHONE>", pa.large_string()))
    return pc.replace_with_mask(keys, pa.array(is_personal), masked)


def mask_names(masker: Masker, names: Sequence[str]) -> list[str]:
    """Mask file paths or field names, in which `/`, `_` and `.` separate words."""
    return _mask_segments(masker, to_large_string(list(names)), "/_.").texts.to_pylist()


def find_personal_numbers(masker: Masker, digits: pa.LargeStringArray, is_key: bool) -> Array:
    """Return a boolean mask of the integers that are phone numbers or, except in keys, cards."""
    pattern = build_phone_pattern(masker) + ("" if is_key else f"|{CARD_DIGITS}")
    is_personal = _match_rows(digits, f"^(?:{pattern})$")
    if is_personal.any():
        is_personal[is_personal] = masker.mask_column(digits.filter(is_personal)).edits > 0
    return is_personal


def _mask_segments(masker: Masker, texts: pa.LargeStringArray, separators: str) -> EditResult:
    """Mask each text as a whole, then each of its segments between `separators`. No nulls."""
    texts, kinds = masker.mask_column(texts)
    for separator in separators:
        if not pc.match_substring(texts, separator).true_count:
            continue
        segments = pc.split_pattern(texts, separator)
        masked, segment_kinds = masker.mask_column(segments.values)
        if segment_kinds.any():
            np.bitwise_or.at(kinds, pc.list_parent_indices(segments).to_numpy(), segment_kinds)
            segments = pa.ListArray.from_arrays(segments.offsets, masked)
            texts = pc.binary_join(segments, pa.scalar(separator, pa.large_string()))
    return EditResult(texts, kinds)


def _match_rows(texts: pa.LargeStringArray, pattern: str) -> Array:
    matches = pc.match_substring_regex(texts, pattern).fill_null(False)
    return matches.to_numpy(zero_copy_only=False, writable=True)
