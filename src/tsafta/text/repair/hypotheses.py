"""Decoding hypotheses: each kind of encoding damage, how to recognize it and how to undo it."""

import codecs
import re
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any

from tsafta.text.repair.likelihood import NO_BREAK_SPACE, compute_negative_log_likelihood

# The code pages with which UTF-8 is misread, and the penalty of each in nats.
PRIOR_PENALTIES = {
    "cp1252": -1.0,
    **dict.fromkeys(["mac_roman", "cp1251", "cp1256", "cp874", "cp1250"], 0.5),
    **dict.fromkeys(["cp850", "mac_latin2"], 1.0),
    **dict.fromkeys(["cp437", "cp1254", "iso8859_2"], 4.0),
}
UTF8_CODE_PAGES = tuple(PRIOR_PENALTIES)  # in the order of their bits in `indicators`
# The code pages that are misread as Latin-1, most frequent first, with their scripts.
LEGACY_SCRIPTS = {
    "cp1251": "Cyrl",
    "cp1256": "Arab",
    "cp874": "Thai",
    "iso8859_6": "Arab",
    "koi8_r": "Cyrl",
    "cp1253": "Grek",
    "cp1255": "Hebr",
}
# Code pages that differ from an ISO 8859 page only in its range of control characters.
ISO_SUPERSETS = ("cp1252", "cp1254", "cp874")
NOT_ASCII = "[^\0-\x7f]"


@cache
def build_code_page(name: str) -> str:
    """Return the 256 characters of a code page. An undefined byte is decoded as in Latin-1."""
    return "".join(bytes([byte]).decode(name, "ignore") or chr(byte) for byte in range(256))


def _build_encoding_map(name: str) -> dict[int, int]:
    """Map each code point to its byte. `ISO_SUPERSETS` also accept the ISO control characters."""
    controls = {byte: byte for byte in range(0x80, 0xA0) if name in ISO_SUPERSETS}
    return controls | {ord(character): byte for byte, character in enumerate(build_code_page(name))}


def _build_character_class(characters: str) -> str:
    return f"[{re.escape(characters)}]"


class DecodingHypothesis:
    """One possible cause of damage. Gains and penalties are log-likelihoods in nats."""

    run_pattern: re.Pattern[str]  # matches the runs, which are scored separately
    gap_pattern = re.compile("[\0-\x7f]*")  # the text between two runs of one span
    min_gain: float  # the log-likelihood gain that a span needs

    def repair_run(self, run: str) -> str:
        """Return the original text of a match of `run_pattern`."""
        raise NotImplementedError

    def compute_penalty(self, before: str, run: str, after: str) -> float:
        """Return the penalty for repairing `run` between the characters `before` and `after`."""
        return 0.0

    def is_plausible_span(self, span: str) -> bool:
        """Return whether `span` as a whole is consistent with this damage."""
        return True


