"""Protected spans: code, formulas and other syntax, which is neither edited nor scored as prose.

No pattern scans past the next opening delimiter of its own kind or a fixed length, so the time is
linear in the length of the text.
"""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array, IndexArray
from tsafta.text.snippets import EditResult
from tsafta.text.syntax_hints import CODE_HINT, INDENTATION_HINT, find_code_hints
from tsafta.text.turns import CONTEXT_SEPARATOR, TURN_SEPARATOR
from tsafta.text.whitespace import UNSPACED

# Regular expressions that a job adds. Each must be valid in both `re` and RE2.
SpanPatterns = tuple[str, ...]

LIST_INDENTATION = r"(?<=\n)[ \t]++(?=(?:[-*+]|[0-9]{1,3}[.)]) +\S)"
ANY_INDENTATION = r"(?<=\n)[ \t]++(?=\S)"
# The tags that a conversation can keep. They are not prose.
TAG_SPANS = tuple(
    rf"{opening}[^<{TURN_SEPARATOR}]*{closing}"
    for opening, closing in (("<script", "</script>"), ("<style", "</style>"), ("</?[a-z]", "?>"))
)
# While a text is edited, a span is its index between these two Unicode noncharacters.
PLACEHOLDER_START, PLACEHOLDER_END = "\ufdd0", "\ufdd1"
PLACEHOLDER = re.compile(f"{PLACEHOLDER_START}([0-9]+){PLACEHOLDER_END}")

_SEPARATORS = TURN_SEPARATOR + CONTEXT_SEPARATOR
_FENCE = "(?:`{3,8}|~{3,8})"
_CLOSING_FENCE = r"(?:\n[ \t]*+(?P=fence)[`~]{0,8}+|(?P=fence)(?=[ \r]*+(?:\n|\Z)))"
# Uzbek and Hausa use the backtick as an apostrophe, so a delimiter must not touch a word.
_WORD_CHARACTER = rf"(?!{UNSPACED}|[\u3040-\u9fff])\w"
_BRACED = r"[^{}]"
for _ in range(8):  # nesting levels
    _BRACED = rf"(?:[^{{}}]|\{{(?!\\displaystyle){_BRACED}*+\}})"
_REASONING_TAGS = "think|thinking|thought|reasoning|reflection|scratchpad|tool_call|tool_response"
_SPANS = (
    # A fence without a language must be closed; one with a language may be cut off.
    rf"(?<![`~])(?P<fence>{_FENCE})(?P<language>[A-Za-z][\w+#.-]{{0,20}})?[ \r]*+(?=\n)"
    rf"(?>[^\n`~{_SEPARATORS}]++|(?!{_CLOSING_FENCE}|\n[{_SEPARATORS}])[\n`~])*+"
    rf"(?:{_CLOSING_FENCE}|(?(language)|(?!)))",
    rf"(?<!`)(?<!{_WORD_CHARACTER})(?P<ticks>`{{1,3}}+)(?! )[^`\n]{{1,300}}+(?<! )(?P=ticks)"
    rf"(?!`|{_WORD_CHARACTER})",
    rf"(?<!\$)\$\$(?P<display>[^${_SEPARATORS}]{{1,2000}}+)\$\$(?!\$)",
    # As in Pandoc, which keeps "$5 and $10" from being a formula.
    r"(?<![$0-9A-Za-z])\$(?!\s)(?P<inline>[^$\n]{1,300}+)(?<!\s)\$(?![$0-9])",
    rf"\\\((?:(?!\\[()])[^{_SEPARATORS}]){{1,2000}}+\\\)",
    rf"\\\[(?P<bracketed>(?:(?!\\[][])[^{_SEPARATORS}]){{1,2000}}+)\\\]",
    rf"\\begin\{{(?P<environment>[a-z]{{1,20}}\*?)\}}"
    rf"(?:(?!\\(?:begin|end)\{{(?P=environment)\}})[^{_SEPARATORS}]){{0,4000}}+"
    rf"\\end\{{(?P=environment)\}}",
    rf"\{{\\(?:display|text)style\b{_BRACED}{{0,2000}}+\}}",
    rf"<(?P<tag>{_REASONING_TAGS})>(?:(?!</?(?P=tag)>)[^{_SEPARATORS}])*+</(?P=tag)>",
    rf"</?(?:{_REASONING_TAGS})>|<answer>(?![^<]*+\Z)|</answer>",
)
SPAN = rf"(?=[`~$\\{{<])(?:{'|'.join(_SPANS)})"
# An RE2 pattern that every text with a `SPAN` matches.
SPAN_PREFILTER = (
    r"```|~~~|(^|[^A-Za-z`])`[^`\n]+`|\$\$|\$[^\s$]([^$\n]*[^\s$])?\$|\\[(\[]|\\begin\{"
    rf"|\{{\\(display|text)style|</(answer|{_REASONING_TAGS})>"
)
FORMULA_SYNTAX = re.compile(r"[\\^_={}+<>]|^[A-Za-z0-9 ().,*/|-]{1,12}$")
NON_FORMULA_SYNTAX = re.compile(r"(?<!\\)[#@]|%%|</[A-Za-z]")
CODE_SYNTAX = re.compile(r"[=_{}<>;\\$#|/]|\w[(\[.]\w|\(\)| -\w|\n[ \t]")
MAX_PLAIN_CODE_WORDS = 3
# Inline spans under this fraction of a text change no score, and hiding them copies the column.
MAX_NEGLIGIBLE_RATIO = 0.02
BLOCK_START = r"```|~~~|\$\$|\\\[|\\begin|</"
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def find_rows_with_spans(texts: pa.LargeStringArray, patterns: SpanPatterns = ()) -> IndexArray:
    """Return the rows that may have a protected span other than indentation."""
    return _find_candidate_rows(texts, find_code_hints(texts), patterns)


