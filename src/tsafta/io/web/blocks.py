"""Segmentation of a DOM tree into blocks: runs of text between block-level tags."""

import re
from dataclasses import dataclass, field

from tsafta.text.exponents import convert_exponents

CELL_TAGS = frozenset(("td", "th"))
LINE_TAGS = CELL_TAGS | {"li", "dt", "dd"}
_BLOCK_TAGS = LINE_TAGS | frozenset(
    "address article aside blockquote caption center details dialog div dl fieldset figcaption "  # noqa: SIM905
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend main menu nav noscript ol p pre "
    "section summary table tr ul".split()
)
_SKIPPED_TAGS = frozenset(
    "annotation audio canvas datalist object rp rt select svg template video".split()  # noqa: SIM905
)
_VOID_TAGS = frozenset(
    "area base basefont bgsound br col embed frame hr img input keygen link meta param source "  # noqa: SIM905
    "track wbr".split()
)
# Groups: raw-text tag, end-tag slash, tag, attributes, following text.
_TOKEN = re.compile(
    r"<(?:!--.*?--|(script|style|iframe|noembed|noframes|textarea|title)(?=[ >])"
    r"(?:[^<]++|<(?!/\1>))*+</\1"
    r'|(/?)([^ >]++)((?: [^ >][^ =>]*+(?:="[^"]*+")?)*+))>([^<]*+)',
    re.DOTALL,
)
_NAME = re.compile(r' (class|id|role)="([^"]*)"')
_HIDDEN = re.compile(
    r' (?:hidden(?:=|$| \S+=)|aria-hidden="true"|style="[^"]*display: ?none'
    r'|class="(?:[^"]* )?(?:sr-only|screen-reader-text|visually-hidden)[ "])'
)
# Inline code that shows a tag or an entity. Without backticks, `noise` would remove it as markup.
_INLINE_MARKUP_CODE = re.compile(
    r"<code\b[^<>]*+>(?=[^<\n]*&(?:lt|amp);)([^<`\n]*+)</code>(?!</pre>)"
)
# In a `<pre>` without `<code>`, which can also be a poem: a tag, or an indented block.
_CODE_SYNTAX = re.compile(r"</?[a-z][^<>\n]*>|[{:]\n[ \t]+\S.*[=(]")
_CONTROL_TAGS = frozenset(("button", "label"))
# The parser replaces NUL in a page, so it can stand for `<br>`.
_LINE_BREAK = "\0"


@dataclass
class Layout:
    """The block-level elements of a page in document order, and its blocks of text.

    Element 0 is the root, and is its own parent.
    """

    parents: list[int] = field(default_factory=lambda: [0])
    tags: list[str] = field(default_factory=lambda: ["body"])
    names: list[str] = field(default_factory=lambda: [""])  # class, id and role
    texts: list[str] = field(default_factory=list)
    elements: list[int] = field(default_factory=list)  # the innermost element of each block
    link_ratios: list[float] = field(default_factory=list)
    code_elements: set[int] = field(default_factory=set)  # each `<pre>` that holds code


def segment_page(html: str) -> Layout:
    """Split the parser's serialization of `<body>` into blocks, in one pass.

    Serialized HTML has balanced tags, quoted attributes and four entities. Scanning it is several
    times faster than creating a Python object for each DOM node.
    """
    layout = Layout()
    parts: list[str] = []
    link_parts: list[str] = []
    element, is_link, is_preformatted = 0, False, False

    def end_block() -> None:
        raw_text = _unescape_text("".join(parts))
        parts.clear()
        if text := _render_text(raw_text, is_preformatted):
            link_length = (
                len(" ".join(_unescape_text("".join(link_parts)).split())) if link_parts else 0
            )
            if is_preformatted and _CODE_SYNTAX.search(text):
                layout.code_elements.add(element)
            layout.texts.append(text)
            layout.elements.append(element)
            layout.link_ratios.append(min(link_length / len(text), 1.0))
        link_parts.clear()

    stack: list[tuple[int, bool, bool]] = []
    skipped_depth = 0
    tokens = _TOKEN.findall(convert_exponents(_INLINE_MARKUP_CODE.sub(r"`\1`", html)))
    for index, (_, is_end_tag, tag, attributes, text) in enumerate(tokens):
        if not tag or tag in _VOID_TAGS:
            if tag == "br" and not skipped_depth:
                parts.append(_LINE_BREAK)
            elif tag == "hr" and not skipped_depth:
                end_block()
        elif skipped_depth:
            skipped_depth += -1 if is_end_tag else 1
        elif is_end_tag:
            if stack:  # `<xmp>` and `<plaintext>` can contain unbalanced tags
                if parts and stack[-1][0] != element:
                    end_block()
                element, is_link, is_preformatted = stack.pop()
        elif tag in _BLOCK_TAGS:
            stack.append((element, is_link, is_preformatted))
            if parts:
                end_block()
            values = dict(_NAME.findall(attributes))
            name = f"{values.get('class', '')} {values.get('id', '')} {values.get('role', '')}"
            layout.parents.append(element)
            element = len(layout.tags)
            layout.tags.append(tag)
            layout.names.append(f"{name} hidden" if _HIDDEN.search(attributes) else name)
            is_preformatted = is_preformatted or tag == "pre"
        elif tag in _SKIPPED_TAGS or (text and tokens[index + 1][1] and _HIDDEN.search(attributes)):
            skipped_depth = 1
        else:
            stack.append((element, is_link, is_preformatted))
            if is_preformatted and tag == "code":
                layout.code_elements.add(element)
            is_link = is_link or tag in _CONTROL_TAGS or (tag == "a" and " href=" in attributes)
        if text and not skipped_depth and (parts or is_preformatted or not text.isspace()):
            parts.append(text)
            if is_link:
                link_parts.append(text)
    end_block()
    return layout


def _unescape_text(text: str) -> str:
    if "&" not in text:
        return text
    for entity, character in (("&nbsp;", "\xa0"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")):
        text = text.replace(entity, character)
    return text


def _render_text(raw_text: str, is_preformatted: bool) -> str:
    """Collapse whitespace outside `<pre>`, and turn each `<br>` into a line break."""
    if is_preformatted:
        return raw_text.replace(_LINE_BREAK, "\n").rstrip().lstrip("\n")
    text = " ".join(raw_text.split())
    if _LINE_BREAK in text:
        return "\n".join(map(str.strip, text.split(_LINE_BREAK))).strip()
    return text


def join_blocks(layout: Layout, blocks: list[int]) -> str:
    """Join `blocks` with a tab between cells, a line break between items, else a blank line.

    Code is fenced, so that later steps keep its indentation.
    """
    parts: list[str] = []
    previous = 0
    for block in blocks:
        element = layout.elements[block]
        tags = {layout.tags[previous], layout.tags[element]}
        if tags <= CELL_TAGS and layout.parents[previous] == layout.parents[element]:
            separator = "\t" if previous != element else "\n"
        else:
            separator = "\n" if tags <= LINE_TAGS else "\n\n"
        text = layout.texts[block]
        parts += (separator, f"```\n{text}\n```" if element in layout.code_elements else text)
        previous = element
    return "".join(parts[1:])
