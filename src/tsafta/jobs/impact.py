"""`impact`: compares tokenizers that are trained on a corpus before and after cleaning."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.ragged import is_in
from tsafta.arrow.strings import to_large_string
from tsafta.dedup.passages import PassageIndex, compute_letter_keys
from tsafta.errors import UsageError
from tsafta.io.pairs.fields import PairReadSettings
from tsafta.jobs.sample import take_sample
from tsafta.jobs.vocabulary import BYTE_TOKEN_COUNT, Vocabulary
from tsafta.languages.profile import merge_all_foldings
from tsafta.native.dtypes import Array, BoolArray
from tsafta.steps.clean.encoding import build_encoding_hint, repair_column
from tsafta.steps.clean.leakage import LeakageSettings
from tsafta.text.lines import split_into_lines
from tsafta.text.noise import remove_noise
from tsafta.text.tokenizer import scan_texts
from tsafta.text.whitespace import Edit

DEFAULT_VOCAB_SIZE = 8000
MAX_VOCAB_SIZE = 1_000_000
DEFAULT_SAMPLE_MB = 32
HELD_OUT_RATIO = 0.1
MAX_HELD_OUT_MB = 1
MAX_LISTED_TOKENS = 20

log = logging.getLogger("tsafta")


def impact(
    raw: Any,
    clean: Any,
    *,
    vocab_size: int = DEFAULT_VOCAB_SIZE,
    held_out: Any = None,
    sample_mb: float = DEFAULT_SAMPLE_MB,
    text_field: str | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Train a BPE tokenizer on each of two corpora, and compare them on held-out text.

    Args:
        raw: The corpus before cleaning: any input that `clean` accepts, or a run's directory.
        clean: The corpus after cleaning, in the same forms.
        vocab_size: The maximum number of tokens of each tokenizer.
        held_out: The test corpus. By default, 10% of `clean` is held out, up to 1 MB.
        sample_mb: The number of megabytes to sample from each corpus.
        text_field: The field that holds the text.
        encoding: The character encoding of `raw`.

    Returns:
        The output of `tsafta impact --json`.

    Raises:
        UsageError: `vocab_size` is out of range, or there is no text to train or to test on.
    """
    if not BYTE_TOKEN_COUNT < vocab_size <= MAX_VOCAB_SIZE:
        raise UsageError(
            f"--vocab-size must be greater than {BYTE_TOKEN_COUNT} (the byte tokens) and at most "
            f"{MAX_VOCAB_SIZE:,}, got {vocab_size:,}."
        )
    samples = {
        "raw": take_sample(
            raw, PairReadSettings(text_field=text_field, encoding=encoding), sample_mb
        ),
        "clean": take_sample(clean, PairReadSettings(text_field=text_field), sample_mb),
    }
    if held_out is None:
        test_texts = _select_held_out(samples["clean"].texts)
    else:
        test_texts = take_sample(held_out, PairReadSettings(), MAX_HELD_OUT_MB).texts
    if not (word_count := int(scan_texts(test_texts).word_counts.sum())):
        raise UsageError("The held-out text has no words to test the tokenizers on.")
    result: dict[str, Any] = {
        "vocab_size": vocab_size,
        "held_out": {"texts": len(test_texts), "words": word_count},
    }
    for name, sample in samples.items():
        metrics = _evaluate_corpus(name, sample.texts, split_into_lines(test_texts), vocab_size)
        tokens_per_word = round(metrics["tokens"] / word_count, 4)
        result[name] = {"sample": sample.metadata, "tokens_per_word": tokens_per_word, **metrics}
    return result