def hide_spans(
    texts: pa.LargeStringArray, patterns: SpanPatterns = ()
) -> tuple[IndexArray, pa.LargeStringArray]:
    """Overwrite the protected spans with spaces. Byte offsets and line breaks stay the same.

    Returns:
        The rows whose spans are not negligible, and their new texts.
    """
    rows = find_rows_with_spans(texts, patterns)
    if not len(rows):
        return rows, texts[:0]
    regex = _compile_patterns(patterns)
    originals = texts.take(rows)
    hidden = to_large_string([regex.sub(_hide_span, text) for text in originals.to_pylist()])
    space_counts = [pc.count_substring(column, " ").to_numpy() for column in (originals, hidden)]
    hidden_sizes = space_counts[1] - space_counts[0]
    changed_mask = hidden_sizes > MAX_NEGLIGIBLE_RATIO * pc.binary_length(hidden).to_numpy()
    changed_mask |= (hidden_sizes > 0) & np.asarray(
        pc.match_substring_regex(originals, BLOCK_START)
    )
    return rows[changed_mask], hidden.filter(changed_mask)


def edit_outside_spans(
    texts: pa.LargeStringArray,
    hints: Array,
    edit_column: Callable[[pa.LargeStringArray], EditResult],
    patterns: SpanPatterns = (),
    indentation: str = LIST_INDENTATION,
) -> EditResult:
    """Apply `edit_column` to `texts` with a placeholder for each span, then restore the spans.

    Args:
        texts: The column to edit.
        hints: The result of `find_syntax_hints(texts)`.
        edit_column: The edit. It may delete a placeholder, such as one inside an HTML comment.
        patterns: Further spans.
        indentation: The pattern of the indentation to protect.
    """
    rows = _find_candidate_rows(texts, hints, patterns)
    indented_rows = np.flatnonzero(hints & INDENTATION_HINT)
    if indentation == LIST_INDENTATION:
        indented_rows = _select_matches(texts, indented_rows, r"\n[ \t]+([-*+]|[0-9]+[.)]) ")
    if not len(rows := np.union1d(rows, indented_rows)):
        return edit_column(texts)
    regex = _compile_patterns((*patterns, indentation, PLACEHOLDER_START))
    spans: list[str] = []

    def store_span(match: re.Match[str]) -> str:
        if not _is_span(match):
            return match[0]
        spans.append(match[0])
        return f"{PLACEHOLDER_START}{len(spans) - 1}{PLACEHOLDER_END}"

    substituted = [regex.sub(store_span, text) for text in texts.take(rows).to_pylist()]
    if not spans:
        return edit_column(texts)
    edited, edits = edit_column(replace_rows(texts, rows, to_large_string(substituted)))
    restored = [
        PLACEHOLDER.sub(lambda placeholder: spans[int(placeholder[1])], text)
        for text in edited.take(rows).to_pylist()
    ]
    return EditResult(replace_rows(edited, rows, to_large_string(restored)), edits)


def remove_code_spans(text: str) -> str:
    """Return `text` without its fenced and inline code. Plain sentences in backticks stay."""
    return _compile_patterns(()).sub(_remove_code_span, text)


def _remove_code_span(match: re.Match[str]) -> str:
    return "" if (match["ticks"] or match["fence"]) and not _is_prose(match) else match[0]


def _find_candidate_rows(
    texts: pa.LargeStringArray, hints: Array, patterns: SpanPatterns
) -> IndexArray:
    rows = _select_matches(texts, np.flatnonzero(hints & CODE_HINT), SPAN_PREFILTER)
    if patterns:
        rows = np.union1d(rows, np.flatnonzero(pc.match_substring_regex(texts, "|".join(patterns))))
    return rows


def _select_matches(texts: pa.LargeStringArray, rows: IndexArray, pattern: str) -> IndexArray:
    if not len(rows):  # compiling the pattern takes longer than a small batch
        return rows
    return rows[np.asarray(pc.match_substring_regex(texts.take(rows), pattern))]


@cache
def _compile_patterns(patterns: SpanPatterns) -> re.Pattern[str]:
    return re.compile("|".join((SPAN, *patterns)))


def _is_span(match: re.Match[str]) -> bool:
    """Reject prose, HTML and random symbols between dollar signs or escaped brackets."""
    formula = match["display"] or match["inline"] or match["bracketed"]
    return formula is None or bool(
        FORMULA_SYNTAX.search(formula) and not NON_FORMULA_SYNTAX.search(formula)
    )


def _is_prose(match: re.Match[str]) -> bool:
    """Messaging apps use backticks to set prose in a monospaced font."""
    span = match[0]
    return bool(
        (match["ticks"] or (match["fence"] and not match["language"]))
        and len(span.split()) > MAX_PLAIN_CODE_WORDS
        and len(CODE_SYNTAX.findall(span)) <= len(span) // 200
    )


def _hide_span(match: re.Match[str]) -> str:
    return match[0] if _is_prose(match) or not _is_span(match) else _replace_with_spaces(match[0])


def _replace_with_spaces(text: str) -> str:
    """Return one space for each byte of `text`, but keep its line breaks."""
    return text.encode().translate(_BLANKS).decode()
