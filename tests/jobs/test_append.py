"""`--append`. All texts are model-written or generated."""

import json
import random
import shutil
from pathlib import Path

import msgspec
import pytest
from support import HAUSA, ROOT, generate_prose, read_jsonl, run_command, write_jsonl

import tsafta
from tsafta.arrow.columns import as_text
from tsafta.errors import UsageError
from tsafta.pipeline.part_files import list_part_files, read_part_file
from tsafta.report.schema import Report
from tsafta.runtime.storage import Storage

STORED_DIRECTORY = ROOT / "tests" / "stored"
FOOTER = "Ku kira mu a 0803 555 0142 domin karin bayani."
STEPS = "boilerplate,exact_duplicates,near_duplicates,privacy"


def generate_texts(count, seed):
    rng = random.Random(seed)
    return [generate_prose(rng, 60) for _ in range(count)]


def clean_batch(directory, name, records, **options):
    source = write_jsonl(directory / name, records)
    defaults = {} if options.get("append") else {"lang": "hau", "only": STEPS}
    return tsafta.clean(source, **{"out": directory / "out", "workers": 1} | defaults | options)


def read_files(directory, pattern="*"):
    paths = (path for path in directory.rglob(pattern) if ".tsafta" not in path.parts)
    return {str(p.relative_to(directory)): p.read_bytes() for p in paths if p.is_file()}


def read_duplicates(out):
    return {row["id"]: (row["reason"], row["duplicate_of"]) for row in read_jsonl(out / "removed")}


def read_column(out, partition, name):
    storage = Storage.from_url(str(out))
    return [
        value
        for file in list_part_files(storage.list_files(), partition)
        for rows in read_part_file(storage, file)
        for value in as_text(rows.fields[name]).to_pylist()
    ]


@pytest.mark.parametrize("seed", range(4))
def test_append_random_batches_match_one_run(tmp_path, seed, monkeypatch):
    monkeypatch.setattr("tsafta.runtime.shuffle.MAX_FILES_PER_READ", 3)
    rng, pool = random.Random(seed), generate_texts(40, seed)
    suffixes = ("", "", " Kira 0803 555 0142.", " Na gode.")
    sources, options = [], {"workers": 1, "set": {"run.shard_bytes": 6000}}
    for index in range(3):
        texts = [rng.choice(pool) + rng.choice(suffixes) for _ in range(25)]
        sources.append(write_jsonl(tmp_path / f"{index}.jsonl", texts))
    out = tmp_path / "out"
    tsafta.clean(sources[0], "hau", out=out, only=STEPS, **options)
    for source in sources[1:]:
        old_parts = read_files(out, "part-*")
        report = tsafta.clean(source, out=out, append=True, **options)
        assert read_files(out, "part-*").items() > old_parts.items()
    expected = tsafta.clean(sources, "hau", out=tmp_path / "joint", only=STEPS, **options)

    for partition, field in (("kept", "text"), ("removed", "duplicate_of")):
        actual_rows, expected_rows = (
            [(row["id"], row[field]) for row in read_jsonl(run / partition)]
            for run in (out, tmp_path / "joint")
        )
        assert actual_rows == expected_rows
    for key in ("read", "kept", "removed", "edits", "inputs"):
        assert report[key] == expected[key]
    assert report["funnel"][-1] == expected["funnel"][-1]
    assert report["evidence"]["lengths"] == expected["evidence"]["lengths"]
    assert [batch["read"] for batch in report["batches"]] == [25, 25, 25]
    batch_files = [name for batch in report["batches"] for name in batch["files"]]
    assert sorted(batch_files) == list_part_files(report["files"], "kept") + list_part_files(
        report["files"], "removed"
    )
    assert report["files"] == sorted(read_files(out).keys() - {"report.json"})
    msgspec.convert(report, Report)
    assert f"{report['kept']} records, kept of 75" in (out / "README.md").read_text("utf-8")


def test_append_duplicate_with_personal_data_is_removed_and_reviewable(tmp_path):
    text = "Kira 0803 555 0142 yanzu"
    clean_batch(tmp_path, "a.jsonl", [{"id": 1, "text": text}, {"id": 2, "text": text}])
    clean_batch(tmp_path, "b.jsonl", [{"id": 3, "text": text}], append=True)
    assert read_duplicates(tmp_path / "out") == dict.fromkeys((2, 3), ("exact_duplicate", 1))
    sample = json.loads((tmp_path / "out" / "review.json").read_bytes())
    examples = sample["examples"]["removed/exact_duplicate"]
    assert sorted((example["id"], example["record"]) for example in examples) == [
        ("2", 1),
        ("3", 2),
    ]
    assert {example["original"][0]["text"] for example in examples} == {"Kira <PHONE> yanzu"}


