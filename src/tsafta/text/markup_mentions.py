"""Distinguish a turn that discusses or quotes markup from one that is formatted with it."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import IndexArray
from tsafta.text.json_documents import is_json_document
from tsafta.text.markup import HTML_REPLACEMENTS, TAG
from tsafta.text.masks import MASK_PATTERN
from tsafta.text.protected_spans import SPAN

# An RE2 pattern for the texts with markup, and for those that start like JSON.
LITERAL_PREFILTER = r"<[A-Za-z/!?]|&[#A-Za-z]|\{[{%]|\[\[|\[/|^\s*[\[{]"
# A placeholder or statement of a template, a nested list in an assignment or call, the start of a
# source file, or the name of a markup language.
SOURCE_CODE = re.compile(
    r"\{\{[-#/ ]*+[\w.$]++(?: *+\| *+\w++)*+ *+-?\}\}|\{%|(?:(?<!=)= ?|\w\()\[\["
    r"|(?i:<!doctype|<\?(?:xml|php)|(?<![\w./])(?:x?html5?|xml|bbcode|wikitext)(?![\w>]))"
)
# These format the text around them. Other elements occur in prose only as quoted source code.
INLINE_TAGS = frozenset(
    ["b", "i", "u", "s", "em", "strong", "span", "font", "sub", "sup", "small", "mark", "code", "a"]
)
# Formatted text, unlike the source of a page or a program, rarely has these.
SOURCE_TAGS = frozenset(
    ["html", "head", "form", "input", "button", "select", "textarea", "template"]
)
VOID_TAGS = frozenset(("br", "hr", "img", "wbr"))
# A word and a space, or an opening quote or bracket.
MENTION_CONTEXT = re.compile(r"""(?:[^\s.!?።؟>] |["'“‘(])\Z""")


def find_literal_rows(texts: pa.LargeStringArray) -> IndexArray:
    """Return the rows that are JSON documents or mention markup."""
    rows = np.flatnonzero(pc.match_substring_regex(texts, LITERAL_PREFILTER))
    candidates = texts.take(rows).to_pylist()
    return rows[np.array([is_json_document(t) or mentions_markup(t) for t in candidates], bool)]


def mentions_markup(text: str) -> bool:
    """Return whether the markup of `text`, outside protected spans, is part of its content."""
    text = MASK_PATTERN.sub("mask", re.sub(SPAN, "span", text)).strip()
    if SOURCE_CODE.search(text):
        return True
    tags = list(TAG.finditer(text))
    names = [tag["name"].lower() for tag in tags]
    if not SOURCE_TAGS.isdisjoint(names) or text.startswith(("<script", "<style")):
        return True
    if tags and tags[0].start() == 0 and tags[-1].end() == len(text) and len(tags) > 1:
        return not HTML_REPLACEMENTS.keys() >= set(names)
    counts = Counter((name, bool(tag["closing"])) for name, tag in zip(names, tags, strict=True))
    return any(
        _is_mention(tag, name, counts[name, True] == counts[name, False])
        for name, tag in zip(names, tags, strict=True)
    )


def _is_mention(tag: re.Match[str], name: str, is_paired: bool) -> bool:
    text, start, end = tag.string, tag.start(), tag.end()
    next_character = tag["newline"] or text[end : end + 1]
    is_separate = not next_character.isalnum() and next_character != "<"
    if is_separate and MENTION_CONTEXT.search(text, max(0, start - 2), start):
        return not (is_paired and tag["closing"])
    if name in VOID_TAGS:
        return start == 0 and next_character == " "
    return name not in INLINE_TAGS or (not is_paired and start == 0)
