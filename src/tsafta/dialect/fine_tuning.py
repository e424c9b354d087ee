"""Fine-tune a dialect model on a user's examples, with pseudo-rehearsal of the base model."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tsafta.dialect.model import DialectModel
from tsafta.dialect.training import Example, fit_model
from tsafta.dialect.varieties import is_known_variety

CHUNK_WORD_COUNT = 40  # longer texts are split, because the model will score passages
MIN_EXAMPLES_PER_LABEL = 500  # a label with fewer chunks is oversampled
# Synthetic examples for each label of the base model. Posts in a dialect are partly in its standard
# language, which makes up most of a crawl and so needs more protection against forgetting.
DIALECT_REHEARSAL_COUNT, STANDARD_REHEARSAL_COUNT = 1000, 5000
MIN_REHEARSAL_WORDS, MAX_REHEARSAL_WORDS = 4, 16
# A Zipf-Mandelbrot distribution. The exponent is below 1, so that rare words are sampled too.
ZIPF_EXPONENT, ZIPF_FIRST_RANK = 0.7, 3


def fine_tune_model(
    texts: Sequence[str], labels: Sequence[str], base: DialectModel | None
) -> DialectModel:
    """Fit a model to labelled texts. With `base`, it also retains the labels of that model."""
    chunks = [
        (" ".join(words[start : start + CHUNK_WORD_COUNT]), label)
        for words, label in zip(map(str.split, texts), labels, strict=True)
        for start in range(0, len(words), CHUNK_WORD_COUNT)
    ]
    chunk_counts = Counter(label for _, label in chunks)
    examples = [
        Example(text, label)
        for text, label in chunks
        for _ in range(math.ceil(MIN_EXAMPLES_PER_LABEL / chunk_counts[label]))
    ]
    if base:
        examples += _generate_rehearsal_examples(base)
    return fit_model(examples, base)


def _generate_rehearsal_examples(base: DialectModel) -> Iterator[Example]:
    """Sample texts from each label's vocabulary, as a substitute for its training data."""
    rng = np.random.default_rng(0)
    for label in base.labels:
        if words := base.get_vocabulary(label):
            count = DIALECT_REHEARSAL_COUNT if is_known_variety(label) else STANDARD_REHEARSAL_COUNT
            weights = 1 / (np.arange(len(words)) + ZIPF_FIRST_RANK) ** ZIPF_EXPONENT
            rows = rng.choice(len(words), (count, MAX_REHEARSAL_WORDS), p=weights / weights.sum())
            lengths = rng.integers(MIN_REHEARSAL_WORDS, MAX_REHEARSAL_WORDS + 1, count)
            for row, length in zip(rows.tolist(), lengths, strict=True):
                yield Example(" ".join(words[index] for index in row[:length]), label)
