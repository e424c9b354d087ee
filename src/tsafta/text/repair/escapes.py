r"""Decode the literal escapes that a serializer left in a text, such as `\u0199` and `\xc6\x99`."""

import re
import unicodedata

ESCAPE_RUN = re.compile(r"(?:\\x[89a-fA-F][0-9a-fA-F])+|(?:\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})+")
# Program text: quoted or indented code, assignments, calls, JSON members and character ranges.
CODE = re.compile(
    r"`[^`]*\\[uUx][^`]*`|<code|^(?: {4}|\t|>>> |\$ )|[{;]\s*$|^\s*[{}]"
    r"""|(?:[\w\])] ?[=+]=? ?|\w\(|["']: ?|\[|\breturn |\becho |\bprintf? )[bur]?["'/]"""
    r"|[0-9a-fA-F]-\\[ux][0-9a-fA-F]{2,4}[\]\\]"
)
CODE_FENCE = re.compile(r"\s*(?:```|~~~)")
# In most languages, a text about escapes has one of these terms.
TECHNICAL_TERM = re.compile(
    r"(?i)\b(?:unicode|utf-?(?:8|16)|ascii|json|python|javascript|regex|code ?point|backslash"
    r"|escape (?:sequence|character|code)|hexadecimal)|\bU\+[0-9A-F]{4}"
)
BYTES_LITERAL = re.compile(r"""b(['"])(.*)\1""", re.DOTALL)
SHORT_ESCAPE = re.compile(r"""\\([nrt'"\\])""")
SHORT_ESCAPE_VALUES = {"n": "\n", "r": "\r", "t": "\t"}
MIN_STANDALONE_RUNS = 3


def decode_escapes(text: str) -> str:
    """Decode the escapes of non-ASCII characters in prose. Code is not changed.

    The evidence of damage is an escape within a word, or several words that consist of escapes.
    """
    if not ESCAPE_RUN.search(text) or TECHNICAL_TERM.search(text):
        return text
    literal = BYTES_LITERAL.fullmatch(text) if text.isascii() else None
    lines = (literal[2] if literal else text).split("\n")
    evidence, is_fenced = 0, False
    for index, line in enumerate(lines):
        is_fenced ^= bool(CODE_FENCE.match(line))
        if not is_fenced and ESCAPE_RUN.search(line) and not CODE.search(line):
            lines[index], line_evidence = _decode_line(line)
            evidence += line_evidence * (MIN_STANDALONE_RUNS if literal else 1)
    if evidence < MIN_STANDALONE_RUNS:
        return text
    decoded = "\n".join(lines)
    if literal or (text.isascii() and len(lines) == 1 and not re.search(r"[A-Z]:\\", text)):
        # The whole text was serialized, so its line breaks and quotes are also escaped.
        return SHORT_ESCAPE.sub(lambda match: SHORT_ESCAPE_VALUES.get(match[1], match[1]), decoded)
    return decoded


def _decode_line(line: str) -> tuple[str, int]:
    """Return the decoded line, and the evidence that its escapes are damage."""
    evidence, characters = 0, set(line)

    def replace_run(match: re.Match[str]) -> str:
        nonlocal evidence
        decoded = _decode_run(match[0])
        before, after = line[match.start() - 1 : match.start()], line[match.end() : match.end() + 1]
        # A serializer escapes every occurrence of a character. A line with both forms explains it.
        if decoded is None or before == "\\" or not "".join(characters & set(decoded)).isascii():
            return match[0]
        is_in_word = before.isalpha() or after.isalpha()
        evidence += MIN_STANDALONE_RUNS if is_in_word else min(len(decoded) - 1, 2)
        return decoded

    return ESCAPE_RUN.sub(replace_run, line), evidence


def _decode_run(run: str) -> str | None:
    """Return the characters of a run of escapes, or None if they are not valid text."""
    try:
        characters = run.encode().decode("unicode_escape")
        if run.startswith("\\x"):
            decoded = characters.encode("latin1").decode()
        else:
            decoded = characters.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        return None
    has_control = any(
        character.isascii() and unicodedata.category(character) == "Cc" and not character.isspace()
        for character in decoded
    )
    return None if has_control else decoded
