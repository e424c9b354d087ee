"""Streaming access to a text file as strings, for formats that are parsed in Python."""

import codecs
from collections.abc import Iterator

from tsafta.errors import UsageError
from tsafta.io.lines import TextReader
from tsafta.io.reader import Reader
from tsafta.io.sources.source import HEAD_BYTES


def iter_decoded_text(reader: Reader) -> Iterator[str]:
    """Yield the source of `reader` in blocks that may end within a line.

    Raises:
        UsageError: The file is not UTF-8, and neither a BOM nor `read.encoding` names its encoding.
    """
    text_reader = TextReader(reader.source, reader.settings)
    text_reader.warnings = reader.warnings
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        yield from map(decoder.decode, text_reader.iter_blocks(HEAD_BYTES))
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{reader.source.name} has the byte {error.object[error.start]:#x}, which is not valid "
            "UTF-8. Name its encoding with --encoding, such as cp1252, or repair the file."
        ) from None
