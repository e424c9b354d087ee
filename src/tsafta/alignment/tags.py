"""Hashtags, handles and URLs, together called tags. A translation must preserve them."""

import re
import unicodedata

# A hashtag ends where the script changes: Thai has no space after it, and Amharic adds suffixes.
_LATIN_CHARACTER = r"\w(?<![^\x00-\u036f\u1e00-\u1eff])|[\u0300-\u036f]"
_OTHER_CHARACTER = r"[^\s!-/:-@\[-^`{-~“”‘’«»…،؛؟፡-፨\U0001f000-\U0001faff\u2600-\u27bf\ufe0f]"
_MENTION_PATTERN = re.compile(
    rf"(?<![A-Za-z0-9&#/])#(?!\d+(?:m|bn)?\b)(?:(?:{_LATIN_CHARACTER})++|{_OTHER_CHARACTER}++)"
    r"|(?<![A-Za-z0-9_.])@[A-Za-z_0-9]++"
)
_URL_PATTERN = re.compile(
    r"(?<![a-z0-9@._-])(?P<prefix>(?:https?://)?(?:www\.)?)"
    r"(?P<host>(?:[a-z0-9-]++\.)+(?:[a-z]{2,}+|(?<=\d\.)\d++))(?P<path>(?::\d++)?/[!#-;=?-~]*+)?",
    re.IGNORECASE,
)
_INDICATOR_PATTERN = re.compile(r"[#@]|\.\w")
_SIGIL_PATTERN = re.compile(r"(#|@(?![\w-]++\.\w)) ?")
_EMAIL_PATTERN = re.compile(r"(?<![\w.+-])[\w.+-]++@[\w-]++\.[\w.-]++", re.ASCII)
_INLINE_PATTERN = re.compile(r"\w \x00 (?!https?:|www\.|pic\.)[a-z]")
_TRAILING_PUNCTUATION = "/.,;:!?)]'"


def find_missing_tags(text: str, other_text: str) -> list[str]:
    """Return the tags of `text` that are not in `other_text`."""
    if not text:
        return []
    # Tolerate a space that was inserted after `#` or `@`, or deleted before it.
    other_mentions = _MENTION_PATTERN.findall(_SIGIL_PATTERN.sub(r" \1", other_text))
    other_keys = set(map(_normalize_mention, other_mentions))
    other_keys.update(map(_normalize_url, _URL_PATTERN.finditer(other_text)))
    mentions = _MENTION_PATTERN.findall(text)
    return [mention for mention in mentions if _normalize_mention(mention) not in other_keys] + [
        match[0].rstrip(_TRAILING_PUNCTUATION)
        for match in _URL_PATTERN.finditer(text)
        if _is_url(match) and _normalize_url(match) not in other_keys
    ]


def drop_translated_hashtags(
    tags: list[str], text: str, other_tags: list[str], other_text: str
) -> list[str]:
    """Filter `tags`, which only `text` has, given the `other_tags` that only `other_text` has.

    A hashtag is translated if the other side has another in its place, or has it as plain words,
    or if it is a word in the middle of a sentence.
    """
    replacement_count = sum(tag.startswith("#") for tag in other_tags)
    remaining = []
    for tag in tags:
        if not tag.startswith("#"):
            remaining.append(tag)
        elif replacement_count:
            replacement_count -= 1
        elif not (
            _to_letters(tag) in _to_letters(other_text)
            or _INLINE_PATTERN.search(text.replace(tag, "\0"))
        ):
            remaining.append(tag)
    return remaining


def remove_tags(text: str) -> str:
    """Remove tags and e-mail addresses, whose digits must not be compared as numbers."""
    if "/" in text or "#" in text or "@" in text or "www." in text:
        words = text.split()
        return " ".join([_strip_word(w) if _INDICATOR_PATTERN.search(w) else w for w in words])
    return text


def extract_candidate_words(text: str) -> str:
    """Return only the words that can contain a tag, as a prefilter for the slow patterns."""
    words, end = [], 0
    for indicator in _INDICATOR_PATTERN.finditer(text):
        if indicator.start() >= end:
            start = max(text.rfind(" ", end, indicator.start()) + 1, end)
            next_space = text.find(" ", indicator.end() + 1)
            end = next_space if next_space >= 0 else len(text)
            words.append(text[start:end])
    return " ".join(words)


def _to_letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _strip_word(word: str) -> str:
    word = _EMAIL_PATTERN.sub(" ", word)
    word = _URL_PATTERN.sub(lambda match: " " if _is_url(match) else match[0], word)
    return _MENTION_PATTERN.sub(" ", word)


def _is_url(match: re.Match[str]) -> bool:
    """Reject a bare host, which may be a name or two sentences without a space between them."""
    return bool(match["prefix"] or (match["path"] and match["host"].islower()))


def _normalize_mention(mention: str) -> str:
    return unicodedata.normalize("NFC", mention.casefold())


def _normalize_url(match: re.Match[str]) -> str:
    return (match["host"].lower() + (match["path"] or "")).rstrip(_TRAILING_PUNCTUATION)