def test_append_colliding_ids_get_input_number(tmp_path):
    texts = generate_texts(7, 0)
    first = [{"id": "a", "text": texts[0]}, {"id": "b", "text": texts[0]}, texts[1]]
    clean_batch(tmp_path, "in.jsonl", first)
    for index in (2, 5):
        records = [{"id": "a", "text": texts[index]}, {"id": "b", "text": texts[index + 1]}]
        clean_batch(tmp_path, "in.jsonl", [*records, texts[4]], append=True)
    kept_ids = [row["id"] for row in read_jsonl(tmp_path / "out" / "kept")]
    assert kept_ids == ["a", "in.jsonl:3", "a~2", "b~2", "in.jsonl:3~2", "a~3", "b~3"]
    assert read_duplicates(tmp_path / "out")["in.jsonl:3~3"][1] == "in.jsonl:3~2"


@pytest.mark.parametrize("has_index", [True, False])
def test_append_known_boilerplate_is_deleted(tmp_path, has_index):
    texts, out = generate_texts(8, 1), tmp_path / "out"
    clean_batch(tmp_path, "a.jsonl", [f"{text}\n{FOOTER}" for text in texts[:6]])
    if not has_index:
        shutil.rmtree(out / ".measurements" / "lines")
    for index in (6, 7):
        report = clean_batch(tmp_path, f"{index}.jsonl", [f"{texts[index]}\n{FOOTER}"], append=True)
    assert [row["text"] for row in read_jsonl(out / "kept")] == texts
    masked_footer = FOOTER.replace("0803 555 0142", "<PHONE>")
    assert report["boilerplate"]["lines"] == [{"line": masked_footer, "cut": 8}]


def test_line_index_does_not_depend_on_masked_data(tmp_path):
    indexes = []
    for number in ("0142", "0199"):
        texts = [f"{text}\n{FOOTER.replace('0142', number)}" for text in generate_texts(4, 1)]
        clean_batch(tmp_path / number, "a.jsonl", texts)
        indexes.append(read_files(tmp_path / number / "out" / ".measurements" / "lines"))
    assert indexes[0] == indexes[1] != {}


@pytest.mark.parametrize(
    ("output_format", "compression"), [("parquet", "none"), ("csv", "gzip"), ("jsonl", "zstd")]
)
def test_append_output_format_finds_duplicates(tmp_path, output_format, compression):
    text, out = '=Sannu "da"\nzuwa', tmp_path / "out"
    options = {"format": output_format, "set": {"output.compression": compression}}
    clean_batch(tmp_path, "a.jsonl", [{"id": "007", "content": text}], **options)
    records = [{"id": "007", "text": HAUSA[0]}, {"id": "c", "text": text}]
    clean_batch(tmp_path, "b.jsonl", records, append=True)
    assert read_column(out, "removed", "duplicate_of") == ["007"]
    assert read_column(out, "kept", "id") == ["007", "007~2"]
    assert read_column(out, "kept", "content") == [text, HAUSA[0]]


def test_append_chats_finds_duplicates(tmp_path):
    def build_chat(answer):
        turns = [("user", "Me ya faru? Kira 0803 555 0142"), ("assistant", answer)]
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    clean_batch(tmp_path, "a.jsonl", [build_chat(HAUSA[0])])
    report = clean_batch(tmp_path, "b.jsonl", map(build_chat, HAUSA[:2]), append=True)
    assert read_duplicates(tmp_path / "out") == {"b.jsonl:1": ("exact_duplicate", "a.jsonl:1")}
    assert report["kind"]["name"] == "chat"
    with pytest.raises(UsageError, match="another kind of text"):
        clean_batch(tmp_path, "c.jsonl", HAUSA, append=True)


@pytest.mark.parametrize("output_format", ["jsonl", "lines"])
def test_append_audit_removes_duplicate_pairs(tmp_path, output_format):
    pairs = [
        {"en": '"Call 0803 555 0142 now', "ha": '"Kira 0803 555 0142 yanzu'},
        {"en": "Welcome home", "ha": "Sannu da zuwa gida"},
    ]
    options = {"out": tmp_path / "out", "workers": 1}
    first = write_jsonl(tmp_path / "a.jsonl", pairs)
    settings = {"source_lang": "eng", "target_lang": "hau", "only": "duplicates,privacy"}
    tsafta.audit(first, format=output_format, **settings, **options)
    new_pairs = [pairs[0], {"en": "Welcome home", "ha": "Barka da dawowa gida"}]
    report = tsafta.audit(write_jsonl(tmp_path / "b.jsonl", new_pairs), append=True, **options)
    assert read_column(tmp_path / "out", "removed", "duplicate_of") == ["a.jsonl:1"]
    assert (report["kept"], report["flags"]) == (3, {"conflicting_targets": 1})


