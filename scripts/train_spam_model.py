"""Train the shipped spam model.

    python scripts/train_spam_model.py DATA

It reads the training sites of `documents/pages` and `pages-judged`, human-written sentences from
`language-train`, English excerpts for a word list, and the term lists in `spam_terms/`.

1. Few pages have a label, so a teacher labels all sites. It sees what a run cannot: HPLT's
   translation probability and the number of languages in which a site occurs.
2. Linear tables are fitted to those labels. Each language's share of translated pages is an offset
   in the fit, so the weights do not learn that a language is itself a sign of translation.
3. Boosted trees combine the tables' scores with the cues. They are fitted to out-of-fold scores,
   once with the site held out and once with the language, so they know an unseen language by its
   low coverage and then rely on the cues.
4. Languages that have web excerpts but no pages are added by self-training.
"""

import re
import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from babel.core import get_global
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from spam_data import (
    build_human_documents,
    compute_site_weights,
    read_excerpts,
    read_frame,
    read_pages,
)

from tsafta.arrow.strings import to_large_string
from tsafta.languages.codes import get_profile_defaults
from tsafta.languages.profile import merge_all_foldings
from tsafta.native.dtypes import Array
from tsafta.spam.linear import (
    LinearScores,
    LinearTable,
    LinearTrainer,
    apply_linear_table,
    count_feature_groups,
)
from tsafta.spam.model import (
    GAMBLING_OUTPUT,
    MULTILINGUAL_OUTPUT,
    TRANSLATION_OUTPUT,
    Lexicon,
    SpamModel,
    save_model,
)
from tsafta.spam.page_features import (
    PAGE_INPUTS,
    TEXT_INPUTS,
    build_tree_inputs,
    extract_page_features,
)
from tsafta.spam.promotion import GAMBLING_RULE, compute_promotion_logits
from tsafta.spam.terms import TERM_GROUPS, build_term_table
from tsafta.spam.text_features import ENGLISH_TABLE_SIZE, HashedFeatures
from tsafta.spam.trees import DEPTH, TreeEnsemble, apply_trees
from tsafta.text.tokenizer import scan_texts

MODEL_PATH = Path(__file__).parents[1] / "src/tsafta/spam/model.npz"
TEXT_ENTRY_COUNT, URL_ENTRY_COUNT = 1 << 19, 1 << 16
MIN_SITES_PER_FEATURE = 4
MIN_LANGUAGES_PER_MULTILINGUAL_FEATURE = 8
FOLD_COUNT = 4
LABELLED_WEIGHT = 2
TEACHER_ROUNDS = 2
# Native pages are repeated at this weight with a language code in the URL, so that the code alone
# is no reason for removal.
MARKED_NATIVE_WEIGHT = 0.06
# The trees' logits at which a page is removed, chosen on out-of-fold scores of the training sites.
TEXT_THRESHOLD, PAGE_THRESHOLD = 1.6, 0.3
INCREASING_INPUTS = (
    *("lexical", "multilingual", "glued_sentences", "repeated_words", "stranded_english_words"),
    *("mixed_script_words", "trade", "placeholder", "url_ngrams", "subdomain_marker"),
    *("path_marker", "foreign_country"),
)
DECREASING_INPUTS = ("scripture", "reporting")
# Individual languages whose sites use a code that CLDR does not give as their alias.
URL_CODES = {"pbt": "ps", "ary": "ar", "arz": "ar", "ars": "ar", "apc": "ar", "aeb": "ar"}
URL_CODES |= {"ckb": "ku", "nob": "no", "prs": "fa", "tgl": "tl", "fil": "tl"}


