"""The base class for formats that hold running text: books, articles and subtitles."""

import re
from collections.abc import Iterator

import pyarrow as pa

from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.reader import Reader, group_by_weight

# With `read.text_unit=auto`, a record ends after the paragraph that reaches this many characters.
MAX_SECTION_LENGTH = 50_000
SECTION_BREAK = "\f"
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED_PAIR = re.compile(
    r"[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]{2}"
)


class InaccessibleTextError(UsageError):
    """A valid file has no readable text. In a directory, pattern or archive, it is a warning."""


class ParagraphReader(Reader):
    """Groups the paragraphs of a document into records, with one paragraph on each line.

    `read.text_unit` selects the record: a section for `auto`, the `file`, or else a paragraph.
    """

    content = "running_text"

    def iter_paragraphs(self) -> Iterator[str]:
        """Yield the paragraphs in reading order, with `SECTION_BREAK` between chapters."""
        raise NotImplementedError

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        weighted_texts = ((text, len(text)) for text in self._iter_texts())
        try:
            for texts in group_by_weight(weighted_texts, chunk_size):
                yield pa.table({"text": to_large_string(texts)})
        except InaccessibleTextError as error:
            if not self.source.is_discovered:
                raise
            self.warn(str(error))

    def describe_missing_text(self) -> str:
        """Return the message for a file without paragraphs."""
        return f"{self.source.name} has no text."

    def _iter_texts(self) -> Iterator[str]:
        unit = self.settings.text_unit
        max_length = {"auto": MAX_SECTION_LENGTH, "file": float("inf")}.get(unit, 0)
        section: list[str] = []
        length, is_empty = 0, True
        for paragraph in self.iter_paragraphs():
            if paragraph.strip():
                section.append(paragraph.strip())
                length, is_empty = length + len(paragraph), False
                limits.check_record_size(length, self.source.name)
            if section and (length >= max_length or (paragraph, unit) == (SECTION_BREAK, "auto")):
                yield "\n".join(section)
                section, length = [], 0
        if section:
            yield "\n".join(section)
        if is_empty:
            raise InaccessibleTextError(self.describe_missing_text())


def choose_separator(line: str, next_line: str) -> str:
    """Return the text that replaces a line wrap: a space, except in a script that has none."""
    return "" if _UNSPACED_PAIR.fullmatch(line[-1:] + next_line[:1]) else " "
