import json
import random
from itertools import combinations

import pytest
from support import WORDS, generate_prose, read_jsonl, run_command, write_jsonl

import tsafta

SPLITS = ("train", "dev", "test")
THIRDS = {"dev": 0.33, "test": 0.33}


def assign_splits(directory, records, name="out", **options):
    """Return the split of each record, in the order of `records`."""
    source = write_jsonl(
        directory / f"{name}.jsonl", [{"n": n, **record} for n, record in enumerate(records)]
    )
    tsafta.split(source, out=directory / name, **{"workers": 1, **options})
    assignments = [
        (record["n"], split_name)
        for split_name in SPLITS
        for record in read_jsonl(directory / name / split_name)
    ]
    assert sorted(n for n, _ in assignments) == list(range(len(records)))
    return [split_name for _, split_name in sorted(assignments)]


def build_documents(texts):
    return [{"text": text} for text in texts]


def get_shingles(text):
    words = text.lower().rstrip(".").split()
    return {tuple(words[index : index + 5]) for index in range(len(words) - 4)}


def replace_words(rng, text, changes):
    words = text.split()
    for index in rng.sample(range(len(words) - 1), changes):
        words[index] = rng.choice(WORDS)
    return " ".join(words)


def find_separated_duplicates(texts, splits):
    sets = list(map(get_shingles, texts))
    pairs = combinations(range(len(texts)), 2)
    near = [(a, b) for a, b in pairs if 2 * len(sets[a] & sets[b]) >= len(sets[a] | sets[b]) > 0]
    assert len(near) > 100
    return [(a, b) for a, b in near if splits[a] != splits[b]]


