"""All features of some pages, and the input matrices of the trees."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tsafta.native.dtypes import Array
from tsafta.spam.doorways import find_doorway_cues
from tsafta.spam.linear import LinearScores
from tsafta.spam.model import MULTILINGUAL_OUTPUT, TRANSLATION_OUTPUT, Lexicon
from tsafta.spam.terms import TERM_GROUPS, TermCounts, count_substring_terms, count_text_terms
from tsafta.spam.text_features import CUES, HashedFeatures, extract_text_features
from tsafta.spam.url_features import URL_CUES, extract_url_features
from tsafta.text.tokenizer import Scan

# Added to a page's word count in a rate, so that one match in a short text is no high rate.
PRIOR_WORD_COUNT = 20
TREE_TERM_GROUPS = ("trade", "placeholder", "reporting", "scripture")
TEXT_INPUTS = ("lexical", "multilingual", "coverage", *CUES, *TREE_TERM_GROUPS)
PAGE_INPUTS = (*TEXT_INPUTS, "url_ngrams", *URL_CUES)


class PageFeatures(NamedTuple):
    text_hashes: HashedFeatures
    cue_counts: Array
    terms: TermCounts
    url_hashes: HashedFeatures
    url_cues: Array
    host_terms: Array  # [page, term group]
    path_terms: Array
    has_doorway_template: Array
    has_doorway_host: Array


def extract_page_features(
    texts: pa.LargeStringArray,
    words: Scan,
    rows: Array,
    urls: pa.LargeStringArray,
    languages: pa.DictionaryArray,
    lexicon: Lexicon,
) -> PageFeatures:
    """Extract the features of the texts at `rows`.

    `urls` and `languages` have one value for each of `rows`, which is "" where it is unknown.
    """
    url = extract_url_features(urls, languages, lexicon.locales)
    starts, ends = url.offsets[:-1], url.offsets[1:]
    host_ends = ends - url.cues[:, URL_CUES.index("path_length")]
    return PageFeatures(
        *extract_text_features(texts, words, rows, lexicon.english_table),
        count_text_terms(texts, words, rows, lexicon.term_table),
        url.ngrams,
        url.cues,
        count_substring_terms(url.data, starts, host_ends, lexicon.term_table),
        count_substring_terms(url.data, host_ends, ends, lexicon.term_table),
        *find_doorway_cues(texts, rows, urls),
    )


def build_tree_inputs(features: PageFeatures, text: LinearScores, url: LinearScores) -> Array:
    """The matrix [page, input] in the order of `PAGE_INPUTS`."""
    word_counts, terms = features.cue_counts[:, :1], features.terms
    term_counts = terms.matches[:, [TERM_GROUPS.index(group) for group in TREE_TERM_GROUPS]]
    columns = (
        text.logits[:, [TRANSLATION_OUTPUT, MULTILINGUAL_OUTPUT]],
        text.coverage[:, None],
        word_counts,
        features.cue_counts[:, 1:] / (word_counts + PRIOR_WORD_COUNT),
        term_counts / (terms.sampled_words[:, None] + PRIOR_WORD_COUNT),
        url.logits[:, [TRANSLATION_OUTPUT]],
        features.url_cues,
    )
    return np.concatenate(columns, axis=1, dtype=np.float32)
