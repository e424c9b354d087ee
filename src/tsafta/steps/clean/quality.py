"""The `quality` step: removes texts that are too short or are not prose, and scores the rest.

The heuristic ratios detect clear cases at any length. The model's score detects keyword lists and
navigation text, and applies only to texts with at least `MIN_SCORED_WORDS` words.
"""

from typing import Annotated, Any

import numpy as np

from tsafta.config.settings import Settings, about
from tsafta.core.batch import Batch
from tsafta.core.rules import Code, Rule
from tsafta.core.step import Filter
from tsafta.core.text_column import TextColumn
from tsafta.languages.word_lists import load_built_in_terms
from tsafta.native.dtypes import Array
from tsafta.quality import scoring
from tsafta.quality.formal_prose import is_formal_prose
from tsafta.quality.heuristics import compute_heuristic_ratios, is_article_with_list
from tsafta.steps.clean.term_matches import match_terms

MIN_SCORED_WORDS = 30
DEFAULT_MIN_SCORE = 0.5
DEFAULT_MAX_REPETITION = 0.75
MAX_FORMAL_REPETITION = 0.85  # above this, the clauses are generated from one template
MIN_GOOD_PASSAGE_SCORE = 0.85
# A single match is inconclusive, and a longer text has more matches by chance.
MIN_ADULT_TERMS = 2
WORDS_PER_ADULT_TERM = 250

TOO_SHORT = Code("too_short", "Too few words.", is_reviewable=True)
LOW_QUALITY = Code(
    "low_quality", "Not prose: menus, lists, repetition or code.", is_reviewable=True
)
ADULT = Code("adult", "Contains several terms that are typical of adult sites.")


def _build_ratio_rule(name: str, default: float, title: str, description: str) -> Rule:
    return Rule(
        f"{name}_share",
        f"max_{name}",
        "max",
        LOW_QUALITY.name,
        description,
        default=default,
        bounds=(0, 1),
        title=f"Fraction of {title}",
        condition="has_min_words",
    )


LENGTH_RULE = Rule(
    "words",
    "min_words",
    "min",
    TOO_SHORT.name,
    "the word count",
    default=5,
    bounds=(0, None),
    title="Words",
    axis_max=10_000,
    is_logarithmic=True,
    condition="length_decides",
)
RATIO_RULES = (
    _build_ratio_rule(
        "menu", 0.8, "words in menus", "a menu or a table: fraction of words in short items"
    ),
    _build_ratio_rule(
        "list",
        0.85,
        "words in keyword lists",
        "a list of keywords: fraction of words in short terms or tags",
    ),
    _build_ratio_rule(
        "names",
        0.6,
        "words in tag clouds",
        "a tag cloud: fraction of words that are names outside sentences",
    ),
    _build_ratio_rule(
        "repetition",
        DEFAULT_MAX_REPETITION,
        "repeated words",
        "repetition: fraction of words that repeat an earlier line or phrase",
    ),
    _build_ratio_rule(
        "symbols", 0.6, "symbols", "symbols: fraction of symbols among words and symbols"
    ),
    _build_ratio_rule(
        "code", 0.45, "words in code", "code or URLs: fraction of words joined by their punctuation"
    ),
    _build_ratio_rule(
        "numbers", 0.6, "numbers", "a table of numbers: fraction of words that are numbers"
    ),
)
SCORE_RULE = Rule(
    "quality_score",
    "min_score",
    "min",
    LOW_QUALITY.name,
    f"the model's score, for a text of at least {MIN_SCORED_WORDS} words",
    default=DEFAULT_MIN_SCORE,
    bounds=(0, 1),
    title="Quality score",
    condition="quality_score_decides",
)


def _clip_formal_prose_scores(
    texts: TextColumn, counts: scoring.Counts, scores: Array, repetition: Array
) -> None:
    """Clip the `scores` and `repetition` of formal prose to their default limits, in place."""
    is_failing = (scores < DEFAULT_MIN_SCORE) | (repetition > DEFAULT_MAX_REPETITION)
    rows = np.flatnonzero(is_failing & (repetition <= MAX_FORMAL_REPETITION))
    rows = rows[is_formal_prose(texts.array, counts, rows)]
    scores[rows] = np.maximum(scores[rows], DEFAULT_MIN_SCORE)
    repetition[rows] = np.minimum(repetition[rows], DEFAULT_MAX_REPETITION)


