"""The reader for MediaWiki XML exports, such as Wikipedia's `pages-articles` dumps."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import pyarrow as pa

from tsafta.arrow.strings import to_large_string
from tsafta.io import limits
from tsafta.io.documents.decoded_text import iter_decoded_text
from tsafta.io.documents.wikitext import convert_wikitext
from tsafta.io.reader import ParsedRows, Reader, UnreadableRecord, group_by_weight
from tsafta.io.sources.source import format_truncation_warning

ARTICLE_NAMESPACE = "0"
HIDDEN_LINK_NAMESPACES = ("6", "14")  # a link to a file or a category shows no text
SCHEMA = pa.schema([(name, pa.large_string()) for name in ("id", "url", "title", "text")])
_URL_SAFE_CHARACTERS = ";@$!*(),/~:"  # those that MediaWiki does not percent-encode
_REDIRECT = re.compile(r"\s*#redirect\s*:?\s*\[\[", re.IGNORECASE)


class MediaWikiReader(Reader):
    """Reads the last revision of each article. Wikitext is converted in `parse_chunk`."""

    content = "pages"

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        namespaces: dict[str, str] = {}
        weighted = ((article, len(article["text"])) for article in self._iter_articles(namespaces))
        for articles in group_by_weight(weighted, chunk_size):
            # The chunk carries the names, because a worker that parses it has not read the header.
            names = "|".join(namespaces.get(key, "") for key in HIDDEN_LINK_NAMESPACES)
            yield pa.Table.from_pylist(articles, SCHEMA.with_metadata({"namespaces": names}))

    def parse_chunk(self, chunk: pa.Table) -> ParsedRows:
        namespaces = chunk.schema.metadata[b"namespaces"].decode().split("|")
        texts: list[str | None] = []
        unreadable = {}
        for row, wikitext in enumerate(chunk["text"].to_pylist()):
            try:
                texts.append(convert_wikitext(wikitext, namespaces))
            except (ValueError, RecursionError) as error:
                texts.append(None)
                unreadable[row] = UnreadableRecord(wikitext, f"invalid wikitext: {error}")
        fields = chunk.drop_columns("text").append_column("text", to_large_string(texts))
        return ParsedRows(fields.replace_schema_metadata(), len(texts), unreadable)

    def _iter_articles(self, namespaces: dict[str, str]) -> Iterator[dict[str, Any]]:
        """Yield rows of `SCHEMA`, and fill `namespaces` with the wiki's names, by key."""
        url_prefix, revision, skipped_count = None, Element("revision"), 0
        for name, element in self._iter_elements():
            if name == "base":  # the URL of the main page
                url_prefix = re.match(r".*?(/wiki/|title=|\.php/)|.*/|", element.text or "")
            elif name == "namespace":
                namespaces[element.get("key", "")] = element.text or ""
            elif name == "revision":
                revision = element
            elif name == "page":
                title, text = element.findtext("{*}title", ""), revision.findtext("{*}text", "")
                is_article = _is_article(element, revision, namespaces)
                revision = Element("revision")
                if not is_article or _REDIRECT.match(text):
                    skipped_count += 1
                    continue
                path = quote(title.replace(" ", "_"), _URL_SAFE_CHARACTERS)
                url = url_prefix[0] + path if url_prefix else None
                yield {"id": element.findtext("{*}id"), "url": url, "title": title, "text": text}
        if skipped_count:
            self.warn(
                f"Skipped {skipped_count:,} pages in {self.source.name} that are not articles, "
                "such as redirects, templates and talk pages."
            )

    def _iter_elements(self) -> Iterator[tuple[str, Element]]:
        """Yield each complete element with its local name. Pages and revisions are then freed."""
        parser: XMLPullParser[Any] = XMLPullParser(["start", "end"])
        parents: list[Element] = []
        pending_bytes = 0
        with self.source.wrap_read_errors(ParseError):
            for block in iter_decoded_text(self):
                limits.check_record_size(
                    pending_bytes := pending_bytes + len(block), self.source.name
                )
                parser.feed(block)
                events: Iterator[Any] = parser.read_events()
                for event, element in events:
                    if event == "start":
                        parents.append(element)
                        continue
                    parents.pop()
                    name = element.tag.rpartition("}")[2]
                    yield name, element
                    if parents and name in ("page", "revision", "logitem"):
                        parents[-1].remove(element)
                        pending_bytes = 0
        if parents:
            self.warn(format_truncation_warning(self.source.name))


def _is_article(page: Element, revision: Element, namespaces: dict[str, str]) -> bool:
    if (namespace := page.findtext("{*}ns")) is None:  # before schema 0.6, only the title has it
        prefix, colon, _ = page.findtext("{*}title", "").partition(":")
        namespace = "" if colon and prefix in namespaces.values() else ARTICLE_NAMESPACE
    return (
        namespace == ARTICLE_NAMESPACE
        and page.find("{*}redirect") is None
        and revision.findtext("{*}model", "wikitext") == "wikitext"
    )
