"""Classify a field by its name: a kind of personal data, a key, or a measurement."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from tsafta.pii.context_words import WordList, load_data_file, load_word_list
from tsafta.pii.identity import get_label_countries
from tsafta.pii.normalization import PiiKind

WORD_SEPARATOR = re.compile(r"[\s_./#:()\d-]+")
CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
# In a survey header, the text after one of these is a remark and not part of the name.
REMARK_START = re.compile(r"(?i)[(\[?؟,]|\s[-–]\s|[\s_](?:of|for|if|de|du)[\s_]")
MAX_NAME_LENGTH = 200

# These match a name in lower case, with one space between its words. They are model-written.
IP_NAME = re.compile(
    r"\b(?:ips?|ipv|ipaddr|ipaddress|remote addr|forwarded for)(?: (?:addr|address|addresses))?$"
)
KEY_NAME = re.compile(r"\b(?:ids?|id str|uid|uuid|guid|key|pk|hash|checksum|digest)$")
RECORD_REFERENCE_NAME = re.compile(
    r"(?:parent|root|(?:in )?reply to|duplicate of|previous|prev|next|quoted|retweeted)"
    r"(?: (?:post|comment|message|msg|status|tweet|doc|document|record))?(?: id(?: str)?)?"
)
MEASUREMENT_NAME = re.compile(
    r"\b(?:(?:page)?views|visits|visitors|clicks|impressions|sessions|downloads|installs|hits"
    r"|subscribers|subscriptions|followers|likes|shares|traffic|count|total|sum|avg|average|mean"
    r"|revenue|price|cost|amount|spend|population|bytes|size|duration|timestamp|time|date)\b"
    r"|^(?:n|num|number of) (?:mobile|contact|phones)|^(?:last|first|next) contact$"
)
# `download_phone_number` is a phone number, whatever its other words are.
EXPLICIT_NUMBER_NAME = re.compile(r" (?:number|no|nr|num|msisdn)$")
# The key of a row in another table, and not the number itself.
ENTITY_KEY_NAME = re.compile(r"\b(?:contact|cell) id$")


class Role(Enum):
    """Fields whose digits are not personal data unless their format proves it."""

    KEY = auto()
    MEASUREMENT = auto()


FieldClass = PiiKind | Role | None


@lru_cache(1 << 12)
def classify_field(name: str, enclosing: FieldClass = None) -> FieldClass:
    """Return what a field's name says about its values, given the class of its parent field."""
    if kind := infer_pii_kind(name, enclosing if isinstance(enclosing, PiiKind) else None):
        return kind
    normalized = _normalize_name(name)
    if normalized == "caller id":
        return PiiKind.PHONE
    if (
        KEY_NAME.search(normalized)
        or is_record_reference(name)
        or load_word_list("other").is_label(normalized)
    ):
        return Role.KEY
    return Role.MEASUREMENT if MEASUREMENT_NAME.search(normalized) else None


def is_record_reference(name: str) -> bool:
    """Return whether a field, such as `parent_id`, holds the id of another record."""
    return bool(RECORD_REFERENCE_NAME.fullmatch(_normalize_name(name)))


@lru_cache(1 << 12)
def infer_pii_kind(name: str, enclosing: PiiKind | None = None) -> PiiKind | None:
    """Return the kind of personal data that a field's name indicates, if any.

    Only the last words count: `home_phone_no` is a phone number, and `phone_price` is not.

    Args:
        enclosing: The kind of the parent field. Children such as `home` and `no` inherit it, but
            `price` does not.
    """
    name = name[-MAX_NAME_LENGTH:]
    normalized = _normalize_name(REMARK_START.split(name)[0])
    if MEASUREMENT_NAME.search(normalized) and not EXPLICIT_NUMBER_NAME.search(normalized):
        return None
    if ENTITY_KEY_NAME.search(normalized):
        return None
    if IP_NAME.search(normalized) or IP_NAME.search(_normalize_name(name)):
        return PiiKind.IP
    endings, lists_by_kind = _load_name_lists()
    for part in (name, REMARK_START.split(name)[0]):
        for spaced in (CAMEL_CASE_BOUNDARY.sub(" ", part), part):  # `homePhone`, but `WhatsApp`
            spaced = WORD_SEPARATOR.sub(" ", spaced)
            for form in (spaced, endings.strip_suffix(spaced) or ""):
                if kind := next(
                    (kind for kind, word_list in lists_by_kind.items() if word_list.is_label(form)),
                    None,
                ):
                    return kind
    name = WORD_SEPARATOR.sub(" ", CAMEL_CASE_BOUNDARY.sub(" ", name))
    return enclosing if endings.is_label(name) or load_word_list("number").is_label(name) else None


def _normalize_name(name: str) -> str:
    return (
        WORD_SEPARATOR.sub(" ", CAMEL_CASE_BOUNDARY.sub(" ", name[-MAX_NAME_LENGTH:]))
        .strip()
        .lower()
    )


@cache
def _load_name_lists() -> tuple[WordList, dict[PiiKind, WordList]]:
    """Return the suffixes that a field name may have, and the names of each kind."""
    lists = load_data_file("words")
    identity_labels = [label for label in get_label_countries() if label not in lists["not_fields"]]
    return WordList(lists["field_endings"]), {
        PiiKind.ID: WordList(identity_labels + lists["identity_fields"]),
        PiiKind.PHONE: WordList(lists["phone"] + lists["phone_fields"]),
    }