class MisreadUtf8(DecodingHypothesis):
    """UTF-8 that was decoded with a single-byte code page."""

    min_gain = 7.0
    SPACE_PENALTY = 4.0
    LOOKALIKE_PENALTY = 14.0
    # Undamaged text that is also valid misread UTF-8, and that is too rare in the training data for
    # the language model. Each pattern matches a run with one character of context on each side.
    CAPITALS_SUFFIX_PATTERN = re.compile(r"\w\w[”“’‘»›«…™®—–°²´•\xa0 ]\W")  # NESCAFÉ™, „CULTURĂ“
    DRAWING_OR_FORMULA_PATTERN = re.compile(
        r"[\W\d][\u2200-\u22ff\u2500-\u25a0πµΩ×÷±¬²³¼½¾°™]+[\W\d]"
    )
    TWO_SYMBOLS_PATTERN = re.compile(
        r".(?:[…—–“”‘’«»„\xa0 ][£¢¥§•®©™°†±≤≥]|×[”“’»])[\W\d]", re.DOTALL
    )  # “£5, ‘×’
    # The most frequent mojibake, although its gain is small: a no-break space in Windows-1252.
    STRAY_CIRCUMFLEX_PATTERN = re.compile(r".Â\xa0.|[^\sA-Z“«\"'(]Â .", re.DOTALL)

    def __init__(self, name: str) -> None:
        self._encoding_map = _build_encoding_map(name)
        self.prior_penalty = PRIOR_PENALTIES[name]
        self._fast_encoding_map = codecs.charmap_build(build_code_page(name))

    def _build_sequence_patterns(self, space: str) -> list[str]:
        """Return patterns that match exactly the valid UTF-8 sequences of 2, 3 and 4 bytes."""
        byte_class = partial(self._build_byte_class, space=space)
        continuation = byte_class(0x80, 0xBF)
        three_byte_limits = [(0xE0, 0xA0, 0xBF), (0xED, 0x80, 0x9F)]
        four_byte_limits = [(0xF0, 0x90, 0xBF), (0xF3, 0xA0, 0xA0)]
        prefixes = [
            [byte_class(first, first) + byte_class(low, high) for first, low, high in limits]
            for limits in (three_byte_limits, four_byte_limits)
        ]
        prefixes[0].append(byte_class(0xE1, 0xEC, 0xEE, 0xEF) + continuation)
        return [
            byte_class(0xC2, 0xDF) + continuation,
            f"(?:{'|'.join(prefixes[0])}){continuation}",
            f"(?:{'|'.join(prefixes[1])}){continuation}{continuation}",
        ]

    @cached_property
    def run_pattern(self) -> re.Pattern[str]:  # type: ignore[override]
        # A no-break space is often replaced by a plain space after the damage. The last letter of
        # an undamaged word and the following space can look the same, so they do not join the next
        # run. For the same reason, a run has sequences of one length: a chance match stays
        # isolated.
        sizes = zip(
            self._build_sequence_patterns(space=""),
            self._build_sequence_patterns(space=" "),
            strict=True,
        )
        alternatives = [
            f"(?:{strict}|(?<!{NOT_ASCII}){lenient})(?:{lenient}){{0,15}}|{lenient}"
            for strict, lenient in sizes
        ]
        # The lookahead for a lead byte lets the search skip other characters quickly.
        return re.compile(
            f"(?={self._build_byte_class(0xC2, 0xF3, space=' ')})(?:{'|'.join(alternatives)})"
        )

    def repair_run(self, run: str) -> str:
        return self._encode_text(run.replace(" ", NO_BREAK_SPACE)).decode()

    def repair_whole_text(self, text: str) -> str | None:
        """Return the original text, or None if `text` as a whole is not misread UTF-8."""
        with suppress(UnicodeError):
            return self._encode_text(text).decode()
        return None

    def compute_penalty(self, before: str, run: str, after: str) -> float:
        context = before + run + after
        in_capitals = context.isupper() and self.CAPITALS_SUFFIX_PATTERN.fullmatch(context)
        symbols = self.DRAWING_OR_FORMULA_PATTERN.fullmatch(
            context
        ) or self.TWO_SYMBOLS_PATTERN.fullmatch(context)
        if in_capitals or symbols:
            return self.LOOKALIKE_PENALTY
        if self.STRAY_CIRCUMFLEX_PATTERN.fullmatch(context):
            return -self.SPACE_PENALTY
        return self.prior_penalty + self.SPACE_PENALTY * run.count(" ")

    def _build_byte_class(self, low: int, high: int, *others: int, space: str) -> str:
        byte_values = {*range(low, high + 1), *others}
        characters = "".join(
            chr(code_point)
            for code_point, value in self._encoding_map.items()
            if value in byte_values
        )
        return _build_character_class(characters.replace(NO_BREAK_SPACE, NO_BREAK_SPACE + space))

    def _encode_text(self, text: str) -> bytes:
        try:
            return codecs.charmap_encode(text, "strict", self._fast_encoding_map)[0]
        except UnicodeEncodeError:
            return codecs.charmap_encode(text, "strict", self._encoding_map)[0]


