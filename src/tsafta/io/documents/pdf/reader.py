"""The reader for the text layer of a PDF file."""

import threading
from collections.abc import Iterator
from contextlib import closing
from typing import IO

import pypdfium2

from tsafta.io.documents.paragraphs import InaccessibleTextError, ParagraphReader
from tsafta.io.documents.pdf import layout
from tsafta.io.documents.pdf.glyphs import iter_glyphs
from tsafta.io.documents.pdf.lines import Line, build_lines

# PDFium caches every object that it parses, until the document is closed.
PAGES_PER_OPEN = 500
_PDFIUM_LOCK = threading.RLock()  # PDFium is not thread-safe, even for different documents
_OCR_ADVICE = "Run an OCR program, such as OCRmyPDF, first."


class PdfReader(ParagraphReader):
    """Reads paragraphs in content order, without running headers and line-end hyphens."""

    def iter_paragraphs(self) -> Iterator[str]:
        return layout.iter_paragraphs(self._iter_pages())

    def describe_missing_text(self) -> str:
        return f"{self.source.name} has no text layer. Is it a scan? {_OCR_ADVICE}"

    def _iter_pages(self) -> Iterator[list[Line]]:
        page_count = textless_count = unmapped_count = 0
        with (
            self.source.wrap_read_errors(pypdfium2.PdfiumError),
            self.source.open_seekable() as file,
        ):
            for lines in _iter_page_lines(file, self.source.name):
                page_count += 1
                textless_count += not lines
                unmapped_count += sum(line.text.count("\ufffd") for line in lines)
                yield lines
        if 0 < textless_count < page_count:
            self.warn(
                f"{textless_count:,} of the {page_count:,} pages of {self.source.name} have no "
                f"text layer. If they are scans, their text is missing. {_OCR_ADVICE}"
            )
        if unmapped_count:
            self.warn(
                f"{unmapped_count:,} glyphs of {self.source.name} have no Unicode mapping, and "
                f"were read as U+FFFD. {_OCR_ADVICE}"
            )


def _iter_page_lines(file: IO[bytes], file_name: str) -> Iterator[list[Line]]:
    start, page_count = 0, 1
    while start < page_count:
        with _PDFIUM_LOCK:
            try:
                document = pypdfium2.PdfDocument(file)
            except pypdfium2.PdfiumError as error:
                if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
                    raise
                raise InaccessibleTextError(
                    f"{file_name} needs a password. Save a copy without one."
                ) from None
            page_count = len(document)
        try:
            for index in range(start, min(start + PAGES_PER_OPEN, page_count)):
                with _PDFIUM_LOCK, closing(document[index]) as page:
                    text_page = page.get_textpage()
                    lines = build_lines(list(iter_glyphs(text_page.raw)))
                yield lines
        finally:
            with _PDFIUM_LOCK:
                document.close()
        start += PAGES_PER_OPEN