class QualitySettings(Settings):
    common_words: Annotated[
        tuple[str, ...],
        about("A language's most frequent words, if tsafta lacks them. `calibrate` finds them."),
    ] = ()
    keep_sentences: Annotated[
        bool, about("Keep a text under `min_words` if it ends like a sentence.")
    ] = False


class Quality(Filter[QualitySettings]):
    """Filters by length, heuristic ratios and model score, and flags adult terms."""

    name = "quality"
    Settings = QualitySettings
    rules = (LENGTH_RULE, *RATIO_RULES, SCORE_RULE)
    reasons = (TOO_SHORT, LOW_QUALITY, ADULT)

    def apply(self, batch: Batch) -> None:
        super().apply(batch)
        batch.annotate("quality_score", batch.scores[SCORE_RULE.score])
        self._flag_adult_terms(batch)

    def compute_scores(self, texts: TextColumn) -> dict[str, Array]:
        texts = texts.get_prose(self.context.span_patterns)
        folding, common_words = self.context.folding, self._get_common_words()
        scan = texts.scan(folding)
        counts = scoring.count_features(texts.array, scan, common_words)
        scores = scoring.compute_quality_scores(counts)
        ratios = compute_heuristic_ratios(counts, scan.word_counts)
        _clip_formal_prose_scores(texts, counts, scores, ratios["repetition_share"])
        has_min_words = scan.word_counts >= LENGTH_RULE.get_limit(self.settings)
        score_applies = has_min_words & (counts["words"] >= MIN_SCORED_WORDS)
        score_applies &= ~is_article_with_list(counts)
        # A long text with one good passage is an article, such as a report with a table of results.
        min_score = SCORE_RULE.get_limit(self.settings)
        rows = np.flatnonzero(score_applies & (scores < min_score))
        best_scores = scoring.score_best_passages(texts.array, scan, rows, folding, common_words)
        score_applies[rows] = best_scores < max(MIN_GOOD_PASSAGE_SCORE, min_score)
        length_decides = np.ones(len(texts), bool)
        if self.settings.keep_sentences:
            from tsafta.text.sentences import find_whole_sentences  # imports ICU

            rows = np.flatnonzero(~has_min_words)
            length_decides[rows] = ~find_whole_sentences(texts.take_rows(rows))
        return {
            "length_decides": length_decides,
            "words": scan.word_counts,
            "has_min_words": has_min_words,
            **ratios,
            "quality_score": scores,
            "quality_score_decides": score_applies,
        }

    def describe_failures(self, rule: Rule, texts: TextColumn, rows: Array) -> Any:
        if rule is not SCORE_RULE:
            return "too few words" if rule is LENGTH_RULE else rule.description
        prose = texts.get_prose(self.context.span_patterns)
        failed_texts = TextColumn(texts.name, prose.take_rows(rows))
        scan = failed_texts.scan(self.context.folding)
        counts = scoring.count_features(failed_texts.array, scan, self._get_common_words())
        causes = scoring.explain_low_scores(counts, np.arange(len(rows)))
        return [f"a low quality score: {cause}" for cause in causes]

    def _get_common_words(self) -> Array:
        return scoring.build_common_word_table(self.context.folding, self.settings.common_words)

    def _flag_adult_terms(self, batch: Batch) -> None:
        terms = load_built_in_terms("data/adult_terms.txt")
        matches = match_terms(batch, terms, self.context.folding)
        batch.scores["adult_terms"] = matches.counts
        limits = MIN_ADULT_TERMS + batch.scores["words"] // WORDS_PER_ADULT_TERM
        if len(rows := np.flatnonzero(adult_mask := matches.counts >= limits)):
            matches = matches.select_rows(adult_mask)
            details, highlights = matches.join_terms(), matches.build_highlights()
            batch.flag(rows, ADULT.name, matches.counts, limits[rows], details, highlights)
