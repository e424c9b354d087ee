"""Load lists of words and phrases, both built-in and user-supplied."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import webencodings

from tsafta.arrow.ragged import compute_offsets
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.native.dtypes import Array

COMMENT = re.compile(r"#+(\s|$)")  # but #word is a hashtag
# A comma between digits is part of a number.
CELL_SEPARATOR = re.compile(r"[\t;؛،]|(?<!\d),|,(?!\d)")
HEADER_NAMES = {"term", "terms", "word", "words", "phrase", "phrases", "lexicon"}


@cache
def load_built_in_terms(name: str, package: str = "tsafta.languages") -> tuple[str, ...]:
    """Return the terms in the data file `name` of `package`; none if it does not exist."""
    path = files(package) / name
    lines = path.read_text("utf-8").splitlines() if path.is_file() else []
    return tuple(line for line in lines if line and not line.startswith("#"))


def read_terms(path: str) -> tuple[str, ...]:
    """Read a user's lexicon with one term per line, as a text editor or spreadsheet saves it.

    Raises:
        UsageError: The file is unreadable, is not Unicode text, has several columns or is empty.
    """
    try:
        text, _ = webencodings.decode(Path(path).read_bytes(), "utf-8", errors="strict")
    except OSError as error:
        raise UsageError(f"Cannot read the lexicon {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"The lexicon {path} is not UTF-8 text. Save it as UTF-8.")

    terms = []
    for line_number, line in enumerate(map(str.strip, text.splitlines()), 1):
        line = line.strip("\t;, ")  # a spreadsheet's empty cells
        if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', line):
            terms.append(quoted[1].replace('""', '"'))
        elif not COMMENT.match(line):
            if CELL_SEPARATOR.search(line):
                raise UsageError(
                    f"Line {line_number} of the lexicon {path} has several columns or terms. "
                    "Give one term per line, in double quotes if it holds a comma."
                )
            terms.append(line)
    unique_terms = deduplicate_terms(terms)
    if len(unique_terms) > 1 and unique_terms[0].casefold() in HEADER_NAMES:
        unique_terms = unique_terms[1:]
    if not unique_terms:
        raise UsageError(f"The lexicon {path} holds no terms.")
    return unique_terms


def deduplicate_terms(terms: Iterable[str]) -> tuple[str, ...]:
    """Drop blank terms and case-insensitive duplicates, keeping the first spelling."""
    first_spellings: dict[str, str] = {}
    for term in (" ".join(term.split()) for term in terms):
        first_spellings.setdefault(unicodedata.normalize("NFC", term.lower()), term)
    return tuple(filter(None, first_spellings.values()))


def join_matched_terms(
    terms: Sequence[str], rows: Array, term_indices: Array, row_count: int
) -> pa.Array:
    """Return a comma-separated list of the matched terms for each of `row_count` rows.

    `rows` and `term_indices` are the result of `TermMatcher.find_terms`.
    """
    offsets = compute_offsets(np.bincount(rows, minlength=row_count))
    lists = pa.LargeListArray.from_arrays(offsets, to_large_string(terms).take(term_indices))
    return pc.binary_join(lists, pa.scalar(", ", pa.large_string())).cast(pa.string())
