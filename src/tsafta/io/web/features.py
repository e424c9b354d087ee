"""Features of blocks, from markup, text lengths and the title. None is specific to a language.

Changing a feature requires retraining: run `scripts/train_main_text_model.py`.
"""

from collections import Counter
from functools import cache

import numpy as np
from ahocorasick_rs import BytesAhoCorasick

from tsafta.io.web.blocks import Layout
from tsafta.io.web.kernels import compute_block_ranges, hash_paths, inherit_values

# A role is marked by one of its tags, or by one of its substrings in a class, id or ARIA role.
BOILERPLATE_ROLES = (
    ("nav menu", "nav menu breadcrumb pagina pager toolbar"),
    ("footer address", "footer copyright contentinfo colophon"),
    ("aside", "sidebar side-bar aside complementary"),
    ("", "related recommend popular trending similar latest recent"),
    ("", "share sharing social follow"),
    ("form fieldset", "newsletter subscri signup sign-up login -form"),
    ("dialog", "cookie consent gdpr modal popup dialog drawer dropdown tooltip"),
    ("", "advert promo sponsor disclaimer disclosure legal footnote"),
    ("", "signature byline author-bio author-box author-info author-desc avatar"),
    ("", "comment respond disqus reviews"),
)
ROLES = (
    *BOILERPLATE_ROLES,
    ("", "message answer reply topic thread forum postbody discussion usertext"),
    ("header", "header masthead topbar banner"),
    ("", "widget"),
    ("", "more teaser next prev cta overlay search filter"),
    ("", "author bio profile user"),
    ("", "meta date time tags categor stats"),
    ("figure figcaption", "caption credit gallery image"),
    ("", "hidden collapse"),
    ("", "card item slide carousel"),
    ("", "toc table-of-contents"),
    ("", "title heading headline"),
    ("", "product"),
    ("", "content"),
    ("", "body text prose description markdown"),
    ("", "article entry post story"),
    ("details", "faq accordion question"),
    ("main", "main"),
    ("article", ""),
    ("li dl", ""),
    ("table", ""),
    ("blockquote", "quote"),
    ("pre", "code"),
    ("noscript", ""),
)
COMMENT_ROLE = len(BOILERPLATE_ROLES) - 1
FORUM_ROLE = len(BOILERPLATE_ROLES)
# An element with more of the page's prose is a wrapper, such as one with the class `has-sidebar`.
MAX_BOILERPLATE_RATIO = 0.7
TAG_GROUPS = ("p", "h1", "h2 h3", "h4 h5 h6", "li dt dd", "td th", "div body")
ANCESTOR_COUNT = 4
WINDOW_SIZES = (1, 3, 10)
LONG_BLOCK_LENGTH = 80
TITLE_NGRAM_SIZE = 5
# Code point ranges where one character takes about this many Latin letters in a translation.
CHARACTER_WEIGHTS = (
    (0x1200, 0x13A0, 1.5),  # Ethiopic
    (0x3040, 0x3100, 1.7),  # kana
    (0x3400, 0xA000, 3.0),  # Han
    (0xAC00, 0xD7A4, 2.2),  # Hangul
)

_TAG_ROLES = {tag: role for role, (tags, _) in enumerate(ROLES) for tag in tags.split()}
_TAG_GROUP_INDEXES = {tag: index for index, tags in enumerate(TAG_GROUPS) for tag in tags.split()}
_TAG_CODES = {tag: code for code, tag in enumerate(_TAG_ROLES | _TAG_GROUP_INDEXES, 1)}
_ROLE_BY_CODE = np.array([-1, *(_TAG_ROLES.get(tag, -1) for tag in _TAG_CODES)])
_GROUP_BY_CODE = np.array([-1, *(_TAG_GROUP_INDEXES.get(tag, -1) for tag in _TAG_CODES)])
_KEYWORDS = {word: role for role, (_, words) in enumerate(ROLES) for word in words.split()}
_ROLE_BY_KEYWORD = np.array(list(_KEYWORDS.values()))
_KEYWORD_MATCHER = BytesAhoCorasick([word.encode() for word in _KEYWORDS])


