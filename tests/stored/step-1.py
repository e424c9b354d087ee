"""A step of your own: it removes texts that are written in capitals."""

from typing import Annotated

import numpy as np
import pyarrow.compute as pc

from tsafta.steps import Batch, Settings, Step, about


class ShoutingSettings(Settings):
    max_capitals: Annotated[float, about("The share of letters that may be capitals.")] = 0.8


class Shouting(Step[ShoutingSettings]):
    name = "shouting"
    Settings = ShoutingSettings

    def apply(self, batch: Batch) -> None:
        letters = pc.count_substring_regex(batch.text.array, r"\p{L}").to_numpy()
        capitals = pc.count_substring_regex(batch.text.array, r"\p{Lu}").to_numpy()
        share, limit = capitals / np.maximum(letters, 1), self.settings.max_capitals
        over = share > limit
        batch.remove(over, "shouting", share[over], limit, "share of letters in capitals")
