import random

import pytest
import spam_samples as samples
from support import clean_records, generate_prose, write_jsonl

import tsafta
from tsafta.errors import UsageError

SLOGAN = "zarvan quilto brenmash oxlidu fenvari"


def build_rows(count, seed=0, suffix=""):
    rng = random.Random(seed)
    return [
        {
            "url": f"https://site{seed}-{index}.example/",
            "text": f"{SLOGAN * (index % 2)} {generate_prose(rng, 70)} {suffix}",
            "spam": ("native", "gambling")[index % 2],
        }
        for index in range(count)
    ]


def test_train_spam_model_removes_pages_like_labelled_ones(tmp_path):
    model_path = tmp_path / "spam.npz"
    result = tsafta.train_spam([*build_rows(200), {"text": "x", "spam": None}], out=model_path)
    assert (result["rows"], result["spam"], result["skipped"]) == (200, 100, 1)
    assert result["spam_removed_before"] < 0.5 < result["spam_removed"]
    settings = {"spam.model": str(model_path)}
    kept, removed, _ = clean_records(tmp_path, build_rows(10, 1), only=["spam"], set=settings)
    assert {record["spam"] for record in kept} == {"native"}
    assert [record["reason"] for record in removed] == ["gambling"] * 5


def test_train_spam_personal_data_does_not_change_model(tmp_path):
    for name, suffix in (
        ("a", "amina@gmail.com 08031234567"),
        ("b", "bello@yahoo.com 08097654321"),
    ):
        tsafta.train_spam(build_rows(20, suffix=suffix), out=tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_train_spam_review_labels_use_only_answers_about_spam(tmp_path):
    answers = [
        ("text", "good", "machine_translated"),
        ("text", "junk", "gambling"),
        ("text", "machine_translated", "kept"),
        ("text", "junk", "low_quality"),
        ("text", "unsure", "gambling"),
        ("pair", "good", "kept"),
    ]
    rows = [
        dict(zip(("question", "answer", "decision"), values, strict=True))
        | {"tsafta_labels": 1, "text": samples.HAUSA_NEWS}
        for values in answers
    ]
    result = tsafta.train_spam(write_jsonl(tmp_path / "labels.jsonl", rows), out=tmp_path / "m")
    assert (result["rows"], result["spam"], result["skipped"]) == (3, 2, 3)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"spam": True}, "spam is 'true'. It must be one of: native"),
        ({"label": "native"}, "no field named spam"),
        ({"spam": "native"}, "Found 1 native and 0 spam"),
        ({"spam": None}, "Found 0 native and 0 spam"),
    ],
)
def test_train_spam_invalid_labels_raise_usage_error(tmp_path, row, message):
    with pytest.raises(UsageError, match=message):
        tsafta.train_spam([row | {"text": samples.HAUSA_NEWS}], out=tmp_path / "m")


def test_train_spam_out_is_other_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(UsageError, match="not a spam model"):
        tsafta.train_spam(build_rows(4), out=path)
    assert path.read_text() == "notes"
