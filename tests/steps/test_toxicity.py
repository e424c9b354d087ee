import pickle

import pytest
from support import HAUSA, build_batch, build_context, clean_records

from tsafta.errors import UsageError
from tsafta.languages.word_lists import load_built_in_terms
from tsafta.steps.clean.toxicity import Toxicity

TEXTS = ["Wata KURA ta shigo.", "Ya gyara kurakurai.", "Kai ɗan shegiya ne!", *HAUSA]


def get_findings(texts, lang="hau", **settings):
    step = pickle.loads(pickle.dumps(Toxicity(Toxicity.Settings(**settings), build_context(lang))))
    step.apply(batch := build_batch(texts))
    return [(f["row"], f["detail"], f["removes"]) for f in batch.get_findings().to_pylist()]


def test_toxicity_built_in_terms_flag_unless_action_is_remove():
    assert get_findings(TEXTS) == [(2, "contains ɗan shegiya, shegiya", False)]
    assert get_findings(TEXTS, action="remove") == [(2, "contains ɗan shegiya, shegiya", True)]


def test_toxicity_custom_lexicon_replaces_built_in_terms(tmp_path):
    (tmp_path / "terms.txt").write_text("kura\n")
    assert get_findings(TEXTS, lexicon=str(tmp_path / "terms.txt")) == [(0, "contains kura", False)]


@pytest.mark.parametrize("lang", ["amh", "arb", "ary", "hau", "ibo", "swh", "tha", "uzn", "yor"])
def test_toxicity_every_built_in_term_matches(lang):
    terms = load_built_in_terms(f"lexicons/{lang}.txt")
    assert len(get_findings([f"({term.upper()})" for term in terms], lang)) == len(terms) > 10


def test_toxicity_remove_without_lexicon_raises():
    assert get_findings(TEXTS, "zul") == []
    with pytest.raises(UsageError, match="no built-in lexicon"):
        get_findings(TEXTS, "zul", action="remove")


@pytest.mark.parametrize("content", [None, b"", b"kura\n", b"PK\x05\x06" + bytes(18)])
def test_toxicity_invalid_model_file_raises(tmp_path, content):
    if content is not None:
        (tmp_path / "model").write_bytes(content)
    with pytest.raises(UsageError, match=r"Cannot (read|use)"):
        get_findings(TEXTS, model=str(tmp_path / "model"))


def test_toxicity_report_counts_term_once_per_record(tmp_path):
    (tmp_path / "terms.txt").write_text('manoma\n"wuri, kuma"\nbana\n')
    _, _, report = clean_records(tmp_path, HAUSA, set={"toxicity.lexicon": tmp_path / "terms.txt"})
    assert report["toxicity"]["by_term"] == {"bana": 3, "manoma": 1, "wuri, kuma": 1}
    assert report["language"]["found"] == {"hau_Latn": len(HAUSA)}


def test_toxicity_matched_terms_become_highlights():
    Toxicity(Toxicity.Settings(), build_context("hau")).apply(batch := build_batch(TEXTS))
    assert batch.get_findings()["highlights"].to_pylist() == [
        [{"text_index": 0, "term": term} for term in ("ɗan shegiya", "shegiya")]
    ]
