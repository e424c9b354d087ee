"""Reader selection for translation pairs."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError, XMLPullParser

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import as_json, as_strings
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.io.csv.reader import DelimitedReader
from tsafta.io.documents.plain_text import PlainTextReader
from tsafta.io.pairs.fields import PairFieldsReader, PairReadSettings
from tsafta.io.pairs.language_fields import LanguageLists, MultiwayReader, is_multiway
from tsafta.io.pairs.line_files import LineFilesReader
from tsafta.io.pairs.names import Languages, find_side_by_tag
from tsafta.io.pairs.po import PoReader
from tsafta.io.pairs.tmx import TmxReader
from tsafta.io.pairs.unit_reader import UnitReader, get_local_name
from tsafta.io.pairs.xliff import XliffReader
from tsafta.io.reader import Reader, ReadSettings
from tsafta.io.registry import list_table_settings, open_reader
from tsafta.io.sources.source import Source
from tsafta.io.sources.streams import COMPRESSED_SUFFIXES
from tsafta.io.text_field import NON_TEXT_VALUE

CHUNK_BYTES = 4 << 20
# Deleting these leaves the markup of any encoding, UTF-16 included, as ASCII.
_NON_ASCII_TEXT = bytes(byte for byte in range(256) if not 32 <= byte < 127 and byte not in b"\t\n")
_JSON_STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?')
_LICENCE = re.compile("licen[cs]e|copyright", re.IGNORECASE)
# By suffix. Those of XML formats are also their root elements.
UNIT_READERS = {"tmx": TmxReader, "xliff": XliffReader, "xlf": XliffReader, "po": PoReader}
_SIDES_BY_ROLE = {"src": 0, "source": 0, "tgt": 1, "trg": 1, "target": 1}


def open_pair_readers(
    sources: Sequence[Source],
    settings: PairReadSettings,
    languages: Languages,
    is_repairing: bool = False,
) -> Iterator[Reader]:
    """Yield a reader of `source` and `target` fields for each input.

    Two parallel line files share one reader, at the position of the later file. If
    `is_repairing`, their line counts may differ.

    Raises:
        UsageError: A line file has no partner, or the fields of the two sides are ambiguous.
    """
    settings = msgspec.structs.replace(settings, text_unit="line", text_field=settings.source_field)
    unpaired: list[PlainTextReader] = []
    for source in sources:
        if isinstance(reader := _open_pair_reader(source, settings, languages), UnitReader):
            yield reader
        elif not isinstance(reader, PlainTextReader):
            yield PairFieldsReader(reader, settings, languages)
        elif partner := _pop_partner(reader, unpaired, languages):
            is_reversed = _parse_file_side(partner.source, languages)[0] == 1
            yield LineFilesReader(
                *((reader, partner) if is_reversed else (partner, reader)), is_repairing
            )
        else:
            unpaired.append(reader)
    if len(unpaired) == 2:
        sides = [_parse_file_side(reader.source, languages)[0] for reader in unpaired]
        if sides[0] is None or sides[0] != sides[1]:
            source_file, target_file = (
                unpaired[::-1] if sides[0] == 1 or sides[1] == 0 else unpaired
            )
            yield LineFilesReader(source_file, target_file, is_repairing)
            return
    if unpaired:
        raise UsageError(
            f"{unpaired[0].source.name} has one text per line, and no input matches it as a "
            "translation. Pass two such files, the source first, or end their names with their "
            f"languages: train.{languages[0].code} and train.{languages[1].code}."
        )


def open_table_readers(sources: Sequence[Source], settings: PairReadSettings) -> Iterator[Reader]:
    """Yield a reader for each input of a run with language fields or several languages.

    Raises:
        UsageError: An input is not a table.
    """
    settings = msgspec.structs.replace(settings, text_unit="line", text_field=settings.source_field)
    for source in sources:
        reader = None if find_unit_reader(source) else open_reader(source, settings)
        if isinstance(reader, PlainTextReader) and _has_columns(reader.head):
            reader = DelimitedReader(source, settings)
        if reader is None or isinstance(reader, PlainTextReader):
            raise UsageError(
                f"{source.name} is not a table. Language fields and lists of languages need one, "
                "such as JSON Lines or CSV. Give this file its own run, with one language pair."
            )
        yield reader


def open_multilingual_readers(
    sources: Sequence[Source], settings: PairReadSettings, languages: LanguageLists
) -> Iterator[Reader]:
    """Like `open_pair_readers`, for the inputs of `open_table_readers`."""
    if len(languages[0]) > 1 and not settings.source_lang_field:
        raise UsageError("--source-lang takes several languages only with --source-lang-field.")
    for reader in open_table_readers(sources, settings):
        if is_multiway(settings, languages):
            yield MultiwayReader(reader, settings, languages)
        else:
            yield PairFieldsReader(reader, settings, (languages[0][0], languages[1][0]))


def read_all_texts(
    source: Source, encoding: str | None, languages: Languages
) -> Iterator[pa.Array]:
    """Yield every text of a file, from all tables, fields and nesting levels, by column."""
    settings = ReadSettings(encoding=encoding, text_unit="line")
    has_units = find_unit_reader(source) is not None
    for table_settings in [settings] if has_units else list_table_settings(source, settings):
        yield from _extract_texts(_open_pair_reader(source, table_settings, languages))


def _extract_texts(reader: Reader) -> Iterator[pa.Array]:
    source = reader.source
    if isinstance(reader, UnitReader):
        reader.requires_pair = False
    unreadable_count = 0
    for chunk in reader.iter_chunks(CHUNK_BYTES):
        rows = reader.parse_chunk(chunk)
        unreadable_count += len(rows.unreadable)
        yield to_large_string([line.raw for line in rows.unreadable.values()])
        for name, column in zip(rows.fields.column_names, rows.fields.columns, strict=True):
            if _LICENCE.fullmatch(name):
                continue
            yield _drop_non_text(texts := as_strings(column))
            non_strings = as_json(column).filter(texts.is_null())
            nested = non_strings.filter(
                pc.match_substring_regex(non_strings, r"^[\[{]")
            ).to_pylist()
            yield _drop_non_text(
                to_large_string([text for value in nested for text in _iter_json_strings(value)])
            )
    if unreadable_count:
        reader.warn(
            f"{unreadable_count:,} lines of {source.name} do not parse, and count as plain text."
        )
    for warning in (*source.warnings, *reader.warnings):
        logging.getLogger("tsafta").warning(warning)


def _drop_non_text(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    return texts.filter(pc.invert(pc.match_substring_regex(texts, NON_TEXT_VALUE)))


def _iter_json_strings(value: str) -> Iterator[str]:
    """Yield the strings in a JSON value, excluding object keys."""
    for string, is_key in _JSON_STRING.findall(value):
        if not is_key:
            yield json.loads(string, strict=False).encode(errors="replace").decode()


def is_tmx(source: Source) -> bool:
    """Return whether the file has the suffix `.tmx`, or is XML with the root element `tmx`."""
    return find_unit_reader(source) is TmxReader


def find_unit_reader(source: Source) -> type[UnitReader] | None:
    """Return the reader of a TMX, XLIFF or PO file, by its suffix or else its root element."""
    name = source.name.lower()
    name = name.rpartition(".")[0] if name.endswith(COMPRESSED_SUFFIXES) else name
    if "." in name and (reader_type := UNIT_READERS.get(name.rpartition(".")[2])):
        return reader_type
    head = source.head.translate(None, _NON_ASCII_TEXT).lstrip()
    if not head.startswith(b"<"):
        return None
    parser: XMLPullParser[Any] = XMLPullParser(["start"])
    parser.feed(head.decode())
    events: Iterator[Any] = parser.read_events()
    try:
        return UNIT_READERS.get(get_local_name(next(events)[1]))
    except (ParseError, StopIteration):
        return None


def _open_pair_reader(source: Source, settings: ReadSettings, languages: Languages) -> Reader:
    if reader_type := find_unit_reader(source):
        return reader_type(source, settings, languages)
    reader = open_reader(source, settings)
    if isinstance(reader, PlainTextReader) and _has_columns(reader.head):
        return (
            DelimitedReader(source, settings)
            if _parse_file_side(source, languages)[0] is None
            else reader
        )
    return reader


def _has_columns(head: bytes) -> bool:
    lines = list(filter(bytes.strip, head.split(b"\n")))
    return sum(b"\t" in line.strip() for line in lines) > 0.8 * len(lines)


def _parse_file_side(source: Source, languages: Languages) -> tuple[int | None, list[str]]:
    """Return the last side named in a file name, as in `dev.en-ha.ha.gz`, and the other parts."""
    parts = re.split(r"[./_ -](?![A-Z][a-z]{3}\b)", source.name)
    sides = [
        _SIDES_BY_ROLE.get(part.casefold(), find_side_by_tag(part, languages)) for part in parts
    ]
    side_indices = [index for index, side in enumerate(sides) if side is not None]
    is_direction = (
        len(side_indices) == 2
        and side_indices[0] + 1 == side_indices[1]
        and sides[side_indices[0]] != sides[side_indices[1]]
    )
    if not side_indices or (
        is_direction and "-".join(parts[side_indices[0] : side_indices[1] + 1]) in source.name
    ):
        return None, parts
    return sides[side_indices[-1]], parts[: side_indices[-1]] + parts[side_indices[-1] + 1 :]


def _pop_partner(
    reader: PlainTextReader, unpaired: list[PlainTextReader], languages: Languages
) -> PlainTextReader | None:
    """Remove and return the unpaired file whose name differs only in its side."""
    side, other_parts = _parse_file_side(reader.source, languages)
    for other in unpaired if side is not None else ():
        if _parse_file_side(other.source, languages) == (1 - (side or 0), other_parts):
            unpaired.remove(other)
            return other
    return None
