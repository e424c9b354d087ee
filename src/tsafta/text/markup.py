"""Strip HTML tags, BBCode and entities from text that is mostly prose.

An HTML parser would read "a<b and c>d" as a tag and drop everything after an unclosed comment. This
module removes only unambiguous markup. No pattern scans past the next opening delimiter of its own
kind, so the time is linear in the length of the text.
"""

import html
import re
from functools import partial
from html.entities import html5

from tsafta.text.exponents import convert_exponents
from tsafta.text.masks import MASK_PATTERN

# Placeholders for the breaks that block tags produce, until adjacent breaks are merged.
LINE_BREAK, PARAGRAPH_BREAK = "\x00", "\x01"
_HTML_TAG_NAMES = {
    PARAGRAPH_BREAK: "p h1 h2 h3 h4 h5 h6 blockquote pre hr title article section",
    LINE_BREAK: """address aside body caption center dd details dialog div dl dt fieldset figcaption
        figure footer form head header hgroup html legend li main menu nav ol option summary table
        tbody tfoot thead tr ul references gallery poem""",
    "\n": "br",
    " ": """td th img input button select textarea iframe embed object param video audio source
        track picture svg canvas map area col colgroup script style noscript marquee ref""",
    "": """a abbr acronym b base bdi bdo big cite code del dfn em font i ins kbd label link mark
        meta nobr q rp rt ruby s samp small span strike strong sub sup time tt u var wbr nowiki
        noinclude includeonly onlyinclude""",
}
_BBCODE_TAG_NAMES = {
    LINE_BREAK: "quote center list caption",
    " ": "img youtube",
    "": "b i u s url email color size font left right rtl ltr align",
}
HTML_REPLACEMENTS = {
    name: replacement for replacement, names in _HTML_TAG_NAMES.items() for name in names.split()
}
BBCODE_REPLACEMENTS = {
    name: replacement for replacement, names in _BBCODE_TAG_NAMES.items() for name in names.split()
}
# A longer uppercase name without attributes (<ADDRESS>, <TIME>) is more likely a mask than a tag.
MAX_UPPERCASE_TAG_LENGTH = 3
BOOLEAN_ATTRIBUTE = re.compile(
    "allowfullscreen|async|autoplay|checked|controls|defer|disabled|download|hidden|itemscope"
    "|loop|multiple|muted|noshade|nowrap|open|readonly|required|selected|data-.*",
    re.I,
)

NAME = r"[A-Za-z][A-Za-z0-9]*+(?:[:_-][A-Za-z0-9]++){0,8}"
QUOTED = r"""(?:"[^"<]*+"|'[^'<]*+'|\\"[^"<]*+"|[“”][^“”″<]*+[“”″])"""
# The group is atomic because Python before 3.11.5 mismatches possessive groups.
ATTRIBUTE = re.compile(rf"(?>[\s;,]*+([\w:@.-]++)(?:\s*+=\s*+(?:({QUOTED})|([^\s<>]*+)))?)")
TAG = re.compile(
    rf"<(?P<closing>/?)(?P<name>{NAME})(?=[\s/>])(?P<attributes>{ATTRIBUTE.pattern}{{0,100}})"
    r"\s*+(?P<empty>/?)>(?P<newline>\n?)"
)
UNCLOSED_TAG = re.compile(
    rf"""<({NAME})(?:\s++[\w-]++=(?:{QUOTED}|["'][^\s<>"']*+)){{1,100}}"""
    r"""(?:\s*+/?>|[^>\n]{0,200}["']/?>)?"""  # the rest of a tag with nested quotes
)
CLOSING_TAG = re.compile(rf"</({NAME})\s*+>")
CLOSING_BBCODE = re.compile(r"\[/([A-Za-z]++)\]")
# (pattern, replacement if closed, replacement if unclosed). Group 2 is the closing delimiter.
ENCLOSURES = [
    (re.compile(pattern, re.I | re.S), if_closed, if_unclosed)
    for pattern, if_closed, if_unclosed in [
        (r"<script(?=[\s>])(.*?)(?:(</script\s*+>)|(?=<script[\s>])|\Z)", " ", r"\g<0>"),
        (r"<style(?=[\s>])(.*?)(?:(</style\s*+>)|(?=<style[\s>])|\Z)", " ", r"\g<0>"),
        (r"<!\[CDATA\[(.*?)(?:(\]\]>)|(?=<!\[CDATA\[)|\Z)", r"\1", r"\1"),
        (r"<!--(.*?)(?:(-->)|(?=<!--)|\Z)", "", r"\1"),
    ]
]
DECLARATION = re.compile(r"<(?:!doctype|\?xml|!\[(?:end)?if)\b[^<>]{0,300}>", re.I)
RARE_OPENING = re.compile("<[!?s]", re.I)  # of an enclosure, a declaration or an exponent
BBCODE_TAG = re.compile(r"\[/?([A-Za-z]++)(?:(?:=| [a-z]++=)[^\[\]\n]*+)?\]")
BREAKS = re.compile(
    rf"[\n{LINE_BREAK}{PARAGRAPH_BREAK}](?:[ \n{LINE_BREAK}{PARAGRAPH_BREAK}]++|(?<!\n))"
)
# The semicolon is required, or a link's "&copy=2" would become "©=2".
ENTITY = re.compile(
    r"&(?:amp;)*(?:(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});|(nbsp|quot)(?![=a-z]))"
)
SURROGATE_PAIR = re.compile(r"&#(5[56][0-9]{3});&#(5[67][0-9]{3});")


