import json

import pytest
from reading import list_texts, open_test_reader, read_records, run_read, save_file
from support import HAUSA

from tsafta.errors import UsageError
from tsafta.io import limits

RECORDS = [
    {"id": index, "text": text, "tags": [{"a": "}],\\"}]} for index, text in enumerate(HAUSA)
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
LAYOUTS = {
    "lines": "\n".join(LINES),
    "crlf and blanks": "\ufeff\r\n" + "\r\n \r\n".join(LINES) + "\r\n",
    "cr": "\r".join(LINES),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2).replace("\n", "\r\n"),
    "array by lines": "[\n" + ",\n".join(LINES) + "\n]\n",
    "trailing comma": "[" + ",\n".join(LINES) + ",\n]",
    "appended arrays": json.dumps(RECORDS[:3]) + "\n" + json.dumps(RECORDS[3:]),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "objects with commas": ",\n".join(LINES),
    "objects on one line": "".join(LINES),
    "wrapped": json.dumps({"version": 1, "data": RECORDS}),
    "wrapped and indented": json.dumps({"data": RECORDS, "about": "Labarai"}, indent=2),
}


@pytest.mark.parametrize("name", ["in.json", "in.jsonl", "dump"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_reader_any_layout_returns_records(tmp_path, layout, name):
    path = save_file(tmp_path, name, LAYOUTS[layout])
    assert read_records(path) == read_records(path, chunk_size=50) == RECORDS


@pytest.mark.parametrize(
    ("codec", "option"),
    [("utf-16", None), ("utf-16-be", "utf-16be"), ("utf-8-sig", "cp1252"), ("utf-8", "utf-8-sig")],
)
def test_json_reader_bom_or_encoding_option_decodes(tmp_path, codec, option):
    path = save_file(tmp_path, "in.jsonl", LAYOUTS["lines"].encode(codec))
    assert read_records(path, chunk_size=33, encoding=option) == RECORDS


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("ฝนตกหนักในภาคเหนือ", "cp874"),
        ("Бугун кун совук", "cp1251"),
        ("Café à côté", "cp1252"),
        ("ฝนตก", "utf-16-le"),
    ],
)
@pytest.mark.parametrize("count", [1, 5])
def test_json_reader_legacy_encoding_requires_option(tmp_path, text, codec, count):
    line = json.dumps({"text": text}, ensure_ascii=False) + "\n"
    path = save_file(tmp_path, "in.jsonl", (line * count).encode(codec))
    with pytest.raises(UsageError, match=r"in\.jsonl.*--encoding"):
        read_records(path)
    assert list_texts(read_records(path, encoding=codec)) == [text] * count


@pytest.mark.parametrize("name", ["klingon", "zip", "rot13"])
def test_json_reader_unknown_encoding_raises(tmp_path, name):
    with pytest.raises(UsageError, match=f"--encoding {name}"):
        read_records(save_file(tmp_path, "in.jsonl", LINES[0]), encoding=name)


@pytest.mark.parametrize(
    "invalid",
    [
        b'{"text": "caf\xe9"}',
        b'{"text": "a", oops}',
        b"[1, 2]",
        b"42",
        b'"text"',
        b"{",
        b"[INFO] started",
    ],
)
@pytest.mark.parametrize("line_index", [0, 1, 2])
def test_json_reader_invalid_line_keeps_other_records(tmp_path, invalid, line_index):
    lines, expected = [b'{"text": "a"}', b'{"text": "b"}'], [{"text": "a"}, {"text": "b"}]
    lines.insert(line_index, invalid)
    expected.insert(line_index, invalid.decode(errors="backslashreplace"))
    assert read_records(save_file(tmp_path, "in.jsonl", b"\n".join(lines))) == expected


@pytest.mark.parametrize("invalid", ['{"text": "b" oops}', '{"text": "b"', '{"text": "b}'])
def test_json_reader_invalid_element_keeps_other_records(tmp_path, invalid):
    first, broken, last = read_records(
        save_file(tmp_path, "in.json", f'[\n{{"text": "a"}},\n{invalid},\n{{"text": "c"}}\n]')
    )
    assert (first, last) == ({"text": "a"}, {"text": "c"})
    assert invalid in broken


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("count", [3, 3000])
@pytest.mark.parametrize("layout", ["columns", "index", "split", "lists"])
def test_json_reader_pandas_orientation_returns_rows(tmp_path, layout, count, indent):
    rows = [{"text": f"Sannu da zuwa {n}", "n": n} for n in range(count)]
    table = {
        "columns": {name: {n: row[name] for n, row in enumerate(rows)} for name in rows[0]},
        "index": dict(enumerate(rows)),
        "split": {"columns": [*rows[0]], "data": [[*row.values()] for row in rows]},
        "lists": {name: [row[name] for row in rows] for name in rows[0]},
    }[layout]
    assert read_records(save_file(tmp_path, "in.json", json.dumps(table, indent=indent))) == rows


def test_json_reader_nested_record_stays_one_record(tmp_path):
    for record in ({"translation": {"en": "Welcome", "ha": "Sannu"}}, {"a": [1], "b": [1, 2]}, {}):
        assert read_records(save_file(tmp_path, "in.json", json.dumps(record))) == [record]
    assert read_records(save_file(tmp_path, "in.json", '{"text": {"7": "a"}}')) == [
        {"index": "7", "text": "a"}
    ]


