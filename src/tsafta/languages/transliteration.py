"""Convert a language to another of its scripts, or to its standard spelling.

The ICU transform rules in `spellings/<code>.toml` are applied to one lowercase word at a time.
"""

import re
import tomllib
import unicodedata
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import Any

from tsafta.errors import UsageError

STANDARD = "standard"
MAX_WORD_LENGTH = 100  # a longer token is an identifier, not a word
MAX_CACHED_TOKENS = 1 << 18

# Left unchanged: URLs, e-mail addresses, handles, masks, tags and entities. Each alternative can
# start only at a word boundary, which keeps the search linear.
VERBATIM = (
    r"(?<![\w+.-])(?i:[a-z][a-z0-9+.-]*+://|www\.)\S*"
    r"|(?<![\w.%+-])[\w.%+-]*+@\w[\w.-]*"
    r"|(?<![\w.-])(?:[\w-]++\.)+?(?:com|org|net|info|gov|edu|io|me|tv|ru|uz|kz|kg|tj|уз|рф)\b(?:/\S*)?"
    r"|</?[A-Za-z_]++/?>|&[A-Za-z]++;"
)
WORD = r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f]|['‘’`´′‛])*"


def transliterate(text: str, code: str, to_script: str) -> str:
    """Convert `text` to `to_script`. Words in that script or in a third one are unchanged.

    Raises:
        UsageError: The language `code` has no rules for `to_script`.
    """
    return load_spelling_rules(code, to_script).apply(text)


def list_scripts(code: str) -> list[str]:
    """Return the scripts to which the language `code` can be converted."""
    return [name for name in _load_sections(code) if name != STANDARD]


def has_standard_spelling(code: str) -> bool:
    """Return whether the language `code` has rules for its standard spelling."""
    return STANDARD in _load_sections(code)


def find_script(code: str, requested: str) -> str:
    """Return the ISO 15924 code of `requested`, a script code or an English script name.

    Raises:
        UsageError: The language `code` has no rules for that script.
    """
    import icu

    scripts = list_scripts(code)
    if not scripts:
        supported_codes = sorted(
            path.name.removesuffix(".toml") for path in _get_rules_directory().iterdir()
        )
        raise UsageError(
            f"There are no transliteration rules for {code}, only for: "
            f"{', '.join(supported_codes)}."
        )
    for script in scripts:
        name = icu.Script(icu.Script.getCode(script)[0]).getName()
        if requested.strip().casefold() in (script.casefold(), name.casefold()):
            return script
    raise UsageError(
        f"{code} cannot be written in {requested!r}. Choose from: {', '.join(scripts)}."
    )


class SpellingRules(dict[str, str]):
    """One section of a language's rules. The dict is a cache of converted tokens."""

    def __init__(self, rules: str, section: dict[str, Any]) -> None:
        import icu

        self._transliterator = icu.Transliterator.createFromRules("spelling", rules)
        self._word_pattern = re.compile(f"[{section['letters']}]{{1,{MAX_WORD_LENGTH}}}")
        parts = [VERBATIM, section.get("keep"), f"(?P<word>{section.get('word', WORD)})"]
        self._part_pattern = re.compile("|".join(filter(None, parts)))
        exceptions = section.get("words", {}).items()
        self.words = {word: converted for converted, words in exceptions for word in words.split()}

    def apply(self, text: str) -> str:
        """Convert every word of `text`."""
        return " ".join(map(self.__getitem__, text.split(" ")))

    def __missing__(self, token: str) -> str:
        converted = self._part_pattern.sub(self._convert_part, token)
        if len(self) >= MAX_CACHED_TOKENS:
            self.clear()
        if len(token) <= MAX_WORD_LENGTH:
            self[token] = converted
        return converted

    def _convert_part(self, part: re.Match[str]) -> str:
        if not part["word"] or len(part[0]) > 2 * MAX_WORD_LENGTH:
            return part[0]
        word = unicodedata.normalize("NFC", part[0])
        lowercase = word.lower()
        if not self._word_pattern.fullmatch(lowercase):
            return part[0]
        converted = (
            self.words.get(lowercase) or self._transliterator.transliterate(lowercase) or lowercase
        )
        return part[0] if converted == lowercase else self._restore_case(converted, word)

    def _restore_case(self, converted: str, word: str) -> str:
        """Copy the case of `word` to `converted`: Ш becomes "Sh", or "SH" next to a capital."""
        if word.islower():
            return converted
        if word.isupper() and not word.istitle():
            return converted.upper()
        letters, offset = list(converted), 0
        for is_uppercase, group in groupby(word, str.isupper):
            size = len(list(group))
            if is_uppercase:
                start = len(self._transliterator.transliterate(word[:offset].lower()))
                end = len(self._transliterator.transliterate(word[: offset + size].lower()))
                end = start + 1 if size == 1 else end
                letters[start:end] = map(str.upper, letters[start:end])
            offset += size
        return "".join(letters)


@cache
def load_spelling_rules(code: str, name: str) -> SpellingRules:
    """Load the rules of the language `code` for `name`, which is a script or `STANDARD`."""
    sections = _load_sections(code)
    section = sections[name if name == STANDARD else find_script(code, name)]
    rules = [sections[section["first"]]["rules"]] if "first" in section else []
    combined_rules = "\n:: Null ;\n".join([*rules, section["rules"]])
    return SpellingRules(combined_rules, section)


@cache
def _load_sections(code: str) -> dict[str, Any]:
    path = _get_rules_directory() / f"{code}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.is_file() else {}


def _get_rules_directory() -> Any:
    return files("tsafta.languages") / "spellings"
