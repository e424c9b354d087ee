"""The recipes in examples/, run as their comments say."""

import pyarrow.parquet as pq
from support import ROOT, read_jsonl

import tsafta

EXAMPLES = ROOT / "examples"
SAMPLES = EXAMPLES / "samples"


def run_recipe(recipe, inputs, out, **options):
    return tsafta.clean(SAMPLES / inputs, config=EXAMPLES / recipe, out=out, workers=1, **options)


def test_hausa_recipe_adds_origin_fields(tmp_path):
    report = run_recipe(
        "hausa.toml", "hausa-*.jsonl", tmp_path, sources=SAMPLES / "hausa-sources.toml"
    )
    assert [(r["id"], r["source_name"], r["license"]) for r in read_jsonl(tmp_path / "kept")] == [
        ("n1", "Labaran Arewa", "CC BY 4.0"),
        ("n2", "Labaran Arewa", "CC0-1.0"),
        ("w1", "Kundin Ilimi", "CC BY-SA 4.0"),
        ("w2", "Kundin Ilimi", "CC BY-SA 4.0"),
    ]
    assert report["reasons"] == {"missing_field": 1}
    assert report["sources"]["corpus"]["strictest"] == "CC-BY-SA-4.0"


def test_uzbek_recipe_keeps_long_texts_in_latin_script(tmp_path):
    run_recipe("uzbek.toml", "uzbek.jsonl", tmp_path)
    assert [record["id"] for record in read_jsonl(tmp_path / "kept")] == [1, 4]
    reasons = [record["reason"] for record in read_jsonl(tmp_path / "removed")]
    assert reasons == ["too_short", "wrong_script", "exact_duplicate"]


def test_thai_recipe_writes_enriched_parquet(tmp_path):
    report = run_recipe("thai.toml", "thai.jsonl", tmp_path)
    first, second = pq.read_table(tmp_path / "kept").to_pylist()
    assert "\n" not in first["text"]
    assert "http" not in first["text"]
    assert (first["keyword"], second["keyword"]) == ("เกษตรกร", "ชาวนา")
    assert (first["domain"], first["url_path"]) == ("news.example.org", "/farm/1")
    assert first["id"] == "0a1b2c3d-aaaa-4bbb-8ccc-abcdefabcde1"
    assert report["reasons"] == {"no_keyword": 1}
