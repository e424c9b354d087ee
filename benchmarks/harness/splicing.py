"""Generate large inputs by splicing word trigrams of real documents.

A repeated file would time only the duplicate path and a warm cache. Spliced documents have the
line lengths of real ones, a vocabulary that keeps growing, and a realistic rate of near duplicates.
"""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise

NGRAM_SIZE = 3
MUTATED_WORD_RATIO = 0.03
NEAR_DUPLICATE_RATIO = 0.1
CHARACTERS_PER_DUPLICATE_EDIT = 600
DUPLICATE_WINDOW = 5000  # the number of recent documents that can be duplicated
SENTENCE_WORD_RANGE = (10, 36)
SITE_COUNT = 97


def generate_spliced_texts(texts: list[str], as_sentences: bool = False) -> Iterator[str]:
    """Yield documents without end. The words of `texts` must be separated by spaces."""
    rng = random.Random(0)
    layouts = [[len(line.split()) for line in text.split("\n")] for text in texts if text.strip()]
    words = [word for text in texts for word in text.split()]
    starts = range(len(words) - NGRAM_SIZE)
    ngrams = [" ".join(words[start : start + NGRAM_SIZE]) for start in starts]
    letters = [letter for word in words[::50] for letter in word if letter.isalpha()]

    def insert_letters(text: str, count: int) -> str:
        offsets = [0, *sorted(rng.randrange(len(text)) for _ in range(count))]
        parts = (text[start:end] + rng.choice(letters) for start, end in pairwise(offsets))
        return "".join(parts) + text[offsets[-1] :]

    recent_texts: deque[str] = deque(maxlen=DUPLICATE_WINDOW)
    while True:
        if recent_texts and rng.random() < NEAR_DUPLICATE_RATIO:
            text = rng.choice(recent_texts)
            yield insert_letters(text, 1 + len(text) // CHARACTERS_PER_DUPLICATE_EDIT)
            continue
        word_counts = [rng.randint(*SENTENCE_WORD_RANGE)] if as_sentences else rng.choice(layouts)
        lines = (" ".join(rng.choices(ngrams, k=-(-count // NGRAM_SIZE))) for count in word_counts)
        mutation_count = int(sum(word_counts) * MUTATED_WORD_RATIO + rng.random())
        recent_texts.append(insert_letters("\n".join(lines), mutation_count))
        yield recent_texts[-1]


def take_records(texts: Iterable[str], megabytes: float) -> Iterator[dict]:
    """Yield a record for each text until the texts total `megabytes`."""
    byte_count = 0
    for index, text in enumerate(texts):
        url = f"https://site{index % SITE_COUNT}.example/news/{index}"
        yield {"id": str(index), "text": text, "url": url}
        byte_count += len(text.encode())
        if byte_count >= megabytes * 1e6:
            return
