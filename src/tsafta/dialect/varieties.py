"""The data of each dialect: a TOML file in `data/`, named after its language code."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.dialect.forms import fold_words
from tsafta.errors import UsageError
from tsafta.languages.profile import find_profile
from tsafta.native.dtypes import BoolArray, FloatArray, IndexArray

# A pattern also matches some words of the standard language, so its vote is lower than 1.
PATTERN_VOTE = 0.5
CONJUNCTION = "و"  # Arabic writes "and" as a prefix


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a variety's file."""


class Markers(Section, frozen=True):
    """Words and regular expressions that indicate the variety.

    The keys of `shared` and `shared_patterns` list the other varieties that also use them.
    """

    words: str = ""
    shared: dict[str, str] = {}
    patterns: dict[str, str] = {}
    shared_patterns: dict[str, dict[str, str]] = {}


class Spelling(Section, frozen=True):
    """How to match the spellings of a word across scripts."""

    script: str = ""  # of the lexicon's headwords; `spellings/` has the transliteration rules
    # Pairs of a pattern and its replacement, for distinctions that another script does not make.
    mergers: list[tuple[str, str]] = msgspec.field(default_factory=list, name="alike")
    vowels: str = ""  # letters that a spelling may omit
    pronunciation: str = ""  # ICU transform rules, from a word in any script to IPA


class Variety(Section, frozen=True):
    """The content of one file. A list of words is a string, separated by whitespace."""

    url_hints: tuple[str, ...] = ()
    label_hints: tuple[str, ...] = ()
    sites: dict[str, str] = {}  # well-known domains, by kind of site
    markers: Markers = Markers()
    loans: dict[str, str] = {}  # words, by source language
    regions: dict[str, str] = {}  # words, by the region that they indicate
    spelling: Spelling = Spelling()


def load_variety(code: str) -> Variety:
    """Return the data of a dialect, which is empty if it has no file."""
    return _load_varieties().get(code, Variety())


def get_variety_label(name: str) -> str:
    """Return a model's label for a variety: its language code, or else its normalized name."""
    try:
        return find_profile(name).code
    except UsageError:
        return " ".join(name.casefold().split())


def is_known_variety(code: str) -> bool:
    """Return whether `code` has a file in `data/`."""
    return code in _load_varieties()


@lru_cache(64)
def expand_word_forms(word_list: str) -> pa.LargeStringArray:
    """Return the forms of the words in a list, and of the non-ASCII ones with `CONJUNCTION`."""
    words = word_list.split()
    prefixed_words = [CONJUNCTION + word for word in words if not word.isascii()]
    return fold_words(to_large_string(words + prefixed_words))


def get_marker_forms() -> pa.LargeStringArray:
    """Return the distinct forms of the marker words of all varieties."""
    return _build_marker_index()[0]


def is_listed(forms: pa.LargeStringArray, listed_forms: pa.LargeStringArray) -> BoolArray:
    """Return a mask of the non-empty `forms` that occur in `listed_forms`."""
    return np.asarray(pc.and_(pc.is_in(forms, listed_forms), pc.not_equal(forms, "")))


def compute_marker_votes(forms: pa.LargeStringArray, labels: Sequence[str]) -> FloatArray:
    """Return [form, label]: 1 for a marker word, `PATTERN_VOTE` for a pattern match, or 0."""
    votes = np.zeros((len(forms), len(labels)), np.float32)
    patterns = _build_marker_patterns()
    # One pass with the union of the patterns leaves few candidates for the individual ones.
    rows = _find_matches(forms, "|".join(pattern for pattern, _ in patterns))
    candidates = forms.take(rows)
    for pattern, codes in patterns if len(rows) else ():
        columns = [column for column, label in enumerate(labels) if label in codes]
        votes[rows[_find_matches(candidates, pattern), None], columns] = PATTERN_VOTE

    marker_forms, masks = _build_marker_index()
    indices = pc.index_in(forms, marker_forms)
    empty_mask = np.zeros(len(marker_forms), bool)
    marker_votes = np.column_stack([masks.get(label, empty_mask) for label in labels])
    votes[np.asarray(indices.is_valid())] = marker_votes[indices.drop_null().to_numpy()]
    return votes


def _find_matches(forms: pa.LargeStringArray, pattern: str) -> IndexArray:
    return np.flatnonzero(pc.match_substring_regex(forms, f"^{CONJUNCTION}?(?:{pattern})$"))


@cache
def _build_marker_patterns() -> list[tuple[str, list[str]]]:
    """Return each pattern, without its whitespace, and the codes of the varieties that use it."""
    patterns = []
    for code, variety in _load_varieties().items():
        groups = {"": variety.markers.patterns, **variety.markers.shared_patterns}
        for other_codes, group in groups.items():
            if group:
                pattern = "".join("|".join(group.values()).split())
                patterns.append((pattern, [code, *other_codes.split()]))
    return patterns


@cache
def _build_marker_index() -> tuple[pa.LargeStringArray, dict[str, BoolArray]]:
    """Return all marker forms and, by variety, a mask of those that it uses."""
    chunks_by_code = defaultdict(list)
    for code, variety in _load_varieties().items():
        exclusive_words = " ".join([variety.markers.words, *variety.regions.values()])
        for other_codes, words in {"": exclusive_words, **variety.markers.shared}.items():
            for sharing_code in [code, *other_codes.split()]:
                chunks_by_code[sharing_code].append(expand_word_forms(words))
    forms_by_code = {code: pa.concat_arrays(chunks) for code, chunks in chunks_by_code.items()}
    all_forms = pc.unique(pa.concat_arrays(list(forms_by_code.values())))
    return all_forms, {code: is_listed(all_forms, forms) for code, forms in forms_by_code.items()}


@cache
def _load_varieties() -> dict[str, Variety]:
    paths = sorted((files("tsafta.dialect") / "data").iterdir(), key=str)
    return {
        path.name.removesuffix(".toml"): msgspec.convert(
            tomllib.loads(path.read_text("utf-8")), Variety
        )
        for path in paths
    }
