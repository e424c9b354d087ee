"""Layout features: the punctuation between words, and the lengths of phrases and lines.

A gap is the text between two words. A phrase is a sequence of words whose gaps are only spaces. The
features are language-independent.
"""

from functools import cache

import numpy as np
import pyarrow as pa

from tsafta.arrow.strings import get_buffers
from tsafta.native.dtypes import Array
from tsafta.native.kernel import compile_helper, compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import decode_code_point
from tsafta.text import characters
from tsafta.text.tokenizer import Scan

FEATURE_NAMES = (
    # The number of gaps that contain a character of each class.
    *("stops", "commas", "dashes", "bars", "code", "signs", "ellipses", "joins"),
    "symbols",  # characters; consecutive repeats count once
    "numbers",
    "capitals",  # capitalized words within a sentence, except all-uppercase words
    "names",  # sequences of capitalized words
    "script_changes",
    "run_on_words",  # words after the first LONG_SENTENCE words of a sentence
    "prose_words",  # in long phrases, or lines of verse, that are not mostly names and numbers
    *("items", "item_words"),  # short phrases with a bar, slash or dash at an end
    *("terms", "term_words"),  # short phrases with a comma at an end, and #tags
    *("labels", "label_words"),  # short lines with no closing punctuation
    "listed_words",  # words on short lines after an opening sentence, as in a list article
)
STOPS, COMMAS, DASHES, BARS, CODE, SIGNS, ELLIPSES, JOINS = range(8)
SYMBOLS, NUMBERS, CAPITALS, NAMES, SCRIPT_CHANGES, RUN_ON_WORDS, PROSE_WORDS = range(8, 15)
ITEMS, TERMS, LABELS, LISTED_WORDS = range(15, 22, 2)  # ITEMS + 1 is "item_words", and so on

# Character classes, as bits. The first eight correspond to the first eight features.
STOP, COMMA, DASH, BAR, CODE_MARK, SIGN, ELLIPSIS, JOIN = (1 << bit for bit in range(8))
COLON, SLASH, BRACKET, OPENER, CLOSER, BLANK, CAPITAL, SYMBOL = (1 << bit for bit in range(8, 16))
ENDS_PHRASE = STOP | COMMA | DASH | BAR | CODE_MARK | SIGN | COLON | SLASH | BRACKET
CHARACTERS_BY_CLASS = {
    COMMA: ",،、，፣၊;؛；፤",
    DASH: "-‐‑–—―",
    BAR: "\t›»>",
    CODE_MARK: "{}<=\\",
    SIGN: "#@*&%©®™$€£",
    ELLIPSIS: "…",
    JOIN: "./_=?&([",  # without a space, as in a URL or code: a.b a/b a_b a(b
    COLON: ":：፥፦",
    SLASH: "/",
    BRACKET: "()[]（）【】",
    OPENER: "«‹<",
    CLOSER: "»›>",  # of a quotation or a mask such as <EMAIL>; else an arrow in a menu
}
FULL_STOP, ASCII_COLON, DOUBLE_QUOTE, ETHIOPIC_WORDSPACE = map(ord, '.:"፡')
QUOTES = '"“”„«»‹›「」『』《》'
# Thai and Lao have no full stop: a space ends a clause.
THAI_LAO_FIRST, THAI_LAO_LAST = 0x0E01, 0x0EFF
MAX_CODE_POINT = 0x1FFFF  # higher code points are letters or unassigned
# Lengths in words.
SHORT_PHRASE = 4
LONG_PHRASE = 7
LONG_LINE = 12
LONG_SENTENCE = 40


def count_layout_features(
    texts: pa.LargeStringArray, scan: Scan, skipped_lines: Array
) -> dict[str, Array]:
    """Count each of `FEATURE_NAMES` in each text.

    Args:
        texts: The column to analyze.
        scan: The tokens of `texts`.
        skipped_lines: True for each line of `scan` to ignore.
    """
    counts = np.zeros((len(texts), len(FEATURE_NAMES)), np.int32)
    _count_layout(*get_buffers(texts), _build_class_table(), scan, skipped_lines, counts)
    return dict(zip(FEATURE_NAMES, np.ascontiguousarray(counts.T), strict=True))