def test_split_near_duplicate_chains_get_one_split_in_any_sharding(tmp_path):
    rng, texts = random.Random(0), []
    for _ in range(150):
        texts.append(generate_prose(rng, rng.choice([12, 34, 64])))
        for _ in range(rng.randrange(6)):
            texts.append(replace_words(rng, texts[-1], len(texts[-1].split()) // 15 or 1))
    rng.shuffle(texts)
    splits = assign_splits(tmp_path, build_documents(texts), **THIRDS)
    assert find_separated_duplicates(texts, splits) == []
    assert all(0.2 < splits.count(split_name) / len(splits) < 0.47 for split_name in SPLITS)
    small_shards = {"set": {"run.shard_bytes": 5000}, "workers": 2}
    assert (
        assign_splits(tmp_path, build_documents(texts), "sharded", **THIRDS, **small_shards)
        == splits
    )


@pytest.mark.parametrize("max_size", [100, 4096])
def test_split_template_pages_group_only_if_similar(tmp_path, monkeypatch, max_size):
    monkeypatch.setattr("tsafta.dedup.similarity_graph.MAX_BUCKET_SIZE", max_size)
    rng = random.Random(1)
    footer = generate_prose(rng, 60)
    texts = [f"{generate_prose(rng, 20 if n % 30 == 0 else 75)[:-1]} {footer}" for n in range(900)]
    splits = assign_splits(tmp_path, build_documents(texts), **THIRDS)
    assert find_separated_duplicates(texts, splits) == []
    assert all(0.25 < splits.count(split_name) / len(splits) < 0.42 for split_name in SPLITS)


def test_split_oversized_group_is_assigned_to_train(tmp_path):
    rng = random.Random(2)
    page = generate_prose(rng, 80)
    texts = [replace_words(rng, page, 2) for _ in range(1500)] + [
        generate_prose(rng, 20) for _ in range(300)
    ]
    splits = assign_splits(tmp_path, build_documents(texts), dev=0.49, test=0.49)
    assert set(splits[:1500]) == {"train"} and splits.count("train") < 1530


def test_split_assignment_depends_only_on_text_and_seed(tmp_path):
    rng = random.Random(3)
    texts = [generate_prose(rng, 30) for _ in range(2000)]
    texts += [f"{text} Na gode." for text in texts[:200]]
    splits = assign_splits(tmp_path, build_documents(texts))
    assert all(
        0.03 < splits.count(split_name) / len(splits) < 0.07 for split_name in ("dev", "test")
    )
    grown = [generate_prose(rng, 30) for _ in range(100)] + texts[::-1]
    assert assign_splits(tmp_path, build_documents(grown), "grown")[100:] == splits[::-1]
    assert assign_splits(tmp_path, build_documents(texts), "seeded", seed=1) != splits
    wider = assign_splits(tmp_path, build_documents(texts), "wider", dev=0.2)
    assert [split_name == "test" for split_name in wider] == [
        split_name == "test" for split_name in splits
    ]


def test_split_short_text_variants_get_one_split(tmp_path):
    texts = [form for n in range(30) for form in (f"Na gode {n}", f"NA  GODE, {n}!")]
    texts += [form for n in range(30) for form in (f"أهلا بك {n}", f"اهلا بك {n}")]
    texts += [form for n in range(30) for form in (f"ฝนตกหนักมาก{n}", f"ฝนตก หนักมาก {n}")]
    splits = assign_splits(tmp_path, build_documents(texts), **THIRDS)
    assert splits[::2] == splits[1::2] and set(splits) == set(SPLITS)


@pytest.mark.parametrize(
    "build_pair",
    [
        lambda source, target: {"source": source, "target": target},
        lambda source, target: {"translation": {"en": source, "ha": target}},
        lambda source, target: {"english": source, "hausa": target},
    ],
)
def test_split_pairs_with_common_side_get_one_split(tmp_path, build_pair):
    rng, pairs = random.Random(4), []
    for _ in range(40):
        a, b, c, d, e = (generate_prose(rng, 20) for _ in range(5))
        pairs += [
            build_pair(a, b),
            build_pair(a, c),
            build_pair(d, f"{c} Ke nan."),
            build_pair(e, d),
        ]
    splits = assign_splits(tmp_path, pairs, **THIRDS)
    assert splits[::4] == splits[1::4] == splits[2::4] == splits[3::4] and set(splits) == set(
        SPLITS
    )
    written = [
        record for split_name in SPLITS for record in read_jsonl(tmp_path / "out" / split_name)
    ]
    assert all(record == {"n": record["n"], **pairs[record["n"]]} for record in written)


def test_split_records_are_written_unchanged(tmp_path):
    lines = [
        '{"id":12345678901234567890123,"text":"<p>Kira 0803 555 1234</p>","score":1.50}',
        '{"text":"Sannu  da zuwa","meta":{"a":[1,null]}}',
        '{"id":null,"text":""}',
    ]
    (tmp_path / "in.jsonl").write_text("\n".join([*lines, '{"title":"Babu"}', '{"text":"cut']))
    process = run_command("split", tmp_path / "in.jsonl", "--out", tmp_path / "out")
    assert process.returncode == 0 and "are in removed/" in process.stderr
    paths = [path for split_name in SPLITS for path in (tmp_path / "out" / split_name).iterdir()]
    assert sorted(line for path in paths for line in path.read_text().splitlines()) == sorted(lines)
    reasons = [record["reason"] for record in read_jsonl(tmp_path / "out/removed")]
    assert reasons == ["missing_text", "unreadable"]
    assert json.loads((tmp_path / "out/report.json").read_text())["read"] == 5


def test_split_parallel_line_files_stay_aligned(tmp_path):
    files = [tmp_path / "news.en", tmp_path / "news.ha"]
    for path in files:
        path.write_text("".join(f"{path.suffix} line {n}.\n" for n in range(50)))
    with pytest.raises(tsafta.UsageError, match="--source-lang"):
        tsafta.split(files, out=tmp_path / "out")
    tsafta.split(files, out=tmp_path / "out", source_lang="en", target_lang="ha", workers=1)
    pairs = [
        record for split_name in SPLITS for record in read_jsonl(tmp_path / "out" / split_name)
    ]
    assert len(pairs) == 50 and all(
        record["source"][3:] == record["target"][3:] for record in pairs
    )


def test_split_invalid_arguments_raise_and_keep_output(tmp_path):
    records, out = build_documents(["Sannu da zuwa", "Ina kwana"]), tmp_path / "out"
    for fractions in ({"dev": 5}, {"dev": 0.5, "test": 0.5}):
        with pytest.raises(tsafta.UsageError, match="dev"):
            tsafta.split(records, out=out, **fractions)
    tsafta.split(records, out=out, dev=0, test=0)
    with pytest.raises(tsafta.UsageError, match="--overwrite"):
        tsafta.split(records, out=out)
    with pytest.raises(tsafta.UsageError, match=r"(?i)input"):
        tsafta.split(out / "train", out=out, overwrite=True)
    with pytest.raises(tsafta.UsageError, match="no readable record"):
        tsafta.split([], out=out, overwrite=True)
    assert read_jsonl(out / "train") == records
    assert tsafta.split([], out=tmp_path / "empty")["read"] == 0


def split_run(run_directory, **options):
    """Return the output directory of each id, and the report."""
    out = run_directory.parent / "splits"
    report = tsafta.split(run_directory, out=out, workers=1, overwrite=True, **THIRDS, **options)
    directories = (*SPLITS, "removed")
    return {r["id"]: name for name in directories for r in read_jsonl(out / name)}, report


def add_batch(directory, name, records):
    source, out = write_jsonl(directory / f"{name}.jsonl", records), directory / "run"
    tsafta.clean(source, "hau", out=out, only="privacy", workers=1, append=out.exists())
    return out


def test_split_after_append_moves_no_record_and_sets_links_aside(tmp_path):
    rng = random.Random(0)
    template = generate_prose(rng, 40)  # an oversized bucket
    texts = [generate_prose(rng, 60) for _ in range(60)]
    texts += [f"{template} {generate_prose(rng, rng.randint(18, 40))}" for _ in range(150)]
    run = add_batch(tmp_path, "a", [{"id": f"a{n}", "text": t} for n, t in enumerate(texts)])
    first, report = split_run(run)
    assert report["split"]["masked"] and not any("unmasked" in w for w in report["warnings"])
    train, test = (next(t for n, t in enumerate(texts) if first[f"a{n}"] == s) for s in SPLITS[::2])
    new_texts = {"link": f"{train} {test}", "like_test": replace_words(rng, test, 1)}
    new_texts |= {f"b{n}": f"{template} {generate_prose(rng, 15)}" for n in range(80)}
    new_texts |= {f"copy{n}": replace_words(rng, texts[n], 1) for n in range(60)}
    new_texts |= {f"free{n}": generate_prose(rng, 30) for n in range(30)}
    add_batch(tmp_path, "b", [{"id": key, "text": text} for key, text in new_texts.items()])
    second, report = split_run(run)
    assert second.items() >= first.items()
    assert (second["link"], second["like_test"]) == ("removed", "test")
    assert all(second[f"copy{n}"] == first[f"a{n}"] for n in range(60))
    assert {second[f"free{n}"] for n in range(30)} == set(SPLITS)
    assert list(report["reasons"]) == ["links_splits"]
    add_batch(tmp_path, "c", [{"id": "c", "text": new_texts["free0"]}])
    third, _ = split_run(run, set={"run.shard_bytes": 20_000})
    assert third == second | {"c": second["free0"]}


def test_split_group_by_site_after_append_keeps_sites_together(tmp_path):
    rng = random.Random(1)

    def build_page(name, site, text=None):
        url = f"https://{rng.choice(['www', 'm'])}.site{site}.com/{name}"
        return {"id": name, "url": url, "text": text or generate_prose(rng, 30)}

    pages = [build_page(f"a{n}", n % 20) for n in range(80)]
    first, _ = split_run(run := add_batch(tmp_path, "a", pages), group_by="site")
    assert all(first[f"a{n}"] == first[f"a{n % 20}"] for n in range(80))
    train, test = (next(n for n in range(20) if first[f"a{n}"] == name) for name in SPLITS[::2])
    link = build_page("link", train, pages[test]["text"])
    add_batch(tmp_path, "b", [link, *(build_page(f"b{n}", n) for n in range(20))])
    second, _ = split_run(run, group_by="site")
    assert second == first | {"link": "removed"} | {f"b{n}": first[f"a{n}"] for n in range(20)}


def test_split_group_by_field_links_equal_values_only(tmp_path):
    rng = random.Random(2)
    records = [{"text": generate_prose(rng, 20), "book": n % 20} for n in range(60)]
    records += [{"text": generate_prose(rng, 20), "book": None} for _ in range(30)]
    splits = assign_splits(tmp_path, records, group_by="book", **THIRDS)
    assert splits[:60] == splits[:20] * 3
    assert set(splits[:20]) == set(splits[60:]) == set(SPLITS)
    with pytest.raises(tsafta.UsageError, match="--group-by bok: no record"):
        assign_splits(tmp_path, records, "misspelled", group_by="bok")


def test_split_group_by_file_uses_inputs_of_run(tmp_path):
    rng = random.Random(3)
    for index in range(12):
        write_jsonl(tmp_path / f"in/{index}.jsonl", [generate_prose(rng, 20) for _ in range(3)])
    tsafta.clean(tmp_path / "in", "hau", out=tmp_path / "run", only="noise", workers=1)
    splits, report = split_run(tmp_path / "run", group_by="file")
    assert len({(key.partition(":")[0], name) for key, name in splits.items()}) == 12
    assert len(set(splits.values())) > 1
    assert any("unmasked" in warning for warning in report["warnings"])


@pytest.mark.parametrize("format", ["jsonl", "parquet", "csv"])
def test_split_mixed_sources_load_with_datasets(tmp_path, format):
    datasets = pytest.importorskip("datasets")
    rng = random.Random(4)
    for index, fields in enumerate([{"year": 2020}, {"tags": ["a"]}, {"year": 2.5, "rare": "x"}]):
        records = [{"text": generate_prose(rng, 20), **fields} for _ in range(1 if index else 20)]
        write_jsonl(tmp_path / f"in/{index}.jsonl", records)
    out = tmp_path / "out"
    counts = tsafta.split(tmp_path / "in", out=out, format=format, dev=0, test=0.4, workers=1)
    loaded = datasets.load_dataset(str(out), cache_dir=str(tmp_path / "cache"))
    assert loaded.num_rows == {name: counts["split"][name] for name in ("train", "test")}
    assert loaded["test"].column_names == loaded["train"].column_names
    assert set(loaded["test"].column_names) == {"text", "year", "tags", "rare"}
    assert "440 words" in (out / "README.md").read_text("utf-8")
