"""The base class of the readers for TMX, XLIFF and PO, which list translation units."""

import codecs
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import msgspec
import pyarrow as pa

from tsafta.arrow.columns import to_json_column
from tsafta.errors import UsageError
from tsafta.io.decoding import transcode_to_utf8
from tsafta.io.json.parser import build_columns
from tsafta.io.pairs.names import PAIR_SIDES, Languages, find_side_by_tag, split_words
from tsafta.io.reader import Reader, ReadSettings, group_by_weight
from tsafta.io.sources.source import HEAD_BYTES, Source
from tsafta.languages import codes

Record = dict[str, Any]


class UnitReader(Reader):
    """Converts the records of `iter_records` to chunks.

    Attributes:
        languages: The languages of `source` and of `target`.
        requires_pair: Whether a file in other languages is an error.
    """

    def __init__(self, source: Source, settings: ReadSettings, languages: Languages) -> None:
        super().__init__(source, settings)
        self.languages = languages
        self.requires_pair = True

    def detect_text_fields(self) -> tuple[str, ...]:
        return PAIR_SIDES

    def iter_records(self) -> Iterator[Record]:
        """Yield a record for each translation unit."""
        raise NotImplementedError

    def iter_chunks(self, chunk_size: int) -> Iterator[pa.Table]:
        for records in group_by_weight(map(_encode_record, self.iter_records()), chunk_size):
            columns = build_columns(records, self.source.name)
            yield pa.table({name: to_json_column(values) for name, values in columns.items()})

    def order_sides(self, source_tag: str | None, target_tag: str | None) -> tuple[str, ...]:
        """Return the fields for the original and for the translation, given the declared tags.

        Raises:
            UsageError: A tag names a language that is not one of `languages`.
        """
        tags = source_tag or "", target_tag or ""
        sides = [find_side_by_tag(tag, self.languages) for tag in tags]
        for tag, side in zip(tags, sides, strict=True):
            is_known = any(map(codes.find_code, split_words(tag)[:1]))
            if side is None and is_known and self.requires_pair:
                labels = " and ".join(profile.label for profile in self.languages)
                raise UsageError(
                    f"{self.source.name} declares the language {tag!r}, but the run has {labels}. "
                    "Correct --source-lang and --target-lang, or leave the file out."
                )
        # Some tools declare the original's language for both sides.
        is_reversed = sides[0] != sides[1] and (sides[0] == 1 or sides[1] == 0)
        return PAIR_SIDES[::-1] if is_reversed else PAIR_SIDES

    def iter_elements(self, *unit_names: str) -> Iterator[tuple[Element, list[Element]]]:
        """Parse the input as XML, and yield each element of `unit_names` with its ancestors."""
        parser: XMLPullParser[Any] = XMLPullParser(["start", "end"])
        ancestors, truncation_warnings = list[Element](), list[str]()
        with (
            self.source.wrap_read_errors(ParseError, ValueError, RecursionError),
            self.source.open(truncation_warnings.append) as file,
        ):
            blocks: Iterator[Any] = iter(partial(file.read, HEAD_BYTES), b"")
            # For str input, the parser ignores the XML declaration.
            if self.settings.encoding:
                blocks = codecs.iterdecode(
                    transcode_to_utf8(blocks, self.settings.encoding), "utf-8", "replace"
                )
            for block in blocks:
                parser.feed(block)
                events: Iterator[Any] = parser.read_events()
                for event, element in events:
                    if event == "start":
                        ancestors.append(element)
                    elif get_local_name(ancestors.pop()) in unit_names and ancestors:
                        yield element, ancestors
                        del ancestors[-1][:]  # frees the units that have been read
            if truncation_warnings:
                self.warn(truncation_warnings[0])
            else:
                parser.close()


def get_local_name(element: Element) -> str:
    """Return an element's tag without its namespace."""
    return element.tag.rpartition("}")[2]


def _encode_record(record: Record) -> tuple[dict[str, msgspec.Raw], int]:
    values = {name: msgspec.json.encode(value) for name, value in (record or {"id": None}).items()}
    raw_values = {name: msgspec.Raw(value) for name, value in values.items()}
    return raw_values, sum(map(len, values.values()))
