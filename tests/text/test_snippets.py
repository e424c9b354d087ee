import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tsafta.arrow.strings import get_buffers, to_large_string
from tsafta.text.snippets import replace_snippets

FRAGMENTS = st.text("aɗไ😀", max_size=4)
# A row is null, or (prefix, old snippet, new snippet, suffix). An empty old snippet is no edit.
ROWS = st.lists(st.none() | st.tuples(FRAGMENTS, FRAGMENTS, FRAGMENTS, FRAGMENTS), max_size=12)


@given(ROWS)
def test_replace_snippets_sliced_column_with_nulls_matches_python(rows):
    texts = [row and row[0] + row[1] + row[3] for row in rows]
    column = to_large_string(["outside the slice", *texts])[1:]
    bounds, snippets, expected = [], [], list(texts)
    for index, row in enumerate(rows):
        if row and row[1]:
            prefix, old, new, suffix = row
            start = get_buffers(column)[1][index] + len(prefix.encode())
            bounds += [start, start + len(old.encode())]
            snippets.append(new)
            expected[index] = prefix + new + suffix
    actual = replace_snippets(column, np.array(bounds, np.int64), to_large_string(snippets))
    assert actual.to_pylist() == expected
