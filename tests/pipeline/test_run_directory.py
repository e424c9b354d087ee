import pytest
from filelock import FileLock
from support import HAUSA, clean_records, read_jsonl, write_jsonl

import tsafta
from tsafta.errors import UsageError


def read_files(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file()
    }


def test_finished_run_without_overwrite_is_not_replaced(tmp_path):
    clean_records(tmp_path, HAUSA, set="run.shard_bytes=200")
    (tmp_path / "out/kept/notes.txt").write_text("mine")
    expected = read_files(tmp_path / "out")
    with pytest.raises(UsageError, match="--overwrite"):
        clean_records(tmp_path, HAUSA[:1], overwrite=False)
    assert read_files(tmp_path / "out") == expected

    kept, _, report = clean_records(tmp_path, HAUSA[:1])
    assert len(kept) == 1
    assert read_files(tmp_path / "out").keys() == {
        "report.json",
        "kept/notes.txt",
        *report["files"],
    }


def test_overwrite_failed_run_keeps_previous_output(tmp_path):
    clean_records(tmp_path, HAUSA)
    expected = read_files(tmp_path / "out")
    with pytest.raises(UsageError, match="--text-field"):
        clean_records(tmp_path, [{"one": HAUSA[0], "other": HAUSA[1]}])
    assert read_files(tmp_path / "out") == expected


@pytest.mark.parametrize(
    ("name", "overwrite"),
    [("thesis.txt", False), ("README.md", True), ("kept/part-00000.jsonl", True)],
)
def test_output_directory_with_user_files_is_refused(tmp_path, name, overwrite):
    write_jsonl(tmp_path / "out" / name, ["mine"])
    with pytest.raises(UsageError, match="not a run of tsafta"):
        clean_records(tmp_path, HAUSA, overwrite=overwrite)
    assert list(read_files(tmp_path / "out")) == [name]


def test_overwrite_input_inside_output_is_refused(tmp_path):
    clean_records(tmp_path, HAUSA)
    with pytest.raises(UsageError):
        tsafta.clean(tmp_path / "out/kept", "hau", out=tmp_path / "out", overwrite=True)
    assert len(read_jsonl(tmp_path / "out/kept")) == len(HAUSA)


def test_output_inside_input_directory_is_not_read_as_input(tmp_path):
    write_jsonl(tmp_path / "in.jsonl", HAUSA)
    for _ in range(2):
        assert tsafta.clean(tmp_path, "hau", out=tmp_path / "out", overwrite=True)["read"] == len(
            HAUSA
        )


def test_output_directory_locked_by_another_run_is_refused(tmp_path):
    with FileLock(tmp_path / "out/.tsafta/lock"):
        with pytest.raises(UsageError, match="Another run"):
            clean_records(tmp_path, HAUSA)
        assert (tmp_path / "out/.tsafta/lock").exists()
