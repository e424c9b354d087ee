import json
from decimal import Decimal

import pyarrow as pa
import pytest
from support import HAUSA, build_batch, build_context, clean_records, read_jsonl

import tsafta
from tsafta.arrow.columns import to_json_column
from tsafta.core.findings import Highlight
from tsafta.steps.clean.privacy import Privacy, PrivacySettings

PHONE, EMAIL = "0803 555 0142", "musa@example.org"


def build_privacy(**settings):
    return Privacy(PrivacySettings(**settings), build_context("hau"))


def mask_column(values, name="extra", **settings):
    batch = build_batch(["a"] * len(values), **{name: values})
    build_privacy(**settings).apply(batch)
    column = batch.get_raw_column(name)
    column.validate(full=True)
    assert column.type == values.type
    return column


def test_privacy_kept_text_is_masked_with_edit_codes():
    batch = build_batch([f"kira {PHONE} ko {EMAIL}", "babu komai", None])
    build_privacy().apply(batch)
    assert batch.text.array.to_pylist() == ["kira <PHONE> ko <EMAIL>", "babu komai", ""]
    assert {code: rows.tolist() for code, rows in batch.edits.items()} == {
        "phone": [True, False, False],
        "email": [True, False, False],
    }


def test_privacy_removed_text_changes_only_by_masks():
    mojibake = "٠٨٠٣٥٥٥٠١٤٢".encode().decode("latin-1")
    batch = build_batch(
        [f"<p>a  {EMAIL}</p>", f'<a href="mailto:{EMAIL}">b</a>', f"c  {mojibake}", None]
    )
    batch.remove([0, 1, 2, 3], "too_short", detail=f"kira {PHONE}")
    batch.annotate("raw", [None, None, None, '{"text": "a\\n0803\\u00a0555 0142'], "removed")
    batch.annotate("markers", [[EMAIL], [], None, ["a"]])
    build_privacy().apply(batch)
    assert batch.text.original.to_pylist() == [
        "<p>a  <EMAIL></p>",
        '<a href="mailto:<EMAIL>">b</a>',
        "c <PHONE>",
        None,
    ]
    assert batch.get_findings()["detail"].to_pylist()[-4:] == ["kira <PHONE>"] * 4
    assert batch.annotations["raw"][0][3].as_py() == '{"text": "a\\n<PHONE>'
    assert batch.annotations["markers"][0].to_pylist() == [["<EMAIL>"], [], None, ["a"]]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (f'"\\u0198 {PHONE}"', '"\\u0198 <PHONE>"'),
        (json.dumps("โทร ๐๘๐๓ ๕๕๕ ๐๑๔๒"), json.dumps("โทร <PHONE>")),
        (
            '{"a" : [1e400, 123456789012345678901234567890,"", "\\"musa@example.org\\\\"]}',
            '{"a" : [1e400, 123456789012345678901234567890,"", "\\"<EMAIL>\\\\"]}',
        ),
        ('{"n": 1709633400123, "url": "https:\\/\\/a.ng\\/08035550142"}', None),
        (
            '{"user": {"phone": 8035550142, "age": 12345, "tel": [8035550142, "8035550142"]}, "mobile": 1}',
            '{"user": {"phone": null, "age": 12345, "tel": [null, "<PHONE>"]}, "mobile": 1}',
        ),
        (
            '{"passport": {"no": "A01234567", "expires": "2030-01-01"}, "n": 52718394061}',
            '{"passport": {"no": "<ID>", "expires": "2030-01-01"}, "n": 52718394061}',
        ),
        ('{"a@example.org": 1, "b@example.org": 2}', '{"<EMAIL>": 1, "<EMAIL> 2": 2}'),
    ],
)
def test_privacy_json_field_preserves_other_bytes(value, expected):
    column = mask_column(to_json_column([None, value, "null", '""']))
    assert column.storage.to_pylist() == [None, expected or value, "null", '""']


