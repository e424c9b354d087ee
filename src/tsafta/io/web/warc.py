"""Crawl archives: the pages of a WARC file, or the texts of a WET file."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import pyarrow as pa
from fastwarc.warc import ArchiveIterator, WarcRecord, WarcRecordType
from resiliparse.parse.html import HTMLTree

from tsafta.arrow.strings import to_large_string
from tsafta.io import limits
from tsafta.io.reader import ParsedRows, Reader, UnreadableRecord, group_by_weight
from tsafta.io.sources.source import format_truncation_warning
from tsafta.io.web.html import decode_page
from tsafta.io.web.main_text import extract_main_text

CAPTURE_TYPES = WarcRecordType.response | WarcRecordType.resource | WarcRecordType.conversion
WARC_HEADERS = {"id": "WARC-Record-ID", "url": "WARC-Target-URI", "date": "WARC-Date"}
HTML_TYPES = ("text/html", "application/xhtml+xml")
SCHEMA = pa.schema(
    [(name, pa.large_string()) for name in (*WARC_HEADERS, "type", "content_type", "error")]
    + [("body", pa.large_binary())]
)
# The crawler's own records, such as wget's `metadata://.../wget.log`, and files for crawlers.
_NOT_A_PAGE_URL = re.compile(
    r"(metadata|urn|dns|filedesc|warcinfo):"
    r"|\w+://[^/?#]+/((robots|ads|app-ads)\.txt([?#]|$)|\.well-known/)",
    re.IGNORECASE,
)
_HEADER_END = re.compile(rb"\r?\n\r?\n")
_CHUNK_SIZE_LINE = re.compile(rb"[0-9a-fA-F]+[ \t]*(;[^\r\n]*)?\r?\n")
# The "binary data bytes" of the WHATWG MIME Sniffing standard: one in ten compressed bytes is one.
_BINARY_BYTE = re.compile(rb"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]")
SNIFF_BYTES = 128


class WarcReader(Reader):
    """Reads HTML and plain-text captures. Text extraction is deferred to `parse_chunk`."""

    content = "pages"

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        for pages in group_by_weight(
            ((page, len(page["body"])) for page in self._iter_pages()), chunk_size
        ):
            yield pa.Table.from_pylist(pages, SCHEMA)

    def parse_chunk(self, chunk: pa.Table) -> ParsedRows:
        texts: list[str | None] = []
        unreadable = {}
        for row, page in enumerate(chunk.to_pylist()):
            if page["error"]:
                unreadable[row] = UnreadableRecord.from_line(page["body"], page["error"])
                texts.append(None)
                continue
            text = decode_page(page["body"], page["content_type"], self.settings.encoding)
            texts.append(
                extract_main_text(HTMLTree.parse(text))
                if page["type"] in HTML_TYPES
                else text.strip()
            )
        fields = chunk.select(list(WARC_HEADERS)).append_column("text", to_large_string(texts))
        return ParsedRows(fields, len(texts), unreadable)

    def _iter_pages(self) -> Iterator[dict[str, Any]]:
        skipped_count = 0
        with self.source.wrap_read_errors(ValueError), self.source.open(self.warn) as file:
            for record in ArchiveIterator(
                file, CAPTURE_TYPES, parse_http=False, stream_detect=False
            ):
                limits.check_record_size(record.content_length, self.source.name)
                block = record.reader.read()
                if len(block) < record.content_length or not record.headers.get("Content-Length"):
                    self.warn(format_truncation_warning(self.source.name))
                    break
                record.set_bytes_content(block)
                if page := _extract_page(record, block):
                    yield page
                else:
                    skipped_count += 1
        if skipped_count:
            self.warn(
                f"Skipped {skipped_count:,} captures in {self.source.name} that are not pages, "
                "such as images, redirects, errors, robots.txt and crawler logs."
            )


def _extract_page(record: WarcRecord, block: bytes) -> dict[str, Any] | None:
    """Return a capture as a row of `SCHEMA`; None if it is not a successfully fetched page."""
    page: dict[str, Any] = {
        name: record.headers.get(header) for name, header in WARC_HEADERS.items()
    }
    page["url"] = page["url"] and page["url"].strip("<>")  # WARC 1.0 has angle brackets
    if record.record_type != WarcRecordType.conversion and _NOT_A_PAGE_URL.match(page["url"] or ""):
        return None
    content_type = record.headers.get("Content-Type") or "text/plain"
    if not record.is_http:
        page |= {
            "type": content_type.partition(";")[0].strip().lower(),
            "content_type": content_type,
            "body": block,
        }
        return page if page["type"] in (*HTML_TYPES, "text/plain") else None
    try:
        record.parse_http(auto_decode=_detect_stored_encodings(block), quirks_mode=True)
        page |= {
            "type": (record.http_content_type or HTML_TYPES[0]).lower(),
            "content_type": record.http_headers.get("Content-Type"),
        }
        if record.http_headers.status_code != 200 or page["type"] not in (
            *HTML_TYPES,
            "text/plain",
        ):
            return None
        page["body"] = record.reader.read(limits.MAX_RECORD_BYTES + 1)
        if len(page["body"]) > limits.MAX_RECORD_BYTES:
            raise ValueError(
                f"it decompresses to over {limits.MAX_RECORD_BYTES >> 20} MB, the limit"
            )
    except (OSError, ValueError) as error:
        page |= {"body": block, "error": str(error)}
    return page


def _detect_stored_encodings(block: bytes) -> Literal["none", "content", "transfer", "all"]:
    """Detect which of an HTTP response's declared encodings apply to its stored body.

    Common Crawl stores decoded bodies, and its older archives keep the original headers.
    """
    start = header_end.end() if (header_end := _HEADER_END.search(block)) else len(block)
    head = block[start : start + SNIFF_BYTES]
    is_compressed = _BINARY_BYTE.search(head) and not head.startswith((b"\xff\xfe", b"\xfe\xff"))
    if _CHUNK_SIZE_LINE.match(head):
        return "all" if is_compressed else "transfer"
    return "content" if is_compressed else "none"
