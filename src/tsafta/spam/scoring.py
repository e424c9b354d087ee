"""Scores of single pages, before the evidence of their sites is pooled."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tsafta.arrow.strings import to_large_string
from tsafta.native.dtypes import Array
from tsafta.native.kernel import to_unsigned
from tsafta.spam.doorways import GENERATED_HOST_WEIGHT, TEMPLATE_LOGIT
from tsafta.spam.linear import LinearScores, LinearTable, apply_linear_table
from tsafta.spam.model import (
    GAMBLING_OUTPUT,
    MACHINE_TRANSLATED,
    REASONS,
    SpamModel,
    load_shipped_model,
)
from tsafta.spam.page_features import (
    PAGE_INPUTS,
    PageFeatures,
    build_tree_inputs,
    extract_page_features,
)
from tsafta.spam.promotion import ADULT_RULE, GAMBLING_RULE, compute_promotion_logits
from tsafta.spam.signals import SIGNALS, collect_signals
from tsafta.spam.sites import EDITORIAL_SITES, MULTI_AUTHOR_SITES, find_sites, hash_sites
from tsafta.spam.trees import apply_trees
from tsafta.text.tokenizer import MULTIPLIER, Scan, scan_texts

MIN_WORD_COUNT = 40
MAX_LOGIT = 8.0
NO_POOL = 0
# The cues of translation are traces of English sources, which every page in English has.
MAX_ENGLISH_SHARE = 0.3
# The most that the learned weights of words, and those of URL n-grams, add to the gambling logit.
MAX_LEARNED_GAMBLING_LOGIT = 3.0


class PageScores(NamedTuple):
    """Arrays with one row per text. A logit above 0 speaks for removal."""

    logits: Array  # [row, reason], from the text and the URL
    text_logits: Array  # [row, reason], from the text alone
    pool_keys: Array  # the hash of the site and the language; NO_POOL for a page judged alone
    signals: Array  # [row, signal], for `describe_evidence`
    url_hashes: Array  # odd 32-bit hashes; 0 for a page without a pool
    is_scored: Array


def score_pages(
    texts: pa.LargeStringArray,
    words: Scan,
    urls: pa.Array | None = None,
    languages: pa.Array | None = None,
    selected_mask: Array | None = None,
    custom_model: LinearTable | None = None,
    model: SpamModel | None = None,
    sites: pa.LargeStringArray | None = None,
) -> PageScores:
    """Score a column of texts. A row's scores do not depend on the other rows.

    Rows that are not selected, have under `MIN_WORD_COUNT` words or come from `EDITORIAL_SITES`
    get the lowest logits and no pool.

    Args:
        texts: The texts.
        words: Their scan, with or without a language's folding.
        urls: Each text's URL. With a null, or a value that is no URL, only the text counts.
        languages: Each text's label, such as `hau_Latn` or `hau`; null where it is unknown.
        selected_mask: The rows to score. The default is all.
        custom_model: From `fit_custom_model`; its logits are added to the shipped model's.
        model: Replaces the shipped model, in training and in benchmarks.
        sites: `find_sites(urls)`, if the caller has it.

    Raises:
        ValueError: A column's length differs from that of `texts`.
    """
    row_count = len(texts)
    columns = {"words": words.keys, "urls": urls, "languages": languages}
    for name, column in (columns | {"selected_mask": selected_mask}).items():
        if column is not None and len(column) != row_count:
            raise ValueError(f"{name} has {len(column)} rows and texts has {row_count}.")
    scores = PageScores(
        np.full((row_count, len(REASONS)), -MAX_LOGIT, np.float32),
        np.full((row_count, len(REASONS)), -MAX_LOGIT, np.float32),
        np.full(row_count, NO_POOL, np.uint64),
        np.zeros((row_count, len(SIGNALS)), np.int16),
        np.zeros(row_count, np.uint32),
        np.zeros(row_count, bool),
    )
    is_long = words.word_counts >= MIN_WORD_COUNT
    rows = np.flatnonzero(is_long if selected_mask is None else is_long & selected_mask)
    if len(rows) == 0:
        return scores

    sites = find_sites(_take_strings(urls, rows)) if sites is None else sites.take(rows)
    is_scored = ~_is_listed(sites, EDITORIAL_SITES)
    rows, sites = rows[is_scored], sites.filter(is_scored)
    scores.is_scored[rows] = True
    has_url = sites.is_valid().to_numpy(zero_copy_only=False)
    page_urls = pc.if_else(has_url, pc.utf8_trim_whitespace(_take_strings(urls, rows)), "")
    labels = _take_strings(languages, rows).dictionary_encode()

    model = model or load_shipped_model()
    features = extract_page_features(texts, words, rows, page_urls, labels, model.lexicon)
    text = apply_linear_table(model.text_table, features.text_hashes)
    url = apply_linear_table(model.url_table, features.url_hashes)
    logits, text_logits = compute_logits(model, features, text, url)
    logits[~has_url] = text_logits[~has_url]
    corrections = np.zeros_like(logits)
    if custom_model is not None:
        corrections = apply_linear_table(custom_model, features.text_hashes).logits
    scores.logits[rows] = np.clip(logits + corrections, -MAX_LOGIT, MAX_LOGIT)
    scores.text_logits[rows] = np.clip(text_logits + corrections, -MAX_LOGIT, MAX_LOGIT)
    scores.signals[rows] = collect_signals(features, text, logits - text_logits, corrections)

    site_keys = hash_sites(sites.fill_null("")) * to_unsigned(MULTIPLIER)
    pool_keys = site_keys + scan_texts(labels.dictionary).keys[
        labels.indices.to_numpy()
    ] | to_unsigned(1)
    is_pooled = has_url & ~_is_listed(sites, MULTI_AUTHOR_SITES)
    scores.pool_keys[rows[is_pooled]] = pool_keys[is_pooled]
    scores.url_hashes[rows[is_pooled]] = scan_texts(page_urls).keys[is_pooled].astype(np.uint32) | 1
    return scores


def compute_logits(
    model: SpamModel, features: PageFeatures, text: LinearScores, url: LinearScores
) -> tuple[Array, Array]:
    """The logits as [page, reason], from the text and the URL, and from the text alone."""
    inputs = build_tree_inputs(features, text, url)
    gambling, gambling_url = compute_promotion_logits(features, GAMBLING_RULE)
    gambling += text.logits[:, GAMBLING_OUTPUT].clip(0, MAX_LEARNED_GAMBLING_LOGIT) * 0.5
    gambling_url += url.logits[:, GAMBLING_OUTPUT].clip(0, MAX_LEARNED_GAMBLING_LOGIT)
    gambling = np.where(features.has_doorway_template, gambling.clip(TEMPLATE_LOGIT), gambling)
    gambling_url += GENERATED_HOST_WEIGHT * features.has_doorway_host
    adult, adult_url = compute_promotion_logits(features, ADULT_RULE)
    logits = [apply_trees(model.page_trees, inputs), gambling + gambling_url, adult + adult_url]
    text_logits = [apply_trees(model.text_trees, inputs), gambling, adult]
    # The training pages are longer than 500 characters, so a shorter text needs more evidence.
    penalties = np.interp(inputs[:, PAGE_INPUTS.index("words")], (MIN_WORD_COUNT, 80), (2, 0))
    is_english = inputs[:, PAGE_INPUTS.index("english_words")] > MAX_ENGLISH_SHARE
    for translation in (logits[MACHINE_TRANSLATED], text_logits[MACHINE_TRANSLATED]):
        translation[:] = np.where(is_english, -MAX_LOGIT, translation - penalties)
    return np.column_stack(logits), np.column_stack(text_logits)


def _take_strings(column: pa.Array | None, rows: Array) -> pa.LargeStringArray:
    """The values at `rows`, with "" for a null or a missing column."""
    values = pa.nulls(len(rows)) if column is None else column.take(rows)
    return to_large_string(values).fill_null("")


def _is_listed(sites: pa.LargeStringArray, listed: frozenset[str]) -> Array:
    return pc.is_in(sites, to_large_string(list(listed))).to_numpy(zero_copy_only=False)
