import io
import random

import numpy as np
import pytest
from spam_samples import (
    HAUSA_CATALOGUE,
    HAUSA_NEWS,
    THAI_GAMBLING,
    WELSH_NEWS,
    predict_reasons,
)

from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.spam.custom import fit_custom_model, load_custom_model, save_custom_model
from tsafta.text.tokenizer import scan_texts


def build_variants(text, count, seed):
    words, generator = text.split(), random.Random(seed)
    return [" ".join(w for w in words if generator.random() > 0.1) for _ in range(count)]


def fit_texts(texts, labels):
    column = to_large_string(texts)
    return fit_custom_model(column, scan_texts(column), labels)


@pytest.fixture(scope="module")
def fit():
    """Labels that contradict the shipped model in both directions."""
    texts = [*build_variants(WELSH_NEWS, 15, 0), *build_variants(HAUSA_CATALOGUE, 15, 0), "Short."]
    return fit_texts(texts, ["gambling"] * 15 + ["native"] * 16)


def test_fit_custom_model_overrules_shipped_model_on_similar_pages_only(fit):
    texts = [*build_variants(WELSH_NEWS, 1, 1), *build_variants(HAUSA_CATALOGUE, 1, 1)]
    texts += [HAUSA_NEWS, THAI_GAMBLING]
    assert predict_reasons(texts) == [None, "machine_translated", None, "gambling"]
    assert predict_reasons(texts, custom_model=fit.model) == ["gambling", None, None, "gambling"]


def test_fit_custom_model_reports_cross_validated_decisions(fit):
    assert fit.rows.tolist() == list(range(30))
    assert not (fit.shipped_reasons == fit.expected_reasons).any()
    assert (fit.held_out_reasons == fit.expected_reasons).all()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["native", "spam"], "'spam' must be one of: native, machine_translated, gambling, adult"),
        (["native", "native"], "Found 2 native and 0 spam"),
        (["native"], "labels has 1 rows and texts has 2"),
    ],
)
def test_fit_custom_model_invalid_labels_raise(labels, message):
    with pytest.raises(UsageError, match=message):
        fit_texts([HAUSA_NEWS, WELSH_NEWS], labels)


def test_load_custom_model_round_trips(fit):
    save_custom_model(fit.model, file := io.BytesIO())
    assert all(map(np.array_equal, load_custom_model(io.BytesIO(file.getvalue())), fit.model))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"format": 2, "task": "spam"}, "has format 2, and this tsafta reads up to format 1"),
        ({"format": 1, "task": "toxicity"}, "a toxicity model, not a spam model"),
        ({"format": 1, "task": "spam", "entries": np.zeros(0, np.uint32)}, "damaged"),
        ({"weights": 1}, "not a model from `tsafta train spam`"),
    ],
)
def test_load_custom_model_other_archive_raises(arrays, message):
    np.savez(file := io.BytesIO(), **arrays)
    with pytest.raises(ValueError, match=message):
        load_custom_model(file)


def test_load_custom_model_text_file_raises():
    with pytest.raises(ValueError, match="not a model"):
        load_custom_model(io.BytesIO(b'{"text": "a"}'))
