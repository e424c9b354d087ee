"""Heuristic ratios that detect menus, keyword lists, repetition, code and tables at any length.

Each ratio is 0 where a text has too few indicators for it to be meaningful.
"""

import numpy as np

from tsafta.native.dtypes import Array, BoolArray, FloatArray
from tsafta.quality.scoring import Counts

MIN_MENU_ITEMS = 4
MIN_MENU_LABELS = 5
MAX_WORDS_PER_10_LABELS = 23  # the lines of a poem are short too, but longer than this
MIN_UNPUNCTUATED_MENU_WORDS = 12
MIN_LIST_TERMS = 8
MIN_TERMS_PER_SENTENCE = 30
MIN_TAG_CLOUD_WORDS = 25
MIN_WORDS_PER_TAG_CLOUD_STOP = 25
MIN_WORDS_PER_TAG_CLOUD_COMMA = 8
MIN_SYMBOLS = 10
MIN_NUMBERS = 5
MIN_CODE_TOKENS = 2
CONCLUSIVE_CODE_INDICATORS = 10


def compute_heuristic_ratios(counts: Counts, word_counts: Array) -> dict[str, FloatArray]:
    """Compute every ratio for each text.

    Args:
        counts: The result of `count_features`. Its `words` excludes repeated lines.
        word_counts: The number of words in each text, including repeated lines.

    Returns:
        The ratios, from 0 to 1, by the name of their score.
    """
    words = np.maximum(counts["words"], 1)
    terms, symbols, numbers = counts["terms"], counts["symbols"], counts["numbers"]
    is_eligible = ~is_article_with_list(counts)
    is_list = (terms >= MIN_LIST_TERMS) & (MIN_TERMS_PER_SENTENCE * counts["stops"] <= terms)
    repeated_words = word_counts - counts["words"] + counts["repeated_phrases"]
    fractions = {
        "menu_share": (_count_menu_words(counts, words) * is_eligible, words),
        "list_share": (counts["term_words"] * (is_list & is_eligible), words),
        "names_share": (_count_tag_cloud_words(counts, words) * is_eligible, words),
        "repetition_share": (repeated_words, np.maximum(word_counts, 1)),
        "symbols_share": (symbols * (symbols >= MIN_SYMBOLS), symbols + words),
        "code_share": (_count_code_words(counts, words) * is_eligible, words),
        "numbers_share": (numbers * ((numbers >= MIN_NUMBERS) & is_eligible), words),
    }
    return {name: np.divide(*operands, dtype=np.float32) for name, operands in fractions.items()}


def is_article_with_list(counts: Counts) -> BoolArray:
    """Return the texts in which short lines that follow a sentence have over 25% of the words."""
    return 4 * counts["listed_words"] > counts["words"]


def _count_menu_words(counts: Counts, words: Array) -> Array:
    labels, label_words = counts["labels"], counts["label_words"]
    has_labels = (labels >= MIN_MENU_LABELS) & (
        10 * label_words <= MAX_WORDS_PER_10_LABELS * labels
    )
    # A menu without its separators is a sequence of capitalized words. A headline is too, but it
    # also has stop words, so under 25% of its words are in spans without one.
    is_unpunctuated_menu = (
        (words >= MIN_UNPUNCTUATED_MENU_WORDS)
        & (counts["stops"] + counts["commas"] == 0)
        & (4 * counts["bare_words"] > words)
    )
    item_words = counts["item_words"] * (counts["items"] >= MIN_MENU_ITEMS)
    capitalized_words = (counts["capitals"] + 1) * is_unpunctuated_menu
    return np.maximum(np.maximum(item_words, label_words * has_labels), capitalized_words)


def _count_tag_cloud_words(counts: Counts, words: Array) -> Array:
    # A sentence that lists names has commas. Prose in title case has sentence ends or stop words.
    is_tag_cloud = (
        (words >= MIN_TAG_CLOUD_WORDS)
        & (MIN_WORDS_PER_TAG_CLOUD_STOP * counts["stops"] <= words)
        & (MIN_WORDS_PER_TAG_CLOUD_COMMA * counts["commas"] <= words)
        & (5 * counts["bare_words"] > words)
        & ~_has_paragraph(counts, words)
    )
    return counts["capitals"] * is_tag_cloud


def _has_paragraph(counts: Counts, words: Array) -> BoolArray:
    return counts["prose_words"] >= 25 + words // 10


def _count_code_words(counts: Counts, words: Array) -> Array:
    indicators = counts["code"] + counts["joins"]
    has_code_tokens = counts["code"] >= MIN_CODE_TOKENS
    # A sentence may contain a formula, so each sentence end requires two more indicators.
    is_code = has_code_tokens & (indicators >= 4 + 2 * counts["stops"])
    is_code |= indicators >= CONCLUSIVE_CODE_INDICATORS
    # An article may contain a fragment of the page's script.
    is_code &= ~_has_paragraph(counts, words)
    return np.minimum(indicators + counts["symbols"] * has_code_tokens // 2, words) * is_code
