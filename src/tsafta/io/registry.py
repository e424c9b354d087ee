"""Format detection: select an input's reader by its magic bytes, or else by its suffix."""

import re
from importlib import import_module

import msgspec

from tsafta.errors import UsageError
from tsafta.io.header import is_obvious_header
from tsafta.io.json.document import is_document
from tsafta.io.json.lines_reader import parse_first_record
from tsafta.io.lines import decode_head
from tsafta.io.reader import Reader, ReadSettings
from tsafta.io.sources.source import HEAD_BYTES, Source
from tsafta.io.sources.streams import COMPRESSED_SUFFIXES, detect_compression

# A format is identified by its reader's `module.Class`, so that libraries are imported lazily.
JSONL = "json.lines_reader.JsonLinesReader"
JSON = "json.document.JsonDocumentReader"
DELIMITED = "csv.reader.DelimitedReader"
TEXT = "documents.plain_text.PlainTextReader"
HTML = "web.html.HtmlReader"
WARC = "web.warc.WarcReader"
WORKBOOK = "tables.spreadsheet.SpreadsheetReader"
SQLITE = "tables.sqlite.SqliteReader"
ARROW = "arrow_tables.ArrowReader"
PARQUET = "parquet.reader.ParquetReader"
MEDIAWIKI = "documents.mediawiki.MediaWikiReader"
DOCX = "documents.docx.DocxReader"
EPUB = "documents.epub.EpubReader"
PDF = "documents.pdf.reader.PdfReader"
SUBTITLES = "documents.subtitles.SubtitleReader"
TELEGRAM_JSON = "documents.telegram.TelegramJsonReader"
TELEGRAM_HTML = "documents.telegram.TelegramHtmlReader"
ARCHIVE = "archive"  # has no reader: discovery replaces an archive with its members
SUFFIXES = {
    JSONL: (".jsonl", ".ndjson", ".jl"),
    JSON: (".json",),
    DELIMITED: (".csv", ".tsv", ".tab"),
    TEXT: (".txt", ".text", ".md"),
    HTML: (".html", ".htm", ".xhtml"),
    WORKBOOK: (".xlsx", ".xlsm", ".xls", ".ods"),
    ARROW: (".arrow", ".feather"),
    PARQUET: (".parquet", ".pq"),
    SQLITE: (".sqlite", ".sqlite3", ".db"),
    WARC: (".warc", ".wet"),
    DOCX: (".docx", ".docm"),
    EPUB: (".epub",),
    PDF: (".pdf",),
    SUBTITLES: (".srt", ".vtt", ".ass", ".ssa"),
    ARCHIVE: (".zip", ".tar", ".tgz", ".tbz2", ".txz"),
}
MAGIC_BYTES = {
    PARQUET: (b"PAR1\x15",),
    SQLITE: (b"SQLite format 3\0",),
    WARC: (b"WARC/1.", b"WARC/0."),
    ARROW: (b"ARROW1\0", b"\xff\xff\xff\xff"),
    PDF: (b"%PDF-",),
}
# Unsupported formats that must not be read as text: OLE, RTF, images, 7z and RAR.
_UNSUPPORTED_MAGIC = re.compile(
    rb"\xd0\xcf\x11\xe0|\{\\rtf|\x89PNG|\xff\xd8\xff|GIF8|7z\xbc\xaf|Rar!\x1a"
)
_HTML_START = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
# A directory's other XML files are not data. A part of a large dump is `...xml-p1p41242.bz2`.
_DUMP_NAME = re.compile(r"(wik[^/]*|pages-(articles|meta)[^/]*)\.xml(-p\d+p\d+)?$")
_XML_PROLOG = rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^<>]*>)*+"
_MEDIAWIKI_START = re.compile(_XML_PROLOG + rb"<mediawiki[\s>]", re.DOTALL)
_XML_START = re.compile(rb"<\?xml|<!DOCTYPE\s|<[\w:.-]+\s[^<>]*\bxmlns[:=]")
_SUBTITLES_START = re.compile(
    rb"WEBVTT(\s|$)|\[Script Info\]|(\d+\s+)?\d+:\d\d:\d\d[,.]\d+ *--> *\d+:\d\d:\d\d[,.]\d"
)
# A chat has its type beside its messages. An account's export starts with `about`.
_TELEGRAM_CHAT_TYPE = re.compile(
    rb'"type"\s*:\s*"(saved_messages|replies|(personal|bot)_chat|private_group'
    rb'|(private|public)_(supergroup|channel))"'
)
_TELEGRAM_MESSAGES = re.compile(rb'"messages"\s*:\s*\[')
_TELEGRAM_ACCOUNT = re.compile(
    rb'\{\s*"about"\s*:\s*"[^\n]*?Telegram.*"(personal_information|contacts|chats|left_chats)"\s*:\s*\{',
    re.DOTALL,
)
_TELEGRAM_PAGE = re.compile(rb'<title>Exported Data</title>.{0,999}class="page_wrap"', re.DOTALL)


