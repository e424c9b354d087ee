import sys

import pytest
from dialects import (
    ARABIC_AFTER,
    ARABIC_BEFORE,
    DARIJA,
    FRENCH_BEFORE,
    TEXT,
    generate_post,
    generate_training_rows,
    list_spans,
    mine_records,
)
from support import HAUSA, ROOT, run_command, write_jsonl

from tsafta.dialect.tuning_settings import TuningSettings
from tsafta.errors import UsageError
from tsafta.jobs.train_dialect import train_dialect


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "upland.model"
    rows = [*generate_training_rows(), {"text": "no variety"}, {"text": " ", "variety": "coast"}]
    summary = train_dialect(rows, out=path)
    assert (summary["rows"], summary["skipped"]) == ({"coast": 60, "upland": 60}, 2)
    return path


def test_train_dialect_custom_variety_is_found_inside_other_text(tmp_path, model):
    passage = generate_post("upland", 1000, 25)
    texts = [f"{FRENCH_BEFORE}\n{passage}", generate_post("coast", 1000), HAUSA[0], *TEXT.values()]
    (record,), _, report = mine_records(tmp_path, texts, "Upland", set={"dialect.model": model})
    assert list_spans(record) == [("fra_Latn", FRENCH_BEFORE), ("upland_Latn", passage)]
    assert set(record["markers"]) <= set(passage.split()) != set()
    assert report["corpus"]["words"] == 25


def test_train_dialect_fine_tuned_model_still_finds_darija(tmp_path, model):
    texts = [DARIJA, TEXT["standard"], TEXT["egyptian"], generate_post("upland", 1000)]
    kept, _, _ = mine_records(tmp_path, texts, set={"dialect.model": model})
    assert [record["text"] for record in kept] == [DARIJA]


def test_mine_variety_missing_from_model_is_refused(tmp_path, model):
    with pytest.raises(UsageError, match=r"knows .*upland, but not valley"):
        mine_records(tmp_path, [DARIJA], "valley", set={"dialect.model": model})


def test_train_dialect_single_variety_is_sufficient(tmp_path):
    posts = (ROOT / "scripts/dialect_posts/aeb.txt").read_text("utf-8").splitlines()
    summary = train_dialect(
        [{"text": post} for post in posts], out=tmp_path / "m", variety="Tunisian Arabic"
    )
    assert list(summary["rows"]) == ["aeb"]
    texts = [*TEXT.values(), ARABIC_BEFORE, ARABIC_AFTER]
    kept, _, _ = mine_records(tmp_path, texts, "aeb", set={"dialect.model": tmp_path / "m"})
    assert [record["text"] for record in kept] == [TEXT["tunisian"]]


def test_train_dialect_command_is_deterministic(tmp_path):
    source = write_jsonl(tmp_path / "rows.jsonl", generate_training_rows())
    result = run_command("train", "dialect", source, "--from-scratch", "--out", tmp_path / "model")
    assert "upland: learned from 60 rows" in result.stdout, result.stderr
    first = (tmp_path / "model").read_bytes()
    train_dialect(source, out=tmp_path / "model", from_scratch=True)
    assert (tmp_path / "model").read_bytes() == first


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([{"text": "zor blu"}], {}, "no `variety` field"),
        ([{"text": "zor blu", "variety": " "}], {}, "no row with both"),
        ([{"text": "zor blu", "variety": "upland"}], {"from_scratch": True}, "All rows are upland"),
        ([{"text": "123 😀", "variety": "upland"}], {}, "no words"),
    ],
)
def test_train_dialect_unusable_rows_are_refused(tmp_path, rows, options, message):
    with pytest.raises(UsageError, match=message):
        train_dialect(rows, out=tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_train_dialect_output_over_training_data_is_refused(tmp_path):
    source = write_jsonl(tmp_path / "rows.jsonl", generate_training_rows())
    before = source.read_bytes()
    for out in (source, tmp_path):
        with pytest.raises(UsageError, match="Change --out"):
            train_dialect(source, out=out)
    assert source.read_bytes() == before


def test_tuning_settings_have_defaults_and_reject_zero():
    assert TuningSettings() == TuningSettings(
        "FacebookAI/xlm-roberta-base", learning_rate=3e-5, batch_size=32
    )
    with pytest.raises(UsageError, match="--batch-size must be above 0"):
        TuningSettings(batch_size=0)


def test_train_dialect_transformer_without_extra_is_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "tsafta.dialect.transformer", raising=False)
    with pytest.raises(UsageError, match="needs the transformers extra"):
        train_dialect(
            generate_training_rows(), out=tmp_path / "model", transformer=TuningSettings()
        )
