"""The side-by-side diff of an edited text: first by lines, then by tokens."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count
from os.path import commonprefix
from typing import NamedTuple

from tsafta.report.excerpts import (
    CONTEXT_LENGTH,
    CONTROL_CHARACTERS,
    ELLIPSIS,
    ZERO_WIDTH_CHARACTERS,
    Excerpt,
    Segment,
    build_excerpt,
    detect_direction,
    find_word_start,
    split_segments,
)
from tsafta.report.sampling.highlights import Passage

# `SequenceMatcher` takes quadratic time, so its inputs are limited.
MAX_LINES = 300
MAX_CHANGE_LENGTH = 300  # in characters
MAX_LOOKAHEAD_LINES = 30  # in the search for the old version of an edited line
MIN_LINE_SIMILARITY = 0.5  # the trigram Jaccard similarity above which two lines are aligned
HUNK_KIND_BY_EDIT = {
    "boilerplate": "deletion",
    "foreign_lines": "deletion",
    "whitespace": "whitespace",
}

# A tag, an entity, a word, or any single character.
_TOKEN_PATTERN = re.compile(
    rf"<[^<>\n]{{1,80}}>|&#?\w+;|[^\s<&{CONTROL_CHARACTERS}{ZERO_WIDTH_CHARACTERS}]{{1,200}}|[\s\S]"
)
_VISIBLE_WHITESPACE = str.maketrans({" ": "·", "\n": "↵\n", "\t": "→", "\xa0": "°", "\r": "␍"})


class Hunk(NamedTuple):
    """Consecutive lines that changed.

    Attributes:
        new_text: Empty if the lines were deleted.
        previous_line: For a deletion, the old and the new version of the line before it.
        next_line: The same for the line after it.
    """

    old_text: str
    new_text: str
    previous_line: tuple[str, ...] = ()
    next_line: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        if not self.new_text:
            return "deletion"
        return "whitespace" if self.old_text.split() == self.new_text.split() else "replacement"


def diff_passages(
    old: Passage, new: Passage, max_hunks: int, edit_code: str | None = None
) -> list[tuple[Excerpt, Excerpt]]:
    """Return the first differences between two versions of a text.

    Args:
        old: The text as it was read.
        new: The text after all edits.
        max_hunks: The maximum number of differences.
        edit_code: Prefer the kind of hunk that this edit causes. With None, prefer hunks that
            change more than whitespace.

    Returns:
        The old and the new excerpt of each difference.
    """
    if old.text == new.text:
        return []
    old_lines, new_lines = (
        [line for line in passage.text.split("\n") if line.strip()] for passage in (old, new)
    )
    is_truncated = new.is_end_truncated or max(len(old_lines), len(new_lines)) > MAX_LINES
    hunks = list(_iter_hunks(old_lines[:MAX_LINES], new_lines[:MAX_LINES], is_truncated))
    preferred_kinds = ["deletion", "replacement"]
    if edit_code:
        preferred_kinds = [HUNK_KIND_BY_EDIT.get(edit_code, "replacement")]
    hunks = [hunk for hunk in hunks if hunk.kind in preferred_kinds] or hunks
    return [
        _diff_tokens(hunk.old_text, hunk.new_text) if hunk.new_text else _render_deletion(hunk)
        for hunk in hunks[:max_hunks] or [Hunk(old.text, new.text)]
    ]


def _iter_hunks(old_lines: list[str], new_lines: list[str], is_truncated: bool) -> Iterator[Hunk]:
    alignment = list(_align_lines(old_lines, new_lines))
    # After the last aligned line, truncated texts may differ only in where they were truncated.
    if not is_truncated:
        alignment.append((len(old_lines), len(new_lines)))
    old_start = new_start = 0
    for old_index, new_index in alignment:
        unaligned_text = "\n".join(old_lines[old_start:old_index])
        # Both are empty at the end of the texts.
        old_line = old_lines[old_index : old_index + 1]
        new_line = new_lines[new_index : new_index + 1]
        if new_start < new_index:
            yield Hunk(unaligned_text, "\n".join(new_lines[new_start:new_index]))
        elif old_start < old_index:
            previous_line = (
                (old_lines[old_start - 1], new_lines[new_start - 1]) if new_start else ()
            )
            yield Hunk(unaligned_text, "", previous_line, (*old_line, *new_line))
        if old_line != new_line:
            yield Hunk(old_line[0], new_line[0])
        old_start, new_start = old_index + 1, new_index + 1


def _align_lines(old_lines: list[str], new_lines: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the old and the new index of each line that is unchanged or edited."""
    matcher = SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if operation == "equal":
            yield from zip(range(old_start, old_end), count(new_start))
        elif operation == "replace":
            indices = _match_edited_lines(
                old_lines[old_start:old_end], new_lines[new_start:new_end]
            )
            yield from zip((old_start + index for index in indices), count(new_start))


