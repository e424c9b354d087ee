"""The model file, the secondary table and the relatives. All sample text is model-written."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import HAUSA

import tsafta
from tsafta.arrow.strings import to_large_string
from tsafta.jobs.languages import languages
from tsafta.jobs.train_language import train_language
from tsafta.langid import Prior, get_language_code, get_text_spans, load_identifier
from tsafta.langid.model import BUILT_IN_MODEL_PATH, Model, add_languages, write_model
from tsafta.langid.ranker import Ranker
from tsafta.langid.relatives import RELATIVES_PATH, get_extra_allowances
from tsafta.langid.table import UNITS_PER_NAT, build_table
from tsafta.langid.training import ALPHABET_SIZE, FitOptions, build_vocabulary, fit_weights
from tsafta.text.tokenizer import scan_texts

FORMAT_1_PATH = Path(__file__).parents[1] / "stored/language-1.model"
NAVAJO = "Yá'át'ééh shik'éí dóó shidine'é, díí jį́ nizhónígo oo'ááł dóó ahéhee' nihidishní"
TIV = "Mbakaha mba ken tar Benue kaa er ura va fese ken inyom ne, nahan ve veren ishima er vea zua a yiagh kpishi sha sule ve."
TRAINING_TEXTS = {"aaa_Latn": " ".join(HAUSA), "bbb_Latn": TIV, "ccc_Latn": NAVAJO}


def fit_language(label, text, **options):
    return fit_weights(label, build_vocabulary(to_large_string([text])), FitOptions(**options))


@pytest.fixture(scope="module")
def rankers():
    """Two rankers of the same languages: in one table, and in two."""
    columns = [fit_language(label, text) for label, text in TRAINING_TEXTS.items()]
    layouts = [[columns], [columns[:1], columns[1:]]]
    layouts = [[build_table(part, key_bits=28) for part in layout] for layout in layouts]
    return [
        Ranker({"Latn": tables}, list(TRAINING_TEXTS), frozenset(), 512, (40,))
        for tables in layouts
    ]


@given(st.lists(st.sampled_from(" ".join(TRAINING_TEXTS.values()).split()), max_size=60))
def test_rank_spans_split_tables_match_single_table(rankers, words):
    texts = to_large_string([" ".join(words)])
    scan = scan_texts(texts)
    single, split = (
        ranker.rank_spans(texts, scan, get_text_spans(scan), Prior(frozenset({"bbb"})))
        for ranker in rankers
    )
    for expected, actual in zip(single, split, strict=True):
        assert np.array_equal(expected, actual)


def test_identify_secondary_table_languages_get_their_labels():
    _, secondary = Model(BUILT_IN_MODEL_PATH).tables["Latn"]
    assert {"nav_Latn", "tiv_Latn"} <= set(secondary.labels)
    results = tsafta.identify([NAVAJO, HAUSA[0], TIV])
    assert [result.language for result in results] == ["nav_Latn", "hau_Latn", "tiv_Latn"]


def test_model_tables_are_views_of_the_file():
    for table in Model(BUILT_IN_MODEL_PATH).tables["Latn"]:
        assert not table.entries.flags.owndata and not table.entries.flags.writeable


def test_identify_prior_cost_breaks_tie_unless_language_is_expected(tmp_path):
    rare = fit_language("aaa_Latn", " ".join(HAUSA))._replace(prior_cost=40)
    common = rare._replace(label="hau_Latn", prior_cost=0)
    write_model(tmp_path / "model", add_languages({}, [rare, common]))
    for lang, expected in ((None, "hau_Latn"), ("aaa", "aaa_Latn")):
        assert tsafta.identify(HAUSA[0], lang, tmp_path / "model")[0].language == expected


def test_fit_weights_min_unlisted_probability_bounds_word_cost():
    text = " ".join([TIV] * 50)
    assert fit_language("tiv_Latn", text).word_cost > 24  # 3 nats
    assert fit_language("tiv_Latn", text, min_unlisted_probability=0.6).word_cost == 4


def test_train_language_format_1_base_keeps_its_languages(tmp_path):
    train_language([{"text": TIV}] * 5, out=tmp_path / "model", lang="tiv", base=FORMAT_1_PATH)
    results = tsafta.identify([HAUSA[0], TIV], model=tmp_path / "model")
    assert [result.language for result in results] == ["hau_Latn", "tiv_Latn"]


def test_train_language_thin_label_is_ranked_once_and_no_longer_thin(tmp_path):
    train_language([{"text": TIV}] * 5, out=tmp_path / "model", lang="tiv")
    identifier = load_identifier(str(tmp_path / "model"))
    assert load_identifier().thin_labels - identifier.thin_labels == {"tiv_Latn"}
    results = tsafta.identify([TIV, NAVAJO], "tiv", tmp_path / "model")
    assert [result.language for result in results] == ["tiv_Latn", "nav_Latn"]
    assert [item["language"] for item in results[0].top_langs].count("tiv_Latn") == 1


def test_get_extra_allowances_covers_relatives_but_not_lingua_francas():
    def get_allowances(code, *thin_codes):
        return get_extra_allowances(Prior(frozenset({code})), thin_codes)

    assert get_allowances("bos")["hrv"] > 0 and get_allowances("zsm")["ind"] > 0
    assert "eng" not in get_allowances("pcm")
    assert get_allowances("bos", "hrv")["hrv"] > get_allowances("bos", "tiv")["tiv"] > 0


def test_generated_tables_match_built_in_model():
    labels = load_identifier().labels
    assert tuple(language.label for language in languages()) == labels
    codes = {item[:3] for item in RELATIVES_PATH.read_text("utf-8").split()}
    assert codes <= set(map(get_language_code, labels))


@pytest.mark.parametrize("sentence_count", range(1, len(HAUSA) + 1))
def test_fit_weights_symbol_cost_rounding_leaves_unigrams_normalized(sentence_count):
    vocabulary = build_vocabulary(to_large_string(HAUSA[:sentence_count]))
    language = fit_weights("hau_Latn", vocabulary, FitOptions(ngram_order=1))
    is_unigram = np.isin(language.keys, vocabulary.features.ngram_keys[:, 0])
    costs = language.symbol_cost - language.weights[is_unigram].astype(int)
    unseen_count = ALPHABET_SIZE - len(costs)
    total = np.exp(-costs / UNITS_PER_NAT).sum()
    total += unseen_count * np.exp(-language.symbol_cost / UNITS_PER_NAT)
    assert total == pytest.approx(1, abs=0.03)
