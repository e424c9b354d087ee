"""`pair_score` and `--keep-best`."""

import numpy as np
import pytest
from pairs import ENGLISH, PAIRS, audit_pairs, generate_pairs, list_reasons
from support import HAUSA

from tsafta.alignment.pair_score import compute_pair_scores, load_score_model
from tsafta.errors import UsageError
from tsafta.steps.audit import score

FAULTY = [
    (ENGLISH[5], ENGLISH[5]),
    (ENGLISH[6], HAUSA[6][:20]),
    (HAUSA[7], ENGLISH[7]),
    (ENGLISH[7], ""),
]


def test_pair_score_ranks_faulty_pairs_below_good_ones(tmp_path):
    kept, removed, _ = audit_pairs(tmp_path, PAIRS[:5] + FAULTY)
    assert len(kept) == 5 and all(0.7 < record["pair_score"] <= 1 for record in kept)
    assert len(removed) == 4 and all(0 <= record["pair_score"] < 0.5 for record in removed)


def test_score_features_match_the_stored_model(tmp_path, monkeypatch):
    names, predict = [], score.predict_log_odds
    monkeypatch.setattr(
        score, "predict_log_odds", lambda features: names.extend(features) or predict(features)
    )
    audit_pairs(tmp_path, PAIRS)
    assert set(names) == set(load_score_model().feature_names)


def test_score_min_score_removes_pairs_that_pass_every_check(tmp_path):
    _, removed, _ = audit_pairs(tmp_path, PAIRS[:2], set={"score.min_score": 1})
    assert list_reasons(removed) == {0: "low_score", 1: "low_score"}


@pytest.mark.parametrize(
    "options", [{"flag": "length_ratio", "skip": "alignment"}, {"skip": "length,alignment"}]
)
def test_score_does_not_remove_for_a_flagged_or_skipped_check(tmp_path, options):
    pairs = [*PAIRS[:5], FAULTY[1]]
    assert audit_pairs(tmp_path, pairs, **options)[1] == []


def test_compute_pair_scores_uses_similarity_only_where_present():
    scores = compute_pair_scores(np.zeros(3), np.array([0.1, np.nan, 0.95]))
    assert scores[0] < scores[1] == 0.5 < scores[2]


@pytest.mark.parametrize(("keep_best", "kept_count"), [(1, 1), (70, 70), (0.25, 50), (999, 200)])
def test_keep_best_selects_highest_scores_for_any_sharding(tmp_path, keep_best, kept_count):
    pairs = generate_pairs(200)
    options = {"only": "length,score,duplicates,ranking", "keep_best": keep_best}
    (kept, removed, _), sharded = (
        audit_pairs(tmp_path, pairs + pairs[:5], set={"run.shard_bytes": size}, **options)
        for size in (1 << 20, 5000)
    )
    assert (kept, removed) == sharded[:2]
    candidates = kept + [record for record in removed if record["reason"] == "low_score"]
    candidates.sort(key=lambda record: (-record["pair_score"], record["id"]))
    assert len(candidates) == 200
    assert [record["id"] for record in kept] == sorted(r["id"] for r in candidates[:kept_count])


def test_keep_best_without_passing_pairs_keeps_none(tmp_path):
    assert audit_pairs(tmp_path, FAULTY[:1], keep_best=0.5)[0] == []


@pytest.mark.parametrize(
    "options", [{"keep_best": 2.5}, {"keep_best": 0}, {"keep_best": 2, "skip": "score"}]
)
def test_keep_best_invalid_use_raises_usage_error(tmp_path, options):
    with pytest.raises(UsageError, match=r"keep.best"):
        audit_pairs(tmp_path, PAIRS, **options)
