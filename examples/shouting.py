import numpy as np
import pyarrow.compute as pc

from tsafta.steps import Filter, Rule


class Shouting(Filter):
    name = "shouting"
    rules = (
        Rule(
            score="capital_ratio",
            setting="max_capitals",
            direction="max",
            reason="shouting",
            description="the fraction of letters in capitals",
            default=0.8,
        ),
    )

    def compute_scores(self, texts):
        letters = pc.count_substring_regex(texts.array, r"\p{L}").to_numpy()
        capitals = pc.count_substring_regex(texts.array, r"\p{Lu}").to_numpy()
        return {"capital_ratio": capitals / np.maximum(letters, 1)}