def _select_held_out(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Select texts by their hashes, so that the order of the corpus has no effect."""
    order = np.argsort(compute_letter_keys(texts, ()), kind="stable")[::-1]
    cumulative_bytes = np.cumsum(pc.binary_length(texts).to_numpy()[order])
    target_bytes = min(HELD_OUT_RATIO * cumulative_bytes.max(initial=0), MAX_HELD_OUT_MB * 1e6)
    return texts.take(order[: np.searchsorted(cumulative_bytes, target_bytes) + 1])


def _evaluate_corpus(
    corpus_name: str, texts: pa.Array, test_lines: pa.Array, vocab_size: int
) -> dict[str, Any]:
    """Train a tokenizer on the lines of `texts` that do not overlap `test_lines`, and test it."""
    lines = split_into_lines(texts)
    repaired_lines = repair_column(lines, build_encoding_hint(()))
    cleaned_lines, edits = remove_noise(repaired_lines)
    # Compare cleaned lines, because the raw corpus can hold garbled duplicates of the test text.
    keys, training_mask = _find_training_lines(cleaned_lines, test_lines)
    if not keys[training_mask].any():
        raise UsageError(f"The {corpus_name} corpus has no text other than the held-out text.")

    repeated_mask = training_mask & (keys > 0)
    repeated_mask[np.unique(keys, return_index=True)[1]] = False
    mojibake_mask = training_mask & np.asarray(
        pc.or_(pc.not_equal(lines, repaired_lines), pc.match_substring(lines, "\ufffd"))
    )
    markup_mask = training_mask & ~repeated_mask & (edits & Edit.MARKUP.value > 0)
    junk_by_kind = {
        "mojibake": _extract_changed_words(lines, repaired_lines, mojibake_mask),
        "markup": _extract_changed_words(repaired_lines, cleaned_lines, markup_mask),
        "repeated": lines.filter(repeated_mask & ~mojibake_mask),
    }
    training_lines = lines.filter(training_mask)
    vocabulary = Vocabulary(training_lines, vocab_size)
    token_count = len(vocabulary.tokens)
    if token_count < vocab_size:
        log.warning(
            f"The {corpus_name} corpus fills only {token_count:,} of {vocab_size:,} tokens."
        )
    junk_tokens = vocabulary.find_junk_tokens(training_lines, junk_by_kind)
    return {
        "tokens": int(vocabulary.count_tokens(test_lines).sum()),
        "trained_on_bytes": pc.sum(pc.binary_length(training_lines)).as_py(),
        "vocabulary": token_count,
        "longest_tokens": _select_longest(vocabulary.tokens[BYTE_TOKEN_COUNT:]),
        "junk_tokens": sum(map(len, junk_tokens.values())),
        "junk": {
            kind: {"count": len(tokens), "longest": _select_longest(tokens)}
            for kind, tokens in junk_tokens.items()
        },
    }


def _find_training_lines(lines: pa.Array, test_lines: pa.Array) -> tuple[Array, BoolArray]:
    """Return each line's letter key, and a mask of the lines that do not leak `test_lines`."""
    folding, settings = merge_all_foldings(), LeakageSettings()
    index = PassageIndex.from_texts(test_lines, folding, settings.run_words, settings.min_words)
    keys, spans = index.find_passages(lines, folding)
    equal_mask = is_in(keys, compute_letter_keys(test_lines, folding)) & (keys > 0)
    return keys, (spans[:, 1] == 0) & ~equal_mask


def _extract_changed_words(
    old_lines: pa.Array, new_lines: pa.Array, selected_mask: BoolArray
) -> pa.LargeStringArray:
    """Return the selected old lines, without the undamaged words that the new lines still have."""
    results = []
    for old_line, new_line in zip(
        old_lines.filter(selected_mask).to_pylist(),
        new_lines.filter(selected_mask).to_pylist(),
        strict=True,
    ):
        intact_words = {word for word in new_line.split() if "\ufffd" not in word}
        results.append(
            " ".join("" if word in intact_words else word for word in old_line.split(" "))
        )
    return to_large_string(results)


def _select_longest(tokens: list[str]) -> list[str]:
    """Rank by length in characters. The four-character escape of a byte counts as one."""
    return sorted(tokens, key=lambda token: 3 * token.count("\\x") - len(token))[:MAX_LISTED_TOKENS]