def detect_format_by_suffix(name: str) -> str | None:
    """Return the format that a file name's suffix indicates, ignoring a compression suffix."""
    name = _normalize_file_name(name)
    if _DUMP_NAME.search(name):
        return MEDIAWIKI
    return next(
        (file_format for file_format, suffixes in SUFFIXES.items() if name.endswith(suffixes)), None
    )


def has_translation_suffix(name: str) -> bool:
    """Check for a TMX, PO or XLIFF suffix. Only pair commands read these."""
    return _normalize_file_name(name).endswith((".tmx", ".po", ".xlf", ".xliff"))


def _normalize_file_name(name: str) -> str:
    """Return `name` in lower case, without a compression suffix."""
    name = name.lower()
    return name.rpartition(".")[0] if name.endswith(COMPRESSED_SUFFIXES) else name


def detect_container_format(head: bytes) -> str | None:
    """Return the format of a zip or tar file from its head; None for any other file."""
    if head[257:263] in (b"ustar\0", b"ustar "):
        return ARCHIVE
    if not head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    if b"application/epub+zip" in head[:99]:
        return EPUB
    if b"word/document" in head:  # before workbooks, because a document can embed one
        return DOCX
    return WORKBOOK if b"xl/" in head or b".spreadsheet" in head[:99] else ARCHIVE


def open_reader(source: Source, settings: ReadSettings) -> Reader:
    """Detect the format of `source` and return its reader.

    Raises:
        UsageError: The format is unsupported, or the file's head is invalid or ambiguous.
    """
    return _load_reader_class(source, settings)(source, settings)


def list_table_settings(source: Source, settings: ReadSettings) -> list[ReadSettings]:
    """Return a copy of `settings` for each table of `source`; one, if it has no named tables."""
    names = _load_reader_class(source, settings).list_table_names(source, settings)
    copies = [msgspec.structs.replace(settings, table=name) for name in names]
    return copies or [settings]


def _load_reader_class(source: Source, settings: ReadSettings) -> type[Reader]:
    module, name = _detect_format(source, settings).rsplit(".", 1)
    return getattr(import_module(f"tsafta.io.{module}"), name)


