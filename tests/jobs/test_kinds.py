"""`--kind`, several text fields and `--sentences`, through `tsafta.clean`."""

import textwrap

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from pairs import ENGLISH
from support import HAUSA, clean_records, read_jsonl, run_command, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.text.sentences import split_sentences

STORY = [HAUSA[0], "“Ina za ka?”", HAUSA[1], "“Gona.”", HAUSA[2], "“Gona.”", HAUSA[3]]
THAI_PHRASES = (
    "ชาวบ้านในหมู่บ้านริมแม่น้ำ ช่วยกันซ่อมสะพานไม้เก่า ซึ่งพังลงเมื่อฤดูฝนปีก่อน "
    "เพื่อให้เด็กเดินไปโรงเรียนได้ และให้ชาวสวนขนผักไปตลาด โดยใช้เงินที่ทุกบ้านออกเอง"
)


def build_messages(*contents, keys=("role", "content")):
    roles = ["user", "assistant"] * len(contents)
    return [dict(zip(keys, turn, strict=True)) for turn in zip(roles, contents, strict=False)]


def clean_lines(directory, lines, name="in.txt", lang="hau", **options):
    (directory / name).write_text("\n".join(lines) + "\n", "utf-8")
    report = tsafta.clean(directory / name, lang, out=directory / "out", workers=1, **options)
    return read_jsonl(directory / "out/kept"), report


@pytest.mark.parametrize(
    ("field", "keys"), [("messages", ("role", "content")), ("conversations", ("from", "value"))]
)
def test_chat_turns_are_repaired_and_masked_in_place(tmp_path, field, keys):
    code = "Ga shi:\ndef f():\n    return 1"
    dirty = [f"<p>{HAUSA[0]}</p>", HAUSA[1].encode().decode("latin-1"), "Kira a@example.org", code]
    records = [
        {"id": "a", field: build_messages(*dirty, keys=keys)},
        {"id": "b", field: build_messages(*ENGLISH[:2], keys=keys)},
        {"id": "c", field: []},
    ]
    kept, removed, report = clean_records(tmp_path, records)
    assert report["kind"] == {"name": "chat", "reason": f"the turns are in {field}"}
    expected = build_messages(*HAUSA[:2], "Kira <EMAIL>", code, keys=keys)
    assert [record[field] for record in kept] == [expected]
    assert kept[0]["edits"] == ["email", "markup", "mojibake"]
    assert [record["reason"] for record in removed] == ["wrong_language", "missing_text"]
    assert [record[field] for record in removed] == [record[field] for record in records[1:]]


def test_chat_numeric_content_is_masked_and_is_no_turn(tmp_path):
    records = [{"messages": build_messages(HAUSA[0], 2348035550101, HAUSA[1])}]
    kept, _, _ = clean_records(tmp_path, records)
    assert kept[0]["messages"] == build_messages(HAUSA[0], None, HAUSA[1])


def test_chat_parquet_keeps_its_type(tmp_path):
    table = pa.Table.from_pylist([{"messages": build_messages(f"{HAUSA[0]} ", HAUSA[1])}])
    pq.write_table(table, tmp_path / "in.parquet")
    tsafta.clean(tmp_path / "in.parquet", "hau", out=tmp_path / "out", format="parquet", workers=1)
    kept = pq.read_table(tmp_path / "out/kept")
    assert kept["messages"].to_pylist() == [build_messages(*HAUSA[:2])]


def test_chat_shared_system_prompt_decides_neither_language_nor_duplicates(tmp_path):
    system = [{"role": "system", "content": " ".join(ENGLISH * 2)}]
    records = [{"messages": system + build_messages("Me ya faru?", text)} for text in HAUSA[:4]]
    kept, removed, _ = clean_records(tmp_path, [*records, records[0]])
    assert [record["messages"] for record in kept] == [record["messages"] for record in records]
    assert [record["reason"] for record in removed] == ["exact_duplicate"]


def test_chat_instructions_keep_foreign_and_recurring_lines(tmp_path):
    footer = "Ina fatan wannan amsa ta taimaka maka sosai."
    records = [
        {"instruction": HAUSA[index], "output": f"{HAUSA[index + 4]}\n{ENGLISH[0]}\n{footer}"}
        for index in range(4)
    ]
    kept, _, _ = clean_records(tmp_path, records)
    assert [{name: record[name] for name in records[0]} for record in kept] == records


def test_chat_answers_that_differ_only_in_code_are_not_duplicates(tmp_path):
    question = "Ka rubuta mini wani ɗan shiri."
    answers = ["```py\nprint(sum(range(9)))\n```", "```js\nlet name = prompt('who')\n```"]
    kept, _, _ = clean_records(tmp_path, [{"prompt": question, "response": a} for a in answers])
    assert [record["response"] for record in kept] == answers


def test_chat_function_step_edits_each_turn(tmp_path):
    def join_lines(text):
        return text.replace("\n", " ")

    records = [{"messages": build_messages("\n".join(HAUSA[:2]), HAUSA[2])}]
    kept, _, _ = clean_records(tmp_path, records, step=join_lines)
    assert kept[0]["messages"] == build_messages(" ".join(HAUSA[:2]), HAUSA[2])


