"""Any fastText classifier, such as GlotLID, as a backend.

fastText averages the vectors of a text's words and of their character n-grams. This module caches
the vector sum of each word, which gives the same predictions in a fraction of the time.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.errors import UsageError
from tsafta.langid.cache import WordCache
from tsafta.langid.external import ExternalIdentifier, import_extra
from tsafta.native.dtypes import (
    Array,
    BoolArray,
    ByteArray,
    FloatArray,
    HashArray,
    IndexArray,
    OffsetArray,
)
from tsafta.native.kernel import compile_kernel, to_signed, to_unsigned
from tsafta.native.primitives import mix_bits

FILE_SIGNATURE = (793712314).to_bytes(4, "little")
LABEL_PREFIX = "__label__"
END_OF_LINE = "</s>"  # fastText appends this token to every text
WORD_PREFIX, WORD_SUFFIX = b"<>"
IS_WHITESPACE = np.isin(np.arange(256), list(b" \n\r\t\v\f\0"))
FNV_OFFSET_BASIS, FNV_PRIME = 2166136261, 16777619
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
MAX_CACHE_BYTES = 1 << 27
MAX_CACHE_CAPACITY = 1 << 19  # words
CHUNK_TEXT_COUNT = 256  # bounds the size of the [text, label] matrix of logits
# Wikipedia subdomains that are not the ISO 639 code of their language.
WIKIPEDIA_CODES = {
    "als": "gsw", "bh": "bho", "nrm": "nrf", "simple": "eng", "bat-smg": "sgs", "fiu-vro": "vro",
    "roa-rup": "rup", "zh-classical": "lzh", "zh-min-nan": "nan", "zh-yue": "yue",
}  # fmt: skip


def convert_wikipedia_codes(labels: list[str]) -> list[str]:
    """Convert the labels of a model that uses Wikipedia's codes, as lid.176 does, to ISO 639.

    Such a model has `sq` for Albanian. In any other, `als` is Tosk Albanian and not Alemannic.
    """
    if "sq" not in labels:
        return labels
    return [WIKIPEDIA_CODES.get(label.replace("_", "-"), label) for label in labels]


def download_glotlid() -> str:
    """Download GlotLID into the Hugging Face cache, and return its path.

    Raises:
        UsageError: The `fasttext` extra is missing, or the download failed.
    """
    from huggingface_hub import hf_hub_download

    import_extra("fasttext", "fasttext")  # fail before the download of 1.7 GB
    try:
        return hf_hub_download("cis-lmu/glotlid", "model_v3.bin")
    except Exception as error:  # the Hub's client also raises the errors of its HTTP library
        raise UsageError(
            f"GlotLID could not be downloaded ({type(error).__name__}). Fetch model_v3.bin from"
            " https://huggingface.co/cis-lmu/glotlid and give its path as the model."
        ) from None


class _Tokens(NamedTuple):
    """The whitespace-separated words of a column."""

    rows: IndexArray
    starts: IndexArray
    ends: IndexArray
    hashes: HashArray


class _Embeddings(NamedTuple):
    """The model's input matrix. Its last `bucket_count` rows belong to hashed n-grams."""

    matrix: FloatArray
    min_ngram_length: int
    max_ngram_length: int
    bucket_count: int


class _VectorSums(NamedTuple):
    """For each word or text, a sum of input vectors and the number of its terms."""

    sums: FloatArray
    counts: Array


class FastText(ExternalIdentifier):
    """The backend for a supervised fastText model in the file `path`."""

    def __init__(self, path: str) -> None:
        library = import_extra("fasttext", "fasttext").FastText
        try:
            self._model = library._FastText(path)
        except (ValueError, MemoryError) as error:
            raise UsageError(f"{path} cannot be read as a fastText model: {error}") from None
        arguments = self._model.f.getArgs()
        if arguments.model != library.model_name.supervised:
            raise UsageError(f"{path} holds word vectors, not a fastText classifier.")
        self._label_indices = {label: index for index, label in enumerate(self._model.labels)}
        labels = [label.removeprefix(LABEL_PREFIX) for label in self._label_indices]
        super().__init__(convert_wikipedia_codes(labels))
        # Word n-grams, quantized vectors and other losses are left to the library.
        self._is_cacheable = (
            arguments.loss == library.loss_name.softmax
            and arguments.wordNgrams == 1
            and not self._model.is_quantized()
        )
        if self._is_cacheable:
            matrix = np.asarray(self._model.f.getInputMatrix())
            self._embeddings = _Embeddings(matrix, arguments.minn, arguments.maxn, arguments.bucket)
            self._output_matrix = self._model.get_output_matrix().T.astype(float)
            capacity = min(MAX_CACHE_BYTES // matrix[0].nbytes, MAX_CACHE_CAPACITY)
            self._cache = WordCache(capacity)
            self._word_sums = _VectorSums(
                np.zeros((capacity, arguments.dim), np.float32), np.zeros(capacity, np.int32)
            )

    def predict_top_k(self, texts: pa.LargeStringArray, k: int) -> tuple[IndexArray, FloatArray]:
        label_indices, scores = np.zeros((len(texts), k), np.int64), np.zeros((len(texts), k))
        if not self._is_cacheable:
            for row, text in enumerate(texts.to_pylist()):
                line = text.replace("\n", " ") + "\n"
                for rank, (score, label) in enumerate(self._model.f.predict(line, k, 0, "replace")):
                    label_indices[row, rank] = self._label_indices[label]
                    scores[row, rank] = min(score, 1)
            return label_indices, scores
        for start in range(0, len(texts), CHUNK_TEXT_COUNT):
            chunk = slice(start, start + CHUNK_TEXT_COUNT)
            logits = self._compute_mean_vectors(texts[chunk]) @ self._output_matrix
            odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(np.float32))
            totals, rows = odds.sum(axis=1), np.arange(len(odds))
            for rank in range(k):
                label_indices[chunk, rank] = best = odds.argmax(axis=1)
                scores[chunk, rank] = odds[rows, best] / totals
                odds[rows, best] = 0
        return label_indices, scores

    def _compute_mean_vectors(self, texts: pa.LargeStringArray) -> FloatArray:
        lines = pc.binary_join_element_wise(texts, *to_large_string([END_OF_LINE, " "]))
        data, offsets = get_buffers(lines)
        capacity = len(data) // 2 + len(texts)
        rows, starts, ends = np.empty((3, capacity), np.int64)
        hashes = np.empty(capacity, np.uint64)
        word_count = _split_words(data, offsets, IS_WHITESPACE, _Tokens(rows, starts, ends, hashes))
        dimension = self._embeddings.matrix.shape[1]
        text_sums = _VectorSums(np.zeros((len(texts), dimension), np.float32), np.zeros(len(texts)))
        chunk_size = self._cache.capacity // 8
        for first in range(0, word_count, chunk_size):
            chunk = slice(first, min(first + chunk_size, word_count))
            with self._cache.reserve_entries(hashes[chunk]) as (entries, misses):
                self._cache_words(data, starts[chunk][misses], ends[chunk][misses], entries[misses])
                _accumulate_vectors(self._word_sums, entries, rows[chunk], text_sums)
        return text_sums.sums / np.maximum(text_sums.counts, 1)[:, None]

    def _cache_words(
        self, data: ByteArray, starts: IndexArray, ends: IndexArray, entries: IndexArray
    ) -> None:
        view, get_word_id = data.data, self._model.f.getWordId
        bounds = zip(starts.tolist(), ends.tolist(), strict=True)
        words = [view[start:end].tobytes() for start, end in bounds]
        word_ids = np.fromiter(map(get_word_id, words), np.int64, len(words))
        is_label = np.array([word.startswith(LABEL_PREFIX.encode()) for word in words], bool)
        word_ids[is_label] = -1
        has_ngrams = ~is_label & (word_ids != get_word_id(END_OF_LINE))
        _sum_word_vectors(
            data, starts, ends, word_ids, has_ngrams, self._embeddings, entries, self._word_sums
        )


