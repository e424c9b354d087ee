import random

import pytest
from support import generate_prose

from tsafta.arrow.strings import to_large_string
from tsafta.text.markup import strip_markup
from tsafta.text.markup_spans import strip_column

MARKUP = [
    *[
        "<p>",
        "</p>",
        "<br>",
        "<x>",
        "</x>",
        "<!--",
        "-->",
        "<script>",
        "</script>",
        "&amp;",
        "&#599;",
        "[b]",
        "[/b]",
        "a<b",
        ">",
        "<3",
    ],
    '<div\nclass="a>b"\nid=c>',
    '<a href="x" title=',
    '<img src="' + "ɗ" * 900 + '">',
    "<![CDATA[",
    "]]>",
]


@pytest.mark.parametrize("seed", range(5))
def test_strip_column_random_markup_matches_strip_markup(seed):
    rng = random.Random(seed)

    def generate_fragment():
        lines = (generate_prose(rng, rng.choice([2, 90])) for _ in range(rng.randrange(4)))
        return "\n".join(lines) + rng.choice(["", " ", "\n"]) + rng.choice(MARKUP)

    texts = ["".join(generate_fragment() for _ in range(rng.randrange(6))) for _ in range(200)]
    assert strip_column(to_large_string(texts)).to_pylist() == [
        strip_markup(text) for text in texts
    ]