class BlockFeatures:
    """Computes a feature matrix with a row for each feature and a column for each block."""

    def __init__(self, layout: Layout, title: str) -> None:
        self.layout = layout
        self.title = title[:300]
        self.parents = np.array(layout.parents)
        self.elements = np.array(layout.elements)
        self.tag_codes = np.array([_TAG_CODES.get(tag, 0) for tag in layout.tags])
        self.link_ratios = np.array(layout.link_ratios)
        self.lengths, self.digit_ratios, self.title_overlaps = _measure_texts(
            layout.texts, self.title
        )
        text_counts = Counter(layout.texts)
        self.repeat_counts = np.array([text_counts[text] for text in layout.texts])
        self.plain_lengths = self.lengths * (1 - self.link_ratios)
        self.ranges = compute_block_ranges(self.parents, self.elements)
        self.indexes = np.arange(len(self.elements))
        self.path_groups = np.unique(
            hash_paths(self.parents, self.tag_codes)[self.elements], return_inverse=True
        )[1]
        self.starts, self.ends = self._find_contexts()

    def compute_matrix(self) -> np.ndarray:
        """Describe each block, its ancestors, its neighbours and the blocks with its tag path."""
        texts, lengths, plain_lengths = self.layout.texts, self.lengths, self.plain_lengths
        prose_lengths = plain_lengths * (plain_lengths >= LONG_BLOCK_LENGTH) + plain_lengths / 100
        role_ratios = self._compute_role_ratios(_normalize(prose_lengths))
        role_mask = role_ratios >= 0
        minor_role_mask = role_mask & (role_ratios < MAX_BOILERPLATE_RATIO)
        boilerplate_counts = minor_role_mask[:COMMENT_ROLE].sum(0)
        forum_ratio = _normalize(prose_lengths) @ role_mask[FORUM_ROLE]
        is_comment = (
            role_mask[COMMENT_ROLE] * (role_ratios[COMMENT_ROLE] < 0.98) * (1 - forum_ratio)
        )
        content_weights = np.where(boilerplate_counts, 0.03, 1 - 0.9 * is_comment)
        prose_ratios = _normalize(prose_lengths * content_weights)
        groups = _GROUP_BY_CODE[self.tag_codes[self.elements]]
        is_headline = groups == TAG_GROUPS.index("h1")
        is_in_title = np.array([text in self.title for text in texts]) * lengths
        headline = np.argmax(is_in_title + 30 * is_headline)
        prose_positions = prose_ratios.cumsum()
        first_indexes = dict(zip(reversed(texts), range(len(texts) - 1, -1, -1), strict=True))
        context_lengths = self._sum_contexts(lengths) + 1e-9
        context_counts = self._sum_contexts(np.ones(len(texts)))
        mean_overlap = self.title_overlaps.sum() / lengths.sum() + 0.003
        rows = [
            lengths,
            plain_lengths,
            self.link_ratios,
            self.digit_ratios,
            groups == np.arange(len(TAG_GROUPS))[:, None],
            is_in_title,
            self.repeat_counts,
            np.array([first_indexes[text] for text in texts]) < self.indexes,
            self.indexes / len(texts),
            self.indexes - headline,
            prose_ratios,
            prose_positions,
            prose_positions - prose_positions[headline],
            np.full(len(texts), plain_lengths.sum() / lengths.sum()),
            (self.starts[:ANCESTOR_COUNT] <= headline) & (headline < self.ends[:ANCESTOR_COUNT]),
            context_counts[:ANCESTOR_COUNT],
            context_counts[-1],
            context_lengths / (context_counts + 1e-9),
            self._sum_contexts(plain_lengths) / context_lengths,
            self._sum_contexts(prose_ratios),
            self._sum_contexts(lengths * content_weights) / context_lengths,
            self.title_overlaps / (lengths + 20) / mean_overlap,
            self._sum_contexts(self.title_overlaps)[:3] / (context_lengths[:3] + 20) / mean_overlap,
            boilerplate_counts,
            is_comment,
            content_weights,
            np.full(len(texts), forum_ratio),
            (role_mask & ~minor_role_mask)[: len(BOILERPLATE_ROLES)].sum(0),
            minor_role_mask,
            role_mask[FORUM_ROLE:],
        ]
        return np.vstack(rows, dtype=np.float32)

    def smooth_values(self, values: np.ndarray) -> np.ndarray:
        """Mix each value with its means in the block's parent and in blocks with its tag path."""
        weights = self.lengths + 20
        rows = [0, -1]
        means = self._sum_contexts(values * weights)[rows] / self._sum_contexts(weights)[rows]
        return (values + means.mean(0)) / 2

    def match_template(self, block: int) -> np.ndarray:
        """Return the mask of blocks with the tag path of `block` and its two innermost classes."""
        classes = np.array([hash(name.partition(" ")[0]) for name in self.layout.names])
        own_classes, parent_classes = classes[self.elements], classes[self.parents[self.elements]]
        return (
            (self.path_groups == self.path_groups[block])
            & (own_classes == own_classes[block])
            & (parent_classes == parent_classes[block])
            & (own_classes[block] != hash("") or parent_classes[block] != hash(""))
        )

    def _find_contexts(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the block ranges of each block's ancestors, then of the windows on both sides.

        An ancestor counts only if it adds a block, so wrapper elements change nothing.
        """
        block_counts = self.ranges[1] - self.ranges[0]
        larger_ancestors = np.where(block_counts[self.parents] > block_counts, self.parents, -1)
        larger_ancestors[0] = 0
        inherit_values(self.parents, larger_ancestors.reshape(-1, 1))
        elements = self.elements
        ancestors = [np.where(block_counts[elements] > 1, elements, larger_ancestors[elements])]
        for _ in range(ANCESTOR_COUNT - 1):
            ancestors.append(larger_ancestors[ancestors[-1]])
        starts, ends = self.ranges[:, ancestors]
        sizes = np.array(WINDOW_SIZES)[:, None]
        indexes = self.indexes + 0 * sizes
        return (
            np.vstack([starts, np.maximum(indexes - sizes, 0), indexes + 1]),
            np.vstack([ends, indexes, np.minimum(indexes + 1 + sizes, len(elements))]),
        )

    def _sum_contexts(self, values: np.ndarray) -> np.ndarray:
        """Sum `values` over each context; the last row is for blocks with the same tag path."""
        sums = np.concatenate([[0], values.cumsum()])
        path_sums = np.bincount(self.path_groups, values)[self.path_groups]
        return np.vstack([sums[self.ends] - sums[self.starts], path_sums])

    def _compute_role_ratios(self, prose_ratios: np.ndarray) -> np.ndarray:
        """For each role, the fraction of the page's prose in the nearest such ancestor, or -1."""
        sums = np.concatenate([[0], prose_ratios.cumsum()])
        element_ratios = sums[self.ranges[1]] - sums[self.ranges[0]]
        values = np.full((len(self.parents), len(ROLES)), -1.0)
        tag_roles = _ROLE_BY_CODE[self.tag_codes]
        marked = np.flatnonzero(tag_roles >= 0)
        values[marked, tag_roles[marked]] = element_ratios[marked]
        names = "\0".join(self.layout.names).encode().lower()
        if matches := _KEYWORD_MATCHER.find_matches_as_indexes(names):
            keywords, offsets, _ = map(np.array, zip(*matches, strict=True))
            marked = np.flatnonzero(np.frombuffer(names, np.uint8) == 0).searchsorted(offsets)
            values[marked, _ROLE_BY_KEYWORD[keywords]] = element_ratios[marked]
        inherit_values(self.parents, values)
        return values[self.elements].T


def _normalize(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() + 1e-9)


def _measure_texts(texts: list[str], title: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each text's length, its fraction of digits and its count of the title's n-grams.

    Lengths are in Latin-letter equivalents.
    """
    code_points = _encode_text("".join(texts))
    counts = np.fromiter(map(len, texts), np.int64, len(texts))
    offsets = counts.cumsum() - counts
    weights, digit_mask = _build_character_tables()
    title_mask = np.zeros(1 << 16, bool)
    title_mask[_hash_ngrams(_encode_text(title))] = True
    return (
        np.add.reduceat(weights.take(code_points, mode="clip"), offsets).astype(np.float64),
        np.add.reduceat(digit_mask.take(code_points, mode="clip"), offsets) / counts,
        np.add.reduceat(title_mask[_hash_ngrams(code_points)], offsets, dtype=np.float64),
    )


def _encode_text(text: str) -> np.ndarray:
    # U+0130 is the only character whose lower case is longer.
    return np.frombuffer(text.replace("İ", "i").lower().encode("utf-32-le"), np.uint32)


def _hash_ngrams(code_points: np.ndarray) -> np.ndarray:
    """Hash the character n-gram that starts at each offset to 16 bits."""
    hashes = code_points.copy()
    for shift in range(1, TITLE_NGRAM_SIZE):
        hashes[:-shift] = hashes[:-shift] * 1000003 + code_points[shift:]
    return hashes * 2654435761 >> 16


@cache
def _build_character_tables() -> tuple[np.ndarray, np.ndarray]:
    weights = np.ones(0x10000, np.float32)
    for start, end, weight in CHARACTER_WEIGHTS:
        weights[start:end] = weight
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    return weights, np.strings.isdecimal(characters).astype(np.float32)
