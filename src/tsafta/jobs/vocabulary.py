"""A byte-level BPE tokenizer, and detection of the tokens that it learned from junk."""

import json
import re
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.errors import build_missing_extra_error
from tsafta.native.dtypes import Array

BYTE_TOKEN_COUNT = 256  # the initial alphabet
MAX_TOKEN_BYTES = 256
# Unlike GPT-2's pattern, this keeps combining marks and apostrophes attached to their letters.
PRE_TOKEN_PATTERN = r" ?[\p{L}\p{M}]+(?:['’‘`][\p{L}\p{M}]+)*| ?\p{N}{1,3}| ?[^\s\p{L}\p{M}\p{N}]+"
MIN_JUNK_RATIO = 0.8  # a token is junk if at least this fraction of its occurrences is in junk
REPEATED_SYMBOL_PATTERN = re.compile(r"([\W_])\1{3}")


class Vocabulary:
    """A byte-level BPE tokenizer with at most `size` tokens, trained on `lines`.

    Attributes:
        tokens: The text of each token, by id.
        merges: The ids of the left, the right and the merged token, in the order of training.
    """

    def __init__(self, lines: pa.LargeStringArray, size: int) -> None:
        try:
            from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers
        except ImportError:
            raise build_missing_extra_error("impact", "`tsafta impact`") from None
        byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        splitter = pre_tokenizers.Split(Regex(PRE_TOKEN_PATTERN), "isolated")
        self.tokenizer = Tokenizer(models.BPE())
        self.tokenizer.pre_tokenizer = pre_tokenizers.Sequence([splitter, byte_level])
        trainer = trainers.BpeTrainer(
            vocab_size=size,
            min_frequency=2,
            max_token_length=MAX_TOKEN_BYTES,
            initial_alphabet=byte_level.alphabet(),
            show_progress=False,
        )
        self.tokenizer.train_from_iterator(lines.to_pylist(), trainer)
        model: dict[str, Any] = json.loads(self.tokenizer.to_str())["model"]
        ids = model["vocab"]
        self.tokens = [_decode_token(token) for token in sorted(ids, key=ids.get)]
        self.merges = [
            (ids[left], ids[right], ids[left + right]) for left, right in model["merges"]
        ]

    def count_tokens(self, lines: pa.LargeStringArray) -> Array:
        """Return each token's number of occurrences. Each distinct word is encoded only once."""
        words = pc.split_pattern(pc.replace_substring(lines, " ", "\n "), "\n").flatten()
        distinct_words, word_counts = words.value_counts().flatten()
        encodings = self.tokenizer.encode_batch_fast(distinct_words.to_pylist())
        ids = pa.array([encoding.ids for encoding in encodings], pa.list_(pa.int64()))
        weights = word_counts.take(ids.value_parent_indices()).to_numpy()
        return np.bincount(ids.flatten().to_numpy(), weights, len(self.tokens)).astype(np.int64)

    def find_junk_tokens(
        self, lines: pa.Array, junk_by_kind: dict[str, pa.Array]
    ) -> dict[str, list[str]]:
        """Find the merged tokens that mostly occur in junk.

        Args:
            lines: The training corpus.
            junk_by_kind: The parts of `lines` that are junk.

        Returns:
            The tokens, by the kind of junk in which each occurs most. Other tokens that repeat
            one symbol are under `symbols`.
        """
        counts = np.array([self.count_tokens(texts) for texts in (lines, *junk_by_kind.values())]).T
        # An occurrence of a merged token is also an occurrence of both of its parts.
        for left, right, merged in reversed(self.merges):
            counts[left] += counts[merged]
            counts[right] += counts[merged]
        kinds = list(junk_by_kind)
        junk_tokens: dict[str, list[str]] = {kind: [] for kind in (*kinds, "symbols")}
        for token, (total_count, *junk_counts) in zip(
            self.tokens[BYTE_TOKEN_COUNT:], counts[BYTE_TOKEN_COUNT:].tolist(), strict=True
        ):
            if total_count and sum(junk_counts) >= MIN_JUNK_RATIO * total_count:
                junk_tokens[kinds[junk_counts.index(max(junk_counts))]].append(token)
            elif REPEATED_SYMBOL_PATTERN.search(token):
                junk_tokens["symbols"].append(token)
        return junk_tokens


def _decode_token(token: str) -> str:
    """Decode a `ByteLevel` token. The bytes of an incomplete character become escapes."""
    return token.translate(_build_byte_table()).encode("latin-1").decode(errors="backslashreplace")


@cache
def _build_byte_table() -> dict[int, int]:
    """Invert `ByteLevel`'s mapping of the space and the unprintable bytes to U+0100 and above."""
    remapped_bytes = (
        byte for byte in range(256) if chr(byte) == " " or not chr(byte).isprintable()
    )
    return dict(enumerate(remapped_bytes, 0x100))
