import hashlib

import pyarrow.parquet as pq
import pytest
from support import HAUSA, clean_records

from tsafta.errors import UsageError

ENRICH = {"output.enrich": True}


def test_enrich_edited_text_fields_describe_output(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    url = "https://WWW.Labarai.example:8080/news/%C9%97aya?x=1#y"
    records = [{"text": f"<b>{HAUSA[0]}</b> Tuntuɓi audu@example.com", "url": url}]
    (record,), _, report = clean_records(tmp_path, records, set=ENRICH, keyword="kano")
    assert record["text"].endswith("<EMAIL>")
    expected = {
        "text_hash": hashlib.sha256(record["text"].encode()).hexdigest(),
        "text_length": len(record["text"]),
        "domain": "www.labarai.example",
        "url_path": "/news/%C9%97aya",
        "cleaned_timestamp": "1970-01-02T00:00:00+00:00",
        "source_name": "in.jsonl",
        "content_type": "news",
        "language_confidence": record["language_score"],
        "keyword": "kano",
    }
    assert {name: record[name] for name in expected} == expected
    assert "enrich" not in [stage["step"] for stage in report["funnel"]]


def test_enrich_unknown_value_is_null_and_input_value_kept(tmp_path):
    records = [
        {"text": HAUSA[0], "url": 5},
        {"text": HAUSA[1], "domain": "noma", "source_name": "a"},
    ]
    (without_fields, with_fields), _, _ = clean_records(tmp_path, records, set=ENRICH, only="noise")
    assert [
        without_fields[name] for name in ("domain", "url_path", "keyword", "language_confidence")
    ] == [None] * 4
    assert (without_fields["content_type"], with_fields["domain"], with_fields["source_name"]) == (
        "text",
        "noma",
        "a",
    )
    assert not any(name.startswith("input_") for name in with_fields)


def test_enrich_urn_id_is_unwrapped_in_duplicate_of(tmp_path):
    records = [{"id": id, "text": HAUSA[0]} for id in ("<urn:uuid:ab-cd>", "<urn:uuid:ef>", 3)]
    kept, removed, _ = clean_records(tmp_path, records, set=ENRICH, only="exact_duplicates")
    assert (kept[0]["id"], kept[0]["input_id"]) == ("ab-cd", "<urn:uuid:ab-cd>")
    assert [(record["id"], record["duplicate_of"]) for record in removed] == [
        ("ef", "ab-cd"),
        (3, "ab-cd"),
    ]


def test_enrich_personal_keyword_and_url_are_masked(tmp_path):
    text = f"{HAUSA[0]} Tuntuɓi audu@example.com"
    records = [{"text": text, "url": "https://a.example/masu/audu@example.com/1"}]
    options = {"only": "keywords,privacy", "keyword": "audu@example.com", "format": "parquet"}
    clean_records(tmp_path, records, set=ENRICH, **options)
    (record,) = pq.read_table(tmp_path / "out/kept").to_pylist()
    assert (record["keyword"], record["domain"]) == ("<EMAIL>", "a.example")
    assert "audu" not in str(record)


def test_enrich_invalid_source_date_epoch_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "yesterday")
    with pytest.raises(UsageError, match="SOURCE_DATE_EPOCH"):
        clean_records(tmp_path, HAUSA, set=ENRICH)
