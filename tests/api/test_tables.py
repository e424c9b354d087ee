"""`clean_table`, `audit_table`, `mine_table` and `load_run`."""

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dialects import PAGES
from pairs import PAIRS
from support import HAUSA, ROOT, read_jsonl

import tsafta

TEXTS = [HAUSA[0], "Sannu", f"<p>{HAUSA[1]}</p>", HAUSA[0]]
COLUMNS = {"text": TEXTS, "label": [0, 1, 1, 0]}
KEPT_TEXTS = HAUSA[:2]
REASONS = ["too_short", "exact_duplicate"]


def test_clean_table_pandas_keeps_index_and_dtypes():
    frame = pd.DataFrame(COLUMNS, index=pd.Index(list("wxyy"), name="key"))
    frame["topic"] = pd.Categorical(["noma", "noma", None, "wasa"])
    frame["views"] = pd.array([2**60 + 1, 1, None, 3], "Int64")
    result = tsafta.clean_table(frame, lang="hau")
    assert result.kept["text"].to_dict() == dict(zip("wy", KEPT_TEXTS, strict=True))
    assert (result.removed.index.name, list(result.removed["reason"])) == ("key", REASONS)
    names = ["label", "topic", "views"]
    pd.testing.assert_frame_equal(result.kept[names], frame.iloc[[0, 2]][names])
    assert list(frame.columns) == ["text", *names]


@pytest.mark.parametrize("create_table", [pa.table, pl.DataFrame, datasets.Dataset.from_dict])
def test_clean_table_returns_input_type(create_table):
    table = create_table(COLUMNS)
    result = tsafta.clean_table(table, "hau")
    assert type(result.kept) is type(result.removed) is type(table)
    assert list(map(str, result.kept["text"])) == KEPT_TEXTS
    assert list(map(str, result.removed["reason"])) == REASONS


def test_clean_table_dataset_keeps_class_label():
    label = datasets.ClassLabel(names=["noma", "karatu"])
    dataset = datasets.Dataset.from_dict(COLUMNS).cast_column("label", label).select([2, 1])
    kept = tsafta.clean_table(dataset, "hau").kept
    assert (kept.features["label"], list(kept["label"])) == (label, [1])


def test_clean_table_nothing_removed_returns_empty_removed_table():
    result = tsafta.clean_table(pd.DataFrame({"text": HAUSA}), "hau", set="quality.min_words=2")
    assert (len(result.kept), list(result.removed["reason"])) == (len(HAUSA), [])
    assert "<td>near_duplicates</td><td>0</td><td>8</td>" in result._repr_html_()


def test_clean_table_matches_clean(tmp_path):
    tsafta.clean(pa.table(COLUMNS), "hau", out=tmp_path)
    records = tsafta.clean_table(pa.table(COLUMNS), "hau").kept.to_pylist()
    without_nulls = [{k: v for k, v in record.items() if v is not None} for record in records]
    assert without_nulls == read_jsonl(tmp_path / "kept")


def test_audit_table_removes_copied_pair():
    pairs = [*PAIRS, (PAIRS[0][0], PAIRS[0][0])]
    result = tsafta.audit_table(pd.DataFrame(pairs, columns=["en", "ha"]), "eng", "hau")
    assert result.removed["reason"].to_dict() == {len(PAIRS): "untranslated"}
    assert list(result.kept["target"]) == HAUSA


def test_mine_table_returns_removed_records_with_text():
    pages = [{"id": page["id"], "text": page["text"]} for page in PAGES.values()]
    result = tsafta.mine_table(pages, "ary")
    assert result.kept and all(record["dialect_score"] > 0 for record in result.kept)
    assert len(result.kept) + sum(bool(record["text"]) for record in result.removed) == len(pages)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [("in.jsonl", {}, "got str"), (pa.table(COLUMNS), {"out": "corpus"}, "takes no out")],
)
def test_clean_table_invalid_argument_raises_usage_error(frame, options, message):
    with pytest.raises(tsafta.UsageError, match=message):
        tsafta.clean_table(frame, "hau", **options)


@pytest.mark.parametrize("output_format", ["jsonl", "parquet", "csv"])
def test_load_run_reads_each_format(tmp_path, output_format):
    report = tsafta.clean(pa.table(COLUMNS), "hau", out=tmp_path, format=output_format)
    result = tsafta.load_run(tmp_path)
    assert result.kept["text"].to_pylist() == KEPT_TEXTS
    assert (result.removed["reason"].to_pylist(), result.report) == (REASONS, report)


def test_load_run_split_adds_split_column(tmp_path):
    tsafta.split(HAUSA, out=tmp_path, dev=0, test=0.4)
    kept = tsafta.load_run(tmp_path).kept
    assert sorted(kept["text"].to_pylist()) == sorted(HAUSA)
    assert set(kept["split"].to_pylist()) == {"train", "test"}


def test_load_run_stored_by_first_release_opens():
    result = tsafta.load_run(ROOT / "tests/stored/run-1")
    assert (len(result.kept), len(result.removed)) == (3, 2)


def test_load_run_without_report_raises_usage_error(tmp_path):
    with pytest.raises(tsafta.UsageError, match="no finished run"):
        tsafta.load_run(tmp_path)
