"""Restore the Thai marks that PDF fonts encode as positional glyphs in the Private Use Area."""

import re

# The low bytes of the Thai characters, in the order of the glyphs from U+F700 (Windows fonts) and
# from U+F884 (Mac fonts).
GLYPH_BLOCKS = {
    0xF700: "10 34 35 36 37 48 49 4a 4b 4c 48 49 4a 4b 4c 0d 31 4d 47 48 49 4a 4b 4c 38 39 3a",
    0xF884: "31 34 35 36 37 47 48 48 48 49 49 49 4a 4a 4a 4b 4b 4b 4c 4c 4c 4d 0d 38 39 3a 10",
}
THAI_BY_GLYPH = {
    first + index: 0x0E00 + low_byte
    for first, low_bytes in GLYPH_BLOCKS.items()
    for index, low_byte in enumerate(bytes.fromhex(low_bytes))
}
GLYPH = "[\uf700-\uf71a\uf884-\uf89e]"
# Icon fonts use the same code points, so a mark must follow a Thai consonant or its vowel sign.
# The two consonants may also start a word.
GLYPH_RUN = re.compile(
    f"(?<=[ก-ฮ\u0e31\u0e34-\u0e3a]){GLYPH}+|[\uf700\uf70f\uf89a\uf89e]{GLYPH}*(?=[ก-\u0e4e])"
    f"|(?<=[ะ-ไ\u0e47-\u0e4e])[\uf700\uf70f\uf89a\uf89e]{GLYPH}*"
)
ANY_GLYPH = re.compile(GLYPH)


def restore_thai_marks(text: str) -> str:
    """Replace each private-use glyph within Thai text by the character that it shows."""
    if not ANY_GLYPH.search(text):
        return text
    return GLYPH_RUN.sub(lambda match: match[0].translate(THAI_BY_GLYPH), text)
