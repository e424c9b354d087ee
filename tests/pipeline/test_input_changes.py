"""An input that is modified during a run fails the run."""

import gzip
import os

import pytest
from reading import list_texts, run_read, save_file

from tsafta.errors import UsageError
from tsafta.io.sources.discovery import find_sources
from tsafta.io.sources.source import InputChangedError, Source
from tsafta.pipeline import checksums, pass_runner, shards
from tsafta.pipeline.batch_reader import read_batches
from tsafta.pipeline.checksums import Checksums

CONTENT = b"".join(b'{"text": "old %03d"}\n' % index for index in range(100))
SHARD_BYTES = 500
MODIFICATIONS = {
    "truncate": lambda content: content[: len(content) // 2],
    "append": lambda content: content * 2,
    "rewrite": lambda content: content.replace(b"old", b"new"),
}


def modify_file(path, modification):
    """Set the mtime explicitly, because the clock may not advance between two writes."""
    mtime_ns = path.stat().st_mtime_ns + 10**9
    path.write_bytes(MODIFICATIONS[modification](path.read_bytes()))
    os.utime(path, ns=(mtime_ns, mtime_ns))


def call_before(monkeypatch, module, function_name, call_index, action):
    """Run `action` once, before call number `call_index` of a function."""
    function, calls = getattr(module, function_name), []

    def call_function(*arguments):
        calls.append(arguments)
        if len(calls) == call_index + 1:
            action()
        return function(*arguments)

    monkeypatch.setattr(module, function_name, call_function)


@pytest.mark.parametrize("modification", MODIFICATIONS)
@pytest.mark.parametrize(("shard_bytes", "shard_index"), [(SHARD_BYTES, 2), (1 << 20, 0)])
def test_run_input_modified_before_shard_fails(
    tmp_path, monkeypatch, modification, shard_bytes, shard_index
):
    path = save_file(tmp_path, "in.jsonl", CONTENT)
    call_before(
        monkeypatch, pass_runner, "read_shard", shard_index, lambda: modify_file(path, modification)
    )
    with pytest.raises(InputChangedError, match=r"in\.jsonl changed while it was being read"):
        run_read(tmp_path, path, shard_bytes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("limit", [None, 1])
def test_run_input_truncated_while_spooled_fails(tmp_path, monkeypatch, limit):
    path = save_file(tmp_path, "in.jsonl.gz", gzip.compress(CONTENT))
    call_before(monkeypatch, shards, "_store_chunk", 0, lambda: modify_file(path, "truncate"))
    with pytest.raises(InputChangedError, match="its size was"):
        run_read(tmp_path, path, SHARD_BYTES, limit=limit)


def test_resume_after_rewrite_does_not_mix_versions(tmp_path, monkeypatch):
    def interrupt_run():
        raise KeyboardInterrupt

    path = save_file(tmp_path, "in.jsonl", CONTENT)
    call_before(monkeypatch, pass_runner, "read_shard", 2, interrupt_run)
    with pytest.raises(KeyboardInterrupt):
        run_read(tmp_path, path, SHARD_BYTES)
    modify_file(path, "rewrite")
    with pytest.raises(UsageError, match="--overwrite"):
        run_read(tmp_path, path, SHARD_BYTES, overwrite=False)
    kept = run_read(tmp_path, path, SHARD_BYTES)[0]
    assert list_texts(kept) == [f"new {index:03}" for index in range(100)]


def test_checksums_input_modified_before_hashing_fails(tmp_path):
    sources = find_sources(path := save_file(tmp_path, "in.jsonl", CONTENT))
    modify_file(path, "rewrite")
    with pytest.raises(InputChangedError, match="it was rewritten"):
        Checksums(sources, sources).describe_inputs()


def test_read_batches_later_input_modified_fails(tmp_path):
    paths = [save_file(tmp_path, name, CONTENT) for name in ("a.jsonl", "b.jsonl")]
    batches = read_batches(paths)
    next(batches)
    modify_file(paths[1], "append")
    with pytest.raises(InputChangedError, match=r"b\.jsonl"):
        next(batches)


def test_checksums_remote_input_replaced_fails(monkeypatch):
    store = {"s3://bucket/a": {"size": 9, "ETag": "1"}, "s3://bucket/b": {"size": 9, "ETag": "2"}}
    monkeypatch.setattr(checksums, "fetch_current_info", store.__getitem__)
    same, replaced = (Source(url, url[-1], 9, checksum=("etag", "1")) for url in store)
    assert Checksums([same], [same]).describe_inputs()[0]["etag"] == "1"
    with pytest.raises(InputChangedError, match="b changed"):
        Checksums([replaced], [replaced]).describe_inputs()
