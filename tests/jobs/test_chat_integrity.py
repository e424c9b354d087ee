"""Conversations keep their strings, JSON and code, and lose their personal data."""

import json
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA, clean_records, write_jsonl

import tsafta


def build_chat(*contents):
    roles = ["user", "assistant"] * len(contents)
    turns = zip(roles, contents, strict=False)
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


def get_contents(record):
    return [message["content"] for message in record["messages"]]


def clean_to_parquet(directory, records):
    source = write_jsonl(directory / "in.jsonl", records)
    tsafta.clean(source, "hau", out=directory / "out", format="parquet", workers=1)
    return pq.read_table(directory / "out/kept").to_pylist()


def test_chat_strings_mixed_with_parts_get_no_quotes(tmp_path):
    parts, text = [{"type": "text", "text": HAUSA[0]}], f'{HAUSA[2]}\n"{HAUSA[3]}"'
    records = [build_chat(parts, HAUSA[1]), build_chat(text, HAUSA[4])]
    table_records = tsafta.clean_table(records, "hau", workers=1).kept
    for first, second in (clean_to_parquet(tmp_path, records), table_records):
        assert json.loads(get_contents(first)[0]) == parts
        assert get_contents(first)[1] == HAUSA[1]
        assert get_contents(second) == [text, HAUSA[4]]


def test_chat_parquet_answers_mixed_with_numbers_get_no_quotes(tmp_path):
    records = [{"question": HAUSA[0], "answer": HAUSA[1]}, {"question": HAUSA[2], "answer": 4}]
    assert [record["answer"] for record in clean_to_parquet(tmp_path, records)] == [HAUSA[1], "4"]


ARGUMENTS = {"phone": 2348035550199, "to": [2348035550198], "body": 'Sannu\naisha@example.org "ƙ"'}
MASKED_ARGUMENTS = {"phone": "<PHONE>", "to": ["<PHONE>"], "body": 'Sannu\n<EMAIL> "ƙ"'}


def test_chat_tool_call_and_result_stay_valid_json(tmp_path):
    record = build_chat(HAUSA[0], None, "", HAUSA[1])
    record["messages"][1]["tool_calls"] = [{"function": {"arguments": json.dumps(ARGUMENTS)}}]
    page = {"html": "<b>x</b>  &quot;"}
    record["messages"][2] = {"role": "tool", "content": json.dumps(ARGUMENTS | page, indent=2)}
    (kept,), _, _ = clean_records(tmp_path, [record])
    _, call, result, _ = kept["messages"]
    assert json.loads(call["tool_calls"][0]["function"]["arguments"]) == MASKED_ARGUMENTS
    assert result["content"] == json.dumps(MASKED_ARGUMENTS | page, indent=2)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (json.dumps({"body": "Sannu\n08035550142"}), json.dumps({"body": "Sannu\n<PHONE>"})),
        ("[1, 2348035550199]", "[1, <PHONE>]"),
    ],
)
def test_clean_json_in_a_nested_field_is_masked(tmp_path, value, expected):
    records = [{"text": HAUSA[0], "call": {"arguments": value}}, {"text": HAUSA[1], "call": 1}]
    assert clean_records(tmp_path, records)[0][0]["call"] == {"arguments": expected}


@pytest.mark.parametrize("template", ["@", "Ga:\n```json\n@\n```", "<tool_call>@</tool_call>"])
def test_mask_personal_data_json_in_a_text_stays_valid(template):
    text, expected = (template.replace("@", json.dumps(a)) for a in (ARGUMENTS, MASKED_ARGUMENTS))
    assert tsafta.mask_personal_data(text, "hau") == expected


@given(
    st.recursive(
        st.sampled_from(
            [
                2348035550199,
                1.5,
                None,
                "a\naisha@example.org",
                "a\n08035550142",
                "[1, 2348035550199]",
                '\\"0803 555 0142',
            ]
        ),
        lambda values: st.one_of(
            st.fixed_dictionaries({"a": values, "b": st.lists(values, max_size=2)}),
            st.fixed_dictionaries({"json": st.fixed_dictionaries({"a": values}).map(json.dumps)}),
        ),
        max_leaves=5,
    )
)
def test_mask_personal_data_nested_json_is_valid_at_every_depth(value):
    def parse_nested(members):
        return (
            json.loads(members["json"], object_hook=parse_nested) if "json" in members else members
        )

    masked = tsafta.mask_personal_data(json.dumps({"a": value}), "hau")
    decoded = str(json.loads(masked, object_hook=parse_nested))
    assert "555" not in decoded and "aisha" not in decoded


