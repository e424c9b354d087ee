import pytest
from support import HAUSA, build_batch, clean_records, read_jsonl, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.provenance.accounting import LicenceAccounting

MANIFEST = """
[[source]]
name = "other"

[[source]]
files = "./WIKI*.jsonl"
name = "wiki"
url = "https://wiki.example.org"
Licence = "CC BY-SA 4.0"
collected_at = 2026-02-14
version = 20260201

[[source]]
files = ["data/news"]
name = "news"
license = "cc-by-nc-4.0"
"""


def clean_with_manifest(directory, manifest=MANIFEST, inputs="data", encoding="utf-8", **settings):
    write_jsonl(directory / "data/news/a.jsonl", [HAUSA[0], {"text": HAUSA[1], "licence": "CC0"}])
    write_jsonl(directory / "data/posts.jsonl", [HAUSA[2]])
    write_jsonl(
        directory / "data/wiki-1.jsonl", [HAUSA[3], {"text": HAUSA[4], "source_name": "own"}]
    )
    (directory / "sources.toml").write_text(manifest, encoding)
    options = {
        "sources": directory / "sources.toml",
        "set": {"sources": settings},
        "only": "sources",
    }
    report = tsafta.clean(directory / inputs, "hau", out=directory / "out", workers=1, **options)
    return read_jsonl(directory / "out/kept"), read_jsonl(directory / "out/removed"), report


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sources_manifest_fills_only_missing_fields(tmp_path, encoding):
    kept, _, _ = clean_with_manifest(tmp_path, encoding=encoding)
    assert [record["source_name"] for record in kept] == ["news", "news", "other", "wiki", "own"]
    assert [record.get("license") for record in kept[:4]] == [
        "cc-by-nc-4.0",
        None,
        None,
        "CC BY-SA 4.0",
    ]
    assert (kept[3]["collected_at"], kept[3]["source_url"]) == (
        "2026-02-14",
        "https://wiki.example.org",
    )
    assert not any(name.startswith("input_") for record in kept for name in record)


def test_sources_report_states_rights_by_source_and_corpus(tmp_path):
    report = clean_with_manifest(tmp_path)[2]
    other, wiki, news = report["sources"]["by_source"]
    assert [source["train"] for source in (other, wiki, news)] == [
        "unknown",
        "yes",
        "non-commercial only",
    ]
    assert (wiki["version"], wiki["kept"], news["licences"]) == (
        "20260201",
        2,
        {"CC-BY-NC-4.0": 1, "CC0": 1},
    )
    corpus = report["sources"]["corpus"]
    assert (corpus["redistribute"], corpus["commercial"]) == ("unknown", "no")
    assert corpus["cannot_combine"] == [["CC-BY-SA-4.0", "CC-BY-NC-4.0"]]
    assert "not legal advice" in report["sources"]["notes"][-1]


def test_sources_commercial_removes_restricted_records(tmp_path):
    kept, removed, report = clean_with_manifest(tmp_path, commercial=True)
    assert [record["text"] for record in kept] == [HAUSA[1], HAUSA[3], HAUSA[4]]
    assert [(record["reason"], record["findings"][0]["detail"]) for record in removed] == [
        ("licence", "CC-BY-NC-4.0 does not allow commercial use"),
        ("licence", "the licence is unknown"),
    ]
    assert report["sources"]["corpus"]["commercial"] == "yes"


def test_sources_without_manifest_uses_record_licences(tmp_path):
    licences = ["CC BY-NC 4.0", "CC BY-ND 4.0", ["MIT", "CC0"], ["MIT", "?"], "", None, 5, "ODC-By"]
    records = [
        {"id": index, "text": HAUSA[index], "License": licence}
        for index, licence in enumerate(licences)
    ]
    kept, _, _ = clean_records(tmp_path, records, only="sources", set="sources.redistribute=true")
    assert [record["id"] for record in kept] == [0, 2]


def test_sources_without_manifest_adds_no_field(tmp_path):
    kept, _, report = clean_records(tmp_path, HAUSA[:1], only="sources")
    assert list(kept[0]) == ["id", "text", "edits", "flags"]
    assert (report["sources"]["corpus"]["train"], report["warnings"]) == ("unknown", [])


def test_accounting_fineweb_pages_have_unknown_rights():
    batch = build_batch(HAUSA[:1])
    batch.file_names = ["fineweb2:hau_Latn/000_00000.parquet"]
    accounting = LicenceAccounting(batch.file_names)
    report = accounting.build_section(accounting.count_records(batch))
    assert (report["by_source"][0]["name"], report["corpus"]["redistribute"]) == (
        "FineWeb-2",
        "unknown",
    )
    assert "ODC-By-1.0 is the licence of a collection" in report["notes"][0]