@compile_kernel
def _split_words(
    data: ByteArray, offsets: OffsetArray, is_whitespace: BoolArray, tokens: _Tokens
) -> int:
    """Split at whitespace, with a polynomial hash of each word. Return the number of words."""
    rows, starts, ends, hashes = tokens
    count = 0
    for row in range(len(offsets) - 1):
        offset, end = offsets[row], offsets[row + 1]
        while offset < end:
            start, state = offset, to_unsigned(0)
            while offset < end and not is_whitespace[data[to_unsigned(offset)]]:
                state = (state + data[to_unsigned(offset)]) * to_unsigned(HASH_MULTIPLIER)
                offset += 1
            if offset > start:
                rows[count], starts[count], ends[count] = row, start, offset
                hashes[count] = mix_bits(state)
                count += 1
            offset += 1
    return count


@compile_kernel
def _sum_word_vectors(
    data: ByteArray,
    starts: IndexArray,
    ends: IndexArray,
    word_ids: IndexArray,
    has_ngrams: BoolArray,
    embeddings: _Embeddings,
    entries: IndexArray,
    word_sums: _VectorSums,
) -> None:
    """Sum each word's own vector and those of its n-grams, which are hashed with 32-bit FNV-1a."""
    matrix, min_length, max_length, bucket_count = embeddings
    sums, counts = word_sums
    for word, entry in enumerate(entries):
        size = ends[word] - starts[word] + 2
        padded = np.empty(size, np.int8)  # fastText sign-extends the bytes that it hashes
        padded[0], padded[-1] = WORD_PREFIX, WORD_SUFFIX
        for offset in range(1, size - 1):
            padded[offset] = np.int8(data[starts[word] + offset - 1])
        matrix_rows = np.empty(size * max_length + 1, np.int64)
        matrix_rows[0] = word_ids[word]
        count = int(word_ids[word] >= 0)
        for first in range(size if has_ngrams[word] and bucket_count else 0):
            if to_signed(padded[first]) & 0xC0 == 0x80:  # a UTF-8 continuation byte
                continue
            offset, length, state = first, 0, FNV_OFFSET_BASIS
            while offset < size and length < max_length:
                state = (state ^ to_signed(padded[offset])) * FNV_PRIME & 0xFFFFFFFF
                offset += 1
                if offset == size or to_signed(padded[offset]) & 0xC0 != 0x80:
                    length += 1
                    is_padding = length == 1 and (first == 0 or offset == size)
                    if length >= min_length and not is_padding:
                        matrix_rows[count] = len(matrix) - bucket_count + state % bucket_count
                        count += 1
        vector = sums[entry]
        for column in range(len(vector)):
            vector[column] = 0
        for row in matrix_rows[:count]:
            for column in range(len(vector)):
                vector[column] += matrix[to_unsigned(row), column]
        counts[entry] = count


@compile_kernel
def _accumulate_vectors(
    word_sums: _VectorSums, entries: IndexArray, rows: IndexArray, text_sums: _VectorSums
) -> None:
    """Scatter-add the cached sum of each word to the sum of its text."""
    word_vectors, word_counts = word_sums
    text_vectors, text_counts = text_sums
    for word in range(len(entries)):
        row, entry = to_unsigned(rows[word]), to_unsigned(entries[word])
        text_counts[row] += word_counts[entry]
        for column in range(text_vectors.shape[1]):
            text_vectors[row, column] += word_vectors[entry, column]
