"""`languages`: list and search the built-in languages, with their evidence and accuracy."""

import csv
import unicodedata
from contextlib import suppress
from typing import NamedTuple

from tsafta.errors import UsageError
from tsafta.langid import get_language_code
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model
from tsafta.langid.relatives import get_confusion_rates
from tsafta.languages.codes import get_english_name
from tsafta.languages.profile import find_profile, load_built_in_profiles

ACCURACY_PATH = BUILT_IN_MODEL_PATH.with_name("accuracy.tsv")


class LanguageSupport(NamedTuple):
    """One line of `tsafta languages`. The field names are the keys of `--json`."""

    label: str
    name: str
    f1: float | None  # of `identify` on held-out sentences, or None if it was not measured
    rows: int  # the number of those sentences
    profile: bool  # whether the language has a built-in profile
    evidence: str  # the kinds of training text, the largest first
    thin: bool  # whether it was trained on little general text, or on none
    relatives: list[str]  # the codes of the languages that it is confused with


def languages(query: str | None = None) -> list[LanguageSupport]:
    """Return the labels of the built-in model, in alphabetical order.

    Args:
        query: Return only the language that `--lang` resolves this to, and the languages whose
            label or name contains it. Case and diacritics are ignored.
    """
    with ACCURACY_PATH.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    profile_names = {code: profile["name"] for code, profile in load_built_in_profiles().items()}
    thin_labels = Model(BUILT_IN_MODEL_PATH).thin_labels
    supported = []
    for row in rows:
        label, code = row["label"], get_language_code(row["label"])
        rates = get_confusion_rates([code])
        supported.append(
            LanguageSupport(
                label=label,
                name=profile_names.get(code) or get_english_name(code),
                f1=float(row["f1"]) if row["f1"] else None,
                rows=int(row["rows"]),
                profile=code in profile_names,
                evidence=row["evidence"],
                thin=label in thin_labels,
                relatives=sorted(rates, key=rates.__getitem__, reverse=True),
            )
        )
    return _search_languages(supported, query) if query else supported


def _search_languages(supported: list[LanguageSupport], query: str) -> list[LanguageSupport]:
    resolved_label = None
    with suppress(UsageError):
        resolved_label = find_profile(query).label
    key = _fold_name(query)
    return [
        language
        for language in supported
        if resolved_label in (language.label, get_language_code(language.label))
        or key in _fold_name(f"{language.label} {language.name}")
    ]


def _fold_name(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip().casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
