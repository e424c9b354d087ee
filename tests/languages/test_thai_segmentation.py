import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsafta.languages.thai_segmentation import segment_thai


@pytest.mark.parametrize(
    "words",
    [["ซื้อ", "ยา", "และ", "ผลไม้"], ["พยายาม"], ["แม่น้ำ", " ", "abc", " ", "ยาว"], []],
)
def test_segment_thai_known_words_returns_them(words):
    assert segment_thai("".join(words)) == words


@given(st.text(st.sampled_from("กขนมยรเแไะัาิุู่้์ๆ a1")))
def test_segment_thai_any_text_concatenates_to_input(text):
    words = segment_thai(text)
    assert "".join(words) == text
    assert all(words)
