"""The reader for subtitles: SubRip (SRT), WebVTT and SubStation Alpha (ASS, SSA)."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pysubs2

from tsafta.errors import UsageError
from tsafta.io import limits
from tsafta.io.documents.decoded_text import iter_decoded_text
from tsafta.io.documents.paragraphs import (
    MAX_SECTION_LENGTH,
    ParagraphReader,
    choose_separator,
)
from tsafta.text.sentences import SENTENCE_END

SORT_BATCH_EVENTS = 10_000  # SubStation events can be in any order; a film has far fewer
MAX_SENTENCE_GAP_MS = 2000  # after a longer pause, a cue starts a new paragraph
_PADDING = " \t\r\0\x1a\ufeff"
_TIME = r"(?:(\d+):)?(\d{1,2}):(\d{1,2})(?:[.,:](\d{1,3}))?"
_TIMING_LINE = re.compile(rf"\s*-?{_TIME}\s*--?>\s*{_TIME}")
_SUBSTATION_LINE = re.compile(r"\[(script info|events|v4\+? styles)\]|dialogue:", re.IGNORECASE)
_SUBSTATION_COLUMNS = [
    "layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text",
]  # fmt: skip
_NON_CUE_BLOCK = re.compile(r"NOTE(\s|$)|(STYLE|REGION)\s*$")
_MARKUP = re.compile(
    r"<rt\b[^<>]*>[^<]*|</?(?:[ibusvc]|font|span|ruby|rt|lang)(?:[.\s][^<>]*)?>|<\d[\d:.]+>"
    r"|\{\\[^{}]*\}|\{/?[ibu]\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"\n|\\N|<br\s*/?>")
_NEW_SPEAKER = re.compile(r"[-‐–—♪]|>>")

Cue = tuple[int, int, str]  # start and end in milliseconds, and the text


class SubtitleReader(ParagraphReader):
    """Reads the dialogue. The lines and cues of one sentence become one paragraph."""

    def iter_paragraphs(self) -> Iterator[str]:
        lines = self._iter_lines()
        for line in lines:
            if _SUBSTATION_LINE.match(line):
                yield from _join_cues(self._iter_substation_cues(chain([line], lines)))
            elif line.startswith("WEBVTT") or _TIMING_LINE.match(line):
                yield from _join_cues(_iter_cues(chain([line], lines), line.startswith("WEBVTT")))

    def describe_missing_text(self) -> str:
        return (
            f"{self.source.name} has no SRT, WebVTT or ASS cue. If it is plain text, name it .txt."
        )

    def _iter_lines(self) -> Iterator[str]:
        pending = ""
        for block in iter_decoded_text(self):
            *lines, pending = (pending + block).split("\n")
            limits.check_record_size(len(pending), self.source.name)
            yield from (line.strip(_PADDING) for line in lines)
        yield pending.strip(_PADDING)

    def _iter_substation_cues(self, lines: Iterator[str]) -> Iterator[Cue]:
        cues = self._iter_dialogue(lines)
        while batch := list(islice(cues, SORT_BATCH_EVENTS)):
            yield from sorted(batch, key=lambda cue: cue[0])

    def _iter_dialogue(self, lines: Iterator[str]) -> Iterator[Cue]:
        """Split events by the file's `Format` line, which the parser of pysubs2 ignores."""
        columns = _SUBSTATION_COLUMNS
        for line in lines:
            key, _, values = line.partition(":")
            if key.lower() == "format" and values.lower().endswith("text"):
                columns = values.lower().replace(" ", "").split(",")
            elif key.lower() == "dialogue":
                fields = dict(zip(columns, values.split(",", len(columns) - 1), strict=False))
                timing = _TIMING_LINE.match(f"{fields.get('start')}-->{fields.get('end')}")
                if not timing or "text" not in fields:
                    raise UsageError(
                        f"A Dialogue line of {self.source.name} lacks one of the fields "
                        f"{', '.join(columns)}. Correct that line or the Format line."
                    )
                event = pysubs2.SSAEvent(text=fields["text"])
                if "\\p" not in event.text or not event.is_drawing:
                    yield *_parse_timing(timing), event.plaintext


def _iter_cues(lines: Iterable[str], is_webvtt: bool) -> Iterator[Cue]:
    """Split SRT or WebVTT into cues.

    pysubs2 is not used here: it adds WebVTT's comments and cue identifiers to the previous cue.
    """
    times, payload, is_comment = None, list[str](), False
    for line in lines:
        if timing := _TIMING_LINE.match(line):
            if payload and (payload[-2:-1] == [""] if is_webvtt else payload[-1].isdigit()):
                payload.pop()  # the identifier of the new cue
            if times:
                yield *times, "\n".join(payload)
            times = _parse_timing(timing)
            payload, is_comment = [], False
            continue
        if is_webvtt and (payload[-1:] == [""] or not line):  # an empty line ends a block
            is_comment = bool(line) and (is_comment or bool(_NON_CUE_BLOCK.match(line)))
        if not is_comment:
            payload.append(line)
    if times:
        if len(payload) > 1 and not payload[-2] and payload[-1].isdigit():
            payload.pop()  # the file ends after a cue number
        yield *times, "\n".join(payload)


def _parse_timing(timing: re.Match[str]) -> tuple[int, int]:
    return _to_milliseconds(timing.groups()[:4]), _to_milliseconds(timing.groups()[4:])


def _to_milliseconds(parts: tuple[str | None, ...]) -> int:
    hours, minutes, seconds = (int(part or 0) for part in parts[:3])
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + int((parts[3] or "").ljust(3, "0"))


def _join_cues(cues: Iterable[Cue]) -> Iterator[str]:
    paragraph, previous_lines, previous_end = "", list[str](), 0
    for start, end, text in cues:
        lines = [html.unescape(line).strip() for line in _LINE_BREAK.split(_MARKUP.sub("", text))]
        lines = list(filter(None, lines))
        # Roll-up captions, and layered copies of an event, repeat lines that are still displayed.
        repeated_count = (
            _count_repeated_lines(previous_lines, lines) if start <= previous_end else 0
        )
        for index, line in enumerate(lines[repeated_count:], repeated_count):
            is_continued = index > repeated_count or (
                start - previous_end <= MAX_SENTENCE_GAP_MS
                and not SENTENCE_END.search(paragraph[-9:])
                and not line[0].isupper()
                and (line[0].islower() or index > 0 or paragraph.endswith((",", "،", "፣")))
            )
            is_open = 0 < len(paragraph) < MAX_SECTION_LENGTH
            if is_open and is_continued and not _NEW_SPEAKER.match(line):
                paragraph += choose_separator(paragraph, line) + line
            else:
                yield paragraph
                paragraph = line
        previous_lines, previous_end = lines or previous_lines, end
    yield paragraph


def _count_repeated_lines(previous_lines: list[str], lines: list[str]) -> int:
    """Return how many first `lines` repeat the last `previous_lines`. A screen holds at most 4."""
    counts = range(min(len(lines), 4), 0, -1)
    return next((count for count in counts if previous_lines[-count:] == lines[:count]), 0)
