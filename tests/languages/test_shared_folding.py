"""The foldings of runs with several languages."""

from hypothesis import given
from hypothesis import strategies as st

from tsafta.languages.profile import find_profile, find_shared_folding, merge_foldings

LETTERS = st.sampled_from("abcde")


def test_find_shared_folding_different_scripts_keeps_every_variant():
    persian, amharic, english = map(find_profile, ("pes", "amh", "eng"))
    assert find_shared_folding([persian, english]) == persian.folding
    assert set(find_shared_folding([persian, amharic])) == {*persian.folding, *amharic.folding}


def test_find_shared_folding_same_script_keeps_common_variants():
    assert find_shared_folding([find_profile("pes"), find_profile("pbt")]) == (("ك", "ک"),)
    assert find_shared_folding([find_profile("amh"), find_profile("tir")]) == ()


@given(st.lists(st.dictionaries(LETTERS, LETTERS), max_size=4))
def test_merge_foldings_makes_every_pair_equal(folds):
    merged = dict(merge_foldings(tuple(fold.items()) for fold in folds))
    assert not merged.keys() & set(merged.values())
    for variant, replacement in (pair for fold in folds for pair in fold.items()):
        assert merged.get(variant, variant) == merged.get(replacement, replacement)
