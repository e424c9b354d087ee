"""The reader for TMX 1.4 (Translation Memory eXchange)."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tsafta.errors import UsageError
from tsafta.io.pairs.names import PAIR_SIDES, find_side_by_tag
from tsafta.io.pairs.unit_reader import Record, UnitReader, get_local_name

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# Elements that contain the original document's formatting codes, not text.
INLINE_CODE_TAGS = {"bpt", "ept", "it", "ph", "ut"}
# Native codes of HTML and RTF that end a line, a paragraph or a cell.
_BREAK_CODE = re.compile(
    r"</?(br|hr|p|div|li|dd|dt|td|th|tr|h[1-6])\b|\\(par|line|tab|cell)\b", re.IGNORECASE
)
# Standalone codes that occur inside a word: optional hyphens and break opportunities.
_INTRAWORD_CODE = re.compile(r"\xad|&shy;|\\-|<wbr\b|softhyphen", re.IGNORECASE)
# NUL is invalid in XML, so it can mark a separating code. It becomes a space between two words.
_SEPARATOR = re.compile(r"(?<=[^\s\0(\[{«“‘])\0+(?=[^\s\0)\]}»”’.,;:!?،؛؟።፣])")


class TmxReader(UnitReader):
    """Reads each translation unit: `tuid` as `id`, and notes and other languages as fields."""

    def iter_records(self) -> Iterator[Record]:
        tags: dict[str, None] = {}
        has_pair = False
        for unit, _ in self.iter_elements("tu"):
            record: Record = {"id": unit.get("tuid")} if unit.get("tuid") else {}
            for child in unit:
                if get_local_name(child) == "tuv":
                    tags[tag := child.get(XML_LANG) or child.get("lang") or ""] = None
                    text = "".join(
                        extract_segment_text(segment)
                        for segment in child
                        if get_local_name(segment) == "seg"
                    )
                    side = find_side_by_tag(tag, self.languages)
                    if side is None or PAIR_SIDES[side] in record:
                        record.setdefault("translation", {})[tag] = text
                    else:
                        record[PAIR_SIDES[side]] = text
                else:
                    note = {
                        "type": child.get("type", get_local_name(child)),
                        "text": child.text or "",
                    }
                    record.setdefault("notes", []).append(note)
            has_pair |= all(side in record for side in PAIR_SIDES)
            yield record
        if tags and self.requires_pair and not has_pair:
            labels = " and ".join(profile.label for profile in self.languages)
            raise UsageError(
                f"No unit of {self.source.name} has both {labels}. "
                f"Its languages: {', '.join(list(tags)[:30])}."
            )


def extract_segment_text(segment: Element) -> str:
    """Return the text of an element without its inline codes."""
    for element in segment.iter():
        if get_local_name(element) in INLINE_CODE_TAGS:
            element.text = "\0" if _is_word_separator(element) else None
            del element[:]
    return _SEPARATOR.sub(" ", "".join(segment.itertext())).replace("\0", "")


def _is_word_separator(code: Element) -> bool:
    """Return whether an inline code separates words.

    A placeholder is a break, an image or a variable. Paired codes may format part of a word.
    """
    if get_local_name(code) == "ph":
        return not _INTRAWORD_CODE.search(code.text or "")
    return bool(_BREAK_CODE.search(code.text or ""))
