"""Distinguishing a header from a short first record, and headers that omit the index column."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import open_test_reader, read_records, save_file
from support import HAUSA

from tsafta.io.header import find_header

SENTENCES = ["Ruwa ya zo da wuri a bana.", "An gyara hanyar Zariya.", "Kifi ya yi ƙaranci sosai."]
LABELLED = [[label, text] for label, text in zip(["negative", "neutral"], HAUSA, strict=False)]
PAIRS = [["The rain came early this year.", SENTENCES[0]], ["The road was mended.", SENTENCES[1]]]
WORDS = [["Fire", "Wuta"], ["House", "Gida"]]


def format_csv(rows, separator=",", quoting=csv.QUOTE_MINIMAL):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows(rows)
    return buffer.getvalue()


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "rows",
    [
        [["positive", "Na gode sosai da wannan taimako"], *LABELLED],
        [["positive", "Na gode"], *LABELLED],
        [["positive", "Madalla"], *LABELLED],
        [["positive", "ขอบคุณมาก"], *LABELLED],
        [["Good morning", "Ina kwana"], *PAIRS],
        [["Go.", "Tafi."], *PAIRS],
        [["Water", "Ruwa"], *WORDS],
        [["comment", "Na gode"], *(["comment", text] for text in SENTENCES)],
        [["text", "Na gode"], *(["text", text] for text in SENTENCES)],
        [["Sannu"], *([text] for text in SENTENCES)],
    ],
)
def test_headerless_short_first_row_is_record(tmp_path, rows, separator):
    path = save_file(tmp_path, "in.csv", format_csv(rows, separator))
    assert [list(record.values()) for record in read_records(path)] == rows
    assert "no header" in open_test_reader(path).warnings[0]


@pytest.mark.parametrize(
    "rows",
    [
        [["ra'ayi", "jumla"], *LABELLED],
        [["Sentiment", "Review text"], *LABELLED],
        [["Turanci", "Hausa"], *PAIRS],
        [["English sentence", "Hausa (Boko)"], *PAIRS],
        [["en", "ha"], *WORDS],
        [["English", "Hausa"], *WORDS],
        [["word", "ma'ana"], *WORDS],
        [["kalmar_turanci", "kalmar_hausa"], *WORDS],
        [["Lambar jumla", "Jumlar da aka rubuta"], ["1", SENTENCES[0]], ["2", SENTENCES[1]]],
    ],
)
def test_unusual_header_is_detected_with_warning(tmp_path, rows):
    path = save_file(tmp_path, "in.csv", format_csv(rows))
    assert read_records(path) == [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    assert "read as its header" in open_test_reader(path).warnings[0]


@settings(max_examples=50)
@given(start=st.integers(0, 6), word_count=st.integers(2, 7), text_index=st.integers(0, 2))
def test_find_header_any_short_phrase_is_record(start, word_count, text_index):
    phrase = " ".join(HAUSA[text_index].split()[start : start + word_count])
    assert find_header([["positive", phrase], *LABELLED], None).row_count == 0


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("names", "index_prefix"),
    [
        (["topic", "text"], ""),
        (["text", "topic"], "doc"),
        (["id", "content"], "doc"),
        (["topic", "jumla"], ""),
        (["text"], ""),
    ],
)
def test_header_without_index_cell_aligns_columns(
    tmp_path, names, index_prefix, quoting, separator
):
    expected = [
        {"column_1": f"{index_prefix}{number}"}
        | {name: {"topic": "noma", "id": f"x{number}"}.get(name, text) for name in names}
        for number, text in enumerate(HAUSA[:3], 1)
    ]
    rows = [names, *(record.values() for record in expected)]
    assert (
        read_records(save_file(tmp_path, "in.csv", format_csv(rows, separator, quoting)))
        == expected
    )


@pytest.mark.parametrize(
    ("header", "template"),
    [("id,text", "{},To, {}"), ("id,text", "{},Ya ce,{}"), ("lamba,text", "{},{},noma")],
)
def test_csv_extra_cell_not_index_is_unreadable(tmp_path, header, template):
    lines = [template.format(number, text) for number, text in enumerate(SENTENCES)]
    assert read_records(save_file(tmp_path, "in.csv", "\n".join([header, *lines]))) == lines
