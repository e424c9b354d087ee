"""`alignment.model`, with a mock of sentence-transformers."""

import numpy as np
import pytest
from pairs import PAIRS, audit_pairs

import tsafta
from tsafta.alignment import embeddings


class MockModel:
    """Gives the sides of every pair but the first the same embedding."""

    def __init__(self):
        self.texts = []

    def encode(self, texts, **options):
        self.texts += texts
        return np.array([[0.0, 1.0] if text == PAIRS[0][1] else [1.0, 0.0] for text in texts])


@pytest.fixture
def model(monkeypatch):
    model = MockModel()
    monkeypatch.setattr(embeddings, "find_spec", lambda name: name)
    monkeypatch.setattr(embeddings, "load_embedding_model", lambda name: model)
    return model


def list_scores(directory, pairs, **settings):
    overrides = {f"alignment.{name}": value for name, value in settings.items()}
    kept, removed, _ = audit_pairs(directory, pairs, set=overrides)
    return [record["pair_score"] for record in sorted(kept + removed, key=lambda r: r["id"])]


def test_embeddings_similarity_moves_pair_score(tmp_path, model):
    baseline = list_scores(tmp_path, PAIRS)
    scores = list_scores(tmp_path, PAIRS, model="mock", embed="all")
    assert len(model.texts) == 2 * len(PAIRS)
    assert scores[0] < min(baseline[0], 0.5) and min(scores[1:]) > 0.5


def test_embeddings_default_encodes_only_uncertain_pairs(tmp_path, model):
    pairs = [*PAIRS[1:], (PAIRS[0][0], PAIRS[0][0])]
    baseline = list_scores(tmp_path, pairs)
    list_scores(tmp_path, pairs, model="mock")
    uncertain = [pair for pair, score in zip(pairs, baseline, strict=True) if 0.1 <= score <= 0.9]
    assert len(uncertain) < len(pairs)
    assert sorted(model.texts) == sorted(text for pair in uncertain for text in pair)


def test_embeddings_missing_extra_raises_usage_error(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    with pytest.raises(tsafta.UsageError, match=r"tsafta\[embeddings\]"):
        list_scores(tmp_path, PAIRS, model="mock")
