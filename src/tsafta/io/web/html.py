"""The HTML reader, with boilerplate removal."""

from collections.abc import Iterator

import pyarrow as pa
from resiliparse.parse.html import HTMLTree
from w3lib.encoding import html_to_unicode

from tsafta.arrow.strings import to_large_string
from tsafta.io import limits
from tsafta.io.decoding import find_encoding
from tsafta.io.reader import ParsedRows, Reader
from tsafta.io.web.main_text import extract_main_text


class HtmlReader(Reader):
    """Reads a page as one record with the fields `text`, `title` and `url`."""

    content = "pages"

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        with self.source.open(self.warn) as file:
            page = file.read(limits.MAX_RECORD_BYTES + 1)
        limits.check_record_size(len(page), self.source.name)
        if page.strip():
            yield pa.table({"page": pa.array([page], pa.large_binary())})

    def parse_chunk(self, chunk: pa.Table) -> ParsedRows:
        tree = HTMLTree.parse(decode_page(chunk["page"][0].as_py(), None, self.settings.encoding))
        canonical_link = tree.head and tree.head.query_selector(
            'link[rel="canonical"][href^="http"]'
        )
        fields = {
            "text": extract_main_text(tree),
            "title": tree.title,
            "url": canonical_link and canonical_link["href"],
        }
        return ParsedRows(
            pa.table({name: to_large_string([value]) for name, value in fields.items()}), 1
        )


def decode_page(page: bytes, content_type: str | None, default_encoding: str | None) -> str:
    """Decode as a browser does: by the BOM, the `Content-Type` header or the `<meta>` tag.

    A page that declares no charset is decoded with `default_encoding`, or else a detected one.
    """
    codec_name = default_encoding and find_encoding(default_encoding).codec_info.name
    return html_to_unicode(content_type, page, codec_name)[1]