MENTIONS = [
    "Ka yi amfani da <br> ko <p> domin raba layi. Ka rubuta &nbsp; domin sarari.",
    'Ka gyara mini wannan: <div class="a"><p>Sannu</p></div> domin ba ya aiki.',
    "Ka sa kalmar tsakanin <b> da </b>.",
    "Hello {{name}} da {{ user.email }}\nmatrix = [[a|b]]",
    "<!DOCTYPE html>\n<html><body>Sannu</body></html>",
    "<script>alert(1)</script>",
    "A HTML, <b>Sannu</b> yana da kauri.",
]
FORMATTED = {
    "Kuɗin ne, <b>amma</b> wancan &amp; wannan.": "Kuɗin ne, amma wancan & wannan.",
    "<p>Sannu</p><p>da zuwa</p>": "Sannu\n\nda zuwa",
    "Sannu.<br>Da zuwa. <br> Yauwa": "Sannu.\nDa zuwa.\nYauwa",
    "Ka yi amfani da <br>  a nan": "Ka yi amfani da <br> a nan",
    'Da <br> ko a<a href="#">b</a>@example.org': "Da\nko <EMAIL>",
}


def test_chat_pasted_page_does_not_decide_the_language(tmp_path):
    field = (
        '<div class="form-group required"><input type="password" placeholder="Your password"></div>'
    )
    record = build_chat(f"Ka gyara mini wannan: {field * 12}", HAUSA[0])
    kept, _, _ = clean_records(tmp_path, [record])
    assert [output["messages"] for output in kept] == [record["messages"]]


def test_chat_markup_mentions_stay_and_formatting_is_removed(tmp_path):
    record = build_chat(*HAUSA[:4], *MENTIONS, *FORMATTED)
    (kept,), _, _ = clean_records(tmp_path, [record])
    assert get_contents(kept)[4:] == [*MENTIONS, *FORMATTED.values()]


ANSWERS = [
    ("To, menene lambar NIN ɗinka?", "55566677788", "<ID>"),
    ("Menene lambar wayarka?", "Ita ce 8035550166.", "Ita ce <PHONE>."),
    ("What is your passport number?", "A01234567", "<ID>"),
    ("Na gode.", "Na rubuta 55566677788.", "Na rubuta <ID>."),
    ("Nawa ne kuɗin waya?", "1250501", "1250501"),
    ("Nawa ne kuɗin fasfo?", "Naira 1250501 ne", "Naira 1250501 ne"),
    ("Mutane nawa ne a duniya?", "8035550167", "8035550167"),
]


def test_chat_label_in_previous_turn_masks_the_answer_in_every_file(tmp_path):
    record = build_chat(*HAUSA[:4], *(turn for *turns, _ in ANSWERS for turn in turns))
    (kept,), (removed,), _ = clean_records(tmp_path, [record, record])
    for output in (kept, removed):
        assert get_contents(output)[5::2] == [expected for *_, expected in ANSWERS]
    for path in filter(Path.is_file, (tmp_path / "out").rglob("*")):
        assert not re.search(rb"55566677788|8035550166|A01234567", path.read_bytes()), path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Imel: bala\_x@example.org", "Imel: <EMAIL>"),
        (r"bala\.x\@example\.org ne", "<EMAIL> ne"),
        ("**bala**@example.org ko bala@*example.org*", "<EMAIL> ko <EMAIL>"),
        ("**bala@example.org**", "**<EMAIL>**"),
        (r"Kira \+234 803\-555\-0142", "Kira <PHONE>"),
        ("`to = 'musa@example.org:a/b'`", "`to = '<EMAIL>:a/b'`"),
        ("git@example.org: rubuta", "<EMAIL>: rubuta"),
        ("$x = 08035550142$, daki 5 + 2348035550142", "$x = <PHONE>$, daki 5 <PHONE>"),
    ],
)
def test_mask_personal_data_value_in_markdown_or_code_is_masked(text, expected):
    assert tsafta.mask_personal_data(text, "hau") == expected


@pytest.mark.parametrize(
    "text",
    [
        "git clone git@github.com:me/x.git",
        "ssh://git@code.example.org/me/x ko git@code.example.org:x.git",
        "y = a@b.data + x@self.fc.weight",
        "$7035550142 + 8123456789 = 15159006931$",
        "Nawa ne 7035550142 + 8123456789 idan aka haɗa?",
    ],
)
def test_mask_personal_data_git_url_or_arithmetic_is_unchanged(text):
    assert tsafta.mask_personal_data(text, "hau") == text


def test_chat_mojibake_only_in_code_is_unchanged(tmp_path):
    example = "Idan ka ga `Ã©` a maimakon `é`:\n```python\ns = 'cafÃ©'\n```"
    sound = "Ɗalibai sun ƙara `café` a ɗaki."
    records = [
        build_chat(HAUSA[0], example),
        build_chat("Me ya faru a makaranta?", sound.encode().decode("latin-1")),
    ]
    kept, _, _ = clean_records(tmp_path, records)
    assert [get_contents(record)[1] for record in kept] == [example, sound]
