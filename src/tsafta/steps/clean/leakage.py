"""The `leakage` step: removes records that equal or contain a test set's text, or a long n-gram."""

import codecs
import re
from collections.abc import Iterator
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.arrow.columns import replace_rows
from tsafta.arrow.ragged import is_in
from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.core.rules import Code
from tsafta.core.step import Step
from tsafta.dedup.arrays import sort_unique
from tsafta.dedup.passages import PassageIndex, compute_letter_keys
from tsafta.errors import UsageError
from tsafta.io.pairs.readers import read_all_texts
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.source import HEAD_BYTES, Source
from tsafta.languages.profile import UNKNOWN_PROFILE, list_profiles, merge_foldings
from tsafta.native.dtypes import BoolArray, HashArray
from tsafta.steps.clean.encoding import build_encoding_hint, repair_column
from tsafta.steps.clean.language import FOREIGN_LINES
from tsafta.steps.clean.spelling import TRANSLITERATED
from tsafta.text.noise import remove_noise

CONTAMINATED = Code("contaminated", "Contains text of an excluded benchmark.")
# A quoted passage may end inside a phone number or an address, which the masker would then miss.
PERSONAL_TOKEN_PATTERN = re.compile(r"(?<![!-~])[!-~]*[\d@＠][!-~]*")
TOKEN_SUFFIX_PATTERN = re.compile(rb"[!-~]{0,80}")
UTF16_BYTE_PATTERN = re.compile(r"[\x00-\x08\x0e]")  # the high bytes of common scripts


class LeakageSettings(Settings):
    exclude: Annotated[tuple[str, ...], about("Test sets whose text must not be kept.")] = ()
    run_words: Annotated[
        int, about("The length in words of a test set's n-gram that is a leak.", ge=3, le=40)
    ] = 13
    min_words: Annotated[
        int, about("A test set's text with fewer words is a leak only as a whole record.", ge=1)
    ] = 6


class Benchmark(NamedTuple):
    """An indexed test set."""

    name: str
    text_keys: HashArray  # of its complete texts
    passages: PassageIndex


class Leakage(Step[LeakageSettings]):
    """Removes the records that overlap the test sets in `exclude`."""

    name = "leakage"
    Settings = LeakageSettings
    reasons = (CONTAMINATED,)

    def __init__(self, settings: LeakageSettings, context: RunContext) -> None:
        super().__init__(settings, context)
        # Each side of a pair is compared under the folding of its language.
        # A test set has no labels, so the variants of all languages of one side are equal.
        self.foldings = [
            merge_foldings(
                profile.folding for profile in profiles or list_profiles(context.user_profile)
            )
            for profiles in context.target_languages
        ]
        sources = find_sources(settings.exclude) if settings.exclude else ()
        self.benchmarks = [self._load_benchmark(source) for source in sources]

    @property
    def is_enabled(self) -> bool:
        return bool(self.benchmarks)

    def apply(self, batch: Batch) -> None:
        pending_mask = self.select_records(batch)
        for field, texts, text_index in _iter_output_texts(batch):
            for benchmark in self.benchmarks:
                keys, spans = benchmark.passages.find_passages(texts, self.foldings[text_index])
                equal_mask = pending_mask & is_in(keys, benchmark.text_keys)
                detail = f"the {field} is in {benchmark.name}"
                batch.remove(equal_mask, CONTAMINATED.name, detail=detail)
                has_passage = spans[:, 1] > 0
                rows = np.flatnonzero(pending_mask & ~equal_mask & has_passage)
                encoded_texts = texts.take(rows).cast(pa.large_binary()).to_pylist()
                prefix = f"the {field} contains a passage of {benchmark.name}"
                details = [
                    f"{prefix}: {_quote_passage(text, *span)}"
                    for text, span in zip(encoded_texts, spans[rows].tolist(), strict=True)
                ]
                batch.remove(rows, CONTAMINATED.name, detail=details)
                pending_mask = pending_mask & ~equal_mask & ~has_passage

    def select_records(self, batch: Batch) -> BoolArray:
        """Return a mask of the records to check."""
        return batch.active_mask

    def _load_benchmark(self, source: Source) -> Benchmark:
        targets = [profiles or (UNKNOWN_PROFILE,) for profiles in self.context.target_languages]
        languages = targets[0][0], targets[-1][0]
        hint = build_encoding_hint(self.context.profiles)
        ngram_length, min_words = self.settings.run_words, self.settings.min_words
        key_arrays, indexes = [np.empty(0, np.uint64)], []
        for encoding in _list_encodings(source, self.context.settings["read"].encoding):
            for column in read_all_texts(source, encoding, languages):
                texts = remove_noise(repair_column(column, hint)).texts
                for folding in set(self.foldings):
                    key_arrays.append(compute_letter_keys(texts, folding))
                    indexes.append(PassageIndex.from_texts(texts, folding, ngram_length, min_words))
        keys = sort_unique(np.concatenate(key_arrays))
        if not keys.any():
            raise UsageError(f"The test set {source.name} in leakage.exclude contains no text.")
        return Benchmark(source.name, keys[keys > 0], PassageIndex.merge_indexes(indexes))


def _iter_output_texts(batch: Batch) -> Iterator[tuple[str, pa.LargeStringArray, int]]:
    """Yield the name, values and text index of each column that can leak a test set."""
    for text_index, text in enumerate(batch.texts):
        yield text.name, text.array, text_index
    if annotation := batch.annotations.get(FOREIGN_LINES.name):
        yield FOREIGN_LINES.name, annotation.values.fill_null(""), 0
    # A transliterated text no longer matches, but it is still a leak.
    if len(rows := np.flatnonzero(batch.edits.get(TRANSLITERATED.name, ()))):
        empty_texts = pa.repeat(pa.scalar("", pa.large_string()), len(batch))
        yield "original", replace_rows(empty_texts, rows, batch.text.original.take(rows)), 0


def _list_encodings(source: Source, corpus_encoding: str | None) -> list[str | None]:
    """Return the encodings in which to read a test set. None is UTF-8.

    `--encoding` describes the corpus. A UTF-8 test set that is decoded with it matches nothing.
    """
    try:
        head = codecs.getincrementaldecoder("utf-8")().decode(source.head)
    except UnicodeDecodeError:
        return [corpus_encoding]
    if not corpus_encoding or UTF16_BYTE_PATTERN.search(head):
        return [corpus_encoding]
    # An ASCII head does not determine the encoding of the remaining bytes.
    is_ambiguous = head.isascii() and len(head) >= HEAD_BYTES and "16" not in corpus_encoding
    return [None, corpus_encoding] if is_ambiguous else [None]


def _quote_passage(text: bytes, start: int, end: int) -> str:
    """Extend `text[start:end]` to a token boundary, and elide tokens with a digit or an `@`."""
    suffix = TOKEN_SUFFIX_PATTERN.match(text, end) if text[end - 1 : end] > b" " else None
    passage = text[start : suffix.end() if suffix else end].decode()
    return " ".join(PERSONAL_TOKEN_PATTERN.sub("…", passage).split())
