import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.text.sizes import count_characters_and_words


@given(st.lists(st.text("aɗ'م😀 \n\t")))
def test_count_characters_and_words_matches_python(texts):
    expected = sum(map(len, texts[::2])), sum(len(text.split()) for text in texts[::2])
    rows = np.arange(0, len(texts), 2)
    assert count_characters_and_words(to_large_string(texts), rows) == expected


def test_count_characters_and_words_thai_is_segmented():
    text = "วันนี้อากาศดีมากและฉันจะไปตลาด"
    character_count, word_count = count_characters_and_words(to_large_string([text]), np.arange(1))
    assert character_count == len(text) and 5 <= word_count <= 12


def test_card_totals_sum_over_batches_with_tokens(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split("", "isolated")
    tokenizer.enable_truncation(4)
    tokenizer.save(path := str(tmp_path / "letters.json"))
    options = {"out": tmp_path / "out", "only": "privacy", "workers": 1}
    tsafta.clean(HAUSA[:5], "hau", set={"output.tokenizer": path}, **options)
    report = tsafta.clean(HAUSA[5:], "hau", append=True, **options)
    size, word_count = sum(map(len, HAUSA)), len(" ".join(HAUSA).split())
    expected = {"records": 8, "characters": size, "words": word_count, "tokens": size}
    assert report["totals"] == expected
    card = (tmp_path / "out/README.md").read_text("utf-8")
    assert f"{word_count} words" in card and f"letters.json makes {size:,} tokens" in card
    assert str(tmp_path) not in card


def test_totals_missing_tokenizer_file_raises_usage_error(tmp_path):
    pytest.importorskip("tokenizers")
    with pytest.raises(tsafta.UsageError, match="Cannot load --tokenizer"):
        tsafta.split(HAUSA, out=tmp_path / "out", tokenizer=str(tmp_path / "absent.json"))
