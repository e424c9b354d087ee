import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spam_samples import HAUSA_NEWS, score_texts

from tsafta.arrow.strings import to_large_string
from tsafta.spam import KEEP, PageScores, decide_pages, find_sites, merge_site_sums, sum_by_site
from tsafta.spam.model import ADULT, GAMBLING, MACHINE_TRANSLATED
from tsafta.spam.scoring import NO_POOL


def build_scores(logits, keys, reason=MACHINE_TRANSLATED):
    matrix = np.full((len(logits), 3), -8, np.float32)
    matrix[:, reason] = logits
    signals, is_scored = np.zeros((len(keys), 0)), np.ones(len(keys), bool)
    url_hashes = 2 * np.arange(len(keys), dtype=np.uint32) ** 5 + 1
    return PageScores(
        matrix, matrix.copy(), np.array(keys, np.uint64), signals, url_hashes, is_scored
    )


def decide_reasons(scores):
    return decide_pages(scores, sum_by_site(scores)).reasons.tolist()


def test_decide_pages_translated_site_removes_its_borderline_page():
    reasons = decide_reasons(build_scores([-1, 4, 4, -1], [7, 7, 7, 9]))
    assert reasons == [MACHINE_TRANSLATED] * 3 + [KEEP]


def test_decide_pages_native_site_keeps_its_borderline_page():
    assert decide_reasons(build_scores([1, -5, -5], [7, 7, 7])) == [KEEP] * 3


def test_decide_pages_hacked_site_loses_only_its_spam_page():
    scores = build_scores([3] + [-6] * 20, [7] * 21, GAMBLING)
    assert decide_reasons(scores) == [GAMBLING] + [KEEP] * 20


def test_decide_pages_adult_site_keeps_page_without_text_evidence():
    assert decide_reasons(build_scores([-5] + [8] * 9, [7] * 10, ADULT))[0] == KEEP


def test_decide_pages_rows_without_pool_do_not_affect_each_other():
    assert decide_reasons(build_scores([-1, 8, 8], [NO_POOL] * 3))[0] == KEEP


def test_decide_pages_translated_gambling_is_removed_as_gambling():
    scores = build_scores([6], [7])
    scores.logits[0, GAMBLING] = scores.text_logits[0, GAMBLING] = 1
    assert decide_reasons(scores) == [GAMBLING]


@settings(max_examples=50, deadline=None)
@given(
    st.lists(st.tuples(st.floats(-8, 8), st.sampled_from([0, 1, 5, 2**64 - 1]), st.integers(0, 2)))
)
def test_merge_site_sums_any_sharding_gives_identical_scores(rows):
    scores = build_scores([row[0] for row in rows], [row[1] for row in rows])
    masks = [np.array([row[2] == shard for row in rows], bool) for shard in range(3)]
    shards = [PageScores(*(column[mask] for column in scores)) for mask in masks]
    sums = merge_site_sums([sum_by_site(shard) for shard in reversed(shards)])
    expected = decide_pages(scores, sum_by_site(scores)).scores
    for shard, mask in zip(shards, masks, strict=True):
        assert np.array_equal(decide_pages(shard, sums).scores, expected[mask])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://ha.Shop.Example.com./a", "example.com"),
        ("http://user:secret@news.bbc.co.uk:8080?x", "bbc.co.uk"),
        ("daryo.uz", "daryo.uz"),
        ("https://amina.wordpress.com/2020/", "amina.wordpress.com"),
        ("https://amina.files.wordpress.com/a.pdf", "amina.wordpress.com"),
        ("https://www.amina.blogspot.co.id/", "amina.blogspot.co.id"),
        ("https://amina.blogspot.com/", "amina.blogspot.com"),
        ("https://amina.github.io/", "amina.github.io"),
        ("https://www.wordpress.com/", "wordpress.com"),
        ("http://www.xn--80a1acny.xn--p1ai/", "почта.рф"),
        ("http://xn--.example/", "xn--.example"),
        ("http://192.0.2.7/a", "192.0.2.7"),
        ("no url here", None),
        (None, None),
    ],
)
def test_find_sites_returns_expected_site(url, expected):
    assert find_sites(to_large_string([url])).to_pylist() == [expected]


def test_pool_keys_separate_sites_languages_and_authors():
    urls = [
        "https://ha.a-b.com/1",
        "https://www.a-b.com/2",
        "https://ab.com/",
        "https://medium.com/@a",
    ]
    first, second, other_site, shared = score_texts([HAUSA_NEWS] * 4, urls, "hau").pool_keys
    other_language = score_texts([HAUSA_NEWS], urls[:1], "eng").pool_keys[0]
    assert first == second
    assert len({first, other_site, other_language, NO_POOL}) == 4
    assert shared == NO_POOL