def build_lexicon(data: Path, human: pd.DataFrame) -> Lexicon:
    terms_by_group = {}
    for group in TERM_GROUPS:
        content = (Path(__file__).parent / f"spam_terms/{group}.txt").read_text("utf-8")
        lines = [line for line in content.splitlines() if not line.startswith("#")]
        terms_by_group[group] = [term for line in lines for term in line.split(", ")]

    find_words = re.compile(r"\b[a-z]{3,}\b").findall
    excerpts = read_frame(data / "documents/web/eng_Latn.jsonl.zst").text
    english = Counter(word for text in excerpts for word in set(find_words(text)))
    foreign = {
        word
        for _, texts in human[human.lang != "eng_Latn"].groupby("lang").text
        for word, count in Counter(find_words(" ".join(texts))).items()
        if count >= 16
    }
    words = [w for w, count in english.items() if count > 200 or (count >= 3 and w not in foreign)]
    english_table = np.zeros(ENGLISH_TABLE_SIZE, bool)
    english_table[
        scan_texts(to_large_string([" ".join(words)])).word_hashes % ENGLISH_TABLE_SIZE
    ] = True

    aliases, locales = get_global("language_aliases"), {}
    codes = {path.name[:3] for path in (data / "language-train").iterdir()}
    for code in sorted(codes | {code for code in aliases if re.fullmatch("[a-z]{3}", code)}):
        short = URL_CODES.get(code) or aliases.get(code, code).split("_")[0]
        if len(short) == 2 or code in codes:
            countries = "".join(get_profile_defaults(code)["countries"]).lower()
            countries += "uk" * ("GB" in get_profile_defaults(code)["countries"])
            locales[code] = (short if len(short) == 2 else "--") + countries
    return Lexicon(english_table, *build_term_table(terms_by_group), locales)


def fit_trees(inputs: Array, targets: Array, weights: Array, threshold: float = 0) -> TreeEnsemble:
    """Fit to soft targets. Columns past those of `PAGE_INPUTS` are unconstrained."""
    names = [*PAGE_INPUTS, *[""] * inputs.shape[1]][: inputs.shape[1]]
    directions = [(name in INCREASING_INPUTS) - (name in DECREASING_INPUTS) for name in names]
    class_weights = np.concatenate([weights * (1 - targets), weights * targets])
    rows = np.flatnonzero(class_weights > 0.03)
    booster = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=80,
        max_depth=DEPTH,
        min_samples_leaf=40,
        l2_regularization=10,
        max_bins=63,
        monotonic_cst=directions,
        early_stopping=False,
        random_state=0,
    ).fit(inputs[rows % len(inputs)], rows >= len(inputs), sample_weight=class_weights[rows])

    # scikit-learn has no public accessor for the nodes; the assertion checks the conversion.
    shape = (len(booster._predictors), 2 << DEPTH)
    trees = TreeEnsemble(np.zeros(shape, np.uint8), np.zeros(shape, np.float32))
    for tree, (predictor,) in enumerate(booster._predictors):
        sources = {1: 0}
        for index in range(1, shape[1]):
            node = predictor.nodes[sources[index]]
            if index >= 1 << DEPTH:
                trees.values[tree, index] = node["value"]
            elif node["is_leaf"]:
                sources[2 * index] = sources[2 * index + 1] = sources[index]
            else:
                trees.columns[tree, index] = node["feature_idx"]
                trees.values[tree, index] = node["num_threshold"]
                sources[2 * index], sources[2 * index + 1] = node["left"], node["right"]
    trees.values[0, 1 << DEPTH :] += booster._baseline_prediction.item() - threshold
    errors = apply_trees(trees, inputs[:500]) + threshold - booster.decision_function(inputs[:500])
    assert np.quantile(np.abs(errors), 0.95) < 1e-3
    return trees


def compute_group_means(values: Array, groups: Array, weights: Array | None = None) -> Array:
    """For each row, the weighted mean of its group; 0 if the group has no weight."""
    weights = np.ones(len(values)) if weights is None else weights
    totals = np.bincount(groups, np.nan_to_num(values) * weights)
    return (totals / np.maximum(np.bincount(groups, weights), 1e-9))[groups]


