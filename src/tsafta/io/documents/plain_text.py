"""Plain text: a record is a line, a paragraph or the file."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.arrow_tables import validate_rows
from tsafta.io.lines import LineReader
from tsafta.io.reader import ParsedRows, ReadSettings
from tsafta.io.sources.source import Source
from tsafta.text.sentences import INNER_SENTENCE_END, SENTENCE_END

SAMPLE_LINES = 500
WRAP_WIDTHS = range(40, 133)
MAX_WORD_LENGTH = 15
_PARAGRAPH_BREAK = re.compile(rb"\n[ \t\r\n]*\n")
_LAST_PARAGRAPH_BREAK = re.compile(rb".*\n[ \t\r]*+\n", re.DOTALL)
_DIALOGUE_LINE = re.compile(r"""\s*(?:["“„«‹「『]|[-–—] ?[^\W\d])""")
_THAI_LETTER = re.compile("[\u0e01-\u0e4e]")
# Conjunctions and prepositions that continue a Thai sentence, and seldom start one.
_THAI_CONTINUATION = re.compile("และ|ซึ่ง|เพื่อ(?!น)|โดย|หรือ|ที่|ของ|จึง|ว่า|รวมท|รวมถึง|พร้อม|ตลอดจน|ให้")
MAX_SENTENCE_LENGTH = 400  # characters
MIN_NARRATIVE_LENGTH = 80
MAX_DIALOGUE_LENGTH = 50


class PlainTextReader(LineReader):
    """Reads the unit that `read.text_unit` selects as one record. Blank units are skipped."""

    def __init__(self, source: Source, settings: ReadSettings) -> None:
        super().__init__(source, settings)
        self.unit = "line" if settings.text_unit == "auto" else settings.text_unit
        if settings.text_unit == "auto" and _is_hard_wrapped(self.head.decode(errors="replace")):
            raise UsageError(
                f"The lines of {source.name} break in mid-sentence, as in hard-wrapped prose. "
                "Set the record unit: --set read.text_unit=paragraph, file or line."
            )

    def detect_text_fields(self) -> tuple[str, ...]:
        return ("text",)

    def plan_parts(self, chunk_size: int) -> list[tuple[int, int]] | None:
        return super().plan_parts(chunk_size) if self.unit == "line" else None

    def iter_chunks(self, chunk_size: int) -> Iterator[bytes]:
        if self.unit == "line":
            yield from super().iter_chunks(chunk_size)
            return
        pending = bytearray()
        for lines in super().iter_chunks(chunk_size):
            last_break = self.unit == "paragraph" and _LAST_PARAGRAPH_BREAK.match(b"\n" + lines)
            if last_break:
                yield bytes(pending + lines[: last_break.end() - 1])
                pending = bytearray(lines[last_break.end() - 1 :])
            else:
                pending += lines
                limits.check_record_size(len(pending), self.source.name)
        if pending:
            yield bytes(pending)

    def parse_chunk(self, chunk: bytes) -> ParsedRows:
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n")
        if self.unit == "line":
            records = pc.split_pattern(pa.array([chunk], pa.large_binary()), "\n").values
        else:
            blocks = (
                _PARAGRAPH_BREAK.split(b"\n" + chunk + b"\n")
                if self.unit == "paragraph"
                else [chunk]
            )
            records = pa.array([block.strip(b"\n") for block in blocks], pa.large_binary())
        texts = records.view(pa.large_string())
        is_blank = pc.or_(pc.equal(pc.binary_length(texts), 0), pc.ascii_is_space(texts))
        return validate_rows(pa.table({"text": texts.filter(pc.invert(is_blank))}))


def classify_lines(text: str, is_line_unit: bool) -> Literal["sentences", "running_text", "pages"]:
    """Tell a list of sentences from a story and from a list of documents, by the head of a file."""
    lines = [line for line in map(str.strip, text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]) if line]
    paragraph_count = sum(
        len(line) > MAX_SENTENCE_LENGTH or bool(INNER_SENTENCE_END.search(line)) for line in lines
    )
    dialogue = [
        line for line in lines if len(line) <= MAX_DIALOGUE_LENGTH and _DIALOGUE_LINE.match(line)
    ]
    narrative_count = sum(len(line) >= MIN_NARRATIVE_LENGTH for line in lines)
    has_dialogue = len(dialogue) >= max(2, len(lines) / 10) and 4 * narrative_count >= len(lines)
    is_list = is_line_unit and 4 * paragraph_count < len(lines)
    if is_list and not has_dialogue:
        return "sentences"
    short_sentence_count = sum(
        len(line) < MIN_NARRATIVE_LENGTH and bool(SENTENCE_END.search(line)) for line in lines
    )
    has_short_sentences = is_line_unit and short_sentence_count >= max(2, len(lines) / 20)
    return "running_text" if has_dialogue or has_short_sentences else "pages"


def _is_hard_wrapped(text: str) -> bool:
    """Return whether most lines end near one margin, and sentences end within lines."""
    lines = [line.rstrip() for line in text.split("\n", SAMPLE_LINES)[:SAMPLE_LINES]]
    lengths = sorted(len(line) for line in lines if line)
    if 2 * len(_THAI_LETTER.findall("".join(lines))) > sum(lengths):
        return _is_wrapped_thai(lines)
    if (margin := _find_margin(lengths)) not in WRAP_WIDTHS:
        return False
    wrapped_count = sentence_end_count = 0
    for line, next_line in pairwise([*lines, ""]):
        next_word_width = min(len(next_line.split()[0]), MAX_WORD_LENGTH) + 1 if next_line else 0
        reaches_margin = len(line) + next_word_width >= 0.9 * margin
        if next_line and reaches_margin and not SENTENCE_END.search(line[-9:]):
            wrapped_count += not next_line.lstrip()[0].isupper()
        sentence_end_count += bool(INNER_SENTENCE_END.search(line[: 2 * margin])) or (
            line > "" and not next_line
        )
    return wrapped_count >= max(3, 0.4 * len(lengths)) and sentence_end_count >= max(
        2, len(lengths) / 10
    )


def _find_margin(sorted_lengths: list[int]) -> int:
    """Return the longest length but for a few titles or URLs; 0 if there are too few lines."""
    count = len(sorted_lengths)
    return sorted_lengths[-1 - min(count // 10, 2 + count // 100)] if count >= 4 else 0


def _is_wrapped_thai(lines: list[str]) -> bool:
    """Thai has no full stop. It is wrapped at the margin, or at the space between two phrases."""
    # A single phrase may exceed the margin.
    margin = _find_margin(sorted(len(line) for line in lines if " " in line.strip()))
    pairs = [(line, next_line) for line, next_line in pairwise(lines) if line and next_line]
    full_count = sum(
        len(line) + len(next_line.split()[0]) >= 0.95 * margin for line, next_line in pairs
    )
    if margin not in WRAP_WIDTHS or full_count < max(3, 0.65 * len(pairs)):
        return False
    # Sentences of similar length also fill their lines, but they are not grouped or continued.
    continued_count = sum(bool(_THAI_CONTINUATION.match(line)) for _, line in pairs)
    paragraph_count = sum(bool(line) and not next_line for line, next_line in pairwise(lines))
    # Lines that are cut at the margin, unlike the short last line of a paragraph.
    margin_count = sum(len(line) == margin for line in lines)
    return (
        continued_count >= max(2, len(pairs) / 8)
        or paragraph_count >= max(2, len(pairs) / 20)
        or (margin_count >= max(4, len(pairs) / 6) and full_count < len(pairs))
    )