@pytest.mark.parametrize(
    ("data_type", "build_value"),
    [
        (pa.string(), str),
        (pa.string_view(), str),
        (pa.binary(), str.encode),
        (pa.dictionary(pa.int8(), pa.string()), str),
        (pa.list_(pa.string()), lambda text: ["a", None, text]),
        (pa.list_(pa.large_string(), 2), lambda text: [text, "a"]),
        (
            pa.large_list(pa.struct({"a": pa.string(), "n": pa.int64()})),
            lambda text: [{"a": text, "n": 8035550142}, None],
        ),
        (pa.map_(pa.string(), pa.list_(pa.string())), lambda text: [(text, [text])]),
    ],
)
def test_privacy_arrow_column_preserves_type(data_type, build_value):
    values = pa.array(
        [
            build_value("cut off"),
            build_value(EMAIL),
            None,
            build_value("b@example.org"),
            build_value("c"),
        ],
        data_type,
    )
    expected = [build_value("<EMAIL>"), None, build_value("<EMAIL>"), build_value("c")]
    assert mask_column(values[1:]).to_pylist() == expected


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("phone", pa.array([8035550142, None, 1]), [None, None, 1]),
        ("Mobile No", pa.array([8035550142.0]), [None]),
        ("nin", pa.array([Decimal(52718394061)]), [None]),
        ("views", pa.array([8035550142]), [8035550142]),
        (
            "phone",
            pa.array(["8035550142", "babu", "", None, EMAIL]),
            ["<PHONE>", "babu", "", None, "<EMAIL>"],
        ),
        ("bvn", pa.array(["08035550142"]), ["<ID>"]),
        (
            "user",
            pa.array([{"tel": 8035550142, "n": 8035550142}]),
            [{"tel": None, "n": 8035550142}],
        ),
        (
            "user",
            pa.array([[("tel", 8035550142), ("n", 55555)]], pa.map_(pa.string(), pa.int64())),
            [[("tel", None), ("n", 55555)]],
        ),
    ],
)
def test_privacy_field_name_determines_masking(name, values, expected):
    assert mask_column(values, name).to_pylist() == expected


def test_privacy_phone_struct_nulls_only_the_number():
    value = {"phone": {"number": 8035550142, "price": 250000}}
    expected = {"phone": {"number": None, "price": 250000}}
    assert mask_column(pa.array([value])).to_pylist() == [expected]
    assert mask_column(to_json_column([json.dumps(value)])).storage[0].as_py() == json.dumps(
        expected
    )


def test_privacy_keep_fields_value_is_unchanged():
    assert mask_column(pa.array([EMAIL]), "Author", keep_fields=("author",))[0].as_py() == EMAIL


def test_clean_personal_data_occurs_in_no_output_file(tmp_path):
    records = [
        {"id": EMAIL, "text": f"{HAUSA[0]} Kira {PHONE}.", "phone": 8035550142},
        {"id": "08035550199", "text": f"{HAUSA[0]} Kira {PHONE}.", "by": {"mail": [EMAIL]}},
    ]
    (kept,), (removed,), _ = clean_records(tmp_path, records, only="exact_duplicates,privacy")
    assert (kept["id"], kept["phone"]) == ("in.jsonl:1", None)
    assert (removed["id"], removed["duplicate_of"]) == ("08035550199", "in.jsonl:1")
    written = b"".join(
        path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()
    )
    assert b"musa@" not in written
    assert b"0142" not in written


def test_clean_record_removed_in_first_pass_is_masked(tmp_path):
    texts = ["<b>Kira</b>  08035550142", '0803 <span class="a">555</span> 0142', HAUSA[0]]
    _, removed, _ = clean_records(tmp_path, texts, only="quality,exact_duplicates,privacy")
    assert [record["text"] for record in removed] == ["<b>Kira</b>  <PHONE>", "<PHONE>"]


@pytest.mark.parametrize(
    ("name", "content", "raw"),
    [
        (
            "in.csv",
            f'text,phone,nin\n"{HAUSA[0]}",8035550142,52718394061\nIna kwana, yaya,0803 555 01 77,52718394077\n',
            "Ina kwana, yaya,<PHONE>,<ID>",
        ),
        (
            "in.jsonl",
            '{"text": "a"}\n{"at": 1723717800, "by": {"nationalId": "52718394077"}, "tel": [803555017',
            '{"at": 1723717800, "by": {"nationalId": "<ID>"}, "tel": [<PHONE>',
        ),
    ],
)
def test_clean_unreadable_line_is_masked_by_field_name(tmp_path, name, content, raw):
    (tmp_path / name).write_text(content, "utf-8")
    for skip in ("privacy", None):
        tsafta.clean(tmp_path / name, "hau", out=tmp_path / "out", skip=skip, overwrite=True)
        assert "52718394077" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert read_jsonl(tmp_path / "out/removed")[-1]["raw"] == raw


@pytest.mark.parametrize(
    "header",
    [
        "Phone number (optional)",
        "NIN (11 digits)",
        "What is your phone number?",
        "Phone/WhatsApp",
        "Mobile number of next of kin",
        "Lambar wayar hannu",
        "เบอร์ติดต่อ",
    ],
)
def test_privacy_survey_header_nulls_the_number(header):
    assert mask_column(pa.array([8035550142]), header).to_pylist() == [None]


def test_mask_strings_email_and_phone_are_masked():
    assert build_privacy().mask_strings([f"{EMAIL}: {PHONE}"]) == ["<EMAIL>: <PHONE>"]


def test_privacy_finding_highlights_are_masked():
    batch = build_batch([f"kira {EMAIL}", "b"])
    batch.flag([0, 1], "toxic", highlights=[[Highlight(0, EMAIL), Highlight(0, "kira")], None])
    build_privacy().apply(batch)
    assert batch.get_findings()["highlights"].to_pylist() == [
        [{"text_index": 0, "term": "<EMAIL>"}, {"text_index": 0, "term": "kira"}],
        None,
    ]