def test_append_stored_format_1_run_keeps_records_and_steps(tmp_path):
    out = Path(shutil.copytree(STORED_DIRECTORY / "run-1", tmp_path / "out"))
    old_parts, old_text = read_files(out, "part-*"), read_jsonl(out / "kept")[1]["text"]
    old_steps = [
        entry["step"] for entry in json.loads((out / "report.json").read_bytes())["funnel"]
    ]
    source = write_jsonl(tmp_path / "new.jsonl", [old_text, generate_texts(1, 0)[0]])
    result = run_command("clean", source, "--lang", "Hausa", "--out", out, "--append")
    assert result.returncode == 0, result.stderr
    report = json.loads((out / "report.json").read_bytes())
    assert read_files(out, "part-*").items() > old_parts.items()
    assert read_jsonl(out / "removed")[-1]["duplicate_of"] == "run-1.jsonl:2"
    assert (report["read"], report["kept"]) == (7, 4)
    assert report["sources"]["corpus"]["licences"] == {"unknown": 4}
    assert [entry["step"] for entry in report["funnel"]] == old_steps


def test_append_stricter_licence_and_new_field_reach_report(tmp_path):
    options = {"only": "sources"}
    clean_batch(tmp_path, "a.jsonl", [{"text": HAUSA[0], "license": "CC-BY-NC-4.0"}], **options)
    record = {"text": HAUSA[1], "license": "CC0-1.0", "year": 2026}
    report = clean_batch(tmp_path, "b.jsonl", [record], append=True)
    sources = sorted(tmp_path.glob("*.jsonl"))
    expected = tsafta.clean(sources, "hau", out=tmp_path / "joint", workers=1, **options)
    assert report["sources"] == expected["sources"]
    types = json.loads((tmp_path / "out" / "kept" / ".huggingface.yaml").read_bytes())
    assert {"name": "year", "dtype": "int64"} in types["dataset_info"]["features"]


class Interruption(BaseException):
    pass


