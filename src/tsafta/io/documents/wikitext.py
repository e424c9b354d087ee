"""Conversion of wikitext to the plain text of an article."""

import html
import re
from collections.abc import Iterable

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from tsafta.text.exponents import convert_exponents

MIN_TABLE_CELL_LENGTH = 80  # shorter cells are data, not prose
MAX_HEADING_LEVEL = 6
MAX_UNCLOSED_COUNT = 1000  # the parser scans the rest of the page for each unclosed bracket or tag
# Control characters are invalid in XML, so they can mark headings and removed markup.
_HEADING, _REMOVED = "\x01", "\x02"
_HIDDEN_TAGS = (
    "ref|references|gallery|imagemap|timeline|score|graph|mapframe|maplink|templatedata"
    "|templatestyles|inputbox|categorytree|includeonly|indicator|hiero|style|script"
)
# MediaWiki finds these before other markup, so unbalanced markup inside them has no effect.
_HIDDEN_SPAN = re.compile(
    rf"<!--.*?(?:-->|\Z)|<({_HIDDEN_TAGS})\b[^<>]*?(?:/\s*>|>(?:(?!<\1\b).)*?</\1\s*>)",
    re.DOTALL | re.IGNORECASE,
)
_BLOCK_TAGS = {"br", "hr", "p", "div", "li", "dt", "dd", "blockquote", "center", "poem", "caption"}
_VERBATIM_DELIMITERS = {"math": "$", "chem": "$", "code": "`"}
_CODE_BLOCK_TAGS = ("syntaxhighlight", "source")
_CANONICAL_NAMESPACES = ("file", "image", "category")
_MEDIA_TITLE = re.compile(
    r":.*\.(jpe?g|png|gif|svg|tiff?|webp|og[gav]|webm|pdf|djvu|wav|mp3)$", re.I
)
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
# Templates whose positional arguments are words of the sentence.
_LAST_ARGUMENT_TEMPLATE = re.compile(
    r"lang|transl(it(eration)?)?|nowrap|nobr|small|big|em|strong|nihongo|script|sic|linktext"
)
_FIRST_ARGUMENT_TEMPLATE = re.compile(r"lang-[a-z-]+|ill|abbr|(block|c)?quote|interlanguage link")
_NUMBER_FUNCTION = "formatnum:"
_START_TAG = re.compile(r"<(?!(?:[bh]r|li|d[dt]|t[dhr])\b)[a-z]", re.IGNORECASE)
_QUOTES = re.compile(r"'{2,}")
_RESIDUE = re.compile(
    r"__[^\W\d_a-z]+(?:_[^\W\d_a-z]+)*__|\[\[(?:[^\[\]|\n]*\|)?|\]\]|\{\{[^{}\n]*|\}\}"
    rf"|</?(?:{_HIDDEN_TAGS}|{'|'.join(sorted(_BLOCK_TAGS))}|span|font|small|big|su[bp]|[biu]|nowiki"
    r"|noinclude|table|t[rdh]|[ou]l)\b[^<>\n]*>"
    r"|^[ \t]*(?:\{\||\|[-}+]).*|^[ \t]*==+|==+[ \t]*$|^[ \t]*[|!](?:[^|\n]*=[^|\n]*(?:\||$))?",
    re.MULTILINE,
)
_EMPTY_BRACKETS = re.compile(rf" ?\([ ,;:]*{_REMOVED}[ ,;:{_REMOVED}]*\)")
_REMOVED_RUN = re.compile(
    rf"(?<=\()[ {_REMOVED}]*{_REMOVED}[ ,;{_REMOVED}]*| {_REMOVED}+(?=[ ,.;)])|{_REMOVED}"
)
_LITERAL_ESCAPES = {ord(character): f"&#{ord(character)};" for character in "&<[]{}|!'_"}


def convert_wikitext(wikitext: str, hidden_namespaces: Iterable[str] = ()) -> str:
    """Return the headings, paragraphs and list items of a page, one on each line.

    Templates, references, files, categories, language links and empty sections are dropped.

    Args:
        wikitext: The source of the page.
        hidden_namespaces: The wiki's own names of the file and category namespaces.

    Raises:
        ValueError: Over `MAX_UNCLOSED_COUNT` brackets and tags are not closed.
        RecursionError: The markup is nested too deeply.
    """
    if _count_unclosed_markup(wikitext) > MAX_UNCLOSED_COUNT:
        raise ValueError(f"over {MAX_UNCLOSED_COUNT:,} brackets and tags are not closed")
    renderer = _Renderer(
        {*_CANONICAL_NAMESPACES, *map(str.casefold, filter(None, hidden_namespaces))}
    )
    code = mwparserfromhell.parse(_HIDDEN_SPAN.sub("", wikitext), skip_style_tags=True)
    text = _RESIDUE.sub("", renderer.render_code(code))
    text = _REMOVED_RUN.sub("", _EMPTY_BRACKETS.sub("", text))
    return html.unescape("\n".join(_drop_empty_sections(text.split("\n"))))


