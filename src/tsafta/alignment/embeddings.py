"""The cosine similarity of a pair's sides, from a sentence-transformers model."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from tsafta.errors import UsageError, build_missing_extra_error
from tsafta.native.dtypes import FloatArray

CHUNK_PAIRS = 4096  # limits the memory of the embeddings
SIMILARITY_DECIMALS = 4


def validate_embedding_extra() -> None:
    """Raise `UsageError` if sentence-transformers is not installed. This does not import it."""
    if find_spec("sentence_transformers") is None:
        raise build_missing_extra_error("embeddings", "alignment.model")


@cache
def load_embedding_model(name: str) -> Any:
    """Load a model by its name on the Hugging Face Hub, or from a directory.

    The library selects a GPU if there is one.

    Raises:
        UsageError: The model cannot be found or read.
    """
    from sentence_transformers import SentenceTransformer

    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot load alignment.model={name!r}: {error}") from error


def compute_similarities(
    model_name: str, sources: list[str], targets: list[str], batch_size: int
) -> FloatArray:
    """Return the cosine similarity of each source and its target."""
    similarities = np.zeros(len(sources))
    for start in range(0, len(sources), CHUNK_PAIRS):
        rows = slice(start, start + CHUNK_PAIRS)
        embeddings = load_embedding_model(model_name).encode(
            sources[rows] + targets[rows],
            batch_size=batch_size,
            normalize_embeddings=True,
            show_progress_bar=False,
        )
        similarities[rows] = np.multiply(*np.split(embeddings, 2)).sum(axis=1)
    return similarities.round(SIMILARITY_DECIMALS)
