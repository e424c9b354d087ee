"""Parse licence names, URLs and SPDX expressions, and look up what each licence allows."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

import msgspec

Permission = Literal["yes", "unknown", "no"]
STRICTNESS: tuple[Permission, ...] = ("yes", "unknown", "no")
UNKNOWN = "unknown"  # the family of every licence that is not recognized
MAX_NAME_LENGTH = 300  # a longer string is a licence text or a remark

# Regex substitutions that normalize a lower-case name, applied in order.
NAME_REWRITES = (
    (r"/(deed|legalcode)\b.*|[?#].*|\.(html?|txt|php|json|md)\b|\.en\b", ""),
    (r"https?://|www\.|(opensource|spdx|gnu)\.org|choosealicense\.com", " "),
    (r"\.org\b", " "),
    (r"(?<=[1-4])[-_]0\b", ".0"),
    (r"(?<!\d)\.|\.(?!\d)|[^\w.]|_", " "),
    (r"\bcc ?0\b(?!\.)", "cc0 "),
    (r"(?<=[a-z])(?<!\bcc)v?(?=\d)", " "),
    (r" +", " "),
    (r"\bor (at your option )?(any )?(later|newer|higher)\b", ""),
    (r"\b4 clause\b", "fourclause"),
    (r"creative ?commons", "cc"),
    (r"open ?data ?commons", "odc"),
    (r"publicdomain", "public domain"),
    (r"non ?commercial", "nc"),
    (r"share ?alike", "sa"),
    (r"no ?deriv\w*( works)?", "nd"),
    (r"\b(cc)?(by)(nc)?(sa|nd)?\b", r"\1 \2 \3 \4"),
)
STOP_WORD = re.compile(
    r"licen[cs](e[sd]?|ing)|the|under|a|version|v|only|gnu|software|agreement|dedication|mark"
    r"|international|intl|universal|unported|generic"
)
VERSION = re.compile(r"\d+(\.\d+)*")
OR_LATER = "-or-later"  # suffix of `Licence.version`, as in SPDX ids
OR_LATER_PATTERN = re.compile(r"\b(later|newer|higher)\b|\d\+")
CC_ELEMENTS = ("nc", "sa", "nd")
ALL_RIGHTS_RESERVED = re.compile(r"all rights reserved|^(©|\(c\)|copyright)\W*\d{4}")


class Licence(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry of `licences.toml`, which documents the attributes."""

    family: str = ""  # the SPDX id without its version
    version: str = ""
    train: Permission | None = None  # None derives it from `commercial`
    commercial: Permission = "yes"
    redistribute: Permission = "yes"
    conditions: tuple[str, ...] = ()
    share_alike: bool = False
    collection: bool = False
    spellings: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The SPDX id, or a name such as `public domain`."""
        return f"{self.family}-{self.version}" if self.version else self.family

    @property
    def strictness(self) -> tuple[int, ...]:
        """A sort key: the most permissive licence is first."""
        permissions = (self.may_train, self.redistribute, self.commercial)
        return (*map(STRICTNESS.index, permissions), self.share_alike, len(self.conditions))

    @property
    def may_train(self) -> Permission:
        """Whether training is allowed, at least for research."""
        return self.train or ("unknown" if self.commercial == "unknown" else "yes")

    def list_forbidden_purposes(self, purposes: tuple[str, ...]) -> list[str]:
        """Return the `purposes` (`commercial`, `redistribute`) that are not explicitly allowed."""
        return [purpose for purpose in purposes if getattr(self, purpose) != "yes"]


class LicenceTable(msgspec.Struct):
    """The contents of `licences.toml`."""

    conditions: dict[str, str]
    licences: dict[str, Licence]
    versions: dict[str, tuple[str, ...]]
    relicensing: dict[str, frozenset[str]]
    incompatible: dict[str, frozenset[str]]


@cache
def load_licence_table() -> LicenceTable:
    """Parse `licences.toml`."""
    text = (files(__package__) / "licences.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), LicenceTable)


def get_licence(family: str, version: str = "") -> Licence:
    """Return the licence of `family`, a key of the licence table, in `version`."""
    return msgspec.structs.replace(
        load_licence_table().licences[family], family=family, version=version
    )


@lru_cache(1 << 12)
def parse_licences(text: str, purposes: tuple[str, ...] = ()) -> tuple[Licence, ...]:
    """Return all licences that apply according to `text`: a name, a URL or an SPDX expression.

    Args:
        purposes: Of `OR` alternatives, the most permissive one that allows these is selected.

    Returns:
        At least one licence. A part of `text` that is not recognized has the family `UNKNOWN`.
    """
    if len(text) > MAX_NAME_LENGTH or not text.strip():
        return (get_licence(UNKNOWN),)
    if licence := identify_licence(text):
        return (licence,)
    from license_expression import ExpressionError, Licensing

    expression = re.sub(r"[,;&]|\s[/+]\s", " AND ", text)
    try:
        return _resolve_expression(Licensing().parse(expression), purposes)
    except (ExpressionError, IndexError, AssertionError):  # raised on malformed input
        return (get_licence(UNKNOWN),)


def identify_licence(text: str) -> Licence | None:
    """Identify a single licence. Every word must match, so "CC BY, except the news" gives None."""
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    if ALL_RIGHTS_RESERVED.search(text):
        return get_licence("all rights reserved")
    name, bracket, remark = text.partition(" (")
    if bracket and remark.endswith(")"):  # a name followed by its abbreviation or URL
        name_licence, remark_licence = identify_licence(name), identify_licence(remark[:-1])
        if name_licence and remark_licence and name_licence.family == remark_licence.family:
            return max(name_licence, remark_licence, key=lambda licence: len(licence.version))
    words, version = _tokenize_name(text)
    family = _build_spelling_index().get(words) or _identify_creative_commons(words, version)
    if (
        OR_LATER_PATTERN.search(text)
        and version in load_licence_table().versions.get(family or "", ())[:-1]
    ):
        version += OR_LATER
    return get_licence(family, "" if " " in family else version) if family else None


def _tokenize_name(text: str) -> tuple[tuple[str, ...], str]:
    """Return the distinct normalized words of a licence name, and its version."""
    for pattern, replacement in NAME_REWRITES:
        text = re.sub(pattern, replacement, text)
    words = [word for word in text.split() if not STOP_WORD.fullmatch(word)]
    versions = [word for word in words if VERSION.fullmatch(word) and word != "0"]
    version = "" if not versions or "clause" in words else versions[0]
    if version.isdigit():
        version += ".0"
    version = version if re.fullmatch(r"[1-4]\.\d", version) else ""
    return tuple(dict.fromkeys(word for word in words if word not in versions)), version


@cache
def _build_spelling_index() -> dict[tuple[str, ...], str]:
    return {
        _tokenize_name(spelling.casefold())[0]: family
        for family, licence in load_licence_table().licences.items()
        for spelling in (family, *licence.spellings)
    }


def _identify_creative_commons(words: tuple[str, ...], version: str) -> str | None:
    """Return the family of a CC name. Elements have any order, and ports ("3.0 DE") are ignored."""
    elements = {"by" if word == "attribution" else word for word in words}
    if "" < version < "4" and re.fullmatch(r"(?!by|nc|sa|nd)[a-z]{2}|igo", " ".join(words[-1:])):
        elements.discard(words[-1])
    has_elements = ("cc" in elements or "by" in elements) and elements - {"cc"}
    if not has_elements or not elements <= {"cc", "by", *CC_ELEMENTS}:
        return None
    family = "-".join(["CC-BY", *(part.upper() for part in CC_ELEMENTS if part in elements)])
    return family if family in load_licence_table().licences else None


def _resolve_expression(expression: Any, purposes: tuple[str, ...]) -> tuple[Licence, ...]:
    """Evaluate a `license_expression` tree: the union for `AND`, the best operand for `OR`."""
    if hasattr(
        expression, "exception_symbol"
    ):  # `WITH`: an exception grants rights, a clause may not
        grants_more = "exception" in expression.exception_symbol.key.casefold()
        return (
            _resolve_expression(expression.license_symbol, purposes)
            if grants_more
            else parse_licences("")
        )
    if expression.isliteral:
        return (identify_licence(expression.key) or get_licence(UNKNOWN),)
    operands = [_resolve_expression(operand, purposes) for operand in expression.args]
    if expression.operator.strip() == "AND":
        return tuple(dict.fromkeys(licence for operand in operands for licence in operand))
    return min(
        operands,
        key=lambda operand: max(
            (bool(licence.list_forbidden_purposes(purposes)), licence.strictness)
            for licence in operand
        ),
    )
