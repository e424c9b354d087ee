"""fastText and CLD2 as backends of the language step. All sample text is model-written."""

import random
import sys

import numpy as np
import pytest
from support import HAUSA, build_batch, build_context, generate_prose

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.errors import UsageError
from tsafta.langid import load_identifier
from tsafta.langid.cld2 import Cld2
from tsafta.langid.external import normalize_label
from tsafta.langid.fasttext import FastText
from tsafta.steps.clean.language import Language

ENGLISH = "The council said that the new market would open before the end of the year."
RUSSIAN = "В этом году во многих сёлах собрали хороший урожай пшеницы."


def train_fasttext(directory, **options):
    fasttext = pytest.importorskip("fasttext")
    rng = random.Random(0)
    lines = []
    for _ in range(200):
        lines.append(f"__label__ha {generate_prose(rng, 12)}\n")
        for label, text in (("eng_Latn", ENGLISH), ("ru", RUSSIAN)):
            lines.append(f"__label__{label} {' '.join(rng.choices(text.split(), k=12))}\n")
    (directory / "train.txt").write_text("".join(lines), "utf-8")
    # With fewer than eleven threads, fastText leaves part of its matrix uninitialised.
    hyperparameters = {
        "dim": 16,
        "bucket": 20000,
        "epoch": 10,
        "lr": 0.5,
        "thread": 11,
        "verbose": 0,
    }
    model = fasttext.train_supervised(str(directory / "train.txt"), **hyperparameters, **options)
    model.save_model(str(directory / "m.bin"))
    return str(directory / "m.bin")


def run_language_step(texts, model):
    batch = build_batch(texts)
    Language(Language.Settings(model=model), build_context("hau")).apply(batch)
    return batch.kept_mask.tolist(), batch.annotations["language"][0].to_pylist()


@pytest.mark.parametrize(
    "options",
    [{"minn": 2, "maxn": 5}, {"minn": 1, "maxn": 2}, {}, {"wordNgrams": 2}, {"loss": "hs"}],
)
def test_fasttext_predictions_match_library(tmp_path, options):
    path = train_fasttext(tmp_path, **options)
    library = sys.modules["fasttext"].load_model(path)
    rng = random.Random(1)
    words = f"{HAUSA[1]} {ENGLISH} {RUSSIAN} __label__ha ภาษา 😀 unseen".split()
    texts = [rng.choice(" \t\n").join(rng.choices(words, k=rng.randrange(6))) for _ in range(300)]
    indices, scores = FastText(path).predict_top_k(to_large_string(texts), 1)
    expected = [
        library.f.predict(text.replace("\n", " ") + "\n", 1, 0, "strict")[0] for text in texts
    ]
    assert [library.labels[index] for index in indices[:, 0]] == [label for _, label in expected]
    assert np.allclose(scores[:, 0], [score for score, _ in expected], atol=1e-4)


def test_language_step_fasttext_model_filters_records(tmp_path):
    model = train_fasttext(tmp_path, minn=2, maxn=4)
    assert run_language_step([HAUSA[0], ENGLISH, RUSSIAN, ""], model) == (
        [True, False, False, True],
        ["hau_Latn", "eng_Latn", "rus_Cyrl", "und"],
    )


def test_language_step_cld2_accepts_control_characters():
    pytest.importorskip("pycld2")
    assert run_language_step([HAUSA[0] + "\x85\ufffe", ENGLISH, RUSSIAN, ""], "cld2") == (
        [True, False, False, True],
        ["hau_Latn", "eng_Latn", "rus_Cyrl", "und"],
    )
    assert (
        tsafta.identify("今日は天気がとても良いので、散歩に行きました。", model="CLD2")[0].language
        == "jpn_Jpan"
    )


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("ha", "hau"),
        ("uz", "uzn"),
        ("ar", "arb"),
        ("cmn_Hani", "zho_Hani"),
        ("zh-Hant", "zho_Hant"),
        ("zxx_Latn", "und"),
    ],
)
def test_normalize_label_external_code_maps_to_iso_639_3(label, expected):
    assert normalize_label(label) == expected


def test_load_identifier_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pycld2", None)
    monkeypatch.setitem(sys.modules, "fasttext", None)
    with pytest.raises(UsageError, match=r'pip install "tsafta\[cld2\]"'):
        Cld2()
    with pytest.raises(UsageError, match=r'pip install "tsafta\[fasttext\]"'):
        load_identifier("glotlid")


def test_load_identifier_glotlid_downloads_from_hub(tmp_path, monkeypatch):
    files = {("cis-lmu/glotlid", "model_v3.bin"): train_fasttext(tmp_path, minn=2, maxn=4)}
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name: {}[name])
    with pytest.raises(UsageError, match="could not be downloaded"):
        load_identifier("glotlid")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *name: files[name])
    assert tsafta.identify([HAUSA[0]], model="glotlid")[0].language == "hau_Latn"
