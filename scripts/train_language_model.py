"""Train the built-in language identifier. Then run `build_confusions.py` and `build_names.py`.

    python scripts/train_language_model.py DATA

`language_corpus.py` lists the files of DATA, and NOTICE credits their sources.
"""

import argparse
import math
import random
import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, compress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from language_corpus import (
    BIBLE,
    DICTIONARY,
    GENERAL_TEXT,
    INTERFACE_MESSAGES,
    INTERFACE_TEXT,
    TWEETS,
    WEB,
    WORD_COUNTS,
    WORD_LIST,
    Corpus,
    Data,
    Sources,
    get_speaker_count,
    is_thin,
    measure_evidence,
    read_data,
)

from tsafta.arrow.strings import to_large_string
from tsafta.langid import Identifier, Predictions, get_language_code, get_text_spans
from tsafta.langid.built_in import BuiltInIdentifier
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model, add_languages, write_model
from tsafta.langid.prediction import mask_labels
from tsafta.langid.table import UNITS_PER_NAT, Table, Weights, build_table
from tsafta.langid.training import MAX_NGRAMS, MAX_WORDS, FitOptions, build_vocabulary, fit_weights
from tsafta.langid.unsupported import LINGUA_FRANCAS
from tsafta.languages.codes import list_macrolanguage_members
from tsafta.text.tokenizer import scan_texts

PRIMARY_WIDTH = 256  # the columns of the primary table of the Latin script
MIN_WEB_SCORE_RATIO = 0.02  # of the score of a web line's label to that of the best label
FIT_ROW_COUNT = 100
MIN_FALLBACK_FIT = 0.7
# Extra languages get a fraction of a core language's capacity, so that the model stays below 40 MB.
# Long n-grams of a small sample describe its vocabulary, and transfer badly to other text.
RARE_OPTIONS = FitOptions(
    1900, 750, count_exponent=0.75, min_unlisted_probability=0.6, ngram_order=3
)
LISTED_OPTIONS = RARE_OPTIONS._replace(max_ngrams=3800, max_words=1800)  # CLDR lists the language
VARIED_TEXT_OPTIONS = RARE_OPTIONS._replace(max_ngrams=5000, max_words=1560)
# In nats per word, by evidence: the compensation for a small model and a change of domain.
WORD_BONUSES = {
    GENERAL_TEXT: 0.6, BIBLE: 0.8, WORD_COUNTS: 1.2, WORD_LIST: 1.75, DICTIONARY: 1.5,
    INTERFACE_TEXT: 1.5,
}  # fmt: skip
DEFAULT_WORD_BONUS = 1.5
# The nearer a core language is, the more of its text the bonus would take.
RELATIVE_BONUS_DISCOUNT = 0.5
# Posts in any Arabic dialect resemble the small samples of the others more than they resemble the
# core's formal translations.
ARABIC_WORD_PENALTY = 0.5
# `Weights.prior_cost`, in nats, rises with each factor of ten by which a language is smaller.
MIN_PRIOR_COST, PRIOR_COST_SLOPE = 0.3, 0.5
SPEAKER_BOUNDS = 10**3, 10**6


class Recipe(NamedTuple):
    """One column of the model. A language that is written in several styles has several."""

    label: str
    sources: tuple[str, ...] = ()  # by default, all sources of the label
    capacity_factor: int = 1
    word_penalty: float = 0  # in nats per word


# These replace the default recipe. More data and capacity let the standard languages win on text
# without dialect markers, and the penalties keep them from winning on text with markers.
POOLED_RECIPES = [
    Recipe("arb_Arab", capacity_factor=2, word_penalty=0.375),
    Recipe("ary_Arab", word_penalty=0.375),
    Recipe("arz_Arab", word_penalty=0.375),
    Recipe("eng_Latn", capacity_factor=2),
    Recipe("pcm_Latn", word_penalty=0.5),
]
# With only a pooled model, a language loses formal text to a close relative that has nothing else.
FORMAL_LABELS = """arb_Arab ary_Arab arz_Arab bos_Latn hrv_Latn ind_Latn zsm_Latn kin_Latn run_Latn
nno_Latn nob_Latn pes_Arab prs_Arab yue_Hant zho_Hant"""
STYLE_RECIPES = [
    *(Recipe(label, ("sib200",)) for label in FORMAL_LABELS.split()),
    Recipe("eng_Latn", ("ntrex", "sib200")),
    Recipe("ary_Arab", (TWEETS, "marsum-titles"), word_penalty=0.375),
]
CHAT_WORDS = {
    "babe",
    "bro",
    "cos",
    "guy",
    "guys",
    "lmao",
    "lol",
    "omg",
    "pls",
    "retweet",
    "tweet",
    "ur",
}
# The only Pidgin data is tweets. To approximate Pidgin news, English news is rewritten with this
# model-written list, in which each word has one or more replacements.
PIDGIN_REPLACEMENTS = """
the:di they:dem them:dem their:dia there:dia that:say,wey,dat this:dis these:dis those:dose
is:dey,na,be are:dey,be was:bin,dey,na were:bin,dey been:dey has:don,get have:don,get had:don,bin
will:go would:go which:wey who:wey in:for,for,in at:for on:for,on he:e,im his:im him:am it:e,am
its:im said:say,tok says:say,tok told:tell people:pipo government:goment with:wit other:oda
others:odas another:anoda because:becos,sake not:no want:wan what:wetin after:afta can:fit
could:fit a:one,,a an:one, also:also,sef then:den than:dan,pass over:ova under:unda never:neva
before:bifor together:togeda thing:tin things:tins something:sometin think:tink through:thru
children:pikin child:pikin country:kontri you:you,una should:suppose matter:mata
"""


