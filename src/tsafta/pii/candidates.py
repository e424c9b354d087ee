"""Prefilter: find the snippets of a column that may contain personal data.

The kernel skips what is common in text and metadata: short numbers, dates, decimals, hashes, UUIDs
and URLs. It favours recall, because the detectors decide on each snippet.
"""

from functools import cache

import icu
import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import BoolArray, ByteArray, IndexArray, OffsetArray
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point, find_byte_pair
from tsafta.pii.normalization import INVISIBLE, LEFT_CONTEXT_LENGTH, get_ascii_forms
from tsafta.text.characters import CODE_POINT_COUNT
from tsafta.text.snippets import build_byte_pair_table

# Character classes. The classes 0 to 15 are the values of the hexadecimal digits.
SEPARATOR, IGNORED, AT, OTHER = 16, 17, 18, 19
LEFT_MARGIN, RIGHT_MARGIN = LEFT_CONTEXT_LENGTH + 8, 32  # the characters of context in a snippet
MAX_UTF8_BYTES = 4
MAX_SEPARATOR_LENGTH = 4  # between two digit groups of one number
MAX_IPV6_LENGTH, MIN_IPV6_COLONS = 40, 6  # `::` counts as `MIN_IPV6_COLONS`
MAX_DOMAIN_BYTES = 80
MAX_ENTITY_LENGTH = 9
MIN_YEAR, MAX_YEAR = 1000, 2599  # including the Thai Buddhist calendar
# A shape encodes the lengths of digit groups as decimal digits: 422 for 2024-08-15.
ISO_DATE_SHAPE = 422
YEAR_FIRST_SHAPES, YEAR_LAST_SHAPES = (422, 412, 421), (224, 124, 214)
SATURATION_LIMIT = 99_999  # of shapes and group values, so that they cannot overflow
FULL_WIDTH_LEAD_BYTE = 0xEF  # the first UTF-8 byte of U+FF0E FULLWIDTH FULL STOP

SPACE, HASH, PERCENT, AMPERSAND, PLUS, COMMA, HYPHEN, PERIOD, SLASH = b" #%&+,-./"
COLON, SEMICOLON, LESS, GREATER, AT_SIGN, BACKSLASH, PARENTHESIS, BRACKET = b":;<>@\\(["
ZERO, ONE, TWO, NINE, A, C, T, U, X, Z = b"0129actuxz"
LOWER_CASE = 0x20  # the ASCII case bit
# The four-byte sequences that indicate a phone number in a URL.
DIAL_MARKERS = tuple(
    int.from_bytes(marker) for marker in (b".me/", b"one=", b"ber=", b"tel=", b"tel:")
)
ESCAPED_AT, NAMED_AT = int.from_bytes(b"%40"), int.from_bytes(b"commat")


