"""Masking of metadata: what is masked, what is left intact, and how both are reported."""

import json
import random
from decimal import Decimal

import pyarrow as pa
import pytest
from support import HAUSA, build_batch, build_context, clean_records, read_jsonl, write_jsonl

import tsafta
from tsafta.arrow.columns import as_json, to_json_column
from tsafta.steps.clean.privacy import Privacy, PrivacySettings
from tsafta.text.aliases import assign_aliases


def mask_column(name, column):
    batch = build_batch(["a"] * len(column), **{name: column})
    Privacy(PrivacySettings(), build_context("hau")).apply(batch)
    return [
        json.loads(value or "null") for value in as_json(batch.get_raw_column(name)).to_pylist()
    ]


def mask_in_every_layout(name, value):
    """Return the masked value from a typed column, a JSON column, and nested in each."""
    return [
        mask_column(name, pa.array([value]))[0],
        mask_column(name, to_json_column([json.dumps(value)]))[0],
        mask_column("meta", pa.array([{name: [value]}]))[0][name][0],
        mask_column("meta", to_json_column([json.dumps({name: [value]})]))[0][name][0],
    ]


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("sender", 2348035550142, None),
        ("sender", 2348035550142.0, None),
        ("card_number", 4111111111111111, None),
        ("user_id", 2348035550142, None),
        ("user_id", "+234 803 555 0142", "<PHONE>"),
        ("chat_id", "chat_2348035550142", "chat_<PHONE>"),
        ("author_id", "binta@example.org", "<EMAIL>"),
        ("account_id", "GB82WEST12345698765432", "<IBAN>"),
        ("user_id", "0803-5550142", "<PHONE>"),
        ("user_id", "234-803-5550142", "<PHONE>"),
        ("user_id", "234-8035550142", "<PHONE>"),
        ("user_id", "(0803)555-0142", "<PHONE>"),
        ("user_id", "tel:08035550142", "tel:<PHONE>"),
        ("user_id", "41.58.120.7", "<IP>"),
        ("user_id", "2c0f:f5c0:44:1::7", "<IP>"),
        ("payment_id", "4111-1111-1111-1111", "<CARD>"),
        ("caller_id", "08035550142", "<PHONE>"),
        ("article", "Kira 08035550142 yanzu", "Kira <PHONE> yanzu"),
        ("download_phone_number", 8035550142, None),
        ("last_phone", 8035550142, None),
        ("ip", "41.58.2.0", "<IP>"),
        ("clientIP", "1.2.3.4, 8.8.4.4", "<IP>, <IP>"),
        ("ip_address", 691667463, None),
    ],
)
def test_mask_field_personal_value_is_masked(name, value, expected):
    assert mask_in_every_layout(name, value) == [expected] * 4


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("views_mobile", 1200000),
        ("mobileSessions", 1200000),
        ("revenue_phone", 2500000.5),
        ("last_contact", 1709633400),
        ("contact_id", 1200000),
        ("created", 1709633400123),
        ("bytes", 2348035550142),
        ("parent_id", "4532015112830366"),
        ("parent_id", 4532015112830366),
        ("order_no", "0244555014"),
        ("doc_id", "doc-0244555014"),
        ("uuid", "12345678-0803-5550-1420-123456789012"),
        ("doc_id", "080-355501-0042"),
        ("doc_id", "2024-03-05-0803"),
        ("version", "1.2.3.4"),
    ],
)
def test_mask_field_measurement_or_key_is_unchanged(name, value):
    assert mask_in_every_layout(name, value) == [value] * 4


def test_mask_field_zero_padded_keys_are_unchanged():
    rng = random.Random(0)
    keys = [f"{rng.randrange(10**9):010}" for _ in range(2000)]
    assert mask_column("user_id", pa.array(keys)) == keys


@pytest.mark.parametrize("data_type", [pa.uint64(), pa.decimal128(20, 2), pa.float64()])
def test_mask_field_numeric_types_null_only_the_phone_number(data_type):
    column = pa.array([Decimal(2348035550142), None, Decimal(7)]).cast(data_type)
    assert mask_column("sender", column) == [None, None, 7]


def test_mask_field_json_exponent_notation_is_masked():
    assert mask_column("sender", to_json_column(["2.348035550142e12", "1.5e3"])) == [None, 1500]


def test_mask_field_struct_field_names_stay_distinct():
    column = pa.array([[{"a@example.org": 1, "b@example.org": 2}], None])
    assert mask_column("votes", column) == [[{"<EMAIL>": 1, "<EMAIL> 2": 2}], None]


def test_assign_aliases_existing_name_is_not_reused():
    aliases = assign_aliases(["a", "<X>", "b"], ["<X>", "<X>", "<X>"])
    assert aliases == {"a": "<X> 2", "b": "<X> 3"}


def test_clean_masked_fields_are_edits_and_counted(tmp_path):
    records = [
        {"text": HAUSA[0], "phone": 8035550142, "by": {"mail": "binta@example.org"}},
        {"text": HAUSA[1], "phone": None, "views_mobile": 1200000},
        {"text": "Sannu", "phone": "0803 555 0199"},
    ]
    kept, removed, report = clean_records(tmp_path, records)
    assert [record["edits"] for record in kept] == [["masked_field"], []]
    assert removed[0]["phone"] == "<PHONE>"
    assert report["edits"] == {"masked_field": 1}
    assert report["privacy"] == {"masked_fields": {"phone": 2, "by": 1}}
    assert 'id="masked-fields"' in (tmp_path / "out/report.html").read_text("utf-8")


def test_clean_column_aliases_agree_across_shards(tmp_path):
    columns = [{"a@example.org": 1}, {"b@example.org": 2}, {"b@example.org": 3, "a@example.org": 4}]
    records = [{"text": text} | extra for text, extra in zip(HAUSA, columns, strict=False)]
    kept, _, report = clean_records(tmp_path, records, set={"run.shard_bytes": 100})
    values = [(record.get("<EMAIL>"), record.get("<EMAIL> 2")) for record in kept]
    assert values == [(1, None), (None, 2), (4, 3)]
    assert report["privacy"]["masked_fields"] == {"<EMAIL>": 2, "<EMAIL> 2": 2}


def test_clean_file_aliases_agree_in_ids_locations_and_report(tmp_path):
    for name in ("chat_08035550142.jsonl", "chat_08035550199.jsonl"):
        write_jsonl(tmp_path / "in" / name, [HAUSA[0]])
    options = {"set": {"output.removed": "ids"}, "workers": 1}
    report = tsafta.clean(tmp_path / "in", "hau", out=tmp_path / "out", **options)
    first, second = (source["name"] for source in report["inputs"])
    assert first.endswith("chat_<PHONE>.jsonl")
    assert second == f"{first} 2"
    (kept,), (removed,) = (read_jsonl(tmp_path / "out" / name) for name in ("kept", "removed"))
    assert kept["id"] == f"{first}:1"
    assert (removed["id"], removed["location"]["file"]) == (f"{second}:1", second)