def rewrite_as_pidgin(texts: list[str]) -> list[str]:
    pairs = (pair.split(":") for pair in PIDGIN_REPLACEMENTS.split())
    replacements = {word: options.split(",") for word, options in pairs}
    rng = random.Random(0)

    def replace_word(word: re.Match[str]) -> str:
        # Pidgin has no past tense in -ed.
        return rng.choice(replacements.get(word[0], [re.sub(r"(?<=...[^aeiou])ed$", "", word[0])]))

    return [re.sub(r"\w+", replace_word, text.lower()) for text in texts]


def extract_english_words(tweets: list[str], english: Sources) -> list[str]:
    """Return Pidgin tweets without their Pidgin-specific words, as a sample of casual English."""
    tweet_counts, english_counts = (
        Counter(re.findall(r"\w+", re.sub("['’]", "", " ".join(texts).lower())))
        for texts in (tweets, chain.from_iterable(english.values()))
    )
    scale = 25 * tweet_counts.total() / english_counts.total()
    shared = [
        word
        for word, count in tweet_counts.items()
        if word in CHAT_WORDS or count <= 2 + scale * english_counts[word]
    ]
    return [" ".join([word] * tweet_counts[word]) for word in shared]


def fit_recipe(recipe: Recipe, sources: Sources) -> Weights:
    texts = to_large_string(
        [text for name in recipe.sources or sources for text in sources.get(name, [])]
    )
    options = FitOptions(recipe.capacity_factor * MAX_NGRAMS, recipe.capacity_factor * MAX_WORDS)
    weights = fit_weights(recipe.label, build_vocabulary(texts), options)
    return weights._replace(
        word_cost=weights.word_cost + round(UNITS_PER_NAT * recipe.word_penalty)
    )


def create_identifier(tables: Mapping[str, Sequence[Table]]) -> Identifier:
    with tempfile.TemporaryDirectory() as directory:
        write_model(path := Path(directory, "model"), tables)
        return BuiltInIdentifier(Model(path))


def predict_lines(identifier: Identifier, lines: list[str]) -> Predictions:
    texts = to_large_string(lines)
    scan = scan_texts(texts)
    return identifier.predict_languages(texts, scan, get_text_spans(scan))


def filter_by_label(label: str, lines: list[str], identifier: Identifier) -> list[str]:
    """Keep the lines that may be in `label`. A `Prior` would depend on the previous relatives."""
    predictions = predict_lines(identifier, lines)
    scores = predictions.sum_probabilities([other == label for other in predictions.labels])
    is_match = scores >= MIN_WEB_SCORE_RATIO * predictions.scores[:, 0]
    return list(compress(lines, is_match & (predictions.known_probability > 1e-4)))


def fit_core_languages(corpus: Corpus) -> list[Weights]:
    # The web text has noisy automatic labels. A model of the other sources filters it.
    filter_languages = [
        fit_recipe(Recipe(label, tuple(sorted(sources.keys() - {WEB}))), sources)
        for label, sources in corpus.items()
    ]
    identifier = create_identifier(add_languages({}, filter_languages))
    for label, sources in corpus.items():
        lines = filter_by_label(label, sources.get(WEB, []), identifier)
        sentences = [part for line in lines for part in re.split(r"(?<=[.!?|]) ", line)]
        sources[WEB] = filter_by_label(label, sentences, identifier)

    recipes = {label: Recipe(label) for label in corpus} | {
        recipe.label: recipe for recipe in POOLED_RECIPES
    }
    languages = [
        fit_recipe(recipe, corpus[recipe.label]) for recipe in [*recipes.values(), *STYLE_RECIPES]
    ]
    # Pidgin shares most words with English. Each gets a model in the other's style, so that only
    # the words that differ decide between them.
    english, tweets = corpus["eng_Latn"], corpus["pcm_Latn"][TWEETS]
    news = rewrite_as_pidgin(english.get("ntrex", []) + english["sib200"])
    languages.append(fit_recipe(recipes["pcm_Latn"], {"news": news, TWEETS: tweets[::3]}))
    languages.append(
        fit_recipe(Recipe("eng_Latn"), {TWEETS: extract_english_words(tweets, english)})
    )
    return languages


