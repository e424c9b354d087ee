"""Repair of mojibake that has lost a byte, where the original character is unambiguous."""

import re
from collections.abc import Iterator

from tsafta.text.repair.spans import ScoredRun, apply_repairs

# The last byte of ” is undefined in Windows-1252, so it is often dropped or replaced.
TRUNCATED_QUOTE = re.compile("â€(?:[\ufffd?]|(?![^\0-\x7f]|['\"]))")
# The two-byte Latin letters whose last byte is 0xA0, except à. All are rare.
RARE_LETTERS = re.compile("[ĠŠƠǠȠɠ]")
# The marks of languages such as Yoruba and Vietnamese, in which à occurs anywhere in a word.
TONE_MARKS = re.compile("[ìòń\u0300-\u036f\u1e00-\u1eff]")
PORTUGUESE_ENDING = re.compile(r"s\b|que[li]")


def restore_quotes(text: str) -> str:
    """Restore the last byte of each misread closing double quote."""
    return TRUNCATED_QUOTE.sub("â€\x9d", text)


def resolve_trailing_spaces(text: str, runs: list[ScoredRun]) -> list[ScoredRun]:
    """Revise the runs whose last byte, 0xA0, was inferred from a plain space.

    Some tools replace every undisplayable byte with a space, and others merge that space with the
    next one. So "Ã " before a letter may be "à", "à " or "í". Ambiguous runs are dropped.
    """
    if not any(text[run.end - 1] == " " for run in runs):
        return runs
    return list(_iter_resolved_runs(text, runs, bool(TONE_MARKS.search(apply_repairs(text, runs)))))


def _iter_resolved_runs(
    text: str, runs: list[ScoredRun], has_tone_marks: bool
) -> Iterator[ScoredRun]:
    for run in runs:
        inferred_letter = run.repaired[-1] if text[run.end - 1] == " " else ""
        next_character = text[run.end : run.end + 1]
        if inferred_letter == "à" and next_character.isalnum() and not has_tone_marks:
            if run.repaired != "à" or text[max(run.start - 1, 0) : run.start].isalpha():
                continue
            if not PORTUGUESE_ENDING.match(text, run.end):
                run = run._replace(repaired="à ")
        if not RARE_LETTERS.match(inferred_letter):
            yield run
