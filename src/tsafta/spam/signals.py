"""The few integers that are kept of each page, from which its evidence is worded after pooling."""

import numpy as np

from tsafta.native.dtypes import Array
from tsafta.spam.linear import LinearScores
from tsafta.spam.model import GAMBLING_OUTPUT, REASONS, TRANSLATION_OUTPUT
from tsafta.spam.page_features import PageFeatures
from tsafta.spam.terms import EXAMPLE_COUNT, TERM_GROUPS
from tsafta.spam.text_features import CUES
from tsafta.spam.url_features import URL_CUES

REPORTED_CUES = (
    "glued_sentences",
    "repeated_words",
    "stranded_english_words",
    "mixed_script_words",
)
REPORTED_GROUPS = tuple(group for group in TERM_GROUPS if group not in ("reporting", "scripture"))
SIGNALS = (
    *REPORTED_CUES,
    *REPORTED_GROUPS,
    *(f"{group}.{index}" for group in REPORTED_GROUPS for index in range(EXAMPLE_COUNT)),
    "language_marker",
    "doorway_template",
    "machine_translated.wording",
    "gambling.wording",
    *(f"{reason}.url" for reason in REASONS),
    *(f"{reason}.custom" for reason in REASONS),
)
MIN_REPORTED_LOGIT = 0.5


def collect_signals(
    features: PageFeatures, text: LinearScores, url_logits: Array, custom_logits: Array
) -> Array:
    """The matrix [page, signal]: counts, term indices and booleans, in the order of `SIGNALS`."""
    groups = [TERM_GROUPS.index(group) for group in REPORTED_GROUPS]
    markers = [URL_CUES.index("subdomain_marker"), URL_CUES.index("path_marker")]
    columns = (
        features.cue_counts[:, [CUES.index(cue) for cue in REPORTED_CUES]],
        features.terms.matches[:, groups],
        features.terms.examples[:, groups].reshape(-1, len(groups) * EXAMPLE_COUNT),
        features.url_cues[:, markers].max(axis=1, keepdims=True) == 2,
        features.has_doorway_template[:, None],
        text.logits[:, [TRANSLATION_OUTPUT, GAMBLING_OUTPUT]] > MIN_REPORTED_LOGIT,
        url_logits > MIN_REPORTED_LOGIT,
        custom_logits > MIN_REPORTED_LOGIT,
    )
    return np.concatenate(columns, axis=1, dtype=np.int16)
