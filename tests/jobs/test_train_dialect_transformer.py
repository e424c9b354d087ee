"""Fine-tunes a tiny XLM-RoBERTa with random weights. `.ci/run` installs the extra for it."""

import shutil

import pytest
from dialects import generate_post, generate_training_rows, mine_records

from tsafta.dialect.tuning_settings import TuningSettings
from tsafta.errors import UsageError
from tsafta.jobs.train_dialect import train_dialect

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
transformer = pytest.importorskip("tsafta.dialect.transformer")

CERTAIN_TEXT = generate_post("upland", 1000)
# The linear model has seen this text under combined labels.
UNCERTAIN_TEXT = "gaga fifi tutu mama keke"


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tiny")
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *"abcdefghijklmnopqrstuvwxyz"]
    transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(
        directory
    )
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    torch.manual_seed(0)
    config = transformers.XLMRobertaConfig(vocab_size=len(pieces), **sizes)
    transformers.XLMRobertaModel(config).save_pretrained(directory)
    return str(directory)


@pytest.fixture(scope="module")
def model(tiny_encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned") / "model"
    rows = (
        generate_training_rows()
        + [{"text": UNCERTAIN_TEXT, "variety": name} for name in ("upland", "coast")] * 4
    )
    summary = train_dialect(
        rows, out=out, from_scratch=True, transformer=TuningSettings(tiny_encoder, 1e-2, epochs=25)
    )
    assert summary["steps"] == 25 * 128 // 32
    return out


def test_fine_tune_encoder_separates_varieties(model):
    upland, coast = transformer.predict_log_odds(
        str(model), [CERTAIN_TEXT, generate_post("coast", 1000)], "upland"
    )
    assert upland > 1 > -1 > coast


def test_mine_transformer_scores_only_uncertain_passages(tmp_path, model, monkeypatch):
    def compute_scores(model):
        settings = {"dialect.model": model, "dialect.threshold": 0.001}
        kept, _, _ = mine_records(tmp_path, [CERTAIN_TEXT, UNCERTAIN_TEXT], "upland", set=settings)
        return [record["dialect_score"] for record in kept]

    def record_call(directory, texts, label):
        scored_texts.update(texts)
        return predict_log_odds(directory, texts, label)

    scored_texts, predict_log_odds = set(), transformer.predict_log_odds
    monkeypatch.setattr(transformer, "predict_log_odds", record_call)
    linear = compute_scores(model / "linear.npz")
    assert not scored_texts
    combined = compute_scores(model)
    assert scored_texts == {UNCERTAIN_TEXT}
    assert (combined[0] == linear[0], combined[1] == linear[1]) == (True, False)


def test_mine_label_missing_from_transformer_uses_linear_model(tmp_path, tiny_encoder):
    train_dialect(
        generate_training_rows(5),
        out=tmp_path / "model",
        transformer=TuningSettings(tiny_encoder, epochs=1),
    )
    settings = {"dialect.model": tmp_path / "model", "dialect.uncertain": 0}
    kept, _, _ = mine_records(tmp_path, ["had lfilm zwin bzaf", "wach nta labas"], set=settings)
    assert kept[0]["markers"] == ["zwin", "bzaf"]


def test_fine_tune_encoder_time_limit_stops_training(tmp_path, tiny_encoder):
    tuning = TuningSettings(tiny_encoder, epochs=1000, minutes=1e-4)
    assert (
        train_dialect(
            generate_training_rows(), out=tmp_path, from_scratch=True, transformer=tuning
        )["steps"]
        < 4000
    )
    assert (tmp_path / "model.safetensors").is_file()


def test_train_dialect_unloadable_encoder_keeps_existing_model(tmp_path, model):
    out = shutil.copytree(model, tmp_path / "model")
    (tmp_path / "empty").mkdir()
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(UsageError, match="Cannot load the model"):
        train_dialect(
            generate_training_rows(5),
            out=out,
            from_scratch=True,
            transformer=TuningSettings(str(tmp_path / "empty")),
        )
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
