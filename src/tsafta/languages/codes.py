"""Language codes and names, from ISO 639, and each language's script and countries, from CLDR."""

import re
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from tsafta.errors import UsageError, suggest_choice
from tsafta.text.characters import load_character_table

# ISO 15924 codes that no character has as its script property, and their components.
COMPOUND_SCRIPTS = {
    "Hans": ("Hani",),
    "Hant": ("Hani",),
    "Jpan": ("Hani", "Hira", "Kana"),
    "Kore": ("Hang", "Hani"),
}
# Languages whose label in FineWeb-2 or the built-in identifier differs from CLDR's choice.
PREFERRED_CODES = {
    "ajp": "ajp",  # retired from ISO 639, but still a label
    "bal": "bal",
    "cmn": "zho",
    "zho": "zho",
    "ekk": "est",
    "est": "est",
    "gug": "grn",
    "grn": "grn",
    "fil": "tgl",
    "hmn": "hmn",
    "nor": "nob",
    "ful": "fuv",
    "que": "quy",
    "pus": "pbt",
    "kon": "kon",
    "kng": "kon",
    "san": "san",
    "srd": "srd",
    "swa": "swh",  # CLDR also maps `swc` to `sw`
    "hbs": "hbs",  # CLDR maps it and Montenegrin to `sr`
    "sh": "hbs",
}
# Labels of FineWeb-2 and GlotLID that ISO 639-3 has retired, or that name a language group.
NON_ISO_NAMES = {
    "daf": "Dan",
    "eml": "Emiliano-Romagnolo",
    "kzj": "Coastal Kadazan",
    "nah": "Nahuatl",
    "oto": "Otomi",
    "tpw": "Tupí",
}
# Words that users type for a mode, a placeholder or a file format. Most are also ISO 639 codes.
RESERVED_WORDS = frozenset((
    "all", "any", "auto", "detect", "mix", "mixed", "multi", "both", "and", "etc", "raw", "def",
    "default", "yes", "not", "non", "none", "nil", "null", "na", "unk", "unknown", "lan", "lng",
    "lid", "src", "tgt", "trg", "txt", "csv", "tsv", "xml",
))  # fmt: skip
# Model-written: usual names that neither ISO 639 nor CLDR lists, most with their own class prefix.
OTHER_NAMES = {
    "luganda": "lug", "sesotho": "sot", "setswana": "tsn", "isizulu": "zul", "isixhosa": "xho",
    "siswati": "ssw", "tshivenda": "ven", "xitsonga": "tso", "kikongo": "kon", "kirundi": "run",
    "chishona": "sna", "tshiluba": "lua", "naija": "pcm", "moore": "mos", "jula": "dyu",
    "farsi": "pes", "sorani": "ckb", "kurmanji": "kmr", "myanmar": "mya", "mandarin": "zho",
    "cambodian": "khm", "laotian": "lao", "slovene": "slv",
}  # fmt: skip
SPECIAL_CODES = ("und", "mul", "mis", "zxx")
# A country is listed for a language that is official there or has this percentage of speakers.
MIN_SPEAKER_PERCENT = 5
# Written by `scripts/build_names.py`. Loading all of ISO 639 takes 0.1 s and 20 MB per process.
EXCERPT = Path(__file__).parent / "data/names.tsv"


def split_script(language: str) -> tuple[str, str | None]:
    """Split a tag such as `uzn_Latn`, `uz-latn` or `uz-UZ` into language and script (or None).

    Raises:
        UsageError: The script is unknown.
    """
    tag = re.fullmatch(r"([a-z]{2,3})([-_][a-z]{4})?([-_][a-z]{2})?", language.strip(), re.I)
    if not tag or not tag[2]:
        return tag[1] if tag else language.strip(), None
    script = tag[2][1:].title()
    known_scripts = [*load_character_table().script_names, *COMPOUND_SCRIPTS]
    if script not in known_scripts:
        hint = (
            suggest_choice(script, known_scripts)
            if get_close_matches(script, known_scripts)
            else ""
        )
        raise UsageError(f"Unknown script {script!r} in {language!r}. {hint}".strip())
    return tag[1], script


def find_code(name: str) -> str | None:
    """Return the FineWeb-2 code for an ISO 639 code or an English name; None if unknown."""
    for code, (short_code, _) in _load_excerpt().items():
        if name.casefold() in (code, short_code):
            return code
    return OTHER_NAMES.get(name.casefold()) or _find_in_iso(name)


def check_unambiguous(name: str, code: str) -> None:
    """Raise `UsageError` if `name` is both a code and a name: `ga` is Irish, Ga is Ghanaian."""
    from babel.core import get_global
    from iso639 import Lang, is_language

    named_code = Lang(name=name).pt3 if is_language(name, "name") else code
    # Ignore a language that is too small for CLDR's population data, such as En or Zul.
    if named_code != code and any(
        named_code in languages for languages in get_global("territory_languages").values()
    ):
        raise UsageError(
            f"{name!r} is the name of one language and the code of {get_english_name(code)}. "
            f"Write {named_code} for {name}, or {code} for {get_english_name(code)}."
        )


def check_not_reserved(name: str) -> None:
    """Raise `UsageError` if `name` is in `RESERVED_WORDS`, such as `all`, the code of Allar."""
    if name.casefold() not in RESERVED_WORDS:
        return
    message = (
        f"Language {name!r} is not accepted: name each language, such as hau or hau,eng. "
        "`tsafta identify` lists the languages in a file."
    )
    if code := find_code(name):
        script = next(iter(get_profile_defaults(code)["scripts"]), "Latn")
        message += f" If you mean the language {get_english_name(code)}, write {code}_{script}."
    raise UsageError(message)