def _match_edited_lines(old_lines: list[str], new_lines: list[str]) -> list[int]:
    """Return the old index of each new line, or an empty list if lines were joined or split."""
    old_trigrams = list(map(_extract_trigrams, old_lines))
    old_indices: list[int] = []
    for line in new_lines:
        trigrams, start = _extract_trigrams(line), old_indices[-1] + 1 if old_indices else 0
        similarities = [
            len(trigrams & old_trigrams[index]) / len(trigrams | old_trigrams[index])
            if len(line) <= len(old_lines[index])
            else 0
            for index in range(start, min(start + MAX_LOOKAHEAD_LINES, len(old_lines)))
        ]
        if max(similarities, default=0) <= MIN_LINE_SIMILARITY:
            return []
        old_indices.append(start + similarities.index(max(similarities)))
    return old_indices


def _extract_trigrams(line: str) -> set[str]:
    """Return the character trigrams of both ends of a line, with whitespace normalized."""
    ends = " ".join(f"{line[:MAX_CHANGE_LENGTH]} {line[-MAX_CHANGE_LENGTH:]}".split())
    return {ends[offset : offset + 3] for offset in range(len(ends))}


def _render_deletion(hunk: Hunk) -> tuple[Excerpt, Excerpt]:
    """Show deleted lines next to a neighbor. A token diff would align them with the next line."""
    deleted = list(split_segments(hunk.old_text[:MAX_CHANGE_LENGTH], "del"))
    if len(hunk.old_text) > MAX_CHANGE_LENGTH:
        deleted.append(ELLIPSIS)
    if hunk.previous_line:
        old_segments, new_segments = map(_render_line_end, hunk.previous_line)
        old_segments += [Segment("\n"), *deleted]
    else:
        old_segments, new_segments = (
            build_excerpt(Passage(line), CONTEXT_LENGTH).segments
            for line in hunk.next_line or ("", "")
        )
        old_segments = [*deleted, Segment("\n"), *old_segments]
    direction = detect_direction((hunk.previous_line or hunk.next_line or (hunk.old_text,))[-1])
    return Excerpt(old_segments, direction), Excerpt(new_segments, direction)


def _render_line_end(line: str) -> list[Segment]:
    start = find_word_start(line, max(len(line) - CONTEXT_LENGTH, 0), len(line))
    return [ELLIPSIS] * (start > 0) + list(split_segments(line[start:]))


def _diff_tokens(old_text: str, new_text: str) -> tuple[Excerpt, Excerpt]:
    """Diff a window that starts shortly before the first differing character."""
    prefix_length = len(commonprefix([old_text, new_text]))  # noqa: RUF071
    start = find_word_start(old_text, max(prefix_length - CONTEXT_LENGTH, 0), prefix_length)
    end = prefix_length + MAX_CHANGE_LENGTH
    old_tokens = _TOKEN_PATTERN.findall(old_text[start:end])
    new_tokens = _TOKEN_PATTERN.findall(new_text[start:end])
    opcodes = SequenceMatcher(str.isspace, old_tokens, new_tokens, autojunk=False).get_opcodes()
    is_change = [opcode[0] != "equal" for opcode in opcodes]
    # A last change may be an artifact of the window's end. Drop it, unless it is the only one.
    if max(len(old_text), len(new_text)) > end and any(is_change[:-1]) and is_change[-1]:
        opcodes.pop()
    old_blocks = [(name, "".join(old_tokens[low:high])) for name, low, high, _, _ in opcodes]
    new_blocks = [(name, "".join(new_tokens[low:high])) for name, _, _, low, high in opcodes]
    return (
        _render_blocks(old_blocks, "del", old_text, start),
        _render_blocks(new_blocks, "ins", new_text, start),
    )


def _render_blocks(blocks: Sequence[tuple[str, str]], tag: str, text: str, start: int) -> Excerpt:
    """Render one version's (operation, text) blocks, which begin at offset `start` of `text`."""
    segments, end = [ELLIPSIS] * (start > 0), start
    for index, (operation, block) in enumerate(blocks):
        if operation == "equal" and index == len(blocks) - 1 and len(block) > CONTEXT_LENGTH:
            block = block[: find_word_start(block, CONTEXT_LENGTH, len(block))].rstrip()
        end += len(block)
        if operation == "equal":
            segments += split_segments(block)
        else:
            visible_text = block if block.strip() else block.translate(_VISIBLE_WHITESPACE)
            segments += split_segments(visible_text, tag)
    return Excerpt(segments + [ELLIPSIS] * (end < len(text)), detect_direction(text[start:]))
