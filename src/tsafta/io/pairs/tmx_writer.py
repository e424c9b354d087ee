"""Serialization of pairs as TMX 1.4."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.json_scalars import concat_strings
from tsafta.io.writer import get_string_bytes
from tsafta.languages.codes import get_shortest_code
from tsafta.languages.profile import Profile
from tsafta.version import __version__

# XML 1.0 cannot represent these characters, not even as references.
INVALID_CHARACTERS = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}
HEADER = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
    '<header creationtool="tsafta" creationtoolversion="{version}" segtype="sentence" '
    'o-tmf="tsafta" adminlang="en" srclang="{source_tag}" datatype="plaintext"/>\n<body>\n'
)
FOOTER = b"</body>\n</tmx>\n"


def serialize_tmx(
    ids: pa.Array, texts: Sequence[pa.Array], languages: Sequence[Profile]
) -> list[bytes | memoryview]:
    """Return the parts of a TMX file, given the texts and the language of each side."""
    tags = list(map(_format_language_tag, languages))
    parts = ['<tu tuid="', _escape_xml(ids), '">']
    for side_texts, tag in zip(texts, tags, strict=True):
        parts += [f'<tuv xml:lang="{tag}"><seg>', _escape_xml(side_texts), "</seg></tuv>"]
    header = HEADER.format(version=__version__, source_tag=tags[0])
    return [header.encode(), get_string_bytes(concat_strings(*parts, "</tu>\n")), FOOTER]


def _format_language_tag(profile: Profile) -> str:
    """Return the BCP 47 tag of a language, with its script if the run names one."""
    code = get_shortest_code(profile.code) or profile.code
    return "-".join(filter(None, (code, profile.target_script)))


def _escape_xml(texts: pa.Array) -> pa.LargeStringArray:
    texts = texts.cast(pa.large_string()).fill_null("")
    for character, escape in ESCAPES.items():
        texts = pc.replace_substring(texts, character, escape)
    return pc.replace_substring_regex(texts, INVALID_CHARACTERS, " ")
