"""The currencies that a text names, from `currencies.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files

_UNSPACED_START = "\u0e00"  # from Thai on, a name may touch other letters


@cache
def load_currency_names() -> dict[str, set[str]]:
    """Return the currencies that each symbol or word can name."""
    content = (files("tsafta.languages.numbers") / "currencies.toml").read_text("utf-8")
    currencies: dict[str, set[str]] = {}
    for currency, names in tomllib.loads(content).items():
        for name in names.split():
            currencies.setdefault(name, set()).add(currency)
    return currencies


def find_currencies(text: str) -> dict[str, set[str]]:
    """Return the currency names in `text`, as written, each with its possible currencies."""
    names = load_currency_names()
    return {
        name: names.get(name) or names.get(name.lower(), set())
        for name in _compile_pattern().findall(text)
    }


@cache
def build_prefilter_pattern() -> str:
    """Return an RE2 pattern that every text with a currency name matches."""
    letters, words, symbols = _build_alternatives()
    return rf"[{letters}][0-9]|(?:^|[^A-Za-z])(?i:{words})(?:$|[^A-Za-z])|{symbols}"


@cache
def _compile_pattern() -> re.Pattern[str]:
    letters, words, symbols = _build_alternatives()
    return re.compile(
        rf"(?<![^\W\d])(?:[{letters}](?=\d[\d,.mb]{{2}})|(?i:{words})(?![^\W\d]))|{symbols}"
    )


def _build_alternatives() -> tuple[str, str, str]:
    """Return the capital letters, the whole words, and the names that may touch a word."""
    names = sorted(load_currency_names(), key=len, reverse=True)
    words = [name for name in names if name[0].isalpha() and name < _UNSPACED_START]
    return (
        "".join(filter(str.isupper, words)),
        "|".join(word for word in words if not word.isupper()),
        "|".join(re.escape(name) for name in names if name not in words),
    )
