"""Placeholders of interface strings, such as `%1$s`, `{name}` and `<link>`.

Each kind has a strict pattern, which finds the placeholders that a translation must have, and a
lenient one, which finds them in the translation, where a suffix may be attached.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from tsafta.alignment.prefilter import find_matching_rows
from tsafta.arrow.columns import replace_rows
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import IndexArray

# Tags that format text, and often have no closing tag in a single sentence.
_FORMATTING_TAGS = (
    "a|b|i|u|s|p|em|br|hr|li|ul|ol|td|th|tr|h[1-6]|div|span|strong|font|center|small|big|sub|sup"
    "|img|wbr|pre|blockquote|table|tbody|thead|html|head|body|script|style"
)
_CONVERSION = (
    r"%(?:[1-9]\$|\((?P<key>\w{1,40})\))?(?:[-+]?0?[0-9])?(?:\.[0-9])?(?:ll?|z)?(?P<type>[sdifu@])"
)
_BRACED = r"[$%]?\{\{? ?(?P<name>[\w.-]{0,40})(?:[:!][^{}\s]{1,10})? ?\}\}?"
# A digit before the percent sign makes it a percentage, and one after it a URL escape.
_STRICT_PATTERN = re.compile(
    rf"(?<![0-9%]){_CONVERSION}(?![A-Za-z0-9])|{_BRACED}"
    rf"|(?<!<)<(?!(?i:{_FORMATTING_TAGS})[ >])(?P<tag>[A-Za-z][\w-]{{0,30}})(?: [a-z]+)?>"
    r"(?!>|(?s:.{0,2000}?)</(?i:(?P=tag))>)|<link>"
)
# HTML's `link` is a void element, so with an end tag it is the markup of an interface string.
_LINK_END_TAG = "</link>"
_LENIENT_PATTERN = re.compile(rf"{_CONVERSION}|{_BRACED}|<(?P<tag>[^<>/=]{{1,60}})>")
_PREFILTER_PATTERN = r"%[-+.$0-9lz]*[sdifu@(]|\{[^{}]*\}|<[^<>/=]+>"
# In an ICU message, the braces of each branch hold text that is translated.
_BRANCH_PATTERN = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select)")
# While `noise` edits a text, noncharacters replace the opening delimiters of its placeholders.
_ESCAPES, _UNESCAPES = str.maketrans("<{", "\ufdd2\ufdd3"), str.maketrans("\ufdd2\ufdd3", "<{")


def find_placeholder_rows(texts: pa.LargeStringArray) -> IndexArray:
    """Return the rows that may have a placeholder."""
    return find_matching_rows(texts, b"%{<", _PREFILTER_PATTERN)


def find_pairs_with_placeholders(sides: list[pa.LargeStringArray]) -> IndexArray:
    """Return the rows in which either side may have a placeholder."""
    return np.union1d(*map(find_placeholder_rows, sides))


def remove_placeholders(text: str) -> str:
    """Replace each placeholder by a space."""
    return _LENIENT_PATTERN.sub(" ", text) if "%" in text or "{" in text or "<" in text else text


def escape_text(text: str) -> str:
    """Make the placeholders of `text` unrecognizable as markup."""
    text = _STRICT_PATTERN.sub(lambda match: match[0].translate(_ESCAPES), text)
    return text.replace(_LINK_END_TAG, _LINK_END_TAG.translate(_ESCAPES))


def escape_placeholders(texts: pa.LargeStringArray, rows: IndexArray) -> pa.LargeStringArray:
    """Apply `escape_text` to `rows`."""
    return _edit_rows(texts, rows, escape_text)


def unescape_placeholders(texts: pa.LargeStringArray, rows: IndexArray) -> pa.LargeStringArray:
    """Reverse `escape_placeholders`."""
    return _edit_rows(texts, rows, lambda text: text.translate(_UNESCAPES))


def find_missing_placeholders(text: str, other_text: str) -> list[str]:
    """Return the placeholders of `text` that `other_text` lacks.

    Those in angle brackets are compared by count, because their names are translated. Conversions
    such as `%s` are compared by type and count, and the others by name.
    """
    if _BRANCH_PATTERN.search(text) or _BRANCH_PATTERN.search(other_text):
        return []
    other_counts = Counter(map(_get_key, _LENIENT_PATTERN.finditer(other_text)))
    missing = []
    for match in _STRICT_PATTERN.finditer(text):
        key = _get_key(match)
        if not other_counts[key]:
            missing.append(match[0])
        elif not (match["name"] or match["key"]):  # a named one may be repeated on one side only
            other_counts[key] -= 1
    return missing


def _get_key(match: re.Match[str]) -> tuple[str | None, ...]:
    return match["key"], match["type"], match["name"]


def _edit_rows(
    texts: pa.LargeStringArray, rows: IndexArray, edit_text: Callable[[str], str]
) -> pa.LargeStringArray:
    originals = texts.take(rows).to_pylist()
    edited = list(map(edit_text, originals))
    return texts if edited == originals else replace_rows(texts, rows, to_large_string(edited))
