"""The per-language labels of links, and their normal form for comparison."""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Literal

LabelKind = Literal["edit", "teaser", "email"]

# Combining marks are neither, so tone marks and Arabic vowel signs do not affect a comparison.
NON_ALPHANUMERIC = re.compile(r"[\W_ʻʼ]+")


@cache
def load_labels(kind: LabelKind) -> tuple[str, ...]:
    """Return the labels of `kind` in all languages, as they are spelled."""
    text = (files("tsafta.quality") / "data/link_labels.toml").read_text("utf-8")
    return tuple(label for entry in tomllib.loads(text).values() for label in entry.get(kind, ()))


def is_label(text: str, kind: LabelKind) -> bool:
    """Return whether `text` is a label of `kind`, ignoring case, marks, spaces and punctuation."""
    return normalize_label(text) in _load_normalized_labels(kind)


def normalize_label(text: str) -> str:
    """Return the lowercase base letters and digits of `text`."""
    return NON_ALPHANUMERIC.sub("", unicodedata.normalize("NFD", text.casefold()))


@cache
def _load_normalized_labels(kind: LabelKind) -> frozenset[str]:
    return frozenset(map(normalize_label, load_labels(kind)))