def test_json_reader_leading_comment_keeps_records(tmp_path):
    comment, *records = read_records(
        save_file(tmp_path, "in.json", "// exported\n" + LAYOUTS["indented array"])
    )
    assert (comment.strip(), records) == ("// exported", RECORDS)


def test_json_reader_nan_and_lone_surrogate_are_accepted(tmp_path):
    path = save_file(
        tmp_path,
        "in.jsonl",
        '{"text": "a\tb \\ud83d", "score": NaN, "a\\"b": 1}\n\ufeff{"text": "c"}',
    )
    assert read_records(path) == [{"text": "a\tb \ufffd", "score": None, 'a"b': 1}, {"text": "c"}]


@pytest.mark.parametrize("content", ['["a", "b, \\"c\\""]', '"a"\n"b, \\"c\\""\n'])
def test_json_reader_string_records_become_texts(tmp_path, content):
    assert list_texts(read_records(save_file(tmp_path, "in.json", content))) == ["a", 'b, "c"']


@pytest.mark.parametrize("content", ["", "\n \n", "[]", "\ufeff[\n]\n"])
def test_json_reader_empty_input_reads_zero_records(tmp_path, content):
    assert run_read(tmp_path, save_file(tmp_path, "in.json", content))[2]["read"] == 0


@pytest.mark.parametrize("depth", [limits.MAX_NESTING_DEPTH + 1, 100_000])
def test_json_reader_deep_nesting_removes_one_record(tmp_path, depth):
    lines = [f'{{"text": "a", "x": {"[" * n}{"]" * n}}}' for n in (limits.MAX_NESTING_DEPTH, depth)]
    kept, (removed,), _ = run_read(tmp_path, save_file(tmp_path, "in.jsonl", "\n".join(lines)))
    assert len(kept) == 1
    assert "levels deep" in removed["findings"][0]["detail"]


def test_json_reader_too_many_fields_is_unreadable_or_raises(tmp_path):
    names = [f"k{index}" for index in range(limits.MAX_FIELD_COUNT + 1)]
    wide = json.dumps(dict.fromkeys(names, 1))
    assert read_records(save_file(tmp_path, "a.jsonl", f'{wide}\n{{"text": "a"}}')) == [
        wide,
        {"text": "a"},
    ]
    with pytest.raises(UsageError, match=r"b\.jsonl have over 1,000 different fields"):
        read_records(
            save_file(tmp_path, "b.jsonl", "\n".join(json.dumps({name: 1}) for name in names))
        )


@pytest.mark.parametrize(
    ("record", "text_field", "expected"),
    [
        ({"title": HAUSA[1], "TEXT ": "a"}, None, "TEXT "),
        ({"title": HAUSA[0][:60], "content": HAUSA[1]}, None, "content"),
        ({"labari": "Ina kwana", "shafi": "https://example.org/" + "a" * 200}, None, "labari"),
        ({"doc_id": "a b c d e f", "key": "9f86d081884c7d659a2f", "kalma": "ruwa"}, None, "kalma"),
        ({"text": HAUSA[0], "Body": "a"}, "body", "Body"),
        ({"page": {"main": {"body": "a"}}}, "page.main.body", "page.main.body"),
    ],
)
def test_detect_text_fields_clear_candidate_is_selected(tmp_path, record, text_field, expected):
    path = save_file(tmp_path, "in.jsonl", json.dumps(record))
    assert open_test_reader(path, text_field=text_field).detect_text_fields() == (expected,)


@pytest.mark.parametrize(
    ("record", "text_field", "message"),
    [
        ({"id": "abc", "link": "https://example.org/a"}, None, "id, link"),
        ({"en": HAUSA[0], "ha": HAUSA[1]}, None, "en, ha"),
        ({"comment": HAUSA[0][:70], "labari": HAUSA[1]}, None, "comment, labari"),
        ({"content": HAUSA[0]}, "contnet", "Did you mean content"),
    ],
)
def test_detect_text_fields_ambiguous_raises(tmp_path, record, text_field, message):
    with pytest.raises(UsageError, match=message):
        run_read(
            tmp_path, save_file(tmp_path, "in.jsonl", json.dumps(record)), text_field=text_field
        )
    assert not (tmp_path / "out").exists()


def test_detect_text_fields_absent_from_first_records_is_found(tmp_path):
    lines = [json.dumps({"error": "The page was not found. " * 40})] * 200 + [LINES[0]]
    assert open_test_reader(
        save_file(tmp_path, "in.jsonl", "\n".join(lines))
    ).detect_text_fields() == ("text",)


def test_read_nested_text_field_removes_non_strings(tmp_path):
    path = save_file(
        tmp_path, "in.jsonl", '{"page": {"body": "a"}}\n{"page": 3}\n{"page": {"body": 4}}'
    )
    kept, removed, _ = run_read(tmp_path, path, text_field="page.body")
    assert [record["page.body"] for record in kept] == ["a"]
    assert [record["reason"] for record in removed] == ["missing_text"] * 2
