"""`--overwrite` removes only the unchanged files of the previous run."""

import json
import os
import shutil
import stat
import zlib
from datetime import datetime

import pytest
from support import HAUSA, ROOT, clean_records, read_jsonl, write_jsonl

import tsafta
from tsafta.errors import UsageError
from tsafta.pipeline import manifest, replacement
from tsafta.runtime.storage import Storage

SMALL_SHARDS = "run.shard_bytes=200"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def list_user_files(output_directory, report):
    return read_files(output_directory).keys() - {"report.json", *report["files"]}


def edit_preserving_size(path):
    content = path.read_bytes().swapcase()
    path.write_bytes(content)
    return content


def interrupt_replacement(tmp_path, records, file_count, **options):
    """Stop a run after it has replaced `file_count` files."""

    def replace_some_files(*arguments):
        replacement.replace_files(*arguments[:-1], arguments[-1][:file_count])
        raise ConnectionResetError

    with pytest.MonkeyPatch.context() as patch, pytest.raises(ConnectionResetError):
        patch.setattr("tsafta.pipeline.run_directory.replace_files", replace_some_files)
        clean_records(tmp_path, records, **options)


@pytest.fixture
def legacy_run(tmp_path):
    """A run without a manifest, with the modification times that it had when it was written."""
    directory = shutil.copytree(ROOT / "tests/stored/run-1", tmp_path / "out")
    started = json.loads((directory / "report.json").read_bytes())["started"]
    for path in directory.rglob("*"):
        os.utime(path, (datetime.fromisoformat(started).timestamp() + 1,) * 2)
    return directory


@pytest.mark.parametrize("output_format", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("settings", [[], ["output.compression=gzip"], ["output.compression=zstd"]])
def test_manifest_any_format_holds_checksum_of_every_file(tmp_path, output_format, settings):
    clean_records(tmp_path, [*HAUSA, "Sannu"], format=output_format, set=settings)
    signatures = manifest.read_signatures(Storage.from_url(str(tmp_path / "out")))
    assert {name: (entry.size, entry.checksum) for name, entry in signatures.items()} == {
        name: (len(content), zlib.crc32(content))
        for name, content in read_files(tmp_path / "out").items()
    }


def test_overwrite_unchanged_run_reads_each_part_only_for_its_check(tmp_path, monkeypatch):
    clean_records(tmp_path, HAUSA)
    filesystem_class, paths = type(Storage.from_url(".").filesystem), []
    open_file = filesystem_class._open

    def record_open(filesystem, path, *arguments, **options):
        paths.append(path)
        return open_file(filesystem, path, *arguments, **options)

    monkeypatch.setattr(filesystem_class, "_open", record_open)
    _, _, report = clean_records(tmp_path, HAUSA)
    part_paths = [path for path in paths if "/kept/" in path and "staged-checksums" not in path]
    assert part_paths == [(tmp_path / "out/.tsafta/staged/kept/part-00000.jsonl").as_posix()]
    assert not list_user_files(tmp_path / "out", report)


def test_overwrite_user_file_named_like_part_is_kept_and_named(tmp_path, caplog):
    clean_records(tmp_path, HAUSA)
    names = {"kept/part-00000.fixed.jsonl", "kept/part-00099.jsonl", "sample.jsonl"}
    for name in names:
        write_jsonl(tmp_path / "out" / name, ["mine"])
    _, _, report = clean_records(tmp_path, HAUSA[:1])
    assert list_user_files(tmp_path / "out", report) == names
    assert "kept/part-00000.fixed.jsonl, kept/part-00099.jsonl" in caplog.text


@pytest.mark.parametrize("name", ["README.md", "kept/part-00000.jsonl", "kept/part-00001.jsonl"])
def test_overwrite_edited_file_is_backed_up(tmp_path, caplog, name):
    clean_records(tmp_path, HAUSA, set=SMALL_SHARDS)
    content = edit_preserving_size(tmp_path / "out" / name)
    kept, _, report = clean_records(tmp_path, HAUSA[:1])
    assert len(kept) == 1
    assert list_user_files(tmp_path / "out", report) == {f"backup-1/{name}"}
    assert (tmp_path / "out/backup-1" / name).read_bytes() == content
    assert f"backup-1: {name}" in caplog.text


def test_overwrite_repeated_edits_get_separate_backups(tmp_path):
    for text in ("first", "second", "third"):
        clean_records(tmp_path, HAUSA)
        (tmp_path / "out/README.md").write_text(text)
    assert (tmp_path / "out/backup-1/README.md").read_text() == "first"
    assert (tmp_path / "out/backup-2/README.md").read_text() == "second"


def test_overwrite_user_file_with_name_of_new_output_is_backed_up(tmp_path):
    clean_records(tmp_path, HAUSA)
    (tmp_path / "out/sample.jsonl").write_text("mine")
    report = tsafta.mine(tmp_path / "in.jsonl", "ary", out=tmp_path / "out", overwrite=True)
    assert "sample.jsonl" in report["files"]
    assert read_files(tmp_path / "out/backup-1") == {"sample.jsonl": b"mine"}


def test_overwrite_copied_run_backs_up_only_edited_file(tmp_path):
    clean_records(tmp_path / "original", HAUSA, set=SMALL_SHARDS)
    edit_preserving_size(tmp_path / "original/out/README.md")
    shutil.copytree(tmp_path / "original/out", tmp_path / "out", copy_function=shutil.copy)
    _, _, report = clean_records(tmp_path, HAUSA[:1])
    assert list_user_files(tmp_path / "out", report) == {"backup-1/README.md"}


def test_overwrite_legacy_run_backs_up_only_edited_file(tmp_path, legacy_run):
    content = edit_preserving_size(legacy_run / "README.md")
    write_jsonl(legacy_run / "kept/part-00000.fixed.jsonl", ["mine"])
    _, removed, report = clean_records(tmp_path, HAUSA)
    assert not removed
    expected = {"backup-1/README.md", "kept/part-00000.fixed.jsonl"}
    assert list_user_files(legacy_run, report) == expected
    assert (legacy_run / "backup-1/README.md").read_bytes() == content


def test_overwrite_copied_legacy_run_backs_up_all_but_score_cache(tmp_path, legacy_run):
    late_time = (legacy_run / "report.json").stat().st_mtime + 3600
    for path in legacy_run.rglob("*"):
        os.utime(path, (late_time, late_time))
    files = read_files(legacy_run)
    clean_records(tmp_path, HAUSA)
    expected = {name: content for name, content in files.items() if name[0] != "."}
    assert read_files(legacy_run / "backup-1") == expected


@pytest.mark.parametrize("file_count", [0, 9, 1000])
@pytest.mark.parametrize("is_resumed", [True, False])
def test_overwrite_interrupted_replacement_keeps_edit_and_no_stale_part(
    tmp_path, file_count, is_resumed
):
    clean_records(tmp_path, HAUSA, set=SMALL_SHARDS)
    content = edit_preserving_size(tmp_path / "out/README.md")
    interrupt_replacement(tmp_path, HAUSA[:4], file_count, set=SMALL_SHARDS)
    options = {"set": SMALL_SHARDS} if is_resumed else {"limit": 1, "overwrite": True}
    report = tsafta.clean(tmp_path / "in.jsonl", "hau", out=tmp_path / "out", workers=1, **options)
    assert len(read_jsonl(tmp_path / "out/kept")) == (4 if is_resumed else 1)
    assert list_user_files(tmp_path / "out", report) == {"backup-1/README.md"}
    assert (tmp_path / "out/backup-1/README.md").read_bytes() == content


@pytest.mark.parametrize(
    ("name", "content"), [("a.jsonl", b""), ("a.txt", b"\n"), ("a.parquet", b""), ("a.json", b"[]")]
)
def test_overwrite_input_without_records_leaves_previous_run(tmp_path, name, content):
    clean_records(tmp_path, HAUSA)
    expected = read_files(tmp_path / "out")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UsageError):
        tsafta.clean(tmp_path / name, "hau", out=tmp_path / "out", overwrite=True)
    assert read_files(tmp_path / "out") == expected