@cache
def _build_class_table() -> Array:
    """Return the class bits of each code point up to `MAX_CODE_POINT`."""
    table = characters.load_character_table()
    by_kind = np.zeros(characters.KINDS, np.uint16)
    by_kind[[characters.SPACE, characters.NEWLINE]] = BLANK
    by_kind[[characters.STOP, characters.EMOJI]] = STOP  # both end sentences
    by_kind[[characters.PUNCTUATION, characters.CODE, characters.SYMBOL]] = SYMBOL
    by_kind[characters.SEPARATOR] = BAR | SYMBOL
    classes = by_kind[table.kinds[: MAX_CODE_POINT + 1]]
    for bit, marks in CHARACTERS_BY_CLASS.items():
        classes[list(map(ord, marks))] |= bit
    classes[list(map(ord, CHARACTERS_BY_CLASS[COMMA] + QUOTES))] &= ~np.uint16(SYMBOL)
    classes[
        [code_point for code_point in table.folded[:, 0].tolist() if chr(code_point).isupper()]
    ] = CAPITAL
    return classes


@compile_helper
def _classify_gap(data: Array, offset: int, end: int, classes: Array) -> tuple[int, int]:
    """Return the union of the character classes in `data[offset:end]`, and its symbol count."""
    gap = symbol_count = previous = 0
    while offset < end and data[to_unsigned(offset)] & 0xC0 == 0x80:  # the word's size was capped
        offset += 1
    while offset < end:
        code_point, size = decode_code_point(data, offset)
        bits = to_signed(classes[to_unsigned(min(code_point, MAX_CODE_POINT))])
        gap |= bits
        if code_point == previous:  # in Amharic, two wordspaces or two colons are a full stop
            gap |= ELLIPSIS * (code_point == FULL_STOP)
            gap |= STOP * (code_point in (ETHIOPIC_WORDSPACE, ASCII_COLON))
        symbol_count += code_point != previous and bits & SYMBOL != 0
        gap |= CODE_MARK * (
            previous == DOUBLE_QUOTE and code_point == ASCII_COLON
        )  # ": ends a key in JSON
        previous = code_point
        offset += size
    return gap, symbol_count


@compile_helper
def _disambiguate_gap(gap: int, letter: int, is_line_start: bool, clause_length: int) -> int:
    """Adjust the classes of a gap to its context.

    Args:
        gap: The result of `_classify_gap`.
        letter: The first code point of the next word; 0 at the end of a line.
        is_line_start: Whether the gap precedes the first word of a line.
        clause_length: The words in the preceding Thai or Lao clause; 0 in other scripts.
    """
    if letter > 0x7F or (gap & OPENER and 0x41 <= letter <= 0x5A):
        gap &= ~(CODE_MARK | JOIN)  # code is ASCII, and <EMAIL> is not a tag
    if is_line_start or gap & CODE_MARK:
        gap &= ~STOP
    if gap == BLANK and clause_length >= LONG_PHRASE:
        return STOP
    if gap & BLANK or is_line_start or letter == 0:
        return gap & ~JOIN
    # Without a space (3.5, 10:30, e-mail, and/or), these characters are not delimiters.
    gap &= ~(DASH | SLASH) if letter > 0x7F else ~(DASH | SLASH | STOP | COLON)
    return gap | BRACKET * (gap & JOIN != 0)


