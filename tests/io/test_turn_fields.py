"""Extracting the turns of conversations, and writing them back in place."""

import json

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tsafta.arrow.columns import as_json, to_json_column
from tsafta.io.turn_fields import extract_conversations, insert_conversations
from tsafta.text.turns import remove_context, split_turns

TEXTS = st.text('ab"\\\n,:{[ɗ ', max_size=6)
ROLES = st.sampled_from(["user", "assistant", "system", None])
PARTS = st.lists(st.fixed_dictionaries({"type": st.just("text"), "text": TEXTS}), max_size=2)


def build_conversations(contents):
    turn = st.none() | st.fixed_dictionaries({"role": ROLES, "content": contents, "n": st.just(1)})
    return st.lists(st.none() | st.lists(turn, max_size=4), min_size=1, max_size=5)


def convert_to_uppercase(value, key=None):
    if isinstance(value, dict):
        return {name: convert_to_uppercase(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [convert_to_uppercase(item) for item in value]
    return value.upper() if isinstance(value, str) and key in ("content", "text") else value


def check_round_trip(conversations, column):
    texts, fields = extract_conversations(pa.table({"m": column}), ["m"], len(column))
    restored = insert_conversations(fields, ["m"], pc.utf8_upper(texts))["m"]
    assert restored.type == column.type
    expected = [
        convert_to_uppercase(value) if text is not None else value
        for value, text in zip(conversations, texts.to_pylist(), strict=True)
    ]
    assert [json.loads(value or "null") for value in as_json(restored).to_pylist()] == expected


@given(build_conversations(st.none() | TEXTS | PARTS | st.integers()))
def test_insert_conversations_json_column_edits_only_the_turns(conversations):
    check_round_trip(conversations, to_json_column([json.dumps(c) for c in conversations]))


@given(build_conversations(st.none() | TEXTS) | build_conversations(PARTS))
def test_insert_conversations_arrow_column_edits_only_the_turns(conversations):
    check_round_trip(conversations, pa.array([None, *conversations])[1:])


@pytest.mark.parametrize("is_json", [False, True])
def test_extract_conversations_nested_paths_are_joined_before_the_context(is_json):
    pages = [{"title": "a", "url": "u", "body": "b"}, None]
    column = to_json_column([json.dumps(page) for page in pages]) if is_json else pa.array(pages)
    table = pa.table({"system": ["s", "t"], "page": column})
    texts, _ = extract_conversations(table, ["system", "page.title", "page.body", "absent"], 2)
    assert texts.is_valid().to_pylist() == [True, False]
    assert split_turns(texts[:1]).texts.to_pylist() == ["a", "b", "s"]
    assert split_turns(remove_context(texts[:1])).texts.to_pylist() == ["a", "b"]
