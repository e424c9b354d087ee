import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import clean_records, generate_prose

from tsafta.spam.site_shares import compute_max_site_size


def clean_with_cap(directory, urls, max_share, shard_bytes=1 << 20):
    rng = random.Random(0)
    records = [{"url": url, "text": generate_prose(rng, 30)} for url in urls]
    settings = {"site_cap.max_share": max_share, "run.shard_bytes": shard_bytes}
    return clean_records(directory, records, only=["site_cap"], set=settings)


def test_site_cap_large_site_is_reduced_equally_for_any_sharding(tmp_path):
    urls = [f"https://{'ab'[index % 2]}.large.example/{index}" for index in range(80)]
    urls += [f"https://small{index}.example/" for index in range(10)] + [None] * 20
    kept, removed, _ = clean_with_cap(tmp_path, urls, 0.25)
    large_size = sum(len(record["text"]) for record in kept if "large" in (record["url"] or ""))
    assert 0.22 < large_size / sum(len(record["text"]) for record in kept) <= 0.25
    assert all("large" in record["url"] and record["reason"] == "site_cap" for record in removed)
    assert clean_with_cap(tmp_path, urls, 0.25, shard_bytes=3000)[:2] == (kept, removed)


@pytest.mark.parametrize("url", [None, "https://only.example/a"])
def test_site_cap_unreachable_share_removes_nothing_and_warns(tmp_path, url):
    _, removed, report = clean_with_cap(tmp_path, [url] * 5, 0.1)
    assert removed == []
    assert "site_cap.max_share (0.1) removed nothing" in report["warnings"][0]


@given(
    st.lists(st.integers(1, 1000), max_size=12),
    st.integers(0, 100),
    st.sampled_from([0.1, 0.25, 0.3, 0.5]),
)
def test_compute_max_site_size_result_meets_share_exactly(sizes, other_size, max_share):
    sizes = np.array(sizes, np.int64)
    limit = compute_max_site_size(sizes, int(sizes.sum()) + other_size, max_share)
    if math.isinf(limit):
        assert other_size == 0
        assert len(sizes) * max_share < 1
    elif (sizes > limit).any():
        assert limit / (np.minimum(sizes, limit).sum() + other_size) == pytest.approx(max_share)
    else:
        assert sizes.max(initial=0) <= max_share * (sizes.sum() + other_size) + 1e-6
