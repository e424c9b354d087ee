import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support import HAUSA, build_batch

from tsafta.arrow.columns import to_json_column
from tsafta.steps import Highlight


@pytest.mark.parametrize(
    ("json_values", "expected"),
    [
        (['"noma"', '"\\u0199asa"', None], ["noma", "ƙasa", None]),
        (["2023", "null", "2024"], [2023, None, 2024]),
        (["0.5", "2", "-1"], [0.5, 2.0, -1.0]),
        (['["a"]', "[]", '["b","c"]'], [["a"], [], ["b", "c"]]),
        (["2024", '"bara"', "true"], ["2024", "bara", "true"]),
    ],
)
def test_column_json_field_returns_native_values(json_values, expected):
    batch = build_batch(HAUSA[:3], topic=to_json_column(json_values))
    assert batch.column("Topic").to_pylist() == expected


def test_column_json_field_supports_arrow_comparison():
    batch = build_batch(HAUSA[:2], topic=to_json_column(['"noma"', '"wasa"']))
    assert pc.equal(batch.column("topic"), "noma").to_pylist() == [True, False]


def test_column_text_field_returns_texts_as_read():
    batch = build_batch(HAUSA[:2])
    batch.rewrite([0], ["sabo"])
    assert batch.column("text").to_pylist() == HAUSA[:2]
    assert batch.column("missing") is None


def test_remove_arrow_mask_stores_evidence_for_selected_rows():
    batch = build_batch(HAUSA[:3])
    batch.remove(pa.array([False, True, False]), "rude", 2, 1, "why", [[Highlight(0, "ɗaki")]])
    assert batch.kept_mask.tolist() == [True, False, True]
    [finding] = batch.get_findings().to_pylist()
    assert (finding["row"], finding["value"], finding["detail"]) == (1, 2, "why")
    assert finding["highlights"] == [{"text_index": 0, "term": "ɗaki"}]