def strip_markup(text: str) -> str:
    """Remove one layer of markup from `text`, which must contain no control characters."""
    if "<" in text:
        closed_names = {name.lower() for name in CLOSING_TAG.findall(text)}
        if RARE_OPENING.search(text):
            for pattern, if_closed, if_unclosed in ENCLOSURES:
                text = pattern.sub(partial(_replace_enclosure, if_closed, if_unclosed), text)
            text = DECLARATION.sub("", text)
            text = convert_exponents(text)
        text = TAG.sub(lambda tag: _replace_html_tag(tag, closed_names), text)
        text = UNCLOSED_TAG.sub(lambda tag: HTML_REPLACEMENTS.get(tag[1].lower(), tag[0]), text)
    if "[/" in text:
        closed_names = {name.lower() for name in CLOSING_BBCODE.findall(text)}
        text = BBCODE_TAG.sub(lambda tag: _replace_bbcode_tag(tag, closed_names), text)
    if LINE_BREAK in text or PARAGRAPH_BREAK in text:
        text = BREAKS.sub(_merge_breaks, text)
    if "&" in text:
        text = ENTITY.sub(_decode_entity, SURROGATE_PAIR.sub(_decode_surrogate_pair, text))
    return text


def _replace_enclosure(if_closed: str, if_unclosed: str, enclosure: re.Match[str]) -> str:
    return enclosure.expand(if_closed if enclosure[2] else if_unclosed)


def _replace_html_tag(tag: re.Match[str], closed_names: set[str]) -> str:
    if not _is_markup(tag, closed_names):
        return tag[0]
    name = tag["name"].lower()
    return "\n" if name == "br" else HTML_REPLACEMENTS.get(name, " ") + tag["newline"]


def _is_markup(tag: re.Match[str], closed_names: set[str]) -> bool:
    name = tag["name"]
    attributes = ATTRIBUTE.findall(tag["attributes"])
    bare_word_count = sum(
        not (quoted or unquoted or BOOLEAN_ATTRIBUTE.fullmatch(key))
        for key, quoted, unquoted in attributes
    )
    if any(quoted for _, quoted, _ in attributes):
        return bare_word_count <= 2
    if bare_word_count or MASK_PATTERN.match(tag[0]):
        return False
    if tag["closing"] or tag["empty"] or name.lower() in closed_names:
        return True
    is_mask_like = name.isupper() and len(name) > MAX_UPPERCASE_TAG_LENGTH and not attributes
    return name.lower() in HTML_REPLACEMENTS and not is_mask_like


def _replace_bbcode_tag(tag: re.Match[str], closed_names: set[str]) -> str:
    name = tag[1].lower()
    return BBCODE_REPLACEMENTS.get(name, tag[0]) if name in closed_names else tag[0]


def _merge_breaks(breaks: re.Match[str]) -> str:
    if PARAGRAPH_BREAK in breaks[0] or "\n\n" in breaks[0]:
        return "\n\n"
    return "\n" if LINE_BREAK in breaks[0] else breaks[0]


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1] or entity[2]
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    return html5.get(f"{name};") or html5.get(f"{name.lower()};") or f"&{name};"


def _decode_surrogate_pair(pair: re.Match[str]) -> str:
    """Decode a character that is written as two entities, one per UTF-16 surrogate."""
    surrogates = chr(int(pair[1])) + chr(int(pair[2]))
    return surrogates.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
