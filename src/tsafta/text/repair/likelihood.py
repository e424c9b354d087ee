"""Character bigram model of undamaged text in about 230 languages."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from tsafta.native.dtypes import Array

STEPS_PER_NAT = 8  # costs are stored as bytes
# Web text is more varied than the training data, so no single bigram may be decisive.
MAX_PAIR_COST = 24.0
# A no-break space can occur wherever a space can, although the training data has few.
NO_BREAK_SPACE = "\xa0"
NO_BREAK_COST = 5.0


class PairModel(NamedTuple):
    """Quantized negative log-probabilities. An unseen bigram backs off to character classes."""

    pairs: Array  # sorted; first code point << 21 | second
    pair_costs: Array
    classes: Array  # by code point: script, general category and case
    escape_costs: Array  # by code point: an unseen character follows it
    class_costs: Array  # by two classes: the second follows the first
    member_costs: Array  # by code point: the character given its class


def compute_negative_log_likelihood(text: str) -> float:
    """Return -log P(`text` given its first character), in nats."""
    return sum(map(compute_pair_cost, text, text[1:]))


@lru_cache(1 << 17)
def compute_pair_cost(first: str, second: str) -> float:
    """Return -log P(`second` given `first`), in nats."""
    if NO_BREAK_SPACE in (first, second):
        as_spaces = (character.replace(NO_BREAK_SPACE, " ") for character in (first, second))
        return compute_pair_cost(*as_spaces) + NO_BREAK_COST * (second == NO_BREAK_SPACE)
    model, first_code_point, second_code_point = _load_model(), ord(first), ord(second)
    pair = first_code_point << 21 | second_code_point
    index = model.pairs.searchsorted(pair)
    if index < len(model.pairs) and model.pairs[index] == pair:
        return int(model.pair_costs[index]) / STEPS_PER_NAT
    class_cost = model.class_costs[
        model.classes[first_code_point], model.classes[second_code_point]
    ]
    quantized_cost = (
        int(model.escape_costs[first_code_point])
        + int(class_cost)
        + int(model.member_costs[second_code_point])
    )
    return min(quantized_cost / STEPS_PER_NAT, MAX_PAIR_COST)


@cache
def _load_model() -> PairModel:
    path = files("tsafta.text.repair") / "data/pairs.npz"
    with path.open("rb") as file, np.load(file) as stored:
        return PairModel(**stored)  # the field names are the keys of the file