def list_macrolanguage_members(code: str) -> list[str]:
    """Return the ISO 639-3 macrolanguage that `code` is or belongs to, and all its members."""
    from iso639 import is_language

    if not is_language(code, "pt3"):
        return []
    macrolanguage = _get_iso_language(code).macro() or _get_iso_language(code)
    return [macrolanguage.pt3, *(member.pt3 for member in macrolanguage.individuals())]


def _find_in_iso(name: str) -> str | None:
    if name.casefold() in NON_ISO_NAMES:
        return name.casefold()
    code = _to_iso_639_3(name.casefold()) or _build_name_index().get(name.casefold())
    if preferred := PREFERRED_CODES.get(code or name.casefold()):
        return preferred
    if code is None or code in NON_ISO_NAMES:
        return code
    # A macrolanguage such as `uz` stands for the member that CLDR gives its code to.
    language = _get_iso_language(code)
    members = [member.pt3 for member in language.individuals()]
    return next(
        (member for member in members if _to_cldr_code(member) == _to_cldr_code(code)), code
    )


def build_suggestion(name: str, preferred_names: list[str]) -> str:
    """Return the advice for an unknown language `name`, with the closest known name."""
    names = [choice.casefold() for choice in preferred_names]
    nearest = get_close_matches(name.casefold(), names, n=1)
    known = (known.casefold() for _, known in _load_excerpt().values())
    nearest = nearest or [candidate for candidate in known if name.casefold() in candidate.split()]
    if not nearest and len(name) > 3:  # every short string is close to some code
        nearest = get_close_matches(name.casefold(), [*OTHER_NAMES, *_build_name_index()], 1, 0.8)
    guess = f"Did you mean {nearest[0].title()}? " if nearest else ""
    return f"{guess}Give a label (hau_Latn), an ISO 639 code (ha, hau) or an English name."


def get_english_name(code: str) -> str:
    """Return the name of a language, or `code` if ISO 639 does not list it."""
    return (_load_excerpt().get(code) or lookup_code(code))[1]


def get_shortest_code(code: str) -> str | None:
    """Return the two-letter code if there is one, else `code`; None if not in ISO 639."""
    return (_load_excerpt().get(code) or lookup_code(code))[0]


def lookup_code(code: str) -> tuple[str | None, str]:
    """Return the shortest code and the English name from the full ISO 639 table."""
    from iso639 import is_language

    if not is_language(code, "pt3"):
        return None, NON_ISO_NAMES.get(code, code)
    return _get_iso_language(code).pt1 or code, re.sub(r" \(.*\)", "", _get_iso_language(code).name)


def get_profile_defaults(code: str) -> dict[str, Any]:
    """Return the profile values of a language that has no profile file."""
    from babel.core import get_global

    short_code = _to_cldr_code(code)
    _, *likely_subtags = get_global("likely_subtags").get(short_code, short_code).split("_")
    scripts, countries = likely_subtags[:1], likely_subtags[1:]
    for country, languages in sorted(get_global("territory_languages").items()):
        for tag, usage in languages.items():
            language, _, script = tag.partition("_")
            if language == short_code and (
                usage["official_status"] or usage["population_percent"] >= MIN_SPEAKER_PERCENT
            ):
                countries.append(country)
                scripts += [script] if len(script) == 4 else []
    return {
        "code": code,
        "name": get_english_name(code),
        "scripts": list(dict.fromkeys(scripts)),
        "countries": [country for country in dict.fromkeys(countries) if country.isalpha()],
    }


@cache
def _load_excerpt() -> dict[str, tuple[str | None, str]]:
    rows = (line.split("\t") for line in EXCERPT.read_text("utf-8").splitlines())
    return {code: (short_code or None, name) for code, short_code, name in rows}


def _get_iso_language(code: str) -> Any:
    from iso639 import Lang

    return Lang(pt3=code)


def _to_iso_639_3(code: str) -> str | None:
    """Convert any ISO 639 code, without building the slower index of names."""
    from iso639 import Lang, is_language

    if code in SPECIAL_CODES or not is_language(code, ("pt1", "pt2b", "pt3")):
        return None
    return Lang(code).pt3 or None


def _to_cldr_code(code: str) -> str:
    from babel.core import get_global

    return get_global("language_aliases").get(code, code).split("_")[0]


@cache
def _build_name_index() -> dict[str, str]:
    """Map every code and English name to an ISO 639-3 code. Codes take precedence."""
    from babel import Locale
    from iso639 import iter_langs

    languages = [language for language in iter_langs() if language.pt3]
    by_code = {
        code: language.pt3
        for language in languages
        for code in (language.pt1, language.pt2b, language.pt3)
        if code and language.pt3 not in SPECIAL_CODES
    }
    by_name = {
        re.sub(r" \(.*\)", "", name).casefold(): language.pt3
        for language in languages
        for name in (*language.other_names(), language.name)
    }
    by_name |= {language.name.casefold(): language.pt3 for language in languages}
    cldr_names = Locale("en").languages.items()
    by_name |= {name.casefold(): by_code[code] for code, name in cldr_names if code in by_code}
    return {name.casefold(): code for code, name in NON_ISO_NAMES.items()} | by_name | by_code