def _detect_format(source: Source, settings: ReadSettings) -> str:
    suffix_format = detect_format_by_suffix(source.name) or detect_format_by_suffix(source.url)
    if suffix_format == ARCHIVE:  # an fsspec chain, such as `zip://a::https://.../a.zip`
        suffix_format = detect_format_by_suffix(source.url.partition("::")[0])
    if suffix_format == PARQUET and not source.is_local:
        return suffix_format  # reading `source.head` would start a full download
    if not (head := source.head):
        if suffix_format in (WORKBOOK, DOCX, EPUB, *MAGIC_BYTES):
            raise UsageError(f"{source.name} is empty, which is not valid. Did its download fail?")
        return JSONL  # yields zero records
    if magic_format := next(
        (file_format for file_format, prefixes in MAGIC_BYTES.items() if head.startswith(prefixes)),
        None,
    ):
        return magic_format
    if detect_compression(head):
        raise UsageError(f"{source.name} is compressed twice. Decompress it once.")
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        raise UsageError(f"{source.name} is a Git LFS pointer. Fetch the file: git lfs pull.")
    if (container_format := detect_container_format(head)) and suffix_format not in (
        WORKBOOK,
        DOCX,
        EPUB,
    ):
        if container_format != ARCHIVE:
            return container_format
        raise UsageError(
            f"{source.name} is an archive. Save it as a file with the suffix .zip or .tar."
        )
    if suffix_format in (HTML, None) and _TELEGRAM_PAGE.search(head):
        return TELEGRAM_HTML
    if suffix_format and suffix_format in (WORKBOOK, HTML, DOCX, EPUB, *MAGIC_BYTES):
        return suffix_format
    if has_translation_suffix(source.name):
        raise UsageError(f"{source.name} is a translation memory. Read it with tsafta audit.")
    if _UNSUPPORTED_MAGIC.match(head):
        supported = ", ".join(suffixes[0] for suffixes in SUFFIXES.values())
        raise UsageError(f"{source.name} is in no format that tsafta reads: {supported}, .wet.")
    return (
        suffix_format
        if suffix_format == DELIMITED
        else _detect_text_format(source, settings, suffix_format)
    )


def _detect_text_format(source: Source, settings: ReadSettings, suffix_format: str | None) -> str:
    head = decode_head(source, settings).lstrip()
    if suffix_format in (JSON, JSONL) and _HTML_START.match(head):
        raise UsageError(f"{source.name} is a web page, not JSON. Did its download fail?")
    if _MEDIAWIKI_START.match(head):
        return MEDIAWIKI
    if suffix_format == SUBTITLES or _SUBTITLES_START.match(head):
        return SUBTITLES
    if suffix_format != JSONL and _is_telegram_export(head, suffix_format == JSON):
        return TELEGRAM_JSON
    starts_as_json = re.match(rb'(\[\s*)?\{\s*"[^"\n]*"\s*:', head)
    if (
        suffix_format in (JSON, JSONL)
        or parse_first_record(head)
        or (starts_as_json and not suffix_format)
    ):
        may_be_one_line = suffix_format != JSONL or len(source.head) < HEAD_BYTES
        return JSON if is_document(head, may_be_one_line) else JSONL
    if not suffix_format and _HTML_START.match(head):
        return HTML
    has_xml_suffix = re.search(r"\.xml(\.\w+)?$", source.name, re.IGNORECASE)
    if suffix_format in (MEDIAWIKI, None) and (
        _XML_START.match(head) or (has_xml_suffix and head.startswith(b"<"))
    ):
        raise UsageError(
            f"{source.name} is XML, but not a MediaWiki dump or TMX. Convert it to JSON Lines or "
            "CSV. To read its lines as text, with their tags, name it .txt."
        )
    if not suffix_format and head.count(b"\0") > head.count(b"\n") + 9:
        raise UsageError(f"Cannot tell the format of {source.name}. If it is text, name it .txt.")
    return (
        DELIMITED
        if _starts_with_header(head, settings, b"\t" if suffix_format else b"\t,;")
        else TEXT
    )


def _is_telegram_export(head: bytes, has_json_suffix: bool) -> bool:
    is_chat = _TELEGRAM_CHAT_TYPE.search(head) and _TELEGRAM_MESSAGES.search(head)
    is_json = has_json_suffix or head.startswith((b"{", b"["))
    return is_json and bool(is_chat or _TELEGRAM_ACCOUNT.search(head))


def _starts_with_header(head: bytes, settings: ReadSettings, separators: bytes) -> bool:
    """Detect a header row: Excel saves TSV as `.txt`, and standard input has no suffix."""
    line = head.partition(b"\n")[0].decode(errors="replace")
    rows = [line.split(chr(separator)) for separator in separators]
    return any(len(row) > 1 and is_obvious_header(row, settings.text_field) for row in rows)
