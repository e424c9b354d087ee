import os

import pytest
from reading import list_texts, run_read, save_file

from tsafta.errors import UsageError
from tsafta.io.sources.discovery import find_sources


def create_files(directory, *names):
    for name in names:
        save_file(directory, name, '{"text": "a"}')
    return directory


def list_names(inputs, output_directory=None):
    return [source.name for source in find_sources(inputs, output_directory)]


def test_find_sources_directory_sorts_naturally(tmp_path):
    names = ["a/z.csv", "a b.txt", "B.JSONL", "part2.jsonl.gz", "part10.jsonl"]
    assert list_names(create_files(tmp_path, *names)) == names


def test_find_sources_non_data_files_are_skipped_silently(tmp_path):
    create_files(
        tmp_path,
        "a.html",
        "a_files/ad.html",
        ".git/a.json",
        "._a.txt",
        "README.md",
        "LICENSE",
        "~$a.xlsx",
        "Thumbs.db",
        "sources.toml",
        "__MACOSX/a.txt",
        "_SUCCESS",
    )
    (source,) = find_sources(tmp_path)
    assert (source.name, source.warnings) == ("a.html", ())
    assert list_names(tmp_path / "README.md") == ["README.md"]


def test_find_sources_unknown_suffix_warns_or_raises(tmp_path):
    directory = create_files(tmp_path / "in", "a.jsonl", "b.rtf", "dev.ha")
    assert "b.rtf, dev.ha" in run_read(tmp_path, directory)[2]["warnings"][0]
    assert list_names(f"{directory}/*.ha") == ["dev.ha"]
    (directory / "a.jsonl").unlink()
    with pytest.raises(UsageError, match=r"b\.rtf, dev\.ha"):
        find_sources(directory)


def test_find_sources_documentation_like_name_is_included(tmp_path):
    names = ["authors.csv", "license_plates.jsonl", "notice-board.txt", "state.json"]
    assert list_names(create_files(tmp_path, *names)) == names


def test_find_sources_run_directory_returns_kept_files(tmp_path):
    run_read(tmp_path, [{"text": "a"}, {"text": None}])
    kept, removed, _ = run_read(tmp_path / "again", tmp_path / "out")
    assert (list_texts(kept), removed) == (["a"], [])
    assert len(find_sources(tmp_path / "out" / "removed")) == 1
    assert len(find_sources(f"{tmp_path}/out/removed/*.jsonl")) == 1


def test_find_sources_output_directory_is_excluded(tmp_path):
    create_files(tmp_path, "a.jsonl", "out/b.jsonl", "outer/c.jsonl")
    assert list_names(tmp_path, f"{tmp_path}/out") == ["a.jsonl", "outer/c.jsonl"]


def test_find_sources_glob_characters_prefer_existing_path(tmp_path):
    create_files(tmp_path, "a[1].txt", "a1.txt", "[old]/x/b.txt", "[old]/c.txt")
    assert list_names(tmp_path / "a[1].txt") == ["a[1].txt"]
    assert list_names(f"{tmp_path}/a[0-9].txt") == ["a1.txt"]
    assert list_names(f"{tmp_path}/[old]/**/*.txt") == ["c.txt", "x/b.txt"]
    assert list_names(tmp_path.glob("a1*")) == ["a1.txt"]


def test_find_sources_duplicates_and_symlink_cycle_list_once(tmp_path):
    create_files(tmp_path, "a.txt", "b.txt")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert list_names([tmp_path / "b.txt", tmp_path]) == ["b.txt", "a.txt"]


def test_find_sources_non_utf8_name_is_escaped(tmp_path):
    directory = create_files(tmp_path / "in", os.fsdecode(b"caf\xe9.jsonl"))
    assert list_names(directory) == ["caf\\xe9.jsonl"]


@pytest.mark.parametrize("name", ["missing.jsonl", "*.csv", "empty"])
def test_find_sources_no_match_raises(tmp_path, name):
    (tmp_path / "empty").mkdir()
    with pytest.raises(UsageError, match="No input found"):
        find_sources(f"{tmp_path}/{name}")
