"""Properties of the two sides of a pair that several checks need."""

import numpy as np
import pyarrow.compute as pc

from tsafta.core.batch import Batch
from tsafta.core.context import RunContext
from tsafta.native.dtypes import BoolArray, HashArray
from tsafta.text.characters import Folding
from tsafta.text.tokenizer import MULTIPLIER

SOURCE, TARGET = range(2)  # indices in `Batch.texts`


def get_foldings(context: RunContext) -> tuple[Folding, ...]:
    """Return the folding of each side's language."""
    return tuple(profiles[0].folding for profiles in context.target_languages)


def get_language_codes(context: RunContext) -> tuple[str, str]:
    """Return the codes of the source and the target language."""
    source, target = (profiles[0].code for profiles in context.target_languages)
    return source, target


def select_complete_pairs(batch: Batch) -> BoolArray:
    """Return the active pairs that have text on both sides. No check applies to the others."""
    has_source, has_target = (pc.binary_length(text.array).to_numpy() > 0 for text in batch.texts)
    return batch.active_mask & has_source & has_target


def get_text_keys(batch: Batch, foldings: tuple[Folding, ...]) -> list[HashArray]:
    """Return each side's comparison keys.

    They are cached in `Batch.scores`, which is checkpointed, so later passes need not tokenize.
    """
    names = [f"{text.name}_key" for text in batch.texts]
    for name, text, folding in zip(names, batch.texts, foldings, strict=True):
        if name not in batch.scores:
            batch.scores[name] = text.scan(folding).keys
    return [batch.scores[name] for name in names]


def combine_keys(source_keys: HashArray, target_keys: HashArray) -> HashArray:
    """Hash each pair from the hashes of its sides."""
    return source_keys * np.uint64(MULTIPLIER) + target_keys
