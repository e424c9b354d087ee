"""Size-limited access to the parts of a document that is a zip file: DOCX or EPUB."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from tsafta.io import limits
from tsafta.io.sources.archive_member import ARCHIVE_ERRORS
from tsafta.io.sources.source import Source


@contextmanager
def open_package(source: Source) -> Iterator[zipfile.ZipFile]:
    """Open `source`. A corrupt file, a missing part or invalid XML raises `UsageError`."""
    with (
        source.wrap_read_errors(*ARCHIVE_ERRORS, KeyError, ParseError, ExpatError),
        source.open_seekable() as file,
        zipfile.ZipFile(file) as package,
    ):
        unpacked_bytes = sum(part.file_size for part in package.infolist())
        limits.check_unpacked_size(unpacked_bytes, source.stored_size)
        yield package


def read_part(package: zipfile.ZipFile, name: str, source: Source) -> bytes:
    """Return the part `name`. Raise `UsageError` if it exceeds the size limit of a record."""
    limits.check_record_size(package.getinfo(name).file_size, source.name)
    return package.read(name)
