"""Escape user-supplied strings for Markdown, so that they render as plain text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

# The characters that can open a tag, link, cell, emphasis or formula. `_` inside a word cannot.
_MARKUP = re.compile(r"[&<>\[\]`*|\\~${}]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_WHITESPACE_OR_CONTROL = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+"
)


def escape_markdown(value: Any) -> str:
    """Return `value` as one escaped line, for a table cell or for use inside a line."""
    one_line = _WHITESPACE_OR_CONTROL.sub(" ", "" if value is None else str(value)).strip()
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"&#{ord(match[0])};"), one_line)


def format_table(titles: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a Markdown table with escaped cells, or an empty string if there are no `rows`."""
    cells = [
        [f"{value:,}" if type(value) is int else escape_markdown(value) for value in row]
        for row in rows
    ]
    lines = [titles, ["---"] * len(titles), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