def select_vocabulary(features: HashedFeatures, groups: Array, min_count: int) -> Array:
    """The hashes that occur in at least `min_count` groups, the most widespread first."""
    hashes, counts = count_feature_groups(features, groups)
    hashes, counts = hashes[counts >= min_count], counts[counts >= min_count]
    return hashes[np.argsort(-counts, kind="stable")]


class Trainer:
    """Holds the features of the training rows: pages, excerpts and human-written documents."""

    def __init__(self, frame: pd.DataFrame, lexicon: Lexicon) -> None:
        self.frame = frame = frame.reset_index(drop=True)
        self.lexicon = lexicon
        self.is_web = frame.url.notna().to_numpy()
        self.is_excerpt = (frame.source == "excerpts").to_numpy()
        self.labels = frame.site_label.fillna("").to_numpy()
        self.sites, self.languages = pd.factorize(frame.site)[0], pd.factorize(frame.lang)[0]
        self.pools = frame.groupby(["site", "lang"]).ngroup().to_numpy()
        self.weights = np.where(self.is_web, compute_site_weights(frame), 0.4)
        self.weights[self.is_excerpt] = 1
        self.language_counts = frame.groupby("site").lang.transform("nunique").to_numpy()
        self.site_folds, self.language_folds = (
            np.array([zlib.crc32(key.encode()) % FOLD_COUNT for key in column])
            for column in (frame.site, frame.lang)
        )
        self.weights[self.labels != ""] *= LABELLED_WEIGHT
        # A language without web pages stays unseen: it would have only negative examples.
        self.is_linear_row = np.isin(self.languages, self.languages[self.is_web])

        # A run scans with its language's folding, or with none, so the tables learn both.
        texts, random = to_large_string(frame.text.tolist()), np.random.default_rng(0)
        is_folded = random.random(len(frame)) < 0.5
        is_folded &= frame.lang.str[:3].isin(["amh", "arb", "ary", "yor"]).to_numpy()
        words = scan_texts(texts)
        folded_hashes = scan_texts(texts.filter(is_folded), merge_all_foldings()).word_hashes
        words.word_hashes[np.repeat(is_folded, words.word_counts)] = folded_hashes
        labels = np.where(random.random(len(frame)) < 0.05, "", frame.lang)
        self.features = extract_page_features(
            texts,
            words,
            np.arange(len(frame)),
            to_large_string(frame.url.fillna("").tolist()),
            to_large_string(labels.tolist()).dictionary_encode(),
            lexicon,
        )

        gambling = sum(compute_promotion_logits(self.features, GAMBLING_RULE))
        self.is_gambling = (self.labels == "gambling") | ((self.labels == "") & (gambling > 0))
        self.gambling_mask = self.is_gambling | (self.labels == "native") | (gambling < -3)
        self.translation_mask = (
            ~np.isin(self.labels, ["junk", "gambling", "adult"]) & ~self.is_excerpt
        )

    def compute_language_priors(self, targets: Array, weights: Array) -> Array:
        """For each row, the logit of its language's share of translated web text."""
        weights = weights * (self.is_web | self.is_excerpt)
        positives = np.bincount(self.languages, weights * targets)
        return logit((positives + 15) / (np.bincount(self.languages, weights) + 30))[self.languages]

    def fit_tables(self, targets: Array, mask: Array) -> tuple[LinearTable, LinearTable]:
        """Fit the text table and the URL table to the rows in `mask`."""
        mask = mask & self.is_linear_row
        weights = self.weights * mask * self.translation_mask
        gambling_weights = self.weights * mask * self.gambling_mask
        priors = self.compute_language_priors(targets, weights)
        sites = np.where(mask, self.sites, -1)

        hashes = self.features.text_hashes
        vocabulary = select_vocabulary(hashes, sites, MIN_SITES_PER_FEATURE)
        text = LinearTrainer(hashes, vocabulary, TEXT_ENTRY_COUNT)
        text.fit_output(TRANSLATION_OUTPUT, targets, weights, priors)
        multilingual = select_vocabulary(
            hashes, np.where(mask, self.languages, -1), MIN_LANGUAGES_PER_MULTILINGUAL_FEATURE
        )
        slot_mask = np.zeros(TEXT_ENTRY_COUNT, bool)
        slot_mask[text.find_slots(multilingual)] = True
        text.fit_output(MULTILINGUAL_OUTPUT, targets, weights, priors, 0.3, slot_mask)
        base_logits = np.full(len(mask), -3.0)
        text.fit_output(GAMBLING_OUTPUT, self.is_gambling, gambling_weights, base_logits)

        hashes = self.features.url_hashes
        vocabulary = select_vocabulary(hashes, sites, MIN_SITES_PER_FEATURE)
        url = LinearTrainer(hashes, vocabulary, URL_ENTRY_COUNT)
        url.fit_output(TRANSLATION_OUTPUT, targets, weights, np.zeros(len(mask)), 0.2)
        url.fit_output(GAMBLING_OUTPUT, self.is_gambling, gambling_weights, base_logits, 0.3)
        return text.build_table(), url.build_table()

    def score_out_of_fold(
        self, targets: Array, splits: list[tuple[Array, Array]]
    ) -> tuple[LinearScores, LinearScores]:
        """Score each split's held-out rows with tables fitted to its training rows."""
        text, url = (LinearScores(np.zeros((len(targets), 3)), targets * 0.0) for _ in range(2))
        hashes = (self.features.text_hashes, self.features.url_hashes)
        for training_mask, held_out_mask in splits:
            tables = self.fit_tables(targets, training_mask)
            for result, table, features in zip((text, url), tables, hashes, strict=True):
                for column, values in zip(result, apply_linear_table(table, features), strict=True):
                    column[held_out_mask] = values[held_out_mask]
        return text, url

    def compute_weak_labels(self) -> Array:
        """For each row, the teacher's probability that its site is machine-translated."""
        frame, pools = self.frame, self.pools
        is_translated = self.labels == "machine_translated"
        is_labelled = is_translated | (self.labels == "native")
        has_label = compute_group_means(is_labelled, pools) > 0
        pool_labels = compute_group_means(is_translated, pools, is_labelled * 1.0)
        hplt = logit(frame.hplt_mt_probability.astype(float).clip(0.05, 0.95).to_numpy())
        has_hplt = ~np.isnan(hplt)
        site_has_hplt = compute_group_means(has_hplt, self.sites) > 0
        site_hplt = compute_group_means(hplt, self.sites, has_hplt * 1.0)
        pool_hplt = np.where(has_hplt, compute_group_means(hplt, pools), site_hplt)
        # Readers' marks shift the prior of the judged pages, which are in large languages.
        is_unnatural = frame.unnatural.eq(True).to_numpy()
        shifts = np.where(frame.source == "judged", np.where(is_unnatural, 1.5, -2), 0)

        def combine_with_hplt(*columns: Array) -> Array:
            inputs, rows = np.column_stack([pool_hplt, site_hplt, *columns]), is_labelled & has_hplt
            regression = LogisticRegression().fit(
                inputs[rows], is_translated[rows], self.weights[rows]
            )
            return regression.decision_function(inputs)

        def to_targets(logits: Array) -> Array:
            return np.where(has_label, pool_labels, expit(logits)) * self.is_web

        targets = to_targets(combine_with_hplt(np.log(self.language_counts)))
        mask = site_has_hplt | has_label | ~self.is_web
        halves = [self.site_folds % 2 == half for half in range(2)]
        for _ in range(TEACHER_ROUNDS):
            scores = self.score_out_of_fold(targets, [(mask & ~half, half) for half in halves])
            weights = self.weights * mask * self.translation_mask * self.is_web
            priors = self.compute_language_priors(targets, weights)
            inputs = build_tree_inputs(self.features, *scores)
            inputs = np.column_stack([inputs, self.language_counts, priors]).astype(np.float32)
            logits = np.zeros(len(frame))
            for half in halves:
                logits[half] = apply_trees(
                    fit_trees(inputs, targets, weights * ~half), inputs[half]
                )
            logits = compute_group_means(logits, pools)
            targets = to_targets(
                np.where(site_has_hplt, combine_with_hplt(logits), 1.3 * logits + shifts)
            )
            mask = np.ones(len(frame), bool)
        return targets

    def score_held_out_rows(self, targets: Array) -> list[tuple[LinearScores, LinearScores]]:
        """The linear scores with each row's site held out, and with its language held out too."""
        folds = range(FOLD_COUNT)
        by_site = [(self.site_folds != fold, self.site_folds == fold) for fold in folds]
        by_language = [
            (
                (self.language_folds != fold)
                & ((self.site_folds % 2 != half) | (self.language_counts == 1)),
                (self.language_folds == fold) & (self.site_folds % 2 == half),
            )
            for fold in folds
            for half in range(2)
        ]
        return [self.score_out_of_fold(targets, splits) for splits in (by_site, by_language)]

    def fit_ensembles(
        self, targets: Array, scores: list[tuple[LinearScores, LinearScores]], mask: Array
    ) -> tuple[TreeEnsemble, TreeEnsemble]:
        inputs = np.vstack([build_tree_inputs(self.features, *pair) for pair in scores])
        weights = self.weights * self.translation_mask * mask
        targets, weights = np.tile(targets, 2), np.concatenate([weights, weights / 2])
        text_trees = fit_trees(inputs[:, : len(TEXT_INPUTS)], targets, weights, TEXT_THRESHOLD)

        weights = weights * np.tile(self.is_web, 2)
        native_rows = np.flatnonzero((targets < 0.1) & (weights > 0))[::3]
        marked = inputs[native_rows]
        for offset, name in enumerate(("subdomain_marker", "path_marker")):
            marked[offset::2, PAGE_INPUTS.index(name)] = 2
        marked[:, PAGE_INPUTS.index("foreign_country")] = 1
        marked[:, PAGE_INPUTS.index("url_ngrams")] += 2
        page_trees = fit_trees(
            np.vstack([inputs, marked]),
            np.concatenate([targets, np.zeros(len(marked))]),
            np.concatenate([weights, 3 * MARKED_NATIVE_WEIGHT * weights[native_rows]]),
            PAGE_THRESHOLD,
        )
        return text_trees, page_trees

    def label_excerpts(self, targets: Array) -> Array:
        """Label the excerpts that the cues decide, and make their languages training languages."""
        folds = self.language_folds
        splits = [(folds != fold, folds == fold) for fold in range(FOLD_COUNT)]
        inputs = build_tree_inputs(self.features, *self.score_out_of_fold(targets, splits))
        inputs = inputs[:, : len(TEXT_INPUTS)]
        weights = self.weights * self.translation_mask * self.is_web
        logits = apply_trees(fit_trees(inputs, targets, weights), inputs)
        is_scripture = self.features.terms.matches[:, TERM_GROUPS.index("scripture")] > 1
        is_translated = self.is_excerpt & (logits > 2) & ~is_scripture
        self.translation_mask |= is_translated | (self.is_excerpt & ((logits < 0) | is_scripture))
        self.is_linear_row |= np.isin(self.languages, self.languages[self.is_excerpt])
        return np.where(is_translated, 1, targets)

    def train_model(self) -> SpamModel:
        targets = self.label_excerpts(self.compute_weak_labels())
        all_rows = np.ones(len(self.frame), bool)
        ensembles = self.fit_ensembles(targets, self.score_held_out_rows(targets), all_rows)
        return SpamModel(self.lexicon, *self.fit_tables(targets, all_rows), *ensembles)


def read_training_data(data: Path) -> tuple[pd.DataFrame, Lexicon]:
    pages, human = read_pages(data), build_human_documents(data)
    frame = pd.concat([pages[~pages.is_test], read_excerpts(data), human])
    return frame, build_lexicon(data, human)


def main(data: Path) -> None:
    model = Trainer(*read_training_data(data)).train_model()
    with MODEL_PATH.open("wb") as file:
        save_model(model, file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
