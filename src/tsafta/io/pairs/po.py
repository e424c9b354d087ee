"""The reader for the PO files of GNU gettext."""

import gettext
import re
from collections.abc import Iterator
from contextlib import suppress

from tsafta.errors import UsageError
from tsafta.io.decoding import transcode_to_utf8
from tsafta.io.pairs.names import PAIR_SIDES
from tsafta.io.pairs.unit_reader import Record, UnitReader

_STRING = r'"((?:[^"\\]|\\.)*)"'
_LINE = re.compile(rf"(msgctxt|msgid|msgid_plural|msgstr(?:\[\d+\])?)?\s*{_STRING}")
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|.)")
_CONTROL_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_CHARSET = re.compile(rb'"Content-Type:[^"]*charset=(?!CHARSET)([\w.:-]+)')
_LANGUAGE = re.compile(r"^Language: *(\S+)", re.MULTILINE)
_PLURAL_FORMULA = re.compile(r"^Plural-Forms:.*\bplural *=([^;\n]+)", re.MULTILINE)
FLAGS_KEY = "#,"

Entry = dict[str, str]  # by keyword


class PoReader(UnitReader):
    """Reads each translated form as a pair. As in gettext, a fuzzy entry is untranslated."""

    def iter_records(self) -> Iterator[Record]:
        fields: tuple[str, ...] = PAIR_SIDES
        singular_keyword = "msgstr[0]"
        for entry in self._iter_entries():
            if not entry["msgid"] and "msgctxt" not in entry:
                header = entry.get("msgstr", "")
                fields = self.order_sides(None, next(iter(_LANGUAGE.findall(header)), None))
                singular_keyword = f"msgstr[{_find_singular_index(header)}]"
                continue
            keywords = [keyword for keyword in entry if keyword.startswith("msgstr")]
            for keyword in keywords:
                is_singular = keyword == singular_keyword and len(keywords) > 1
                original = (
                    entry["msgid"] if is_singular else entry.get("msgid_plural", entry["msgid"])
                )
                record = dict(zip(fields, (original, entry[keyword]), strict=True))
                if "fuzzy" in entry.get(FLAGS_KEY, ""):
                    record |= {fields[1]: "", "fuzzy_translation": entry[keyword]}
                yield record | ({"context": entry["msgctxt"]} if "msgctxt" in entry else {})

    def _iter_entries(self) -> Iterator[Entry]:
        entry: Entry = {}
        keyword = ""
        for line_number, line in enumerate(map(str.strip, self._read_text().split("\n")), 1):
            if keyword.startswith("msgstr") and line.startswith(("#", "msgctxt", "msgid")):
                yield entry
                entry, keyword = {}, ""
            if line.startswith("#~"):  # an obsolete entry, which owns the flags above it
                entry = {}
            elif line.startswith(FLAGS_KEY):
                entry[FLAGS_KEY] = entry.get(FLAGS_KEY, "") + line
            elif line and not line.startswith("#"):
                match = _LINE.fullmatch(line)
                keyword = (match[1] or keyword) if match else ""
                if not match or not (keyword in ("msgctxt", "msgid") or "msgid" in entry):
                    raise UsageError(f"Line {line_number} of {self.source.name} is not valid PO.")
                entry[keyword] = entry.get(keyword, "") + _unescape_string(match[2])
        if keyword.startswith("msgstr"):
            yield entry
        elif keyword:
            raise UsageError(f"The last entry of {self.source.name} has no msgstr.")

    def _read_text(self) -> str:
        with (
            self.source.wrap_read_errors(LookupError, ValueError),
            self.source.open(self.warn) as file,
        ):
            content = file.read()
            charset = next(iter(_CHARSET.findall(self.source.head)), b"utf-8").decode()
            if self.settings.encoding:
                content = b"".join(transcode_to_utf8(iter([content]), self.settings.encoding))
                charset = "utf-8"
            return content.decode(charset).removeprefix("\ufeff")


def _find_singular_index(header: str) -> int:
    """Return the index of the plural form for the count 1. In Arabic, form 0 is for zero."""
    with suppress(IndexError, ValueError, ZeroDivisionError):  # no formula, or a template's
        return gettext.c2py(_PLURAL_FORMULA.findall(header)[0])(1)
    return 0


def _unescape_string(text: str) -> str:
    """Decode the escapes of C. An octal or a hexadecimal escape is one byte of UTF-8."""

    def decode_escape(match: re.Match[bytes]) -> bytes:
        escape = match[1]
        if escape[0] in b"01234567":
            return bytes([int(escape, 8) & 0xFF])
        if len(escape) > 1:
            return bytes([int(escape[1:], 16)])
        return bytes([_CONTROL_ESCAPES.get(escape[0], escape[0])])

    return _ESCAPE.sub(decode_escape, text.encode()).decode(errors="replace")