def test_manifest_pattern_with_directory_matches_single_input(tmp_path):
    kept, _, report = clean_with_manifest(tmp_path, inputs="data/news/a.jsonl")
    assert kept[0]["source_name"] == "news"
    assert report["warnings"] == ["No input matches the manifest's files = WIKI*.jsonl."]


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        ("free/train.jsonl", ["free"]),
        ("paid/train.jsonl", ["other"]),
        ("wiki [old]/train.jsonl", ["old"]),
        ("wikis/train.jsonl", ["other"]),
        ("**/train.jsonl", ["free", "other", "top", "old", "other"]),
    ],
)
def test_manifest_same_file_name_matches_by_directory(tmp_path, inputs, names):
    for directory in ("free", "paid", ".", "wiki [old]", "wikis"):
        write_jsonl(tmp_path / directory / "train.jsonl", HAUSA[:1])
    patterns = {"free": "free/*.jsonl", "top": "train.jsonl", "old": "wiki [old]", "wiki": "wiki*.jsonl", "above": "../*.jsonl", "other": "*"}  # fmt: skip
    if "*" not in inputs:
        del patterns["top"]  # a single input is named train.jsonl
    manifest = "".join(
        f'[[source]]\nname = "{name}"\nfiles = "{pattern}"\n' for name, pattern in patterns.items()
    )
    assert [
        record["source_name"] for record in clean_with_manifest(tmp_path, manifest, inputs)[0]
    ] == names


def test_manifest_unknown_licence_and_unlisted_inputs_warn(tmp_path):
    report = clean_with_manifest(tmp_path, '[source]\nfiles = "posts.jsonl"\nlicense = "free"')[2]
    assert report["warnings"] == [
        "The licence 'free' of posts.jsonl counts as unknown.",
        "The manifest leaves out 2 of the inputs, such as news/a.jsonl.",
    ]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('[[source]]\nlicnse = "MIT"', "Did you mean license"),
        ('[[sources]]\nname = "a"', r"with \[\[source\]\]"),
        ("", "is empty"),
        ("[[source]]\nname = wiki", "not TOML"),
        ("[[source]]\nlicense = true", "text in quotes"),
        ('[[source]]\nfiles = "nothing*"', "news/a.jsonl"),
        ('[[source]]\nname = "a"\n[[source]]\nname = "b"', "both 'a' and 'b'"),
    ],
)
def test_manifest_invalid_content_raises_usage_error(tmp_path, manifest, message):
    with pytest.raises(UsageError, match=message):
        clean_with_manifest(tmp_path, manifest)
    assert not (tmp_path / "out").exists()


def test_exclude_domains_any_list_format_removes_subdomains(tmp_path):
    domain_list = "Domain\r\n# opted out\r\nWWW.A.example\r\n\r\nhttps://b.example:80/page?x\r\n*.c.example. # all\r\nข่าว.example;by letter\r\n.test\r\n"
    (tmp_path / "list.txt").write_text(domain_list, "utf-8-sig")
    excluded_urls = ["http://a.example", "HTTPS://x.y.A.EXAMPLE./1", "b.example/2", "//u:p@c.example:8/", "https://xn--22c8e6a1f.example/", "http://ข่าว.example", "http://x.test"]  # fmt: skip
    kept_urls = ["http://aa.example", "http://a.example.org", "http://d.example/a.example", "http://a.example@d.example/", None, 5]  # fmt: skip
    records = [{"text": HAUSA[0], "URL": url} for url in excluded_urls + kept_urls]
    records += [
        {"text": HAUSA[0], "metadata": {"url": excluded_urls[0]}},
        {"text": HAUSA[0], "domain": "a.example"},
    ]
    settings = {"sources.exclude_domains": tmp_path / "list.txt"}
    kept, _, report = clean_records(tmp_path, records, only="sources", set=settings)
    assert [record["URL"] for record in kept] == kept_urls
    assert report["reasons"] == {"excluded_domain": len(excluded_urls) + 2}


def test_exclude_domains_unusable_list_warns_or_raises(tmp_path):
    settings = {"sources.exclude_domains": tmp_path / "list.txt"}
    (tmp_path / "list.txt").write_text("a.example\n")
    assert (
        "no record has"
        in clean_records(tmp_path, HAUSA, only="sources", set=settings)[2]["warnings"][0]
    )
    (tmp_path / "list.txt").write_text("a.example\nthe news site\n")
    with pytest.raises(UsageError, match="Line 2"):
        clean_records(tmp_path, HAUSA, set=settings)


def test_require_empty_field_removes_record(tmp_path):
    values = [0, False, "a", None, " ", []]
    records = [
        {"id": index, "text": HAUSA[index], "meta": {"year": value}}
        for index, value in enumerate(values)
    ]
    kept, _, _ = clean_records(
        tmp_path, records, only="sources", set="sources.require=text,meta.year"
    )
    assert [record["id"] for record in kept] == [0, 1, 2]
