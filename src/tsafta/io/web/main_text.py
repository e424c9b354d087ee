"""Main-text extraction: gradient-boosted trees classify the blocks of a page."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from resiliparse.parse.html import HTMLTree

from tsafta.io.web.blocks import join_blocks, segment_page
from tsafta.io.web.features import BlockFeatures
from tsafta.io.web.kernels import sum_trees

MODEL_PATH = Path(__file__).with_name("model.npz")
MIN_RELATIVE_SCORE = 0.36
MAX_TEXT_LINK_RATIO = 0.8
MIN_CONTROL_REPEATS = 3  # a link that occurs this often is a control, such as "Reply"


class Forest(NamedTuple):
    """The nodes of all trees, in the argument order of `sum_trees`."""

    roots: np.ndarray
    split_features: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: np.ndarray

    def predict_probabilities(self, features: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-sum_trees(features, *self)))


@cache
def load_forest() -> Forest:
    with np.load(MODEL_PATH) as arrays:
        return Forest(**arrays)


def extract_main_text(tree: HTMLTree) -> str:
    """Return the text of a page without its boilerplate. It is empty only if the page has none."""
    if not tree.body or not (layout := segment_page(tree.body.html)).texts:
        return ""
    features = BlockFeatures(layout, tree.title or "")
    probabilities = load_forest().predict_probabilities(features.compute_matrix())
    return join_blocks(layout, np.flatnonzero(select_blocks(features, probabilities)).tolist())


def select_blocks(features: BlockFeatures, probabilities: np.ndarray) -> np.ndarray:
    """Return the mask of blocks to keep. The threshold is relative to the best block."""
    link_mask = features.link_ratios > MAX_TEXT_LINK_RATIO
    scores = features.smooth_values(probabilities)
    scores = np.where(link_mask, np.minimum(scores, probabilities), scores)
    scores[link_mask & (features.repeat_counts >= MIN_CONTROL_REPEATS)] *= 0.1
    best_block = int(np.argmax(scores * features.lengths))
    kept_mask = scores >= MIN_RELATIVE_SCORE * scores.max()
    if kept_mask[best_block]:  # the other posts of a thread, however short
        kept_mask |= features.match_template(best_block) & ~link_mask
    return kept_mask
