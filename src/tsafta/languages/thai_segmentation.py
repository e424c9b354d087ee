"""Thai word segmentation by maximal matching, with PyThaiNLP's dictionary (CC0)."""

import re
from bisect import bisect_left
from functools import cache, lru_cache
from importlib.resources import files
from itertools import pairwise

DICTIONARY_PATH = files("tsafta.languages") / "data/thai_words.txt"
# A unit that no word boundary can split: a leading vowel, a consonant with its marks and trailing
# vowels, and any silenced consonant. Outside Thai, a run of letters or digits, or one character.
CLUSTER = re.compile(
    r"[เ-ไ]*(?:[ก-ฮ][ัื][่-๋]?)?[ก-ฮ][ะ-ฺๅ็-๎]*(?:[ก-ฮ][ิุ]?์)*|[A-Za-z0-9๐-๙]+|.", re.DOTALL
)
UNKNOWN_CLUSTER_COST = 3  # a dictionary word costs 1


def segment_thai(text: str) -> list[str]:
    """Split `text` into the fewest dictionary words, with the fewest clusters left over.

    This is a shortest path over the cluster boundaries. Of two equal paths, the one whose earlier
    words are longer wins. Adjacent Thai clusters outside any word form one unknown word.
    """
    boundaries = [0, *(cluster.end() for cluster in CLUSTER.finditer(text))]
    word_ends = {
        start: _find_word_ends(text, boundaries, index) for index, start in enumerate(boundaries)
    }

    costs, next_breaks = {len(text): 0}, {}
    for end, start in pairwise(reversed(boundaries)):
        cost, next_break = costs[end] + UNKNOWN_CLUSTER_COST, end
        for word_end in word_ends[start]:
            if costs[word_end] + 1 <= cost:
                cost, next_break = costs[word_end] + 1, word_end
        costs[start], next_breaks[start] = cost, next_break

    words: list[str] = []
    start, follows_unknown = 0, False
    while start < len(text):
        end = next_breaks[start]
        is_unknown = end not in word_ends[start] and "ก" <= text[start] <= "ไ"
        words.append((words.pop() if is_unknown and follows_unknown else "") + text[start:end])
        start, follows_unknown = end, is_unknown
    return words


def is_thai_word(word: str) -> bool:
    """Return whether `word` is in the dictionary."""
    return _find_next_word(word) == word


def _find_word_ends(text: str, boundaries: list[int], start_index: int) -> list[int]:
    """Return the ends of the dictionary words that start at one of `boundaries`."""
    ends = []
    for end_index in range(start_index + 1, len(boundaries)):
        prefix = text[boundaries[start_index] : boundaries[end_index]]
        next_word = _find_next_word(prefix)
        if not next_word.startswith(prefix):
            break
        if next_word == prefix:
            ends.append(boundaries[end_index])
    return ends


@lru_cache(1 << 16)
def _find_next_word(prefix: str) -> str:
    """Binary search: it needs no trie, which would take longer to build than a small run."""
    words = _load_sorted_words()
    return words[min(bisect_left(words, prefix), len(words) - 1)]


@cache
def _load_sorted_words() -> list[str]:
    return sorted(DICTIONARY_PATH.read_text("utf-8").splitlines())