def remove_untranslated_messages(corpus: Corpus, core_identifier: Identifier) -> None:
    """Remove the interface messages that are in a lingua franca, as fallback messages are."""
    for sources in corpus.values():
        if messages := sources.get(INTERFACE_MESSAGES):
            predictions = predict_lines(core_identifier, messages)
            is_lingua_franca = mask_labels(predictions.labels, LINGUA_FRANCAS)
            is_fallback = is_lingua_franca[predictions.languages[:, 0]] & (
                predictions.fit >= MIN_FALLBACK_FIT
            )
            sources[INTERFACE_MESSAGES] = list(compress(messages, ~is_fallback))


def fit_extra_language(label: str, sources: Sources) -> Weights:
    """Fit a small model, which is smoothed because most of the sources have a narrow domain."""
    has_varied_text = not measure_evidence(sources).keys() <= {BIBLE, WORD_COUNTS, WORD_LIST}
    if has_varied_text:
        options = VARIED_TEXT_OPTIONS
    else:
        options = LISTED_OPTIONS if get_speaker_count(get_language_code(label)) else RARE_OPTIONS
    texts = to_large_string(list(chain.from_iterable(sources.values())))
    return fit_weights(label, build_vocabulary(texts), options)


def apply_priors(language: Weights, sources: Sources, core_fit: float) -> Weights:
    """Set the priors of an extra language from its evidence and its number of speakers.

    Args:
        language: The result of `fit_extra_language`.
        sources: Its training data.
        core_fit: From 0 to 1, how well that data fits the nearest core language.
    """
    evidence = measure_evidence(sources)
    if is_thin(sources):
        bonus = WORD_BONUSES[next(iter(evidence))] if len(evidence) == 1 else DEFAULT_WORD_BONUS
    else:
        bonus = WORD_BONUSES[GENERAL_TEXT]
    bonus *= 1 - RELATIVE_BONUS_DISCOUNT * core_fit
    if get_language_code(language.label) in list_macrolanguage_members("arb"):
        bonus = -ARABIC_WORD_PENALTY
    speaker_count = np.clip(get_speaker_count(get_language_code(language.label)), *SPEAKER_BOUNDS)
    prior_cost = MIN_PRIOR_COST + PRIOR_COST_SLOPE * math.log10(SPEAKER_BOUNDS[1] / speaker_count)
    return language._replace(
        word_cost=language.word_cost - round(UNITS_PER_NAT * bonus),
        prior_cost=round(UNITS_PER_NAT * prior_cost),
    )


def measure_core_fits(corpus: Corpus, core_identifier: Identifier) -> dict[str, float]:
    """Return how well the text of each label fits the nearest core language."""
    documents = [
        " ".join(chain.from_iterable(texts[:FIT_ROW_COUNT] for texts in sources.values()))
        for sources in corpus.values()
    ]
    return dict(zip(corpus, predict_lines(core_identifier, documents).fit.tolist(), strict=True))


def build_tables(
    core: list[Weights], extra: list[Weights], core_fits: dict[str, float]
) -> dict[str, list[Table]]:
    """Put the Latin-script extra languages in a secondary table, except those nearest to the core.

    Text in those would fit a core language well enough that the secondary table is never used.
    """
    latin = [language for language in extra if language.label.endswith("Latn")]
    latin.sort(key=lambda language: -core_fits[language.label])
    free_count = PRIMARY_WIDTH - sum(language.label.endswith("Latn") for language in core)
    others = [language for language in extra if not language.label.endswith("Latn")]
    tables = add_languages({}, core + others + latin[:free_count])
    tables["Latn"].append(build_table(sorted(latin[free_count:], key=attrgetter("label"))))
    return tables


def train_model(data: Data, core: list[Weights], output_path: Path) -> None:
    """Add the extra languages of `data` to the result of `fit_core_languages`."""
    core_identifier = create_identifier(add_languages({}, core))
    remove_untranslated_messages(data.extra, core_identifier)
    core_fits = measure_core_fits(data.extra, core_identifier)
    extra = [
        apply_priors(fit_extra_language(label, sources), sources, core_fits[label])
        for label, sources in data.extra.items()
    ]
    thin_labels = [label for label, sources in data.extra.items() if is_thin(sources)]
    write_model(output_path, build_tables(core, extra, core_fits), thin_labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = read_data(parser.parse_args().data)
    train_model(data, fit_core_languages(data.core), BUILT_IN_MODEL_PATH)


if __name__ == "__main__":
    main()
