"""The reader for XLIFF 1.2 and 2 (XML Localization Interchange File Format)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from tsafta.io.pairs.tmx import extract_segment_text
from tsafta.io.pairs.unit_reader import Record, UnitReader, get_local_name

# The attributes that hold the text of an empty inline element, such as a variable.
EQUIVALENT_ATTRIBUTES = ("equiv-text", "equiv", "disp")
LANGUAGE_ATTRIBUTES = (("source-language", "srcLang"), ("target-language", "trgLang"))


class XliffReader(UnitReader):
    """Reads each `trans-unit` of version 1.2, and each `segment` of version 2."""

    def iter_records(self) -> Iterator[Record]:
        for unit, ancestors in self.iter_elements("trans-unit", "unit"):
            attributes = {
                name: value for element in (*ancestors, unit) for name, value in element.items()
            }
            if attributes.get("translate") == "no":
                continue
            tags = (attributes.get(old) or attributes.get(new) for old, new in LANGUAGE_ATTRIBUTES)
            fields = dict(zip(("source", "target"), self.order_sides(*tags), strict=True))
            notes = [
                {"type": "note", "text": note.text or ""} for note in unit.iterfind(".//{*}note")
            ]
            for segment in unit.findall("{*}segment") or [unit]:
                record: Record = {"unit": unit.get("id"), "file": attributes.get("original")}
                for name, field in fields.items():
                    element = segment.find(f"{{*}}{name}")
                    record[field] = "" if element is None else _extract_text(element)
                    if element is not None and name == "target":
                        record["state"] = element.get("state") or segment.get("state")
                record["notes"] = notes or None
                yield {name: value for name, value in record.items() if value is not None}


def _extract_text(element: Element) -> str:
    """Return the text without formatting codes. A variable stays, in its declared form."""
    for child in element.iter():
        name = get_local_name(child)
        equivalent = next(filter(None, map(child.get, EQUIVALENT_ATTRIBUTES)), None)
        if name in ("x", "ph") and equivalent:
            child.tag, child.text = "text", equivalent
        elif name == "x":
            child.tag = "ph"
    return extract_segment_text(element)
