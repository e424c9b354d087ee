"""`--lang auto` and `output.partition_by`. The samples are model-written."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import HAUSA, generate_prose, read_jsonl, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.pipeline import language_output
from tsafta.report.card.front_matter import split_card

SWAHILI = (
    "Wakulima wa kijiji hicho wamesema kwamba mavuno yameongezeka mwaka huu kwa sababu ya mvua."
)
ENGLISH = (
    "The committee said on Friday that the old market would be closed for repairs until March."
)
UZBEK = "Qishloq aholisi bu yil paxta hosili oʻtgan yilga qaraganda ancha yaxshi boʻlganini aytdi."
PERSIAN = "کشاورزان این روستا می‌گویند که امسال به دلیل بارندگی زیاد محصول بیشتری برداشت کرده‌اند."
ARABIC = "أعلنت الوزارة أن المدارس ستفتح أبوابها أمام الطلاب في بداية الأسبوع المقبل إن شاء الله."
RUSSIAN = "Жители деревни рассказали, что в этом году урожай оказался намного лучше, чем в прошлом."
MIXED = [SWAHILI, HAUSA[0], ENGLISH, HAUSA[1], UZBEK]
LABELS = ["eng_Latn", "hau_Latn", "swh_Latn", "uzn_Latn"]


def clean_auto(directory, records, name="out", lang="auto", **options):
    """Return the run directory, and the kept records by label."""
    write_jsonl(directory / "in.jsonl", records)
    out = directory / name
    tsafta.clean(directory / "in.jsonl", lang=lang, out=out, workers=1, **options)
    directories = sorted(path for path in (out / "kept").iterdir() if path.is_dir())
    return out, {path.name: read_jsonl(path) for path in directories}


def build_crawl():
    """Return records in which the fields and their types differ between shards."""
    rng = random.Random(0)
    records = [{"text": generate_prose(rng, 40), "rank": index} for index in range(30)]
    for index, text in enumerate(MIXED):
        records.insert(7 * index, {"text": text, "rank": None, f"extra{index % 2}": "x"})
    return records


def test_auto_mixed_input_is_sorted_and_counted_by_label(tmp_path):
    out, kept = clean_auto(tmp_path, MIXED)
    assert list(kept) == LABELS
    assert [record["text"] for record in kept["hau_Latn"]] == HAUSA[:2]
    assert [record["id"] for record in kept["hau_Latn"]] == ["in.jsonl:2", "in.jsonl:4"]
    report = json.loads((out / "report.json").read_text())
    counts = {label: len(records) for label, records in kept.items()}
    by_language = report["written"]["kept"]["by_language"]
    assert report["language"]["kept"] == counts
    assert {label: entry["records"] for label, entry in by_language.items()} == counts
    metadata, _ = split_card((out / "README.md").read_text())
    assert [config["config_name"] for config in metadata["configs"]] == ["default", *LABELS]
    assert sorted(metadata["language"]) == ["en", "ha", "sw", "uz"]


def test_partition_by_language_list_removes_other_languages(tmp_path):
    out, kept = clean_auto(tmp_path, MIXED, lang=["hau", "swh"], set="output.partition_by=language")
    assert list(kept) == ["hau_Latn", "swh_Latn"]
    assert [record["reason"] for record in read_jsonl(out / "removed")] == ["wrong_language"] * 2


def test_auto_short_and_unknown_texts_are_kept_as_und(tmp_path):
    unknown = "zxqv kjwpt qqzrx vbnmk xkcdq wzzpf jjqxv tkpzw qvxzj mbkpq zzvxq pqkjw"
    _, kept = clean_auto(tmp_path, ["ok", unknown, ENGLISH], only="language")
    assert [record["text"] for record in kept["und"]] == ["ok"]
    assert [record["flags"] for record in kept["und_Latn"]] == [["wrong_language"]]


@pytest.mark.parametrize("output_format", ["jsonl", "parquet", "csv"])
def test_auto_many_shards_match_one_shard(tmp_path, output_format):
    options = {"format": output_format, "only": ["language", "privacy"]}
    tables = []
    for name, shard_bytes in (("one", 1 << 20), ("many", 1500)):
        write_jsonl(tmp_path / "in.jsonl", build_crawl())
        settings = {"run.shard_bytes": shard_bytes}
        report = tsafta.clean(
            tmp_path / "in.jsonl", "auto", out=tmp_path / name, workers=1, set=settings, **options
        )
        assert {entry["files"] for entry in report["written"]["kept"]["by_language"].values()} == {
            1
        }
        tables.append(tsafta.load_run(tmp_path / name).kept.to_pylist())
    assert tables[0] == tables[1]
    assert len(tables[0]) == len(build_crawl())


def test_auto_large_label_is_divided_in_input_order(tmp_path, monkeypatch):
    options = {"only": "language", "set": "run.shard_bytes=1500"}
    _, expected = clean_auto(tmp_path, build_crawl(), "one", **options)
    monkeypatch.setattr(language_output, "MAX_TASK_BYTES", 25_000)
    out, kept = clean_auto(tmp_path, build_crawl(), **options)
    assert len(list((out / "kept/hau_Latn").glob("part-*"))) > 1
    assert kept == expected


@pytest.mark.parametrize("output_format", ["jsonl", "parquet", "csv"])
def test_auto_card_loads_each_config_in_datasets(tmp_path, output_format):
    datasets = pytest.importorskip("datasets")
    records = [{"text": text} for text in MIXED]
    records[0]["note"] = "only in Swahili"
    write_jsonl(tmp_path / "in.jsonl", records)
    out = tmp_path / "out"
    tsafta.clean(tmp_path / "in.jsonl", "auto", out=out, format=output_format, workers=1)
    options = {"split": "train", "cache_dir": str(tmp_path / "cache")}
    assert list(datasets.load_dataset(str(out), "hau_Latn", **options)["text"]) == HAUSA[:2]
    for directory in [out] if output_format == "csv" else [out, out / "kept"]:
        assert sorted(datasets.load_dataset(str(directory), **options)["text"]) == sorted(MIXED)


def test_auto_masks_by_the_countries_of_each_record(tmp_path):
    records = [
        {"text": f"{UZBEK} Narxi 90 123 45 67 edi.", "note": "08031234567"},
        {"text": f"{HAUSA[0]} Kira 08031234567.", "note": "Kira 08031234567"},
        {"text": "08031234567"},
    ]
    out, kept = clean_auto(tmp_path, records)
    assert "<PHONE>" in kept["uzn_Latn"][0]["text"]
    assert kept["uzn_Latn"][0]["note"] == "08031234567"  # not a number of Uzbekistan
    assert kept["hau_Latn"][0]["edits"] == ["masked_field", "phone"]
    assert read_jsonl(out / "removed")[0]["text"] == "<PHONE>"


def test_auto_deleted_footer_is_masked_in_the_report(tmp_path):
    rng = random.Random(1)
    footer = "Ofishinmu yana Kano, 2348031234567, a buɗe kullum"
    texts = [f"{generate_prose(rng, 60)}\n{footer}" for _ in range(8)]
    out, kept = clean_auto(tmp_path, texts, skip="quality")
    assert "boilerplate" in kept["hau_Latn"][0]["edits"]
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert b"2348031234567" not in path.read_bytes(), path


def test_auto_keeps_the_field_types_of_parquet(tmp_path):
    columns = {"text": MIXED, "rank": pa.array(range(5), pa.int16()), "tags": [["a"]] * 5}
    columns["site"] = pa.array(list("aabba")).dictionary_encode()
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    tsafta.clean(tmp_path / "in.parquet", "auto", out=tmp_path / "out", format="parquet")
    table = pq.read_table(tmp_path / "out/kept/hau_Latn", columns=["rank", "tags", "site"])
    assert table["rank"].type == pa.int16()
    assert table.to_pydict() == {"rank": [1, 3], "tags": [["a"]] * 2, "site": ["a", "b"]}


def test_auto_uses_the_toxicity_lexicon_of_each_record(tmp_path):
    _, kept = clean_auto(tmp_path, [f"{text} mshenzi wewe" for text in (SWAHILI, ENGLISH)])
    assert [kept[label][0]["flags"] for label in ("swh_Latn", "eng_Latn")] == [["toxic"], []]


def test_auto_repairs_by_the_profile_of_each_record(tmp_path):
    hausa = "Xalibai da malamai sun taru a xakin karatu domin tattauna yadda za a qara qarfin qasa."
    damaged = RUSSIAN.encode("cp1251").decode("cp1252")
    _, kept = clean_auto(tmp_path, [hausa, damaged, ENGLISH])
    assert "ƙarfin ƙasa" in kept["hau_Latn"][0]["text"]
    assert kept["rus_Cyrl"][0]["text"] == RUSSIAN
    assert kept["eng_Latn"][0]["edits"] == []


def test_auto_cuts_foreign_lines_by_the_language_of_each_record(tmp_path):
    _, kept = clean_auto(tmp_path, ["\n".join([*HAUSA[:4], ENGLISH]), ENGLISH])
    assert kept["hau_Latn"][0]["foreign_lines"] == ENGLISH
    assert kept["eng_Latn"][0]["text"] == ENGLISH


def test_auto_applies_the_user_profile_to_its_language(tmp_path):
    profile = {"code": "hau", "companions": ["eng"]}
    _, kept = clean_auto(tmp_path, ["\n".join([*HAUSA[:4], ENGLISH])], set={"profile": profile})
    assert "foreign_lines" not in kept["hau_Latn"][0]


@pytest.mark.parametrize("lang", ["auto", "pes,eng", "pes,arb"])
def test_several_languages_fold_persian_duplicates(tmp_path, lang):
    variant = PERSIAN.replace("ی", "ي").replace("ک", "ك")
    out, _ = clean_auto(tmp_path, [PERSIAN, variant], lang=lang.split(","))
    assert [record["reason"] for record in read_jsonl(out / "removed")] == ["exact_duplicate"]


@pytest.mark.parametrize("lang", ["auto", "pes,arb"])
def test_several_languages_fold_keywords_by_record(tmp_path, lang):
    texts = [f"{ARABIC} آب", f"{PERSIAN} آب"]  # madda distinguishes words only in Persian
    settings = {"keywords.words": ["اب"], "output.partition_by": "language"}
    _, kept = clean_auto(tmp_path, texts, lang=lang.split(","), set=settings)
    assert [record["text"] for records in kept.values() for record in records] == texts[:1]


def test_auto_excludes_a_test_set_in_another_spelling(tmp_path):
    (tmp_path / "test.txt").write_text(PERSIAN.replace("ی", "ي"))
    _, kept = clean_auto(tmp_path, [PERSIAN, ENGLISH], exclude=tmp_path / "test.txt")
    assert list(kept) == ["eng_Latn"]


def test_auto_run_is_input_to_clean_split_and_publish(tmp_path):
    out, _ = clean_auto(tmp_path, [*MIXED, ENGLISH])
    assert tsafta.clean(out, "hau", out=tmp_path / "hausa")["read"] == len(MIXED)
    assert tsafta.split(out, out=tmp_path / "split")["read"] == len(MIXED)
    files = tsafta.publish(out, "user/corpus", dry_run=True)["files"]
    assert {f"kept/{label}/part-00000.jsonl" for label in LABELS} <= set(files)


def test_auto_overwrite_deletes_stale_labels(tmp_path, caplog):
    clean_auto(tmp_path, MIXED)
    _, kept = clean_auto(tmp_path, [ENGLISH], overwrite=True)
    assert list(kept) == ["eng_Latn"]
    assert not caplog.records


def test_auto_reuse_matches_a_new_run(tmp_path):
    texts = [*MIXED, f"{SWAHILI[:60]} mshenzi wewe"]
    first, _ = clean_auto(tmp_path, texts, "first")
    options = {"set": "quality.min_words=13"}
    _, expected = clean_auto(tmp_path, texts, "new", **options)
    assert clean_auto(tmp_path, texts, reuse=first, **options)[1] == expected


def test_auto_transliterated_record_is_sorted_by_its_new_script(tmp_path):
    _, kept = clean_auto(tmp_path, [UZBEK, ENGLISH], set="spelling.script=Cyrl")
    assert list(kept) == ["eng_Latn", "uzn_Cyrl"]


def test_auto_masks_the_turns_of_a_chat(tmp_path):
    texts = [f"{HAUSA[0]} Kira 08031234567.", ENGLISH]
    _, kept = clean_auto(tmp_path, [{"messages": [{"role": "user", "content": t}]} for t in texts])
    assert kept["hau_Latn"][0]["messages"][0]["content"] == f"{HAUSA[0]} Kira <PHONE>."
    assert kept["eng_Latn"][0]["messages"][0]["content"] == ENGLISH


def test_auto_two_workers_write_the_compressed_bytes_of_one(tmp_path):
    source, contents = write_jsonl(tmp_path / "in.jsonl", build_crawl()), []
    for worker_count in (1, 2):
        out = tmp_path / str(worker_count)
        settings = {"run.shard_bytes": 3000, "output.compression": "zstd"}
        tsafta.clean(source, "auto", out=out, workers=worker_count, set=settings)
        contents.append([path.read_bytes() for path in sorted(out.glob("kept/*/part-*.zst"))])
    assert contents[0] == contents[1] != []


def test_auto_clean_table_keeps_the_input_order():
    assert tsafta.clean_table(pa.table({"text": MIXED}), "auto").kept["text"].to_pylist() == MIXED


@pytest.mark.parametrize("texts", [[], ["12345"]])
def test_auto_without_kept_records_finishes(tmp_path, texts):
    assert clean_auto(tmp_path, texts)[1] == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lang": ["auto", "hau"]}, "give it alone"),
        ({"skip": "language"}, "needs the step language"),
        ({"set": {"profile": {"countries": ["NG"]}}}, "needs the `code`"),
    ],
)
def test_auto_invalid_option_raises_usage_error(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        clean_auto(tmp_path, MIXED, **options)
