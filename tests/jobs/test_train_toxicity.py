import io
import random
import sys
import unicodedata

import numpy as np
import pytest
from support import HAUSA, build_batch, build_context, generate_prose, write_jsonl

from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.jobs.train_toxicity import train_toxicity
from tsafta.steps.clean.toxicity import Toxicity
from tsafta.text import classifier
from tsafta.text.classifier_training import fit_classifier

TOXIC_WORDS = ["zurƙum", "blorg", "ƙwazgo"]  # nonsense words


def generate_rows(spellings=((False, True),)):
    rng = random.Random(0)
    return [
        {"text": f"{generate_prose(rng, 8)} {rng.choice(TOXIC_WORDS) * (n % 2)}", "Toxic": rng.choice(spellings)[n % 2]}
        for n in range(200)
    ]  # fmt: skip


def test_train_toxicity_model_predicts_without_scikit_learn(tmp_path, monkeypatch):
    records = [
        *generate_rows([(False, True), (0, 1), ("No", "YES"), ("FALSE", "1")]),
        {"text": "ba alama"},
    ]
    summary = train_toxicity(write_jsonl(tmp_path / "in.jsonl", records), out=tmp_path / "model")
    assert (summary["rows"], summary["toxic"], summary["skipped"]) == (200, 100, 1)
    assert summary["accuracy"] > 0.95

    monkeypatch.setitem(sys.modules, "sklearn", None)
    settings = Toxicity.Settings(model=str(tmp_path / "model"), action="remove")
    Toxicity(settings, build_context("hau")).apply(
        batch := build_batch(["Kai BLOOOORG ne", HAUSA[0], ""])
    )
    assert batch.kept_mask.tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"text": "daya", "label": 1}], "no field named toxic"),
        ([{"text": "daya", "toxic": "maybe"}], "true or false"),
        ([{"text": "daya", "toxic": True}], "both toxic and clean"),
    ],
)
def test_train_toxicity_unusable_rows_are_refused(tmp_path, records, message):
    with pytest.raises(UsageError, match=message):
        train_toxicity(write_jsonl(tmp_path / "in.jsonl", records), out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_train_toxicity_replaces_only_model_files(tmp_path):
    source = write_jsonl(tmp_path / "in.jsonl", generate_rows()[:2])
    for _ in range(2):
        assert train_toxicity(source, out=tmp_path / "model")["rows"] == 2
    with pytest.raises(UsageError, match="exists"):
        train_toxicity(source, out=source)


def test_fit_classifier_arbitrary_labels_round_trip(monkeypatch):
    rng = random.Random(0)
    texts = to_large_string([f"{generate_prose(rng, 5)} {TOXIC_WORDS[n % 3]}" for n in range(90)])
    trained, _, _ = fit_classifier("dialect", "abc", texts, np.arange(90) % 3)
    trained.save(file := io.BytesIO())
    model = classifier.Classifier.load(file, "dialect")
    assert model.predict_probabilities(to_large_string(TOXIC_WORDS)).argmax(axis=1).tolist() == [
        0,
        1,
        2,
    ]
    same = model.predict_probabilities(
        to_large_string(["é  Blorg", unicodedata.normalize("NFD", "É\nblorg")])
    )
    assert same[0].tolist() == same[1].tolist()

    with pytest.raises(ValueError, match="a dialect model"):
        classifier.Classifier.load(file, "toxicity")
    monkeypatch.setattr(classifier, "FORMAT", 2)
    with pytest.raises(ValueError, match="format 1"):
        classifier.Classifier.load(file, "dialect")