@posix_only
@pytest.mark.parametrize("name", ["kept", "removed", ".measurements", ".tsafta"])
def test_overwrite_symlinked_directory_is_refused(tmp_path, name):
    clean_records(tmp_path, HAUSA)
    source = write_jsonl(tmp_path / "data/part-00000.jsonl", HAUSA)
    expected = read_files(tmp_path / "data")
    shutil.rmtree(tmp_path / "out" / name, ignore_errors=True)
    (tmp_path / "out" / name).symlink_to(tmp_path / "data")
    with pytest.raises(UsageError, match="symbolic link"):
        tsafta.clean(source, "hau", out=tmp_path / "out", overwrite=True)
    assert read_files(tmp_path / "data") == expected


@posix_only
def test_overwrite_symlinked_file_keeps_its_target(tmp_path):
    clean_records(tmp_path, HAUSA)
    (tmp_path / "notes.md").write_text("mine")
    (tmp_path / "out/README.md").unlink()
    (tmp_path / "out/README.md").symlink_to(tmp_path / "notes.md")
    clean_records(tmp_path, HAUSA)
    assert (tmp_path / "notes.md").read_text() == "mine"


@posix_only
@pytest.mark.parametrize("umask", [0o022, 0o002, 0o077])
def test_work_directory_any_umask_is_private_and_output_follows_umask(tmp_path, request, umask):
    previous_umask = os.umask(umask)
    request.addfinalizer(lambda: os.umask(previous_umask))
    interrupt_replacement(tmp_path, HAUSA, 0)
    assert stat.S_IMODE((tmp_path / "out/.tsafta").stat().st_mode) == 0o700
    tsafta.clean(tmp_path / "in.jsonl", "hau", out=tmp_path / "out", workers=1)
    for path in [tmp_path / "out", *(tmp_path / "out").rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("hf://datasets/owner/name", "tsafta publish"),
        ("simplecache::hf://datasets/owner/name", "tsafta publish"),
        ("http://127.0.0.1/corpus", "read-only"),
    ],
)
def test_output_unsuitable_protocol_is_refused_before_any_request(
    tmp_path, monkeypatch, url, message
):
    monkeypatch.setattr(Storage, "from_url", lambda url: pytest.fail(f"opened {url}"))
    with pytest.raises(UsageError, match=message):
        tsafta.clean(write_jsonl(tmp_path / "in.jsonl", HAUSA), "hau", out=url)