@pytest.mark.parametrize("options", [{"kind": "document"}, {"text_field": "output"}])
def test_instructions_as_documents_clean_one_field(tmp_path, options):
    record = {"instruction": "<b>Me?</b>", "output": f"<b>{HAUSA[0]}</b>"}
    kept, _, report = clean_records(tmp_path, [record], **options)
    assert report["kind"]["name"] == "document"
    assert (kept[0]["instruction"], kept[0]["output"]) == ("<b>Me?</b>", HAUSA[0])


def test_text_field_repeated_cleans_each_field_and_repeats_from_the_report(tmp_path):
    record = {"take": "<b>Labari</b>", "jiki": f"<p>{HAUSA[0]}</p>", "note": "<b>a</b>"}
    source, out = write_jsonl(tmp_path / "first.jsonl", [record]), tmp_path / "first"
    fields = ["--text-field", "take", "--text-field", "jiki"]
    result = run_command("clean", source, "--lang", "hau", "--out", out, *fields)
    assert "Kind: chat, because the turns are in take, jiki." in result.stdout
    kept, _, _ = clean_records(tmp_path, [record], config=out / "report.json")
    for records in (kept, read_jsonl(out / "kept")):
        assert [records[0][name] for name in record] == ["Labari", HAUSA[0], "<b>a</b>"]


def test_text_field_repeated_with_an_unknown_name_raises(tmp_path):
    with pytest.raises(UsageError, match="no field 'jikii'"):
        clean_records(tmp_path, [{"take": "Kai", "jiki": HAUSA[0]}], text_field=["take", "jikii"])


def test_mixed_kinds_warn(tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", HAUSA[:2])
    write_jsonl(tmp_path / "in/b.jsonl", [{"messages": build_messages(*HAUSA[2:4])}])
    report = tsafta.clean(tmp_path / "in", "hau", out=tmp_path / "out", workers=1)
    assert report["kept"] == 3
    assert "several kinds (chat, document)" in report["warnings"][0]


def test_sentence_list_keeps_whole_short_sentences(tmp_path):
    lines = ["Yaushe za ka dawo?", HAUSA[0], "Shafin farko", "Yaushe za ka dawo?"]
    kept, report = clean_lines(tmp_path, lines)
    assert report["kind"]["name"] == "sentence"
    assert [record["text"] for record in kept] == lines[:2]


def test_kind_defaults_yield_to_user_settings(tmp_path):
    _, report = clean_lines(tmp_path, ["Ka dawo?", HAUSA[0]], set="quality.keep_sentences=false")
    assert report["reasons"] == {"too_short": 1}


def test_speech_manifest_duplicates_need_the_same_recording(tmp_path):
    rows = [("a.wav", HAUSA[0]), ("b.wav", HAUSA[0]), ("a.wav", HAUSA[0]), ("c.wav", "na gode")]
    records = [{"audio_filepath": path, "text": text} for path, text in rows]
    kept, removed, _ = clean_records(tmp_path, records)
    assert [record["audio_filepath"] for record in kept] == ["a.wav", "b.wav", "c.wav"]
    assert [record["reason"] for record in removed] == ["exact_duplicate"]


def test_story_keeps_short_and_repeated_dialogue(tmp_path):
    kept, report = clean_lines(tmp_path, STORY)
    assert report["kind"]["name"] == "document"
    assert [record["text"] for record in kept] == STORY


def test_thai_wrapped_between_phrases_raises(tmp_path):
    lines = textwrap.wrap(" ".join([THAI_PHRASES] * 5), 70)
    with pytest.raises(UsageError, match="hard-wrapped"):
        clean_lines(tmp_path, lines, lang="tha")


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv"])
def test_sentences_have_their_document_id_and_are_masked(tmp_path, format):
    records = [{"id": "a", "text": f"{HAUSA[0]} Kira a@example.org yau.\n{HAUSA[1]}"}, "Kai"]
    for _ in range(2):  # the second run replaces the first
        _, _, report = clean_records(tmp_path, records, sentences=True, format=format)
    (path,) = (tmp_path / "out/sentences").iterdir()
    read_table = {"jsonl": pyarrow.json.read_json, "csv": pyarrow.csv.read_csv}
    assert read_table.get(format, pq.read_table)(path).to_pylist() == [
        {"id": f"a#{number}", "document_id": "a", "text": text}
        for number, text in enumerate([HAUSA[0], "Kira <EMAIL> yau.", HAUSA[1]], start=1)
    ]
    assert report["sentences"] == {"records": 3}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Musa A. Bello ya zo 😀.", "Ya biya 2.5 ne?", "“I!”"],
        ["ሰላም ነው።", "ደህና ነኝ፡፡", "አንተስ?"],
        ["هل وصلت؟", "نعم وصلت."],
    ],
)
def test_split_sentences_joined_sentences_are_recovered(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_split_sentences_thai_breaks_only_at_spaces():
    sentences = split_sentences(THAI_PHRASES)
    assert len(sentences) == 2
    assert " ".join(sentences) == THAI_PHRASES
