"""Measurement of the markup, style rules and script code that a scraper left in a text."""

import re

import numpy as np
import pyarrow as pa

from tsafta.alignment.placeholders import escape_text
from tsafta.alignment.prefilter import find_matching_rows
from tsafta.native.dtypes import FloatArray

_PAGE_CODE_PATTERN = re.compile(
    r"</?[a-z!][^<>]{0,1000}+(?:>|$)|&#?\w{2,8};"  # tags and entities
    r"|\[/?(?:caption|url|img|embed|vc_\w+)[^\[\]]{0,500}+\]"  # shortcodes and BBCode
    r"|[\w.#-]{0,60}+ ?\{[^{}]{0,1000}?[:=;(][^{}]{0,1000}+\}+"  # CSS rules and code blocks
    r"|\b[a-z-]{2,30}+=(?:\"[^\"]{0,500}+\"|'[^']{0,500}+')>?"  # attributes
    r"|\b[a-z]++(?:-[a-z]++){1,3}: ?[^;:]{1,80}+;"  # CSS declarations
    r"|\b(?:var |function ?\(|window\.\w|document\.\w)[^;]{0,500}+;"  # JavaScript statements
)
_PREFILTER_PATTERN = r"[<{=]|&#?\w+;|\[/|-[a-z]+:"


def measure_page_code(texts: pa.LargeStringArray) -> FloatArray:
    """Return the fraction of each text's characters that are page code."""
    rows = find_matching_rows(texts, b"<{=;[", _PREFILTER_PATTERN)
    ratios = np.zeros(len(texts))
    ratios[rows] = [
        1 - len(_PAGE_CODE_PATTERN.sub("", text)) / len(text)
        for text in map(escape_text, texts.take(rows).to_pylist())
    ]
    return ratios
