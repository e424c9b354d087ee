"""The reader for EPUB 2 and 3."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

from resiliparse.extract.html2text import extract_plain_text
from w3lib.encoding import html_to_unicode

from tsafta.io.documents.paragraphs import SECTION_BREAK, InaccessibleTextError, ParagraphReader
from tsafta.io.documents.zip_package import open_package, read_part

CONTAINER_PATH = "META-INF/container.xml"
ENCRYPTION_PATH = "META-INF/encryption.xml"
# An HTML parser reads XHTML's `<title/>` or `<script/>` as a start tag, which hides the chapter.
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([a-zA-Z][\w:-]*+)([^<>]*)/>")
_SKIPPED_SELECTORS = [
    "rt",
    "rp",
    *(f'[epub\\:type~="{name}"]' for name in ("pagebreak", "noteref")),
    *(f'[role="doc-{name}"]' for name in ("pagebreak", "noteref")),
]


class EpubReader(ParagraphReader):
    """Reads the content documents in spine order. Each one starts a section."""

    def iter_paragraphs(self) -> Iterator[str]:
        with open_package(self.source) as package:
            chapters = self._list_chapters(package)
            if self._list_encrypted_parts(package) & {*chapters}:
                raise InaccessibleTextError(
                    f"{self.source.name} is encrypted (DRM). Use a copy without DRM."
                )
            for name in chapters:
                page = html_to_unicode(None, read_part(package, name, self.source))[1]
                text = extract_plain_text(
                    _EMPTY_ELEMENT.sub(r"<\1\2></\1>", page),
                    list_bullets=False,
                    alt_texts=False,
                    skip_elements=_SKIPPED_SELECTORS,
                )
                yield from text.split("\n")
                yield SECTION_BREAK

    def _list_chapters(self, package: zipfile.ZipFile) -> list[str]:
        container = fromstring(read_part(package, CONTAINER_PATH, self.source))
        if (root_file := container.find(".//{*}rootfile[@full-path]")) is None:
            raise OSError(f"its {CONTAINER_PATH} has no rootfile")
        path = unquote(root_file.attrib["full-path"])
        document = fromstring(read_part(package, path, self.source))
        items = {item.get("id"): item for item in document.iterfind("{*}manifest/{*}item")}
        spine = (items[item.get("idref")] for item in document.iterfind("{*}spine/{*}itemref"))
        names = (
            posixpath.join(posixpath.dirname(path), unquote(item.get("href", "").partition("#")[0]))
            for item in spine
            if "nav" not in item.get("properties", "").split()
            and not item.get("media-type", "").startswith("image/")
        )
        return list(dict.fromkeys(map(posixpath.normpath, names)))

    def _list_encrypted_parts(self, package: zipfile.ZipFile) -> set[str]:
        if ENCRYPTION_PATH not in package.namelist():
            return set()
        encryption = fromstring(read_part(package, ENCRYPTION_PATH, self.source))
        return {
            unquote(item.get("URI", "")) for item in encryption.iterfind(".//{*}CipherReference")
        }
