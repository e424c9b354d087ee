"""The edits of the `noise` step, applied to a column in order."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial

import icu
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import Array
from tsafta.text.markup_spans import measure_markup_density, strip_column
from tsafta.text.residue import strip_residue_column
from tsafta.text.snippets import EditResult, edit_rows, get_row_bounds, replace_snippets
from tsafta.text.syntax_hints import find_syntax_hints
from tsafta.text.whitespace import UNSPACED, Edit, normalize_column

# Escaped markup, such as "&lt;p&gt;", appears only after the outer layer is decoded.
MAX_MARKUP_DEPTH = 8

_URL_CHARACTER = r"[A-Za-z0-9._~:/?#@!$&*+,;=%|'-]"
# A URL path may contain words of any script. In a script without spaces, they are taken to belong
# to the sentence.
_WORD_IN_PATH = rf"(?<=[/=_#-])(?!{UNSPACED}|[\u3040-\u9fff])\w++"
_URL = (
    r"(?:(?:https?|ftp)://|(?<![A-Za-z0-9@.])www\.(?=\w))"
    rf"(?:{_URL_CHARACTER}|\([\w%,.-]*+\)|{_WORD_IN_PATH})+(?<![.,;:!?'])"
)
URL = re.compile(rf" ?(?:\({_URL}\)|<{_URL}>|{_URL})", re.I)


def remove_noise(
    texts: pa.LargeStringArray,
    optional_edits: Sequence[Edit] = (),
    depth: int = MAX_MARKUP_DEPTH,
    hints: Array | None = None,
    keeps_markup: bool = False,
) -> EditResult:
    """Normalize whitespace and strip markup, repeatedly, until the texts no longer change.

    Args:
        texts: The column to edit.
        optional_edits: Any of `Edit.URL`, `Edit.EMOJI` and `Edit.NEWLINES`.
        depth: The maximum number of markup layers to strip.
        hints: The result of `find_syntax_hints(texts)`, if the caller has it.
        keeps_markup: Whether tags, entities and wikitext stay.
    """
    hints = find_syntax_hints(texts) if hints is None else hints
    texts, residue_edits = strip_residue_column(texts, hints, keeps_markup)
    texts, edits = normalize_column(texts)
    # Whitespace that a removal leaves is not recorded as a separate edit.
    edits[residue_edits > 0] &= ~np.uint16(Edit.WHITESPACE)
    edits |= residue_edits
    needs_optional_edit = np.zeros(len(texts), bool)
    for edit in optional_edits:
        needs_optional_edit |= np.asarray(
            pc.match_substring_regex(texts, _build_optional_editor(edit)[0]).fill_null(False)
        )
    rows = np.flatnonzero(needs_optional_edit | (measure_markup_density(texts) > 0))
    if not len(rows) or not depth:
        return EditResult(texts, edits)
    candidates = texts.take(rows)
    stripped = candidates if keeps_markup else strip_column(candidates)
    had_markup = np.asarray(pc.not_equal(stripped, candidates))
    # Optional edits run after all markup is stripped, so that a URL is not removed from within a
    # tag.
    markup_free_rows = np.flatnonzero(needs_optional_edit[rows] & ~had_markup)
    stripped, new_edits = edit_rows(
        stripped, markup_free_rows, partial(_apply_optional_edits, optional_edits)
    )
    new_edits[had_markup] = Edit.MARKUP
    changed_rows = np.flatnonzero(new_edits)
    rows = rows[changed_rows]
    cleaned, nested_edits = remove_noise(
        stripped.take(changed_rows), optional_edits, depth - 1, keeps_markup=keeps_markup
    )
    edits[rows] |= new_edits[changed_rows] | nested_edits & ~np.uint16(Edit.WHITESPACE)
    return EditResult(replace_snippets(texts, get_row_bounds(texts, rows), cleaned), edits)


def _apply_optional_edits(optional_edits: Sequence[Edit], text: str) -> tuple[str, int]:
    edits = 0
    for edit in optional_edits:
        if (stripped := _build_optional_editor(edit)[1](text)) != text:
            text, edits = stripped, edits | edit
    return text, edits


@cache
def _build_optional_editor(edit: Edit) -> tuple[str, Callable[[str], str]]:
    """Return an RE2 pattern that selects the texts for `edit`, and a function that applies it."""
    if edit == Edit.NEWLINES:
        return "\n", lambda text: text.replace("\n", " ")
    if edit == Edit.URL:
        return r"(?i)://|www\.", lambda text: URL.sub(_get_replacement, text)
    pictographs = icu.UnicodeSet("[[:Extended_Pictographic:][:Emoji_Modifier:][:RI:]-[©®™‼⁉]]")
    pictograph = "[" + "".join(f"{first}-{last}" for first, last in pictographs.ranges()) + "]"
    emoji = re.compile(
        rf" ?(?:(?:{pictograph}|[0-9#*]\ufe0f?\u20e3)[\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)+"
    )
    return f"{pictograph}|\u20e3", lambda text: emoji.sub(_get_replacement, text)


def _get_replacement(match: re.Match[str]) -> str:
    """Return the replacement for a removed `match`: a space if two words would be joined."""
    next_character = match.string[match.end() : match.end() + 1]
    needs_space = match[0].startswith(" ") and next_character not in ".,;:!?)،؟"
    return " " if needs_space or next_character.isalnum() else ""