def find_candidates(texts: pa.LargeStringArray) -> IndexArray:
    """Return the start and end byte offsets of the candidate snippets, for `edit_snippets`."""
    data, offsets = get_buffers(texts)
    bounds = np.empty(2 * (len(texts) + (offsets[-1] - offsets[0]) // RIGHT_MARGIN), np.int64)
    return bounds[: _find_candidates(data, offsets, *_build_tables(), bounds)]


@cache
def _build_tables() -> tuple[ByteArray, BoolArray, BoolArray]:
    """Build the lookup tables: class by code point, trigger by byte pair, URL flag by byte."""
    class_by_character = {digit: int(digit, 16) for digit in "0123456789abcdefABCDEF"}
    class_by_character |= {"@": AT} | dict.fromkeys(" \n.-/()", SEPARATOR)
    class_by_character |= {
        character: class_by_character[form]
        for character, form in get_ascii_forms().items()
        if form in class_by_character
    }
    class_by_character |= dict.fromkeys(icu.UnicodeSet(f"[{INVISIBLE}Â]"), IGNORED)
    classes = np.full(CODE_POINT_COUNT, OTHER, np.uint8)
    classes[[ord(character) for character in class_by_character]] = list(
        class_by_character.values()
    )
    trigger_pairs = build_byte_pair_table(
        ord(character)
        for character, character_class in class_by_character.items()
        if character_class < 10 or character_class == AT
    )
    for first, second in (b"&#", b"&c", b"%4", b":/", b":\\", b"[a", b"(a", b"[A", b"(A"):
        trigger_pairs[first, second] = True
    trigger_pairs[BACKSLASH] = True
    is_url_byte = np.zeros(256, bool)
    is_url_byte[[byte for byte in range(0x21, 0x7F) if byte not in b'"<>,|']] = True
    return classes, trigger_pairs.ravel("F"), is_url_byte


@compile_helper
def _get_byte(data: ByteArray, offset: int, end: int) -> int:
    """Return the byte at `offset`, or 0 from `end` on."""
    return to_signed(data[to_unsigned(offset)]) if offset < end else 0


@compile_helper
def _classify_character(
    data: ByteArray, offset: int, end: int, classes: ByteArray
) -> tuple[int, int]:
    """Return the class and end offset of the character, escape, entity or tag at `offset`."""
    code_point, size = decode_code_point(data, offset)
    if code_point in (BACKSLASH, AMPERSAND, LESS):
        return _classify_escape(data, offset, end, classes)
    return to_signed(classes[to_unsigned(code_point)]), offset + size


@compile_helper
def _classify_escape(data: ByteArray, offset: int, end: int, classes: ByteArray) -> tuple[int, int]:
    """Like `_classify_character`, for a sequence that starts with a backslash, `&` or `<`."""
    first, second = data[offset], _get_byte(data, offset + 1, end)
    if first == BACKSLASH and second != U and second != X:
        return AT if second == AT_SIGN else SEPARATOR, offset + (2 if 0 < second < 0x80 else 1)
    if first == BACKSLASH:
        base, stop, offset = 16, offset + (6 if second == U else 4), offset + 2
    elif first == AMPERSAND and second == HASH:
        is_hex = _get_byte(data, offset + 2, end) | LOWER_CASE == X
        base, stop, offset = 16 if is_hex else 10, offset + MAX_ENTITY_LENGTH, offset + 2 + is_hex
    else:  # a named entity, or a short tag
        name, stop = 0, offset + 1 + (second == SLASH)
        while stop < offset + MAX_ENTITY_LENGTH and A <= _get_byte(data, stop, end) <= Z:
            name, stop = name << 8 | to_signed(data[stop]), stop + 1
        if _get_byte(data, stop, end) != (GREATER if first == LESS else SEMICOLON):
            return OTHER, offset + 1
        return IGNORED if first == LESS else AT if name == NAMED_AT else SEPARATOR, stop + 1
    code_point = 0
    while offset < stop and classes[_get_byte(data, offset, end)] < base:
        code_point, offset = code_point * base + to_signed(classes[data[offset]]), offset + 1
    offset += first == AMPERSAND and _get_byte(data, offset, end) == SEMICOLON
    return to_signed(classes[min(code_point, CODE_POINT_COUNT - 1)]), offset


@compile_helper
def _scan_url(data: ByteArray, offset: int, end: int, is_url_byte: BoolArray) -> tuple[bool, int]:
    """Scan a URL from its colon. Return whether it is a candidate, and its end offset."""
    is_candidate = _get_byte(data, offset + 3, end) <= NINE  # a numeric host: IP or phone
    last_bytes = 0
    while offset < end and is_url_byte[data[to_unsigned(offset)]]:
        byte = to_signed(data[to_unsigned(offset)])
        if byte != BACKSLASH:
            last_bytes = (last_bytes << 8 | byte) & 0xFFFFFFFF
            is_candidate |= (byte == AT_SIGN) | (last_bytes & 0xFFFFFF == ESCAPED_AT)
            for marker in DIAL_MARKERS:
                is_candidate |= last_bytes == marker
        elif _get_byte(data, offset + 1, end) != SLASH:
            break
        offset += 1
    return is_candidate, offset


@compile_helper
def _scan_hexadecimal(
    data: ByteArray, offset: int, end: int, classes: ByteArray
) -> tuple[bool, int]:
    """Scan an IPv6 address or a hash, which has several transitions from a digit to a letter.

    Returns:
        Whether it is an IPv6 address, and its end offset. That is `offset` if it is neither.
    """
    stop, transition_count, colon_count, previous_class = offset, 0, 0, OTHER
    while stop < end and (stop < offset + MAX_IPV6_LENGTH or transition_count > 1):
        byte = data[to_unsigned(stop)]
        character_class = to_signed(classes[byte])
        if byte == COLON:
            colon_count += MIN_IPV6_COLONS if data[stop - 1] == COLON else 1
        elif character_class >= SEPARATOR and byte != HYPHEN:
            break
        transition_count += (
            (previous_class < 10) & (character_class >= 10) & (character_class < SEPARATOR)
        )
        previous_class, stop = character_class, stop + 1
    is_ipv6 = colon_count >= MIN_IPV6_COLONS
    return is_ipv6, stop if is_ipv6 or transition_count > 1 else offset


@compile_helper
def _scan_number(
    data: ByteArray, start: int, row_start: int, end: int, classes: ByteArray
) -> tuple[bool, int]:
    """Scan the digit groups at `start`. Return whether they are a candidate, and the end offset."""
    offset = stop = start
    digit_count = dot_count = separator_length = group_length = first_group = last_group = 0
    shape = 0
    has_leading_zero = False
    while offset < end and separator_length <= MAX_SEPARATOR_LENGTH:
        character_class, offset = _classify_character(data, offset, end, classes)
        if character_class == SEPARATOR:
            separator_length += 1
        elif character_class < 10:
            if separator_length:
                if (
                    _get_byte(data, offset + 1, end) == COLON
                    and shape * 10 + group_length == ISO_DATE_SHAPE
                ):
                    break  # the hour after a date
                dot_count += separator_length == 1 and data[stop] == PERIOD
                first_group = first_group if shape else last_group
                shape = min(shape * 10 + min(group_length, 9), SATURATION_LIMIT)
                group_length = last_group = separator_length = 0
            has_leading_zero |= (digit_count == 0) & (character_class == 0)
            last_group = min(last_group * 10 + character_class, SATURATION_LIMIT)
            digit_count, group_length, stop = digit_count + 1, group_length + 1, offset
            if group_length == digit_count == 14 and data[start] == TWO and data[start + 1] == ZERO:
                return False, stop  # a timestamp such as 20240815103000
        elif character_class != IGNORED:
            break
    previous_byte = _get_byte(data, start - 1, end) if start > row_start else 0
    if digit_count < 7:  # an IP address, or an identity number with a letter prefix
        letter = (
            data[start - 2] ^ LOWER_CASE if previous_byte <= HYPHEN and start > row_start + 1 else 0
        )
        has_letter_prefix = A <= letter <= Z or A <= previous_byte | LOWER_CASE <= Z
        return dot_count >= 3 or (group_length >= 5 and has_letter_prefix), stop
    if not shape:  # a value of digits alone is a count, a key or a time in milliseconds
        is_plausible = has_leading_zero or (11 <= digit_count <= 16 and data[start] != ONE)
        return is_plausible or start > row_start or stop < end, stop
    shape = shape * 10 + min(group_length, 9)
    if shape < 100 and dot_count == 1:  # a decimal, except +234.8035550142 or 0803.5550142
        has_dial_prefix = previous_byte == PLUS or (has_leading_zero and first_group > 0)
        return digit_count > 8 and has_dial_prefix, stop
    if digit_count > 8:
        return True, stop
    return not _is_non_personal(shape, first_group, last_group, dot_count, has_leading_zero), stop


@compile_helper
def _is_non_personal(
    shape: int, first_group: int, last_group: int, dot_count: int, has_leading_zero: bool
) -> bool:
    """Return whether seven or eight digits are a date, a range of years or times, or millions."""
    starts_with_year = MIN_YEAR <= first_group <= MAX_YEAR
    ends_with_year = MIN_YEAR <= last_group <= MAX_YEAR
    is_date = (starts_with_year and shape in YEAR_FIRST_SHAPES) or (
        ends_with_year and shape in YEAR_LAST_SHAPES
    )
    is_year_range = shape == 44 and starts_with_year and ends_with_year
    is_time_range = 1000 < shape < 10000 and dot_count == 2
    is_millions = shape in (133, 233) and last_group == 0 and not has_leading_zero
    return is_date or is_year_range or is_time_range or is_millions


@compile_helper
def _has_domain(data: ByteArray, offset: int, end: int) -> bool:
    """Return whether a dot, in any spelling, follows an at sign. A handle has none."""
    for index in range(offset + 1, min(offset + MAX_DOMAIN_BYTES, end - 1)):
        byte, next_byte = data[index], data[index + 1]
        if byte == SPACE:
            return next_byte in (PERIOD, PARENTHESIS, BRACKET)
        if byte in (PERIOD, COMMA):
            if next_byte > SPACE or _get_byte(data, index + 2, end) == C:  # as in "gmail. com"
                return True
        elif byte in (AMPERSAND, BRACKET, PARENTHESIS, FULL_WIDTH_LEAD_BYTE):
            return True
    return False


@compile_helper
def _extend_bound(data: ByteArray, offset: int, limit: int, character_count: int) -> int:
    """Move `offset` by `character_count` towards `limit`, then to a word or URL boundary."""
    step = 1 if character_count > 0 else -1
    character_count *= step
    while (limit - offset) * step > 0:
        byte = data[offset]
        if character_count <= 0 and (byte <= SPACE or byte >= 0xE0):
            break
        if byte & 0xC0 != 0x80:  # not a UTF-8 continuation byte
            # The six characters of a `\uXXXX` escape count as one.
            character_count += (
                4 if byte == U and offset > 0 and data[offset - 1] == BACKSLASH else -1
            )
        offset += step
    return offset


@compile_helper
def _scan_token(
    data: ByteArray,
    start: int,
    row_start: int,
    end: int,
    classes: ByteArray,
    is_url_byte: BoolArray,
) -> tuple[bool, int]:
    """Scan the token at a trigger pair. Return whether it is a candidate, and its end offset."""
    character_class, offset = _classify_character(data, start, end, classes)
    byte = data[start]
    if character_class < 10:
        is_candidate, offset = _scan_hexadecimal(data, start, end, classes)
        if offset > start:
            return is_candidate, offset
        return _scan_number(data, start, row_start, end, classes)
    if byte == COLON:
        has_slashes = (
            _get_byte(data, offset + 1, end) == SLASH and _get_byte(data, offset + 2, end) > SPACE
        )
        return _scan_url(data, start, end, is_url_byte) if has_slashes else (False, offset)
    if byte in (PARENTHESIS, BRACKET):  # "(at)" or "[at]"
        is_closed = 0 < _get_byte(data, offset + 2, end) - byte <= 2
        return is_closed and _get_byte(data, offset + 1, end) | LOWER_CASE == T, offset
    is_at = character_class == AT or (byte == PERCENT and _get_byte(data, offset + 1, end) == ZERO)
    return is_at and _has_domain(data, offset, end), offset


@compile_kernel
def _find_candidates(
    data: ByteArray,
    offsets: OffsetArray,
    classes: ByteArray,
    trigger_pairs: BoolArray,
    is_url_byte: BoolArray,
    bounds: IndexArray,
) -> int:
    """Fill `bounds` with the merged snippets around candidates, and return the bound count."""
    count = 0
    for row in range(len(offsets) - 1):
        row_start, end = offsets[row], offsets[row + 1]
        offset = snippet_end = row_start
        while True:
            offset = find_byte_pair(data, offset, end, trigger_pairs)
            if offset + 1 >= end:
                break
            start = offset
            while data[start] & 0xC0 == 0x80:
                start -= 1
            is_candidate, offset = _scan_token(data, start, row_start, end, classes, is_url_byte)
            if is_candidate and offset + MAX_UTF8_BYTES * RIGHT_MARGIN > snippet_end:
                start = _extend_bound(data, start, snippet_end, -LEFT_MARGIN)
                if start > snippet_end or snippet_end == row_start:  # else merge the snippets
                    bounds[count] = start
                    count += 2
                snippet_end = max(snippet_end, _extend_bound(data, offset, end, RIGHT_MARGIN))
                bounds[count - 1] = snippet_end
    return count
