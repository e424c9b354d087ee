import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tsafta.steps.split.split_rule import SET_ASIDE, Links, SplitRule, find_components

LINK_LISTS = st.lists(st.sets(st.integers(0, 14), min_size=2, max_size=4), max_size=14)


def build_links(member_sets):
    rows = [(index, member) for index, members in enumerate(member_sets) for member in members]
    return Links(*np.array(rows, np.int64).reshape(-1, 2).T)


@given(LINK_LISTS)
def test_find_components_matches_set_union(member_sets):
    components = [{node} for node in range(15)]
    for members in member_sets:
        merged = set().union(*(components[member] for member in members))
        components = [merged if node in merged else old for node, old in enumerate(components)]
    assert find_components(15, build_links(member_sets)).tolist() == list(map(min, components))


@given(st.lists(st.integers(0, SET_ASIDE), min_size=5, max_size=5), LINK_LISTS)
def test_assign_batch_sets_aside_only_records_that_link_two_splits(earlier, member_sets):
    def get_linked_splits(members, splits):
        return {splits[member] for member in members if member < len(splits)} - {SET_ASIDE}

    member_sets = [
        members for members in member_sets if len(get_linked_splits(members, earlier)) < 2
    ]
    keys, links = np.arange(10, dtype=np.uint64), build_links(member_sets)
    splits = SplitRule(0.3, 0.3, 0).assign_batch(np.array(earlier, np.uint8), keys, links).tolist()
    assert splits[:5] == earlier and max(splits) <= SET_ASIDE
    assert all(len(get_linked_splits(members, splits)) < 2 for members in member_sets)
    for record in (record for record in range(5, 15) if splits[record] == SET_ASIDE):
        neighbors = set().union(*(members for members in member_sets if record in members))
        assert len(get_linked_splits(neighbors, splits)) > 1
