import random

from tsafta.arrow.strings import to_large_string
from tsafta.text.snippets import extract_snippets, find_rows_at
from tsafta.text.substrings import SubstringPrefilter

LETTERS = "กขคงจาิ่中😀a "


def test_find_candidate_spans_random_texts_cover_every_occurrence():
    rng = random.Random(0)
    needles = ["😀", *("".join(rng.choices(LETTERS, k=size)) for size in (2, 3, 4, 8, 9, 15))]
    pieces = [*"ดตถทนบป" * 90, *LETTERS, *needles, *("\u200b".join(string) for string in needles)]
    texts = ["".join(rng.choices(pieces, k=rng.choice([0, 3, 400]))) for _ in range(200)]
    column = to_large_string(texts)
    bounds = SubstringPrefilter(needles, "\u200b").find_candidate_spans(column, 110)

    covered = [b""] * len(texts)
    spans = extract_snippets(column, bounds).cast("large_binary").to_pylist()
    for row, span in zip(find_rows_at(column, bounds[::2]), spans, strict=True):
        covered[row] += span + b"|"
    for text, part in zip(texts, covered, strict=True):
        text, part = (value.replace("\u200b", "") for value in (text, part.decode(errors="ignore")))
        assert [part.count(needle) for needle in needles] == [
            text.count(needle) for needle in needles
        ]
    assert sum(map(len, covered)) < column.nbytes * 0.9
