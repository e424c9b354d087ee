"""The reader for Word documents (WordprocessingML, ECMA-376), transitional and strict."""

import posixpath
import zipfile
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import fromstring
from xml.parsers import expat

from tsafta.io import limits
from tsafta.io.documents.paragraphs import SECTION_BREAK, ParagraphReader
from tsafta.io.documents.zip_package import open_package, read_part
from tsafta.io.sources.source import HEAD_BYTES

# Tracked deletions, old formatting, ruby annotations, and the second copy of a text box.
_SKIPPED_ELEMENTS = {"del", "moveFrom", "pPr", "rPrChange", "rt", "Fallback"}
_RUN_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_FALSE_VALUES = {"0", "false", "off"}


class DocxReader(ParagraphReader):
    """Reads the body, then footnotes and endnotes. Headers, footers and comments are skipped."""

    def iter_paragraphs(self) -> Iterator[str]:
        with open_package(self.source) as package:
            bodies = self._find_related_parts(package, "", "officeDocument")
            for body in bodies or ["word/document.xml"]:
                notes = self._find_related_parts(package, body, "footnotes", "endnotes")
                for name in (body, *notes):
                    yield from self._iter_part_paragraphs(package, name)
                yield SECTION_BREAK

    def _find_related_parts(self, package: zipfile.ZipFile, part: str, *types: str) -> list[str]:
        directory, name = posixpath.split(part)
        relationships_name = posixpath.join(directory, "_rels", f"{name}.rels")
        if relationships_name not in package.namelist():
            return []
        relationships = fromstring(read_part(package, relationships_name, self.source))
        return [
            posixpath.normpath(posixpath.join(directory, item.get("Target", ""))).lstrip("/")
            for relationship_type in types
            for item in relationships
            if item.get("Type", "").endswith(f"/{relationship_type}")
        ]

    def _iter_part_paragraphs(self, package: zipfile.ZipFile, name: str) -> Iterator[str]:
        handler, parser = _ParagraphHandler(), expat.ParserCreate(namespace_separator="}")
        parser.buffer_text = True
        parser.StartElementHandler = handler.handle_start_tag
        parser.EndElementHandler = handler.handle_end_tag
        parser.CharacterDataHandler = handler.handle_text
        pending_bytes = 0
        with package.open(name) as file:
            for block in iter(partial(file.read, HEAD_BYTES), b""):
                parser.Parse(block)
                pending_bytes = 0 if handler.paragraphs else pending_bytes + len(block)
                limits.check_record_size(pending_bytes, self.source.name)
                yield from handler.paragraphs
                handler.paragraphs.clear()
        parser.Parse(b"", True)
        yield from handler.paragraphs


class _ParagraphHandler:
    """Collects paragraphs from parser events. A table row is one paragraph, with tabs."""

    def __init__(self) -> None:
        self.paragraphs: list[str] = []
        self._path: list[str] = []
        # The pieces of each open paragraph, cell and row. A text box nests paragraphs.
        self._containers: list[tuple[str, list[str]]] = []
        self._skipped_depth = 0  # the depth of the outermost skipped element; 0 outside one

    def handle_start_tag(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition("}")[2]
        self._path.append(name)
        if len(self._path) > limits.MAX_NESTING_DEPTH:
            raise OSError(f"its XML is nested over {limits.MAX_NESTING_DEPTH} levels, the limit")
        if self._skipped_depth:
            return
        if name in _SKIPPED_ELEMENTS:
            self._skipped_depth = len(self._path)
        elif name in ("p", "tc", "tr"):
            self._containers.append((name, []))
        elif name in _RUN_CHARACTERS and self._containers:
            self._containers[-1][1].append(_RUN_CHARACTERS[name])
        elif name == "vanish" and self._path[-3:-2] == ["r"]:  # hidden text: skip the run
            self._skipped_depth = (
                0 if _FALSE_VALUES & {*attributes.values()} else len(self._path) - 2
            )

    def handle_text(self, text: str) -> None:
        if self._path[-1] == "t" and self._containers and not self._skipped_depth:
            self._containers[-1][1].append(text)

    def handle_end_tag(self, _: str) -> None:
        name = self._path.pop()
        if self._skipped_depth:
            self._skipped_depth *= len(self._path) >= self._skipped_depth
        elif name in ("p", "tc", "tr"):
            separator = {"p": "", "tc": "\n", "tr": "\t"}[name]
            text = separator.join(filter(None, self._containers.pop()[1])).strip()
            is_in_table = self._containers and self._containers[-1][0] != "p"
            (self._containers[-1][1] if is_in_table else self.paragraphs).append(text)
