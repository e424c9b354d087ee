import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA, build_batch, build_context, clean_records

from tsafta.dedup.line_search import RecurringLines
from tsafta.quality.link_labels import load_labels
from tsafta.steps.clean.boilerplate import Boilerplate

FIRST, LAST = HAUSA[:2]


def remove_links(*texts):
    """Return the text and the edit codes of each edited row."""
    batch, no_lines = build_batch(list(texts)), RecurringLines(*[np.zeros(0, np.int64)] * 4)
    Boilerplate(Boilerplate.Settings(), build_context("hau")).apply_result(batch, no_lines)
    return {
        row: (text, {code for code, mask in batch.edits.items() if mask[row]})
        for row, text in enumerate(batch.text.array.to_pylist())
        if text != texts[row]
    }


@pytest.mark.parametrize(
    ("line", "expected", "code"),
    [
        ("Tarihi[gyara sashe | gyara masomin]", "Tarihi", "edit_link"),
        ("Ìtàn [àtúnṣe | àtúnṣe àmìọ̀rọ̀]", "Ìtàn", "edit_link"),
        ("Nhoroondo[chinja | edit source]Guta iri", "Nhoroondo Guta iri", "edit_link"),
        ("Historia[muokkaa | muokkaa wikitekstiä] Kylä on", "Historia Kylä on", "edit_link"),
        ("Istwa[chanje | korije sous]", "Istwa", "edit_link"),
        ("ประวัติ[แก้]", "ประวัติ", "edit_link"),
        ("تاريخ [عدل]", "تاريخ", "edit_link"),
        ("Rubuta zuwa [email protected] yau.", "Rubuta zuwa yau.", "email_placeholder"),
        ("Imel: [email\u00a0protected].", "Imel:.", "email_placeholder"),
        ("[email protected] ne adireshin", "ne adireshin", "email_placeholder"),
        ("An fara aikin … [Read more...]", "An fara aikin …", "teaser"),
    ],
)
def test_boilerplate_links_bracketed_link_is_deleted(line, expected, code):
    assert remove_links(f"{FIRST}\n{line}\n{LAST}") == {0: (f"{FIRST}\n{expected}\n{LAST}", {code})}


@pytest.mark.parametrize(
    "teaser",
    [
        "READ ALSO: Governor opens a new bridge",
        "KU KARANTA KUMA: An buɗe sabuwar gada a Kano",
        ">> Baca juga : Harga beras naik lagi!",
        "Soma pia - Mvua zaanza mapema",
        "Shuningdek, o'qing: Toshkentda yangi bogʻ ochildi",
        "اقرأ أيضاً: افتتاح جسر جديد",
        "อ่านข่าวที่เกี่ยวข้อง : ฝนตกหนักภาคเหนือ",
        "Read more »",
        "Karanta kuma:\nAn buɗe sabuwar gada",
        "Related posts\n- An buɗe gada\n- Manoma sun yi murna",
    ],
)
@pytest.mark.parametrize("separator", ["\n", "\n\n"])
def test_boilerplate_links_teaser_is_deleted_with_its_titles(teaser, separator):
    expected = {0: (FIRST + separator + LAST, {"teaser"})}
    assert remove_links(separator.join([FIRST, teaser, LAST])) == expected


@pytest.mark.parametrize(
    "line",
    [
        "Read more books this year",
        "Ku karanta wannan littafi: yana da amfani",
        "Ku karanta wannan: “Ku ƙaunaci juna kamar yadda na ƙaunace ku.”",
        "Baca juga: Harga beras naik kembali. Menteri berkata bahwa stok aman",
        "Ya ce [gwamna] zai zo [12] gobe [sic]",
        "Sun yi [gyara] a gadar",
        "usage: tool [start | stop] [-a | -b all] [yes | no thanks] file",
        "squares = [x * x | x in numbers]",
        "Duba [read more](https://misali.example)",
        "[[Kano | birnin Kano]]",
    ],
)
def test_boilerplate_links_similar_prose_is_unchanged(line):
    assert remove_links(f"{FIRST}\n{line}\n{LAST}") == {}


def test_boilerplate_links_paragraph_after_teaser_label_is_kept():
    assert remove_links(f"{FIRST}\nRead also:\n{LAST}")[0][0] == f"{FIRST}\n{LAST}"


def test_boilerplate_links_whole_text_is_never_deleted():
    assert remove_links("Read also: Governor opens a new bridge", "[edit]") == {}


def test_boilerplate_links_every_listed_teaser_is_deleted():
    texts = [f"{FIRST}\n{label}: Kano 2027" for label in load_labels("teaser")]
    edits = remove_links(*texts)
    assert [text for row, text in enumerate(texts) if row not in edits] == []


@given(st.lists(st.lists(st.sampled_from(["[", "]", "edit", " | ", "\n", "Read also", ":", " ", "ƙasa", "- "]), max_size=12).map("".join), min_size=1, max_size=4))  # fmt: skip
def test_boilerplate_links_result_does_not_depend_on_other_rows(texts):
    expected = {row: edit for row, text in enumerate(texts) for edit in remove_links(text).values()}
    assert remove_links(*texts) == expected


def test_boilerplate_links_setting_selects_named_edits(tmp_path):
    text = (
        f"Tarihi[gyara sashe | gyara masomin]\n{FIRST}\nKu karanta: Sabuwar gada\n[email protected]"
    )
    (record,), _, _ = clean_records(tmp_path, [text], only="boilerplate")
    assert record["text"] == f"Tarihi\n{FIRST}"
    assert sorted(record["edits"]) == ["edit_link", "email_placeholder", "teaser"]
    (record,), _, _ = clean_records(
        tmp_path, [text], only="boilerplate", set="boilerplate.links=keep"
    )
    assert record["text"] == text


def test_boilerplate_links_titles_under_recurring_label_are_deleted(tmp_path):
    pages = [f"{text}\nRelated posts\n- Labari na {index}" for index, text in enumerate(HAUSA)]
    kept, _, _ = clean_records(tmp_path, pages, only="boilerplate")
    assert [record["text"] for record in kept] == list(HAUSA)
