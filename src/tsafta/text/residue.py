"""Remove the residue of wikitext, shortcodes, subtitle codes, workbook escapes and ANSI codes."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.native.dtypes import Array
from tsafta.text.snippets import EditResult, edit_rows
from tsafta.text.syntax_hints import RESIDUE_HINT
from tsafta.text.whitespace import Edit

# Without its escape character, a code is recognized only in a text that has a reset code.
ANSI_CODE = re.compile(r"\x1b(?:\[[0-9;?]{0,40}[A-Za-z]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\(B)")
BARE_COLOUR_CODE = re.compile(r"\[(?:[0-9]{1,3};){0,10}[0-9]{1,3}m(?!\])")
# Office Open XML writes a control character as _xHHHH_.
WORKBOOK_ESCAPE = re.compile(r"_x000[Dd]_(?=\r?\n)|_x(00[01][0-9A-Fa-f])_")
ASS_OVERRIDE = re.compile(
    r"\{(?:\\(?:an?[0-9]{1,2}|[ibus][01]|[1-4]?(?:c|a|alpha)&H[0-9A-Fa-f]{2,8}&?|fn[\w ]{1,40}|r"
    r"|(?:pos|move|fade?|org|i?clip)\([-0-9., ]{1,60}\)"
    r"|(?:fs|fsp|fsc[xy]|fr[xyz]?|bord|shad|blur|be|[kK][fo]?|q)-?[0-9.]{1,6})){1,20}\}"
)
CAPTION_TIME = re.compile(r"<(?:[0-9]{2}:)?[0-9]{2}:[0-9]{2}\.[0-9]{3}>")
CAPTION_CLASS = re.compile(r"</?c(?:\.[\w.-]{1,60})?>")

# A shortcode has a closing tag, a page builder's prefix, or a quoted attribute.
SHORTCODE = re.compile(
    r"\[(?P<closing>/?)(?P<name>[a-z][a-z0-9_-]{1,40}+)"
    r"(?P<attributes>(?: ++[\w-]++=(?:[\"”“][^\"”“″\[\]]*+[\"”“″]|'[^'\[\]]*+'|[^\s\[\]]++))*+)"
    r" *+/?\](?!\()"
)
BUILDER_PREFIX = re.compile(r"(?:vc|et_pb|fusion|av|su|mk|cs|ux|wpb|td_block|tdc)_")
STANDALONE_SHORTCODES = {"gallery", "video", "audio", "playlist", "embed", "contact-form-7"}

# A link starts with a letter, unlike `[[1, 2]]`, `[[ -f x ]]` and `x[["a"]]`.
WIKI_LINK = re.compile(r"\[\[(?P<target>[^\W\d_][^\[\]|\n]*+)(?:\|(?P<label>[^\[\]]*+))?\]\]")
# Conclusive alone: a link with a label, or a template with a named parameter, unlike the
# placeholders `{{name}}` and `{{name|upper}}`.
WIKITEXT_EVIDENCE = re.compile(
    r"\[\[[^\W\d_][^\[\]|\n]*+\|[^\[\]]*+\]\]|\{\{[^\W\d][\w -]{0,60}+\s*+\|\s*+[\w -]{1,40}+="
)
SEPARATE_LINK = re.compile(rf"(?<![A-Za-z0-9\]]){WIKI_LINK.pattern}")
TEMPLATE = re.compile(r"\{\{[^{}]*+\}\}")
REFERENCE = re.compile(r"<ref\b[^<>/]*+>(?:[^<]++|<(?!/?ref\b))*+</ref>")
EXTERNAL_LINK = re.compile(r"\[https?://[^\s\[\]]++ ([^\[\]\n]++)\]")
HEADING = re.compile(r"^(={2,6}+) *+([^=\n]++)\1[ \r]*+$", re.MULTILINE)
EMPHASIS = re.compile(r"'''''|'''|(?<!')''(?!')|__[A-Z]{3,20}__")
MEDIA_FILE = re.compile(r":.*\.(?:jpe?g|png|svg|gif|tiff?|webp|webm|og[gv]|pdf) *$", re.IGNORECASE)
NAMESPACE = re.compile(r"[^\s:]++:\S")
CATEGORY = re.compile("(?:category|rukuni|jamii|turkum|ẹ̀ka|تصنيف|መደብ|หมวดหมู่):", re.IGNORECASE)
MAX_NESTING_DEPTH = 6

# An RE2 pattern that every text with residue matches.
RESIDUE_PREFILTER = (
    r"\x1b|\[0?0m|_x00[01]|\{\\|[0-9]\.[0-9]{3}>|\[\[|\{\{|\[/[a-z]|\[[a-z][a-z0-9_-]+ +[\w-]+="
)


def strip_residue_column(
    texts: pa.LargeStringArray, hints: Array, keeps_markup: bool = False
) -> EditResult:
    """Apply `strip_residue` to a column. `hints` is the result of `find_syntax_hints(texts)`."""
    rows = np.flatnonzero(hints & RESIDUE_HINT)
    if len(rows):
        rows = rows[np.asarray(pc.match_substring_regex(texts.take(rows), RESIDUE_PREFILTER))]
    return edit_rows(texts, rows, strip_control_codes if keeps_markup else strip_residue)


def strip_control_codes(text: str) -> tuple[str, int]:
    """Like `strip_residue`, but only for ANSI codes and workbook escapes."""
    decoded = _strip_control_codes(text)
    return decoded, Edit.CONTROL_CHARACTERS * (decoded != text)


def strip_residue(text: str) -> tuple[str, int]:
    """Return `text` without residue, and the bit mask of its `Edit`s."""
    decoded = _strip_control_codes(text)
    stripped = _strip_shortcodes(_strip_wikitext(_strip_subtitle_codes(decoded)))
    return stripped, Edit.CONTROL_CHARACTERS * (decoded != text) | Edit.MARKUP * (
        stripped != decoded
    )


def _strip_control_codes(text: str) -> str:
    text = ANSI_CODE.sub("", text)
    if "[0m" in text or "[00m" in text:
        text = BARE_COLOUR_CODE.sub("", text)
    return WORKBOOK_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)


def _strip_subtitle_codes(text: str) -> str:
    text, override_count = ASS_OVERRIDE.subn("", text)
    if override_count:
        text = text.replace("\\N", "\n")
    text, time_count = CAPTION_TIME.subn("", text)
    return CAPTION_CLASS.sub("", text) if time_count else text


def _strip_shortcodes(text: str) -> str:
    closed_names = {code["name"] for code in SHORTCODE.finditer(text) if code["closing"]}
    return SHORTCODE.sub(partial(_replace_shortcode, closed_names), text)


def _replace_shortcode(closed_names: set[str], code: re.Match[str]) -> str:
    """BBCode has no `_` in its names, and `strip_markup` knows which of its tags break a line."""
    name = code["name"]
    is_shortcode = (
        BUILDER_PREFIX.match(name)
        or ("_" in name and name in closed_names)
        or (name in STANDALONE_SHORTCODES and (code["attributes"] or name in closed_names))
        or ("_" in name and code["attributes"])
    )
    return " " if is_shortcode else code[0]


def _strip_wikitext(text: str) -> str:
    if "[[" not in text and "{{" not in text:
        return text
    indicator_count = len(SEPARATE_LINK.findall(text)) + ("'''" in text or "<ref" in text)
    if indicator_count < 2 and not WIKITEXT_EVIDENCE.search(text):
        return text
    text = REFERENCE.sub("", text)
    for _ in range(MAX_NESTING_DEPTH):
        previous, text = text, WIKI_LINK.sub(_replace_link, TEMPLATE.sub("", text))
        if text == previous:
            break
    return EMPHASIS.sub("", HEADING.sub(r"\2", EXTERNAL_LINK.sub(r"\1", text)))


def _replace_link(link: re.Match[str]) -> str:
    target, label = link["target"], link["label"]
    if MEDIA_FILE.search(target[-300:]) or CATEGORY.match(target):
        return ""
    return label or ("" if NAMESPACE.match(target) else target)