@pytest.mark.parametrize("method", ["write", "move", "delete"])
def test_append_interrupted_keeps_run_and_resumes(tmp_path, monkeypatch, method):
    texts, original = generate_texts(3, 2), getattr(Storage, method)
    clean_batch(tmp_path / "base", "a.jsonl", texts[:2])
    old_files = read_files(tmp_path / "base" / "out")
    source = write_jsonl(tmp_path / "b.jsonl", texts[1:])
    for stop_index in range(0, 1000, {"write": 7, "move": 1, "delete": 3}[method]):
        out = Path(shutil.copytree(tmp_path / "base" / "out", tmp_path / str(stop_index)))
        call_indices = iter(range(10_000))

        def interrupt(*arguments, stop_index=stop_index, call_indices=call_indices):
            if next(call_indices) >= stop_index:
                raise Interruption
            return original(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(Storage, method, interrupt)
            try:
                tsafta.clean(source, out=out, append=True, workers=1)
                break
            except Interruption:
                pass
        files = read_files(out)
        assert all(files[name] == old_files[name] for name in old_files if "part-" in name)
        is_published = files["report.json"] != old_files["report.json"]
        if not is_published or (out / ".tsafta" / "start").exists():
            tsafta.clean(source, out=out, append=True, workers=1)
        report = json.loads((out / "report.json").read_bytes())
        assert (report["read"], len(report["batches"])) == (4, 2)
        assert [row["text"] for row in read_jsonl(out / "kept")] == texts
        assert report["files"] == sorted(read_files(out).keys() - {"report.json"})
    assert stop_index > 0


def test_overwrite_appended_run_removes_all_batches(tmp_path):
    clean_batch(tmp_path, "a.jsonl", HAUSA[:1])
    clean_batch(tmp_path, "b.jsonl", HAUSA[:2], append=True)
    report = clean_batch(tmp_path, "c.jsonl", HAUSA[2:3], overwrite=True)
    assert report["files"] == sorted(read_files(tmp_path / "out").keys() - {"report.json"})
    assert "batches" not in report


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lang": "yor"}, r"run.lang was \['hau'\] and is now \['yor'\]"),
        ({"set": "near_duplicates.threshold=0.9"}, "threshold was 0.5 and is now 0.9"),
        ({"format": "csv"}, "output.format was 'jsonl'"),
        ({"overwrite": True}, "Choose one"),
        ({"reuse": "other"}, "--reuse needs the same input"),
        ({"step": ROOT / "examples" / "shouting.py"}, "did not run the step shouting"),
        ({"out": "missing"}, "needs a finished run"),
        ({"records": []}, "no readable record"),
    ],
)
def test_append_invalid_call_leaves_run_unchanged(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    clean_batch(tmp_path, "a.jsonl", HAUSA[:1])
    old_files = read_files(tmp_path / "out")
    with pytest.raises(UsageError, match=message):
        clean_batch(tmp_path, "b.jsonl", **{"records": HAUSA[1:], "append": True} | options)
    assert read_files(tmp_path / "out") == old_files


def test_append_masked_setting_must_be_repeated(tmp_path):
    keyword, texts = "musa@example.org", [f"{text} musa@example.org" for text in HAUSA]
    clean_batch(tmp_path, "a.jsonl", texts[:1], only="keywords,privacy", keyword=keyword)
    with pytest.raises(UsageError, match=r"masks keywords\.words"):
        clean_batch(tmp_path, "b.jsonl", texts[1:2], append=True)
    assert clean_batch(tmp_path, "b.jsonl", texts[1:2], append=True, keyword=keyword)["kept"] == 2


def test_append_language_auto_with_labels_and_sentences_keeps_earlier_files(tmp_path):
    out, english = tmp_path / "out", "The teachers said that the children are buying rice today."
    labels = write_jsonl(tmp_path / "labels.jsonl", [{"id": "b.jsonl:3", "keep": False}])
    options = {"lang": "auto", "only": f"language,{STEPS}", "sentences": True, "labels": labels}
    clean_batch(tmp_path, "a.jsonl", [HAUSA[0], english], **options)
    old_parts = read_files(out, "part-*")
    report = clean_batch(tmp_path, "b.jsonl", [english, HAUSA[1], HAUSA[2]], append=True)
    assert read_files(out, "part-*").items() > old_parts.items()
    assert report["reasons"] == {"exact_duplicate": 1, "rejected_in_review": 1}
    by_language = report["written"]["kept"]["by_language"]
    assert {label: entry["records"] for label, entry in by_language.items()} == {
        "hau_Latn": 2,
        "eng_Latn": 1,
    }


def test_append_dask_matches_one_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    texts = [f"{text}\n{FOOTER}" for text in generate_texts(12, 3)]
    options = {"set": {"run.shard_bytes": 2000}}
    clean_batch(tmp_path / "local", "a.jsonl", texts[:8], **options)
    shutil.copytree(tmp_path / "local", tmp_path / "dask")
    report = clean_batch(tmp_path / "local", "b.jsonl", texts[6:], append=True)
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        clean_batch(tmp_path / "dask", "b.jsonl", texts[6:], append=True, engine=client)
    assert report["reasons"] == {"exact_duplicate": 2}
    assert read_files(tmp_path / "dask", "part-*") == read_files(tmp_path / "local", "part-*")


def test_append_remote_storage_finds_duplicates(tmp_path):
    out = f"memory://{tmp_path.name}/out"
    clean_batch(tmp_path, "a.jsonl", HAUSA[:2], out=out)
    report = clean_batch(tmp_path, "b.jsonl", HAUSA[1:3], out=out, append=True)
    assert (report["kept"], report["reasons"]) == (3, {"exact_duplicate": 1})


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_append_with_other_fields_loads_in_datasets(tmp_path, output_format):
    datasets = pytest.importorskip("datasets")
    for seed in range(3):
        records = [{"id": 1, "text": generate_texts(1, seed)[0], f"extra{seed}": seed}]
        options = {"append": True} if seed else {"format": output_format}
        clean_batch(tmp_path, f"{seed}.jsonl", records, **options)
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert list(loaded["train"]["id"]) == ["1", "1~2", "1~3"]
    assert list(loaded["train"]["extra1"]) == [None, 1, None]


def test_append_same_input_again_warns(tmp_path):
    clean_batch(tmp_path, "a.jsonl", generate_texts(2, 0))
    report = clean_batch(tmp_path, "b.jsonl", generate_texts(2, 0), append=True)
    assert any("same content as b.jsonl" in warning for warning in report["warnings"])


def test_load_run_single_removed_record_is_one_row(tmp_path):
    clean_batch(tmp_path, "a.jsonl", generate_texts(1, 0) * 2)
    assert tsafta.load_run(tmp_path / "out").removed["reason"].to_pylist() == ["exact_duplicate"]


def test_append_to_sqlite_run_removes_copies(tmp_path):
    source, options = ROOT / "examples/pairs.tsv", {"out": tmp_path / "out", "workers": 1}
    first = tsafta.audit(source, "eng", "hau", format="sqlite", **options)
    report = tsafta.audit(shutil.copy(source, tmp_path / "b.tsv"), append=True, **options)
    assert (report["read"], report["kept"]) == (2 * first["read"], first["kept"])
