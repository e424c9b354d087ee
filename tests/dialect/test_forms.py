import pytest

from tsafta.arrow.strings import to_large_string
from tsafta.dialect.forms import fold_words


@pytest.mark.parametrize(
    ("word", "form"),
    [
        ("Zwiiiin", "zwin"),
        ("bzzaf", "bzzaf"),
        ("أنَـا", "انا"),
        ("بزاإأف", "بزاف"),
        ("مدرسة", "مدرسه"),
        ("ﻻ", "لا"),
        ("وا\u200dش", "واش"),
        ("b1000", "b1000"),
        ("w", "w"),
        *((neutral, "") for neutral in ("hhhh", "www", "hahaha", "ههههه", "2024", "٣", "")),
    ],
)
def test_fold_words_spelling_variants_give_one_form(word, form):
    assert fold_words(to_large_string(["aaa", word, "z"])).to_pylist() == ["a", form, "z"]
