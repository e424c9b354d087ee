"""The JSON kernels of `tsafta.arrow`, against the standard library's `json`."""

import json

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tsafta.arrow.columns import as_json
from tsafta.arrow.json_members import JsonObjects, split_json_members
from tsafta.arrow.json_strings import quote_json_strings, unquote_json_strings
from tsafta.arrow.strings import to_large_string

# JSON syntax, the limits of each UTF-8 length, and a span that fills a vectorized block.
FRAGMENTS = [
    *'"\\/\n\r\t\b\f\0\x1f\x7f u,:[]{}\x80\u07ff\u0800\uffff\U00010000\U0010ffff',
    "a" * 31,
]
TEXTS = st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join)
FLOATS = st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | TEXTS,
    lambda children: st.lists(children, max_size=3) | st.dictionaries(TEXTS, children, max_size=3),
    max_leaves=6,
)
CONTAINERS = st.lists(VALUES, max_size=4) | st.dictionaries(TEXTS, VALUES, max_size=4)
DUMP_OPTIONS = st.fixed_dictionaries(
    {"ensure_ascii": st.booleans(), "indent": st.sampled_from([None, 1, "\t"])}
)


def build_sliced_column(strings):
    """Return a column whose offsets do not start at 0."""
    return to_large_string(['"padding"', *strings])[1:]


def dump_values(values, options):
    return build_sliced_column([json.dumps(value, **options) for value in values])


def load_values(column):
    return [None if text is None else json.loads(text) for text in column.to_pylist()]


@given(st.lists(st.none() | TEXTS))
def test_quote_json_strings_any_text_round_trips_through_json(texts):
    quoted = quote_json_strings(build_sliced_column(texts))
    assert load_values(quoted) == texts
    assert unquote_json_strings(quoted).to_pylist() == texts


@given(st.lists(TEXTS | VALUES, max_size=6), DUMP_OPTIONS)
def test_unquote_json_strings_any_value_matches_json(values, options):
    expected = [value if isinstance(value, str) else None for value in values]
    assert unquote_json_strings(dump_values(values, options)).to_pylist() == expected


def test_unquote_json_strings_optional_escapes_and_nulls_are_decoded():
    values = to_large_string(['"a\\/\\u00E9"', "42", None, "null", '["a"]', '""'])
    assert unquote_json_strings(values).to_pylist() == ["a/é", None, None, None, None, ""]
    assert quote_json_strings(to_large_string([None, ""])).to_pylist() == [None, '""']


@given(st.lists(CONTAINERS, max_size=4), DUMP_OPTIONS)
def test_split_json_members_any_container_matches_json(containers, options):
    members, offsets = split_json_members(dump_values(containers, options))
    values = load_values(members)
    assert len(offsets) == len(containers) + 1
    for row, container in enumerate(containers):
        expected = container
        if isinstance(container, dict):
            expected = [member for pair in container.items() for member in pair]
        assert values[offsets[row] : offsets[row + 1]] == expected


@given(st.lists(CONTAINERS | VALUES, max_size=4), DUMP_OPTIONS)
def test_objects_any_key_matches_dict_lookup(values, options):
    objects = JsonObjects(dump_values(values, options))
    dicts = [value if isinstance(value, dict) else {} for value in values]
    assert objects.keys == list(dict.fromkeys(key for mapping in dicts for key in mapping))
    for key in [*objects.keys, "absent key"]:
        assert load_values(objects[key]) == [mapping.get(key) for mapping in dicts]
        assert objects[key].is_valid().to_pylist() == [key in mapping for mapping in dicts]


RECORDS = st.fixed_dictionaries(
    {
        "count": st.none() | st.integers(-(2**63), 2**63 - 1),
        "ratio": st.none() | FLOATS,
        'tags"': st.none() | st.lists(st.none() | TEXTS, max_size=3),
    }
)


@given(st.lists(st.none() | RECORDS, max_size=4))
def test_as_json_nested_arrow_types_match_json(records):
    fields = {"count": pa.int64(), "ratio": pa.float64(), 'tags"': pa.list_(pa.string())}
    assert load_values(as_json(pa.array([None, *records], pa.struct(fields))[1:])) == records