class _Renderer:
    """Renders a parse tree. Literal text is entity-escaped, so that `_RESIDUE` cannot match it."""

    def __init__(self, hidden_namespaces: set[str]) -> None:
        self.hidden_namespaces = hidden_namespaces

    def render_code(self, code: Wikicode | None) -> str:
        return "".join(map(self._render_node, code.nodes)) if code else ""

    def _render_node(self, node: nodes.Node) -> str:
        match node:
            case nodes.Text():
                return _QUOTES.sub(_replace_quotes, node.value).replace("&", "&amp;")
            case nodes.HTMLEntity():
                return str(node)
            case nodes.Wikilink():
                return self._render_link(node)
            case nodes.ExternalLink():
                return self.render_code(node.title if node.brackets else node.url)
            case nodes.Heading():
                return f"{_HEADING * node.level}{self.render_code(node.title).strip()}"
            case nodes.Template():
                return self._render_template(node) or _REMOVED
            case nodes.Tag():
                return self._render_tag(node)
        return ""

    def _render_link(self, link: nodes.Wikilink) -> str:
        title = self.render_code(link.title).strip()
        prefix, colon, _ = title.partition(":")
        if colon and prefix:
            is_language_link = _LANGUAGE_PREFIX.fullmatch(prefix) and not link.text
            is_hidden = prefix.strip().replace("_", " ").casefold() in self.hidden_namespaces
            if is_language_link or is_hidden or _MEDIA_TITLE.search(title):
                return ""
        return self.render_code(link.text) or title.removeprefix(":")

    def _render_template(self, template: nodes.Template) -> str:
        name = str(template.name).strip().lower()
        values = [parameter.value for parameter in template.params if not parameter.showkey]
        if name.startswith(_NUMBER_FUNCTION):
            return self.render_code(template.name).partition(":")[2].strip()
        if name in ("convert", "cvt"):  # a value and a unit, or a range such as `1|to|5|km`
            is_range = len(values) > 3 and str(values[2]).strip()[:1].isdigit()
            return " ".join(self.render_code(value).strip() for value in values[: 2 + 2 * is_range])
        if values and _FIRST_ARGUMENT_TEMPLATE.fullmatch(name):
            return self.render_code(values[0])
        if values and _LAST_ARGUMENT_TEMPLATE.fullmatch(name):
            return self.render_code(values[-1])
        return {"'": "&#39;", "nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – "}.get(name, "")

    def _render_tag(self, tag: nodes.Tag) -> str:
        name = str(tag.tag).strip().lower()
        if name in ("nowiki", "pre", *_VERBATIM_DELIMITERS, *_CODE_BLOCK_TAGS):
            content = html.unescape(str(tag.contents or "")).translate(_LITERAL_ESCAPES)
            if name in _CODE_BLOCK_TAGS:
                lines = content.strip("\n").replace(" ", "&#32;").replace("\t", "&#9;")
                return "\n" + f"```\n{lines}\n```".replace("\n", "&#10;") + "\n"
            delimiter = _VERBATIM_DELIMITERS.get(name, "")
            return f"{delimiter}{content.strip()}{delimiter}" if delimiter else content
        if name == "sup" and "<" not in (exponent := convert_exponents(str(tag))):
            return exponent
        content = self.render_code(tag.contents)
        if name in ("td", "th"):
            return f"\n{content}\n" if len(content.strip()) >= MIN_TABLE_CELL_LENGTH else ""
        return f"\n{content}\n" if name in _BLOCK_TAGS else content


def _count_unclosed_markup(wikitext: str) -> int:
    count = wikitext.count
    tag_count = len(_START_TAG.findall(wikitext)) - count("</") - count("/>")
    return max(tag_count, 0) + sum(max(count(start) - count(end), 0) for start, end in ("[]", "{}"))


def _replace_quotes(match: re.Match[str]) -> str:
    """Runs of 2, 3 and 5 quotes are styles. In a run of 4, or over 5, the rest are apostrophes."""
    length = len(match[0])
    return "'" * (1 if length == 4 else max(length - 5, 0))


def _drop_empty_sections(lines: list[str]) -> list[str]:
    kept: list[str] = []
    next_level = 0  # of the next kept line; 0 at the end of the page
    for line in reversed(lines):
        level = line.count(_HEADING, 0, MAX_HEADING_LEVEL) or MAX_HEADING_LEVEL + 1
        line = " ".join(line.replace(_HEADING, "").split())
        is_empty_heading = next_level <= level <= MAX_HEADING_LEVEL
        if any(map(str.isalnum, line)) and not is_empty_heading:
            kept.append(line)
            next_level = level
    return kept[::-1]
