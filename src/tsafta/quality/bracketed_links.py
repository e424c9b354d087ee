"""Delete the bracketed remains of links: wiki edit links, "[Read more]" and email placeholders."""

import re
from functools import lru_cache
from typing import get_args

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.quality.link_labels import LabelKind, is_label, normalize_label

EDIT_LINK, TEASER, EMAIL_PLACEHOLDER = "edit_link", "teaser", "email_placeholder"

# No digits, which excludes citations such as "[12]".
BRACKETS_PATTERN = r"\[([^\[\]\n0-9]{3,160})\]"
ENCODED_BRACKETS = re.compile(BRACKETS_PATTERN.encode())
# A Markdown link, "[label](url)", is the user's markup.
BRACKETS = re.compile(rf" ?(?<!\[){BRACKETS_PATTERN}(?!\()")
LABEL_PAIR = re.compile(r"([^|]{3,30}) \| ([^|]+ [^|]+)")
OPERATORS = re.compile(r"[<>=+*/\\_(){}:;,.\"]|(?:^| )-")
STEM_LENGTH = 4


def find_bracket_rows(texts: pa.LargeStringArray) -> set[int]:
    """Return the rows in which `remove_bracketed_links` may find something."""
    data, offsets = get_buffers(texts)
    starts = np.flatnonzero(data[offsets[0] : offsets[-1]] == ord("[")) + offsets[0]
    buffer = data.data
    link_starts = [
        start
        for start in starts.tolist()
        if (match := ENCODED_BRACKETS.match(buffer, start)) and _may_be_link(match[1])
    ]
    return set((np.searchsorted(offsets, link_starts, "right") - 1).tolist())


@lru_cache(maxsize=4096)
def _may_be_link(content: bytes) -> bool:
    label = content.decode()
    return "|" in label or any(is_label(label, kind) for kind in get_args(LabelKind))


def remove_bracketed_links(text: str) -> tuple[str, set[str]]:
    """Return `text` without its bracketed links, and their edit codes. It never becomes empty."""
    codes: set[str] = set()

    def replace_match(match: re.Match[str]) -> str:
        if (code := _classify_brackets(match)) is None:
            return match[0]
        codes.add(code)
        before, after = match.string[: match.start()][-1:], match.string[match.end() :][:1]
        return " " * (bool(before) and after.isalnum())

    lines = []
    for line in text.split("\n"):
        edited_line = BRACKETS.sub(replace_match, line) if "[" in line else line
        if edited_line == line:
            lines.append(line)
        elif edited_line.strip():
            lines.append(edited_line if line[0].isspace() else edited_line.lstrip())
    edited_text = "\n".join(lines).strip("\n")
    return (edited_text, codes) if codes and edited_text else (text, set())


def _classify_brackets(match: re.Match[str]) -> str | None:
    content, line = match[1], match.string
    if is_label(content, "email"):
        return EMAIL_PLACEHOLDER
    if is_label(content, "teaser"):
        return TEASER
    if OPERATORS.search(content):
        return None
    is_attached = match.start() > 0 and match[0][0] == "["
    is_line_end = match.end() == len(line)
    labels = content.split("|")
    if len(labels) == 1:
        return EDIT_LINK if (is_attached or is_line_end) and is_label(content, "edit") else None
    if not (pair := LABEL_PAIR.fullmatch(content.strip())):
        return None
    # In an unlisted language, the second label repeats the verb, or the link ends a heading.
    has_same_verb = normalize_label(pair[1])[:STEM_LENGTH] in normalize_label(pair[2])
    is_listed = any(is_label(label, "edit") for label in labels)
    return EDIT_LINK if is_listed or is_attached + is_line_end + has_same_verb >= 2 else None