class MisreadLegacyEncoding(DecodingHypothesis):
    """Text in a code page for another script, decoded as Latin-1 or Windows-1252."""

    min_gain = 20.0
    run_pattern = re.compile(
        _build_character_class(
            "".join(
                chr(code_point) for code_point in _build_encoding_map("cp1252") if code_point > 127
            )
        )
        + "{1,40}"
    )
    WORD_PATTERN = re.compile("[¡-ÿ]{3,40}")
    MAX_MEAN_COST = 5.0

    def __init__(self, name: str) -> None:
        page = build_code_page(name)
        self._translation_table = {
            code_point: page[byte] for code_point, byte in _build_encoding_map("cp1252").items()
        }

    def repair_run(self, run: str) -> str:
        return run.translate(self._translation_table)

    def is_plausible_span(self, span: str) -> bool:
        # Real Latin-script words contain ASCII letters, and decoration has few distinct characters.
        # Text that is improbable in this code page too has other damage, which cannot be repaired.
        words = self.sample_words(span)
        mean_cost = compute_negative_log_likelihood(self.repair_run(words)) / len(words)
        return len(set(words) - {" "}) >= 4 and mean_cost <= self.MAX_MEAN_COST

    @classmethod
    def sample_words(cls, text: str) -> str:
        """Return the first 40 sequences of non-ASCII Latin-1 characters, delimited by spaces."""
        return f" {' '.join(word[0] for word in islice(cls.WORD_PATTERN.finditer(text), 40))} "


class Zawgyi(DecodingHypothesis):
    """Burmese typed for the Zawgyi font, which gives the script's code points other meanings."""

    min_gain = 12.0
    # Typists put a space before a mark to move it, so that space belongs to the word.
    run_pattern = re.compile(
        "[\u1000-\u109f]"
        "(?:[\u1000-\u109f]| {1,3}(?=[\u102b-\u1030\u1032-\u103a\u103c\u103d\u1094\u1095])){0,999}"
    )
    gap_pattern = re.compile("[^\n]*")
    # Sequences that are invalid in every language of the script, including Shan, Mon and Karen.
    ILL_FORMED_PATTERN = re.compile(
        "(?<![\u1000-\u109f\ua9e0-\ua9ff\uaa60-\uaa7f\u200b-\u200d\ufe00])[\u1031\u103b\u108f]"
        "|[\u102b-\u1032\u1036-\u1039][\u1031\u103b]"
        "|\u1039(?![\u1000-\u102a\u1050-\u105d\u1075-\u1081])"
        "|[\u102b-\u1030\u1032][\u1090\u1094\u1095]"
    )
    MAX_CHARACTERS_PER_ERROR = 50
    # The digits 0 and 4, typed for the letters that they look like.
    DIGIT_AS_LETTER_PATTERN = re.compile("\u1040[\u1000-\u103e]|\u1044\u1004")

    def repair_run(self, run: str) -> str:
        # At either end of its input, ICU takes a 0 or 4 for a letter.
        before = "" if self.DIGIT_AS_LETTER_PATTERN.match(run) else " "
        return _create_zawgyi_converter().transliterate(f"{before}{run} ").removeprefix(before)[:-1]

    def is_plausible_span(self, span: str) -> bool:
        errors = self.ILL_FORMED_PATTERN.findall(span)
        # A single vowel in visual order, before its consonant, is also a common typo in Unicode
        # text.
        if len(errors) == 1 and errors[0].endswith("\u1031"):
            return False
        length = sum(map(len, self.run_pattern.findall(span)))
        return len(errors) * self.MAX_CHARACTERS_PER_ERROR >= length


get_utf8_hypothesis = cache(MisreadUtf8)
get_legacy_hypothesis = cache(MisreadLegacyEncoding)
ZAWGYI_HYPOTHESIS = Zawgyi()


@cache
def _create_zawgyi_converter() -> Any:
    import icu

    return icu.Transliterator.createInstance("Zawgyi-my")