@compile_kernel
def _count_layout(
    data: Array, offsets: Array, classes: Array, scan: Scan, skipped_lines: Array, counts: Array
) -> None:
    """Fill `counts[row, feature]` in one pass over the words of each text."""
    line_offsets, line_word_offsets = scan.line_offsets, scan.line_word_offsets
    line_starts = scan.line_starts
    word_starts, word_sizes, word_scripts = scan.word_starts, scan.word_sizes, scan.word_scripts
    for row in range(len(offsets) - 1):
        row_start, end_line = offsets[row], line_offsets[row + 1]
        last_script = was_capitalized = sentence_length = line_count = number_count = name_count = (
            run_on_count
        ) = 0
        has_introduction = is_in_quotation = is_thai_or_lao = False
        for line in range(line_offsets[row], end_line):
            if skipped_lines[line]:
                continue
            first_word, end_word = line_word_offsets[line], line_word_offsets[line + 1]
            offset = row_start + line_starts[line]
            end = row_start + line_starts[line + 1] - 1 if line + 1 < end_line else offsets[row + 1]
            phrase_length = clause_length = plain_count = opening_gap = gap = line_classes = (
                line_plain_count
            ) = prose_count = 0
            # Each iteration reads a gap and the next word; the last reads only the final gap.
            for word in range(first_word, end_word + 1):
                is_line_end = word == end_word
                start = end if is_line_end else row_start + word_starts[to_unsigned(word)]
                letter, size = (0, 0) if is_line_end else decode_code_point(data, start)
                is_single_space = start == offset + 1 and data[to_unsigned(offset)] == 0x20
                if is_line_end or (start > offset and (is_thai_or_lao or not is_single_space)):
                    gap, symbol_count = _classify_gap(data, offset, start, classes)
                    gap = _disambiguate_gap(
                        gap, letter, word == first_word, clause_length * is_thai_or_lao
                    )
                    if is_in_quotation and gap & CLOSER:
                        gap, is_in_quotation = gap & ~BAR, False
                    is_in_quotation |= gap & OPENER != 0
                    clause_length = 0
                    counts[row, SYMBOLS] += symbol_count
                    if gap & 0xFF:
                        for column in range(8):
                            counts[row, column] += gap >> column & 1
                    sentence_length = 0 if gap & STOP else sentence_length
                    line_classes |= gap
                    if gap & ENDS_PHRASE or is_line_end:
                        delimiters = opening_gap | (0 if is_line_end else gap)
                        if phrase_length >= LONG_PHRASE and 2 * plain_count > phrase_length:
                            prose_count += phrase_length
                        elif 0 < phrase_length <= SHORT_PHRASE and not gap & STOP:
                            is_item = delimiters & (BAR | DASH | SLASH) != 0
                            if (
                                is_item
                                or delimiters & COMMA
                                or (opening_gap & SIGN and phrase_length == 1)
                            ):
                                column = ITEMS if is_item else TERMS
                                counts[row, column] += 1
                                counts[row, column + 1] += phrase_length
                        line_plain_count += plain_count
                        phrase_length, plain_count, opening_gap = 0, 0, gap
                    if is_line_end:
                        break

                is_thai_or_lao = THAI_LAO_FIRST <= letter <= THAI_LAO_LAST
                is_capitalized = (classes[to_unsigned(min(letter, MAX_CODE_POINT))] == CAPITAL) & (
                    sentence_length > 0
                )
                if is_capitalized and start + size < end:
                    second = min(decode_code_point(data, start + size)[0], MAX_CODE_POINT)
                    is_capitalized = classes[to_unsigned(second)] != CAPITAL
                    counts[row, CAPITALS] += is_capitalized
                script = to_signed(word_scripts[to_unsigned(word)])
                if script != last_script and script:
                    counts[row, SCRIPT_CHANGES] += last_script != 0
                    last_script = script
                number_count += script == 0
                name_count += is_capitalized > was_capitalized
                run_on_count += sentence_length >= LONG_SENTENCE
                plain_count += (script != 0) > is_capitalized
                phrase_length, clause_length, sentence_length = (
                    phrase_length + 1,
                    clause_length + 1,
                    sentence_length + 1,
                )
                was_capitalized = to_signed(is_capitalized)
                offset = start + word_sizes[to_unsigned(word)]

            word_count = end_word - first_word
            if word_count == 0:
                continue
            is_prose_line = 2 * line_plain_count > word_count and not line_classes & (
                BAR | CODE_MARK
            )
            if word_count > 1 or gap & STOP:
                sentence_length = 0
            counts[row, PROSE_WORDS] += (
                word_count if is_prose_line and 2 < word_count <= LONG_LINE else prose_count
            )
            if word_count <= SHORT_PHRASE and not gap & (STOP | COMMA):
                counts[row, LABELS] += 1
                counts[row, LABELS + 1] += word_count
            if has_introduction:
                counts[row, LISTED_WORDS] += word_count * (word_count <= LONG_LINE)
            elif line_count < 3 and is_prose_line and word_count > SHORT_PHRASE:
                has_introduction = word_count > LONG_LINE or gap & (STOP | COLON) != 0
            line_count += 1
        counts[row, NUMBERS], counts[row, NAMES], counts[row, RUN_ON_WORDS] = (
            number_count,
            name_count,
            run_on_count,
        )
